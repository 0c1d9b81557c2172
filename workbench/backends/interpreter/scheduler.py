"""Runs one batch of blocks. The group that is furthest behind goes first, so lanes reconverge."""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.backends.interpreter import waiting
from workbench.backends.interpreter.backoff import FEWEST_ADMITTED, Backoff
from workbench.backends.interpreter.flow import BasicBlock
from workbench.backends.interpreter.frames import MAX_CALL_DEPTH, Frames
from workbench.backends.interpreter.observers import Observer
from workbench.backends.interpreter.reordering import Holdups, latecomers
from workbench.backends.interpreter.residency import Residency, endless_wait
from workbench.backends.interpreter.session import Abandoned, LanesStopped
from workbench.backends.interpreter.state import Frame, Group, Guests
from workbench.backends.interpreter.values import Lanes, Value, spread
from workbench.backends.interpreter.watchdog import Watchdog
from workbench.core import defects
from workbench.core.defects import Defect

# More than there can be places where threads spin at once.
_IDLE_TURNS = 200

# The order of each call on the way, then of the basic block; the frame only breaks ties.
Position = tuple[tuple[int, ...], int]


@dataclass
class _Queued:
    frame: Frame
    block: BasicBlock
    parts: list[Lanes]


class _Queue(dict[Position, _Queued]):
    def add(self, frame: Frame, block: BasicBlock, lanes: Lanes) -> None:
        self.setdefault(_position(frame, block), _Queued(frame, block, [])).parts.append(lanes)


def _position(frame: Frame, block: BasicBlock) -> Position:
    return (*frame.order, block.order), id(frame)


def _gather(frame: Frame, parts: list[Lanes]) -> Group:
    if len(parts) == 1:
        return Group(frame, parts[0])
    if sum(map(len, parts)) == frame.batch.size:
        return Group(frame, frame.batch.all_lanes)
    return Group(frame, np.sort(np.concatenate(parts), kind="stable"))


class Scheduler:
    def __init__(
        self,
        frames: Frames,
        function_at: Mapping[int, str],
        watchdog: Watchdog,
        observers: Sequence[Observer],
        holdups: Holdups,
    ) -> None:
        self._overtaken, self._late = set(holdups.overtaken), set(holdups.late)
        self._has_latecomers = False
        self._observers = observers
        self._frames = frames
        self._function_at = function_at
        self._watchdog = watchdog
        self._ready, self._parked, self._yielded = _Queue(), _Queue(), _Queue()
        self._heap: list[Position] = []
        self._guests: dict[Position, Guests] = {}
        # Where lanes wait, in the order in which they began to. A retry does not change it.
        self._waits: dict[Position, None] = {}
        self._backoffs: dict[Position, Backoff] = {}
        self._idle_turns = 0

    def run(self, first: Frame, entry: BasicBlock) -> None:
        self._batch = first.batch
        self._when_retried = self._batch.alive_count, self._batch.openings
        self._residency = Residency(self._batch)
        self._start = first, entry
        self._schedule(*self._start, self._residency.admit())
        while self._batch.alive_count:
            if not self._heap:
                self._unblock()
            queued = self._ready.pop(heapq.heappop(self._heap))
            self._run_while_first(_gather(queued.frame, queued.parts), queued.block)

    def _schedule(self, frame: Frame, block: BasicBlock, lanes: Lanes) -> None:
        if (position := _position(frame, block)) not in self._ready:
            heapq.heappush(self._heap, position)
        self._ready.add(frame, block, lanes)

    def _run_while_first(self, first: Group, block: BasicBlock) -> None:
        group: Group | None = first
        while group is not None:
            # Waiting to be overtaken would let latecomers catch up.
            if block in self._overtaken and self._heap and not self._has_latecomers:
                self._overtaken.remove(block)
                group.save(block.live_in)
                self._yielded.add(group.frame, block, group.lanes)
                return
            if block in self._late and not (late := latecomers(group)).all():
                self._late.remove(block)
                self._has_latecomers = True
                group.save(block.live_in)
                self._yielded.add(group.frame, block, group.lanes[late])
                group = Group(group.frame, group.lanes[~late])
            if block.rendezvous and (group := self._meet(group, block)) is None:
                return
            if (group := self._execute(group, block)) is None:
                return
            following = self._leave(group, block)
            if following is None:
                return
            if self._heap and self._heap[0] <= _position(group.frame, following):
                group.save(following.live_in)
                self._schedule(group.frame, following, group.lanes)
                return
            block = following

    def _execute(self, group: Group, block: BasicBlock) -> Group | None:
        self._watchdog.spend(group, block)
        if not block.spins:
            self._idle_turns = 0
        for observer in self._observers:
            observer.on_instructions(group, block)
        for step in block.steps:
            while True:
                try:
                    step(group)
                    break
                except LanesStopped as stopped:
                    mask = spread(stopped.mask, group.count)
                    self._end(group.lanes[mask])
                    if mask.all():
                        return None
                    group = group.keeping(~mask)
        group.written |= block.writes
        return group

    def _leave(self, group: Group, block: BasicBlock) -> BasicBlock | None:
        """The next block if the whole group simply goes on; otherwise its lanes are queued."""
        frame = group.frame
        if block.call:
            self._call(group, block)
        elif block.selector:
            choice = block.selector(group)
            if not choice.ndim:
                return block.successors[int(choice)]
            parts = list(_partition(group, choice))
            if len(parts) == 1:
                return block.successors[parts[0][0]]
            for observer in self._observers:
                observer.on_divergence(group, block, choice)
            group.save(block.live_out)
            for index, lanes in parts:
                self._schedule(frame, block.successors[index], lanes)
        elif block.closes_loop:
            self._watchdog.turn(group, block)
            if block.spins:
                self._note_spin(group, block)
            is_crowded = block.successors[0].retries and group.count > FEWEST_ADMITTED
            is_crowded |= self._residency.is_waiting
            if not (block.polls and (self._heap or self._parked or self._yielded or is_crowded)):
                return block.successors[0]
            # It may be spinning on a lock whose holder is further on.
            group.save(block.live_out)
            self._yielded.add(frame, block.successors[0], group.lanes)
        elif block.successors:
            return block.successors[0]
        elif block.exits or not frame.call_sites:
            self._end(group.lanes)
        else:
            self._schedule(*self._frames.returns[id(frame)], group.lanes)
        return None

    def _call(self, group: Group, block: BasicBlock) -> None:
        assert block.call is not None
        self._watchdog.turn(group, block)
        callee = block.call.callee
        if isinstance(callee, str):
            parts = [(callee, group.lanes)]
        else:
            addresses = spread(callee(group), group.count)
            parts = [(self._function_at.get(at, ""), to) for at, to in _partition(group, addresses)]
        defect: Defect | None = None
        if len(group.frame.order) >= MAX_CALL_DEPTH:
            defect = defects.StackOverflow(MAX_CALL_DEPTH)
        elif not all(name for name, _ in parts):
            defect = defects.WildCall()
        if defect:
            group.report(defect, block.instructions[-1])
            raise Abandoned
        group.save(block.live_out)
        for name, lanes in parts:
            self._schedule(*self._frames.callee(group.frame, block, name), lanes)

    def _meet(self, group: Group, block: BasicBlock) -> Group | None:
        """Returns the lanes, new or already waiting here, that may pass. The rest are parked."""
        assert block.rendezvous is not None
        position = _position(group.frame, block)
        if earlier := self._parked.pop(position, None):
            group.save(block.live_in)
            group = _gather(group.frame, [*earlier.parts, group.lanes])
        guests = group.guests = self._guests.pop(position, None)
        present = np.concatenate((group.lanes, guests.lanes)) if guests else group.lanes
        passing = waiting.may_pass(group, block.rendezvous, present)
        if passing.any():
            self._waits.pop(position, None)
        if passing.all():
            return group
        self._waits[position] = None
        group.save(block.live_in)
        passing = spread(passing, group.count)
        self._parked.add(group.frame, block, group.lanes[~passing])
        if not passing.any():
            return None
        group = Group(group.frame, group.lanes[passing])
        group.guests = guests
        return group

    def _unblock(self) -> None:
        """Finds something to run when nothing is ready."""
        if (fresh := self._residency.admit()).size:
            self._schedule(*self._start, fresh)
        progress = self._batch.alive_count, self._batch.openings
        if self._parked and self._when_retried != progress:
            self._when_retried = progress
            self._requeue(self._parked)
        elif self._parked:
            parked = (self._parked[position] for position in sorted(self._parked))
            stuck = [(_gather(found.frame, found.parts), found.block) for found in parked]
            if meetings := waiting.meetings_across_branches(stuck):
                for group, block, guests in meetings:
                    self._guests[_position(group.frame, block)] = guests
                self._requeue(self._parked)
            elif not (self._yielded or self._heap):
                by_position = dict(zip(sorted(self._parked), stuck, strict=True))
                waiting.report_deadlock(
                    [by_position[at] for at in self._waits if at in by_position]
                )
                raise Abandoned
        self._resume_yielded()

    def _note_spin(self, group: Group, closing: BasicBlock) -> None:
        """Gives up if for many turns nothing has run but loops that only wait."""
        self._idle_turns += 1
        if self._idle_turns == _IDLE_TURNS:
            assert closing.closes_loop is not None
            session = self._batch.session
            if defect := endless_wait(session, closing, self._residency.keeps_blocks_out):
                if not session.has_stopped_threads:
                    group.report(defect, closing.closes_loop, group.lanes == group.lanes[0])
                raise Abandoned

    def _resume_yielded(self) -> None:
        held = _Queue()
        for position, queued in self._yielded.items():
            if queued.block.retries:
                if position not in self._backoffs:
                    self._backoffs[position] = Backoff(self._batch.size)
                now, later = self._backoffs[position].admit(np.concatenate(queued.parts))
                queued.parts = [now]
                if later.size:
                    held.add(queued.frame, queued.block, later)
        self._requeue(self._yielded)
        self._yielded, self._has_latecomers = held, False

    def _requeue(self, queue: _Queue) -> None:
        for queued in queue.values():
            for lanes in queued.parts:
                self._schedule(queued.frame, queued.block, lanes)
        queue.clear()

    def _end(self, lanes: Lanes) -> None:
        self._batch.alive[lanes] = False
        self._batch.alive_count -= len(lanes)
        self._watchdog.threads_finished(len(lanes))


def _partition(group: Group, choice: Value) -> Iterator[tuple[int, Lanes]]:
    if choice.dtype != np.bool_:
        for value in np.unique(choice).tolist():
            yield value, group.lanes[choice == value]
    elif (taken := np.count_nonzero(choice)) in (0, group.count):
        yield int(taken > 0), group.lanes
    else:
        yield 0, group.lanes[~choice]
        yield 1, group.lanes[choice]
