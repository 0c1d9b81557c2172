"""What was found out about a wrong element. Words come last."""

from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from workbench.backends.interpreter.values import Value
from workbench.core.sources import Location
from workbench.debugger.arrays import NamedArray
from workbench.debugger.discarding import Discard
from workbench.debugger.following import Arrival, DeadEnd, Miss
from workbench.debugger.launches import KeptLaunch
from workbench.debugger.slicing import SliceEvent
from workbench.measure.diagnosis.evidence import PlacedTensor


class Slip(Enum):
    """How the elements that went into a value differ from those that the reference uses."""

    # Some are missing, or are not the reference's, or both.
    DIFFERENT = auto()
    # One line took in only part of what another took in whole.
    PART = auto()
    REPEATED = auto()


@dataclass(kw_only=True, eq=False)
class Stray:
    """Flat indices of one input. `wanted` is None if only some that are `missing` are known.

    `read` is the read or the shuffle to blame, and `miss` says where a missing element was then.
    """

    slip: Slip
    tensor: PlacedTensor
    wanted: Value
    used: Value
    missing: Value
    extra: Value
    read: SliceEvent | None = None
    # What the line of `read` read of the input, if it is a read of the input itself.
    read_there: Value = None
    has_more_missing: bool = False
    miss: Miss | None = None
    discard: Discard | None = None
    # Whether the missing ones only might have changed the element, as an index or a flag does.
    is_potential: bool = False
    dead_end: DeadEnd | None = None
    through: Location | None = None
    # Elements that matter to the result, and that no thread read.
    unread: Value = field(default_factory=lambda: np.empty(0, int))
    # An earlier launch stored a missing element here, and no later one reads that tensor.
    unread_store: Arrival | None = None

    @property
    def is_all_needless(self) -> bool:
        return not self.missing.size and len(self.extra) == len(self.used)


@dataclass(frozen=True)
class LackedAxis:
    """The kernel uses `name`, such as threadIdx.y, which is always 0 in its launch."""

    launch: KeptLaunch
    name: str
    location: Location

    @property
    def is_in_block(self) -> bool:
        """Whether only the grid lacks it."""
        return self.launch.shape.block["xyz".index(self.name[-1])] > 1


@dataclass(kw_only=True, eq=False)
class Facts:
    """`belongs_to` is the element whose right value this is. `suspects` are lines of arithmetic.

    With `has_same_inputs`, no difference from the reference's was found, and with
    `has_right_inputs` nothing else casts doubt on the indices.
    """

    strays: list[Stray] = field(default_factory=list)
    has_same_inputs: bool = False
    has_right_inputs: bool = False
    # Whether comparisons of the data chose the value, as in a search, more than arithmetic made it.
    is_chosen: bool = False
    # Inputs that went to a parameter with another input's name.
    crossed: list[PlacedTensor] = field(default_factory=list)
    belongs_to: int | None = None
    is_stored_amiss: bool = False
    suspects: list[tuple[KeptLaunch, Location]] = field(default_factory=list)
    right_outputs: list[str] = field(default_factory=list)
    wrong_outputs: list[str] = field(default_factory=list)
    # Inputs that the element should depend on, and that no kernel was given.
    ungiven: list[str] = field(default_factory=list)
    # A read of memory that nothing had set, and a tensor that has the right values after all.
    unset_read: SliceEvent | None = None
    right_elsewhere: tuple[KeptLaunch, NamedArray] | None = None
    axes: list[LackedAxis] = field(default_factory=list)
    # Like launches that were all given the tensor, of which only the first wrote to it.
    stalled: list[KeptLaunch] = field(default_factory=list)
    # Earlier kernels, whose results may have come in by way of host code.
    untraced: list[str] = field(default_factory=list)

    @property
    def is_conclusive(self) -> bool:
        found = self.strays, self.has_same_inputs, self.unset_read, self.right_elsewhere
        return any(found) or self.is_stored_amiss or bool(self.ungiven or self.stalled)
