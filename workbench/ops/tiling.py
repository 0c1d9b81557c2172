"""Whether a fused expression goes tile by tile, because inputs lie across its results' rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from workbench.ops import layouts
from workbench.ops.layouts import Walk
from workbench.ops.operands import Form
from workbench.ops.sources import THREADS, pack_length
from workbench.runtime.shapes import blocks

# Rows and columns, by the bytes of the widest element. Those for floats were tuned on an H100.
_SIDES = {1: (64, 64), 2: (64, 32), 4: (64, 64), 8: (32, 32)}
_SECTOR_BYTES = 32
# With fewer elements for each thread, too few loads would be in flight.
_LEAST_EACH = 4
# All of a tile's inputs are in registers at once. This keeps several blocks on an SM.
MOST_TILE_BYTES = 32 * 1024
_MOST_SHARED_BYTES = 48 * 1024
# The most that a column of a tile is padded by.
_PADDING_BYTES = 8


@dataclass(frozen=True)
class Tiling:
    """The tile covers the last two dimensions of `walk`.

    `crossing_packs` has, for each input that goes through shared memory, the elements of one load.
    """

    walk: Walk
    rows: int
    columns: int
    pack: int
    crossing_packs: dict[int, int]

    @property
    def tiles(self) -> tuple[int, ...]:
        *outer, rows, columns = self.walk.sizes
        return (*outer, blocks(rows, self.rows), blocks(columns, self.columns))


def choose_tiling(walk: Walk, forms: Sequence[Form], inputs: int, pack: int) -> Tiling | None:
    """`forms` are those of the walk's tensors, with the `inputs` first and a result last."""
    finest = {k: _crossing_dim(walk.strides[k], forms[k]) for k in range(inputs)}
    votes = Counter(dim for dim in finest.values() if dim is not None)
    if not votes:
        return None
    [(down, _)] = votes.most_common(1)
    *outer, along = (dim for dim in range(len(walk.sizes)) if dim != down)
    walk = walk.permuted([*outer, down, along])
    height, width = walk.sizes[-2:]
    pack = _longest_pack(walk.strides[-1], width, forms[-1], pack)
    packs = {}
    for k in (k for k, dim in finest.items() if dim == down):
        *others, row_step, column_step = walk.strides[k]
        strides = (*others, column_step, row_step)
        packs[k] = _longest_pack(strides, height, forms[k], pack_length(forms[k].dtype))
    least_area = THREADS * max(_LEAST_EACH, pack, *packs.values())
    element_bytes = sum(form.dtype.itemsize for form in forms[:inputs])
    sides = _best_sides(walk, forms[-1], max(form.dtype.itemsize for form in forms), pack)
    rows, columns = _fitted(sides, height, width, least_area, MOST_TILE_BYTES // element_bytes)
    tiling = Tiling(walk, rows, columns, pack, packs)
    *_, tiles_down, tiles_along = tiling.tiles
    # Small matrices would leave most of a tile empty, and the caches serve them well as they are.
    is_filled = 3 * height * width >= tiles_down * rows * tiles_along * columns
    shared_bytes = sum(columns * (rows * forms[k].dtype.itemsize + _PADDING_BYTES) for k in packs)
    fits = rows * columns * element_bytes <= MOST_TILE_BYTES and shared_bytes <= _MOST_SHARED_BYTES
    return tiling if is_filled and fits else None


def _crossing_dim(strides: Sequence[int], form: Form) -> int | None:
    """The dimension along which an input's elements share sectors, if it is not the last."""
    step, dim = min((step or _SECTOR_BYTES, dim) for dim, step in enumerate(strides))
    return dim if step < strides[-1] and step * form.dtype.itemsize < _SECTOR_BYTES else None


def _longest_pack(strides: Sequence[int], size: int, form: Form, pack: int) -> int:
    """It divides the size, so that at an edge a pack is either inside or outside."""
    itemsize = form.dtype.itemsize
    while pack > 1 and (
        size % pack or not layouts.allows_packs(strides, pack, form.misalignment, itemsize)
    ):
        pack //= 2
    return pack


def _best_sides(walk: Walk, result: Form, itemsize: int, pack: int) -> tuple[int, int]:
    rows, columns = _SIDES[itemsize]
    if pack == 1:  # A thread has fewer elements, since each takes a load and a store of its own.
        return 64 // itemsize, 64
    # A row that starts inside a sector shares one with another block at each end, so it is long.
    is_ragged = any(step * result.dtype.itemsize % _SECTOR_BYTES for step in walk.strides[-1][:-1])
    return (rows // 2, columns * 2) if is_ragged else (rows, columns)


def _fitted(
    sides: tuple[int, int], height: int, width: int, least_area: int, most_area: int
) -> tuple[int, int]:
    """Powers of two. Where one side of the matrices is short, the other side makes up for it."""
    rows, columns = map(min, sides, [1 << (size - 1).bit_length() for size in (height, width)])
    while rows * columns > max(most_area, least_area):
        rows, columns = (rows // 2, columns) if rows >= columns else (rows, columns // 2)
    while rows * columns < least_area:
        grows_down = height * columns > width * rows
        rows, columns = (rows * 2, columns) if grows_down else (rows, columns * 2)
    return rows, columns
