"""Where a kernel's arguments, and the pointers inside them, are in the bytes of a launch."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from workbench.core.datatypes import Array, CType, Pointer, Struct, holds_pointers
from workbench.core.signatures import Signature
from workbench.hostcode.device.problems import FatalError
from workbench.hostcode.device.stored_pointers import depth_of
from workbench.ptx.mangling import is_library_kernel

_SIZE = struct.Struct("<Q")


class PointerSlot(NamedTuple):
    """A pointer at `offset` in the argument at `position`."""

    position: int
    offset: int
    name: str
    pointer: Pointer
    leads_to_pointers: bool


class ParameterLayout:
    def __init__(self, signature: Signature) -> None:
        self._signature = signature
        self._spans, end = [], 0
        for parameter in signature.parameters:
            end += _SIZE.size + parameter.type.size
            self._spans.append(slice(end - parameter.type.size, end))
        self._checked_bytes = 0
        self.pointers = [
            PointerSlot(position, offset, name, pointer, depth_of(pointer.target) > 0)
            for position, parameter in enumerate(signature.parameters)
            for offset, name, pointer in _pointers(parameter.type, 0, parameter.name)
        ]
        if is_library_kernel(signature.symbol):
            self.pointers = _with_short_names(self.pointers)
        self.pointer_offsets = [self._spans[at.position].start + at.offset for at in self.pointers]

    def split(self, data: bytes) -> list[bytearray]:
        """Each argument comes after its size, as the host's compiler has it."""
        if len(data) != self._checked_bytes:  # A stub always sends the same sizes.
            self._check_sizes(data)
            self._checked_bytes = len(data)
        whole = bytearray(data)
        return [whole[span] for span in self._spans]

    def addresses(self, data: bytes) -> bytes:
        """The bytes of all the pointers."""
        return b"".join([data[start : start + _SIZE.size] for start in self.pointer_offsets])

    def _check_sizes(self, data: bytes) -> None:
        for parameter, span in zip(self._signature.parameters, self._spans, strict=True):
            if _SIZE.unpack_from(data, span.start - _SIZE.size) != (parameter.type.size,):
                raise FatalError(
                    f"{self._signature.name}: `{parameter}` cannot be passed from host code",
                    "A struct must have the same fields on both sides, whatever __CUDA_ARCH__ is.",
                )


def _with_short_names(slots: list[PointerSlot]) -> list[PointerSlot]:
    """A lambda's `x` is `op.f.x` to the library's kernel. Names stay distinct."""
    names = [slot.name.rpartition(".")[2] for slot in slots]
    pairs = zip(slots, names, strict=True)
    return [slot._replace(name=name) if names.count(name) == 1 else slot for slot, name in pairs]


def _pointers(ctype: CType, offset: int, name: str) -> Iterator[tuple[int, str, Pointer]]:
    if isinstance(ctype, Pointer):
        # The learner never wrote the name of an accessor's field.
        yield offset, name.removesuffix(".data_"), ctype
    elif isinstance(ctype, Struct):
        for member in ctype.fields:
            yield from _pointers(member.type, offset + member.offset, f"{name}.{member.name}")
    elif isinstance(ctype, Array) and holds_pointers(ctype):
        for index in range(ctype.length):
            at = offset + index * ctype.element.size
            yield from _pointers(ctype.element, at, f"{name}[{index}]")
