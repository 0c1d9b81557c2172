"""Values in labelled grids, which the debugger shows as HTML and as text."""

import re
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NamedTuple

from workbench.debugger.values import spell

READ, WRITTEN, UNSET, OWN = "read", "written", "unset", "own"
STRIP, MOST_STRIPS = 8, 8
FLOAT_WIDTH, _WIDEST = 6, 20
_EXPONENT = re.compile(r"e\+?(-?)0*")


class GridCell(NamedTuple):
    """`marks` are some of READ, WRITTEN, UNSET and OWN, with spaces between.

    `shade` grows with the value, and is 0 for no shade.
    """

    text: str
    marks: str = ""
    shade: int = 0


class GridPiece(NamedTuple):
    """One table, with a label for each column and each row."""

    corner: str
    columns: list[str]
    rows: list[tuple[str, list[GridCell]]]

    @property
    def is_strip(self) -> bool:
        """Whether it is part of one long row, which needs no label."""
        return not self.rows[0][0]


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


def brief(value: Any, width: int = FLOAT_WIDTH) -> str:
    """A float loses digits to fit the width. An integer never does, since it may be an index."""
    if isinstance(value, float):
        if len(text := f"{value:.3g}") <= width and "e" not in text:
            return text
        forms = [_EXPONENT.sub(r"e\1", f"{value:.{digits}g}") for digits in (3, 2, 1)]
        if 1000 <= abs(value) < 1e6:
            forms.insert(0, f"{value:.0f}")
        return next((text for text in forms if len(text) <= width), forms[-1])
    if isinstance(value, (dict, list)):
        parts = value.values() if isinstance(value, dict) else value
        text = "{" + ", ".join(brief(part, width) for part in parts) + "}"
    else:
        text = "?" if value is None else spell(value)
    return text if len(text) <= _WIDEST else f"{text[: _WIDEST - 3]}..."


def is_unset(value: Any) -> bool:
    if isinstance(value, (dict, list)):
        return all(map(is_unset, value.values() if isinstance(value, dict) else value))
    return value is None


def cell_of(value: Any, marks: str, width: int = FLOAT_WIDTH, shade: int = 0) -> GridCell:
    if is_unset(value):
        return GridCell("?", f"{marks} {UNSET}".strip())
    return GridCell(brief(value, width), marks, shade)


def gapped_labels(indices: Sequence[int], label: Callable[[int], str]) -> list[str]:
    """An ellipsis shows where a window leaves some out."""
    before = [indices[0] - 1, *indices[:-1]]
    return [
        label(index) if index == last + 1 else f"…{label(index)}"
        for last, index in zip(before, indices, strict=True)
    ]


def strips(
    indices: Sequence[int], cell: Callable[[int], GridCell], label: Callable[[int], str] = str
) -> list[GridPiece]:
    """A long row in short pieces, which wrap to fit any window."""
    labels, cells = gapped_labels(indices, label), list(map(cell, indices))
    runs = (slice(start, start + STRIP) for start in range(0, len(indices), STRIP))
    return [GridPiece("", labels[run], [("", cells[run])]) for run in runs]
