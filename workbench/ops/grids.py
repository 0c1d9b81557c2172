"""How a reduction's work is shared out among threads and blocks."""

from typing import NamedTuple

from workbench.ops.sources import THREADS
from workbench.runtime.shapes import blocks

# These, with THREADS, the pack's length and the unrolling, define order="fixed". Changing any of
# them changes its results' bits.
FIXED_BLOCKS = 4096
_FIXED_COLUMNS = 32
# A block with less to do than this many turns of its loop is not worth merging with others.
_LEAST_TURNS = 4

# For order="fastest", so many blocks on an SM keep memory busy. More would only add merging.
BLOCKS_PER_SM = 4
# A block of the columns kernel reads at least this much of each row: one cache line.
LINE_BYTES = 128
# With more blocks than this to a result, the merge costs more than reading half lines does.
_MANY_SPLITS = 32


class FoldExtent(NamedTuple):
    """Each result folds `length` elements, and a thread loads `unroll` packs in each turn."""

    results: int
    length: int
    by_columns: bool
    pack: int
    unroll: int
    itemsize: int

    @property
    def side_by_side(self) -> int:
        """How many threads there is work for, before any share a result."""
        return blocks(self.results, self.pack) if self.by_columns else self.results

    @property
    def turns(self) -> int:
        """Those of a thread that has a result to itself."""
        return self.length // (self.unroll * (1 if self.by_columns else self.pack))

    def groups(self, width: int) -> int:
        """The blocks that have different results, if `width` threads of each share one."""
        return blocks(self.side_by_side, THREADS // width)


def fixed_grid(work: FoldExtent, width: int | None) -> tuple[int, int]:
    """How many threads of a block, and how many blocks, share each result."""
    width = width or _widest(work, _FIXED_COLUMNS)
    return width, _splits(work, width, FIXED_BLOCKS)


def fastest_grid(work: FoldExtent, width: int | None, wanted: int) -> tuple[int, int]:
    """As `fixed_grid`, for a device that `wanted` blocks keep busy."""
    if width is None:
        columns = max(2, LINE_BYTES // (work.pack * work.itemsize))
        width = _widest(work, columns)
        if _splits(work, width, wanted) > _MANY_SPLITS:
            width = _widest(work, columns // 2)
        # Threads that share a column must fold their states, so no more do than fill the device.
        while work.by_columns and width > 1 and work.groups(width // 2) > 0.9 * wanted:
            width //= 2
    return width, _splits(work, width, wanted)


def _widest(work: FoldExtent, columns: int) -> int:
    """It leaves each thread a whole turn, and a block `columns` packs of results if they exist."""
    beside = min(columns, 1 << (work.side_by_side - 1).bit_length()) if work.by_columns else 1
    return min(THREADS // beside, power_of_two_within(work.turns))


def _splits(work: FoldExtent, width: int, wanted: int) -> int:
    return max(1, min(wanted // work.groups(width), work.turns // (_LEAST_TURNS * width)))


def power_of_two_within(limit: int) -> int:
    return 1 << max(limit, 1).bit_length() - 1
