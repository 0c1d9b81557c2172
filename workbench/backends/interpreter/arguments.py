"""Puts a launch's arguments into the simulator's address space."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.backends.interpreter.aliases import Aliases
from workbench.backends.interpreter.memory import AddressSpace, Region
from workbench.core.buffers import ALLOCATION_ALIGNMENT, Buffer, HostBytes, Packed, Reference
from workbench.core.signatures import Signature
from workbench.core.textures import ARRAY_ELEMENT, Resource, Texture
from workbench.ptx.isa import memory_uses
from workbench.ptx.origins import Origins, Slot, Vague, pointer_slots
from workbench.ptx.program import Function


@dataclass(frozen=True)
class Writes:
    """The pointers that a kernel writes through. With `untraced`, it may write others too."""

    slots: frozenset[Slot]
    untraced: bool

    def may_reach(self, position: int, reference: Reference) -> bool:
        if reference.offset is not None and Slot(position, reference.offset) in self.slots:
            return True
        return self.untraced and not reference.pointer.const


def find_writes(functions: Sequence[Function], signature: Signature) -> Writes:
    slots, untraced = set(), False
    for function in functions:
        uses = (use for found in function.instructions for use in memory_uses(found))
        if bases := [use.base for use in uses if use.may_write_global]:
            is_kernel = function is functions[0]
            origins = Origins(function, pointer_slots(signature) if is_kernel else {})
            found = {origin for base in bases for origin in origins.of(base)}
            slots |= {origin for origin in found if isinstance(origin, Slot)}
            untraced |= any(isinstance(origin, Vague) for origin in found)
    return Writes(frozenset(slots), untraced)


class ArgumentMapper:
    """Gives each tensor and table a region. Tensors that overlap share bytes, but not bounds."""

    def __init__(
        self,
        memory: AddressSpace,
        host_bytes: Callable[[Buffer], HostBytes],
        writes: Writes,
        aliases: Aliases,
    ) -> None:
        self._memory = memory
        self._host_bytes = host_bytes
        self._writes = writes
        self._aliases = aliases
        self._known: dict[tuple[int, int], Region] = {}

    def place(self, packed: Packed, name: str, space: str, position: int = -1) -> Region:
        region = self._memory.add(name, space, len(packed.data))
        region.data = np.frombuffer(bytearray(packed.data), np.uint8)
        region.is_written, region.is_table = False, True
        for reference in packed.references:
            offset, address = reference.offset, 0
            if pointee := self._pointee(reference):
                pointee.element = reference.pointer.target
                pointee.element_size = pointee.element.size
                pointee.is_written |= self._writes.may_reach(position, reference)
                address = pointee.start + reference.displacement
                self._aliases.add(pointee, position, reference)
            if offset is not None:
                struct.pack_into("<Q", region.data.data, offset, address)
        return region

    def place_texture(self, texture: Texture) -> int:
        """Comes after the arguments, which may share its memory. Gives its texels' address."""
        region = self._region_of(texture.memory, texture.name)
        region.element_size = region.element_size or texture.grid.texel_bytes
        if texture.grid.resource is Resource.ARRAY:
            region.element_name = ARRAY_ELEMENT
        return region.start + texture.offset

    def _pointee(self, reference: Reference) -> Region | None:
        target = reference.target
        if isinstance(target, Packed):
            return self.place(target, reference.name, "global")
        return self._region_of(target, reference.name) if target.nbytes else None

    def _region_of(self, target: Buffer, name: str) -> Region:
        if (key := (target.address, target.nbytes)) not in self._known:
            misalignment = target.offset_in_allocation % ALLOCATION_ALIGNMENT
            region = self._memory.add(name, "global", target.nbytes, misalignment, target.window)
            region.data, region.is_written = self._host_bytes(target), False
            region.is_read_only = not target.writable
            region.shape = tuple(getattr(target.owner, "shape", ()))
            if target.may_be_unwritten:
                region.track_unwritten()
            self._known[key] = region
        return self._known[key]
