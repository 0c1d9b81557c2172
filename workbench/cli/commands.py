"""The `workbench` command. It exits with 0 if all is well, 1 on a failure, 2 on wrong usage."""

from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated

import typer

from workbench.cli import calibration, debugging, exercises, lessons, programs, teaching
from workbench.core.version import __version__
from workbench.core.wording import count

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"cuda-workbench {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Learn CUDA in a notebook, with or without a GPU."""


@app.command()
def lab(
    folder: Annotated[Path, typer.Argument(help="Where your copies go.")] = Path("cuda-lessons"),
    browser: Annotated[bool, typer.Option(help="Open a browser.")] = True,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The first port to try.")] = 8888,
    ip: Annotated[
        str,
        typer.Option(
            parser=lambda text: str(IPv4Address(text)),
            metavar="ADDRESS",
            help="The address to listen on. In a container, 0.0.0.0 lets a published port in.",
        ),
    ] = "127.0.0.1",
    copy_only: Annotated[
        bool, typer.Option("--copy-only", help="Do not start JupyterLab.")
    ] = False,
) -> None:
    """Copy the lessons to a folder of yours, and open the first in JupyterLab.

    Files that are already there are never overwritten.
    """
    with exercises.exiting_on_errors(1):
        copied, kept = lessons.copy_course(folder)
        print(
            f"Lessons are in {folder.resolve()}: "
            f"{count(copied, 'new file')}, {kept} left as they were."
        )
        if not copy_only:
            lessons.start_lab(folder, browser, ip, port)


app.command("list")(exercises.list_exercises)
for _command in (exercises.show, exercises.hint, exercises.check, exercises.validate):
    app.command()(_command)
for _for_teachers in (teaching.handout, teaching.grade, teaching.gradebook, teaching.gradescope):
    app.command(rich_help_panel="Teaching")(_for_teachers)
app.command()(programs.run)
app.command()(debugging.debug)
app.command()(calibration.calibrate)


@app.command()
def doctor() -> None:
    """Say what is installed, run a kernel, and give the command that fixes anything missing."""
    from workbench.cli.doctor import examine

    healthy = True
    for item in examine():
        print(item, flush=True)
        healthy &= item.status != "problem"
    raise typer.Exit(0 if healthy else 1)
