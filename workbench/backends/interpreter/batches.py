"""Splits a launch's blocks into batches, and runs one after another."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from workbench.backends.interpreter.flow import Routine
from workbench.backends.interpreter.frames import Frames
from workbench.backends.interpreter.memory import Region
from workbench.backends.interpreter.observers import Observer
from workbench.backends.interpreter.rations import Ration
from workbench.backends.interpreter.reordering import Holdups, holdups_at
from workbench.backends.interpreter.scheduler import Scheduler
from workbench.backends.interpreter.session import Abandoned, Session
from workbench.backends.interpreter.state import Batch
from workbench.backends.interpreter.watchdog import OutOfWork, Watchdog
from workbench.core.devices import LaunchShape

# Enough lanes to hide Python's cost for each instruction, and few enough to stay in cache.
_BATCH_LANES = 1 << 16
_BATCH_BYTES = 1 << 28


@dataclass
class BatchRunner:
    """`blocks` have been started. With `is_cut`, the ration ran out before its blocks had ended."""

    session: Session
    shared: list[Region]
    frames: Frames
    function_at: Mapping[int, str]
    watchdog: Watchdog
    observers: Sequence[Observer]
    blocks: int = 0
    is_cut: bool = False

    def take(self, routines: list[Routine], ration: Ration) -> None:
        step = _blocks_per_batch(self.session.shape, routines, self.shared)
        # Blocks that may wait for each other must be in one batch, as they share a card.
        step = max(step, self.session.resident_blocks or 0)
        holdups = holdups_at(routines, self.session.reordered)
        try:
            with suppress(Abandoned):
                for first in range(0, len(ration.blocks), step):
                    self.watchdog.allow(ration.allowance(first + step), ration.is_all_or_nothing)
                    self._run(routines[0], ration.blocks[first : first + step], holdups)
        except OutOfWork:
            self.is_cut = True

    def _run(self, kernel: Routine, numbers: Sequence[int], holdups: Holdups) -> None:
        batch, blocks = Batch(self.session, self.observers, numbers, self.blocks), len(numbers)
        self.blocks += blocks
        self.watchdog.start(batch)
        for region in self.shared:
            region.make_copies(blocks)
        for observer in self.observers:
            observer.on_batch(batch)
        scheduler = Scheduler(self.frames, self.function_at, self.watchdog, self.observers, holdups)
        try:
            scheduler.run(*self.frames.first(batch, kernel))
        except (Abandoned, OutOfWork):
            self._end(batch)
            raise
        self._end(batch)

    def _end(self, batch: Batch) -> None:
        for observer in self.observers:
            observer.on_batch_end(batch)


def _blocks_per_batch(shape: LaunchShape, routines: list[Routine], shared: list[Region]) -> int:
    per_thread = sum(routine.thread_bytes for routine in routines)
    # Looking for races takes several times the shared memory itself.
    per_block = per_thread * shape.threads_per_block + 8 * sum(region.size for region in shared)
    return max(1, min(_BATCH_LANES // shape.threads_per_block, _BATCH_BYTES // (per_block + 1)))
