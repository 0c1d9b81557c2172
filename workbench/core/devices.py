"""CUDA's limits, a launch's shape, and the occupancy that a block has on a card."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from workbench.core.findings import Index3
from workbench.core.target import Card

WARP_SIZE = 32
# What a kernel's malloc can hand out, unless cudaDeviceSetLimit has changed that.
DEFAULT_HEAP_BYTES = 8 << 20
MAX_THREADS_PER_BLOCK = 1024
MAX_BLOCK = (1024, 1024, 64)
MAX_GRID = (2**31 - 1, 65535, 65535)

# A block this small fits however many registers its threads need.
ALWAYS_FITTING_THREADS = 256
# A kernel may have more than this only if it is dynamic and the kernel opts in.
DEFAULT_SHARED_LIMIT = 48 * 1024

_REGISTER_GRANULE = 256
SCHEDULERS_PER_SM = 4


@dataclass(frozen=True)
class LaunchShape:
    """All the blocks of a launch that `is_cooperative` are on the card at once."""

    grid: Index3
    block: Index3
    shared_bytes: int = 0
    is_cooperative: bool = False

    @cached_property
    def blocks(self) -> int:
        return math.prod(self.grid)

    @cached_property
    def threads_per_block(self) -> int:
        return math.prod(self.block)

    @cached_property
    def warps_per_block(self) -> int:
        return -(-self.threads_per_block // WARP_SIZE)

    @property
    def threads(self) -> int:
        return self.blocks * self.threads_per_block

    def identify(self, number: int) -> tuple[Index3, Index3]:
        """The blockIdx and threadIdx of a thread, given its number in the whole launch."""
        block, thread = divmod(number, self.threads_per_block)
        return unflatten(block, self.grid), unflatten(thread, self.block)

    def __str__(self) -> str:
        parts = [_extent(self.grid), _extent(self.block)]
        if self.shared_bytes:
            parts.append(str(self.shared_bytes))
        return f"[{', '.join(parts)}]"


def unflatten(index: Any, extent: Index3) -> tuple[Any, Any, Any]:
    return index % extent[0], index // extent[0] % extent[1], index // (extent[0] * extent[1])


def _extent(extent: Index3) -> str:
    if extent[1:] == (1, 1):
        return str(extent[0])
    return str(extent[:2] if extent[2] == 1 else extent)


@dataclass(frozen=True, kw_only=True)
class Occupancy:
    """How full a multiprocessor (SM) can be with blocks of one size, and what stops it."""

    device: str
    threads_per_block: int
    blocks_per_sm: int
    warps_per_sm: int
    fraction: float
    limited_by: str

    def __repr__(self) -> str:
        return (
            f"{self.fraction:.0%} on {self.device} with blocks of {self.threads_per_block} "
            f"({self.blocks_per_sm} per SM, limited by {self.limited_by})"
        )


def warps_that_fit(card: Card, registers: int) -> int:
    """How many warps an SM's registers hold. Each scheduler has its own share of them."""
    per_warp = _round_up(max(registers, 1) * WARP_SIZE, _REGISTER_GRANULE)
    return card.registers_per_sm // SCHEDULERS_PER_SM // per_warp * SCHEDULERS_PER_SM


def occupancy(card: Card, threads: int, registers: int, shared_bytes: int) -> Occupancy:
    warps = -(-threads // WARP_SIZE)
    most_warps = card.threads_per_sm // WARP_SIZE
    limits = {
        "threads": most_warps // warps,
        "the number of blocks": card.blocks_per_sm,
        "registers": warps_that_fit(card, registers) // warps,
    }
    if shared := shared_bytes + card.shared_reserved_per_block:
        granule = 128 if card.capability >= 80 else 256
        limits["shared memory"] = card.shared_per_sm // _round_up(shared, granule)
    limited_by = min(limits, key=limits.__getitem__)
    blocks = limits[limited_by]
    return Occupancy(
        device=card.name,
        threads_per_block=threads,
        blocks_per_sm=blocks,
        warps_per_sm=blocks * warps,
        fraction=blocks * warps / most_warps,
        limited_by=limited_by,
    )


def _round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple
