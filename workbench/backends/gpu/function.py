"""One kernel on one GPU, launched with arguments of any kind."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from workbench.backends.gpu import driver
from workbench.backends.gpu.driver import call
from workbench.backends.gpu.image import GpuImage
from workbench.backends.gpu.tables import upload
from workbench.core.buffers import Buffer, Packed, Reference, passed
from workbench.core.defects import Kind
from workbench.core.devices import LaunchShape
from workbench.core.errors import KernelFault
from workbench.core.findings import Finding
from workbench.core.signatures import Signature

_FAULTS: dict[str, tuple[Kind, str]] = {
    "ILLEGAL_ADDRESS": ("out-of-bounds", "a thread used an address outside its memory"),
    "INVALID_ADDRESS_SPACE": ("out-of-bounds", "a thread used an address of the wrong kind"),
    "HARDWARE_STACK_ERROR": ("out-of-bounds", "a thread overflowed its stack"),
    "MISALIGNED_ADDRESS": ("misaligned", "a thread used a misaligned address"),
    "LAUNCH_TIMEOUT": ("timeout", "the kernel ran for longer than the display allows"),
    "ASSERT": ("assert", "a thread failed an assert"),
}


@dataclass
class Placement:
    """Arguments with their addresses filled in. `tables` keeps uploaded lists alive."""

    values: list[Any] = field(default_factory=list)
    references: list[tuple[int, Reference]] = field(default_factory=list)
    tables: list[Any] = field(default_factory=list)


class GpuFunction:
    """Every method needs the GPU's context to be current."""

    def __init__(self, image: GpuImage, signature: Signature) -> None:
        self.image = image
        self.signature = signature
        self.handle = image.function(signature.symbol)
        # The largest block launched so far. The fast path accepts none that is larger.
        self.most_threads = 0
        attributes = driver.api().CUfunction_attribute
        self._limit_key = attributes.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        with driver.activated(image.gpu):
            self.dynamic_shared_limit = call("cuFuncGetAttribute", self._limit_key, self.handle)

    @cached_property
    def thread_limit(self) -> int:
        """The largest block that its registers allow."""
        key = driver.api().CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK
        with driver.activated(self.image.gpu):
            return call("cuFuncGetAttribute", key, self.handle)

    def place(self, arguments: Sequence[Packed], stream: int) -> Placement:
        placement = Placement()
        values = [self._with_addresses(packed, stream, placement) for packed in arguments]
        placement.values = values[: len(passed(arguments))]
        return placement

    def launch(self, shape: LaunchShape, placement: Placement, stream: int) -> None:
        if driver.is_capturing(stream):
            self.image.keep_for_graph()
        if shape.shared_bytes > self.dynamic_shared_limit:
            call("cuFuncSetAttribute", self.handle, self._limit_key, shape.shared_bytes)
            self.dynamic_shared_limit = shape.shared_bytes
        self.most_threads = max(self.most_threads, shape.threads_per_block)
        values = placement.values
        pointers = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
        sizes = (*shape.grid, *shape.block, shape.shared_bytes)
        arguments = self.handle, *sizes, stream, ctypes.addressof(pointers)
        if shape.is_cooperative:
            call("cuLaunchCooperativeKernel", *arguments)
        else:
            call("cuLaunchKernel", *arguments, 0)

    def wait(self, stream: int) -> None:
        try:
            call("cuStreamSynchronize", stream)
        except driver.DriverError as error:
            if error.code not in driver.STICKY_ERRORS:
                raise
            kind, cause = _FAULTS.get(error.code, ("assert", "a thread stopped the kernel"))
            message = (
                f"on the GPU: {cause} ({error.code}). It was in this kernel or an earlier one that "
                f"ran without the guard, as .raw does. {driver.RESTART_ADVICE}"
            )
            finding = Finding(kind=kind, message=message, kernel=self.signature.name)
            raise KernelFault.from_findings([finding]) from None

    def _with_addresses(self, packed: Packed, stream: int, placement: Placement) -> Any:
        data = bytearray(packed.data)
        for reference in packed.references:
            target = reference.target
            if isinstance(target, Buffer):
                address = target.address if target.nbytes else 0
            else:
                rows = self._with_addresses(target, stream, placement)
                table = upload(rows, self.image.gpu, stream)
                placement.tables.append(table)
                address = table.data_ptr()
            placement.references.append((address, reference))
            if (offset := reference.offset) is not None:
                data[offset : offset + 8] = (address + reference.displacement).to_bytes(8, "little")
        return np.frombuffer(data, np.uint8)
