"""What the magics for exercises do."""

from contextlib import suppress
from dataclasses import replace

from IPython.display import display

from workbench.core.announcements import announce
from workbench.core.errors import UsageError, WorkbenchError
from workbench.grading.catalogue import find_exercise
from workbench.grading.exercises import Exercise
from workbench.grading.practice import check_answer, hint_text, overview
from workbench.grading.tasks import answer_cell, task_markdown
from workbench.grading.verdicts import Verdict
from workbench.notebook.cells import Cells
from workbench.notebook.runs import CellRun


def _named(magic: str, line: str) -> Exercise:
    words = line.partition("#")[0].partition("//")[0].split()
    if len(words) != 1:
        alone = " An answer takes no options, since it must compile alone." if words else ""
        raise UsageError(
            f"{magic} takes one name, as in `{magic} square`.{alone} `%exercises` lists them all."
        )
    return find_exercise(words[0], "%exercises")


def judge_cell(run: CellRun, line: str, cells: Cells) -> Verdict:
    """A wrong answer raises nothing, so that "Run all" goes on past it."""
    exercise = _named("%%exercise", line)
    verdict, answer = check_answer(exercise, run.source)
    verdict = replace(verdict, next_moves=_next_moves(verdict))
    if answer:
        # What compiles for a T4 alone, or meets a broken GPU, has still been judged.
        with suppress(WorkbenchError):
            for name, kernel in answer.for_this_machine().kernels.items():
                cells.bind_kernel(run, name, kernel)
    if not run.kernels:
        run.fail(verdict.diagnostics)
    announce([*verdict.diagnostics, *verdict.findings])
    cells.bind("verdict", verdict)
    display(verdict)
    return verdict


def _next_moves(verdict: Verdict) -> tuple[str, ...]:
    if verdict:
        return ()
    picture = "For a picture of this, run verdict.show() in a new cell."
    if verdict.diagnosis or verdict.findings:
        picture += " To step through it, run verdict.debug()."
    hint = f"For a hint, run %hint {verdict.exercise}"
    return (picture, hint) if verdict.make_report else (hint,)


def show_task(line: str) -> None:
    exercise = _named("%exercise", line)
    start = f"Copy this into a new cell:\n\n```cpp\n{answer_cell(exercise)}\n```"
    _display_markdown(f"{task_markdown(exercise)}\n\n{start}")


def show_hint(line: str) -> None:
    _display_markdown(hint_text(_named("%hint", line)))


def _display_markdown(text: str) -> None:
    display({"text/plain": text, "text/markdown": text}, raw=True)


def show_progress(line: str) -> None:
    if (lesson := line.partition("#")[0].strip()) and not lesson.isdecimal():
        raise UsageError("%exercises takes nothing, or a lesson's number, as in `%exercises 3`.")
    display(overview(int(lesson) if lesson else None))
