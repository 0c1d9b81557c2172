"""An axis of time on which the briefest of some spans can still be seen.

It is linear if it can be. Otherwise brief spans are stretched, and the rest share what is left.
"""

from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import MaxNLocator

from workbench.core.wording import duration

# In points. If no span is narrower, none is stretched.
_WIDE_ENOUGH = 11
# The widths that are tried for brief spans, each with the share of the axis that it may cost.
_LEAST_WIDTHS = {30: 0.2, 22: 0.2, 14: 0.4, 8: 0.4, 4: 0.5, 2: 0.5}
_ROUNDS, _TICK_GAP = 12, 38

Span = tuple[float, float]


class TimeAxis:
    """It leads from seconds, which start at 0, to points."""

    def __init__(self, spans: Sequence[Span], points: float) -> None:
        self._points = points
        self._times = np.unique([0.0, *np.ravel(spans)])
        self._lengths = np.diff(self._times)
        self._extras = np.zeros(len(self._lengths))
        self._slices = [
            slice(*np.searchsorted(self._times, span))
            for span in sorted(spans, key=lambda span: span[1] - span[0])
        ]
        if self._widths(self._extras)[self._slices[0]].sum() < _WIDE_ENOUGH:
            fitting = (self._stretched_to(least) for least in _LEAST_WIDTHS)
            self._extras = next((found for found in fitting if found is not None), self._extras)
        self._places = np.cumsum([0.0, *self._widths(self._extras)])

    def _widths(self, extras: np.ndarray) -> np.ndarray:
        return self._lengths * (self._points - extras.sum()) / self._times[-1] + extras

    def _stretched_to(self, least: int) -> np.ndarray | None:
        """None if that takes too much of the axis. Each round makes up for the one before."""
        extras = np.zeros(len(self._lengths))
        for _ in range(_ROUNDS):
            widths = self._widths(extras)
            for part in self._slices:
                lack = max(0.0, least - widths[part].sum())
                added = lack * self._lengths[part] / self._lengths[part].sum()
                extras[part] += added
                widths[part] += added
            if extras.sum() > _LEAST_WIDTHS[least] * self._points:
                return None
        return extras

    def place(self, seconds: float) -> float:
        return float(np.interp(seconds, self._times, self._places))

    @property
    def stretched(self) -> list[Span]:
        """In points."""
        edges = np.flatnonzero(np.diff([False, *(self._extras > 0), False]))
        return [(start, stop) for start, stop in self._places[edges].reshape(-1, 2)]

    @property
    def ticks(self) -> dict[float, str]:
        """Round times, by their places, as far as there is room for their labels."""
        times = MaxNLocator(7, steps=(1, 2, 5, 10)).tick_values(0, end := self._times[-1])
        ticks: dict[float, str] = {}
        for seconds in times[times <= end]:
            if (place := self.place(seconds)) >= max(ticks, default=-np.inf) + _TICK_GAP:
                ticks[place] = duration(seconds) if seconds else "0"
        return ticks
