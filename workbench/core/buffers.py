"""One description for the memory behind a torch tensor, a NumPy array or a CuPy array."""

import sys
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from workbench.core.datatypes import Pointer
from workbench.core.target import CPU, Device

HostBytes = np.ndarray[Any, np.dtype[np.uint8]]

# What cudaMalloc guarantees, and so what the simulator takes an allocation's start to have.
ALLOCATION_ALIGNMENT = 256
# cudaMalloc fills memory with this sentinel, so that unwritten bytes can be recognised. As a float
# or a double it is NaN, and unlike -1 it is no value that a program would store.
UNWRITTEN_WORD = 0x7FFDA5C3


@dataclass(frozen=True)
class Buffer:
    """`owner` keeps the memory alive.

    With a `window` other than 0, its address in the simulator is known before the launch.
    """

    address: int
    nbytes: int
    dtype: str
    device: Device
    offset_in_allocation: int
    contiguous: bool
    owner: Any
    writable: bool = True
    may_be_unwritten: bool = False
    window: int = 0

    def host_bytes(self) -> HostBytes:
        """The memory itself, not a copy."""
        assert not self.device.is_gpu
        layout = {"data": (self.address, False), "shape": (self.nbytes,), "typestr": "|u1"}
        return np.asarray(SimpleNamespace(__array_interface__=layout, owner=self.owner))


@dataclass
class Packed:
    """The bytes of an argument, with the addresses still to be filled in by whoever runs it.

    One with no bytes may follow a launch's arguments. It lists what device variables point to,
    and `lists_all` unless they also point into their own module or the device heap.
    """

    data: bytearray
    references: list["Reference"] = field(default_factory=list)
    lists_all: bool = False


@dataclass(frozen=True)
class Reference:
    """A pointer at `offset` in a Packed, to a tensor or to a table made from a list.

    It points `displacement` bytes past the target's start. With no `offset`, the pointer is stored
    in other memory that the launch can reach, and is there already.
    """

    offset: int | None
    target: Buffer | Packed
    name: str
    pointer: Pointer
    displacement: int = 0

    @property
    def nbytes(self) -> int:
        return self.target.nbytes if isinstance(self.target, Buffer) else len(self.target.data)


def passed(arguments: Sequence[Packed]) -> Sequence[Packed]:
    """Those that go into the kernel's parameters."""
    return arguments[:-1] if arguments and not arguments[-1].data else arguments


def buffers_in(packed: Packed) -> list[tuple[Reference, Buffer]]:
    found = []
    for reference in packed.references:
        if isinstance(reference.target, Buffer):
            found.append((reference, reference.target))
        else:
            found.extend(buffers_in(reference.target))
    return found


def joined(spans: Iterable[range]) -> list[range]:
    """In order, with those that overlap made one."""
    found: list[range] = []
    for span in sorted(filter(None, spans), key=lambda span: span.start):
        if found and span.start < found[-1].stop:
            found[-1] = range(found[-1].start, max(found[-1].stop, span.stop))
        else:
            found.append(span)
    return found


def spans_of(buffers: Iterable[Buffer]) -> list[range]:
    return joined(range(buffer.address, buffer.address + buffer.nbytes) for buffer in buffers)


def unwritten_words(data: HostBytes) -> np.ndarray[Any, np.dtype[np.bool_]]:
    """For each whole word of four bytes, whether it is still as cudaMalloc left it."""
    return data[: len(data) // 4 * 4].view(np.uint32) == UNWRITTEN_WORD


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


@lru_cache(64)
def dtype_name(dtype: Hashable) -> str:
    if getattr(dtype, "names", None):
        return "structured"
    return str(dtype).removeprefix("torch.")


def root_array(array: Any) -> Any:
    """The NumPy array that a view is ultimately of."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def as_buffer(value: Any) -> Buffer | None:
    """None if `value` is no array. Raises ValueError, with the reason, if no kernel can take it."""
    if is_tensor(value):
        return _tensor_buffer(value)
    if isinstance(value, np.ndarray):
        address = value.ctypes.data
        return Buffer(
            address,
            value.nbytes,
            dtype_name(value.dtype),
            CPU,
            address - root_array(value).ctypes.data,
            value.flags.c_contiguous,
            value,
            value.flags.writeable,
        )
    cupy = sys.modules.get("cupy")
    if cupy is not None and isinstance(value, cupy.ndarray):
        return Buffer(
            value.data.ptr,
            value.nbytes,
            dtype_name(value.dtype),
            Device("cuda", value.device.id),
            value.data.ptr % ALLOCATION_ALIGNMENT,
            value.flags.c_contiguous,
            value,
        )
    return None


def _tensor_buffer(tensor: Any) -> Buffer:
    if str(tensor.layout) != "torch.strided" or tensor.is_nested:
        raise ValueError("it is sparse or nested; make it an ordinary one with .to_dense()")
    if not (tensor.is_cpu or tensor.is_cuda):
        raise ValueError(f"it is on the device '{tensor.device}'; move it with .to(wb.device)")
    if tensor.is_conj() or tensor.is_neg():
        raise ValueError("its memory does not hold its values yet; use .clone()")
    try:
        address = tensor.data_ptr()
    except RuntimeError:
        raise ValueError("it has no memory of its own, as inside torch.vmap") from None
    return Buffer(
        address,
        tensor.nbytes,
        dtype_name(tensor.dtype),
        Device("cuda", tensor.get_device()) if tensor.is_cuda else CPU,
        tensor.storage_offset() * tensor.element_size(),
        tensor.is_contiguous(),
        tensor,
    )
