"""Shared memory after a step, with the cells that the step used marked."""

import math
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from workbench.debugger.steps import LineStep
from workbench.debugger.threads import ThreadSteps
from workbench.views.value_grids import (
    MOST_STRIPS,
    READ,
    STRIP,
    WRITTEN,
    GridCell,
    GridPiece,
    ValueGrid,
    cell_of,
    gapped_labels,
    is_unset,
    strips,
)

# A table's window is two bands of rows by two of columns, so that it can show two distant cells.
_BAND, _MOST_BANDS = 4, 2
_RECENT = 4


def _shared_marks(step: LineStep) -> dict[str, dict[int, str]]:
    """For each shared array that the step used, the marks of its cells by their flat indices."""
    marks: dict[str, dict[int, str]] = {}
    for mark, is_write in ((WRITTEN, True), (READ, False)):
        for _, array, access in step.accesses(is_write):
            if array.bank.space == "shared":
                own = marks.setdefault(array.name, {})
                if mark not in (known := own.get(access.index, "")):
                    own[access.index] = f"{known} {mark}".strip()
    return marks


class SharedWindows:
    """Chooses the part of each large array to show. It moves only to take in a touched cell."""

    def __init__(self) -> None:
        self.shows_all = False
        self._bands: dict[tuple[str, int, int], list[int]] = {}

    def grids(self, steps: ThreadSteps, number: int) -> list[ValueGrid]:
        recent = [_shared_marks(steps[k]) for k in range(number, max(-1, number - _RECENT), -1)]
        grids = []
        for name, nested in steps[number].shared.items():
            # After a jump to a loop's heading, the window is where the loop's body just was.
            wanted = next((marks[name] for marks in recent if name in marks), {})
            grids.append(self._grid(name, nested, recent[0].get(name, {}), wanted))
        return grids

    def _grid(
        self, name: str, nested: Any, marks: dict[int, str], wanted: Iterable[int]
    ) -> ValueGrid:
        values, shape = [nested], []
        while isinstance(values[0], list):
            shape.append(len(values[0]))
            values = list(chain.from_iterable(values))

        def cell(index: int) -> GridCell:
            return cell_of(values[index], marks.get(index, ""))

        if not shape:
            return ValueGrid(name, "", strips([0], cell, lambda _: ""))
        if len(shape) == 1:
            shown = self._window((name, 0, len(values)), wanted, STRIP, MOST_STRIPS)
            pieces, size = strips(shown, cell), len(shown)
        else:
            *outer, width = shape
            touched = [divmod(index, width) for index in wanted]
            rows, columns = (
                self._window((name, axis, extent), (at[axis] for at in touched), _BAND, _MOST_BANDS)
                for axis, extent in enumerate((math.prod(outer), width))
            )
            labels = gapped_labels(rows, lambda row: _subscripts(np.unravel_index(row, outer)))
            cells = ([cell(row * width + column) for column in columns] for row in rows)
            headings = gapped_labels(columns, "[{}]".format)
            pieces = [GridPiece("", headings, list(zip(labels, cells, strict=True)))]
            size = len(rows) * len(columns)
        is_plain = not isinstance(next(filter(None, values), None), dict)
        unset = values.count(None) if is_plain else sum(map(is_unset, values))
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


def _subscripts(indices: Iterable[Any]) -> str:
    return "".join(f"[{index}]" for index in indices)
