"""Tells which argument an access goes through, where several point into one region."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from workbench.backends.interpreter.memory import Region
from workbench.core.accesses import AccessKind, Place
from workbench.core.buffers import Reference
from workbench.core.datatypes import Pointer
from workbench.core.signatures import Signature
from workbench.ptx.origins import Slot
from workbench.ptx.pointer_tracing import CallStack, PointerTracer


class PointerArgument(NamedTuple):
    """It points `displacement` bytes into a region, whose start it would call `region_name`."""

    name: str
    region_name: str
    displacement: int
    element_bytes: int

    def own(self, at: Place) -> Place:
        """The place as an element of this pointer's."""
        offset = at.offset - self.displacement
        return replace(at, array=self.name, offset=offset, element_bytes=self.element_bytes)


class Aliases:
    """Equal pointers share one region, since a kernel may compare them. It has the first's name."""

    def __init__(self, signature: Signature) -> None:
        self._signature = signature
        self._added: list[tuple[Region, int, int, str, int, int]] = []

    def add(self, region: Region, position: int, reference: Reference) -> None:
        """`position` is negative for a pointer that is not in the kernel's arguments."""
        if position >= 0 and reference.offset is not None:
            # Keeping the reference itself would keep its tensor alive.
            facts = reference.offset, reference.name, reference.displacement, region.element_size
            self._added.append((region, position, *facts))

    @cached_property
    def _pointers(self) -> dict[Region, dict[Slot, PointerArgument]]:
        """Only a launch with a finding needs them."""
        pointers: dict[Region, dict[Slot, PointerArgument]] = defaultdict(dict)
        for region, position, offset, name, displacement, element_bytes in self._added:
            pointer = PointerArgument(name, name, 0, element_bytes)
            parameter = self._signature.parameters[position] if displacement else None
            if parameter and isinstance(parameter.type, Pointer):
                pointer = pointer._replace(name=parameter.name, displacement=displacement)
            pointers[region][Slot(position, offset)] = pointer
        return pointers

    def into(self, region: Region) -> Sequence[PointerArgument]:
        """Empty unless there are several."""
        pointers = self._pointers.get(region, {})
        return list(pointers.values()) if len(pointers) > 1 else ()

    def used(self, region: Region, stack: CallStack, kind: AccessKind) -> PointerArgument | None:
        """None if the region has only one pointer, or the address cannot be traced to one."""
        slot = self._tracer.slot_behind(stack, kind) if self.into(region) else None
        return self._pointers[region].get(slot) if slot else None

    def named(self, at: Place, region: Region, stack: CallStack, kind: AccessKind) -> Place:
        """The place by the name that the GPU's guard would give it."""
        if not (pointer := self.used(region, stack, kind)):
            return at
        return replace(at, array=pointer.region_name, element_bytes=pointer.element_bytes)

    @cached_property
    def _tracer(self) -> PointerTracer:
        return PointerTracer(self._signature)
