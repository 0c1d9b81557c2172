"""Saves global memory before a launch first writes it, so that the launch can be undone."""

from dataclasses import dataclass

import numpy as np

from workbench.backends.interpreter.memory import WIDEST_ACCESS, Region
from workbench.backends.interpreter.paging import SMALL_BYTES, TouchedPages
from workbench.backends.interpreter.values import Value
from workbench.core.buffers import HostBytes
from workbench.core.datatypes import CType, used_bytes


@dataclass(slots=True)
class _Part:
    """`memory` is `offset` bytes into an array of `element`."""

    memory: HostBytes
    offset: int
    element: CType
    before: HostBytes


class Journal:
    """The writes of one run. A small region is saved whole, and a large one page by page."""

    def __init__(self) -> None:
        self._parts: list[_Part] = []
        self._pages: dict[Region, TouchedPages | None] = {}
        self._after: list[HostBytes] = []

    def save(self, region: Region, offsets: Value) -> None:
        """Call it before writing at these offsets."""
        if region not in self._pages:
            if region.size <= SMALL_BYTES:
                self._pages[region] = None
                self._keep(region, slice(0, region.size))
            else:
                self._pages[region] = TouchedPages(region.size, region.start % WIDEST_ACCESS)
        if pages := self._pages[region]:
            for part in pages.touch(offsets):
                self._keep(region, part)

    def _keep(self, region: Region, part: slice) -> None:
        # A table of arguments is made anew for each run, so it is no part of a result.
        if not region.is_table:
            memory = region.data[part]
            self._parts.append(_Part(memory, part.start, region.element, memory.copy()))

    def undo(self) -> None:
        self._after = self._after or [part.memory.copy() for part in self._parts]
        # Where tensors overlap, only the earliest copy is sure to be from before any write.
        for part in reversed(self._parts):
            part.memory[:] = part.before

    def redo(self) -> None:
        """Puts back what `undo` took away."""
        for part, after in zip(self._parts, self._after, strict=True):
            part.memory[:] = after

    def agrees_with(self, other: "Journal") -> bool:
        """Whether two runs from one start left the same memory. Both must have been undone."""
        return self._leaves_results_of(other) and other._leaves_results_of(self)

    def beside(self, other: "Journal") -> list[tuple[CType, HostBytes, HostBytes]]:
        """For each part that either run wrote: its elements' type, and what the two left there."""
        parts, left = [*self._parts, *other._parts], []
        for journal in (self, other):
            journal.redo()
            left.append([part.memory.copy() for part in parts])
            journal.undo()
        return list(zip((part.element for part in parts), *left, strict=True))

    def _leaves_results_of(self, other: "Journal") -> bool:
        self.redo()
        try:
            return all(map(_holds, other._parts, other._after))
        finally:
            self.undo()


def _holds(part: _Part, expected: HostBytes) -> bool:
    """Copying a struct copies whatever is in its padding, which is no part of the result."""
    if np.array_equal(part.memory, expected):
        return True
    used = np.frombuffer(used_bytes(part.element) or b"\1", np.bool_)
    differing = np.flatnonzero(part.memory != expected) + part.offset
    return not used[differing % len(used)].any()
