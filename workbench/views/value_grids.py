"""A step's shared memory, and a variable across threads, as grids for HTML and for text."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from workbench.core.devices import WARP_SIZE, unflatten
from workbench.core.wording import count
from workbench.debugger.steps import LineStep
from workbench.debugger.threads import ThreadSteps
from workbench.debugger.values import spell

READ, WRITTEN, UNSET, OWN = "read", "written", "unset", "own"
_STRIP, _MOST_STRIPS = 8, 8
# A table's window is two bands of rows by two of columns, so that it can show two distant cells.
_BAND, _MOST_BANDS = 4, 2
_ROW_OF_THREADS = 16
_FLOAT_WIDTH, _WIDEST = 6, 20
_MOST_PARTS = 16
_EXPONENT = re.compile(r"e\+?(-?)0*")


class GridCell(NamedTuple):
    """`marks` are some of READ, WRITTEN, UNSET and OWN, with spaces between."""

    text: str
    marks: str = ""


class GridPiece(NamedTuple):
    """One table, with a label for each column and each row."""

    corner: str
    columns: list[str]
    rows: list[tuple[str, list[GridCell]]]


class ValueGrid(NamedTuple):
    title: str
    detail: str
    pieces: list[GridPiece]

    @property
    def width(self) -> int:
        """In characters, of the widest cell or label of a column."""
        labels = (label for piece in self.pieces for label in piece.columns)
        rows = (cells for piece in self.pieces for _, cells in piece.rows)
        return max(map(len, chain(labels, (cell.text for cells in rows for cell in cells))))


def brief(value: Any, width: int = _FLOAT_WIDTH) -> str:
    """A float loses digits to fit the width. An integer never does, since it may be an index."""
    if isinstance(value, float):
        for digits in (4, 3, 2, 1):
            if len(text := f"{value:.{digits}g}") <= width and "e" not in text:
                break
            if len(text := _EXPONENT.sub(r"e\1", text)) <= width:
                break
        return text
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        text = "{" + ", ".join(brief(part, width) for part in parts) + "}"
    else:
        text = "?" if value is None else spell(value)
    return text if len(text) <= _WIDEST else f"{text[: _WIDEST - 3]}..."


def _is_unset(value: Any) -> bool:
    if isinstance(value, dict | list):
        return all(map(_is_unset, value.values() if isinstance(value, dict) else value))
    return value is None


def _cell(value: Any, marks: str, width: int = _FLOAT_WIDTH) -> GridCell:
    if _is_unset(value):
        return GridCell("?", f"{marks} {UNSET}".strip())
    return GridCell(brief(value, width), marks)


def _strips(
    indices: Sequence[int], cell: Callable[[int], GridCell], label: Callable[[int], str] = str
) -> list[GridPiece]:
    """A long row in short pieces, which wrap to fit any window."""
    runs = (indices[start : start + _STRIP] for start in range(0, len(indices), _STRIP))
    return [GridPiece("", list(map(label, run)), [("", list(map(cell, run)))]) for run in runs]


class SharedWindows:
    """Chooses the part of each large array to show. It moves only to take in a touched cell."""

    def __init__(self) -> None:
        self.shows_all = False
        self._bands: dict[tuple[str, int, int], list[int]] = {}

    def grids(self, step: LineStep) -> list[ValueGrid]:
        marks: dict[str, dict[int, str]] = {}
        for mark, is_write in ((WRITTEN, True), (READ, False)):
            for _, array, access in step.accesses(is_write):
                if array.bank.space == "shared":
                    own = marks.setdefault(array.name, {})
                    if mark not in (known := own.get(access.index, "")):
                        own[access.index] = f"{known} {mark}".strip()
        return [self._grid(name, found, marks.get(name, {})) for name, found in step.shared.items()]

    def _grid(self, name: str, nested: Any, marks: dict[int, str]) -> ValueGrid:
        values, shape = [nested], []
        while isinstance(values[0], list):
            shape.append(len(values[0]))
            values = list(chain.from_iterable(values))

        def cell(index: int) -> GridCell:
            return _cell(values[index], marks.get(index, ""))

        if not shape:
            return ValueGrid(name, "", _strips([0], cell, lambda _: ""))
        if len(shape) == 1:
            shown = self._window((name, 0, len(values)), marks, _STRIP, _MOST_STRIPS)
            pieces, size = _strips(shown, cell), len(shown)
        else:
            *outer, width = shape
            touched = [divmod(index, width) for index in marks]
            rows, columns = (
                self._window((name, axis, extent), (at[axis] for at in touched), _BAND, _MOST_BANDS)
                for axis, extent in enumerate((math.prod(outer), width))
            )
            labels = map(_subscripts, np.transpose(np.unravel_index(rows, outer)).tolist())
            cells = ([cell(row * width + column) for column in columns] for row in rows)
            headings = [f"[{column}]" for column in columns]
            pieces = [GridPiece("", headings, list(zip(labels, cells, strict=True)))]
            size = len(rows) * len(columns)
        is_plain = not isinstance(next(filter(None, values), None), dict)
        unset = values.count(None) if is_plain else sum(map(_is_unset, values))
        facts = [f"{unset:,} not set" if unset else "all set"]
        if size < len(values):
            facts.append(f"{size} of {len(values):,} cells shown")
        return ValueGrid(name + _subscripts(shape), ", ".join(facts), pieces)

    def _window(
        self, axis: tuple[str, int, int], touched: Iterable[int], band: int, most: int
    ) -> list[int]:
        """The indices along an axis, which is given as an array's name, a number and an extent."""
        extent = axis[-1]
        every = range(-(-extent // band))
        if self.shows_all or len(every) <= most:
            return list(range(extent))
        wanted = list(dict.fromkeys(index // band for index in touched))[:most]
        bands = self._bands.get(axis, list(every[:most]))
        if not set(wanted) <= set(bands):
            # The rest of their pages come first, so a loop along the array seldom moves the window.
            nearest = sorted(
                every, key=lambda k: min((abs(k // most - w // most), abs(k - w)) for w in wanted)
            )
            bands = self._bands[axis] = sorted(nearest[:most])
        return [index for k in bands for index in range(extent)[k * band : (k + 1) * band]]


def _subscripts(indices: Iterable[int]) -> str:
    return "".join(f"[{index}]" for index in indices)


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


def across_grid(
    steps: ThreadSteps, step: LineStep, part: VariablePart | None, threads: str
) -> ValueGrid:
    """For the "warp" or the "block". With no variable, the cells are blank."""
    shape = steps.launch.shape
    own, numbers = steps.number % shape.threads_per_block, range(shape.threads_per_block)
    whole = "the block"
    if threads == "warp":
        numbers, whole = numbers[own - own % WARP_SIZE :][:WARP_SIZE], f"warp {own // WARP_SIZE}"
    values = step.across(part.name, threads) if part else []
    across, down, deep = shape.block
    is_table = threads == "block" and down * deep > 1
    width = _FLOAT_WIDTH - 1 if is_table and across > _ROW_OF_THREADS else _FLOAT_WIDTH

    def cell(number: int) -> GridCell:
        marks = OWN if number == own else ""
        if not part:
            return GridCell("", marks)
        return _cell(part.within(values[number - numbers.start]), marks, width)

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
    elif len(numbers) > _STRIP * _MOST_STRIPS:
        detail = "threadIdx.x is the row's number plus the column's"
        columns = [f"+{column}" for column in range(_ROW_OF_THREADS)]
        pieces = [table("", columns, {str(start): start for start in numbers[::_ROW_OF_THREADS]})]
    else:
        detail = f"each under its threadIdx.{','.join('xyz'[:axes])}"
        pieces = _strips(
            numbers, cell, lambda at: ",".join(map(str, unflatten(at, shape.block)[:axes]))
        )
    title = f"{part} across {whole}" if part else ""
    return ValueGrid(title, f"{count(len(numbers), 'thread')}, {detail}", pieces)
