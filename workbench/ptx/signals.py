"""Classifies how a function uses atomics and volatile loads, for the race detector."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal

from workbench.core.datatypes import Pointer
from workbench.ptx.dataflow import closure, successors
from workbench.ptx.isa import effects, is_ordered, memory_uses, results, sources
from workbench.ptx.origins import Origins, Slot
from workbench.ptx.program import Function, Instruction, names_in

_EXTREMES = {"min", "max"}
# These atomics detect, or tolerate, a change to the value since an earlier plain load.
CONDITIONAL_ATOMICS = _EXTREMES | {"cas", "exch", "and", "or"}


@dataclass(frozen=True)
class Purpose:
    """How the result of an atomic or a volatile load is used.

    It `decides` if it is compared, `picks_one` thread if the test is for equality, and `waits` if
    a loop spins on it. A plain load that only prepares an atomic is a `peek`: "checked" if the
    atomic's own result settles the outcome, and "trusted" if that result is discarded.
    """

    decides: bool = False
    picks_one: bool = False
    waits: bool = False
    peek: Literal["", "checked", "trusted"] = ""


def find_purposes(function: Function, slots: Mapping[Slot, Pointer]) -> dict[int, Purpose]:
    """The keys are the positions of instructions in the function."""
    instructions = function.instructions
    readers, conditional = [], []
    for position, found in enumerate(instructions):
        kinds = () if found.opcode == "mbarrier" else effects(found).memory
        if ("atomic" in kinds or ("load" in kinds and is_ordered(found))) and results(found):
            readers.append(position)
        if "atomic" in kinds and CONDITIONAL_ATOMICS.intersection(found.modifiers):
            conditional.append(position)
    if not readers and not conditional:
        return {}
    flow = _Flow(function)
    purposes = {position: flow.purpose(position) for position in readers}
    # The optimiser may have peeled off a loop's first iteration.
    lines = {instructions[at].locations for at, found in purposes.items() if found.waits}
    for position, purpose in purposes.items():
        if purpose.decides and instructions[position].locations in lines - {()}:
            purposes[position] = Purpose(True, purpose.picks_one, waits=True)
    return flow.peeks(conditional, Origins(function, slots)) | purposes if conditional else purposes


def _hands_on(instruction: Instruction) -> bool:
    """Whether it returns a value or keeps one on the stack, as unoptimised code does."""
    stores = [use.base for use in memory_uses(instruction) if use.kind == "store"]
    return any(name in ("%SP", "func_retval0") for name in names_in(stores))


class _Flow:
    def __init__(self, function: Function) -> None:
        self._successors = partial(successors, function)
        self._instructions = function.instructions
        self._users = defaultdict(list)
        for position, instruction in enumerate(function.instructions):
            predicate = [instruction.predicate.text] if instruction.predicate else []
            for name in (*sources(instruction), *predicate):
                self._users[name].append(position)

    def _affected(self, position: int) -> set[int]:
        """The instructions that depend on this one's result, directly or not."""

        def users(at: int) -> list[int]:
            return [user for name in results(self._instructions[at]) for user in self._users[name]]

        return closure(position, users)

    def _branches(self, positions: set[int]) -> list[int]:
        return [at for at in positions if effects(self._instructions[at]).control == "branch"]

    def purpose(self, position: int) -> Purpose:
        affected = self._affected(position)
        is_load = effects(self._instructions[position]).memory == ("load",)
        if is_load and any(_hands_on(self._instructions[at]) for at in affected):
            # The loop may be out of sight. The optimised build, which has it inline, can tell.
            return Purpose(decides=True, waits=True)
        forms = [self._instructions[at].form for at in affected]
        # A value that is returned or passed on may be compared in another function.
        return Purpose(
            any(form.startswith(("setp", "st.param")) for form in forms),
            any(form.startswith(("setp.eq", "setp.ne", "st.param")) for form in forms),
            any(position in closure(at, self._successors) for at in self._branches(affected)),
        )

    def peeks(self, atomics: list[int], origins: Origins) -> dict[int, Purpose]:
        targets = {
            at: origins.of(use.base)
            for at, found in enumerate(self._instructions)
            for use in memory_uses(found)
            if use.space != "param"
        }
        peeks = {}
        for position, target in targets.items():
            alike = [at for at in atomics if targets.get(at) == target]
            if alike and effects(self._instructions[position]).memory == ("load",):
                later, affected = closure(position, self._successors), self._affected(position)
                branches = self._branches(affected)
                prepared = [
                    at
                    for at in alike
                    if at in later
                    and (branches or (at in affected and "cas" in self._instructions[at].modifiers))
                ]
                if any(map(self._is_decisive, prepared)):
                    peeks[position] = Purpose(peek="checked")
                elif prepared and branches:
                    peeks[position] = Purpose(peek="trusted")
        return peeks

    def _is_decisive(self, atomic: int) -> bool:
        is_extreme = _EXTREMES.intersection(self._instructions[atomic].modifiers)
        return bool(is_extreme or self._affected(atomic))
