"""A guarded kernel, and what the host must know to launch it and to read its faults."""

from dataclasses import dataclass, field

from workbench.core.accesses import Extent
from workbench.core.defects import Defect
from workbench.core.sources import Location
from workbench.core.textures import Fetch
from workbench.ptx.isa import MemoryUse
from workbench.ptx.origins import Slot
from workbench.ptx.program import Function, Instruction

# A bad tile is recorded as its offset, plus its stride shifted by so many bits.
TILE_OFFSET_BITS = 40


class Unguardable(Exception):
    """The argument says why, and completes "runs unguarded, because ..."."""


@dataclass(frozen=True)
class AccessCheck:
    """With no `target`, the address is searched for among all tensors and variables."""

    use: MemoryUse
    target: Slot | Extent | None


@dataclass(frozen=True)
class LoopCheck:
    """`reach` is greater for a loop than for those inside it.

    `jump` closes the loop, and is None for the check before a recursive call.
    """

    reach: tuple[bool, int]
    function: Function
    jump: Instruction | None


@dataclass(frozen=True)
class DepthCheck:
    """Comes before a recursive call."""


@dataclass(frozen=True)
class WarpCheck:
    """Comes before an operation that needs all 32 lanes. It records how many there are."""


@dataclass(frozen=True)
class FetchCheck:
    """Comes before a texture fetch. It records the key that it did not find."""

    fetch: Fetch


# A `Defect` stands for a check that always fails.
Check = AccessCheck | LoopCheck | DepthCheck | WarpCheck | FetchCheck | Defect


@dataclass(frozen=True)
class CheckSite:
    location: Location | None
    check: Check


@dataclass
class GuardPlan:
    """The kernel takes one more argument than the original, with the size of each of `slots`.

    `variables` are listed in frames for searches. `module_variables` are copied from the unguarded
    module. With `takes_any_tensor`, an address may have been passed as an integer, so it may point
    into any live tensor. `recursive` names the functions that can call themselves, and
    `calls` has the places that each function is called from.
    """

    slots: list[Slot]
    architecture: int
    ptx: str = ""
    sites: list[CheckSite] = field(default_factory=list)
    variables: list[Extent] = field(default_factory=list)
    module_variables: dict[str, Extent] = field(default_factory=dict)
    written_variables: set[str] = field(default_factory=set)
    searches: bool = False
    takes_any_tensor: bool = False
    has_loops: bool = False
    synchronises: bool = False
    # The opcodes of floating-point arithmetic whose rounding is left to the assembler.
    loosely_rounded: set[str] = field(default_factory=set)
    recursive: set[str] = field(default_factory=set)
    calls: dict[str, list[tuple[Function, Instruction]]] = field(default_factory=dict)
