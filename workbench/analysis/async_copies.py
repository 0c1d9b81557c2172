"""Finds uses of memory that an asynchronous copy may not have finished with.

The simulator makes a copy at once. A GPU may make it at any time up to the wait that covers it.
"""

from dataclasses import dataclass, replace

import numpy as np

from workbench.analysis.races.detector import RaceDetector
from workbench.backends.interpreter.memory import Region
from workbench.backends.interpreter.observers import Observer
from workbench.backends.interpreter.state import Access, Batch, Group
from workbench.backends.interpreter.values import Lanes, Value, pick, spread
from workbench.core.defects import CopyInFlight, ShortWait
from workbench.core.races import Landing
from workbench.core.tallies import Tally
from workbench.ptx.program import Instruction

_CELL = 4
_UNTIED = -1


@dataclass(eq=False)
class _Copy:
    """One instruction's copies. Each array has an entry for each of its `lanes`.

    `groups` counts the lane's commits before it. A copy that is tied to a barrier `is_due` once
    that has opened.
    """

    number: int
    source: Access | None
    destination: Access
    lanes: Lanes
    cells: Value
    groups: Value
    is_in_flight: Value
    barriers: Value
    is_due: Value
    wait: ShortWait | None = None


def _cells(access: Access) -> Value:
    """A row for each lane. In shared memory, each block has cells of its own."""
    first = spread(access.index, len(access.lanes)) * access.site.word // _CELL
    return first[:, None] + np.arange(max(1, access.site.size // _CELL))


class CopiesInFlight(Observer):
    wants_accesses = True

    def __init__(self, detector: RaceDetector | None) -> None:
        self._detector = detector

    def on_batch(self, batch: Batch) -> None:
        self._batch, self._started = batch, 0
        self._copies: dict[int, _Copy] = {}
        self._commits = np.zeros(batch.size, np.int64)
        # For each lane, its commits less what its latest wait left in flight.
        self._awaited = np.full(batch.size, np.iinfo(np.int64).min)
        # For each cell of a shared array, the number of the copy that is filling it, or 0.
        self._fillers: dict[Region, Value] = {}

    def on_copy(self, source: Access | None, destination: Access) -> None:
        lanes, region = destination.lanes, destination.region
        if region not in self._fillers:
            self._fillers[region] = np.zeros(len(region.data) // _CELL, np.int32)
        self._started += 1
        copy = self._copies[self._started] = _Copy(
            self._started,
            source,
            destination,
            lanes,
            _cells(destination),
            self._commits[lanes],
            is_in_flight=np.ones(len(lanes), bool),
            barriers=np.full(len(lanes), _UNTIED),
            is_due=np.zeros(len(lanes), bool),
        )
        self._fillers[region][copy.cells] = copy.number

    def on_access(self, access: Access) -> None:
        if not self._copies:
            return
        if (fillers := self._fillers.get(access.region)) is not None:
            self._check_destinations(access, fillers)
        elif access.site.kind != "load":
            for copy in self._copies.values():
                if copy.source and copy.source.region is access.region:
                    self._check_source(access, copy, copy.source)

    def _check_destinations(self, access: Access, fillers: Value) -> None:
        cells = _cells(access)
        if not (is_hit := fillers[cells] != 0).any():
            return
        if access.site.is_async:  # Two copies of the same bytes do no harm.
            words = (spread(pick(one, access.selection), len(cells)) for one in access.stored)
            is_hit &= access.words[cells] != np.stack(list(words), axis=1)
        if is_hit.any():
            row, column = np.argwhere(is_hit)[0]
            copy = self._copies[fillers[cells[row, column]]]
            entry = np.argwhere(copy.cells == cells[row, column])[0, 0]
            self._report(access, row, copy, entry, is_source=False)

    def _check_source(self, access: Access, copy: _Copy, source: Access) -> None:
        entries: Value = np.searchsorted(copy.lanes, source.lanes)
        read, written = _cells(source), _cells(access)
        is_hit = np.isin(written, read[copy.is_in_flight[entries]])
        if is_hit.any():
            row, column = np.argwhere(is_hit)[0]
            entry = entries[np.argwhere(read == written[row, column])[0, 0]]
            self._report(access, row, copy, entry, is_source=True)

    def _report(self, access: Access, row: int, copy: _Copy, entry: int, is_source: bool) -> None:
        site, batch, started = access.site, self._batch, copy.destination
        defect = CopyInFlight(
            site.kind,
            access.region.place(int(pick(access.offsets, row)), site.word, site.size),
            is_source,
            batch.thread(int(copy.lanes[entry])),
            started.group.frame.locate(started.site.instruction),
            copy.wait,
            signals_barrier=bool(copy.barriers[entry] != _UNTIED),
        )
        location, thread = access.group.frame.locate(site.instruction), int(access.lanes[row])
        if not batch.session.has_stopped_threads:
            batch.session.tallies.add(Tally(defect, location, batch.thread(thread)))

    def on_commit(self, group: Group, instruction: Instruction) -> None:
        self._commits[group.lanes] += 1

    def on_copy_wait(self, group: Group, instruction: Instruction, allowed: int) -> None:
        location, is_here = group.frame.locate(instruction), self._by_lane(group, True, False)
        for copy in list(self._copies.values()):
            own = copy.is_in_flight & is_here[copy.lanes]
            later = self._commits[copy.lanes] - copy.groups - 1
            if (left := own & (later < allowed)).any():
                needed, lane = int(later[np.argmax(left)]), copy.lanes[np.argmax(left)]
                is_stale = bool(self._commits[lane] - allowed == self._awaited[lane])
                copy.wait = ShortWait(location, allowed, needed if needed >= 0 else None, is_stale)
            if (covered := own & ~left).any():
                self._count_as_written(copy, covered, Landing(location, by_barrier=False))
                self._land(copy, covered)
        self._awaited[group.lanes] = self._commits[group.lanes] - allowed

    def on_copies_tied(
        self, group: Group, instruction: Instruction, keys: Value, only_latest: bool
    ) -> None:
        landing = Landing(group.frame.locate(instruction), by_barrier=True)
        barrier_of = self._by_lane(group, keys, _UNTIED)
        for copy in self._copies.values():
            if not only_latest or copy.destination.site.instruction is instruction:
                barriers = barrier_of[copy.lanes]
                tied = copy.is_in_flight & (barriers != _UNTIED) & (copy.barriers == _UNTIED)
                if tied.any():
                    copy.barriers[tied] = barriers[tied]
                    self._count_as_written(copy, tied, landing)

    def on_opening(self, keys: Value) -> None:
        for copy in self._copies.values():
            copy.is_due |= np.isin(copy.barriers, keys)

    def on_resumption(self, group: Group, keys: Value, instruction: Instruction) -> None:
        for copy in list(self._copies.values()):
            if copy.is_due.any():
                self._land(copy, copy.is_in_flight & copy.is_due & np.isin(copy.barriers, keys))

    def _by_lane(self, group: Group, values: Value, otherwise: Value) -> Value:
        by_lane = np.full(self._batch.size, otherwise)
        by_lane[group.lanes] = values
        return by_lane

    def _count_as_written(self, copy: _Copy, entries: Value, landing: Landing) -> None:
        """Other threads can rely on a copy only if they synchronise after this."""
        if self._detector:
            access, among = copy.destination, np.flatnonzero(entries)
            selection = among if access.selection is None else access.selection[among]
            part = replace(access, selection=selection, offsets=pick(access.offsets, among))
            self._detector.on_access(part, landing)

    def _land(self, copy: _Copy, entries: Value) -> None:
        fillers, cells = self._fillers[copy.destination.region], copy.cells[entries]
        fillers[cells[fillers[cells] == copy.number]] = 0
        for observer in self._batch.observers:
            observer.on_landing(copy.destination, copy.lanes[entries])
        copy.is_in_flight &= ~entries
        if not copy.is_in_flight.any():
            del self._copies[copy.number]
