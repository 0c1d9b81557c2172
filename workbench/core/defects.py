"""What a thread can do wrong, as facts. Only `explanations` puts them into words."""

from collections.abc import Hashable
from dataclasses import dataclass
from enum import IntEnum, StrEnum, auto
from typing import ClassVar, Literal

from workbench.core.accesses import (
    LOCAL_FRAME,
    NULL_RANGE,
    AccessKind,
    Place,
    RacingAccess,
    parameter_of,
)
from workbench.core.sources import Location

Kind = Literal[
    "out-of-bounds",
    "misaligned",
    "race",
    "uninitialized",
    "barrier",
    "warp-mask",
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
class WildAccess(Defect):
    """The address is near no memory of the launch."""

    kind = "out-of-bounds"
    access: AccessKind
    address: int

    @property
    def is_null(self) -> bool:
        return 0 <= self.address < NULL_RANGE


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
class BarrierAfterExit(Defect):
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


class Reach(IntEnum):
    """The smallest group that holds both threads of a race."""

    WARP = 0
    BLOCK = 1
    GRID = 2


class Excuse(StrEnum):
    """Why a race is only a warning."""

    SAME_VALUE = auto()
    STALE_READ = auto()
    NO_FENCE = auto()


class Contention(StrEnum):
    """Several threads write one element from one line."""

    LOST_UPDATES = auto()
    ANY_WRITE_WINS = auto()


@dataclass(frozen=True)
class MissingBarrier:
    """It belongs after an access on the line `after`, and before the race's second access.

    With `is_in_next_turn`, that access comes in the next turn of a loop.
    """

    after: Location | None
    is_after_read: bool
    is_in_next_turn: bool
    is_for_one_warp: bool


@dataclass(frozen=True, kw_only=True)
class Race(Defect):
    """`number` tells a launch's races apart, and `arrays` names all that this one is about."""

    kind = "race"
    number: int
    first: RacingAccess
    second: RacingAccess
    reach: Reach
    excuse: Excuse | None
    contention: Contention | None
    barrier: MissingBarrier
    kernel_signals: bool
    arrays: tuple[str, ...]

    @property
    def severity(self) -> Severity:
        return "warning" if self.excuse else "error"

    @property
    def subject(self) -> Hashable:
        return self.number

    @property
    def other_line(self) -> Location | None:
        return self.first.location
