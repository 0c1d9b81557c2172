"""The memory of one resident block: its state, strands, shared arrays and local variables."""

import ctypes
import mmap
import struct
from collections.abc import Mapping
from functools import lru_cache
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
from workbench.core.buffers import HostBytes
from workbench.core.devices import MAX_THREADS_PER_BLOCK, WARP_SIZE, unflatten
from workbench.core.findings import Index3

_ENTRY = struct.Struct("<6Q")
_ALIGNMENT = 64
# Filling more local memory than this for each thread could outweigh the kernel's own work.
_MOST_POISONED_BYTES = 1024


def _aligned(size: int, alignment: int = _ALIGNMENT) -> int:
    return size + -size % alignment


@lru_cache(64)
def _thread_indices(block: Index3) -> bytes:
    return np.array(unflatten(np.arange(MAX_THREADS_PER_BLOCK), block), np.uint32).tobytes()


class Worker:
    """`shared` and `local` are the sizes of the kernel's regions in those spaces.

    Pages are mapped only when they are touched, so room for the worst case costs nothing.
    """

    def __init__(
        self, plan: WorkerPlan, block: Index3, shared: tuple[int, ...], local: tuple[int, ...]
    ) -> None:
        self.plan, self.fits = plan, (block, shared)
        threads = block[0] * block[1] * block[2]
        warps, strand_bytes = -(-threads // WARP_SIZE), _aligned(plan.strand_bytes)
        self._shared_offsets = np.cumsum([0, *map(_aligned, shared)]).tolist()
        per_warp = (_aligned(size, WIDEST_ACCESS) * WARP_SIZE for size in local)
        self._local_offsets = np.cumsum([0, *per_warp]).tolist()
        tids, local_bytes = _thread_indices(block), self._local_offsets[-1]
        sizes = len(plan.blank), len(tids), self._shared_offsets[-1], threads * strand_bytes
        *starts, self.size = np.cumsum([0, *map(_aligned, sizes), warps * local_bytes]).tolist()
        self.memory = mmap.mmap(-1, self.size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
        self.memory[: len(plan.blank)] = plan.blank
        self.memory[starts[1] : starts[1] + len(tids)] = tids
        self.state = state = WorkerState.from_buffer(self.memory)
        self.address = ctypes.addressof(state)
        state.tids, state.shared, state.strands, state.locals = (
            self.address + at for at in starts[1:]
        )
        state.ntid[:], state.threads, state.warps = block, threads, warps
        state.strand_bytes, state.shared_bytes = strand_bytes, self._shared_offsets[-1]
        state.local_bytes = local_bytes
        if local_bytes <= _MOST_POISONED_BYTES * WARP_SIZE:
            state.poisoned_local_bytes = warps * local_bytes
        self._blank = self.memory[: len(plan.blank)]
        self.regions: list[Region] = []
        self._table: Any = None

    def reset(self, regions: list[Region], hosts: Mapping[Region, int]) -> None:
        """`regions` are in the order of their addresses. `hosts` has those that are not ours."""
        state, self.regions = self.state, regions
        self.memory[: len(self._blank)] = self._blank
        if self._table is None or len(self._table) != len(regions):
            self._table = (RegionEntry * len(regions))()
        state.regions, state.region_count = ctypes.addressof(self._table), len(regions)
        shared, local = iter(self._shared_offsets), iter(self._local_offsets)
        for index, region in enumerate(regions):
            if (host := hosts.get(region)) is None:
                host = next(local) if region.space == "local" else state.shared + next(shared)
            facts = window_of(region.start), region.start, region.size, host
            _ENTRY.pack_into(self._table, index * _ENTRY.size, *facts, SPACE_BITS[region.space], 0)

    def entry(self, index: int) -> RegionEntry:
        return self._table[index]

    def region_at(self, entry_address: int) -> Region:
        return self.regions[(entry_address - self.state.regions) // _ENTRY.size]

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

    def bytes_of(self, region: Region, lane: int, start: int, stop: int) -> HostBytes:
        """A part of a region, as a lane of the running warp sees it."""
        if region.space not in ("shared", "local"):
            return region.data[start:stop]
        host, offsets = self.entry(self.regions.index(region)).host, np.arange(start, stop)
        if region.space == "local":
            host += self.state.warp_locals + lane * LOCAL_WORD
            offsets = offsets // LOCAL_WORD * LOCAL_ROW + offsets % LOCAL_WORD
        return np.frombuffer(self.memory, np.uint8)[host - self.address + offsets]
