"""`workbench run`, and the options that it shares with `workbench debug`."""

from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from workbench.cli.exercises import exiting_on_errors
from workbench.core.errors import WorkbenchError
from workbench.core.wording import note

if TYPE_CHECKING:
    from workbench.hostcode.device.chart import StreamChart
    from workbench.hostcode.programs.running import HostProgram

MoreWords = Annotated[
    list[str] | None,
    typer.Argument(help="More sources, then the program's own arguments, after --."),
]
CompilerArguments = Annotated[
    str, typer.Option("--compiler-args", "-c", help='As for nvcc: "-O2 -DN=8".')
]
Timeout = Annotated[float | None, typer.Option(help="Seconds before it is stopped.")]
Checks = Annotated[
    str | None, typer.Option(help='"all" looks for races in every block of a large launch.')
]
CardName = Annotated[str | None, typer.Option(help="The card to simulate: T4, L4, A100 or H100.")]
_SOURCE_SUFFIXES = (".cu", ".cpp", ".cc")


def run(
    file: Annotated[
        Path, typer.Argument(help="A CUDA source with a main().", exists=True, dir_okay=False)
    ],
    arguments: MoreWords = None,
    options: CompilerArguments = "",
    timeout: Timeout = None,
    checks: Checks = None,
    nvcc: Annotated[
        bool, typer.Option("--nvcc", help="Build with nvcc, and check nothing.")
    ] = False,
    simulate: Annotated[bool, typer.Option("--simulate", help="Leave any GPU unused.")] = False,
    target: CardName = None,
    timeline: Annotated[
        Path | None,
        typer.Option(help="Draw its copies and kernels by stream, into this PNG.", dir_okay=False),
    ] = None,
) -> None:
    """Build a whole program and run it, with or without a GPU, and report its bugs."""
    with exiting_on_errors(1):
        load_program(
            file,
            arguments or [],
            options,
            target,
            timeout=timeout,
            checks=checks,
            uses_nvcc=nvcc,
            simulates=simulate,
            on_chart=partial(_save_timeline, timeline) if timeline else None,
        ).run()


def load_program(
    file: Path, words: list[str], options: str, target: str | None, **settings: Any
) -> "HostProgram":
    """`words` are those after the file, and `settings` are fields of `ProgramSettings`."""
    from workbench.frontends.cuda.flags import split_words
    from workbench.frontends.cuda.includes import read_source
    from workbench.hostcode.building.options import sort_options
    from workbench.hostcode.building.sources import Sources, has_main
    from workbench.hostcode.programs.process import ProgramSettings
    from workbench.hostcode.programs.running import HostProgram

    more = list(takewhile(lambda word: Path(word).suffix in _SOURCE_SUFFIXES, words))
    try:
        chosen = ProgramSettings(arguments=words[len(more) :], is_command=True, **settings)
        card = [] if target is None else [f"--target={target}"]
        sorted_options = sort_options([*split_words(options), *card])
    except WorkbenchError as error:
        raise typer.BadParameter(str(error)) from None
    sources = Sources([*map(read_source, map(Path, more)), read_source(file)], file.parent)
    # Compile first, since a syntax error above main() can hide it from has_main.
    program = HostProgram(sources, sorted_options, chosen)
    if not any(map(has_main, sources.unit(sorted_options.device).sources.values())):
        raise WorkbenchError(
            f"{file} has no main(), so there is nothing to run. To launch its kernels from "
            f"Python: wb.compile(Path({str(file)!r}))."
        )
    return program


def _save_timeline(path: Path, chart: "StreamChart") -> None:
    from workbench.views.streams_plot import plot_streams

    try:
        plot_streams(chart).savefig(path, dpi=180)
    except (OSError, ValueError) as error:
        note(f"the timeline could not be saved as {path}: {error}")
