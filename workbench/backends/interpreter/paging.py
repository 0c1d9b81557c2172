"""Helps large arrays cost time and memory only where a launch touches them."""

import mmap
import sys

import numpy as np

from workbench.backends.interpreter.values import Dtype, Value

_PAGE_BITS = 12
PAGE_BYTES = 1 << _PAGE_BITS
# Handling this much at once is cheaper than keeping track of its pages.
SMALL_BYTES = 1 << 20
# Python names this flag only from 3.13. Without it, Linux refuses a mapping larger than its memory.
_NO_RESERVE = 0x4000 if sys.platform == "linux" else 0
_MANY_LANES = 128
_BYTE = np.dtype(np.uint8)


def lazy_zeros(count: int, dtype: Dtype = _BYTE) -> Value:
    """Unlike np.zeros, it asks for no huge pages, of which each touch would clear 2 MiB."""
    if (size := count * dtype.itemsize) <= SMALL_BYTES:
        return np.zeros(count, dtype)
    try:
        mapping = mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _NO_RESERVE)
    except OSError:
        raise MemoryError(f"Unable to map {size:,} bytes") from None
    if hasattr(mmap, "MADV_NOHUGEPAGE"):
        mapping.madvise(mmap.MADV_NOHUGEPAGE)
    return np.frombuffer(mapping, dtype)


class TouchedPages:
    """Which pages of an array have been touched.

    Its first byte is `lead` bytes into a page, so that no aligned access spans two pages.
    """

    def __init__(self, size: int, lead: int = 0) -> None:
        self._lead = lead
        self._is_touched = lazy_zeros((size + lead >> _PAGE_BITS) + 1, np.dtype(bool))

    def touch(self, offsets: Value) -> list[slice]:
        """Marks the pages of these offsets, and returns the bytes of those that are new.

        Some pages between them may be marked too.
        """
        if offsets.ndim and len(offsets) > _MANY_LANES:
            # Wide accesses are mostly dense, and are then quicker to take as a range of pages.
            ends = (int(end) + self._lead >> _PAGE_BITS for end in (offsets.min(), offsets.max()))
            if len(span := range(next(ends), next(ends) + 1)) * _MANY_LANES <= len(offsets):
                return self._touch_pages(np.arange(span.start, span.stop))
        return self._touch_pages((offsets + self._lead if self._lead else offsets) >> _PAGE_BITS)

    def _touch_pages(self, pages: Value) -> list[slice]:
        is_old = self._is_touched[pages]
        if is_old.all() if is_old.ndim else is_old:
            return []
        fresh = pages[~is_old] if is_old.ndim else np.array([pages])
        self._is_touched[fresh] = True
        # Neighbouring lanes mostly share a page, and dropping those first saves most of the sort.
        return self._runs(np.unique(fresh[np.diff(fresh, prepend=-1) != 0]))

    def touched(self) -> list[slice]:
        return self._runs(np.flatnonzero(self._is_touched))

    def _runs(self, pages: Value) -> list[slice]:
        starts = (pages[np.diff(pages, prepend=-2) > 1] << _PAGE_BITS) - self._lead
        ends = (pages[np.diff(pages, append=-2) != 1] + 1 << _PAGE_BITS) - self._lead
        return list(map(slice, np.maximum(starts, 0).tolist(), ends.tolist()))
