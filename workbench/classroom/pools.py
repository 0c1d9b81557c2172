"""Hands jobs to worker processes that can be killed, here or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from itertools import islice
from queue import SimpleQueue
from typing import Any

from pebble import ProcessExpired, ProcessPool

from workbench.classroom.jobs import Caps, GradingJob, Result, grader_fault
from workbench.core.errors import SetupError, UsageError
from workbench.toolkit.discovery import find_toolkit

Outcomes = Callable[[Iterable[GradingJob]], Iterator[tuple[GradingJob, Result]]]

_WORKER = "workbench.classroom.worker"
# Restarting now and then keeps a worker's memory from creeping up to its cap.
_JOBS_PER_PROCESS = 50
# A worker that is blocked uses no CPU time. It is ended after this many times its cap.
_DEADLINE_IN_CAPS = 30
_CONNECTING_SECONDS = 20
_POLL_SECONDS = 0.2
_LOCK = threading.Lock()


def _in_worker(function: str, *arguments: Any) -> Any:
    """Imports the worker's module only here, so that the parent never loads torch."""
    return getattr(import_module(_WORKER), function)(*arguments)


def _stopped(after: str) -> Result:
    return Result(ungraded=f"It was stopped after {after}.", advice="--time-limit raises that cap.")


class _Worker:
    """One process in a pool of its own, so that its death loses no other job."""

    def __init__(self, caps: Caps) -> None:
        self._caps = caps
        self._deadline = caps.deadline or _DEADLINE_IN_CAPS * caps.seconds
        self._pool: ProcessPool | None = None
        self._is_closed = False

    def grade(self, job: GradingJob) -> Result:
        """Retries once in a fresh process, after any failure but a timeout."""
        caps, more_memory = self._caps, "--memory-limit raises that cap."
        for _ in range(2):
            try:
                return self._awaited(job)
            except TimeoutError:
                return _stopped(f"{self._deadline:g} s")
            except MemoryError:
                reason = f"It needed over {caps.mebibytes} MiB."
                result = Result(ungraded=reason, advice=more_memory)
            except ProcessExpired as error:
                if error.exitcode == -signal.SIGPROF:
                    return _stopped(f"{caps.seconds:g} s of CPU time")
                result = grader_fault(
                    f"The worker died (status {error.exitcode}), perhaps for want of more than "
                    f"{caps.mebibytes} MiB. {more_memory}"
                )
            except Exception as error:
                result = grader_fault(f"{type(error).__name__}: {error}")
            self._stop()
        return result

    def _awaited(self, job: GradingJob) -> Result:
        arguments = ["grade_within", job, self._caps.seconds]
        future = self._started().schedule(_in_worker, arguments, {}, self._deadline)
        # Poll, because a pool stopped by Ctrl-C never completes its current future.
        while not futures.wait([future], _POLL_SECONDS).done:
            if self._is_closed:
                raise futures.CancelledError
        return future.result()

    def _started(self) -> ProcessPool:
        with _LOCK:
            if self._is_closed:
                raise futures.CancelledError
            if self._pool is None:
                context: Any = multiprocessing.get_context("forkserver")
                context.set_forkserver_preload([_WORKER])
                self._pool = ProcessPool(
                    1, _JOBS_PER_PROCESS, _in_worker, ["start", self._caps], context
                )
            return self._pool

    def _stop(self) -> None:
        pool, self._pool = self._pool, None
        if pool:
            pool.stop()
            pool.join()

    def close(self) -> None:
        self._is_closed = True
        self._stop()


@contextmanager
def local_pool(workers: int | None, caps: Caps) -> Iterator[Outcomes]:
    workers = workers or len(os.sched_getaffinity(0))
    find_toolkit()  # Report a broken installation once, not for every answer.
    idle, everyone = SimpleQueue[_Worker](), [_Worker(caps) for _ in range(workers)]
    for worker in everyone:
        idle.put(worker)

    def grade(job: GradingJob) -> Result:
        worker = idle.get()
        try:
            return worker.grade(job)
        finally:
            idle.put(worker)

    def first_done(waiting: Iterable[Any]) -> Iterable[Any]:
        return futures.wait(waiting, return_when="FIRST_COMPLETED").done

    threads = futures.ThreadPoolExecutor(workers)
    try:
        yield lambda jobs: _outcomes(
            jobs, lambda job: threads.submit(grade, job), first_done, 2 * workers
        )
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in everyone:
            worker.close()


@contextmanager
def dask_pool(address: str, caps: Caps) -> Iterator[Outcomes]:
    try:
        import distributed
    except ImportError:
        raise SetupError("--scheduler needs Dask. Get it with: pip install distributed") from None
    try:
        client = distributed.Client(address, timeout=_CONNECTING_SECONDS, set_as_default=False)
        client.wait_for_workers(1, timeout=_CONNECTING_SECONDS)
    except (OSError, ValueError) as error:
        raise UsageError(
            f"No Dask scheduler with a worker answered at {address} ({error}). Start them with "
            f"`dask scheduler` and `dask worker ADDRESS`."
        ) from None

    def first_done(waiting: Iterable[Any]) -> Iterable[Any]:
        return [next(distributed.as_completed(waiting, loop=client.loop))]

    def submit(job: GradingJob) -> Any:
        return client.submit(_on_dask_worker, job, caps, pure=False)

    with client:
        yield lambda jobs: _outcomes(jobs, submit, first_done, 4 * sum(client.nthreads().values()))


def _on_dask_worker(job: GradingJob, caps: Caps) -> Result:
    # Dask's workers are daemons, which Python forbids to have children. Ours end with their parent.
    multiprocessing.current_process().daemon = False
    return _worker_of(threading.get_ident(), caps).grade(job)


@cache
def _worker_of(thread: int, caps: Caps) -> _Worker:
    return _Worker(caps)


def _outcomes(
    jobs: Iterable[GradingJob],
    submit: Callable[[GradingJob], Any],
    first_done: Callable[[Iterable[Any]], Iterable[Any]],
    most_waiting: int,
) -> Iterator[tuple[GradingJob, Result]]:
    """Takes jobs only as fast as they are done, so that memory does not grow with the class."""
    waiting: dict[Any, GradingJob] = {}
    remaining = iter(jobs)
    while True:
        waiting |= {submit(job): job for job in islice(remaining, most_waiting - len(waiting))}
        if not waiting:
            return
        for future in first_done(list(waiting)):
            try:
                result = future.result()
            except Exception as error:
                result = grader_fault(f"The worker was lost, with {type(error).__name__}: {error}")
            yield waiting.pop(future), result
