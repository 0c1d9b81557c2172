"""The memory that a thread touches, as both the simulator and the GPU's guard describe it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from workbench.core.sources import Location

AccessKind = Literal["load", "store", "atomic"]

VERBS: dict[AccessKind, str] = {"load": "reads", "store": "writes", "atomic": "updates"}
# The names of extents that the source has no name for.
LOCAL_FRAME = "local variables"
PARAMETERS = "arguments"
# An address below this is taken to be an offset from a null pointer.
NULL_RANGE = 1 << 21


@dataclass(frozen=True)
class Place:
    """`size` bytes at `offset` from the start of an array. They may lie outside it."""

    array: str
    symbol: str
    space: str
    shape: tuple[int, ...]
    array_bytes: int
    element_bytes: int
    is_dynamic: bool
    offset: int
    size: int
    element_name: str = ""

    @property
    def is_inside(self) -> bool:
        return 0 <= self.offset <= self.array_bytes - self.size


@dataclass(eq=False)
class Extent:
    """A tensor, array or stack frame. `element_size` is 0 where only the access can tell.

    A shared or module variable has its PTX `symbol`, and a tensor or a local array its `shape`.
    A local variable may have the name of its elements' type.
    """

    name: str
    space: str
    size: int
    element_size: int = 0
    is_dynamic: bool = False
    symbol: str = ""
    shape: tuple[int, ...] = ()
    element_name: str = ""

    def place(self, offset: int, word: int, size: int) -> Place:
        """For an access of `size` bytes, made of words of `word` bytes."""
        array = self.name, self.symbol, self.space, self.shape, self.size
        element = self.element_size or word
        return Place(*array, element, self.is_dynamic, offset, size, self.element_name)


class RacingAccess(NamedTuple):
    """One of a race's two accesses. `thread` is numbered through the launch.

    Memory that several arguments point to has the first one's name in `place`. `as_written` is
    then the same place by the pointer that the line uses, if that is known.
    """

    place: Place
    thread: int
    kind: AccessKind
    location: Location | None
    as_written: Place | None = None

    @property
    def array(self) -> str:
        return self.place.array

    @property
    def offset(self) -> int:
        return self.place.offset

    @property
    def line(self) -> int | None:
        return self.location.line if self.location else None


def parameter_of(array: str) -> str:
    """The tensors of a list count as one, since one bug overruns them all."""
    return array.partition("[")[0]


def is_allowed(kind: AccessKind, space: str) -> bool:
    return kind == "load" or space in ("global", "shared") or (kind, space) == ("store", "local")
