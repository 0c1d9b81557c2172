"""What happens before what among streams and the host, by vector clocks.

Work really runs as it is submitted. It counts as pending until the host has waited for it.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from workbench.hostcode.device.work import MemoryTouched, Storage, Touch, Touched, Work, WorkKind

# Of one stream's pending uses of one allocation, the latest are remembered.
_MOST_REMEMBERED = 256

# For each stream, how many of its operations come before some point.
VectorClock = dict["Stream", int]


@dataclass(eq=False)
class Stream:
    """One that `is_blocking` takes turns with the default stream. A graph's branch is one too.

    Of the operations that were `submitted` to it, the host has waited for the first `retired`. It
    may know that the first `finished` are done, since a host function can tell it so.
    Every graph that is launched into it uses the same `branches`, which keeps clocks short.
    """

    name: str
    is_blocking: bool = False
    is_in_graph: bool = False
    submitted: int = 0
    finished: int = 0
    retired: int = 0
    clock: VectorClock = field(default_factory=dict)
    branches: list["Stream"] = field(default_factory=list)

    def follow(self, clock: VectorClock) -> None:
        """Its later work comes after that point. Clocks are replaced, so events can keep them."""
        ticks = sorted((*self.clock.items(), *clock.items()), key=lambda entry: entry[1])
        self.clock = {stream: tick for stream, tick in ticks if tick > stream.retired}

    def branch(self, index: int) -> "Stream":
        if index == len(self.branches):
            self.branches.append(Stream(f"branch {index + 1} of a graph", is_in_graph=True))
        return self.branches[index]


class StreamOperation(NamedTuple):
    work: Work
    stream: Stream
    tick: int

    @property
    def is_pending(self) -> bool:
        return self.tick > self.stream.finished


class PendingUse(NamedTuple):
    operation: StreamOperation
    touched: MemoryTouched


class Clash(NamedTuple):
    """Two uses of the byte at `offset`, which nothing orders."""

    earlier: PendingUse
    later: PendingUse
    offset: int


def is_reached(clock: VectorClock) -> bool:
    """Whether the host has waited for everything before that point."""
    return all(tick <= stream.finished for stream, tick in clock.items())


class Ordering:
    def __init__(self) -> None:
        self.default = Stream("the default stream")
        self.busy: dict[Stream, None] = {}
        self._uses: dict[Storage, dict[Stream, deque[PendingUse]]] = {}

    def end_of(self, stream: Stream) -> VectorClock:
        """What comes before the next thing in a stream, given the default stream's rules."""
        if stream is self.default:
            for other in self.busy:
                if other.is_blocking:
                    stream.follow(other.clock)
        elif stream.is_blocking:
            stream.follow(self.default.clock)
        return stream.clock

    def follow(self, stream: Stream, clock: VectorClock) -> None:
        stream.follow(clock)
        self.busy[stream] = None

    def add(self, stream: Stream, work: Work) -> StreamOperation:
        stream.submitted += 1
        stream.clock = {**self.end_of(stream), stream: stream.submitted}
        self.busy[stream] = None
        return StreamOperation(work, stream, stream.submitted)

    def note_uses(self, operation: StreamOperation, touched: Touched) -> list[Clash]:
        """For the latest operation. Gives its clashes with pending ones."""
        uses = [PendingUse(operation, one) for one in touched]
        clashes = [clash for use in uses for clash in self._clashes(use)]
        for use in uses:
            by_stream = self._uses.setdefault(use.touched.storage, {})
            by_stream.setdefault(operation.stream, deque(maxlen=_MOST_REMEMBERED)).append(use)
        return clashes

    def _clashes(self, later: PendingUse) -> Iterator[Clash]:
        own, clock = later.touched, later.operation.stream.clock
        by_stream = self._uses.get(own.storage, {})
        for stream, uses in list(by_stream.items()):
            if not uses[-1].operation.is_pending:
                del by_stream[stream]
            ordered = max(stream.finished, clock.get(stream, 0))
            for earlier in reversed(uses):
                if earlier.operation.tick <= ordered:
                    break
                offset = own.spans.first_shared(earlier.touched.spans)
                if offset is not None and _is_clashing(earlier, later):
                    yield Clash(earlier, later, offset)
                    break

    def note_finished(self, clock: VectorClock) -> None:
        """For a host function. The work stays in the clocks, since the host itself has gone on."""
        for stream, tick in clock.items():
            stream.finished = max(stream.finished, tick)

    def wait(self, clock: VectorClock) -> None:
        self.note_finished(clock)
        for stream, tick in clock.items():
            stream.retired = max(stream.retired, tick)
        self.busy = {
            stream: None
            for stream in self.busy
            if any(tick > other.retired for other, tick in stream.clock.items())
        }
        if not self.busy:
            self._uses.clear()

    @property
    def everything(self) -> VectorClock:
        return {stream: stream.submitted for stream in self.busy}


def _is_clashing(earlier: PendingUse, later: PendingUse) -> bool:
    touches = earlier.touched.touch, later.touched.touch
    if Touch.MAYBE_WRITE in touches or Touch.POLL in touches:
        return False
    # Kernels that run side by side may talk to each other. A copy cannot take part in that.
    if Touch.FLAG in touches and all(
        use[0].work.kind is WorkKind.KERNEL for use in (earlier, later)
    ):
        return False
    return touches not in ((Touch.READ, Touch.READ), (Touch.ATOMIC, Touch.ATOMIC))
