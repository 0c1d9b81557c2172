"""What `wb.tune` returns."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from workbench.core.card_choice import card_named, estimate_for
from workbench.core.wording import count, duration

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_ROWS, _MOST_REASONS, _MOST_NAMED = 12, 8, 3
_LONGEST_LABEL = 24


@dataclass(frozen=True, kw_only=True)
class Combination:
    """One that was skipped has a `reason` and no `seconds`. An estimate has no spread."""

    choice: dict[str, Any]
    seconds: float | None = None
    low_seconds: float | None = None
    high_seconds: float | None = None
    reason: str = ""
    _checked_at: int = field(default=0, repr=False)
    _device: str = field(default="", repr=False)


@dataclass(frozen=True, kw_only=True, eq=False)
class Tuning:
    """Measured on `device`, or, if `estimated`, worked out for it.

    `_tried` has the product of `_values`, in order. At least one of them has a time.
    """

    size: int
    estimated: bool
    notes: list[str]
    _values: dict[str, list[Any]]
    _tried: list[Combination]

    @property
    def rows(self) -> list[Combination]:
        """The fastest first, and those that were skipped last."""
        return sorted(self._tried, key=lambda row: row.seconds or math.inf)

    @property
    def best(self) -> dict[str, Any]:
        return dict(self.rows[0].choice)

    @property
    def device(self) -> str:
        return self.rows[0]._device

    def plot(self) -> "Figure":
        """Each combination's time: as bars, or as a curve or a grid if there are many."""
        from workbench.views.tuning_plot import plot_tuning

        return plot_tuning(self)

    @property
    def _source(self) -> str:
        if self.estimated:
            return f"{estimate_for(card_named(self.device))}. No GPU was timed."
        return f"Measured on {self.device}."

    @property
    def _headline(self) -> str:
        time = duration(self.rows[0].seconds or 0)
        return f"Fastest at n = {self.size:,}: {spelled(self.best)}, in {time}."

    @property
    def _table(self) -> list[list[str]]:
        """A heading, then a row for each combination that has a time."""
        table, least = [[*self._values, "time", "against the fastest"]], self.rows[0].seconds or 1
        for row in self.rows:
            if row.seconds:
                time = duration(row.seconds)
                if row.low_seconds and row.high_seconds:
                    time += f" ±{(row.high_seconds - row.low_seconds) / 2 / row.seconds:.0%}"
                labels = map(label, row.choice.values())
                table.append([*labels, time, f"{row.seconds / least:.2f}x"])
        return table

    @property
    def _skipped(self) -> list[Combination]:
        return [row for row in self._tried if row.reason]

    @property
    def _footnotes(self) -> list[str]:
        sizes = sorted({row._checked_at for row in self._tried if row.seconds})
        span = f"{sizes[0]:,} to {sizes[-1]:,}" if sizes[1:] else f"{sizes[0]:,}"
        where = "in the simulator" if self.estimated else "on the GPU"
        checked = f"Those with a time match the reference at n = {span}, {where}."
        return [checked, *(f"Note: {note}" for note in self.notes)]

    def __repr__(self) -> str:
        table, hidden = self._table[: 1 + _MOST_ROWS], self._table[1 + _MOST_ROWS :]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["   ".join(map(str.rjust, row, widths)) for row in table]
        if hidden:
            lines.append(f"... {len(hidden)} more, up to {hidden[-1][-1]}, are in .rows")
        if skipped := self._skipped:
            lines += [f"Skipped {len(skipped)} of {len(self._tried)}:", *skipped_lines(skipped)]
        return "\n".join([self._headline, self._source, *lines, *self._footnotes])

    def _repr_html_(self) -> str:
        from workbench.views.pages import render

        heading, *rows = self._table
        return render(
            "tuning",
            headline=self._headline,
            source=self._source,
            heading=heading,
            shown=rows[:_MOST_ROWS],
            hidden=rows[_MOST_ROWS:],
            skipped=[(spelled(row.choice), row.reason) for row in self._skipped],
            total=len(self._tried),
            are_reasons_open=len(self._skipped) <= _MOST_REASONS,
            footnotes=self._footnotes,
        )


def label(value: Any) -> str:
    """A function or a kernel goes by its name."""
    name = getattr(value, "__name__", None) or getattr(value, "name", None)
    text = name if isinstance(name, str) else " ".join(str(value).split())
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 1]}…"


def spelled(choice: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={label(value)}" for name, value in choice.items())


def skipped_lines(rows: Sequence[Combination]) -> list[str]:
    """Combinations that share a reason are listed together."""
    by_reason = defaultdict(list)
    for row in rows:
        by_reason[row.reason].append(spelled(row.choice))
    lines = []
    for reason, choices in list(by_reason.items())[:_MOST_REASONS]:
        if len(choices) > _MOST_NAMED:
            choices[_MOST_NAMED - 1 :] = [f"and {len(choices) - _MOST_NAMED + 1} more"]
        lines += [f"  {'; '.join(choices)}", f"      {reason}"]
    if others := sum(map(len, list(by_reason.values())[_MOST_REASONS:])):
        lines.append(f"  ... and {count(others, 'more combination')}")
    return lines
