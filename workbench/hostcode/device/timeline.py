"""Streams, events and the device's clock.

Work runs in submission order, which is one of the orders that streams allow. A kernel's printed
text and its fault are held back until the next synchronisation, as in CUDA.
"""

import sys
from dataclasses import dataclass
from itertools import count

from workbench.hostcode.device.channel import Host
from workbench.hostcode.device.memory import Allocation
from workbench.hostcode.device.problems import ApiError, Code

# Null, cudaStreamLegacy and cudaStreamPerThread.
_DEFAULT_STREAMS = (0, 1, 2)
# A shorter gap between two calls is mostly our own overhead, so a nominal time counts instead.
_LEAST_HOST_SECONDS = 3e-4
_CALL_SECONDS = 1e-7


@dataclass(frozen=True)
class Moment:
    """`waits` and `copies` count those so far. `waits` is None if no kernel was running."""

    seconds: float
    waits: int | None
    copies: int


@dataclass
class Event:
    is_timed: bool
    recorded: Moment | None = None


class Timeline:
    def __init__(self, host: Host) -> None:
        self._host = host
        self.handles = count(0x1000, 0x10)
        self.streams: set[int] = set()
        self.events: dict[int, Event] = {}
        self.seconds = self._host_seconds = 0.0
        self.waits = self.copies = 0
        self.is_timing = self.is_running = False
        # The state of work that has not been waited for. `in_use` names each range's writer.
        self.printed = ""
        self.fault = Code.SUCCESS
        self.in_use: dict[Allocation, dict[range, str]] = {}
        # After a fault has been waited for, every call returns this.
        self.sticky_error = Code.SUCCESS

    def require_stream(self, handle: int) -> None:
        if handle not in self.streams and handle not in _DEFAULT_STREAMS:
            raise _missing("stream", "cudaStreamCreate")

    def event(self, handle: int) -> Event:
        if handle not in self.events:
            raise _missing("event", "cudaEventCreate")
        return self.events[handle]

    def catch_up(self, host_seconds: float) -> None:
        """Counts the time that host code has taken since its last call."""
        elapsed, self._host_seconds = host_seconds - self._host_seconds, host_seconds
        self.seconds += elapsed if elapsed > _LEAST_HOST_SECONDS else _CALL_SECONDS

    def hold(self, allocation: Allocation, writer: str, addresses: range) -> None:
        if allocation not in self.in_use:
            self._host.set_readable(allocation.address, allocation.nbytes, False)
        self.in_use.setdefault(allocation, {})[addresses] = writer

    def release(self, allocation: Allocation) -> None:
        del self.in_use[allocation]
        self._host.set_readable(allocation.address, allocation.nbytes, True)

    def show_printed(self) -> None:
        if text := self.printed:
            self.printed = ""
            sys.stdout.write(text)

    def wait(self) -> Code:
        self.show_printed()
        for allocation in list(self.in_use):
            self.release(allocation)
        self.waits, self.is_running = self.waits + 1, False
        self.sticky_error = self.fault
        return self.sticky_error


def _missing(noun: str, creator: str) -> ApiError:
    hint = f"Make it with {creator} first, and destroy it only after its last use."
    return ApiError(Code.INVALID_RESOURCE_HANDLE, f"this {noun} does not exist", hint)
