"""The timing model's estimates for the suite, beside the times that an H100 took."""

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import permutations
from pathlib import Path
from statistics import median
from unittest.mock import patch

import workbench as wb
from benchmarks.timed_kernels.cases import Case
from workbench.measure.trials import seeded
from workbench.runtime.entry import Entry

TEST_DATA = Path(__file__).parents[2] / "tests" / "data"
CLEAR_DIFFERENCE = 1.25


@dataclass(frozen=True)
class Outcome:
    case: Case
    estimated: float
    measured: float

    @property
    def ratio(self) -> float:
        return self.estimated / self.measured


def outcomes(cases: Sequence[Case]) -> list[Outcome]:
    """The inputs are on the CPU, so this needs no GPU."""
    times = {}
    for path in TEST_DATA.glob("h100_times_*.json"):
        times |= json.loads(path.read_text())["times"]
    found = []
    for case in cases:
        with seeded(0), wb.options(target="H100"), _built_with(times[case.name]["registers"]):
            seconds = wb.profile(case.function, *case.inputs(case.size)).seconds
        found.append(Outcome(case, seconds, times[case.name]["median"]))
    return found


def _built_with(registers: int) -> AbstractContextManager[object]:
    """Another version of the assembler gives other numbers, and one more can halve occupancy."""
    own = Entry.resources
    return patch.object(Entry, "resources", lambda *of: replace(own(*of), registers=registers))


def median_error(found: Sequence[Outcome]) -> float:
    return median(abs(one.ratio - 1) for one in found)


def within_twice(found: Sequence[Outcome]) -> list[Outcome]:
    return [one for one in found if 0.5 <= one.ratio <= 2]


def clear_pairs(found: Sequence[Outcome]) -> list[tuple[Outcome, Outcome]]:
    """Versions of one job, of which the second took at least a quarter longer."""
    return [
        (fast, slow)
        for fast, slow in permutations(found, 2)
        if fast.case.job == slow.case.job and slow.measured >= CLEAR_DIFFERENCE * fast.measured
    ]


def misordered(found: Sequence[Outcome]) -> list[tuple[str, str]]:
    pairs = clear_pairs(found)
    return [(a.case.name, b.case.name) for a, b in pairs if a.estimated >= b.estimated]


def choices(found: Sequence[Outcome]) -> list[tuple[Outcome, Outcome]]:
    """For each job, the version that the model would choose, and the one that was fastest."""
    jobs = dict.fromkeys(one.case.job for one in found)
    by_job = ([one for one in found if one.case.job == job] for job in jobs)
    return [
        (min(own, key=lambda one: one.estimated), min(own, key=lambda one: one.measured))
        for own in by_job
    ]
