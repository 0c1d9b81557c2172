"""Runs a launch of a compiled kernel on this machine's cores.

The calling thread starts alone, and is joined by others once the launch has proved long enough.
Generated code calls back whenever its fuel runs out, which is when Python can show progress, see
Ctrl-C, or find that no thread has finished for too long.
"""

import os
import threading
import time
from collections.abc import Callable, Sequence
from functools import cached_property, partial

from workbench.backends.interpreter.image import SimulatedImage, SimulationJob
from workbench.backends.interpreter.instructions.barriers import may_return_early
from workbench.backends.interpreter.residency import endless_wait
from workbench.backends.native import faults
from workbench.backends.native.allocating import serve_heap
from workbench.backends.native.binding import LaunchMemory
from workbench.backends.native.kernel import NativeKernel
from workbench.backends.native.layout import Outcome, Request
from workbench.backends.native.printing import Printer
from workbench.backends.native.results import NativeResult
from workbench.backends.native.watching import BlockWatch, RunningLoop, outermost_loop
from workbench.backends.native.workers import Worker
from workbench.core import defects
from workbench.core.buffers import Packed
from workbench.core.interrupts import Interrupted
from workbench.core.progress import Progress
from workbench.core.tallies import Tallies, Tally

# In instructions of a warp: what is worth starting a thread for, and some milliseconds' worth.
_FIRST_FUEL, _FUEL = 100_000, 4_000_000
# Blocks that wait for each other must be resident together. This is for where no card's limit is.
_MOST_RESIDENT_THREADS = 1 << 16
_MOST_RESIDENT_BYTES = 8 << 30
# How many rounds of nothing but polling a block gets, before another one is given a turn.
_ROUNDS_BEFORE_STARTING_A_BLOCK, _ROUNDS_BEFORE_SWITCHING = 64, 1
# A core whose blocks all wait starts one more, and another for every so many that it has.
_SLOW_GROWTH = 8
_SECONDS_AFTER_ERROR = 2.0
_PROGRESS_SECONDS = 0.1


class NativeLaunch:
    """With `is_repeatable`, it keeps to one core, so that its blocks always run in one order."""

    def __init__(
        self, kernel: NativeKernel, image: SimulatedImage, job: SimulationJob, is_repeatable: bool
    ) -> None:
        self.kernel, self.job, self._is_repeatable = kernel, job, is_repeatable
        self.memory = LaunchMemory(kernel, image, job)
        self._watches: list[BlockWatch] = []
        self._threads: list[threading.Thread] = []
        self._deadlocked: list[Worker] = []
        self._errors: list[BaseException] = []
        self._has_recruited = self._is_shared = self._is_past_limit = False
        self._done_within_limit = 0
        self._stuck: RunningLoop | None = None
        self.is_stopping = False
        # How often any core has seen threads finish.
        self.advances = 0

    @cached_property
    def printer(self) -> Printer:
        return Printer(self.memory, self.job.shape.blocks)

    @cached_property
    def _progress(self) -> Progress:
        label = f"Simulating {self.job.signature.name}, threads finished"
        return Progress(label, self.job.shape.threads)

    def run(self, arguments: Sequence[Packed]) -> NativeResult:
        first, self._watches, self.is_stopping = self.memory.begin(arguments), [], False
        if (only := self.job.only_block) is not None:
            first.state.blocks_taken, first.state.blocks = only, only + 1
        try:
            try:
                _Core(self, self._watch(first, _FIRST_FUEL), is_main=True).run()
                for thread in self._threads:
                    while thread.is_alive():
                        thread.join(_PROGRESS_SECONDS)
                        self.show_progress()
            finally:
                self._stop()
        except KeyboardInterrupt:
            raise self._interrupted() from None
        if self._errors:
            raise self._errors[0]
        tallies, printed = self._tallies(), self._printed()
        self.memory.end()
        again = None if tallies or self._has_recruited else self.run
        is_cut = self._is_past_limit and self._blocks_done < self.job.shape.blocks
        extra = sum(watch.worker.state.surcharges for watch in self._watches)
        return NativeResult(
            tallies,
            printed,
            self._spent,
            again,
            self._blocks_done,
            extra,
            is_cut,
            first.state.first_block,
        )

    @property
    def _spent(self) -> int:
        return sum(watch.spent for watch in self._watches)

    @property
    def _blocks_done(self) -> int:
        return sum(watch.worker.state.blocks_done for watch in self._watches)

    def mind_limit(self) -> None:
        """A loop that may be endless runs on until its block ends, or it times out."""
        if self._spent <= self.job.native_limit:
            self._done_within_limit = self._blocks_done
            return
        loop = outermost_loop(self.memory.session, self._watches)
        if not loop or loop.is_counted or self._blocks_done > self._done_within_limit:
            self._is_past_limit = self.is_stopping = True

    def _stop(self) -> None:
        self.is_stopping = True
        for thread in self._threads:
            thread.join()
        self.memory.add_up_copies()
        if self._has_recruited:
            self._progress.close()

    def _watch(self, worker: Worker, fuel: int) -> BlockWatch:
        self._watches.append(watch := BlockWatch(worker))
        watch.refuel(fuel)
        return watch

    def another_resident(self) -> BlockWatch | None:
        """A worker for a further block, if there is one and there is room."""
        count, size = len(self._watches) + 1, self._watches[0].worker.size
        threads = count * self.job.shape.threads_per_block
        room = self.memory.session.resident_blocks
        fits = count <= room if room else threads <= _MOST_RESIDENT_THREADS
        has_room = fits and count * size <= _MOST_RESIDENT_BYTES
        is_needed = self.memory.blocks_left > 0 and not (self._deadlocked or self.is_stopping)
        if not (has_room and is_needed):
            return None
        worker = self.memory.add_worker()
        if self._is_shared:
            self.memory.share(worker)
        return self._watch(worker, _FUEL)

    def recruit(self) -> None:
        """Starts as many more threads as the work that is left can keep busy."""
        if self._has_recruited:
            return
        self._has_recruited, first = True, self._watches[0].worker
        if self._is_repeatable or not self.memory.is_aligned:
            return
        shares_left = self.memory.blocks_left // (first.state.blocks_done + 1)
        if (helpers := min(len(os.sched_getaffinity(0)) - 1, shares_left)) > 0:
            self._is_shared = True
            self.memory.share(first)
        for watch in filter(None, [self.another_resident() for _ in range(helpers)]):
            thread = threading.Thread(target=self._assist, args=(watch,), daemon=True)
            thread.start()
            self._threads.append(thread)

    def _assist(self, watch: BlockWatch) -> None:
        try:
            _Core(self, watch, is_main=False).run()
        except BaseException as error:
            self._errors.append(error)
            self.is_stopping = True

    def show_progress(self) -> None:
        self._progress.show(self._blocks_done * self.job.shape.threads_per_block)

    def note_deadlock(self, worker: Worker) -> None:
        """Earlier blocks still run, so that the first to deadlock is always the one reported."""
        self._deadlocked.append(worker)
        for other in self.memory.workers:
            other.state.blocks = min(other.state.blocks, worker.state.block)

    def note_wait(self, seconds: float) -> None:
        """Takes the CPU time that one core has spent since any thread last finished."""
        # Threads that loop after others have met an error are most likely part of that bug.
        has_errors = self._deadlocked or any(w.state.has_faults for w in self.memory.workers)
        if seconds > self.job.timeout or (has_errors and seconds > _SECONDS_AFTER_ERROR):
            self._stuck = self._stuck or outermost_loop(self.memory.session, self._watches)
            if self._stuck:
                self.is_stopping = True

    def _printed(self) -> str:
        if "printer" not in self.__dict__:
            return ""
        self.memory.session.printed = self.printer.texts
        return self.memory.session.printed_text()

    def _tallies(self) -> Tallies:
        memory, workers, nodes = self.memory, self.memory.workers, self.kernel.graph.nodes
        tallies = Tallies()
        if any(worker.state.has_faults for worker in workers):
            for tally in faults.failures(memory):
                tallies.add(tally)
        elif short := [worker for worker in workers if worker.state.short_by]:
            first = min(short, key=lambda worker: worker.state.short_thread)
            if not may_return_early(self.kernel.graph.kernel, memory.session.sources):
                tallies.add(faults.short_barrier(memory.session, first, nodes))
        if self._deadlocked:
            first = min(self._deadlocked, key=lambda worker: worker.state.block)
            tallies.add(faults.deadlock(memory.session, first, nodes))
        if (loop := self._stuck) and not tallies.has_errors:
            is_full = len(workers) == memory.session.resident_blocks and memory.blocks_left > 0
            timeout = defects.Timeout(self.job.timeout, False, loop.is_counted)
            defect = endless_wait(memory.session, loop.closing, is_full) or timeout
            tallies.add(Tally(defect, loop.location, loop.thread))
        return tallies

    def _interrupted(self) -> Interrupted:
        interrupted = Interrupted(f"{self.job.signature.name}{self.job.shape}")
        interrupted.printed = self._printed()
        if (loop := outermost_loop(self.memory.session, self._watches)) and loop.location:
            stopped = defects.Stopped(True, loop.is_counted)
            interrupted.tallies = [Tally(stopped, loop.location, loop.thread)]
        return interrupted


class _Core:
    """One thread. It keeps to one block at a time, unless that block waits for others."""

    def __init__(self, launch: NativeLaunch, first: BlockWatch, is_main: bool) -> None:
        self._launch, self._first, self._is_main = launch, first, is_main
        self._advances, self._waiting_since = -1, 0.0

    def run(self) -> None:
        launch, residents = self._launch, [self._first]
        # The generated code does not count its references to these.
        callbacks = [self._admit(self._first)]
        while True:
            addresses = b"".join([watch.worker.packed_address for watch in residents])
            launch.kernel.schedule(addresses, len(residents))
            for watch in residents:
                if watch.worker.state.outcome == Outcome.DEADLOCKED:
                    launch.note_deadlock(watch.worker)
            residents = [one for one in residents if one.worker.state.outcome == Outcome.WAITING]
            if launch.is_stopping or not residents:
                return
            self._look_around(residents)
            fresh = [launch.another_resident() for _ in range(1 + len(residents) // _SLOW_GROWTH)]
            if any(fresh) or residents[1:]:
                for watch in residents:
                    watch.worker.state.patience = _ROUNDS_BEFORE_SWITCHING
            callbacks += map(self._admit, filter(None, fresh))
            residents += filter(None, fresh)

    def _admit(self, watch: BlockWatch) -> Callable[[], None]:
        state, callback = watch.worker.state, partial(self._serve, watch)
        state.callback, state.patience = id(callback), _ROUNDS_BEFORE_STARTING_A_BLOCK
        return callback

    def _serve(self, watch: BlockWatch) -> None:
        if watch.worker.state.request == Request.PRINT:
            self._launch.printer.print(watch.worker)
        elif watch.worker.state.request != Request.REFUEL:
            serve_heap(self._launch.memory.session, watch.worker)
        else:
            watch.refuel(_FUEL)
        self._look_around([watch])
        watch.worker.state.is_stopping = self._launch.is_stopping

    def _look_around(self, watches: Sequence[BlockWatch]) -> None:
        launch, now = self._launch, time.thread_time()
        launch.advances += sum(watch.has_advanced() for watch in watches)
        if launch.advances != self._advances:
            self._advances, self._waiting_since = launch.advances, now
        launch.note_wait(now - self._waiting_since)
        if self._is_main:
            launch.mind_limit()
            launch.recruit()
            launch.show_progress()
