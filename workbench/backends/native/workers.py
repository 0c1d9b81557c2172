"""The memory of one resident block: its state, strands, shared arrays and local variables."""

import ctypes
import math
import mmap
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np

from workbench.backends.interpreter.memory import WIDEST_ACCESS, Region, window_of
from workbench.backends.native.layout import (
    LOCAL_ROW,
    LOCAL_WORD,
    MOST_WARPS,
    SPACE_BITS,
    RegionEntry,
    SiteState,
    StrandState,
    WorkerState,
)
from workbench.backends.native.warp import Site, WorkerPlan
from workbench.core.devices import MAX_THREADS_PER_BLOCK, WARP_SIZE, unflatten
from workbench.core.findings import Index3

# How many copies of a region a block has in shared memory, and a warp in local.
_COPIES = {"shared": 1, "local": WARP_SIZE}
_ALIGNMENT = 64
# Filling more local memory than this for each thread could outweigh the kernel's own work.
_MOST_POISONED_BYTES = 1024


def _aligned(size: int, alignment: int = _ALIGNMENT) -> int:
    return size + -size % alignment


@lru_cache(64)
def _thread_indices(block: Index3) -> bytes:
    return np.array(unflatten(np.arange(MAX_THREADS_PER_BLOCK), block), np.uint32).tobytes()


class Worker:
    """It has room for the shared and local `regions`. Its `table` lacks the hosts of the others.

    Pages are mapped only when they are touched, so room for the worst case costs nothing.
    """

    def __init__(self, plan: WorkerPlan, block: Index3, regions: Sequence[Region]) -> None:
        self.plan, self.table = plan, (RegionEntry * len(regions))()
        used = {"shared": 0, "local": 0}
        for entry, region in zip(self.table, regions, strict=True):
            entry.window, entry.start, entry.size = (
                window_of(region.start),
                region.start,
                region.size,
            )
            entry.space, entry.is_read_only = SPACE_BITS[region.space], region.is_read_only
            if region.space in used:
                entry.host = used[region.space]
                used[region.space] += _aligned(region.size, WIDEST_ACCESS) * _COPIES[region.space]
        threads, tids = math.prod(block), _thread_indices(block)
        warps, strand_bytes = -(-threads // WARP_SIZE), _aligned(plan.strand_bytes)
        sizes = len(plan.blank), len(tids), used["shared"], threads * strand_bytes
        *starts, self.size = accumulate([*map(_aligned, sizes), warps * used["local"]])
        self.memory = mmap.mmap(-1, self.size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
        self.memory[: len(plan.blank)] = plan.blank
        self.memory[starts[0] : starts[0] + len(tids)] = tids
        self.state = state = WorkerState.from_buffer(self.memory)
        self.address = ctypes.addressof(state)
        self.packed_address = self.address.to_bytes(8, "little")
        state.tids, state.shared, state.strands, state.locals = (self.address + at for at in starts)
        state.regions, state.region_count = ctypes.addressof(self.table), len(regions)
        state.ntid[:], state.threads, state.warps = block, threads, warps
        state.strand_bytes, state.shared_bytes = strand_bytes, used["shared"]
        state.local_bytes = used["local"]
        if used["local"] <= _MOST_POISONED_BYTES * WARP_SIZE:
            state.poisoned_local_bytes = warps * used["local"]
        for entry in self.table:
            if entry.space == SPACE_BITS["shared"]:
                entry.host += state.shared

    def entry_index(self, address: int) -> int:
        return (address - self.state.regions) // ctypes.sizeof(RegionEntry)

    def site(self, site: Site) -> SiteState:
        return SiteState.from_buffer(self.memory, site.offset)

    @property
    def strands(self) -> list[StrandState]:
        start, step = self.state.strands - self.address, self.state.strand_bytes
        places = (start + index * step for index in range(self.state.strand_count))
        return [StrandState.from_buffer(self.memory, at) for at in places]

    def thread(self, warp: int, mask: int) -> int:
        """The number in the launch of the first of these lanes."""
        lane = (mask & -mask).bit_length() - 1
        return self.state.block * self.state.threads + warp * WARP_SIZE + lane

    def turns(self, offset: int) -> Any:
        """For each warp, the lanes that last went round a loop."""
        return np.frombuffer(self.memory, np.uint32, MOST_WARPS, offset)

    def own_bytes(self, index: int, lane: int, start: int, stop: int) -> bytes:
        """A part of a shared or local region, as a lane of the running warp sees it."""
        host, offsets = self.table[index].host, np.arange(start, stop)
        if self.table[index].space == SPACE_BITS["local"]:
            host += self.state.warp_locals + lane * LOCAL_WORD
            offsets = offsets // LOCAL_WORD * LOCAL_ROW + offsets % LOCAL_WORD
        return np.frombuffer(self.memory, np.uint8)[host - self.address + offsets].tobytes()
