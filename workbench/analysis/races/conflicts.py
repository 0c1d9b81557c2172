"""Gathers pairs of unordered accesses into one race for each bug."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from workbench.backends.interpreter.aliases import Aliases, PointerArgument
from workbench.backends.interpreter.memory import AccessSite, Region
from workbench.backends.interpreter.session import Session
from workbench.backends.interpreter.state import Batch
from workbench.backends.interpreter.values import Value
from workbench.core.accesses import RacingAccess, parameter_of
from workbench.core.devices import WARP_SIZE
from workbench.core.editable import Editable, may_edit
from workbench.core.races import (
    Aliasing,
    Contention,
    Excuse,
    Landing,
    MarkFault,
    MissingBarrier,
    Race,
    Reach,
)
from workbench.core.sources import Location, SourceFile
from workbench.core.tallies import Tally
from workbench.ptx.pointer_tracing import CallStack
from workbench.ptx.signals import CONDITIONAL_ATOMICS

Role = Literal["read", "write", "atomic"]


@dataclass(eq=False)
class Use:
    """An instruction's accesses to one region, which begins `start` bytes into its shadow.

    `rank` orders the uses by when their line first read, wrote or updated anything.
    """

    site: AccessSite
    region: Region
    start: int
    location: Location | None
    stack: CallStack
    rank: int
    landing: Landing | None = None

    def __post_init__(self) -> None:
        is_atomic = self.site.kind == "atomic" or self.site.ordering not in ("", "volatile")
        self.role: Role = "read" if self.site.kind == "load" else "atomic" if is_atomic else "write"
        self._is_signal = is_atomic or self.site.purpose.waits

    def pointer(self, aliases: Aliases) -> PointerArgument | None:
        return aliases.used(self.region, self.stack, self.site.kind)

    def access(self, thread: int, position: int, aliases: Aliases) -> RacingAccess:
        place = self.region.place(position - self.start, self.site.word, 1)
        as_written = pointer.own(place) if (pointer := self.pointer(aliases)) else None
        return RacingAccess(place, thread, self.site.kind, self.location, as_written)

    def is_too_narrow_for(self, other: "Use") -> bool:
        """Whether both are atomic, but not with respect to another block."""
        both = self.site, other.site
        are_atomic = all(site.kind == "atomic" or site.ordering for site in both)
        return are_atomic and self.region.space == "global" and "cta" in (s.scope for s in both)

    def can_race_with(self, other: "Use", any_read_may_peek: bool) -> bool:
        if self.role == other.role == "atomic":
            return False
        for one, another in ((self, other), (other, self)):
            # `volatile` alone orders nothing, but it is how flags are set and watched.
            if one._is_signal and another.site.ordering:
                return False
            is_conditional = not CONDITIONAL_ATOMICS.isdisjoint(one.site.instruction.modifiers)
            may_peek = any_read_may_peek and is_conditional and another.role == "read"
            if one.role == "atomic" and (may_peek or another.site.purpose.peek == "checked"):
                return False
        return True


class Conflict(NamedTuple):
    """Two unordered uses. An `excuse` makes the race a warning, not an error."""

    first: Use
    second: Use
    excuse: Excuse | None


@dataclass
class _Example:
    """The most distant pair of threads that have a conflict, at `position` in the shadow."""

    conflict: Conflict
    reach: int
    first_thread: int
    second_thread: int
    position: int


class Conflicts:
    def __init__(
        self,
        session: Session,
        kernel_signals: bool,
        marked_lines: Callable[[SourceFile], Collection[int]],
    ) -> None:
        self._marked_lines = marked_lines
        self._session = session
        self._kernel_signals = kernel_signals
        self._examples: dict[object, _Example] = {}
        # The number in the launch of each block, in the order that the detector numbers threads.
        self._blocks: list[int] = []

    def start(self, batch: Batch) -> None:
        self._blocks += batch.numbers

    def _in_launch(self, thread: int) -> int:
        size = self._session.shape.threads_per_block
        return self._blocks[thread // size] * size + thread % size

    def add(self, conflict: Conflict, earlier: Value, later: Value, positions: Value) -> None:
        writes = (use for use in conflict[:2] if use.site.kind != "load")
        if may_edit(Editable.RACE_MARKS) and any(map(self._is_marked, writes)):
            conflict = conflict._replace(excuse=Excuse.INTENDED)
        innermost = conflict.second.site.instruction.locations[:1]
        is_warning = conflict.excuse not in (None, Excuse.INTENDED)
        if is_warning and not any(at.path in self._session.sources for at in innermost):
            return  # A warning about a library's own code is of no use to the learner.
        width = self._session.shape.threads_per_block
        in_warp = earlier % width // WARP_SIZE == later % width // WARP_SIZE
        reaches = np.where(earlier // width != later // width, Reach.GRID, ~in_warp)
        at = np.argmax(reaches)
        key = (*((use.location, use.role, use.region) for use in conflict[:2]), conflict.excuse)
        if key not in self._examples or self._examples[key].reach < reaches[at]:
            numbers = (int(column[at]) for column in (reaches, earlier, later, positions))
            self._examples[key] = _Example(conflict, *numbers)

    def _is_marked(self, use: Use) -> bool:
        """On its own line, or on that of a call which leads to it."""
        sources = self._session.sources
        lines = (at for _, found in use.stack for at in found.locations if at.path in sources)
        return any(at.line in self._marked_lines(sources[at.path]) for at in lines)

    def _mark_fault(self, conflict: Conflict) -> MarkFault | None:
        if conflict.excuse is Excuse.INTENDED or not any(map(self._is_marked, conflict[:2])):
            return None
        return MarkFault.ON_THE_READ if may_edit(Editable.RACE_MARKS) else MarkFault.NOT_ALLOWED

    def report(self) -> None:
        bugs: list[list[_Example]] = []
        for example in self._examples.values():
            related = [bug for bug in bugs if any(_is_same_bug(example, other) for other in bug)]
            bugs = [bug for bug in bugs if bug not in related]
            bugs.append([*(other for bug in related for other in bug), example])
        tallies = self._session.tallies
        # A copy that is not waited for explains any race on its arrays.
        early = {one.defect.subject for one in tallies.values() if one.defect.kind == "async-copy"}
        for number, bug in enumerate(bugs):
            race = self._race(number, bug)
            if parameter_of(race.second.array) not in early:
                tallies.add(Tally(race, race.second.location, race.second.thread))

    def _race(self, number: int, bug: list[_Example]) -> Race:
        errors = [example for example in bug if not example.conflict.excuse]
        example = max(errors or bug, key=_urgency)
        first, second, excuse = example.conflict
        aliases = self._session.aliases
        regions = [found.conflict.second.region for found in errors]
        names = [region.name for region in regions]
        names += [pointer.region_name for region in regions for pointer in aliases.into(region)]
        excuses = [found.conflict.excuse for found in bug if _is_same_store(found.conflict)]
        return Race(
            number=number,
            first=first.access(self._in_launch(example.first_thread), example.position, aliases),
            second=second.access(self._in_launch(example.second_thread), example.position, aliases),
            reach=Reach(example.reach),
            excuse=excuse,
            contention=_contention(bug),
            barrier=_missing_barrier(example.conflict, bug),
            kernel_signals=self._kernel_signals,
            arrays=tuple(map(parameter_of, names)),
            landing=first.landing,
            is_scope_too_narrow=example.reach == Reach.GRID and first.is_too_narrow_for(second),
            writers_agree=set(excuses) == {Excuse.SAME_VALUE} if excuses else None,
            aliasing=_aliasing(first, second, aliases),
            mark_fault=self._mark_fault(example.conflict),
        )


def _aliasing(first: Use, second: Use, aliases: Aliases) -> Aliasing | None:
    one, other = first.pointer(aliases), second.pointer(aliases)
    if first.region is not second.region:
        names = one.name if one else first.region.name, other.name if other else second.region.name
        return Aliasing(names, is_whole=False)
    if not (one and other):
        # An address that cannot be traced may have come from any of them.
        one, other, *_ = *aliases.into(first.region), None, None
    if not (one and other) or one == other:
        return None
    if second.site.kind == "load":
        one, other = other, one
    return Aliasing((one.name, other.name), one.displacement == other.displacement)


def _contention(bug: list[_Example]) -> Contention | None:
    same_stores = [found.conflict for found in bug if _is_same_store(found.conflict)]
    reads = {use.location for found in bug for use in found.conflict[:2] if use.role == "read"}
    if reads and any(not found.excuse or found.second.location in reads for found in same_stores):
        return Contention.LOST_UPDATES
    return Contention.ANY_WRITE_WINS if same_stores and not reads else None


def _missing_barrier(conflict: Conflict, bug: list[_Example]) -> MissingBarrier:
    first, second, _ = conflict
    is_in_next_turn = second.rank < first.rank
    # One barrier serves if it follows the last of the accesses that must come first.
    earlier = [found.conflict.first for found in bug if found.conflict.first.role == first.role]
    fitting = [use for use in earlier if is_in_next_turn or use.rank < second.rank]
    last = max([first, *fitting], key=lambda use: use.rank)
    is_for_one_warp = all(found.reach == Reach.WARP for found in bug)
    return MissingBarrier(last.location, last.role == "read", is_in_next_turn, is_for_one_warp)


def _urgency(example: _Example) -> tuple[bool, int, int]:
    """Ranks highest a conflict across blocks, and then the one that needs a barrier soonest."""
    return example.reach == Reach.GRID, -example.conflict.second.rank, example.reach


def _is_same_store(conflict: Conflict) -> bool:
    first, second, _ = conflict
    return first.role == second.role == "write" and first.location == second.location


def _is_same_bug(one: _Example, other: _Example) -> bool:
    """One barrier fixes conflicts that start or end on one line, swap the two, or interleave."""
    (a, b), (c, d) = ([use.location for use in found.conflict[:2]] for found in (one, other))
    if one.conflict.first.region.space != other.conflict.first.region.space:
        return False
    if Excuse.INTENDED in (one.conflict.excuse, other.conflict.excuse):
        return False  # It must not stand for a race that is not marked.
    if one.conflict.excuse == other.conflict.excuse == Excuse.NO_FENCE:
        return True
    (start, end), (other_start, other_end) = (
        [use.rank for use in found.conflict[:2]] for found in (one, other)
    )
    both_cross_iterations = end < start and other_end < other_start
    interleave = both_cross_iterations or max(start, other_start) < min(end, other_end)
    is_in_block = Reach.GRID not in (one.reach, other.reach)
    return a == c or b == d or (a, b) == (d, c) or (interleave and is_in_block)
