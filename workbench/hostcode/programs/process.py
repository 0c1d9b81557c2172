"""A child process whose output is shown as it comes, within limits of time and size."""

import codecs
import io
import os
import resource
import select
import stat
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from typing import TextIO

from workbench.core.errors import UsageError
from workbench.hostcode.building.binaries import Binary
from workbench.hostcode.building.process_clock import ProcessClock
from workbench.hostcode.building.toolchain import end_group
from workbench.hostcode.device.chart import StreamChart
from workbench.hostcode.device.problems import FatalError

_DEFAULT_SECONDS = 20.0
_MOST_SHOWN, _MOST_TO_A_FILE = 1 << 20, 64 << 20
_STACK_KIB = 8192
_SAMPLE_SECONDS = 0.05
_READ_BYTES = 1 << 16


@dataclass(frozen=True, kw_only=True)
class ProgramSettings:
    """`timeout` is for the program's own time, and for each kernel.

    Run as a command, it gets this process's input, and its output is passed on as bytes.
    `on_chart` is given what its streams did, before any error is raised.
    """

    arguments: Sequence[str] = ()
    timeout: float | None = None
    checks: str | None = None
    uses_nvcc: bool = False
    simulates: bool = False
    is_command: bool = False
    on_chart: Callable[[StreamChart], None] | None = None

    def __post_init__(self) -> None:
        if self.timeout is not None and not self.timeout > 0:
            raise UsageError(f"--timeout needs a positive number of seconds, not {self.timeout:g}.")
        if self.checks not in (None, "all", "auto"):
            raise UsageError(f"--checks needs `all` or `auto` after it, not `{self.checks}`.")
        if self.uses_nvcc and self.on_chart:
            raise UsageError("Pick one of --nvcc and --timeline: nvcc's build is not watched.")
        if self.uses_nvcc and self.simulates:
            raise UsageError("Pick one of --nvcc and --simulate: nvcc builds for a real GPU.")


class Ended(Exception):
    """The process has exited."""


class TimeIsUp(FatalError):
    def __init__(self, seconds: float) -> None:
        super().__init__(
            f"the program was stopped, since it was still running after {seconds:g} s",
            "Does a loop never end? If the work is just long, allow more, as in "
            f"--timeout {10 * seconds:g}.",
        )


class Flood(FatalError):
    def __init__(self, limit: int) -> None:
        super().__init__(
            f"the program was stopped, since it printed more than {limit >> 20} MiB",
            "Does a loop never end? Print a few values, and write large results to a file.",
        )


class _LimitedOutput(io.TextIOBase):
    def __init__(self, process: "Process", stream: TextIO) -> None:
        self._process, self._stream = process, stream
        self._is_mid_line = False

    def write(self, text: str) -> int:
        room = max(0, self._process.most_printed - self._process.printed)
        self._process.printed += len(text)
        if shown := text[:room]:
            if self._process.is_command:
                self._stream.buffer.write(shown.encode(errors="surrogateescape"))
                self._stream.flush()
            else:  # A notebook sends it on soon by itself, and limits the number of messages.
                self._stream.write(shown)
            self._is_mid_line = not shown.endswith("\n")
        return len(text)

    def flush(self) -> None:
        if not self._stream.closed:  # This is also called when the object is collected.
            self._stream.flush()

    def end_line(self) -> None:
        if self._is_mid_line:
            self._stream.write("\n")
        self._stream.flush()
        self._is_mid_line = False


class Process:
    """Its time is that of a `ProcessClock`, plus what is charged for work done on its behalf."""

    def __init__(self, binary: Binary, settings: ProgramSettings, *inherited: int) -> None:
        """The program finds the `inherited` descriptors in the variable WORKBENCH_CHANNEL."""
        environment = {"WORKBENCH_CHANNEL": ",".join(map(str, inherited))} if inherited else {}
        self._seconds = self._limit = settings.timeout or _DEFAULT_SECONDS
        self.is_command, self.printed = settings.is_command, 0
        is_to_a_file = self.is_command and stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
        self.most_printed = _MOST_TO_A_FILE if is_to_a_file else _MOST_SHOWN
        self._out, self._errors = _LimitedOutput(self, sys.stdout), _LimitedOutput(self, sys.stderr)
        self.popen = subprocess.Popen(
            _with_the_usual_stack([str(binary.path), *settings.arguments]),
            stdin=None if self.is_command else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, **environment},
            pass_fds=inherited,
            start_new_session=True,
        )
        self._clock, self._unsampled_seconds = ProcessClock(self.popen.pid), 0.0
        self._has_ended = False
        self._poller = select.poll()
        self._watched: set[int] = set()
        self._pipes: dict[int, tuple[_LimitedOutput, codecs.IncrementalDecoder]] = {}
        errors = "surrogateescape" if self.is_command else "replace"
        for pipe, stream in ((self.popen.stdout, self._out), (self.popen.stderr, self._errors)):
            assert pipe
            self._pipes[pipe.fileno()] = stream, codecs.getincrementaldecoder("utf-8")(errors)
            self.watch(pipe.fileno())

    def watch(self, descriptor: int) -> None:
        """Makes `wait` return when a channel can be read."""
        self._poller.register(descriptor, select.POLLIN)
        self._watched.add(descriptor)

    def unwatch(self, descriptor: int) -> None:
        self._poller.unregister(descriptor)
        self._watched.remove(descriptor)

    def charge(self, seconds: float) -> None:
        self._limit -= seconds

    def allow(self, seconds: float) -> None:
        """Lets it run for this much longer, whatever was left."""
        self._clock.sample()
        self._limit = self._clock.seconds + seconds

    @contextmanager
    def running(self) -> Iterator[None]:
        """Kernels print through Python's stdout, so that counts as the program's output too."""
        with self.popen:
            try:
                with redirect_stdout(self._out):
                    yield
            finally:
                end_group(self.popen)
                if not self.is_command or sys.stdout.isatty():
                    self._out.end_line()
                self._errors.end_line()

    def wait(self) -> None:
        """Returns once the channel can be read and all earlier output is shown.

        Raises Ended, TimeIsUp or Flood.
        """
        while True:
            if self.printed > self.most_printed:
                raise Flood(self.most_printed)
            if self._clock.seconds >= self._limit:
                raise TimeIsUp(self._seconds)
            ready = self._ready()
            if not ready and self._has_ended:
                raise Ended
            pipes = [descriptor for descriptor, _ in ready if descriptor in self._pipes]
            if ready and not pipes:
                return
            for descriptor in sorted(pipes):
                self._show(descriptor)

    def _ready(self) -> list[tuple[int, int]]:
        """Waits no longer than until the clock's next sample is due."""
        if self._unsampled_seconds >= _SAMPLE_SECONDS:
            # A program that waits for an answer, or for room in a pipe, is waiting for us.
            if self._clock.sample() and not self._poller.poll(0):
                self._clock.add_idle(self._unsampled_seconds)
            self._unsampled_seconds, self._has_ended = 0.0, self.popen.poll() is not None
        started, timeout = time.monotonic(), _SAMPLE_SECONDS - self._unsampled_seconds
        if not self._watched:  # It has closed everything, so it is probably ending.
            with suppress(subprocess.TimeoutExpired):
                self.popen.wait(timeout)
                self._has_ended = True
        ready = self._poller.poll(1e3 * timeout if self._watched and not self._has_ended else 0)
        self._unsampled_seconds += time.monotonic() - started
        return ready

    def _show(self, descriptor: int) -> None:
        stream, decoder = self._pipes[descriptor]
        data = os.read(descriptor, _READ_BYTES)
        stream.write(decoder.decode(data, final=not data))
        if not data:
            self.unwatch(descriptor)


def _with_the_usual_stack(command: Sequence[str]) -> Sequence[str]:
    """A library may have lifted Python's limit, and an endless recursion would take all memory."""
    limit, _ = resource.getrlimit(resource.RLIMIT_STACK)
    if 0 <= limit <= _STACK_KIB << 10:
        return command
    return ["/bin/sh", "-c", f'ulimit -S -s {_STACK_KIB}; exec "$@"', "sh", *command]
