"""One variable in each thread of a warp or a block, laid out as the threads are."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from workbench.core.devices import WARP_SIZE, unflatten
from workbench.core.wording import count
from workbench.debugger.steps import LineStep
from workbench.debugger.threads import ThreadSteps
from workbench.views.value_grids import (
    FLOAT_WIDTH,
    MOST_STRIPS,
    OWN,
    STRIP,
    GridCell,
    GridPiece,
    ValueGrid,
    cell_of,
    strips,
)

# So that a row of 32 threads fits a notebook.
_TIGHT_WIDTH = 4
_ROW_OF_THREADS, _MOST_PARTS, _SHADES = 16, 16, 5


class VariablePart(NamedTuple):
    """A variable, or what `path` leads to among its elements and members."""

    name: str
    path: tuple[int | str, ...] = ()

    def __str__(self) -> str:
        keys = (f".{key}" if isinstance(key, str) else f"[{key}]" for key in self.path)
        return self.name + "".join(keys)

    def within(self, value: Any) -> Any:
        for key in self.path:
            value = value[key]
        return value


def parts_of(variables: dict[str, Any], most: int | None = _MOST_PARTS) -> dict[str, VariablePart]:
    """By their names in C, as `i`, `p.x` and `sums[3]`, with the first `most` of each variable."""
    parts = (
        VariablePart(name, path)
        for name, value in variables.items()
        for path in list(_paths(value))[:most]
    )
    return {str(part): part for part in parts}


def _paths(value: Any) -> Iterator[tuple[int | str, ...]]:
    if not isinstance(value, dict | list):
        yield ()
        return
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield from ((key, *path) for path in _paths(inner))


def _shades(values: list[Any]) -> list[int]:
    """They let a pattern, or the one thread that breaks it, be seen among many numbers."""
    sizes = [v if isinstance(v, (int, float)) and math.isfinite(v) else None for v in values]
    known = [size for size in sizes if size is not None]
    low, high = min(known, default=0), max(known, default=0)
    if not 0 < high - low < math.inf:
        return [0] * len(values)
    return [0 if size is None else round((size - low) / (high - low) * _SHADES) for size in sizes]


def across_grid(
    steps: ThreadSteps, step: LineStep, part: VariablePart | None, threads: str
) -> ValueGrid:
    """For the "warp" or the "block". With no variable, the cells are blank."""
    shape = steps.launch.shape
    own, numbers = steps.number % shape.threads_per_block, range(shape.threads_per_block)
    whole = "the block"
    if threads == "warp":
        numbers, whole = numbers[own - own % WARP_SIZE :][:WARP_SIZE], f"warp {own // WARP_SIZE}"
    values = list(map(part.within, step.across(part.name, threads))) if part else []
    shades = _shades(values)
    across, down, deep = shape.block
    is_table = threads == "block" and down * deep > 1
    width = _TIGHT_WIDTH if is_table and across > _ROW_OF_THREADS else FLOAT_WIDTH

    def cell(number: int) -> GridCell:
        marks = OWN if number == own else ""
        if not part:
            return GridCell("", marks)
        at = number - numbers.start
        return cell_of(values[at], marks, width, shades[at])

    def table(corner: str, columns: list[str], starts: dict[str, int]) -> GridPiece:
        rows = {label: numbers[start : start + len(columns)] for label, start in starts.items()}
        return GridPiece(corner, columns, [(at, list(map(cell, row))) for at, row in rows.items()])

    axes = 3 if deep > 1 else 2 if down > 1 else 1
    if is_table:
        detail = "threadIdx.x goes across and threadIdx.y down"
        pieces = [
            table(
                f"z={z}" if deep > 1 else "",
                list(map(str, range(across))),
                {str(y): (z * down + y) * across for y in range(down)},
            )
            for z in range(deep)
        ]
    elif len(numbers) > STRIP * MOST_STRIPS:
        detail = "threadIdx.x is the row's number plus the column's"
        columns = [f"+{column}" for column in range(_ROW_OF_THREADS)]
        pieces = [table("", columns, {str(start): start for start in numbers[::_ROW_OF_THREADS]})]
    else:
        detail = f"by threadIdx.{','.join('xyz'[:axes])}"
        pieces = strips(
            numbers, cell, lambda at: ",".join(map(str, unflatten(at, shape.block)[:axes]))
        )
    title = f"{part} across {whole}" if part else ""
    return ValueGrid(title, f"{count(len(numbers), 'thread')}, {detail}", pieces)
