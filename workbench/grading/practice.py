"""What a learner does with an exercise, in a notebook or at the command line."""

from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING

from workbench.core.sources import SourceFile
from workbench.grading.catalogue import all_exercises
from workbench.grading.exercises import Exercise
from workbench.grading.kept_answers import keep
from workbench.grading.progress import ExerciseProgress, next_hints, note_check, record_of
from workbench.grading.verdicts import Verdict

if TYPE_CHECKING:
    from workbench.grading.answers import Answer


def check_answer(
    exercise: Exercise, source: SourceFile, seed: int = 0
) -> tuple[Verdict, "Answer | None"]:
    """Judges an answer, records its score and keeps a pass. A GPU also times a correct one."""
    from workbench.grading.full_size import run_full_size  # These two load torch.
    from workbench.grading.judging import judge

    verdict, answer = judge(exercise, source, seed)
    note_check(exercise.name, verdict.points)
    if verdict.passed:
        keep(exercise, source.text)
    is_clean = verdict.steps[1].state == "passed"
    if answer and is_clean and (on_gpu := run_full_size(answer, seed)):
        verdict = replace(verdict, gpu_run=str(on_gpu))
    return verdict, answer


def hint_text(exercise: Exercise) -> str:
    hints, total = next_hints(exercise), len(exercise.settings.hints)
    rows = [f"Hint {number} of {total}: {hint}" for number, hint in enumerate(hints, 1)]
    return "\n\n".join([*rows, "Ask again for the next one."] if len(hints) < total else rows)


@dataclass(frozen=True, repr=False)
class Overview:
    """Exercises in the course's order, each with the learner's progress."""

    rows: list[tuple[Exercise, ExerciseProgress]]

    @property
    def passed(self) -> int:
        return sum(record.best == 100 for _, record in self.rows)

    @property
    def headline(self) -> str:
        return f"{self.passed} of {len(self.rows)} exercises passed."

    @property
    def lessons(self) -> dict[str, "Overview"]:
        groups = groupby(self.rows, lambda row: row[0].settings.lesson)
        return {"Others" if n is None else f"Lesson {n}": Overview([*rows]) for n, rows in groups}

    def __repr__(self) -> str:
        width = max((len(exercise.name) for exercise, _ in self.rows), default=0)
        lines = []
        for heading, own in self.lessons.items():
            lines.append(heading)
            lines += [f"  {e.name:<{width}}  {r.state:<9}  {e.settings.title}" for e, r in own.rows]
        return "\n".join([*lines, "", self.headline])

    def _repr_html_(self) -> str:
        from workbench.views.pages import render

        return render("overview", overview=self)


def overview(lesson: int | None = None) -> Overview:
    chosen = (found for found in all_exercises() if lesson in (None, found.settings.lesson))
    return Overview([(exercise, record_of(exercise.name)) for exercise in chosen])
