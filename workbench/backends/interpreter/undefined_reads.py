"""Detects reads of uninitialised registers and memory."""

from collections.abc import Collection, Sequence

import numpy as np

from workbench.backends.interpreter.decoding import Decoder, Step
from workbench.backends.interpreter.state import Access, Group
from workbench.backends.interpreter.values import Value, pick, poison
from workbench.core.defects import UnsetAccumulator, UnsetMemory, UnsetVariable
from workbench.ptx.isa import effects, results, sources
from workbench.ptx.program import Function, Instruction, Name, names_in


def mark_set(access: Access, index: Value) -> None:
    if access.region.tracks_unset:
        access.region.unset_words(access.site.word)[index] = 0


def checked_load(access: Access, index: Value) -> Value:
    """Loads `access.words[index]`, and records an undefined read if a word was never set."""
    value, region = access.words[index], access.region
    if not region.tracks_unset:
        return value
    site = access.site
    # A word that does not hold the poison must have been set.
    untouched = poison(8 * site.word)
    if region.space != "global" and not (value.view(untouched.dtype) == untouched).any():
        return value
    is_unset = region.unset_words(site.word)[index] == untouched
    if not is_unset.any():
        return value
    offset = int(pick(index, np.argmax(is_unset))) * site.word % region.stride
    defect = UnsetMemory(site.kind, access.group.place(site, region, offset, site.word))
    group = access.group if access.selection is None else Group(access.group.frame, access.lanes)
    return group.read_undefined(defect, site.instruction, is_unset, value)


def load_words(accesses: Sequence[Access]) -> Value:
    """A row for each lane, of the words that it reads."""
    site = accesses[0].site
    words = np.empty((accesses[0].group.count, site.size // site.word), site.dtype)
    for access in accesses:
        for place in range(words.shape[1]):
            words[access.positions, place] = checked_load(access, access.index + place)
    return words


def store_words(accesses: Sequence[Access]) -> None:
    for access in accesses:
        for place, whole in enumerate(access.stored):
            value = pick(whole, access.selection)
            index = access.index + place if place else access.index
            if value.ndim > index.ndim:  # All lanes write one address, and any may win.
                value = value[-1]
            access.words[index] = value
            mark_set(access, index)


class RegisterWatch:
    """Gives each register that may be read before it is set a flag, which says whether it is unset.

    A copy passes the flag on, since compilers move unset variables around freely.
    """

    def __init__(self, function: Function, read_before_set: Collection[str]) -> None:
        self._watched = set(read_before_set)
        copies = [
            (results(found)[0], _copied(found)) for found in function.instructions if _copied(found)
        ]
        while more := {to for to, source in copies if source in self._watched} - self._watched:
            self._watched |= more

    @property
    def flags(self) -> set[str]:
        return set(map(_flag, self._watched))

    def start(self, group: Group) -> None:
        group.update(dict.fromkeys(self.flags, np.True_))

    def check(self, decoder: Decoder, names: Collection[str] | None = None) -> list[Step]:
        """The steps to put before an instruction. `names` are those that it reads."""
        instruction = decoder.instruction
        if names is None:
            names = [] if _copied(instruction) else sources(instruction)
        watched = self._watched.intersection(names)
        decoder.reads |= set(map(_flag, watched))
        return [_checking(instruction, name) for name in sorted(watched)]

    def update(self, decoder: Decoder) -> list[Step]:
        """The steps to put after an instruction."""
        flags = set(map(_flag, self._watched & decoder.writes))
        if not flags:
            return []
        decoder.writes |= flags
        if (source := _copied(decoder.instruction)) not in self._watched:
            return [lambda group: group.update(dict.fromkeys(flags, np.False_))]
        passed_on = _flag(source)
        decoder.reads.add(passed_on)
        return [lambda group: group.update(dict.fromkeys(flags, group[passed_on]))]


def _flag(register: str) -> str:
    return f"{register} is unset"


def _copied(instruction: Instruction) -> str:
    """The register that a plain copy reads, or ""."""
    operands = instruction.operands
    if instruction.opcode == "mov" and all(isinstance(found, Name) for found in operands):
        return sources(instruction)[0]
    return ""


def _checking(instruction: Instruction, name: str) -> Step:
    flag = _flag(name)
    is_product = effects(instruction).sync == "matrix" and len(instruction.operands) == 4
    is_sum = is_product and name in names_in(instruction.operands[3:])
    defect = UnsetAccumulator(instruction.opcode == "wmma") if is_sum else UnsetVariable()

    def step(group: Group) -> None:
        if (is_unset := group[flag]).any():
            group[name] = group.read_undefined(defect, instruction, is_unset, group[name])

    return step
