"""What the benchmarks share."""

import io
import math
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import median

import torch

import workbench as wb
from workbench.core.sources import SourceFile
from workbench.core.wording import duration
from workbench.hostcode.building.options import sort_options
from workbench.hostcode.building.sources import Sources
from workbench.hostcode.programs.process import ProgramSettings
from workbench.hostcode.programs.running import HostProgram

FOLDER = Path(__file__).parent
COPIED = 2**28


@dataclass(frozen=True)
class Comparison:
    """`target` bounds our time over the peer's. With none, the row is only reported.

    `goal` says the same in other words.
    """

    work: str
    ours: float
    peer: str
    theirs: float
    target: tuple[float, float] | None = None
    unit: Callable[[float], str] = duration
    goal: str = ""

    @property
    def is_met(self) -> bool:
        low, high = self.target or (0, math.inf)
        return low <= self.ours / self.theirs <= high

    def __str__(self) -> str:
        target = ""
        if self.target:
            low, high = self.target
            target = f"{low} to {high}" if low else f"at most {high}"
            target = f"{1 / high:.0f}x faster" if high < 0.1 else target
            target = f"{self.goal or target}: {'met' if self.is_met else 'MISSED'}"
        ratio = self.ours / self.theirs
        shown = f"1/{1 / ratio:,.0f}" if ratio < 0.1 else f"{ratio:.3g}"
        amounts = f"{self.unit(self.ours)} | {self.peer} {self.unit(self.theirs)}"
        return f"| {self.work} | {amounts} | {shown} | {target} |"


def faster_by(work: str, ours: float, peer: str, theirs: float, factor: float) -> Comparison:
    goal = f"{factor}x faster" if factor > 1 else "ahead"
    return Comparison(work, ours, peer, theirs, (0, 1 / factor), goal=goal)


def against_copy(work: str, ours: float, nbytes: int, share: float) -> Comparison:
    """`nbytes` are those that the work must read and write."""
    peer, goal = "its bytes at copy bandwidth", f"{share:.0%} of copy bandwidth"
    return Comparison(work, ours, peer, nbytes / copy_bandwidth(), (0, 1 / share), goal=goal)


@cache
def copy_bandwidth() -> float:
    """Timed as its rivals are."""
    source, destination = torch.rand(2, COPIED, device=wb.device)
    return 2 * source.nbytes / seconds_per_call(partial(destination.copy_, source))[0]


def seconds_per_call(*works: Callable[[], object], calls: int = 20, turns: int = 7) -> list[float]:
    """By the host's clock, for calls back to back and then one wait for the GPU."""

    def run(work: Callable[[], object]) -> None:
        for _ in range(calls):
            work()
        torch.cuda.synchronize()

    totals = median_seconds(*(partial(run, work) for work in works), turns=turns)
    return [total / calls for total in totals]


def median_seconds(*works: Callable[[], object], turns: int) -> list[float]:
    """The works take turns, so that all meet the same machine. One turn beforehand warms up."""
    rows = [[seconds_of(work) for work in works] for _ in range(turns + 1)][1:]
    return [median(column) for column in zip(*rows, strict=True)]


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def gigabytes(amount: float) -> str:
    return f"{amount / 1e9:.2f} GB"


def number_printed_by(program: str, simulates: bool = False) -> float:
    sources, settings = (
        Sources([SourceFile("", program)], FOLDER),
        ProgramSettings(simulates=simulates),
    )
    with redirect_stdout(io.StringIO()) as printed:
        HostProgram(sources, sort_options([]), settings).run()
    return float(printed.getvalue())


def edited(file: str, edit: int) -> str:
    return (FOLDER / file).read_text().replace("EDIT", f"{edit}.0f")


def square_source(edit: int, host_file: str = "") -> str:
    return "".join(edited(file, edit) for file in ("square.cu", host_file) if file)
