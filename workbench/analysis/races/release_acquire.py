"""Release/acquire ordering through atomics and flags, as in locks and "the last block adds up".

A fence and then a write to a flag is a release, and a later read of the flag is an acquire. In
place of a vector clock, each thread keeps only the latest timestamp that it has acquired. That can
miss a race, but never invents one.
"""

from functools import cached_property

import numpy as np

from workbench.analysis.races.shadow import Shadow
from workbench.backends.interpreter.paging import lazy_zeros
from workbench.backends.interpreter.state import Batch, Group
from workbench.backends.interpreter.values import Lanes, Value
from workbench.core.devices import LaunchShape

_THREAD_BITS = 29


def timestamps(threads: Value, ticks: Value) -> Value:
    """Within a tick, threads run an atomic instruction in the order of their numbers."""
    return ticks << _THREAD_BITS | threads


class AcquireClock:
    """For each lane of a batch, the latest timestamp that it has acquired."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self.latest = np.zeros(batch.size, np.int64)

    def advance(self, lanes: Lanes, timestamp: Value) -> None:
        self.latest[lanes] = np.maximum(self.latest[lanes], timestamp)

    def join(self, group: Group, meetings: Value) -> None:
        """Each lane takes the latest timestamp of its block or warp, which `meetings` gives."""
        meetings = np.broadcast_to(meetings, group.count)
        pooled = np.zeros(self._batch.warp_count, np.int64)
        np.maximum.at(pooled, meetings, self.latest[group.lanes])
        self.latest[group.lanes] = pooled[meetings]


class ReleaseScope:
    """The releases and acquires of one scope, for every thread of the launch."""

    def __init__(self, name: str, shape: LaunchShape) -> None:
        self._plane = f"released {name}"
        self._shape = shape
        self._has_released = False

    def start(self, batch: Batch) -> None:
        self._first = batch.threads_before
        self._fenced = np.zeros(batch.size, np.int64)
        self._has_fenced = False
        self.acquired = AcquireClock(batch)

    @cached_property
    def _releases(self) -> Value:
        """By thread: the tick its last release covers, its timestamp, and the previous tick."""
        threads = min(self._shape.threads, 1 << _THREAD_BITS)
        return lazy_zeros(3 * threads, np.dtype(np.int64)).reshape(3, threads)

    def fence(self, mates: Lanes, known: Value) -> None:
        self._has_fenced = True
        self._fenced[mates] = np.maximum(self._fenced[mates], known)

    def release(
        self, shadow: Shadow, cells: Value, lanes: Lanes, tick: int, mates: Lanes, known: Value
    ) -> None:
        """`lanes` write to the flags in `cells`. `known` is their clock for each of `mates`."""
        if not self._has_fenced:
            return
        self._has_released = True
        until, when, before = self._releases
        threads, reach = mates + self._first, np.minimum(self._fenced[mates], known)
        is_new = reach > until[threads]
        if not is_new.any():
            return
        # A mate that writes no flag itself is released by the first lane of its block that does.
        width = self._shape.threads_per_block
        place = np.searchsorted(mates, lanes)
        releaser = lanes[np.searchsorted(lanes, mates[::width])].repeat(width)
        releaser[place] = lanes
        updated = threads[is_new]
        before[updated], until[updated] = until[updated], reach[is_new]
        when[updated] = timestamps(releaser[is_new] + self._first, tick)
        has_new = is_new.reshape(-1, width).any(axis=1)[place // width]
        released = timestamps(lanes[has_new] + self._first, tick)
        np.maximum.at(shadow.plane(self._plane), cells[has_new], released)

    def acquire(self, shadow: Shadow, cells: Value, lanes: Lanes, tick: int) -> None:
        if self._plane in shadow.planes:
            own = timestamps(lanes + self._first, tick)
            self.acquired.advance(lanes, np.minimum(shadow.planes[self._plane][cells], own))

    def orders(self, threads: Value, ticks: Value, later: Lanes) -> Value:
        """Whether the `later` lanes have acquired what `threads` did at `ticks`."""
        if not self._has_released:
            return np.zeros(len(later), bool)
        until, when, before = (row[threads] for row in self._releases)
        # An older release's timestamp is not kept, so the access's own is used as a lower bound.
        needed = np.where(ticks < before, timestamps(threads, ticks), when)
        return (ticks < until) & (needed <= self.acquired.latest[later])
