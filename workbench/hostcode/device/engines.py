"""Plays out a card's work in time, on engines that each take their tasks as they become ready.

A task that needs only a share of its engine leaves the rest to the next, which is slowed if that
is less than it needs. So tasks overlap, and an engine never does more than it can.
"""

import heapq
import math
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

# With less room than this, a task that needs more waits.
_LEAST_ROOM = 1 / 8
_ROUNDING = 1e-9


@dataclass(eq=False, slots=True)
class EngineTask:
    """`number` is its place in the order of submission. It has `left` seconds to go at full speed.

    Its `start` and `end` are infinite until the engines have been run that far.
    """

    number: int
    engine: Hashable
    submitted: float
    left: float
    share: float
    start: float = math.inf
    end: float = math.inf
    speed: float = 1.0
    blockers: int = 0
    followers: list["EngineTask"] = field(default_factory=list)


class Engines:
    """They run only as far as they are asked to, since later tasks can change what comes after."""

    def __init__(self) -> None:
        self._now = 0.0
        self._due: list[tuple[float, int, EngineTask]] = []
        self._queues: dict[Hashable, deque[EngineTask]] = defaultdict(deque)
        self._running: list[EngineTask] = []

    def add(self, task: EngineTask, after: Iterable[EngineTask]) -> None:
        for earlier in after:
            if earlier.end == math.inf:
                earlier.followers.append(task)
                task.blockers += 1
        if not task.blockers:
            self._make_due(task)

    def end_of(self, task: EngineTask) -> float:
        while task.end == math.inf:
            if self._running or len(self._due) > 1:
                self._advance()
                self._share_out()
            else:
                self._run_alone()
        return task.end

    def _make_due(self, task: EngineTask) -> None:
        heapq.heappush(self._due, (max(task.submitted, self._now), task.number, task))

    def _run_alone(self) -> None:
        """A short cut for a loop in one stream. Every other task comes after this one."""
        start, _, task = self._due.pop()
        task.start, self._now = start, start + task.left
        self._finish(task)

    def _advance(self) -> None:
        """To the next moment at which a task ends or becomes ready."""
        before, running, due = self._now, self._running, self._due
        ends = [before + task.left / task.speed for task in running]
        self._now = now = min([*ends, due[0][0]] if due else ends)
        self._running = []
        for task, end in zip(running, ends, strict=True):
            if end > now:
                task.left = (end - now) * task.speed
                self._running.append(task)
            else:
                self._finish(task)
        while due and due[0][0] <= now:
            task = heapq.heappop(due)[2]
            self._queues[task.engine].append(task)

    def _finish(self, task: EngineTask) -> None:
        task.end = self._now
        for follower in task.followers:
            follower.blockers -= 1
            if not follower.blockers:
                self._make_due(follower)
        task.followers.clear()

    def _share_out(self) -> None:
        """Those that started first are served first, so a task's room never shrinks."""
        rooms = dict.fromkeys(self._queues, 1.0 + _ROUNDING)
        for task in self._running:
            _serve(task, rooms)
        for engine, queue in self._queues.items():
            while queue and rooms[engine] >= min(queue[0].share, _LEAST_ROOM):
                task = queue.popleft()
                task.start = self._now
                self._running.append(task)
                _serve(task, rooms)


def _serve(task: EngineTask, rooms: dict[Hashable, float]) -> None:
    taken = min(task.share, rooms[task.engine])
    rooms[task.engine] -= taken
    task.speed = taken / task.share
