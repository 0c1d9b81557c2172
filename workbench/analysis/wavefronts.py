"""How many passes through shared memory a request takes, as Nsight Compute counts on an H100."""

import numpy as np

from workbench.analysis.counters import BANK_BYTES, BANKS, LINE_BYTES, SECTOR_BYTES
from workbench.backends.interpreter.state import Access
from workbench.backends.interpreter.values import Value, pick, spread
from workbench.core.devices import WARP_SIZE

_WORD_BITS = 24


def distinct(keys: Value) -> Value:
    if (keys[1:] < keys[:-1]).any():
        keys = np.sort(keys)
    return keys[np.concatenate(([True], keys[1:] != keys[:-1]))]


def _phases(access: Access) -> tuple[Value, Value, int]:
    """Each lane's phase and word, and the number of banks.

    Wide accesses go half or a quarter of a warp at a time, over that many fewer, wider banks.
    """
    count = max(1, access.site.size // BANK_BYTES)
    warps, lanes = (
        pick(one, access.selection) for one in (access.group.warps, access.group["%laneid"])
    )
    return (
        warps * count + lanes // (WARP_SIZE // count),
        access.offsets // (BANK_BYTES * count),
        BANKS // count,
    )


def bank_conflicts(access: Access) -> int:
    """Counts each phase's passes beyond the first. A bank serves one word in a pass."""
    phases, words, banks = _phases(access)
    keys = distinct(phases << _WORD_BITS | words)
    slots = (keys >> _WORD_BITS) * banks + keys % banks
    depth = np.bincount(slots, minlength=(int(phases[-1]) + 1) * banks).reshape(-1, banks).max(1)
    return int(depth.sum() - np.count_nonzero(depth))


def _row_numbers(*columns: Value) -> Value:
    """Equal rows get the same number, from 0 up."""
    rows = np.stack(np.broadcast_arrays(*columns), axis=1)
    return np.unique(rows, axis=0, return_inverse=True)[1].reshape(-1)


def _count_rows(*columns: Value) -> int:
    return int(_row_numbers(*columns).max()) + 1


def copy_traffic(source: Access, destination: Access) -> tuple[int, int]:
    """The sectors and the bank conflicts of a cp.async in which every lane reads.

    A pass writes data from only one line of global memory, so a copy of short rows has conflicts
    however it is laid out.
    """
    phases, words, banks = _phases(destination)
    warps = pick(destination.group.warps, destination.selection)
    read = spread(source.offsets + source.region.start % LINE_BYTES, len(warps))
    lines, written = read // LINE_BYTES, spread(destination.offsets, len(warps))
    if "cg" not in destination.site.instruction.modifiers:
        keys, own = np.unique(
            (phases * banks + words % banks) << _WORD_BITS | words, return_inverse=True
        )
        passes = (np.arange(len(keys)) - np.searchsorted(keys, keys >> _WORD_BITS << _WORD_BITS))[
            own
        ]
        wavefronts = _count_rows(phases, passes, lines)
        return _count_rows(warps, read // SECTOR_BYTES), wavefronts - len(distinct(phases))
    # This kind bypasses L1, and has each sector delivered straight to an aligned place. A sector
    # whose halves go to different places is fetched, and written, once for each.
    own = _row_numbers(warps, read // SECTOR_BYTES)
    places, some = written // SECTOR_BYTES, np.empty(len(warps), np.int64)
    some[own] = places
    is_split = np.isin(own, own[some[own] != places])
    halves = np.where(is_split, read % SECTOR_BYTES, 0)
    # A pass moves chunks between two lines, either all by one distance or all by one XOR.
    pairs = _row_numbers(warps, lines, written // LINE_BYTES)
    masks = (read ^ written) % LINE_BYTES
    some[pairs] = masks
    is_shifted = np.isin(pairs, pairs[some[pairs] != masks])
    wavefronts = _count_rows(pairs, is_shifted * (written - read), is_shifted * halves)
    chunks = np.bincount(distinct(warps << _WORD_BITS | words) >> _WORD_BITS)
    return _count_rows(warps, lines, places), wavefronts - int(np.ceil(chunks / banks).sum())
