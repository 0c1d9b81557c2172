"""The commands for doing exercises, and for checking ones that you have written."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from workbench.core.errors import UsageError, WorkbenchError
from workbench.core.wording import count

ExerciseArgument = Annotated[
    str, typer.Argument(metavar="EXERCISE", help="Its name, or its folder.")
]
Encoding = Annotated[
    str | None, typer.Option(help="Of files that are not Unicode, such as cp1251 or cp932.")
]
_LISTING = "workbench list"


@contextmanager
def exiting_on_errors(
    status: int = 2, kind: type[WorkbenchError] = WorkbenchError
) -> Iterator[None]:
    """The usual status is 2, since 1 means that an answer or an exercise failed its check."""
    try:
        yield
    except kind as error:
        typer.echo(str(error), err=True)
        raise typer.Exit(status) from None


def list_exercises() -> None:
    """List the exercises, with your progress."""
    from workbench.grading.practice import overview

    with exiting_on_errors():
        print(overview())


def show(
    name: ExerciseArgument,
    starter: Annotated[bool, typer.Option("--starter", help="Print only the starter.")] = False,
) -> None:
    """Print an exercise's task and its starter."""
    from workbench.grading import catalogue, tasks

    with exiting_on_errors():
        exercise = catalogue.find_exercise(name, _LISTING)
        if starter:
            print(exercise.starter, end="")
        else:
            print(f"{tasks.task_markdown(exercise)}\n\n```cuda\n{exercise.starter.strip()}\n```")


def hint(name: ExerciseArgument) -> None:
    """Print an exercise's next hint."""
    from workbench.grading import catalogue, practice

    with exiting_on_errors():
        print(practice.hint_text(catalogue.find_exercise(name, _LISTING)))


def check(
    name: ExerciseArgument,
    file: Annotated[Path, typer.Argument(help="Your answer.", exists=True, dir_okay=False)],
    seed: Annotated[int, typer.Option(min=0, help="Other random inputs.")] = 0,
    encoding: Encoding = None,
) -> None:
    """Judge an answer to an exercise."""
    from workbench.core.decoding import known_encoding
    from workbench.frontends.cuda.includes import read_source
    from workbench.grading import catalogue, cells, practice

    with exiting_on_errors():
        exercise = catalogue.find_exercise(name, _LISTING)
        source = read_source(file, known_encoding(encoding) if encoding else "")
        verdict, _ = practice.check_answer(exercise, cells.without_magic(source.text), seed)
    moves = () if verdict else (f"For a hint: workbench hint {name}",)
    print(replace(verdict, next_moves=moves))
    raise typer.Exit(0 if verdict else 1)


def validate(
    folders: Annotated[
        list[Path],
        typer.Argument(help="An exercise, or a folder of them.", exists=True, file_okay=False),
    ],
) -> None:
    """Check exercises that you wrote: right kernels pass, and wrong ones fail as they say."""
    from workbench.grading import catalogue, validation

    exercises, unsound = [], []
    with exiting_on_errors():
        for folder in folders:
            if not (inside := catalogue.folders_in(folder)):
                raise UsageError(
                    f"There is no exercise.toml in {folder}, or in a folder inside it."
                )
            exercises += inside
        for folder in exercises:
            print(folder.name)
            for outcome in validation.validate(folder):
                print(f"  {outcome}", flush=True)
                if not outcome.is_sound:
                    unsound.append(folder.name)
    problems = f"problems in {', '.join(dict.fromkeys(unsound))}" if unsound else "no problems"
    print(f"{count(len(exercises), 'exercise')} checked: {problems}.")
    raise typer.Exit(1 if unsound else 0)
