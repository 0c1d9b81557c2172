"""Memory by the learner's names for it, and as banks of bytes that outlast one launch."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.backends.interpreter.memory import AccessSite, Region
from workbench.backends.interpreter.values import Value
from workbench.core.buffers import Buffer, Reference, buffers_in, joined
from workbench.core.datatypes import (
    SCALAR_OF_DTYPE,
    CType,
    Opaque,
    Pointer,
    Struct,
    element_and_shape,
)
from workbench.cpp.arrays import shared_layout
from workbench.debugger.launches import KeptLaunch
from workbench.ptx.mangling import enclosing_function

_BYTE = SCALAR_OF_DTYPE["uint8"]


@dataclass(eq=False)
class Bank:
    """Bytes that can be read and written. Those of tensors that overlap are one bank.

    Shared memory has a copy for each block and local memory for each thread, `stride` apart.
    Memory that lasts between launches has an `address`.
    """

    size: int
    space: str
    stride: int = 0
    address: int = 0

    def copies(self, places: Value) -> Value:
        """Which block's or thread's copy each place is in."""
        return places // (self.stride or self.size)


@dataclass(eq=False)
class NamedArray:
    """A tensor or an array, `offset` bytes into its bank. `between` separates its indices.

    With `is_guessed`, the type of its elements is known only from the accesses to them.
    """

    name: str
    bank: Bank
    offset: int
    element: CType
    shape: tuple[int, ...]
    between: str = "]["
    is_guessed: bool = False

    def note_access(self, site: AccessSite) -> None:
        """A float may be moved as an integer, but an integer never as a float."""
        if self.is_guessed and site.dtype.kind == "f" and site.word == self.element.size:
            self.element = SCALAR_OF_DTYPE[site.dtype.name]

    @property
    def length(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.length * self.element.size

    @property
    def address(self) -> int:
        return self.bank.address + self.offset

    def indices(self, places: Value) -> Value:
        """The flat index of the element that each of the bank's bytes belongs to."""
        within = places % self.bank.stride if self.bank.stride else places
        return (within - self.offset) // self.element.size

    def places(self, indices: Value) -> Value:
        """A row for each element, of its bytes in the bank."""
        size = self.element.size
        return (self.offset + size * np.asarray(indices, np.int64))[:, None] + np.arange(size)

    def label(self, index: int) -> str:
        """As `x[5]`, `b[2, 4]` or `tile[3][7]`. A variable that is no array has only its name."""
        if not self.shape:
            return self.name
        indices = np.unravel_index(index, self.shape) if index < self.length else (index,)
        return f"{self.name}[{self.between.join(map(str, indices))}]"


class LastingMemory:
    """The tensors and module variables of some launches."""

    def __init__(self, launches: Sequence[KeptLaunch]) -> None:
        spans = joined(span for launch in launches for span in launch.before)
        self.banks = [Bank(len(span), "global", address=span.start) for span in spans]
        self.arrays = {launch: list(self._arrays_of(launch)) for launch in launches}

    def bank_at(self, address: int) -> Bank | None:
        return next((bank for bank in self.banks if 0 <= address - bank.address < bank.size), None)

    def _array(
        self, name: str, address: int, element: CType, shape: tuple[int, ...], between: str
    ) -> NamedArray:
        bank = self.bank_at(address)
        assert bank is not None
        return NamedArray(name, bank, address - bank.address, element, shape, between)

    def _arrays_of(self, launch: KeptLaunch) -> Iterable[NamedArray]:
        for packed in launch.job.arguments:
            for reference, buffer in buffers_in(packed):
                if buffer.nbytes:
                    layout = _tensor_layout(reference, buffer)
                    yield self._array(reference.name, buffer.address, *layout, ", ")
        for variable in launch.code.variables:
            if span := launch.variables.get(variable.symbol):
                yield self._array(
                    variable.name, span.start, *element_and_shape(variable.type), "]["
                )


def _tensor_layout(reference: Reference, buffer: Buffer) -> tuple[CType, tuple[int, ...]]:
    """Host code's memory is only bytes, and takes the type of the pointer to it."""
    element: CType | None = SCALAR_OF_DTYPE.get(buffer.dtype)
    target = reference.pointer.target
    if element is None or (element is _BYTE and not isinstance(target, Opaque)):
        element = target if target.size else _BYTE
    length, shape = buffer.nbytes // element.size, tuple(getattr(buffer.owner, "shape", ()))
    is_shaped = bool(shape) and buffer.contiguous and math.prod(shape) == length
    return element, shape if is_shaped else (length,)


def shared_array(launch: KeptLaunch, region: Region, bank: Bank, site: AccessSite) -> NamedArray:
    """Its type is from its declaration, or else from an access to it."""
    code, language = launch.code, launch.language
    declared, _ = shared_layout(
        [source.text for source in code.sources.values()],
        region.name,
        region.size,
        owner=enclosing_function(region.symbol),
        kernel=launch.name,
        macros=code.macros,
    )
    texts = "\n".join(source.text for source in code.sources.values())
    known = declared or _struct_of(launch, region.name, texts)
    element = known or SCALAR_OF_DTYPE[site.dtype.name.removeprefix("u")]
    extents = language.extents_of(region.place(0, site.word, site.word), launch.name)
    length = region.size // element.size
    if extents and length > math.prod(extents) and not length % math.prod(extents):
        extents = (*extents, length // math.prod(extents))
    elif math.prod(extents) != length or length == 1:
        is_array = length > 1 or re.search(rf"\b{re.escape(region.name)}\s*\[", texts)
        extents = (length,) if is_array else ()
    return NamedArray(region.name, bank, 0, element, extents, language.between_indices, not known)


def _struct_of(launch: KeptLaunch, name: str, texts: str) -> Struct | None:
    """DWARF leaves shared variables out, but may have their type from another variable."""
    functions = (found for inlined in launch.build.functions.values() for found in inlined)
    types = (variable.type for function in functions for variable in function.variables)
    for ctype in (found.target if isinstance(found, Pointer) else found for found in types):
        declaration = rf"__shared__\s+{re.escape(ctype.name)}\s+{re.escape(name)}\b"
        if isinstance(ctype, Struct) and re.search(declaration, texts):
            return ctype
    return None
