"""Kernels of many kinds, whose times on a real card test the timing model.

The model may be fitted to `FITTED`. `HELD_OUT` and `TILINGS` were set aside before they were
timed, and are only for judging it. A job that the model is fitted to must move to `FITTED`.
"""

from benchmarks.timed_kernels import fitted, held_out
from benchmarks.timed_kernels.cases import Case

FITTED, HELD_OUT, TILINGS = fitted.CASES, held_out.CASES, held_out.TILINGS

__all__ = ["FITTED", "HELD_OUT", "TILINGS", "Case", "fitted", "held_out"]
