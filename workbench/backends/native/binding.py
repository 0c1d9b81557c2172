"""A launch's memory, laid out by the interpreter, and given to each worker that joins it.

Laying it out takes longer than a small launch does. So a worker is kept for the next launch with
the same layout, and is then told only the new addresses and arguments.
"""

import ctypes
import struct
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from workbench.backends.interpreter.frames import local_region
from workbench.backends.interpreter.image import SimulatedImage, SimulationJob
from workbench.backends.interpreter.memory import Region
from workbench.backends.interpreter.session import Session
from workbench.backends.interpreter.values import unsigned
from workbench.backends.native.graph import LocalKey
from workbench.backends.native.kernel import NativeKernel
from workbench.backends.native.layout import WorkerState
from workbench.backends.native.texture_table import texture_entries
from workbench.backends.native.workers import Worker
from workbench.core.buffers import ALLOCATION_ALIGNMENT, Buffer, HostBytes, Packed, passed
from workbench.core.devices import WARP_SIZE
from workbench.ptx.origins import Slot

_POINTER = struct.Struct("<Q")
# Cores that took blocks one by one would fight over the counter.
_FEWEST_CHUNKS, _LARGEST_CHUNK = 256, 64
_MOST_KEPT_WORKERS, _MOST_KEPT_BYTES = 32, 16 << 20
_MOST_PRIVATE_BYTES = 4 << 20
_WIDEST_ATOMIC = 8


@dataclass(frozen=True)
class _Prepared:
    """A worker, with its `state` before a launch. It refers to no tensor.

    `pointers` has each pointer's offset in the worker and its value. `entries` has each buffer's
    position in the table of regions, or None for an empty one.
    """

    worker: Worker
    state: bytes
    pointers: list[tuple[int, int]]
    entries: list[int | None]


@dataclass(frozen=True)
class _AddressMap:
    session: Session
    locals: dict[LocalKey, Region]
    regions: list[Region]


_KEPT: WeakKeyDictionary[NativeKernel, dict[Hashable, _Prepared]] = WeakKeyDictionary()


def _address_of(data: HostBytes) -> int:
    return data.ctypes.data


class LaunchMemory:
    """The first worker holds the count of the blocks that have been taken."""

    def __init__(self, kernel: NativeKernel, image: SimulatedImage, job: SimulationJob) -> None:
        self._kernel, self._image, self._job = kernel, image, job
        self._references = [found for packed in job.arguments for found in packed.references]
        self._buffers = [to.target for to in self._references if isinstance(to.target, Buffer)]
        self._copies: list[tuple[HostBytes, HostBytes]] = []
        self._textures = texture_entries(job.textures) if job.textures else None
        self._key = self._layout_key()
        self._kept: dict[Hashable, _Prepared] = _KEPT.setdefault(kernel, {})
        self.workers: list[Worker] = []

    def begin(self, arguments: Sequence[Packed]) -> Worker:
        """The arguments may differ from the job's in everything but their pointers."""
        kept, self._arguments = self._kept.pop(self._key, None), passed(arguments)
        self._first = kept or self._prepare()
        self.workers = [self._filled(self._first)]
        return self._first.worker

    def _layout_key(self) -> Hashable:
        """None for a launch with a table of tensors, a grid's barrier or textures: those change.

        So do the host's copies of a GPU's tensors, which are not at the tensors' addresses.
        """
        if self._textures is not None or self._job.host_bytes is not Buffer.host_bytes:
            return None
        if len(self._buffers) < len(self._references) or self._job.is_cooperative:
            return None
        shape, places = self._job.shape, [(one.address, one.nbytes) for one in self._buffers]
        facts = [
            (
                to.offset,
                to.displacement,
                buffer.nbytes,
                buffer.window,
                buffer.writable,
                places.index(place),
            )
            for to, buffer, place in zip(self._references, self._buffers, places, strict=True)
        ]
        misalignments = [one.offset_in_allocation % ALLOCATION_ALIGNMENT for one in self._buffers]
        has_heap = self._image.heap.is_open
        return shape.grid, shape.block, shape.shared_bytes, has_heap, *facts, *misalignments

    @cached_property
    def _map(self) -> _AddressMap:
        session, _ = self._image.open_session(self._job)
        memory, variables = session.memory, self._kernel.graph.locals
        locals_ = {key: local_region(memory, variable) for key, variable in variables.items()}
        regions = [memory.regions[window] for window in sorted(memory.regions)]
        return _AddressMap(session, locals_, regions)

    @property
    def session(self) -> Session:
        return self._map.session

    @property
    def regions(self) -> list[Region]:
        """In the order of a worker's table."""
        return self._map.regions

    def _prepare(self) -> _Prepared:
        kernel, shape, laid_out = self._kernel, self._job.shape, self._map
        worker = Worker(kernel.plan, shape.block, laid_out.regions)
        state, card, addresses = worker.state, self._job.card, laid_out.session.addresses
        state.code, state.blocks, state.first_silent_block = kernel.address, *[shape.blocks] * 2
        state.nctaid[:], state.dynamic_smem_size = shape.grid, shape.shared_bytes
        state.nsmid, state.nwarpid = card.multiprocessors, card.threads_per_sm // WARP_SIZE
        state.envreg1, state.envreg2 = divmod(laid_out.session.grid_workspace, 1 << 32)
        if self._textures:
            state.textures = ctypes.addressof(self._textures)
            state.texture_count = len(self._textures)
        # A block that is waited for must not be held back behind the one that waits.
        chunk = min(shape.blocks // _FEWEST_CHUNKS + 1, _LARGEST_CHUNK)
        state.chunk = 1 if kernel.graph.polls else chunk
        for key, offset in kernel.plan.symbols.items():
            address = addresses[key] if isinstance(key, str) else laid_out.locals[key].start
            _POINTER.pack_into(worker.memory, offset, address)
        positions = {region: index for index, region in enumerate(laid_out.regions)}
        by_place = {}
        for region, index in positions.items():
            if region.space not in ("shared", "local"):
                worker.table[index].host = _address_of(region.data)
                if region.is_heap:
                    worker.table[index].ledger = _address_of(self._image.heap.ledger.data)
                by_place[_address_of(region.data), region.size] = index
        pointers = []
        arguments = zip(kernel.plan.parameters.items(), passed(self._job.arguments), strict=True)
        for (name, offset), packed in arguments:
            region = self._region_at(addresses[name])
            worker.table[positions[region]].host = worker.address + offset
            for at in (to.offset for to in packed.references if to.offset is not None):
                pointers.append((offset + at, _POINTER.unpack_from(region.data.data, at)[0]))
        entries = [by_place.get((one.address, one.nbytes)) for one in self._buffers]
        return _Prepared(worker, worker.memory[: len(kernel.plan.blank)], pointers, entries)

    def _filled(self, prepared: _Prepared) -> Worker:
        worker, memory = prepared.worker, prepared.worker.memory
        memory[: len(prepared.state)] = prepared.state
        for offset, packed in zip(worker.plan.parameters.values(), self._arguments, strict=True):
            memory[offset : offset + len(packed.data)] = packed.data
        for offset, address in prepared.pointers:
            _POINTER.pack_into(memory, offset, address)
        for index, buffer in zip(prepared.entries, self._buffers, strict=True):
            if index is not None:
                worker.table[index].host = buffer.address
        worker.state.next_block = self._first.worker.address + WorkerState.blocks_taken.offset
        return worker

    def add_worker(self) -> Worker:
        self.workers.append(worker := self._filled(self._prepare()))
        return worker

    @property
    def blocks_left(self) -> int:
        return self._job.shape.blocks - self._first.worker.state.blocks_taken

    @property
    def is_aligned(self) -> bool:
        """Whether what a kernel aligns is aligned for the CPU too, as its atomics need."""
        tensors = (region for region in self.regions if region.space == "global" and region.size)
        return not any((_address_of(one.data) - one.start) % _WIDEST_ATOMIC for one in tensors)

    def share(self, worker: Worker) -> None:
        """Prepares a worker to run beside others. All but the first count into copies."""
        for entry, region in zip(worker.table, self.regions, strict=True):
            width = self._counters.get(region)
            entry.is_contended = region.space == "global" and not width
            if width and worker is not self._first.worker:
                words = region.data.view(unsigned(8 * width))
                self._copies.append((words, copy := np.zeros_like(words)))
                entry.host = _address_of(copy)

    @cached_property
    def _counters(self) -> dict[Region, int]:
        updates = self._kernel.updates
        if not updates.counters:
            return {}
        pointees = {slot: region for slot in updates.pointers if (region := self._pointee(slot))}
        return {
            region: width
            for slot, region in pointees.items()
            if (width := updates.counters.get(slot))
            and region.size <= _MOST_PRIVATE_BYTES
            and not (region.size % width or region.start % width)
            and sum(np.may_share_memory(region.data, one.data) for one in pointees.values()) == 1
        }

    def _pointee(self, slot: Slot) -> Region | None:
        name = self._kernel.graph.kernel.parameters[slot.position].name
        argument = self._region_at(self.session.addresses[name]).data
        return self.session.memory.region_at(_POINTER.unpack_from(argument.data, slot.offset)[0])

    def _region_at(self, address: int) -> Region:
        region = self.session.memory.region_at(address)
        assert region is not None
        return region

    def add_up_copies(self) -> None:
        for words, copy in self._copies:
            words += copy

    def end(self) -> None:
        worker = self._first.worker
        if self._key and worker.size <= _MOST_KEPT_BYTES:
            for entry in worker.table if self.workers[1:] else ():
                entry.is_contended = False
            if len(self._kept) >= _MOST_KEPT_WORKERS:
                self._kept.clear()
            self._kept[self._key] = self._first
