"""A child process whose output is shown as it comes, within limits of time and size."""

import codecs
import io
import os
import selectors
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from typing import TextIO

from workbench.bridge.building.toolchain import end_group

MOST_OUTPUT = 1 << 20
_POLL_SECONDS = 0.05
_READ_BYTES = 1 << 16


class Ended(Exception):
    """The process is no more."""


class TimeIsUp(Exception):
    pass


class Flood(Exception):
    pass


class _Counted(io.TextIOBase):
    """Passes text on, until the program has printed all that it may."""

    def __init__(self, process: "Process", stream: TextIO) -> None:
        self._process, self._stream = process, stream
        self._is_mid_line = False

    def write(self, text: str) -> int:
        room = max(0, MOST_OUTPUT - self._process.printed)
        self._process.printed += len(text)
        if shown := text[:room]:
            self._stream.write(shown)
            self._stream.flush()
            self._is_mid_line = not shown.endswith("\n")
        return len(text)

    def end_line(self) -> None:
        self._stream.write("\n" * self._is_mid_line)
        self._is_mid_line = False


class Process:
    """`seconds_left` goes down while this process waits for it."""

    def __init__(
        self,
        command: Sequence[str],
        seconds: float,
        reads_input: bool,
        environment: Mapping[str, str] | None = None,
        inherited: Sequence[int] = (),
    ) -> None:
        self.seconds_left, self.printed = seconds, 0
        self._out, self._errors = _Counted(self, sys.stdout), _Counted(self, sys.stderr)
        self.popen = subprocess.Popen(
            command,
            stdin=None if reads_input else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, **(environment or {})},
            pass_fds=inherited,
            start_new_session=True,
        )
        self._selector = selectors.DefaultSelector()
        for pipe, stream in ((self.popen.stdout, self._out), (self.popen.stderr, self._errors)):
            assert pipe
            decoder = codecs.getincrementaldecoder("utf-8")("replace")
            self._selector.register(pipe, selectors.EVENT_READ, (stream, decoder))

    @contextmanager
    def running(self) -> Iterator[None]:
        """What Python prints meanwhile, which is what kernels do, counts as the program's."""
        with self.popen, self._selector:
            try:
                with redirect_stdout(self._out):
                    yield
            finally:
                end_group(self.popen)
                self._out.end_line()
                self._errors.end_line()

    def watch(self, channel: socket.socket) -> None:
        self._selector.register(channel, selectors.EVENT_READ)

    def wait(self) -> None:
        """Until the channel can be read and all earlier output is shown.

        Raises Ended, TimeIsUp or Flood.
        """
        while True:
            if self.printed > MOST_OUTPUT:
                raise Flood
            if self.seconds_left <= 0:
                raise TimeIsUp
            started, has_ended = time.monotonic(), self.popen.poll() is not None
            patience = _POLL_SECONDS if self._selector.get_map() and not has_ended else 0
            ready = [key for key, _ in self._selector.select(patience)]
            pipes = sorted((key for key in ready if key.data), key=lambda key: key.fd)
            for key in pipes:
                self._show(key)
            if not self._selector.get_map():  # Both pipes are closed, so it is probably ending.
                with suppress(subprocess.TimeoutExpired):
                    self.popen.wait(_POLL_SECONDS)
            self.seconds_left -= time.monotonic() - started
            if ready and not pipes:
                return
            if has_ended and not ready:
                raise Ended

    def stop_watching(self, channel: socket.socket) -> None:
        self._selector.unregister(channel)

    def _show(self, key: selectors.SelectorKey) -> None:
        stream, decoder = key.data
        data = os.read(key.fd, _READ_BYTES)
        stream.write(decoder.decode(data, final=not data))
        if not data:
            self._selector.unregister(key.fileobj)
