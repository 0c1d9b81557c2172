"""The picture of a tuning: bars for a few combinations, and otherwise a curve or a grid."""

import math
import textwrap
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import NullLocator

from workbench.core.wording import duration
from workbench.measure.tuning_results import Tuning, label, spelled
from workbench.views.figures import BLUE, GREY, INK, SKY, OnceFigure, caption, literal, new_figure

Values = dict[str, list[Any]]

_MOST_BARS_OF_SEVERAL_PARAMETERS = 8
_MOST_LABELLED_ROWS, _MOST_LABELLED_COLUMNS = 40, 10
_INCHES_PER_ROW = 0.24
_CHARACTERS_BESIDE, _CHARACTERS_BELOW = 36, 60
# Ink is readable on all of it. Small differences would look large on a scale of less than 2x.
_SCALE = LinearSegmentedColormap.from_list("slower", ["#5AB0E6", "#D7ECF7", "#FBE3B5", "#EE8F52"])
_LEAST_RANGE = 2.0
_CROSS: dict[str, Any] = {"ls": "", "marker": "x", "color": GREY, "ms": 4.5, "gid": "skipped"}


def plot_tuning(tuning: Tuning) -> Figure:
    varied = {name: own for name, own in tuning._values.items() if own[1:]} or tuning._values
    seconds = np.array([row.seconds or math.nan for row in tuning._tried])
    if len(varied) == 1:
        draw = _bars if len(seconds) <= _MOST_LABELLED_ROWS else _curve
    else:
        draw = _bars if len(seconds) <= _MOST_BARS_OF_SEVERAL_PARAMETERS else _grid
    figure, handles = draw(varied, seconds)
    return caption(figure, tuning._headline, tuning._source, handles)


def _new_axes(rows: int, margin: float) -> tuple[OnceFigure, Axes]:
    figure = new_figure(margin + _INCHES_PER_ROW * min(max(rows, 5), _MOST_LABELLED_ROWS))
    axes = figure.add_subplot()
    axes.tick_params(length=0, labelsize=8.5)
    axes.spines[:].set_visible(False)
    return figure, axes


def _bars(varied: Values, seconds: Any) -> tuple[OnceFigure, list[Any]]:
    choices = (dict(zip(varied, own, strict=True)) for own in product(*varied.values()))
    names = [textwrap.wrap(spelled(choice), _CHARACTERS_BESIDE) for choice in choices]
    figure, axes = _new_axes(len(names) * max(map(len, names)), margin=1.0)
    best = int(np.nanargmin(seconds))
    colours = [BLUE if place == best else SKY for place in range(len(seconds))]
    axes.barh(range(len(seconds)), np.nan_to_num(seconds), 0.72, color=colours)
    axes.set_yticks(range(len(names)), [literal("\n".join(lines)) for lines in names])
    for place, time in enumerate(seconds):
        style: dict[str, Any] = {"weight": "bold" if place == best else "normal"}
        if math.isnan(time):
            time, words, style = 0, "skipped", {"color": GREY}
        else:
            words = duration(time) + ("" if place == best else f" ({time / seconds[best]:.2f}x)")
        axes.text(time, place, f" {words}", va="center", size=8.5, in_layout=False, **style)
    axes.set(xlim=(0, 1.5 * np.nanmax(seconds)), ylim=(len(seconds) - 0.5, -0.5), xticks=[])
    axes.set_xlabel("time (shorter is better)", size=9)
    return figure, []


def _curve(varied: Values, seconds: Any) -> tuple[OnceFigure, list[Any]]:
    figure, axes = _new_axes(10, margin=1.4)
    axes.plot(seconds, color=SKY, marker="o", markersize=3, linewidth=1)
    best = int(np.nanargmin(seconds))
    handles = axes.plot(best, seconds[best], "o", color=BLUE, markersize=8, label="fastest")
    if len(skipped := np.flatnonzero(np.isnan(seconds))):
        handles += axes.plot(skipped, 0 * skipped, clip_on=False, label="skipped", **_CROSS)
    _label_columns(axes, varied)
    axes.set_ylim(bottom=0)
    axes.set_ylabel("time (lower is better)", size=9)
    axes.yaxis.set_major_formatter(lambda value, _: duration(value))
    axes.grid(alpha=0.25)
    return figure, handles


def _split(varied: Values) -> tuple[Values, Values]:
    """The parameters that go down and across. The grid is as wide as leaves room for its times."""

    def unfitness(names: Sequence[str]) -> tuple[float, float]:
        columns = math.prod(len(varied[name]) for name in names)
        rows = math.prod(map(len, varied.values())) // columns
        excess = max(1, columns / _MOST_LABELLED_COLUMNS, rows / _MOST_LABELLED_ROWS)
        return excess, abs(math.log(rows / columns))

    names = list(varied)
    runs = [names[start:] for start in range(1, len(names))]
    runs += [names[:end] for end in range(1, len(names))]
    across = min(runs, key=unfitness)
    down = {name: own for name, own in varied.items() if name not in across}
    return down, {name: varied[name] for name in across}


def _grid(varied: Values, seconds: Any) -> tuple[OnceFigure, list[Any]]:
    down, across = _split(varied)
    order = [list(varied).index(name) for name in (*down, *across)]
    cells = seconds.reshape([len(own) for own in varied.values()]).transpose(order)
    cells = cells.reshape(math.prod(map(len, down.values())), -1)
    rows, columns = cells.shape
    figure, axes = _new_axes(max(rows, 8), margin=2.0 + 0.15 * len(across))
    ratios = cells / np.nanmin(cells)
    norm = LogNorm(1, max(_LEAST_RANGE, np.nanmax(ratios)))
    image = axes.imshow(ratios, cmap=_SCALE, norm=norm, aspect="auto", interpolation="nearest")
    _label_axis(axes.yaxis, down, ", ", _MOST_LABELLED_ROWS)
    _label_columns(axes, across)
    _separate_groups(axes, down, across)
    best = np.unravel_index(np.nanargmin(cells), cells.shape)
    has_room = rows <= _MOST_LABELLED_ROWS and columns <= _MOST_LABELLED_COLUMNS
    for (y, x), time in np.ndenumerate(cells if has_room else []):
        if not math.isnan(time):
            size, weight = 8.5 if columns <= 7 else 7, "bold" if (y, x) == best else "normal"
            axes.text(x, y, duration(time), ha="center", va="center", size=size, weight=weight)
    frame: dict[str, Any] = {"fill": False, "edgecolor": INK, "linewidth": 1.8}
    corner = float(best[1]) - 0.5, float(best[0]) - 0.5
    axes.add_patch(Rectangle(corner, 1, 1, clip_on=False, zorder=3, gid="best", **frame))
    handles: list[Any] = [Patch(label="fastest", **frame)]
    if np.isnan(cells).any():
        handles += axes.plot(*np.nonzero(np.isnan(cells))[::-1], label="skipped", **_CROSS)
    key = figure.colorbar(image, location="bottom", aspect=45, shrink=0.8, pad=0.03)
    ticks = np.geomspace(1, norm.vmax or 1, 5)
    key.set_ticks(list(ticks), labels=[f"{tick:.3g}x" for tick in ticks], size=8.5)
    key.ax.xaxis.set_minor_locator(NullLocator())
    key.set_label("time against the fastest", size=9)
    return figure, handles


def _label_axis(axis: Any, parameters: Values, separator: str, most: int) -> None:
    names = [separator.join(map(label, own)) for own in product(*parameters.values())]
    step = math.ceil(len(names) / most)
    axis.set_ticks(range(0, len(names), step), [literal(name) for name in names[::step]])
    axis.set_label_text(literal(", ".join(parameters)), size=9)


def _label_columns(axes: Axes, parameters: Values) -> None:
    """Labels that are too long to stand side by side are turned upright."""
    _label_axis(axes.xaxis, parameters, "\n", _MOST_LABELLED_COLUMNS)
    longest = max(len(label(value)) for own in parameters.values() for value in own)
    if (longest + 1) * len(axes.get_xticks()) > _CHARACTERS_BELOW:
        axes.tick_params(axis="x", labelrotation=90)


def _separate_groups(axes: Axes, down: Values, across: Values) -> None:
    """A gap is wider where an axis's first parameter changes."""
    for parameters, draw in ((down, axes.axhline), (across, axes.axvline)):
        first, *others = map(len, parameters.values())
        group = math.prod(others)
        for place in range(1, first * group):
            is_boundary = bool(others) and place % group == 0
            if is_boundary or first * group <= _MOST_LABELLED_ROWS:
                draw(place - 0.5, color="white", linewidth=3 if is_boundary else 0.6)
