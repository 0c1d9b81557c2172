"""Logs accesses, and checks the log against shadow memory whenever threads synchronise.

Happens-before does not change between synchronisations, so a whole run of accesses can be checked
in one array operation. That keeps both wide launches and one-thread loops cheap.

Threads are numbered in the order that they start, so a sample of any launch fits in a stamp.
"""

from collections.abc import Callable, Collection, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from workbench.analysis.races.conflicts import Conflict, Conflicts, Use
from workbench.analysis.races.happens_before import HappensBefore
from workbench.analysis.races.shadow import (
    Shadow,
    cover,
    mirrored,
    of_other_threads,
    stamps_of,
    threads_of,
    ticks_of,
)
from workbench.backends.interpreter.flow import Routine
from workbench.backends.interpreter.observers import Observer
from workbench.backends.interpreter.session import Session
from workbench.backends.interpreter.state import FULL_MASK, Access, Batch, Group
from workbench.backends.interpreter.values import Lanes, Value, pick, unsigned
from workbench.core.races import Excuse, Landing
from workbench.core.sources import SourceFile
from workbench.ptx.program import Instruction

# Lanes, offsets, and for a store the words.
_Logged = tuple[Use, Lanes, Value, Sequence[Value]]

_MOST_LOGGED_LANES = 1 << 19
# The fixed overhead of a log entry, counted in lanes.
_ENTRY_LANES = 16
# More runs than this are checked by instruction, out of order. Only the advice needs the order.
_MOST_RUNS_IN_ORDER = 96
# Of many readers or atomics, the highest and lowest threads are kept: if any is in another warp or
# block than a later writer, one of those two is.
_KEPT_IN = {"write": ("write",), "read": ("read", "low read"), "atomic": ("atomic", "low atomic")}
_CHECKED_AGAINST = {
    "write": (*_KEPT_IN["read"], *_KEPT_IN["atomic"], "write"),
    "read": ("write", *_KEPT_IN["atomic"]),
    "atomic": ("write", *_KEPT_IN["read"]),
}


class _Accesses(NamedTuple):
    """One entry for each cell that each lane of a run touches."""

    shadow: Shadow
    use: Use
    lanes: Lanes
    cells: Value
    stamps: Value
    values: Value


class RaceDetector(Observer):
    """`optimised` is given for a -G build, whose calls hide what each atomic is for."""

    wants_accesses = True

    def __init__(
        self,
        marked_lines: Callable[[SourceFile], Collection[int]],
        optimised: "RaceDetector | None" = None,
    ) -> None:
        self._marked_lines = marked_lines
        self._optimised = optimised
        self._signals = False

    def on_launch(self, session: Session, routines: Sequence[Routine]) -> None:
        self._windows = cover(session.memory.regions.values(), session.threads_to_run)
        self._shared = [shadow for shadow, _ in self._windows.values() if shadow.is_shared]
        self._order = HappensBefore(session.shape, routines)
        self._signals = self._optimised._signals if self._optimised else self._order.signals
        self._conflicts = Conflicts(session, self._signals, self._marked_lines)
        self._log: dict[Shadow, list[_Logged]] = {}
        self._logged_lanes = 0
        self._ranks: dict[object, int] = {}
        # Each run of accesses that is checked takes one tick.
        self._use_at: list[Use] = []

    def on_batch(self, batch: Batch) -> None:
        self._batch = batch
        self._is_last = batch.numbers[-1] + 1 == batch.shape.blocks
        self._uses: dict[object, Use] = {}
        self._order.start(batch)
        self._conflicts.start(batch)
        for shadow in self._shared:
            shadow.copies = batch.blocks
            shadow.planes.clear()

    def on_access(self, access: Access, landing: Landing | None = None) -> None:
        """An asynchronous copy counts as made again at its `landing`, since it may be that late."""
        site, group, region = access.site, access.group, access.region
        if (window := self._windows.get(region)) is None:
            return
        shadow = window.shadow
        if not shadow.is_written:
            if site.kind == "load":
                return
            shadow.is_written = True
        # The last thread of all can race only with what others did before they ended.
        is_last_thread = self._batch.alive_count == 1 and self._is_last
        if is_last_thread and not (shadow.planes or shadow in self._log):
            return
        if (use := self._uses.get(key := (id(group.frame), site, region, landing))) is None:
            location = group.frame.locate(site.instruction)
            rank = self._ranks.setdefault((location, site.kind), len(self._ranks))
            stack = group.frame.call_stack(site.instruction)
            use = self._uses[key] = Use(site, region, window.start, location, stack, rank, landing)
        lanes, offsets, stored = access.lanes, access.offsets, access.stored
        if access.selection is not None:
            stored = [pick(words, access.selection) for words in stored]
        self._log.setdefault(shadow, []).append((use, lanes, offsets, stored))
        self._logged_lanes += len(lanes) + _ENTRY_LANES
        is_signal = self._order.signals and (site.kind == "atomic" or site.ordering)
        if is_signal and site.instruction.opcode not in ("mbarrier", "cp"):
            self._signal(use, shadow, lanes, offsets)
        elif self._logged_lanes > _MOST_LOGGED_LANES:
            self._check_log()

    def _signal(self, use: Use, shadow: Shadow, lanes: Lanes, offsets: Value) -> None:
        # This access must take the last tick of all, so that the others come before it.
        entry = self._log[shadow].pop()
        self._check_log()
        self._log[shadow] = [entry]
        self._check_log()
        cells = self._cells(shadow, use, lanes, np.broadcast_to(offsets, len(lanes)))
        self._order.signal(use.site, shadow, cells, lanes, len(self._use_at) - 1)

    def on_barrier(self, group: Group, instruction: Instruction) -> None:
        self._check_log(forgotten=self._shared if group.is_everyone else ())
        self._order.pass_barrier(group, len(self._use_at))

    def on_warp_sync(self, group: Group, members: Value) -> None:
        self._check_log()
        self._order.sync_warp(group, members, len(self._use_at))

    def on_warp_exchange(self, group: Group, members: Value) -> None:
        self._check_log()
        self._order.exchange(group, members, len(self._use_at))

    def on_tile_move(self, group: Group) -> None:
        """The warp acts as one, so it does not matter which of its lanes moves which element."""
        self.on_warp_sync(group, FULL_MASK)

    def on_arrival(self, group: Group, keys: Value) -> None:
        self._check_log()
        self._order.arrive(group, keys, len(self._use_at))

    def on_opening(self, keys: Value) -> None:
        self._order.open(keys)

    def on_resumption(self, group: Group, keys: Value, instruction: Instruction) -> None:
        self._check_log()
        self._order.resume(group, keys)

    def on_fence(self, group: Group, scope: str) -> None:
        self._check_log()
        self._order.fence(group.lanes, scope, len(self._use_at))

    def on_batch_end(self, batch: Batch) -> None:
        self._check_log(forgotten=list(self._log) if self._is_last else self._shared)

    def on_launch_end(self) -> None:
        self._conflicts.report()

    def _check_log(self, forgotten: Sequence[Shadow] = ()) -> None:
        """Checks the log. The `forgotten` shadows are cleared, as nothing later races with them."""
        for shadow, entries in self._log.items():
            is_final = shadow in forgotten
            if is_final and not shadow.planes and {e[0].role for e in entries} <= {"read"}:
                continue
            runs = _runs(entries)
            for position, (use, run) in enumerate(runs):
                # A read or an atomic matters later only if an access of another role follows.
                is_needed = not is_final or any(u.role != use.role for u, _ in runs[position:])
                self._check_run(shadow, use, run, is_needed)
        self._log.clear()
        self._logged_lanes = 0
        for shadow in forgotten:
            for name in ("values", *_CHECKED_AGAINST["write"]):
                shadow.planes.pop(name, None)

    def _cells(self, shadow: Shadow, use: Use, lanes: Lanes, offsets: Value) -> Value:
        """The first cell of each lane's access."""
        if shadow.is_shared and shadow.copies > 1:
            offsets = offsets + self._batch.block_of[lanes] * shadow.size
        return (offsets + use.start if use.start else offsets) >> shadow.cell.bit_length() - 1

    def _check_run(self, shadow: Shadow, use: Use, run: list[_Logged], is_needed: bool) -> None:
        shadow.narrow(use.site.word)
        lanes = _joined(run, [entry[1] for entry in run])
        cells = self._cells(shadow, use, lanes, _joined(run, [entry[2] for entry in run]))
        if (width := use.site.size // shadow.cell) > 1:
            lanes, cells = lanes.repeat(width), (cells[:, None] + np.arange(width)).ravel()
        shadow.note_use(cells)
        stamps = stamps_of(lanes + self._batch.threads_before, len(self._use_at))
        self._use_at.append(use)
        values = _stored_cells(run, shadow.cell) if use.role == "write" else None
        accesses = _Accesses(shadow, use, lanes, cells, stamps, values)
        for name in _CHECKED_AGAINST[use.role]:
            if name in shadow.planes:
                self._compare(accesses, _read(shadow, name, cells))
        if use.role == "write":
            shadow.plane("write")[cells] = stamps
            shadow.values[cells] = values
            # Where several threads wrote one cell, all but one now find another's stamp.
            self._compare(accesses, shadow.planes["write"][cells])
        elif use.role == "atomic" and self._order.has_block_scope and not shadow.is_shared:
            self._keep_extremes(accesses)
            for name in _KEPT_IN["atomic"]:
                self._compare(accesses, _read(shadow, name, cells))
        elif is_needed:
            self._keep_extremes(accesses)

    def _keep_extremes(self, accesses: _Accesses) -> None:
        shadow, use, lanes, cells, stamps, _ = accesses
        for name, keys in zip(_KEPT_IN[use.role], (stamps, mirrored(stamps)), strict=True):
            if name in shadow.planes and (self._order.clocks.has_advanced or self._order.signals):
                # An access that happens before this one is superseded by it.
                kept = _read(shadow, name, cells)
                others = np.flatnonzero(of_other_threads(kept, stamps))
                is_past = self._is_ordered(kept[others], lanes[others])
                shadow.planes[name][cells[others[is_past]]] = 0
            np.maximum.at(shadow.plane(name), cells, keys)

    def _is_ordered(self, earlier: Value, lanes: Lanes) -> Value:
        threads, ticks = threads_of(earlier), ticks_of(earlier)
        is_ordered = self._order.clocks.orders(threads, ticks, lanes)
        if self._order.signals and not is_ordered.all():
            is_ordered |= self._order.by_fences(threads, ticks, lanes)
        return is_ordered

    def _compare(self, accesses: _Accesses, earlier: Value) -> None:
        suspects = np.flatnonzero(of_other_threads(earlier, accesses.stamps))
        if suspects.size and self._order.signals and self._cannot_race(earlier[suspects], accesses):
            return
        if suspects.size:
            suspects = suspects[~self._is_ordered(earlier[suspects], accesses.lanes[suspects])]
        if not suspects.size:
            return
        ticks = ticks_of(earlier[suspects])
        uses: dict[Use, list[int]] = {}
        for tick in np.unique(ticks).tolist():
            uses.setdefault(self._use_at[tick], []).append(tick)
        for use, own_ticks in uses.items():
            if use.can_race_with(accesses.use, any_read_may_peek=bool(self._optimised)):
                self._record(accesses, use, earlier, suspects[np.isin(ticks, own_ticks)])
            elif use.is_too_narrow_for(accesses.use):
                racing, width = (
                    suspects[np.isin(ticks, own_ticks)],
                    self._batch.shape.threads_per_block,
                )
                theirs, own = threads_of(earlier[racing]), threads_of(accesses.stamps[racing])
                if (racing := racing[theirs // width != own // width]).size:
                    self._record(accesses, use, earlier, racing)

    def _cannot_race(self, earlier: Value, accesses: _Accesses) -> bool:
        """A shortcut for the retries of a compare-and-swap, which all meet the one earlier peek."""
        ticks = ticks_of(earlier)
        use, may_peek = self._use_at[ticks[0]], bool(self._optimised)
        may_race = use.can_race_with(accesses.use, may_peek) or use.is_too_narrow_for(accesses.use)
        return not may_race and bool((ticks == ticks[0]).all())

    def _record(self, accesses: _Accesses, first: Use, earlier: Value, racing: Value) -> None:
        shadow, second, lanes, cells, _, values = accesses
        stamps, later = earlier[racing], lanes[racing]
        threads, ticks = threads_of(stamps), ticks_of(stamps)
        ordering, is_ordered = self._order, np.zeros(len(racing), bool)
        if first.role == "read":
            is_ordered = ordering.exchanges.orders(threads, ticks, later)
        excused: dict[Excuse | None, Value] = {}
        if ordering.signals and not first.is_too_narrow_for(second):
            is_ordered |= ordering.by_signal(first.site, shadow, cells[racing], stamps, later)
            excused[Excuse.NO_FENCE] = ordering.by_waiting(threads, ticks, later)
        if first.role == second.role == "write":
            excused[Excuse.SAME_VALUE] = shadow.values[cells[racing]] == values[racing]
        if {first.role, second.role} == {"read", "atomic"}:
            peeks = first.site.purpose.peek, second.site.purpose.peek
            excused[Excuse.STALE_READ] = "trusted" in peeks
        left = excused[None] = ~is_ordered
        for excuse, applies in excused.items():
            if (found := left & applies).any():
                self._conflicts.add(
                    Conflict(first, second, excuse),
                    threads[found],
                    later[found] + self._batch.threads_before,
                    cells[racing[found]] * shadow.cell % shadow.size,
                )
            left = left & ~found


def _read(shadow: Shadow, plane: str, cells: Value) -> Value:
    kept = shadow.planes[plane][cells]
    return np.where(kept, mirrored(kept), 0) if plane.startswith("low") else kept


def _runs(entries: list[_Logged]) -> list[tuple[Use, list[_Logged]]]:
    runs = [(use, list(run)) for use, run in groupby(entries, itemgetter(0))]
    if len(runs) <= _MOST_RUNS_IN_ORDER:
        return runs
    by_use: dict[Use, list[_Logged]] = {}
    for use, run in runs:
        by_use.setdefault(use, []).extend(run)
    return list(by_use.items())


def _joined(run: list[_Logged], parts: list[Value]) -> Value:
    """One value for each lane of each entry, given a value or an array for each entry."""
    if not any(part.ndim for part in parts):
        return np.array(parts).repeat([len(entry[1]) for entry in run])
    if len(parts) == 1:
        return parts[0]
    pairs = zip(parts, run, strict=True)
    return np.concatenate([part if part.ndim else part.repeat(len(e[1])) for part, e in pairs])


def _stored_cells(run: list[_Logged], cell: int) -> Value:
    words = [_joined(run, list(column)) for column in zip(*(e[3] for e in run), strict=True)]
    packed = np.stack(words, axis=1) if len(words) > 1 else np.ascontiguousarray(words[0])
    return packed.reshape(-1).view(unsigned(8 * cell))
