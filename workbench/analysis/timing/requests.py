"""What the warps' requests of one access ask of the L1 cache, of shared memory and of L2."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from workbench.analysis.counters import BANK_BYTES, BANKS, LINE_BYTES, SECTOR_BYTES
from workbench.analysis.wavefronts import distinct
from workbench.backends.interpreter.values import Value
from workbench.core.devices import WARP_SIZE

# In a key, a warp or a block is above these bits and a place is in them.
PLACE_BITS = 40
PLACE_MASK = (1 << PLACE_BITS) - 1


@dataclass(frozen=True)
class Addresses:
    """Each lane's warp, its number in that warp, and the offset of its `size` bytes."""

    warps: Value
    lanes: Value
    offsets: Value
    size: int


@dataclass(eq=False)
class Requests:
    """One pattern of addresses. The counts are by warp, and `least_passes` is with no conflict.

    `touched` has a key for each warp and sector. With atomics, `depths` has the most lanes on one
    word of each. It came `repeats` times. `steps` are those at which its sectors were not the ones
    just used, and `shifts` has their offset then. `lines_between` adds up, for its other repeats,
    the lines that had been used since. `rewrites` counts those that had the very same addresses,
    which `key` stands for.
    """

    requests: Value
    passes: Value
    least_passes: Value
    used_bytes: Value = None
    lines: Value = None
    sectors: Value = None
    touched: Value = None
    depths: Value = None
    key: int = 0
    repeats: int = 0
    lines_between: int = 0
    rewrites: int = 0
    steps: list[int] = field(default_factory=list)
    shifts: list[int] = field(default_factory=list)

    @cached_property
    def all_lines(self) -> int:
        return int(self.lines.sum())

    @cached_property
    def digest(self) -> int:
        return hash(self.touched.tobytes())


class RequestCounter:
    def __init__(self, warps: int) -> None:
        self._warps = warps

    def _by_warp(self, keys: Value) -> Value:
        return np.bincount(keys >> PLACE_BITS, minlength=self._warps)

    def _present(self, at: Addresses) -> Value:
        return np.minimum(np.bincount(at.warps, minlength=self._warps), 1)

    def in_global(self, at: Addresses, is_atomic: bool) -> Requests:
        """L1 looks up one line in a pass, and moves as many bytes as a line has."""
        words, counts = np.unique(at.warps << PLACE_BITS | at.offsets, return_counts=True)
        warps, offsets = words & ~PLACE_MASK, words & PLACE_MASK
        touched, starts = np.unique(warps | offsets // SECTOR_BYTES, return_index=True)
        lines = self._by_warp(distinct(warps | offsets // LINE_BYTES))
        used = self._by_warp(words) * at.size
        least = np.maximum(-(-used // LINE_BYTES), self._present(at) * at.size // (2 * BANK_BYTES))
        depths = np.maximum.reduceat(counts, starts) if is_atomic else None
        passes = np.maximum(lines, least)
        return Requests(
            self._present(at), passes, least, used, lines, self._by_warp(touched), touched, depths
        )

    def in_shared(self, at: Addresses, is_atomic: bool) -> Requests:
        """Lanes share a word for nothing, unless each changes it in turn."""
        width = max(1, at.size // BANK_BYTES)
        count = width // 2 if width > 1 and _pairs_agree(at) else width
        phases, banks = at.warps * count + at.lanes // (WARP_SIZE // count), BANKS // width
        keys = phases << PLACE_BITS | at.offsets // (BANK_BYTES * width)
        if not is_atomic:
            keys = distinct(keys)
        slots = (keys >> PLACE_BITS) * banks + keys % banks
        depths = np.bincount(slots, minlength=self._warps * count * banks)
        depths = depths.reshape(self._warps, count, banks).max(axis=2)
        return Requests(self._present(at), depths.sum(axis=1), np.count_nonzero(depths, axis=1))

    def one_word_at_a_time(self, at: Addresses) -> Requests:
        """Constant memory serves one address in a pass. Local memory has a line for each word."""
        least = self._present(at) * max(1, at.size // BANK_BYTES)
        passes = self._by_warp(distinct(at.warps << PLACE_BITS | at.offsets)) * least
        return Requests(self._present(at), passes, least)


def _pairs_agree(at: Addresses) -> bool:
    """A wide access takes half the passes if every lane wants the same as one fixed neighbour."""
    return any(
        len(distinct((at.warps * WARP_SIZE + (at.lanes & ~bit)) << PLACE_BITS | at.offsets))
        == len(distinct(at.warps * WARP_SIZE + (at.lanes & ~bit)))
        for bit in (1, 2)
    )
