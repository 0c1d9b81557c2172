"""The simulator's address space.

Every tensor, array and stack frame is a region in the middle of a window of its own, with nothing
else in that window. An overrun thus never lands in a neighbour, and the address alone tells which
region was meant. Shared, local and constant windows lie below 2**32, so that an address is the
same number in its own space and in the generic one.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from workbench.backends.interpreter.paging import PAGE_BYTES, SMALL_BYTES, TouchedPages, lazy_zeros
from workbench.backends.interpreter.values import POISON_BYTE, Dtype, Value, poison, unsigned
from workbench.core.accesses import AccessKind, Extent, is_allowed
from workbench.core.buffers import HostBytes, unwritten_words
from workbench.core.datatypes import VOID, CType
from workbench.core.errors import SimulatorLimit
from workbench.ptx.program import Instruction
from workbench.ptx.signals import Purpose

NEAR_BITS = 22
FAR_BITS = 40
NEAR_WINDOWS = 1 << 32 - NEAR_BITS
# Windows that callers choose by number lie above those that are allocated in sequence.
_NUMBERED_WINDOWS = 1 << 22
WIDEST_ACCESS = 16


@dataclass(eq=False, kw_only=True)
class Region(Extent):
    """Shared regions have a copy for each block and local ones for each thread, `stride` apart.

    `is_written` is false for an argument that the kernel is not expected to change. A large
    region with `ready_pages` must `prepare` each page before it is used.
    """

    start: int
    data: HostBytes = field(default_factory=lambda: np.empty(0, np.uint8))
    is_written: bool = True
    is_read_only: bool = False
    is_table: bool = False
    is_heap: bool = False
    element: CType = VOID
    tracks_unset: bool = False
    ready_pages: TouchedPages | None = None
    _unset: HostBytes = field(default_factory=lambda: np.empty(0, np.uint8))
    _views: dict[Dtype, Value] = field(default_factory=dict)

    @cached_property
    def stride(self) -> int:
        return -(-self.size // WIDEST_ACCESS) * WIDEST_ACCESS

    def hold(self, data: HostBytes) -> None:
        self.data, self._views = data, {}

    def release(self) -> None:
        if self.space == "global" and not self.is_heap:
            self.hold(np.empty(0, np.uint8))

    def make_copies(self, copies: int) -> None:
        size = copies * self.stride
        # A thread may use little of a large local array.
        if self.space == "local" and self.stride > PAGE_BYTES and size > SMALL_BYTES:
            self.hold(lazy_zeros(size))
            self._unset, self.ready_pages = lazy_zeros(size), TouchedPages(size)
            return
        self.hold(np.full(size, POISON_BYTE, np.uint8))
        self.ready_pages = None
        if self.tracks_unset:
            self._unset = self.data.copy()

    def copy_of(self, block: int) -> tuple[HostBytes, Value]:
        """One block's bytes of a shared region, and which of them have never been set."""
        part = slice(block * self.stride, block * self.stride + self.size)
        return self.data[part].copy(), self._unset[part] != 0

    def track_unwritten(self) -> None:
        """Marks as unset the words of a cudaMalloc allocation that still hold its sentinel."""
        if self.size <= SMALL_BYTES:
            self._find_unwritten(slice(0, self.size))
        else:
            self.ready_pages = TouchedPages(self.size)

    def prepare(self, places: Value) -> None:
        assert self.ready_pages is not None
        for part in self.ready_pages.touch(places):
            if self.space == "local":
                self.data[part] = self._unset[part] = POISON_BYTE
            else:
                self._find_unwritten(part)

    def _find_unwritten(self, part: slice) -> None:
        if (unwritten := unwritten_words(self.data[part])).any():
            if not self.tracks_unset:
                self.tracks_unset, self._unset = True, lazy_zeros(self.stride)
            self._unset[part][: 4 * len(unwritten)].view(np.uint32)[unwritten] = poison(32)

    def words(self, dtype: Dtype) -> Value:
        """The aligned words of one type. An aligned offset divided by their size indexes them."""
        if (view := self._views.get(dtype)) is None:
            aligned = self.data[-self.start % dtype.itemsize :]
            whole = len(aligned) - len(aligned) % dtype.itemsize
            view = self._views[dtype] = aligned[:whole].view(dtype)
        return view

    def unset_words(self, size: int) -> Value:
        """Indexed like `words`. A byte is poison if it was never stored to, and zero otherwise."""
        return self._unset.view(unsigned(8 * size))


@dataclass(frozen=True, eq=False)
class AccessSite:
    """A memory instruction. It moves `size` bytes in words of `dtype`; `space` is "" if generic."""

    instruction: Instruction
    kind: AccessKind
    space: str
    displacement: int
    dtype: Dtype
    size: int
    ordering: str = ""
    scope: str = ""
    purpose: Purpose = field(default_factory=Purpose)
    is_async: bool = False

    def allows(self, space: str, is_read_only: bool = False) -> bool:
        if is_read_only and self.kind != "load":
            return False
        # A function's parameters are kept in local memory.
        return self.space in ("", "param", space) and is_allowed(self.kind, space)

    @cached_property
    def word(self) -> int:
        return self.dtype.itemsize

    @cached_property
    def shift(self) -> Value:
        """Turns an offset into the index of a word."""
        return np.intp(self.word.bit_length() - 1)


def numbered_start(window: int) -> int:
    """The address of an aligned buffer that has this `window`."""
    return (_NUMBERED_WINDOWS + window << FAR_BITS) + (1 << FAR_BITS - 1)


def window_of(address: int) -> int:
    return address >> NEAR_BITS if address < 1 << 32 else NEAR_WINDOWS + (address >> FAR_BITS)


def windows_of(addresses: Value) -> Value:
    far = (addresses >> np.uint64(FAR_BITS)) + np.uint64(NEAR_WINDOWS)
    return np.where(addresses < 1 << 32, addresses >> np.uint64(NEAR_BITS), far)


class AddressSpace:
    def __init__(self, inherited: "AddressSpace | None" = None) -> None:
        self.regions: dict[int, Region] = dict(inherited.regions) if inherited else {}
        self._near: int = inherited._near if inherited else 0
        self._far: int = inherited._far if inherited else 0

    def add(
        self, name: str, space: str, size: int, misalignment: int = 0, window: int = 0
    ) -> Region:
        if window:
            number, bits = _NUMBERED_WINDOWS + window, FAR_BITS
        elif space == "global":
            self._far += 1
            number, bits = self._far, FAR_BITS
        else:
            self._near += 1
            number, bits = self._near, NEAR_BITS
            if number >= NEAR_WINDOWS:
                raise SimulatorLimit(
                    f"The kernel has more than {NEAR_WINDOWS - 1} shared arrays, constants and "
                    "stack frames, which is the simulator's limit. It can still run on a GPU."
                )
        start = (number << bits) + (1 << bits - 1) + misalignment
        region = Region(name, space, size, start=start)
        self.regions[window_of(region.start)] = region
        return region

    def include(self, region: Region) -> None:
        self.regions[window_of(region.start)] = region

    def region_at(self, address: int) -> Region | None:
        """The region that an address points into, or that it has overrun."""
        return self.regions.get(window_of(address))

    def meant_region(self, address: int) -> Region | None:
        """As `region_at`, for a bad address. An unsigned index that has wrapped round adds a
        multiple of 2**32, which takes it out of a near window, but leaves its low bits there.
        """
        own, near = self.region_at(address), self.region_at(low := address % (1 << 32))
        if not near or not -near.size <= low - near.start < near.size:
            return own
        return own if own and (own.is_heap or abs(address - own.start) < 1 << 36) else near
