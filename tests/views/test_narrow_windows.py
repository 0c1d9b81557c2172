"""Tables and figures can be read in a small window."""

from dataclasses import replace
from itertools import combinations

import pytest
import torch
from matplotlib.text import Text

import workbench as wb
from workbench.core.target import SIMULATED_CARD
from workbench.measure.timings import Timing, Timings
from workbench.views import ladders
from workbench.views.index_plot import plot_index
from workbench.views.occupancy_plot import plot_occupancy

# The pixels that JupyterLab leaves for an output in windows of 1,024 and 1,280, with its file
# browser open.
OUTPUT_WIDTHS = (557, 813)
# Every counter has something to show, and the source has a long line.
BUSY = """__global__ void busy(const float* a_long_name, float* y) {
    __shared__ float s[2048];
    int t = threadIdx.x;
    s[t * STRIDE] = a_long_name[t];  // This comment takes the line far past the table's edge.
    __syncthreads();
    if (t % 2) y[t + 1] = s[t * STRIDE] + a_long_name[33 * t];
    atomicAdd(y, 1);
    if (RACES) y[1] = t;
}"""


def report(stride, races=0):
    kernel = wb.compile(BUSY, defines={"STRIDE": stride, "RACES": races}).busy
    return wb.inspect(kernel[1, 64], torch.ones(4096), torch.ones(4096))


def timings(estimated):
    rows = [
        Timing(name=name, size=n, seconds=5e-6 + k * n / 3e10, bytes=8 * n, flops=3 * n, extrapolated=estimated and n > 2**20)
        for k, name in enumerate(["mine", "eight operators", "torch"], 1)
        for n in (2**p for p in range(10, 25, 2))
    ]  # fmt: skip
    device = "T4" if estimated else "NVIDIA GeForce RTX 4070 Laptop GPU"
    return Timings(rows=rows, device=device, estimated=estimated, ceiling_gb_per_second=320, notes=[], card=SIMULATED_CARD if estimated else None)  # fmt: skip


def ladder():
    reports = {"a thread for each element": report(32), "tiled": report(1)}
    rows = [Timing(name=name, size=2**24, seconds=k * 1e-4, bytes=8e8) for k, name in enumerate(reports, 1)]  # fmt: skip
    return ladders._table(reports, replace(timings(estimated=True), rows=rows), (), 64)


# The headings of the columns that lie wholly inside the output area.
IN_VIEW = """area => [...area.querySelectorAll("thead th")]
    .filter(th => th.getBoundingClientRect().right <= area.getBoundingClientRect().right)
    .map(th => th.textContent)"""


@pytest.mark.slow
def test_the_columns_that_a_headline_points_to_are_in_view(page):
    slow, fast, racy = report(32), report(1), report(32, races=1)
    compared = wb.compare({"a column of the tile": slow, "a row": fast}, "banks")
    assert "The widest gap is in bank conflicts" in repr(compared)
    wasteful = {"bank conflicts", "sectors loaded (used)", "atomics on one address"}
    wanted = [
        (compared, wasteful),
        (wb.compare({"racy": racy, "fixed": fast}), {"findings", "bank conflicts"}),
        (ladder(), {"estimated time", "step", "GB/s"}),
        (racy.show("source"), {"finding", "instructions", *wasteful}),
        (timings(estimated=True), {"mine", "eight operators", "torch"}),
        (racy, set()),
        (wb.profile(lambda x: x.exp().sum(), torch.ones(2**20)), {"limit", "alone", "kernel"}),
    ]
    for width in OUTPUT_WIDTHS:
        for shown, headings in wanted:
            style = f"width: {width}px; font: 14px system-ui"
            page.set_content(f"<!doctype html><main style='{style}'>{shown._repr_html_()}</main>")
            area = page.locator("main")
            assert headings <= set(area.evaluate(IN_VIEW))
            assert area.evaluate("area => area.scrollWidth") == width
            scales = page.locator("img").evaluate_all(
                "all => all.map(img => img.clientWidth / img.getAttribute('width'))"
            )
            assert scales == pytest.approx([1, 1] if shown is compared else [], abs=0.01)


FIGURES = {
    "estimates": lambda: timings(estimated=True).plot(),
    "measurements": lambda: timings(estimated=False).plot(),
    "roofline": lambda: timings(estimated=True).roofline(),
    "sectors": lambda: report(32).show("sectors"),
    "banks": lambda: report(2).show("banks"),
    "index": lambda: plot_index(32, 16, 31),
    "index of many blocks": lambda: plot_index(64, 1, 40),
    "occupancy": lambda: plot_occupancy(SIMULATED_CARD, 256, 128, 49152),
}


@pytest.mark.parametrize("name", FIGURES)
def test_a_figure_fits_unshrunk_and_its_labels_are_clear_of_each_other(name, monkeypatch):
    figure, drawn, draw = FIGURES[name](), {}, Text.draw

    def note(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            drawn[text] = text.get_window_extent(renderer).frozen()

    assert f'width="{OUTPUT_WIDTHS[0] + 1}"' in figure.forms()["text/html"]
    monkeypatch.setattr(Text, "draw", note)
    figure.draw_without_rendering()
    assert min(text.get_fontsize() for text in drawn) >= 7.5
    assert [t for t, box in drawn.items() if box.x0 < 0 or box.x1 > figure.bbox.x1] == []
    assert [(a, b) for a, b in combinations(drawn, 2) if drawn[a].overlaps(drawn[b])] == []
