"""A forward slice: where some elements went, and where a backward slice passed them by."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from workbench.backends.interpreter.paging import lazy_zeros
from workbench.backends.interpreter.values import Value
from workbench.core.sources import Location
from workbench.debugger.arrays import Bank, NamedArray
from workbench.debugger.discarding import DiscardWatch
from workbench.debugger.flows import Flow, Holding, flows_of, registers
from workbench.debugger.recording import Executed, Log
from workbench.debugger.slicing import Slice, SliceEvent
from workbench.ptx.isa import results, sources
from workbench.ptx.program import names_in

_FLAGS = np.dtype(bool)
_CONDITION = re.compile(r"\s*(\} )?(else )?if\b")


class Arrival(NamedTuple):
    """An event stores a value that came from the elements, at a place in an array's bank."""

    time: int
    event: Executed
    array: NamedArray
    place: int


class Miss(NamedTuple):
    """A read or a shuffle of the slice took something else, while the value lay beside it.

    It lay where its `arrival` put it, or else in a `lane` of the shuffle's warp. `reads` are all
    that the line made while it lay there.
    """

    time: int
    reads: list[SliceEvent]
    arrival: Arrival | None = None
    lane: int = 0
    # Another line that read the same shared array beforehand, and so might have moved the value.
    earlier: Location | None = None


class DeadEnd(NamedTuple):
    """The last `shuffle` that had the value, and the first `if` that its lanes came to after it.

    With `is_left_out`, the slice went on to use, in other lanes, a register that held it in these.
    """

    shuffle: Executed
    lanes: Value
    condition: Executed | None = None
    is_left_out: bool = False


class Journey:
    """`miss` is the slice's first chance at the elements in the last place that they got to.

    `carriers` are the slice's reads and shuffles that did pass them on, and `stores` the first
    that put them in each tensor. A thread may `discard` them. They `steer` if a branch or an
    address depended on them. With `through`, only the reads of them on that line count.
    """

    def __init__(
        self,
        logs: Sequence[Log],
        traced: Slice,
        bank: Bank,
        places: Value,
        through: Location | None = None,
    ) -> None:
        self.miss: Miss | None = None
        self.carriers: list[SliceEvent] = []
        self.stores: dict[NamedArray, Arrival] = {}
        self.steer = False
        self.dead_end: DeadEnd | None = None
        self._start, self._through = bank, through
        self._taints: dict[Hashable, Value] = {bank: lazy_zeros(bank.size, _FLAGS)}
        self._taints[bank][places] = True
        self._arrivals: dict[tuple[Bank, int], Arrival] = {}
        self._discards = DiscardWatch(traced)
        self._last_reads: dict[Bank, dict[Location | None, None]] = defaultdict(dict)
        in_slice: dict[Executed, list[SliceEvent]] = defaultdict(list)
        for found in traced.events:
            if found.is_exchange:
                in_slice[found.event].append(found)
        sliced = {found.event for found in traced.events}
        for time, event in enumerate(event for log in logs for event in log.events):
            if event.instruction.predicate:
                self._note_branch(event)
            if self._may_matter(event):
                if event in sliced:
                    self._note_left_out(event)
                for read in in_slice.get(event, ()):
                    self._look(time, read)
                for flow in flows_of(event):
                    self._pass_on(time, event, flow)
            if self._discards.discard:
                self._discards.note_assignments(event, self._held)
            for transfer in event.transfers:
                if transfer.kind != "store" and transfer.bank.space == "shared":
                    self._last_reads[transfer.bank][event.location] = None
        self.discard = self._discards.discard

    def _note_branch(self, event: Executed) -> None:
        assert event.instruction.predicate is not None
        flags = registers(event, [event.instruction.predicate.text], event.lanes)
        self.steer |= any(self._held(flag).any() for flag in flags)
        end, cohort, location = self.dead_end, event.frame.cohort, event.location
        if end and not end.condition and end.shuffle.frame.cohort is cohort and location:
            text = cohort.launch.code.sources[location.path].line(location.line)
            if _CONDITION.match(text) and np.isin(event.lanes, end.lanes).any():
                self.dead_end = end._replace(condition=event)

    def _note_left_out(self, event: Executed) -> None:
        end = self.dead_end
        if end and end.condition and end.shuffle.frame.cohort is event.frame.cohort:
            absent = np.setdiff1d(end.lanes, event.lanes)
            operands = registers(event, sources(event.instruction), absent) if absent.size else []
            if any(self._held(found).any() for found in operands):
                self.dead_end = end._replace(is_left_out=True)

    def _may_matter(self, event: Executed) -> bool:
        taints, frame, instruction = self._taints, event.frame, event.instruction
        names = (*sources(instruction), *results(instruction))
        return any(found.bank in taints for found in event.transfers) or any(
            (frame, name) in taints for name in names
        )

    def _held(self, holding: Holding) -> Value:
        if (taint := self._taints.get(holding.store)) is None:
            return np.zeros(len(holding.cells), bool)
        return taint[holding.cells].any(axis=1)

    def _pass_on(self, time: int, event: Executed, flow: Flow) -> None:
        target, is_tainted = flow.target, np.zeros(len(flow.lanes), bool)
        for source in flow.sources:
            if source.store is not self._start or self._through in (None, event.location):
                is_tainted |= self._held(source)
        self.steer |= any(self._held(found).any() for found in flow.steering)
        if is_tainted.any():
            self._discards.note_flow(event, flow, is_tainted)
        elif target.store not in self._taints:
            return
        if target.store not in self._taints:
            self._taints[target.store] = lazy_zeros(target.size, _FLAGS)
        if not flow.adds:
            self._taints[target.store][target.cells] = False
        self._taints[target.store][target.cells[is_tainted]] = True
        if event.instruction.opcode == "shfl" and is_tainted.any():
            self.dead_end = DeadEnd(event, flow.lanes[is_tainted])
        if target.transfer and (array := target.transfer.array) and is_tainted.any():
            places = target.cells[is_tainted, 0]
            for copy, first in zip(*np.unique(array.bank.copies(places), True), strict=True):
                arrival = Arrival(time, event, array, int(places[first]))
                self._arrivals[array.bank, int(copy)] = arrival
                if array.bank.address:
                    self.stores.setdefault(array, arrival)

    def _look(self, time: int, read: SliceEvent) -> None:
        event, misses = read.event, []
        if read.transfer:
            bank = read.transfer.bank
            if (taint := self._taints.get(bank)) is None:
                return
            if (rows := taint[read.places]).any():
                self.carriers.append(
                    read._replace(lanes=read.lanes[rows], places=read.places[rows])
                )
            for copy in np.unique(bank.copies(read.places)).tolist():
                if (arrival := self._arrivals.get((bank, copy))) and taint[arrival.place]:
                    others = [at for at in self._last_reads[bank] if at != event.location]
                    misses.append(
                        Miss(arrival.time, [read], arrival, earlier=next(reversed(others), None))
                    )
        else:
            offered = registers(event, names_in(event.instruction.operands[1:2]), event.lanes)
            holders = event.lanes[self._held(offered[0])] if offered else event.lanes[:0]
            cohort, taken = event.frame.cohort, event.choice[np.isin(event.lanes, read.lanes)]
            if (rows := np.isin(taken, holders)).any():
                self.carriers.append(read._replace(lanes=read.lanes[rows]))
            near = holders[np.isin(cohort.warps(holders), cohort.warps(read.lanes))]
            misses += [Miss(time, [read], lane=int(lane)) for lane in near[:1]]
        for miss in misses:
            if self.miss is None or miss.time > self.miss.time:
                self.miss = miss
            elif (
                miss.time == self.miss.time and event.location == self.miss.reads[0].event.location
            ):
                self.miss.reads.append(read)
