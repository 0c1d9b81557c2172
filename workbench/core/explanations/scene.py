"""The launch that a defect happened in, and what its threads, lines and elements are called."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workbench.core.accesses import LOCAL_FRAME, PARAMETERS, AccessKind, Place
from workbench.core.buffers import Buffer, Packed, buffers_in
from workbench.core.devices import LaunchShape
from workbench.core.dialects import Caller, Language
from workbench.core.outlines import Outline, WrittenAccess
from workbench.core.sources import Location, SourceFile, place
from workbench.core.wording import coordinates


class Explanation(NamedTuple):
    """`deed` completes "thread 5 of block 0 ...". `element` names the memory that it is about."""

    deed: str
    advice: str = ""
    element: str = ""


@dataclass(frozen=True)
class Scene:
    kernel: str
    shape: LaunchShape
    arguments: Sequence[Packed]
    sources: Mapping[str, SourceFile]
    language: Language
    caller: Caller

    def thread(self, number: int, *, with_block: bool = True) -> str:
        block, thread = map(coordinates, self.shape.identify(number))
        return f"thread {thread} of block {block}" if with_block else f"thread {thread}"

    def line(self, location: Location | None) -> str:
        if location is None:
            return "a line of a library"
        return place(self.sources[location.path].name, location.line)

    def outline(self, location: Location | None) -> Outline | None:
        if location is None or location.is_approximate:
            return None
        return self.language.outline_at(self.sources[location.path], location.line)

    def written(
        self, location: Location | None, kind: AccessKind, at: Place
    ) -> list[WrittenAccess]:
        """The accesses on a line that may be this one. Empty if the source does not tell."""
        if not (location and (outline := self.outline(location))):
            return []
        alike = [
            found
            for found in outline.accesses
            if location.line in found.lines
            and (found.is_written if kind == "store" else found.is_read)
        ]
        if named := [found for found in alike if found.array == at.array.rpartition(".")[2]]:
            return named
        # It goes through a pointer with another name.
        tensors = {found.name for packed in self.arguments for found, _ in buffers_in(packed)}
        others = [found for found in alike if found.index.text and found.array not in tensors]
        return others if len({found.array for found in others}) == 1 else []

    def tensor(self, at: Place) -> Buffer | None:
        named = (pair for packed in self.arguments for pair in buffers_in(packed))
        found = (buffer for reference, buffer in named if reference.name == at.array)
        return next(found, None) if at.space == "global" else None

    def extents(self, at: Place) -> tuple[int, ...]:
        """The shape of an array that is indexed in two or more dimensions, or else ()."""
        if at.space == "local":
            extents = at.shape
        elif not (tensor := self.tensor(at)):
            extents = self.language.extents_of(at, self.kernel)
        elif self.language.has_shaped_arguments and tensor.contiguous:
            extents = tuple(tensor.owner.shape)
        else:
            return ()
        return extents if extents[1:] and at.array_bytes else ()

    def element(self, at: Place, *, is_flat: bool = False) -> str:
        """As `x[5]`, `x[4] to x[7]` or `tile[3][7]`."""
        if at.array in (LOCAL_FRAME, PARAMETERS):
            return f"byte {at.offset} of its {at.array}"
        if 0 <= at.offset < at.array_bytes <= at.element_bytes and at.space != "global":
            return at.array
        extents = () if is_flat else self.extents(at)
        size = at.array_bytes // math.prod(extents) if extents else at.element_bytes
        first, last = at.offset // size, (at.offset + at.size - 1) // size
        ends = (self._subscript(at, _indices(index, extents)) for index in sorted({first, last}))
        return " to ".join(ends)

    def is_part_of_element(self, at: Place) -> bool:
        """As for one member of a struct in a matrix. A flat index counts words instead."""
        extents = self.extents(at)
        return bool(extents) and at.size < at.array_bytes // math.prod(extents)

    def overrun_row(self, at: Place) -> str:
        """Another name for an element just outside a matrix: `tile[15][16]` for `tile[16][0]`.

        An address does not tell which of the two indices was wrong.
        """
        if not (extents := self.extents(at)):
            return ""
        elements, width = math.prod(extents), extents[-1]
        index = at.offset // (at.array_bytes // elements)
        if not (-width <= index < 0 or elements <= index < elements + width):
            return ""
        row_start = 0 if index < 0 else elements - width
        return self._subscript(at, (*_indices(row_start, extents)[:-1], index - row_start))

    def _subscript(self, at: Place, indices: Sequence[int]) -> str:
        return f"{at.array}[{self.language.between_indices.join(map(str, indices))}]"


def _indices(index: int, extents: tuple[int, ...]) -> tuple[int, ...]:
    """Only the first can be out of range."""
    if not extents:
        return (index,)
    outermost, rest = divmod(index, math.prod(extents[1:]))
    return outermost, *map(int, np.unravel_index(rest, extents[1:]))
