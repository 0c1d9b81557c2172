"""When each of a program's operations would run on a card, by the timing model.

No clock goes into it. The host's time passes only as it submits work and waits for it.
"""

from bisect import bisect_right
from collections import defaultdict
from typing import NamedTuple

from workbench.core.rates import Rates
from workbench.hostcode.device.channel import Frames
from workbench.hostcode.device.chart import ChartRecorder
from workbench.hostcode.device.costs import NO_WORK, UnknownCost, WorkCost
from workbench.hostcode.device.engines import Engines, EngineTask
from workbench.hostcode.device.ordering import Stream, StreamOperation, VectorClock
from workbench.hostcode.device.work import Work, WorkKind

# Fills and copies within the card's memory compete with kernels. Each other kind has an engine.
_ENGINES = {WorkKind.OTHER: WorkKind.KERNEL}


class EventMark(NamedTuple):
    """An event, which the host recorded at `seconds`, and which comes after those `tasks`.

    It also comes after so many `unestimated` operations, and was recorded after `operations`.
    """

    seconds: float
    tasks: list[EngineTask]
    unestimated: int
    operations: int


class Schedule:
    """`caveats` are those of all its costs. `last_unestimated` is the latest work with none."""

    def __init__(self, rates: Rates, chart: ChartRecorder | None = None) -> None:
        self._rates, self.chart = rates, chart
        self._engines, self._host_seconds, self._operations = Engines(), 0.0, 0
        # What the host has not waited for: each stream's tasks by tick, and its unestimated ticks.
        self._tasks: dict[Stream, dict[int, EngineTask]] = defaultdict(dict)
        self._unestimated: dict[Stream, list[int]] = defaultdict(list)
        self._unestimated_in_all = 0
        self._is_back_to_back = False
        self.caveats: dict[str, None] = {}
        self.last_unestimated: tuple[Work, UnknownCost] | None = None

    def add(self, operation: StreamOperation, cost: WorkCost | UnknownCost) -> None:
        """With an unknown cost it keeps its place in the order, and no time is given across it."""
        (work, stream, tick), rates = operation, self._rates
        seconds, share, holds_host, caveat = cost if isinstance(cost, WorkCost) else NO_WORK
        seconds += self._start_up_seconds(operation)
        self._operations, self._is_back_to_back = self._operations + 1, True
        engine = _ENGINES.get(work.kind, work.kind)
        task = EngineTask(self._operations, engine, self._host_seconds, seconds, share)
        after = self._tasks_at({**stream.clock, stream: tick - 1})
        self._engines.add(task, after)
        self._tasks[stream][tick] = task
        if isinstance(cost, UnknownCost):
            self._unestimated[stream].append(tick)
            self._unestimated_in_all += 1
            self.last_unestimated = work, cost
        elif caveat:
            self.caveats[caveat] = None
        if self.chart:
            self.chart.add(operation, task, after, is_estimated=isinstance(cost, WorkCost))
        if not stream.is_in_graph:
            self._host_seconds += rates.next_launch_seconds
            if holds_host:
                self._hold_host([task], work.frames)

    def add_graph_launch(self) -> None:
        """The host submits all of its nodes with one call."""
        self._host_seconds += self._rates.next_launch_seconds

    def add_wait(self, clock: VectorClock, frames: Frames) -> None:
        self._hold_host(self._tasks_at(clock), frames)
        for stream, tick in clock.items():
            tasks = self._tasks[stream]
            for passed in range(next(iter(tasks), tick + 1), tick + 1):
                del tasks[passed]
            ticks = self._unestimated[stream]
            del ticks[: bisect_right(ticks, tick)]
            if not tasks:
                del self._tasks[stream], self._unestimated[stream]

    def skip_to_idle(self) -> None:
        """In place of a wait for everything, when nothing can ask about the times so far."""
        self._engines, self._is_back_to_back = Engines(), False
        self._tasks.clear()
        self._unestimated.clear()

    def mark(self, clock: VectorClock) -> EventMark:
        self._is_back_to_back = False
        later = sum(
            len(ticks) - bisect_right(ticks, clock.get(stream, 0))
            for stream, ticks in self._unestimated.items()
        )
        unestimated = self._unestimated_in_all - later
        return EventMark(self._host_seconds, self._tasks_at(clock), unestimated, self._operations)

    def seconds_between(self, start: EventMark, end: EventMark) -> float | None:
        """None if work with no estimate comes before only one of them."""
        if start.unestimated != end.unestimated:
            return None
        first, last = (max([mark.seconds, self._end_of(mark.tasks)]) for mark in (start, end))
        self._host_seconds = max(self._host_seconds, first, last)
        return last - first

    def finish(self) -> None:
        """Plays out the work that the program never waited for."""
        for tasks in self._tasks.values():
            self._end_of([*tasks.values()])

    def _start_up_seconds(self, operation: StreamOperation) -> float:
        if not self._is_back_to_back:
            return self._rates.launch_seconds
        is_node = operation.stream.is_in_graph and operation.work.kind is WorkKind.KERNEL
        return self._rates.graph_node_seconds if is_node else self._rates.next_launch_seconds

    def _tasks_at(self, clock: VectorClock) -> list[EngineTask]:
        tasks = self._tasks
        return [tasks[own][tick] for own, tick in clock.items() if tick in tasks.get(own, ())]

    def _end_of(self, tasks: list[EngineTask]) -> float:
        return max(map(self._engines.end_of, tasks), default=0.0)

    def _hold_host(self, tasks: list[EngineTask], frames: Frames) -> None:
        if (end := self._end_of(tasks)) > self._host_seconds:
            self._host_seconds, self._is_back_to_back = end, False
            if self.chart:
                self.chart.add_wait(end, frames)
