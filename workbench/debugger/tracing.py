"""Slices through a series of launches, recording as little of each as will do."""

import math
from collections.abc import Sequence
from functools import cached_property

from workbench.backends.interpreter.values import Value
from workbench.debugger.arrays import LastingMemory, NamedArray
from workbench.debugger.launches import KeptLaunch
from workbench.debugger.recording import MOST_BYTES, MOST_IN_WHOLE, Log, Logger
from workbench.debugger.slicing import Depth, Slice
from workbench.debugger.writers import find_writers


class Tracer:
    """It keeps its logs, which all together stay within one log's limit.

    The search for an element's writers may take `budget` work in each launch.
    """

    def __init__(
        self, launches: Sequence[KeptLaunch], memory: LastingMemory, budget: float = math.inf
    ) -> None:
        self.launches, self.memory, self._budget = launches, memory, budget
        self._logs: dict[KeptLaunch, tuple[Sequence[int], Log]] = {}

    @property
    def logs(self) -> list[Log]:
        """In the order of their launches."""
        return [self._logs[launch][1] for launch in self.launches if launch in self._logs]

    @cached_property
    def has_everything(self) -> bool:
        """Tries to record every block of every launch."""
        for launch in self.launches:
            is_small = launch.work is not None and launch.shape.threads <= MOST_IN_WHOLE
            if not (is_small and self._record(launch, range(launch.shape.blocks))):
                self._logs.clear()
                return False
        return True

    def _record(self, launch: KeptLaunch, blocks: Sequence[int]) -> Log | None:
        self._logs.pop(launch, None)
        room = MOST_BYTES - sum(log.nbytes for log in self.logs)
        log = Logger(launch, self.memory, room).record(blocks)
        if log.is_cut:
            return None
        self._logs[launch] = blocks, log
        return log

    def _log(self, launch: KeptLaunch, traced: Slice) -> Log | None:
        had, log = self._logs.get(launch, ((), Log(launch)))
        if len(had) == launch.shape.blocks:
            return log
        if (blocks := find_writers(launch, traced.wanted(), self._budget)) is None:
            return None
        if len(blocks) <= len(had) and set(blocks) <= set(had):
            return log
        return self._record(launch, blocks)

    def slice(self, array: NamedArray, indices: Value, depth: Depth = Depth.VALUES) -> Slice:
        """It `is_partial` if it had to stop at a launch that was too long to record."""
        traced = Slice(array, indices, depth)
        for launch in reversed(self.launches):
            traced.settle_changes_since(launch)
            if (log := self._log(launch, traced)) is None:
                traced.is_partial = True
                break
            traced.follow(log)
        traced.finish()
        return traced
