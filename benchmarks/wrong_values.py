"""How often a wrong value is traced to its line, over one-line mistakes in every solution."""

import random
from collections import Counter
from collections.abc import Iterator
from itertools import product

from benchmarks.common import Comparison
from benchmarks.mutations import KINDS, Mutation, mutations, statement_of, uses_result
from workbench.core.sources import SourceFile
from workbench.grading.catalogue import all_exercises
from workbench.grading.exercises import Exercise
from workbench.grading.judging import judge
from workbench.grading.verdicts import Verdict

SEED = 2
# How many mutations of each solution are tried, by kind.
TRIED = {"index": 16, "loop": 3, "condition": 3, "arithmetic": 4}
# The first and last lesson of each. The diagnosis was tuned on the first part.
PARTS = ((1, 12), (13, 20))
TARGETS = {"index": (0.9, 1.0)}


def wrong_valued(
    exercise: Exercise, kind: str, seed: int
) -> Iterator[tuple[str, Mutation, Verdict]]:
    """The mutants that fail on their values. Others pass, or have a finding, or do not compile."""
    source = (exercise.folder / "solution.cu").read_text()
    possible = [found for found in mutations(source) if found.kind == kind]
    random.Random(f"{seed} {exercise.name}").shuffle(possible)
    for mutation in possible[: TRIED[kind]]:
        mutant = mutation.applied_to(source)
        if (verdict := judge(exercise, SourceFile("", mutant))[0]).mismatch:
            yield mutant, mutation, verdict


def outcome(mutant: str, mutation: Mutation, verdict: Verdict) -> str:
    """Each failure points to one line at most."""
    line = verdict.diagnosis.line if verdict.diagnosis else None
    if line is None:
        return "none"
    if line in statement_of(mutant, mutation.line):
        return "same"
    return "user" if uses_result(mutant, mutation.line, line) else "other"


def comparisons(quick: bool) -> Iterator[Comparison]:
    for (first, last), kind in product(PARTS, KINDS):
        exercises = [one for one in all_exercises() if first <= one.settings.lesson <= last]
        counts = Counter(
            outcome(*found)
            for one in exercises[:: 6 if quick else 1]
            for found in wrong_valued(one, kind, SEED)
        )
        total, unit = ("fail on their values", counts.total()), "{:.0f}".format
        work = f"lessons {first} to {last}: {kind} mistakes, traced to"
        found = counts["same"] + counts["user"]
        yield Comparison(f"{work} the line or a direct use", found, *total, TARGETS.get(kind), unit)
        yield Comparison(f"{work} the very line", counts["same"], *total, None, unit)
