"""A program's copies and kernels by stream, at the times that the timing model gives them."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from workbench.core.card_choice import estimate_for
from workbench.core.wording import count, duration
from workbench.hostcode.device.chart import Bar, StreamChart
from workbench.hostcode.device.work import WorkKind
from workbench.views import figures
from workbench.views.cell_style import fit_height, fitting_size
from workbench.views.figures import GREY, INK, VERMILION, OnceFigure, literal
from workbench.views.time_axis import TimeAxis

_STYLES: dict[WorkKind, dict[str, Any]] = {
    WorkKind.TO_DEVICE: {"fc": "#8CC4EA"},
    WorkKind.KERNEL: {"fc": "#9ADBC4"},
    WorkKind.TO_HOST: {"fc": "#F6DD9A"},
    WorkKind.OTHER: {"fc": "#DDDDDD"},
    WorkKind.CALLBACK: {"fc": "#E6BCD5"},
}
_SHORT_NAMES = {WorkKind.TO_DEVICE: "H→D", WorkKind.TO_HOST: "D→H", WorkKind.CALLBACK: "host"}
_OTHER_NAMES = {"Memset": "fill", "Free": "free", "": "copy"}
_UNESTIMATED: dict[str, Any] = {"fc": "white", "ec": GREY, "lw": 0.8, "ls": ":"}
_STRETCHED: dict[str, Any] = {"fc": "#F1F1F1", "ec": "#CFCFCF", "lw": 0, "hatch": "////"}
_MOST_ROWS, _MOST_FULL_WAITS, _HEIGHT = 16, 12, 0.8
# In points: the width of the axis, and the room that the number of a line takes.
_POINTS, _LINE_ROOM = 345, 14

# Each bar's left, right and row.
_Boxes = dict[Bar, tuple[float, float, int]]


def plot_streams(chart: StreamChart) -> OnceFigure:
    rows = list(dict.fromkeys(bar.stream for bar in chart.bars))[:_MOST_ROWS]
    bars = [bar for bar in chart.bars if bar.stream in rows]
    figure = figures.new_figure(3)
    axes = figure.subplots()
    figures.bare(axes)
    handles = _draw(axes, chart, bars, rows) if bars else []
    title = f"Copies and kernels by stream: {estimate_for(chart.card)}"
    figures.caption(figure, title, _reading(chart, bars), handles)
    return fit_height(figure, 0.6 + 0.55 * len(rows))


def _draw(axes: Axes, chart: StreamChart, bars: list[Bar], rows: list[str]) -> list[Any]:
    """Gives the legend's handles."""
    axis = TimeAxis([(bar.start, bar.end) for bar in bars], _POINTS)
    boxes = {
        bar: (axis.place(bar.start), axis.place(bar.end), rows.index(bar.stream)) for bar in bars
    }
    for bar, box in boxes.items():
        _draw_bar(axes, bar, box)
    kinds = {bar.kind for bar in bars if bar.is_estimated}
    handles: list[Any] = [Patch(label=k.value, **_STYLES[k]) for k in _STYLES if k in kinds]
    if not all(bar.is_estimated for bar in bars):
        handles.append(Patch(label="no estimate", **_UNESTIMATED))
    handles += _draw_order(axes, chart, boxes)
    end = max(bar.end for bar in bars)
    waits = {axis.place(until): line for until, line in chart.host_waits.items() if until <= end}
    handles += _draw_host_waits(axes, waits)
    for span in axis.stretched:
        axes.axvspan(*span, zorder=0, gid="stretched", **_STRETCHED)
    if axis.stretched:
        handles.append(Patch(label="time is stretched here", **_STRETCHED))
    axes.set(xlim=(-2, _POINTS + 2), ylim=(len(rows) - 0.45, -0.55))
    axes.set_yticks(range(len(rows)), [name.removeprefix("the ") for name in rows])
    axes.set_xticks(list(axis.ticks), list(axis.ticks.values()))
    axes.tick_params("x", length=3, color=GREY)
    axes.spines["bottom"].set(visible=True, color=GREY)
    axes.set_xlabel("estimated time, not measured (a box has its line and its time)", fontsize=8.5)
    return handles


def _box(left: float, right: float, row: int, **style: Any) -> Rectangle:
    gap = min(0.6, (right - left) / 8)
    return Rectangle((left + gap, row - _HEIGHT / 2), right - left - 2 * gap, _HEIGHT, **style)


def _draw_bar(axes: Axes, bar: Bar, box: tuple[float, float, int]) -> None:
    style = {"lw": 0, **_STYLES[bar.kind]} if bar.is_estimated else _UNESTIMATED
    axes.add_patch(_box(*box, gid="bar", **style))
    left, right, row = box
    name = _SHORT_NAMES.get(bar.kind, bar.name)
    if bar.kind is WorkKind.OTHER:
        name = next(short for word, short in _OTHER_NAMES.items() if word in bar.name)
    while bar.kind is WorkKind.KERNEL and len(name) > 4 and not fitting_size([name], right - left):
        name = f"{name[:-2]}…"
    seconds = duration(bar.end - bar.start) if bar.is_estimated else "?"
    texts = [name, str(bar.line or ""), seconds]
    texts = [text if fitting_size([text], right - left) else "" for text in texts]
    if any(texts):
        size, text = fitting_size(texts, right - left, 8), literal("\n".join(texts))
        place = (left + right) / 2, row
        axes.text(*place, text, ha="center", va="center", size=size, color=INK, in_layout=False)


def _draw_order(axes: Axes, chart: StreamChart, boxes: _Boxes) -> list[Any]:
    handles: list[Any] = []
    waits = [(earlier, bar) for bar in boxes for earlier in bar.after if earlier in boxes]
    for earlier, later in waits:
        (_, x, row), (to_x, _, to_row) = boxes[earlier], boxes[later]
        # From corner to corner, clear of the boxes' text.
        edge = 0.3 if to_row > row else -0.3
        arrow = {"arrowstyle": "-|>", "color": INK, "lw": 1, "shrinkA": 0, "shrinkB": 0}
        axes.annotate(
            "", (to_x + 1, to_row - edge), (x - 1, row + edge), arrowprops=arrow, gid="wait"
        )
    if waits:
        handles.append(
            Line2D([], [], color=INK, lw=1, marker=">", ms=4, label="must finish before")
        )
    clashing = {bar for pair in chart.clashes if boxes.keys() >= set(pair) for bar in pair}
    for bar in clashing:
        axes.add_patch(_box(*boxes[bar], fill=False, ec=VERMILION, lw=2.2, gid="clash"))
    if clashing:
        handles.append(Patch(fill=False, ec=VERMILION, lw=2, label="same memory, in no order"))
    return handles


def _draw_host_waits(axes: Axes, waits: dict[float, int | None]) -> list[Any]:
    """Many would hide the boxes, so those are marked only at the top."""
    labelled, bottom = -float(_LINE_ROOM), -0.42 if len(waits) > _MOST_FULL_WAITS else _MOST_ROWS
    for place, line in waits.items():
        axes.plot([place, place], [-0.55, bottom], color=GREY, ls="--", lw=1, zorder=0.5)
        if place >= labelled + _LINE_ROOM:
            axes.text(place, -0.56, str(line or ""), ha="center", va="bottom", size=8, color=INK)
            labelled = place
    handle = Line2D([], [], color=GREY, ls="--", label="the host waits, on this line")
    return [handle] if waits else []


def _reading(chart: StreamChart, shown: list[Bar]) -> str:
    if not shown:
        return "This program gave the GPU no work."
    which = count(len(shown), "operation")
    if len(shown) < chart.total:
        which = f"{len(shown)} of its {chart.total:,} operations"
    taken = duration(max(bar.end for bar in shown))
    if not all(bar.is_estimated for bar in shown):
        return f"{which}. Some work has no estimate, so what follows it is drawn too early."
    most = max(sum(other.start <= bar.start < other.end for other in shown) for bar in shown)
    if most == 1:
        return f"{which} in {taken}. Nothing overlaps."
    return f"{which} in {taken}, up to {most} at once."
