"""A launch's memory, laid out by the interpreter, and given to each worker that joins it."""

import ctypes
from weakref import WeakKeyDictionary

import numpy as np

from workbench.backends.interpreter.frames import local_region
from workbench.backends.interpreter.image import SimulatedImage, SimulationJob
from workbench.backends.interpreter.memory import WIDEST_ACCESS, Region
from workbench.backends.interpreter.values import unsigned
from workbench.backends.native.kernel import NativeKernel
from workbench.backends.native.workers import Worker
from workbench.core.buffers import HostBytes
from workbench.core.devices import WARP_SIZE
from workbench.ptx.origins import Slot

# Cores that took blocks one by one would fight over the counter.
_FEWEST_CHUNKS, _LARGEST_CHUNK = 256, 64
_MOST_KEPT_BYTES = 64 << 20
_MOST_PRIVATE_BYTES = 4 << 20

_SPARE_WORKERS: WeakKeyDictionary[NativeKernel, Worker] = WeakKeyDictionary()


def _address_of(data: HostBytes) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(data.data)) if len(data) else 0


class LaunchMemory:
    def __init__(self, kernel: NativeKernel, image: SimulatedImage, job: SimulationJob) -> None:
        self._kernel, self._shape = kernel, job.shape
        self.session, shared = image.open_session(job)
        memory = self.session.memory
        lasting = (region for region in memory.regions.values() if region.space != "shared")
        self._hosts = {region: _address_of(region.data) for region in lasting}
        self._locals = {key: local_region(memory, v) for key, v in kernel.graph.locals.items()}
        self._regions = [memory.regions[window] for window in sorted(memory.regions)]
        self._fits = job.shape.block, tuple(region.size for region in shared)
        self._next_block = ctypes.c_uint64()
        self._copies: list[tuple[HostBytes, HostBytes]] = []
        self.workers: list[Worker] = []

    def add_worker(self) -> Worker:
        kernel, shape, card = self._kernel, self._shape, self.session.card
        worker = _SPARE_WORKERS.pop(kernel, None)
        if worker is None or worker.fits != self._fits:
            local_sizes = tuple(region.size for region in self._locals.values())
            worker = Worker(kernel.plan, *self._fits, local_sizes)
        worker.reset(self._regions, self._hosts)
        state, memory, addresses = worker.state, worker.memory, self.session.addresses
        state.code, state.next_block = kernel.address, ctypes.addressof(self._next_block)
        state.blocks = state.first_silent_block = shape.blocks
        state.nctaid[:], state.dynamic_smem_size = shape.grid, shape.shared_bytes
        state.nsmid, state.nwarpid = card.multiprocessors, card.threads_per_sm // WARP_SIZE
        # A block that is waited for must not be held back behind the one that waits.
        chunk = min(shape.blocks // _FEWEST_CHUNKS + 1, _LARGEST_CHUNK)
        state.chunk = 1 if kernel.graph.polls else chunk
        for key, offset in kernel.plan.symbols.items():
            address = addresses[key] if isinstance(key, str) else self._locals[key].start
            memory[offset : offset + 8] = address.to_bytes(8, "little")
        for name, offset in kernel.plan.parameters.items():
            data = self._region_at(addresses[name]).data
            memory[offset : offset + len(data)] = data.data
        self.workers.append(worker)
        return worker

    @property
    def blocks_left(self) -> int:
        return self._shape.blocks - self._next_block.value

    @property
    def is_aligned(self) -> bool:
        """Whether what a kernel aligns is aligned for the CPU too, as its atomics need."""
        hosts = ((region, host) for region, host in self._hosts.items() if region.space == "global")
        return not any((host - region.start) % (WIDEST_ACCESS // 2) for region, host in hosts)

    def share(self, worker: Worker, is_first: bool) -> None:
        """Prepares a worker to run beside others. All but the first count into copies."""
        counters = self._counters()
        for index, region in enumerate(self._regions):
            entry = worker.entry(index)
            entry.is_contended = region.space == "global" and region not in counters
            if region in counters and not is_first:
                words = region.data.view(unsigned(8 * counters[region]))
                self._copies.append((words, np.zeros_like(words)))
                entry.host = _address_of(self._copies[-1][1])

    def _counters(self) -> dict[Region, int]:
        found = {
            self._pointee(slot): width for slot, width in self._kernel.updates.counters.items()
        }
        pointees = [self._pointee(slot) for slot in self._kernel.updates.pointers]
        return {
            region: width
            for region, width in found.items()
            if region
            and region.size <= _MOST_PRIVATE_BYTES
            and not (region.size % width or region.start % width)
            and sum(np.may_share_memory(region.data, other.data) for other in pointees if other)
            == 1
        }

    def _pointee(self, slot: Slot) -> Region | None:
        name = self._kernel.graph.kernel.parameters[slot.position].name
        pointer = self._region_at(self.session.addresses[name]).data[slot.offset : slot.offset + 8]
        return self.session.memory.region_at(int.from_bytes(pointer, "little"))

    def _region_at(self, address: int) -> Region:
        region = self.session.memory.region_at(address)
        assert region is not None
        return region

    def add_up_copies(self) -> None:
        for words, copy in self._copies:
            words += copy

    def release(self) -> None:
        """Keeps a worker for the kernel's next launch, which saves mapping its pages again."""
        if (worker := self.workers[0]).size <= _MOST_KEPT_BYTES:
            worker.regions = []  # They would keep the tensors alive.
            _SPARE_WORKERS[self._kernel] = worker
