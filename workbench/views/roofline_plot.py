"""The roofline: what memory and arithmetic allow, and how near each contestant comes."""

import numpy as np
from matplotlib.ticker import NullFormatter

from workbench.core.card_choice import estimate_for
from workbench.measure.timings import Timings, real_ones
from workbench.views.figures import GREY, INK, OnceFigure, caption, literal, new_figure
from workbench.views.timing_plot import series


def plot_roofline(timings: Timings, peak_flops: float) -> OnceFigure:
    peak, bandwidth = peak_flops / 1e9, timings.ceiling_gb_per_second
    ridge = peak / bandwidth
    intensity = {row: (row.flops or 0) / row.bytes for row in timings.rows}
    low, high = min(*intensity.values(), ridge / 8) / 3, max(*intensity.values(), ridge * 2) * 3
    figure = new_figure(4.6)
    axes = figure.subplots()
    corners = np.array([low, ridge, high])
    limits = "data-sheet rates" if timings.estimated else "a timed copy and timed multiply-adds"
    label = f"the roof: {bandwidth:,.0f} GB/s and {peak:,.0f} GFLOP/s, from {limits}"
    axes.plot(corners, np.minimum(peak, bandwidth * corners), color=INK, label=label)
    axes.axvline(ridge, color=GREY, linestyle=":", linewidth=1)
    for text, shift, align in (("limited by memory", -5, "right"), ("by arithmetic", 5, "left")):
        place = ("data", "axes fraction")
        axes.annotate(text, (ridge, 0), (shift, 5), place, "offset points", ha=align, size=9)
    contestants = list(series(timings))
    for order, (rows, style) in enumerate(contestants):
        xs, ys = [intensity[row] for row in rows], [row.gflops or 0 for row in rows]
        axes.plot(xs, ys, markersize=3.5, linewidth=0.7, alpha=0.6, **style)
        size = max(5, 13 - 4 * order)  # Later markers are smaller, so that a tie hides none.
        label = literal(f"{rows[-1].label}, n = {rows[-1].size:,}")
        axes.plot(xs[-1], ys[-1], linestyle="", markersize=size, label=label, **style)
    axes.set(xscale="log", yscale="log", xlim=(low, high))
    axes.set_xlabel("FLOPs for each byte that must be moved")
    axes.set_ylabel("estimated GFLOP/s" if timings.estimated else "GFLOP/s")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(lambda value, _: f"{value:,g}")
        axis.set_minor_formatter(NullFormatter())
    axes.set_ylim(top=2 * max(peak, *(row.gflops or 0 for row in timings.rows)))
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    best = min(real_ones(timings.rows), key=lambda row: (-row.size, row.seconds))
    share = (best.gflops or 0) / min(peak, bandwidth * intensity[best])
    limit = "memory" if intensity[best] < ridge else "arithmetic"
    reading = f"At the largest n, {best.label} reaches {share:.0%} of a roof set by {limit}."
    if len(timings.rows) > len(contestants):
        axes.plot([], [], ".-", linewidth=0.7, color=GREY, label="smaller sizes")
    title = f"Roofline, measured on {timings.device}"
    if timings.card:
        title = f"Roofline: an {estimate_for(timings.card)}. No GPU was timed."
    handles = [line for line in axes.lines if not str(line.get_label()).startswith("_")]
    return caption(figure, title, reading, handles)
