"""What each lesson's prose says that the learner will see, in a module of the lesson's name.

- `FIXES` has, for each "Fix it" or "Finish it", words that find a cell, a text in it, and its
  replacement.
- `claims(run)` checks a run. A solved run has each exercise's solution and those fixes. Counts that
  depend on the compiler are left out, except for how they compare.
- `estimates(run)`, if any, checks the times of a run with no GPU. Its margins are as wide as the
  prose's words, so a better timing model should still pass.
- `EARLIER`, if any, names exercises of earlier lessons, whose solutions a solved run passes first.
- `AGAIN`, if any, has words from the cells that are run once more when the lesson has finished.
"""

from importlib import import_module

from support.paths import ROOT

LESSONS = sorted(path for path in (ROOT / "notebooks").glob("*.ipynb") if int(path.name[:2]))


def expected_of(lesson):
    return import_module(f"{__name__}.{lesson.stem[3:]}")
