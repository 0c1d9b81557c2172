"""A data race, as facts, and the comment that marks one as intended."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from enum import IntEnum, StrEnum, auto

from workbench.core.accesses import RacingAccess
from workbench.core.defects import Defect, Severity
from workbench.core.sources import Location

MARK = "intended race"
# It opens the comment, so that "not an intended race" is none. A reason may follow.
MARKING_COMMENT = re.compile(rf"(?://|/\*|#)\s*{MARK}\b", re.IGNORECASE)


class Reach(IntEnum):
    """The smallest group that holds both threads of a race."""

    WARP = 0
    BLOCK = 1
    GRID = 2


class Excuse(StrEnum):
    """Why a race is only a warning. One that is `INTENDED` is no finding at all."""

    INTENDED = auto()
    SAME_VALUE = auto()
    STALE_READ = auto()
    NO_FENCE = auto()


class Contention(StrEnum):
    """Several threads write one element from one line."""

    LOST_UPDATES = auto()
    ANY_WRITE_WINS = auto()


class MarkFault(StrEnum):
    """Why a mark on one of a race's lines does not excuse it."""

    NOT_ALLOWED = auto()
    ON_THE_READ = auto()


@dataclass(frozen=True)
class Aliasing:
    """Two of the kernel's pointers reach one place. With `is_whole`, they are equal."""

    names: tuple[str, str]
    is_whole: bool


@dataclass(frozen=True)
class MissingBarrier:
    """It belongs after an access on the line `after`, and before the race's second access.

    With `is_in_next_turn`, that access comes in the next turn of a loop.
    """

    after: Location | None
    is_after_read: bool
    is_in_next_turn: bool
    is_for_one_warp: bool


@dataclass(frozen=True)
class Landing:
    """Where a thread waited for its own copy, or with `by_barrier` handed it to an mbarrier."""

    location: Location | None
    by_barrier: bool


@dataclass(frozen=True, kw_only=True)
class Race(Defect):
    """`number` tells a launch's races apart, and `arrays` names all that this one is about.

    With a `landing`, the first access is an asynchronous copy. If several threads write one
    element from one line, `writers_agree` tells whether they all write the same value.
    """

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
    landing: Landing | None = None
    is_scope_too_narrow: bool = False
    writers_agree: bool | None = None
    aliasing: Aliasing | None = None
    mark_fault: MarkFault | None = None

    @property
    def write_and_other(self) -> tuple[RacingAccess, RacingAccess]:
        """Where both change the element, a plain store comes first."""
        is_second = self.second.kind == "store" or self.first.kind == "load"
        return (self.second, self.first) if is_second else (self.first, self.second)

    @property
    def severity(self) -> Severity:
        return "warning" if self.excuse else "error"

    @property
    def subject(self) -> Hashable:
        return self.number

    @property
    def other_line(self) -> Location | None:
        return self.landing.location if self.landing else self.first.location
