"""The streams, events and graphs that exist, and what gives events their times.

Work runs in submission order, which is one of the orders that streams allow. A kernel's printed
text and its fault are held back until the next synchronisation, as in CUDA.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Generic, TypeVar

from workbench.hostcode.device.channel import Frames
from workbench.hostcode.device.costs import NO_WORK, UnknownCost, WorkCost
from workbench.hostcode.device.graphs import CudaGraph, StreamCapture
from workbench.hostcode.device.ordering import Ordering, Stream, VectorClock, is_reached
from workbench.hostcode.device.problems import ApiError, Code
from workbench.hostcode.device.schedule import EventMark, Schedule
from workbench.hostcode.device.work import Work

# Null, cudaStreamLegacy and cudaStreamPerThread.
DEFAULT_STREAMS = (0, 1, 2)
# Work for this stream is kept, to become a graph's node. graphs.h has the same number.
NODE_STREAM = 3
# A shorter gap between two calls is mostly our own overhead, so a nominal time counts instead.
_LEAST_HOST_SECONDS = 3e-4
_CALL_SECONDS = 1e-7

_Object = TypeVar("_Object")


@dataclass(frozen=True)
class Moment:
    """`seconds` are measured, and only a GPU's events give them. `copies` counts those so far."""

    seconds: float
    copies: int
    mark: EventMark | None


@dataclass
class Event:
    """One that was recorded during a `capture` stands for those `nodes` of its graph."""

    is_timed: bool
    recorded: Moment | None = None
    clock: VectorClock = field(default_factory=dict)
    capture: StreamCapture | None = None
    nodes: tuple[int, ...] = ()


class Handles(dict[int, _Object], Generic[_Object]):
    def __init__(self, noun: str, creator: str, code: Code = Code.INVALID_RESOURCE_HANDLE) -> None:
        self._noun, self._creator, self._code = noun, creator, code

    def __missing__(self, handle: int) -> _Object:
        hint = f"Make it with {self._creator} first, and destroy it only after its last use."
        raise ApiError(self._code, f"this {self._noun} does not exist", hint)


class Timeline:
    """A program has a `schedule` if it has no GPU, or if its chart is wanted."""

    def __init__(self) -> None:
        self.handles = count(0x1000, 0x10)
        self.ordering = Ordering()
        self.schedule: Schedule | None = None
        # Work that is being performed leaves its cost here, for the schedule.
        self.cost: WorkCost | UnknownCost = NO_WORK
        self.streams = Handles[Stream]("stream", "cudaStreamCreate")
        self.events = Handles[Event]("event", "cudaEventCreate")
        invalid = Code.INVALID_VALUE
        self.graphs = Handles[CudaGraph](
            "graph", "cudaStreamEndCapture or cudaGraphCreate", invalid
        )
        self.executables = Handles[CudaGraph]("executable graph", "cudaGraphInstantiate", invalid)
        self.captures: list[StreamCapture] = []
        self.next_node: Work | None = None
        self.running_graphs: dict[int, Iterator[Work]] = {}
        self.streams_made = 0
        # Whether the program has made a stream or a graph.
        self.has_concurrency = False
        self.has_copied_pageable = False
        self.forget_handles()
        self.seconds = self._host_seconds = 0.0
        self.operations = self.waits = self.copies = 0
        # Copies and fills, except those to the host.
        self.uploads = 0
        self.is_timing = False
        # The state of work that has not been waited for.
        self.printed = ""
        self.fault = Code.SUCCESS
        self.polled: set[frozenset[tuple[Stream, int]]] = set()
        # After a fault has been waited for, every call returns this.
        self.sticky_error = Code.SUCCESS

    def forget_handles(self) -> None:
        for table in (self.streams, self.events, self.graphs, self.executables, self.captures):
            table.clear()
        default, own = self.ordering.default, Stream("the per-thread stream", is_blocking=True)
        self.streams.update(zip(DEFAULT_STREAMS, (default, default, own), strict=True))

    @property
    def pending(self) -> int:
        """The number of the latest operation, or 0 if the host has waited for all."""
        ticks = (stream.clock for stream in self.ordering.busy)
        return 0 if all(map(is_reached, ticks)) else self.operations

    @property
    def is_charting(self) -> bool:
        """Whether the next operation will be drawn."""
        return bool(self.schedule and self.schedule.chart and self.schedule.chart.has_room)

    def capture_of(self, stream: Stream) -> StreamCapture | None:
        return next((found for found in self.captures if stream in found.ends), None)

    def catch_up(self, host_seconds: float) -> None:
        """Counts the time that host code has taken since its last call."""
        elapsed, self._host_seconds = host_seconds - self._host_seconds, host_seconds
        self.seconds += elapsed if elapsed > _LEAST_HOST_SECONDS else _CALL_SECONDS

    def show_printed(self) -> None:
        if text := self.printed:
            self.printed = ""
            sys.stdout.write(text)

    def wait(self, frames: Frames | None, clock: VectorClock | None = None) -> Code:
        """The host waits for the work before that point, or else for all.

        With no `frames`, it is a host function that does, which holds up only its own stream.
        """
        self.show_printed()
        clock = self.ordering.everything if clock is None else clock
        if frames is None:
            self.ordering.note_finished(clock)
        else:
            self.ordering.wait(clock)
            if schedule := self.schedule:
                if self.is_timing or schedule.chart or self.ordering.busy:
                    schedule.add_wait(clock, frames)
                else:
                    schedule.skip_to_idle()
        if not self.ordering.busy:
            self.polled.clear()
        self.waits, self.sticky_error = self.waits + 1, self.fault
        return self.sticky_error
