"""Notices whether a resident block's threads are finishing, and which loop they are in if not."""

import ctypes
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from workbench.backends.interpreter.flow import BasicBlock
from workbench.backends.interpreter.session import Session
from workbench.backends.native.faults import locate
from workbench.backends.native.graph import FlowNode
from workbench.backends.native.workers import Worker
from workbench.core.sources import Location


class BlockWatch:
    """Loops mark the lanes that go round them. Marks are kept for two spells, each twice the last.

    So a loop that has ended is forgotten, and an outer loop that turns rarely is not.
    """

    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self._looks = 0
        self._position: object = None
        self._earlier_turns: dict[FlowNode, np.ndarray] = {}

    @property
    def spent(self) -> int:
        return self.worker.state.fuel_given - ctypes.c_int64(self.worker.state.fuel).value

    def refuel(self, fuel: int) -> None:
        self.worker.state.fuel_given, self.worker.state.fuel = self.spent + fuel, fuel

    def has_advanced(self) -> bool:
        state = self.worker.state
        position = state.blocks_done, bytes(state.alive)
        has_advanced, self._position = position != self._position, position
        self._looks = 0 if has_advanced else self._looks + 1
        if self._looks.bit_count() == 1:
            for node, offset in self.worker.plan.loops.items():
                turns = self.worker.turns(offset)
                self._earlier_turns[node], turns[:] = turns.copy(), 0
        return has_advanced

    def running_loops(self) -> Iterator[tuple[FlowNode, int]]:
        """Each with its first thread."""
        worker = self.worker
        for node, offset in worker.plan.loops.items():
            lanes = (worker.turns(offset) | self._earlier_turns.get(node, 0)) & worker.state.alive
            for warp in np.flatnonzero(lanes)[:1].tolist():
                yield node, worker.thread(warp, int(lanes[warp]))


class RunningLoop(NamedTuple):
    location: Location | None
    thread: int
    is_counted: bool
    closing: BasicBlock


def outermost_loop(session: Session, watches: Iterable[BlockWatch]) -> RunningLoop | None:
    """In the first block that is in a loop. Those inside an endless loop are not at fault."""
    for watch in sorted(watches, key=lambda found: found.worker.state.block):
        if loops := list(watch.running_loops()):
            # A loop's closing node comes after those of the loops inside it.
            node, thread = min(loops, key=lambda at: (len(at[0].activation.callers), -at[0].index))
            assert node.block.closes_loop is not None
            location = locate(session, node.activation, node.block.closes_loop)
            return RunningLoop(location, thread, node.is_counted(session.values), node.block)
    return None
