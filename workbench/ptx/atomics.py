"""Finds the atomics of a kernel, and its stores to flags, whose order can show in its results."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from workbench.core.sources import Location, SourceFile
from workbench.ptx.isa import float_count, is_ordered, memory_uses, results, sources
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
    `hands_out`, one of them counts and its result is used, as for a place or a ticket. A line
    that `posts` has only volatile or atomic stores, which another block may be watching.
    """

    kernel: str
    source: SourceFile | None
    line: int | None
    sites: AtomicSites
    only_rounds: bool
    hands_out: bool
    posts: bool


def is_among(instruction: Instruction, sites: AtomicSites) -> bool:
    return instruction.opcode in _OPCODES and instruction.locations in sites


def posts_among(instruction: Instruction, sites: AtomicSites) -> bool:
    """Whether it is one of them, and could be how a block tells others of its progress."""
    is_exchange = instruction.opcode == "atom" and "exch" in instruction.modifiers
    return (is_exchange or _is_signal(instruction, "st")) and instruction.locations in sites


def _is_signal(instruction: Instruction, opcode: str) -> bool:
    """Whether it is such an access of global memory, and volatile or stronger."""
    if instruction.opcode != opcode or not is_ordered(instruction):
        return False
    return any(use.space in ("", "global") for use in memory_uses(instruction))


def sites_of(lines: Iterable[AtomicLine]) -> AtomicSites:
    return frozenset(site for line in lines for site in line.sites)


def order_sensitive_atomics(
    kernel: str, functions: Sequence[Function], files: Mapping[str, SourceFile]
) -> list[AtomicLine]:
    instructions = [found for function in functions for found in function.instructions]
    atomics = [found for found in instructions if found.opcode in _OPCODES]
    stores = [found for found in instructions if _is_signal(found, "st")]
    if not (atomics or stores):
        return []
    blind = {found for function in functions for found in _blind_updates(function)}
    rounding = {found for found in blind if "add" in found.modifiers and float_count(found)}
    updates = {
        (*_COMMUTATIVE.intersection(found.modifiers), found.modifiers[-1]) for found in blind
    }
    watches = len(blind) < len(atomics) or any(_is_signal(found, "ld") for found in instructions)
    # One exact, commutative update that ignores the old value gives the same in any order.
    if len(blind) == len(atomics) and len(updates) == 1 and not rounding:
        atomics = []
    posts = stores if watches else []
    by_line: dict[Location | None, list[Instruction]] = {}
    for atomic in (*atomics, *posts):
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
            all(atomic in posts for atomic in found),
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
    if 1 < len(lines) <= _MOST_TRIED_ALONE:
        lines = [line for line in lines if matters(line.sites)] or lines
    # A block that is late with a store is also late for the atomics after it.
    return [line for line in lines if not line.posts] or lines
