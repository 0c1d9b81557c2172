"""The inputs that a wrong element came from, beside those that the reference uses for it."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch

from workbench.backends.interpreter.values import Value
from workbench.core.errors import UsageError
from workbench.core.wording import describe
from workbench.measure.diagnosis.diagnosis import Diagnosis
from workbench.measure.diagnosis.facts import Slip, Stray
from workbench.views import figures
from workbench.views.tables import Table

_STATES = {
    "not used": figures.PALE,
    "in both": "#8CC4EA",
    "left out": "#00507D",
    "used by mistake": figures.VERMILION,
}
_IN_BOTH, _LEFT_OUT, _MISTAKEN = 1, 2, 3
_MOST_ROWS, _MOST_COLUMNS = 40, 48
# A vector is drawn in rows this long, which are narrow enough always to be shown whole.
_VECTOR_WIDTH, _LEAST_SIDE = 16, 8
_PANEL_INCHES, _MOST_CELL_INCHES = 2.7, 0.3


def named_picture(picture: object, diagnosis: Diagnosis | None) -> figures.OnceFigure | Table:
    if picture != "inputs":
        raise UsageError(f'show() takes nothing, or "inputs". It was given {describe(picture)}.')
    if diagnosis and diagnosis.strays:
        return plot_inputs(diagnosis.element, diagnosis.strays)
    # Not an error, since the cell that draws a bug is run again once that is fixed.
    return Table(
        title="No element was found to come from the wrong inputs, so there are none to draw.",
        reading="debug().explain(name, index) lists the inputs of any element.",
    )


def plot_inputs(element: str, strays: list[Stray]) -> figures.OnceFigure:
    grids = [_grids(stray) for stray in strays]
    windows = [_window(*pair) for pair in grids]
    heights = [
        len(rows) * min(_MOST_CELL_INCHES, _PANEL_INCHES / max(len(rows), len(columns))) + 0.75
        for rows, columns in windows
    ]
    figure = figures.new_figure(sum(heights) + 1.15)
    panels = figure.subplots(len(strays), 2, squeeze=False, height_ratios=heights)
    for row, stray, pair, window in zip(panels, strays, grids, windows, strict=True):
        name = figures.literal(stray.tensor.name)
        for axes, grid, whose in zip(row, pair, ("the reference", "yours"), strict=True):
            _draw(axes, grid, *window, stray.tensor.values.dim())
            axes.set_title(f"{name}, in {whose}", fontsize=10)
    present = np.unique(np.concatenate([grid[grid > 0] for pair in grids for grid in pair]))
    names = list(_STATES)
    if strays[0].slip is Slip.REPEATED:
        names[_MISTAKEN] = "counted again"
    handles = [Patch(color=list(_STATES.values())[state], label=names[state]) for state in present]
    title = f"The elements that {element} is computed from"
    return figures.caption(figure, title, " ".join(map(_reading, strays)), handles)


def _reading(stray: Stray) -> str:
    left_out = f"{'at least ' if stray.has_more_missing else ''}{len(stray.missing):,}"
    parts = [f"leaves out {left_out}"] if stray.missing.size else []
    if stray.extra.size:
        extra = f"{len(stray.extra):,}"
        parts.append(
            f"counts {extra} again" if stray.slip is Slip.REPEATED else f"uses {extra} by mistake"
        )
    return f"In {stray.tensor.name}, yours {' and '.join(parts)}."


def _grids(stray: Stray) -> tuple[Value, Value]:
    """The state of each element, in the reference and in the kernel. Padding is -1."""
    shape, total = stray.tensor.values.shape, stray.tensor.values.numel()
    width = shape[-1] if len(shape) > 1 else min(total, _VECTOR_WIDTH)
    theirs, mine = np.zeros((2, total + -total % width), int)
    theirs[np.setdiff1d(stray.used, stray.extra) if stray.wanted is None else stray.wanted] = (
        _IN_BOTH
    )
    theirs[stray.missing] = _LEFT_OUT
    mine[stray.used] = _IN_BOTH
    mine[stray.extra] = _MISTAKEN
    theirs[total:] = mine[total:] = -1
    return theirs.reshape(-1, width), mine.reshape(-1, width)


def _window(theirs: Value, mine: Value) -> tuple[range, range]:
    """All of a small tensor. Of a large one, as much of both sets as fits, from the difference."""
    used, differing = (np.argwhere(np.maximum(theirs, mine) > least) for least in (0, _IN_BOTH))
    spans = []
    for axis, most in enumerate((_MOST_ROWS, _MOST_COLUMNS)):
        length, low, high = theirs.shape[axis], used[:, axis].min(), used[:, axis].max()
        size = (
            length if length <= most // 2 else min(length, most, max(_LEAST_SIDE, high - low + 5))
        )
        start = low - 2 if high - low + 5 <= most else differing[0, axis] - most // 4
        start = max(0, min(start, length - size))
        spans.append(range(start, start + size))
    return spans[0], spans[1]


def _draw(axes: Axes, grid: Value, rows: range, columns: range, dimensions: int) -> None:
    colours = to_rgba_array([*_STATES.values(), "white"])
    shown = grid[rows.start : rows.stop, columns.start : columns.stop]
    edges = (np.arange(span.start, span.stop + 1) - 0.5 for span in (columns, rows))
    axes.pcolormesh(*edges, colours[shown], edgecolor="white", linewidth=0.5)
    axes.invert_yaxis()
    axes.set_aspect("equal")
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labelsize=8)
    figures.tick_whole_numbers(axes.xaxis, 5)
    figures.tick_whole_numbers(axes.yaxis, max(1, min(5, len(rows) * 8 // max(8, len(columns)))))
    is_part = shown.shape != grid.shape
    if dimensions > 1:
        axes.set_xlabel("column (part of the tensor)" if is_part else "column", fontsize=9)
        axes.set_ylabel("row" if dimensions == 2 else "row, plane by plane", fontsize=9)
    elif len(grid) > 1:
        axes.yaxis.set_major_formatter(lambda row, _: f"{row * grid.shape[1]:,.0f} +")
        axes.set_xlabel("index (part of the tensor)" if is_part else "index", fontsize=9)
    else:
        axes.set_yticks([])
        axes.set_xlabel("index", fontsize=9)
