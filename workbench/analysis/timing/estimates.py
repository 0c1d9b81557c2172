"""An estimated time, and the limits that it comes from."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from workbench.core.devices import LaunchShape, Occupancy
from workbench.core.sources import Location, SourceFile
from workbench.core.target import PublishedCard


class Limiter(StrEnum):
    MEMORY = "memory"
    L2 = "L2 cache"
    L1 = "L1 cache"
    SHARED = "shared memory"
    INSTRUCTIONS = "instructions"
    FLOAT = "float arithmetic"
    INTEGER = "integer arithmetic"
    DOUBLE = "double arithmetic"
    SPECIAL = "special functions"
    CONVERSIONS = "conversions"
    TENSOR = "tensor cores"
    ATOMICS = "atomics"
    LATENCY = "latency"
    BLOCKS = "starting blocks"
    LAUNCH = "launching"


# Those of a group share one piece of hardware, so their times add up.
_SHARING = ((Limiter.L1, Limiter.SHARED), (Limiter.SPECIAL, Limiter.CONVERSIONS))
# Those of a family are stages that the same work passes through, so only the slowest counts.
# The first family is waiting, and the others are work.
_FAMILIES = (
    (Limiter.LATENCY, Limiter.BLOCKS),
    (Limiter.MEMORY, Limiter.L2, Limiter.ATOMICS),
    (Limiter.L1, Limiter.SHARED),
    (
        *(Limiter.INSTRUCTIONS, Limiter.FLOAT, Limiter.INTEGER, Limiter.DOUBLE),
        *(Limiter.SPECIAL, Limiter.CONVERSIONS, Limiter.TENSOR),
    ),
)


class Waste(StrEnum):
    """Why a line asks more of a part of the card than its work needs."""

    NONE = ""
    SCATTERED = "scattered"
    TILE_LOADS = "tile loads"
    REFETCHED = "refetched"
    BANK_CONFLICTS = "bank conflicts"
    CONTENTION = "contention"
    LOCAL_MEMORY = "local memory"
    SPILLS = "spills"
    CONSTANT_INDEX = "constant index"
    DIVISION = "division"
    IDLE_LANES = "idle lanes"
    ONE_THREAD = "one thread"
    REWRITTEN = "rewritten"
    LOAD = "load"
    BARRIER = "barrier"


@dataclass(frozen=True)
class Charge:
    """A line's `seconds` of one limit. With `waste`, that is `excess` times what it might be.

    `stack` has that line, and then each of the learner's calls that led to it.
    """

    limiter: Limiter
    stack: tuple[Location, ...]
    seconds: float
    waste: Waste = Waste.NONE
    excess: float = 1.0

    @property
    def location(self) -> Location | None:
        return self.stack[0] if self.stack else None


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """`limits` has the time that each part of the card would take alone.

    `spread` has the same if the work were shared evenly by a full card, as a larger job's would be.
    `running_seconds` leaves out the cost of launching. An ideal kernel has no `shape`.
    """

    name: str
    card: PublishedCard
    running_seconds: float
    limits: Mapping[Limiter, float]
    spread: Mapping[Limiter, float]
    charges: tuple[Charge, ...] = ()
    shape: LaunchShape | None = None
    occupancy: Occupancy | None = None
    busy_blocks: float = 0
    uses_time: bool = False
    sources: Mapping[str, SourceFile] = field(default_factory=dict, repr=False)
    macros: Sequence[str] = ()


def combined(limits: Mapping[Limiter, float], takers: float = math.inf) -> float:
    """The time of work under all these limits, which is never less than the greatest.

    So many `takers` share an SM: warps, or blocks that keep in step. With one, waiting and working
    take turns and their times add up. With more they overlap, though never perfectly. The powers
    were fitted to an H100.
    """
    times = {limiter: limits.get(limiter, 0.0) for limiter in Limiter}
    for group in _SHARING:
        times |= dict.fromkeys(group, sum(times[limiter] for limiter in group))
    waiting, *working = (max(times[limiter] for limiter in family) for family in _FAMILIES)
    busy, power = sum(seconds**4 for seconds in working) ** (1 / 4), 2 - 1 / math.sqrt(takers)
    return float((waiting**power + busy**power) ** (1 / power))


def launching_seconds(card: PublishedCard, launches: int) -> float:
    """For launches that are made back to back."""
    return card.rates.launch_seconds + (launches - 1) * card.rates.next_launch_seconds


def total_seconds(estimates: Iterable[Estimate]) -> float:
    """Of one or more launches on one card."""
    every = list(estimates)
    running = sum(estimate.running_seconds for estimate in every)
    return launching_seconds(every[0].card, len(every)) + running
