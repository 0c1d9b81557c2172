"""How near the timing model comes to an H100's recorded times.

`python -m benchmarks.timing_model` draws the picture in docs/performance.md.
"""

from collections.abc import Iterator, Mapping

from benchmarks.common import FOLDER, Comparison
from benchmarks.timed_kernels import FITTED, HELD_OUT, TILINGS, judging
from workbench.core.wording import duration
from workbench.views import figures

PICTURE = FOLDER.parent / "docs" / "images" / "timing-model.png"


def outcomes() -> dict[str, list[judging.Outcome]]:
    parts = {"fitted": FITTED, "held out": HELD_OUT, "held-out matmul tilings": TILINGS}
    return {name: judging.outcomes(cases) for name, cases in parts.items()}


def comparisons(quick: bool) -> Iterator[Comparison]:
    whole, percent = "{:.0f}".format, "{:.1%}".format
    for name, found in (parts := outcomes()).items():
        error, near = judging.median_error(found), len(judging.within_twice(found))
        yield Comparison(f"{name}: median error", error, "the limit", 0.25, (0, 1), percent)
        yield Comparison(f"{name}: within 2x", near, "all", len(found), (0.9, 1), whole)
        pairs = len(judging.clear_pairs(found))
        right = pairs - len(judging.misordered(found))
        yield Comparison(f"{name}: clear pairs in order", right, "all", pairs, (1, 1), whole)
    for chosen, best in judging.choices(parts["held-out matmul tilings"]):
        work, peer = f"the model's choice, {chosen.case.name}", f"the best, {best.case.version}"
        yield Comparison(work, chosen.measured, peer, best.measured, (0, 1.15))


def plot(parts: Mapping[str, list[judging.Outcome]]) -> figures.OnceFigure:
    figure = figures.new_figure(5.6)
    axes = figure.subplots()
    times = [one.measured for found in parts.values() for one in found]
    low, high = min(times) / 2, max(times) * 2
    band = axes.fill_between(
        [low, high], [low / 2, high / 2], [low * 2, high * 2], color=figures.PALE, label="within 2x"
    )
    axes.plot([low, high], [low, high], color=figures.GREY, linewidth=0.8)
    for (name, found), colour, marker in zip(parts.items(), figures.COLOURS, "os^", strict=False):
        points = [one.measured for one in found], [one.estimated for one in found]
        label = f"{len(found)} {name}"
        axes.plot(*points, marker, color=colour, markersize=4, mfc="none", label=label)
    axes.set(xscale="log", yscale="log", xlim=(low, high), ylim=(low, high))
    axes.set(xlabel="measured on an H100", ylabel="estimated with no GPU")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(lambda seconds, _: duration(seconds))
    axes.spines[["top", "right"]].set_visible(False)
    errors = (f"{judging.median_error(found):.0%} {name}" for name, found in parts.items())
    reading = f"Median error: {', '.join(errors)}."
    return figures.caption(figure, "The timing model", reading, [*axes.lines[1:], band])


if __name__ == "__main__":
    plot(outcomes()).savefig(PICTURE, dpi=130)
