"""What a thread can do wrong, as facts. Only `explanations` puts them into words."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar, Literal

from workbench.core.accesses import (
    LOCAL_FRAME,
    NULL_RANGE,
    AccessKind,
    Place,
    parameter_of,
)
from workbench.core.sources import Location
from workbench.core.textures import Fetch, FetchFunction, TexelGrid, TextureLoss, TextureTable

Kind = Literal[
    "out-of-bounds",
    "misaligned",
    "race",
    "uninitialized",
    "barrier",
    "warp-mask",
    "async-copy",
    "texture",
    "timeout",
    "assert",
]
Severity = Literal["error", "warning"]


class Defect:
    """Defects of one kind on one line are one bug, unless they differ in `subject`.

    With `spans_lines` the line does not matter either. `other_line` is also shown to the learner.
    """

    kind: ClassVar[Kind]

    @property
    def severity(self) -> Severity:
        return "error"

    @property
    def subject(self) -> Hashable:
        return None

    @property
    def spans_lines(self) -> bool:
        return False

    @property
    def other_line(self) -> Location | None:
        return None


@dataclass(frozen=True)
class BadAccess(Defect):
    access: AccessKind
    place: Place

    @property
    def subject(self) -> Hashable:
        return parameter_of(self.place.array)


class OutOfBounds(BadAccess):
    kind = "out-of-bounds"

    @property
    def spans_lines(self) -> bool:
        """A shared array that is too small is one bug, on however many lines it is overrun."""
        return self.place.space == "shared" and self.place.offset >= 0


@dataclass(frozen=True)
class RowOverrun(Defect):
    """One of `indices`, other than the first, is outside its extent. `extents` are those others'.

    `array` is as the line has it, or empty, and `memory` is what the address is in. With no
    `access`, the element is passed by reference. With `is_flat`, the source has no first index
    but 0.
    """

    kind = "out-of-bounds"
    access: AccessKind | None
    array: str
    memory: str
    indices: tuple[int, ...]
    extents: tuple[int, ...]
    is_flat: bool

    @property
    def subject(self) -> Hashable:
        return parameter_of(self.memory)


class Misaligned(BadAccess):
    kind = "misaligned"


class WrongSpace(BadAccess):
    """As a store to constant memory, or an atomic on a local variable."""

    kind = "out-of-bounds"


class UnsetMemory(BadAccess):
    kind = "uninitialized"

    @property
    def subject(self) -> Hashable:
        return None if self.place.array == LOCAL_FRAME else parameter_of(self.place.array)


def outside_or_misaligned(access: AccessKind, place: Place) -> Defect:
    return Misaligned(access, place) if place.is_inside else OutOfBounds(access, place)


@dataclass(frozen=True)
class BadTile(BadAccess):
    """`place` is its first element. It has `lines` of `length` elements, `stride` apart."""

    lines: int
    length: int
    stride: int
    element_bits: int
    is_row_major: bool


class TileOutOfBounds(BadTile):
    kind = "out-of-bounds"


class MisalignedTile(BadTile):
    kind = "misaligned"


class BadLeadingDimension(BadTile):
    kind = "misaligned"


@dataclass(frozen=True)
class TileOfEachLane(Defect):
    """Lanes of one warp pass different addresses or leading dimensions for one tile."""

    kind = "warp-mask"


@dataclass(frozen=True)
class HeapAllocation:
    """A piece of the device heap, of `size` bytes."""

    size: int
    made_at: Location | None
    freed_at: Location | None


@dataclass(frozen=True)
class BadHeapAccess(Defect):
    """`offset` is from the allocation's start. If the access is inside, that has been freed."""

    kind = "out-of-bounds"
    access: AccessKind
    allocation: HeapAllocation
    offset: int
    size: int

    @property
    def is_after_free(self) -> bool:
        return 0 <= self.offset <= self.allocation.size - self.size

    @property
    def other_line(self) -> Location | None:
        return self.allocation.freed_at if self.is_after_free else self.allocation.made_at


@dataclass(frozen=True)
class BadFree(Defect):
    """With an `allocation`, it frees that a second time."""

    kind = "out-of-bounds"
    allocation: HeapAllocation | None

    @property
    def other_line(self) -> Location | None:
        return self.allocation.freed_at if self.allocation else None


@dataclass(frozen=True)
class WildAccess(Defect):
    """The address is near no memory of the launch."""

    kind = "out-of-bounds"
    access: AccessKind
    address: int

    @property
    def is_null(self) -> bool:
        return 0 <= self.address < NULL_RANGE


@dataclass(frozen=True)
class MissingTexture(Defect):
    """With no `loss`, the handle never was a texture's."""

    kind, spans_lines = "texture", True
    function: FetchFunction
    loss: TextureLoss | None

    @property
    def subject(self) -> Hashable:
        return self.loss


@dataclass(frozen=True)
class WrongFetch(Defect):
    """The texture `needs` another function. If that is None, it gives another type."""

    kind = "texture"
    fetch: Fetch
    grid: TexelGrid
    needs: FetchFunction | None


def bad_fetch(table: TextureTable, handle: int, fetch: Fetch) -> Defect:
    if (texture := table.live.get(handle)) is None:
        return MissingTexture(fetch.function, table.loss(handle))
    needs = None if texture.suits(fetch.function) else texture.function
    return WrongFetch(fetch, texture.grid, needs)


@dataclass(frozen=True)
class WildCall(Defect):
    kind = "out-of-bounds"


@dataclass(frozen=True)
class StackOverflow(Defect):
    kind, subject, spans_lines = "out-of-bounds", "stack", True
    depth: int


@dataclass(frozen=True)
class UnsetVariable(Defect):
    """Compiled code has only numbered registers, so `name` is known only if the source tells."""

    kind = "uninitialized"
    name: str = ""
    declared: Location | None = None

    @property
    def subject(self) -> Hashable:
        return self.name, self.declared

    @property
    def other_line(self) -> Location | None:
        return self.declared


@dataclass(frozen=True)
class UnsetAccumulator(Defect):
    kind = "uninitialized"
    is_wmma: bool


@dataclass(frozen=True)
class UnsetBarrier(Defect):
    """An mbarrier is used before it has been initialised, or after it has been invalidated."""

    kind, spans_lines = "barrier", True


@dataclass(frozen=True)
class FailedAssert(Defect):
    kind = "assert"
    condition: str


@dataclass(frozen=True)
class Trap(Defect):
    kind = "assert"


@dataclass(frozen=True)
class Timeout(Defect):
    """With `is_counted`, the loop and all around it count towards a bound, and so will end."""

    kind = "timeout"
    seconds: float
    is_on_gpu: bool
    is_counted: bool = False


@dataclass(frozen=True)
class OutOfSteps(Defect):
    kind = "timeout"
    limit: int
    is_counted: bool = False


@dataclass(frozen=True)
class Stopped(Defect):
    """Where a thread was when the learner interrupted the launch."""

    kind = "timeout"
    is_in_loop: bool
    is_counted: bool = False

    @property
    def severity(self) -> Severity:
        return "error" if self.is_in_loop and not self.is_counted else "warning"


@dataclass(frozen=True)
class Deadlock(Defect):
    """The threads that it waits for are themselves waiting, at `others_at`."""

    others_at: Location | None

    @property
    def other_line(self) -> Location | None:
        return self.others_at


class BarrierDeadlock(Deadlock):
    kind = "barrier"


class WarpDeadlock(Deadlock):
    kind = "warp-mask"


@dataclass(frozen=True)
class NumberedDeadlock(Deadlock):
    """Barrier `number` waits for `expected` threads, or with 0 for the whole block."""

    kind = "barrier"
    number: int
    expected: int
    arrived: int
    others_number: int | None


@dataclass(frozen=True)
class BadBarrierOperands(Defect):
    kind = "barrier"
    number: int
    threads: int


@dataclass(frozen=True)
class PhaseNeverEnds(Defect):
    """Threads wait for an mbarrier, and none is left that could arrive."""

    kind = "barrier"


@dataclass(frozen=True)
class BlocksNotResident(Defect):
    """All the blocks that the card holds at once are waiting, so the rest can never start."""

    kind = "barrier"
    card: str
    resident: int


@dataclass(frozen=True)
class PartialWarp(Defect):
    """Only `lanes` of a warp come to a matrix operation."""

    kind = "warp-mask"
    lanes: int


@dataclass(frozen=True)
class BarrierAfterExit(Defect):
    """Threads got past it to the kernel's end, and not by a `return`, which would be allowed."""

    kind, spans_lines = "barrier", True
    severity: ClassVar[Severity] = "warning"
    exited_threads: int


@dataclass(frozen=True)
class LaneOutsideMask(Defect):
    kind = "warp-mask"
    lane: int
    mask: int


@dataclass(frozen=True)
class InactiveSourceLane(Defect):
    kind = "warp-mask"
    lane: int


@dataclass(frozen=True)
class UnequalMasks(Defect):
    """`mask` names a lane that makes the same call with another mask."""

    kind = "warp-mask"
    mask: int


@dataclass(frozen=True)
class BadShuffleWidth(Defect):
    kind = "warp-mask"
    width: int


@dataclass(frozen=True)
class ActiveMaskAsFull(Defect):
    """A shuffle from fixed lanes has __activemask() for its mask."""

    kind = "warp-mask"
    severity: ClassVar[Severity] = "warning"


@dataclass(frozen=True)
class ShortWait:
    """A wait that let `allowed` groups stay in flight, where only `needed` would have done.

    `needed` is None if the copy had not been committed to any group. One that `is_stale` covers
    no group that an earlier wait did not.
    """

    location: Location | None
    allowed: int
    needed: int | None
    is_stale: bool


@dataclass(frozen=True)
class CopyInFlight(BadAccess):
    """An access to the source or the destination of a copy that has not been waited for."""

    kind = "async-copy"
    is_source: bool
    copier: int
    copied_at: Location | None
    wait: ShortWait | None
    signals_barrier: bool

    @property
    def spans_lines(self) -> bool:
        return True

    @property
    def other_line(self) -> Location | None:
        return self.wait.location if self.wait else self.copied_at
