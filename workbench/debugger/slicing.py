"""A backward dynamic slice: the executed instructions and the inputs behind some elements."""

from collections.abc import Hashable, Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from workbench.backends.interpreter.paging import lazy_zeros
from workbench.backends.interpreter.values import Lanes, Value
from workbench.debugger.arrays import Bank, NamedArray
from workbench.debugger.flows import Flow, Holding, flows_of, registers
from workbench.debugger.launches import KeptLaunch, bytes_at
from workbench.debugger.recording import Cohort, Executed, Log, Transfer
from workbench.ptx.isa import effects, results

_PATHS = np.dtype(np.float32)
# A loop that uses a value twice doubles the count at every turn.
_MOST_PATHS = 1e30


class Depth(IntEnum):
    """What counts as behind a value: its operands, also its addresses, or also every branch."""

    VALUES = 0
    ADDRESSES = 1
    BRANCHES = 2


class SliceEvent(NamedTuple):
    """The `lanes` of an event that are in the slice. Each touches `size` bytes at its place."""

    event: Executed
    lanes: Lanes
    transfer: Transfer | None
    places: Value
    size: int = 0

    @property
    def array(self) -> NamedArray | None:
        return self.transfer.array if self.transfer else None

    @property
    def is_exchange(self) -> bool:
        """Whether it reads an array or shuffles: where an index decides which value goes on."""
        if self.transfer:
            return self.transfer.kind != "store" and self.transfer.array is not None
        return self.event.instruction.opcode == "shfl"


class Origin(NamedTuple):
    """Elements that a launch read and no launch had written. Each got there by so many `paths`."""

    launch: KeptLaunch
    array: NamedArray
    indices: Value
    paths: Value


class Slice:
    """Give it the launches from the last to the first. `events` are then latest first.

    Each cell's need is the number of paths from it to the elements in question.
    """

    def __init__(self, array: NamedArray, indices: Value, depth: Depth = Depth.VALUES) -> None:
        self.events: list[SliceEvent] = []
        self.origins: list[Origin] = []
        self.is_coarse = self.is_partial = False
        self._depth, self._seed = depth, (array, np.asarray(indices))
        self._needs: dict[Hashable, Value] = {}
        self._reads: dict[tuple[KeptLaunch, NamedArray], list[Value]] = {}
        self._active: dict[Cohort, Value] = {}
        self._need(array.bank, array.bank.size)[array.places(indices)] = 1

    @property
    def writer(self) -> tuple[KeptLaunch, int] | None:
        """The launch and the thread that wrote last."""
        if not self.events:
            return None
        cohort = self.events[0].event.frame.cohort
        return cohort.launch, int(cohort.threads(self.events[0].lanes[-1]))

    def _need(self, store: Hashable, size: int) -> Value:
        if store not in self._needs:
            self._needs[store] = lazy_zeros(size, _PATHS)
        return self._needs[store]

    def wanted(self) -> list[tuple[NamedArray, Value]]:
        """The elements whose writers are still to be found."""
        array, indices = self._seed
        unwritten = indices[self._needs[array.bank][array.places(indices)].any(axis=1)]
        found = [(array, unwritten), *((one.array, one.indices) for one in self._pending())]
        return [(array, indices) for array, indices in found if indices.size]

    def _pending(self) -> list[Origin]:
        """Memory that several launches read is put down to the first of them."""
        found, claimed = [], []
        for (launch, array), parts in reversed(self._reads.items()):
            parts[:] = [indices := np.unique(np.concatenate(parts))]
            indices = indices[indices < array.length]
            need, places = self._needs[array.bank], array.places(indices)
            paths = (weights := need[places]).max(axis=1)
            claimed.append((need, places, weights))
            need[places] = 0
            if paths.any():
                found.append(Origin(launch, array, indices[paths > 0], paths[paths > 0]))
        for need, places, weights in reversed(claimed):
            need[places] = weights
        return found

    def _settle(self, origin: Origin) -> None:
        self.origins.append(origin)
        self._needs[origin.array.bank][origin.array.places(origin.indices)] = 0

    def settle_changes_since(self, earlier: KeptLaunch) -> None:
        """What the host has changed since that launch does not come from it."""
        pending = self._pending()
        stored = earlier.shelf.open() if pending else np.empty(0, np.uint8)
        for launch, array, indices, paths in pending:
            read = bytes_at(stored, launch.before, array.address, array.nbytes)
            addresses = array.bank.address + array.places(indices)
            is_changed = np.zeros(addresses.shape, bool)
            for span, offset in earlier.after.items():
                inside = (addresses >= span.start) & (addresses < span.stop)
                left = stored[addresses[inside] - span.start + offset]
                is_changed[inside] = left != read[addresses[inside] - array.address]
            if (changed := is_changed.any(axis=1)).any():
                self._settle(Origin(launch, array, indices[changed], paths[changed]))

    def finish(self) -> None:
        for origin in self._pending():
            self._settle(origin)
        self._needs.clear()

    def follow(self, log: Log) -> None:
        self.is_partial |= log.has_gaps
        for event in reversed(log.events):
            if self._depth is Depth.BRANCHES:
                self._follow_branch(event)
            if self._may_matter(event):
                for flow in reversed(flows_of(event)):
                    self._follow(event, flow)
        self._needs = {
            store: need
            for store, need in self._needs.items()
            if isinstance(store, Bank) and store.address
        }

    def _may_matter(self, event: Executed) -> bool:
        needs, frame = self._needs, event.frame
        return any(
            found.kind != "load" and found.bank in needs for found in event.transfers
        ) or any((frame, name) in needs for name in results(event.instruction))

    def _follow_branch(self, event: Executed) -> None:
        """Any branch that a thread took before may have decided what it did later."""
        instruction = event.instruction
        names = [instruction.predicate.text] if instruction.predicate else []
        if effects(instruction).control == "indexed branch":
            names.append(getattr(instruction.operands[0], "text", ""))
        if names and (active := self._active.get(event.frame.cohort)) is not None:
            for holding in registers(event, names, event.lanes[active[event.lanes]]):
                self._need(holding.store, holding.size)[holding.cells] = 1

    def _follow(self, event: Executed, flow: Flow) -> None:
        target = flow.target
        if (need := self._needs.get(target.store)) is None:
            return
        paths = need[target.cells].max(axis=1)
        if not (rows := paths.nonzero()[0]).size:
            return
        if not flow.adds:
            if target.transfer:  # Of the lanes that store to one place, the last wins.
                rows = np.sort(rows[::-1][np.unique(target.cells[rows[::-1], 0], True)[1]])
            need[target.cells[rows]] = 0
        paths, lanes = np.minimum(paths[rows, None], _MOST_PATHS), flow.lanes[rows]
        for source in self._sources(flow):
            np.add.at(self._need(source.store, source.size), source.cells[rows], paths)
        in_memory = [found for found in (target, *flow.sources) if found.transfer]
        for holding in in_memory:
            self._note_access(event, lanes, holding.transfer, holding.cells[rows])
        if not in_memory:
            self.events.append(SliceEvent(event, lanes, None, None))
        self.is_coarse |= flow.is_coarse
        cohort = event.frame.cohort
        if self._depth is Depth.BRANCHES:
            if cohort not in self._active:
                self._active[cohort] = np.zeros(cohort.size, bool)
            self._active[cohort][lanes] = True

    def _note_access(
        self, event: Executed, lanes: Lanes, transfer: Transfer | None, cells: Value
    ) -> None:
        self.events.append(
            access := SliceEvent(event, lanes, transfer, cells[:, 0], cells.shape[1])
        )
        if access.is_exchange and (array := access.array) and array.bank.address:
            read = array.indices(cells[:, :: array.element.size]).ravel()
            self._reads.setdefault((event.frame.cohort.launch, array), []).append(read)

    def _sources(self, flow: Flow) -> Iterator[Holding]:
        yield from flow.sources
        if self._depth > Depth.VALUES:
            yield from flow.steering
