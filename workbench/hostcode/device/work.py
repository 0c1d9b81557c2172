"""What can be put into a stream, and the memory that it uses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from workbench.core.signatures import VariableInfo
from workbench.core.spans import Spans
from workbench.hostcode.device.channel import Frames
from workbench.hostcode.device.memory import Allocation

Storage = Allocation | VariableInfo


class WorkKind(Enum):
    KERNEL = "kernel"
    TO_DEVICE = "copy to the device"
    TO_HOST = "copy to the host"
    OTHER = "other copy or fill"
    CALLBACK = "host function"


class Touch(Enum):
    """Of two that the host meets at one byte, the earlier here decides."""

    # A volatile store, or any store or atomic of a kernel that has a fence: others may poll it.
    FLAG = auto()
    WRITE = auto()
    ATOMIC = auto()
    READ = auto()
    # A volatile load, which may be waiting for another's flag.
    POLL = auto()
    # All that is known is that the kernel has a store through this pointer.
    MAYBE_WRITE = auto()


class MemoryTouched(NamedTuple):
    """`spans` count from the start of the allocation or variable."""

    storage: Storage
    spans: Spans
    touch: Touch

    @property
    def nbytes(self) -> int:
        return int((self.spans.stops - self.spans.starts).sum())


Touched = Sequence[MemoryTouched]


@dataclass(frozen=True)
class Work:
    """`name` is the kernel's or the call's. A graph calls `perform` at each of its launches.

    A host function has its address and its argument as `callback`, and the program calls it.
    """

    kind: WorkKind
    name: str
    frames: Frames
    perform: Callable[[], Touched] = tuple
    callback: tuple[int, int] = (0, 0)
