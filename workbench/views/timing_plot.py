"""The picture of a benchmark."""

import math
from collections.abc import Callable, Iterator
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter

from workbench.core.card_choice import estimate_for
from workbench.core.wording import duration
from workbench.measure.timings import Timing, Timings
from workbench.views.figures import COLOURS, GREY, MARKERS, add_legend, literal, new_figure

_WARNING_COLOUR = "#B3261E"
_MOST_TICKS = 7


def plot_timings(timings: Timings) -> Figure:
    has_flops = any(row.flops is not None for row in timings.rows)
    # A third panel goes below, since three in a row would be too narrow to read.
    rows = 2 if has_flops else 1
    figure = new_figure(0.8 + 2.7 * rows)
    time_axes, rate_axes, *flops_axes = (
        figure.add_subplot(rows, 2, place) for place in range(1, rows + 2)
    )
    kind = "estimated " if timings.estimated else ""
    _draw(time_axes, timings, lambda _, s: s, f"{kind}time (lower is better)")
    time_axes.set_yscale("log")
    seconds = [row.seconds for row in timings.rows]
    decades = math.log10(max(seconds) / min(seconds))
    time_axes.yaxis.set_major_locator(LogLocator(subs=(1,) if decades > 3 else (1, 2, 5)))
    time_axes.yaxis.set_major_formatter(lambda value, _: duration(value))
    time_axes.yaxis.set_minor_formatter(NullFormatter())
    _draw(rate_axes, timings, lambda row, s: row.bytes / s / 1e9, f"{kind}GB/s (higher is better)")
    ceiling = timings.ceiling_gb_per_second
    rate_axes.set_ylim(0, 1.08 * max(ceiling, *(row.gb_per_second for row in timings.rows)))
    for axes in flops_axes:
        _draw(axes, timings, lambda row, s: (row.flops or 0) / s / 1e9, f"{kind}GFLOP/s")
        axes.set_ylim(bottom=0)
    handles: list[Any] = list(time_axes.containers)
    for handle, name in zip(handles, dict.fromkeys(row.label for row in timings.rows), strict=True):
        handle.set_label(literal(name))
    source = "data-sheet bandwidth" if timings.estimated else "measured copy bandwidth"
    label = f"ceiling: {source}, {ceiling:,.0f} GB/s"
    handles.append(rate_axes.axhline(ceiling, color=GREY, ls=":", linewidth=1.4, label=label))
    if timings.card:
        title = literal(f"{estimate_for(timings.card)}: no GPU was timed")
        figure.suptitle(title, color=_WARNING_COLOUR, fontweight="bold", fontsize=10.5)
    else:
        title = f"Measured on {timings.device}:\nmedians, with bars from 20% to 80%"
        figure.suptitle(title, fontsize=10.5)
    if any(row.extrapolated for row in timings.rows):
        label = "extended from smaller sizes"
        handles.append(Line2D([], [], ls="", marker="o", color=GREY, mfc="white", label=label))
    add_legend(figure, handles)
    return figure


def series(timings: Timings) -> Iterator[tuple[list[Timing], dict[str, Any]]]:
    """Each contestant's rows, with its colour and marker."""
    names = dict.fromkeys(row.name for row in timings.rows)
    for name, colour, marker in zip(names, cycle(COLOURS), cycle(MARKERS)):
        yield [row for row in timings.rows if row.name == name], {"color": colour, "marker": marker}


def _draw(
    axes: Axes, timings: Timings, value: Callable[[Timing, float], float], label: str
) -> None:
    for order, (rows, style) in enumerate(series(timings)):
        sizes = np.array([row.size for row in rows])
        middles = np.array([value(row, row.seconds) for row in rows])
        lows, highs = np.sort(
            [[value(r, end or r.seconds) for end in (r.low_seconds, r.high_seconds)] for r in rows]
        ).T
        # Later markers are smaller, so that contestants who tie can all be seen.
        style["markersize"] = max(4, 9 - 4 * order)
        bars, line = [middles - lows, highs - middles], "--" if timings.estimated else "-"
        axes.errorbar(sizes, middles, bars, linestyle=line, linewidth=1.4, **style)
        if any(hollow := [row.extrapolated for row in rows]):
            face = axes.get_facecolor()
            axes.plot(sizes[hollow], middles[hollow], linestyle="", mfc=face, zorder=3, **style)
    axes.set_xscale("log", base=2)
    powers = [math.log2(row.size) for row in timings.rows if row.size > 0]
    if powers and (first := math.ceil(min(powers))) < (last := math.floor(max(powers))):
        step = math.ceil((last - first) / (_MOST_TICKS - 1))
        axes.set_xticks([2**power for power in range(first, last + 1, step)])
    axes.xaxis.set_major_formatter(lambda size, _: _short_size(size))
    axes.set_xlabel("n", size=9, labelpad=1)
    axes.set_title(label, size=9)
    axes.tick_params(labelsize=8.5)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)


def _short_size(size: float) -> str:
    for suffix, unit in (("G", 2**30), ("M", 2**20), ("K", 2**10)):
        if size >= unit:
            return f"{size / unit:g}{suffix}"
    return f"{size:g}"
