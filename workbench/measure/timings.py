"""What `wb.bench` returns."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.backends.targets import current_target
from workbench.core.card_choice import estimate_for
from workbench.core.errors import UsageError
from workbench.core.files import csv_text
from workbench.core.target import PublishedCard
from workbench.core.wording import duration, rounded
from workbench.measure.calibration.measuring import peak_flops

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CSV_COLUMNS = (
    *("name", "size", "seconds", "low_seconds", "high_seconds"),
    *("gb_per_second", "gflops", "source"),
)


@dataclass(frozen=True, kw_only=True)
class Timing:
    """One contestant at one size. `seconds` is the median, between the 20th and 80th percentiles.

    An estimate has no spread. It is `extrapolated` if the size was too large to hold.
    One that `is_ideal` is of torch's operators alone, and only a bound on their time.
    """

    name: str
    size: int
    seconds: float
    low_seconds: float | None = None
    high_seconds: float | None = None
    bytes: float
    flops: float | None = None
    extrapolated: bool = False
    is_ideal: bool = False

    @property
    def label(self) -> str:
        return f"{self.name} (ideal)" if self.is_ideal else self.name

    @property
    def gb_per_second(self) -> float:
        return self.bytes / self.seconds / 1e9

    @property
    def gflops(self) -> float | None:
        return None if self.flops is None else self.flops / self.seconds / 1e9


@dataclass(frozen=True, kw_only=True)
class Timings:
    """Measured on `device`, or, if `estimated`, worked out for that `card` by the timing model."""

    rows: list[Timing]
    device: str
    estimated: bool
    ceiling_gb_per_second: float
    notes: list[str]
    card: PublishedCard | None = field(default=None, repr=False)

    def plot(self) -> "Figure":
        """Time and GB/s against size. A notebook shows the figure once, wherever this is called."""
        from workbench.views.timing_plot import plot_timings

        return plot_timings(self)

    def roofline(self) -> "Figure":
        """Each contestant's FLOP/s against the work's FLOPs per byte, under the device's limits."""
        from workbench.views.roofline_plot import plot_roofline

        if not all(row.flops and row.bytes for row in self.rows):
            raise UsageError(
                "A roofline needs to know how much arithmetic the work is. Tell wb.bench, as in "
                "wb.bench(contestants, inputs, flops=lambda n: 2 * n)."
            )
        peak = self.card.flops if self.card else peak_flops(current_target())
        return plot_roofline(self, peak)

    def to_csv(self, path: str | os.PathLike[str] | None = None) -> str:
        """The rows as CSV text, which is also written to `path` if that is given."""
        source = f"{'estimate for' if self.estimated else 'measured on'} {self.device}"
        rows: list[Sequence[object]] = [_CSV_COLUMNS]
        for row in self.rows:
            figures = (getattr(row, column) for column in _CSV_COLUMNS[2:-1])
            spelled = ("" if figure is None else f"{figure:.6g}" for figure in figures)
            remark = " (extrapolated)" if row.extrapolated else ""
            rows.append([row.name, row.size, *spelled, source + remark])
        text = csv_text(rows)
        if path is not None:
            Path(path).write_text(text, encoding="utf-8")
        return text

    @property
    def _headline(self) -> str:
        if self.card:
            return f"{estimate_for(self.card)}. No GPU was timed."
        return f"Measured on {self.device}: median time, with half its 20-80% spread."

    @property
    def _table(self) -> list[list[str]]:
        """A heading, then a row for each size with a cell for each contestant."""
        names = list(dict.fromkeys(row.label for row in self.rows))
        cells = {(row.size, row.label): _cell(row) for row in self.rows}
        sizes = sorted({row.size for row in self.rows})
        return [["n", *names], *([f"{n:,}", *(cells[n, name] for name in names)] for n in sizes)]

    @property
    def _footnotes(self) -> list[str]:
        star = "* Too large to simulate: extended from smaller sizes, and not compared."
        notes = [f"Note: {note}" for note in self.notes]
        return [star, *notes] if any(row.extrapolated for row in self.rows) else notes

    def __repr__(self) -> str:
        table = self._table
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["   ".join(map(str.rjust, row, widths)) for row in table]
        return "\n".join([self._headline, *lines, *self._footnotes])

    def _repr_html_(self) -> str:
        from workbench.views.pages import render

        return render(
            "timings", headline=self._headline, table=self._table, footnotes=self._footnotes
        )


def real_ones(rows: Sequence[Timing]) -> Sequence[Timing]:
    """A bound should not be announced as the winner, unless there is nothing else."""
    return [row for row in rows if not row.is_ideal] or rows


def _cell(row: Timing) -> str:
    spread = ""
    if row.low_seconds is not None and row.high_seconds is not None:
        spread = f" ±{(row.high_seconds - row.low_seconds) / 2 / row.seconds:.0%}"
    rates = [(row.gb_per_second, "GB/s"), (row.gflops, "GFLOP/s")]
    spelled = [f"{rounded(rate)} {unit}" for rate, unit in rates if rate is not None]
    star = "* " if row.extrapolated else ""
    return f"{star}{duration(row.seconds)}{spread}, {', '.join(spelled)}"
