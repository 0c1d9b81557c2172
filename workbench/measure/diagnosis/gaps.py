"""For an element that no thread wrote: the store that should have, and why no thread got there."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from workbench.backends.interpreter.values import Value
from workbench.core.accesses import AccessKind
from workbench.core.sources import Location
from workbench.cpp.tokens import lex, names_in
from workbench.debugger.arrays import NamedArray
from workbench.debugger.launches import KeptLaunch
from workbench.debugger.recording import Log
from workbench.debugger.session import Debugger
from workbench.debugger.slicing import SliceEvent
from workbench.ptx.isa import memory_uses
from workbench.ptx.thread_indices import ThreadIndex

_DEFINED = re.compile(r"(\w+)\s*=(?!=)")


@dataclass(frozen=True, eq=False)
class AxisIndex:
    """A variable that is the array's index along one axis. The element needs it to be `wanted`."""

    variable: ThreadIndex
    wanted: int
    # For each thread of the launch. Those that never set it have -1.
    values: Value

    @property
    def distinct(self) -> Value:
        return np.unique(self.values[self.values != -1])

    @property
    def is_reached(self) -> bool:
        return bool((self.values == self.wanted).any())


@dataclass(frozen=True, eq=False)
class Gap:
    """`nearest` is the store closest to the element. A `thread` may have had its `indices`."""

    nearest: SliceEvent
    indices: list[AxisIndex]
    thread: int | None
    is_in_a_loop: bool
    # Whether two threads stored to one element, which no loop that skips would cause.
    has_overlap: bool
    # The flat index of each thread's first store, or -1.
    first_stores: Value

    @property
    def culprit(self) -> AxisIndex | None:
        """The variable that never has the value needed, or else the only one that mixes axes."""
        unreached = [found for found in self.indices if not found.is_reached]
        mixed = [found for found in self.indices if len(found.variable.axes) > 1]
        is_mixed = self.thread is None and len(self.indices) > len(mixed) == 1
        return unreached[0] if unreached else mixed[0] if is_mixed else None

    @property
    def is_for_a_loop(self) -> bool:
        """Whether the threads start where they should, and a later turn was to get there."""
        culprit = self.culprit
        values = culprit.values if culprit else self.first_stores
        starts = np.sort(values[values != -1])
        starts = np.unique(starts) if self.indices[1:] else starts
        return self.is_in_a_loop and np.array_equal(starts, np.arange(len(starts)))


def _stores(log: Log, array: NamedArray) -> Iterator[SliceEvent]:
    for event in log.events:
        for transfer in event.transfers:
            if transfer.bank is array.bank and transfer.kind != "load":
                yield SliceEvent(event, transfer.lanes, transfer, transfer.places)


def find_gap(logs: list[Log], array: NamedArray, index: int) -> Gap | None:
    """`logs` must be of every block. None if nothing stores to the array."""
    place = array.offset + index * array.element.size
    stores = [(log, store) for log in logs for store in _stores(log, array)]
    if not stores:
        return None
    log, store = min(stores, key=lambda pair: np.abs(pair[1].places - place).min())
    row = np.abs(store.places - place).argmin()
    nearest = store._replace(lanes=store.lanes[row:][:1], places=store.places[row:][:1])
    first = np.full(log.launch.shape.threads, -1)
    for store in reversed(list(_stores(log, array))):
        first[store.event.frame.cohort.threads(store.lanes)] = array.indices(store.places)
    indices = _axis_indices(log, array, index, first, _names_behind(log, nearest.event.location))
    owners = np.flatnonzero(np.all([found.values == found.wanted for found in indices], axis=0))
    return Gap(
        nearest,
        indices,
        int(owners[0]) if indices and owners.size else None,
        nearest.event.is_in_a_loop,
        _has_overlap(log, array),
        first,
    )


def stalled_launches(debugger: Debugger, logs: list[Log], array: NamedArray) -> list[KeptLaunch]:
    """Several like launches that get the array, if the first wrote to it and then none did."""
    writers = [log.launch for log in logs if any(True for _ in _stores(log, array))]
    if len(writers) != 1:
        return []
    alike = [
        log.launch
        for log in logs
        if (log.launch.name, log.launch.shape) == (writers[0].name, writers[0].shape)
        if any(
            (given.name, given.bank, given.offset) == (array.name, array.bank, array.offset)
            for given in debugger.memory.arrays[log.launch]
        )
    ]
    return alike if len(alike) > 1 and alike[0] is writers[0] else []


def _has_overlap(log: Log, array: NamedArray) -> bool:
    pairs = [
        np.stack([store.places, store.event.frame.cohort.threads(store.lanes)], axis=1)
        for store in _stores(log, array)
        if store.transfer and store.transfer.kind == "store"
    ]
    distinct = np.unique(np.concatenate([np.empty((0, 2), np.int64), *pairs]), axis=0)
    return len(np.unique(distinct[:, 0])) < len(distinct)


def _names_behind(log: Log, location: Location | None) -> set[str]:
    """The names on a line, and on the lines that define those, and so on."""
    if location is None:
        return set()
    lines = log.launch.code.sources[location.path].lines[: location.line]
    names = names_in(lex(lines[-1]).code)
    for text in reversed(lines):
        if not names.isdisjoint(_DEFINED.findall(text)):
            names |= names_in(lex(text).code)
    return names


def _axis_indices(
    log: Log, array: NamedArray, index: int, first: Value, names: set[str]
) -> list[AxisIndex]:
    """Those that match each thread's first store: one for each axis, or else one that is flat."""
    writers = np.flatnonzero((first >= 0) & (first < array.length))
    shapes = [array.shape or (1,)]
    # Within a matrix's first row, a column cannot be told from a flat index.
    is_linear = log.launch.shape.block[1:] == log.launch.shape.grid[1:] == (1, 1)
    if is_linear or first.max() >= shapes[0][-1]:
        shapes.append((array.length,))
    for shape in shapes:
        axes = zip(
            np.unravel_index(first[writers], shape), np.unravel_index(index, shape), strict=True
        )
        found: list[AxisIndex] = []
        for written, wanted in axes:
            # Of two that agree, such as tx and col in one block, the later is nearer the store.
            matching = [
                AxisIndex(variable, int(wanted), values)
                for variable, values in log.thread_indices.items()
                if variable.name in names and writers.size and (values[writers] == written).all()
                if variable not in [known.variable for known in found]
            ]
            if len(shape) > 1:
                matching.sort(key=lambda one: -len(one.variable.axes))
            found += matching[-1:]
        if len(found) == len(shape):
            return found
    return []


def line_that_touches(
    debugger: Debugger, array: NamedArray, kind: AccessKind
) -> tuple[KeptLaunch, Location] | None:
    """The first line that loads, or else writes, and names the array. It may never have run."""
    for launch in (one for one in debugger.launches if array in debugger.memory.arrays[one]):
        sources = launch.code.sources
        for found in launch.instructions:
            uses = (use for use in memory_uses(found) if use.space in ("", "global"))
            if any((use.kind == "load") == (kind == "load") for use in uses):
                for at in (at for at in found.locations if at.path in sources):
                    if array.name in names_in(lex(sources[at.path].line(at.line)).code):
                        return launch, at
    return None
