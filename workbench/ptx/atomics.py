"""Finds the atomics of a kernel whose order can show in its results."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from workbench.core.sources import Location, SourceFile
from workbench.ptx.isa import float_count, results, sources
from workbench.ptx.program import Function, Instruction

# An atomic is known by its instruction's locations, which a second compile gives again.
AtomicSites = frozenset[tuple[Location, ...]]

_OPCODES = ("atom", "red")
_COMMUTATIVE = frozenset({"add", "min", "max", "and", "or", "xor"})
_MOST_TRIED_ALONE = 6


@dataclass(frozen=True)
class AtomicLine:
    """The atomics on one line. `line` is None where they are in none of the learner's files.

    With `only_rounds`, they are float additions whose results are not used. With
    `hands_out`, one of them counts and its result is used, as for a place or a ticket.
    """

    kernel: str
    source: SourceFile | None
    line: int | None
    sites: AtomicSites
    only_rounds: bool
    hands_out: bool


def is_among(instruction: Instruction, sites: AtomicSites) -> bool:
    return instruction.opcode in _OPCODES and instruction.locations in sites


def sites_of(lines: Iterable[AtomicLine]) -> AtomicSites:
    return frozenset(site for line in lines for site in line.sites)


def order_sensitive_atomics(
    kernel: str, functions: Sequence[Function], files: Mapping[str, SourceFile]
) -> list[AtomicLine]:
    """There are none if all make one exact, commutative update and ignore the old value."""
    instructions = [found for function in functions for found in function.instructions]
    if not (atomics := [found for found in instructions if found.opcode in _OPCODES]):
        return []
    blind = {found for function in functions for found in _blind_updates(function)}
    rounding = {found for found in blind if "add" in found.modifiers and float_count(found)}
    updates = {
        (*_COMMUTATIVE.intersection(found.modifiers), found.modifiers[-1]) for found in blind
    }
    if len(blind) == len(atomics) and len(updates) == 1 and not rounding:
        return []
    by_line: dict[Location | None, list[Instruction]] = {}
    for atomic in atomics:
        location = next((at for at in atomic.locations if at.path in files), None)
        by_line.setdefault(location, []).append(atomic)
    return [
        AtomicLine(
            kernel,
            files[location.path] if location else None,
            location.line if location else None,
            frozenset(atomic.locations for atomic in found),
            rounding.issuperset(found),
            any(atomic not in blind and _counts(atomic) for atomic in found),
        )
        for location, found in by_line.items()
    ]


def _counts(atomic: Instruction) -> bool:
    return not float_count(atomic) and not {"add", "inc", "dec"}.isdisjoint(atomic.modifiers)


def _blind_updates(function: Function) -> list[Instruction]:
    read = {name for found in function.instructions for name in sources(found)}
    return [
        found
        for found in function.instructions
        if found.opcode in _OPCODES
        and not _COMMUTATIVE.isdisjoint(found.modifiers)
        and read.isdisjoint(results(found))
    ]


def culprits(lines: list[AtomicLine], matters: Callable[[AtomicSites], bool]) -> list[AtomicLine]:
    """Of lines whose order matters together, those whose order `matters` alone, or else all."""
    if not 1 < len(lines) <= _MOST_TRIED_ALONE:
        return lines
    return [line for line in lines if matters(line.sites)] or lines
