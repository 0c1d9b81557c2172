"""`workbench debug`: prints a thread's steps through a whole program, or through an answer."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from workbench.cli.exercises import exiting_on_errors
from workbench.cli.programs import (
    CardName,
    Checks,
    CompilerArguments,
    MoreWords,
    Timeout,
    load_program,
)
from workbench.core.errors import KernelFault, ProgramError, UsageError, WorkbenchError

if TYPE_CHECKING:
    from workbench.debugger.session import Debugger
    from workbench.hostcode.programs.running import HostProgram

_WHO, _WHAT = "Which thread", "What to print"
_NUMBERS = r"\s*\d{1,18}\s*(?:,\s*\d{1,18}\s*)*"
_ELEMENT = re.compile(rf"\s*([A-Za-z_][^\s]*?)((?:\[{_NUMBERS}\])*)\s*")
_STEPS = re.compile(r"(\d{1,18})(?:-(\d{1,18}))?")


def debug(
    file: Annotated[
        Path,
        typer.Argument(
            help="A CUDA source with a main(), or an answer.", exists=True, dir_okay=False
        ),
    ],
    arguments: MoreWords = None,
    exercise: Annotated[
        str | None, typer.Option(metavar="NAME", help="The exercise that the file answers.")
    ] = None,
    launch: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="The first is 0.", rich_help_panel=_WHO)
    ] = None,
    block: Annotated[
        str | None, typer.Option(metavar="X,Y,Z", help="Its blockIdx.", rich_help_panel=_WHO)
    ] = None,
    thread: Annotated[
        str | None, typer.Option(metavar="X,Y,Z", help="Its threadIdx.", rich_help_panel=_WHO)
    ] = None,
    explain: Annotated[
        str | None,
        typer.Option(
            metavar="ELEMENT",
            help="The one that last wrote an element, such as 'y[17]', and from what.",
            rich_help_panel=_WHO,
        ),
    ] = None,
    step: Annotated[
        str | None,
        typer.Option(metavar="N", help="One step, or several, as in 1-50.", rich_help_panel=_WHAT),
    ] = None,
    line: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Each step on this line.", rich_help_panel=_WHAT),
    ] = None,
    across: Annotated[
        str | None,
        typer.Option(
            metavar="VARIABLE", help="Its value in each thread of the block.", rich_help_panel=_WHAT
        ),
    ] = None,
    shared: Annotated[
        bool, typer.Option("--shared", help="Every cell of shared memory.", rich_help_panel=_WHAT)
    ] = False,
    options: CompilerArguments = "",
    timeout: Timeout = None,
    checks: Checks = None,
    target: CardName = None,
) -> None:
    """Run a program or an answer in the simulator, and print one thread's steps.

    By default that is the thread which met the first bug.
    """
    from workbench.views.step_text import Printout

    with exiting_on_errors(1), exiting_on_errors(2, UsageError):
        if step is not None and line is not None:
            raise UsageError("Pick one of --step and --line.")
        if explain is not None and (block, thread) != (None, None):
            raise UsageError("--explain finds the thread itself. Leave out --block and --thread.")
        if exercise is not None and (arguments or options or timeout or checks or target):
            raise UsageError(
                "An exercise decides how its answer is compiled and run. With --exercise, give one "
                "file, and leave out --compiler-args, --timeout, --checks and --target."
            )
        # These are read first, so that a slip in one does not wait for the program.
        place, element = (_index("block", block), _index("thread", thread)), _element(explain)
        printout = Printout(_steps(step), line, across, shared)
        if exercise is not None:
            debugger, is_well = _judged(exercise, file)
        else:
            settings = {"timeout": timeout, "checks": checks, "simulates": True}
            program = load_program(file, arguments or [], options, target, **settings)
            debugger, is_well = _ran(program)
        if not debugger.launches:
            raise WorkbenchError(repr(debugger))
        if element:
            found = debugger.explain(*element, launch=launch)
            print(found)
            if found.thread is not None:
                print(f"\n{printout.of(found.debug())}")
        else:
            if exercise is not None and debugger.stop.reason:
                print(debugger.stop.reason, end="\n\n")
            print(printout.of(debugger, launch, *place))
    raise typer.Exit(0 if is_well else 1)


def _ran(program: "HostProgram") -> tuple["Debugger", bool]:
    """The debugger, and whether the program ended well. Its errors are printed as `run`'s are."""
    from workbench.debugger.keeper import Keeper
    from workbench.runtime.debugging import debugger_of
    from workbench.runtime.overrides import overriding

    keeper, is_well = Keeper(), True
    try:
        with overriding(keeper=keeper):
            program.run()
    except (KernelFault, ProgramError) as error:
        typer.echo(str(error), err=True)
        is_well = False
    print()
    return debugger_of(keeper, None, []), is_well


def _judged(name: str, file: Path) -> tuple["Debugger", bool]:
    """Unlike a check, it records no progress and uses no GPU."""
    from workbench.frontends.cuda.includes import read_source
    from workbench.grading import catalogue, cells
    from workbench.grading.judging import judge

    exercise = catalogue.find_exercise(name, "workbench list")
    verdict, _ = judge(exercise, cells.without_magic(read_source(file).text), 0)
    try:
        return verdict.debug(), bool(verdict)
    except UsageError:  # It is the answer that failed, and not the command's usage.
        raise WorkbenchError(
            f"{verdict}\n\nThe answer did not run, so there is nothing to step."
        ) from None


def _integers(text: str) -> int | tuple[int, ...]:
    numbers = tuple(map(int, re.findall(r"\d+", text)))
    return numbers[0] if len(numbers) == 1 else numbers


def _index(name: str, text: str | None) -> int | tuple[int, ...] | None:
    if text is None:
        return None
    if not re.fullmatch(_NUMBERS, text.strip("()")):
        raise UsageError(
            f"--{name} needs {name}Idx.x, as in `--{name} 3`, or x and y, as in `--{name} 3,1`. "
            f"It was given `{text}`."
        )
    return _integers(text)


def _element(text: str | None) -> tuple[str, int | tuple[int, ...]] | None:
    if text is None:
        return None
    if not (match := _ELEMENT.fullmatch(text)) or match[1].count("[") > match[1].count("]."):
        raise UsageError(
            "--explain needs a kernel's parameter and a number, as in `--explain 'y[17]'`. "
            f"It was given `{text}`."
        )
    # A __device__ variable that is no array has no index.
    return match[1], _integers(match[2] or "0")


def _steps(text: str | None) -> range | None:
    """Counted from 0."""
    if text is None:
        return None
    match = _STEPS.fullmatch(text)
    if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]):
        raise UsageError(
            "--step needs a step's number, as in `--step 12`, or the first and last of several, as "
            f"in `--step 1-50`. Steps are counted from 1. It was given `{text}`."
        )
    return range(int(match[1]) - 1, int(match[2] or match[1]))
