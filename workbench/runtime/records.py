"""The record that a launch returns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from workbench.analysis.counters import Counters
from workbench.analysis.timing.estimates import Estimate
from workbench.analysis.trace import Trace
from workbench.core.devices import LaunchShape
from workbench.core.findings import Finding, Index3
from workbench.core.tallies import Tally
from workbench.debugger.launches import KeptLaunch

SIMULATOR = "simulator"


class Effort(NamedTuple):
    """What a simulated launch took, for predicting larger ones."""

    thread_instructions: int = 0
    steps: int = 0
    work: int = 0


@dataclass(frozen=True, kw_only=True)
class LaunchRecord:
    """One launch. `ran_on` is "simulator" or the GPU's name.

    `shape`, `notes`, `lacked_guard`, `is_sampled`, `trace`, `effort`, `estimate` and `kept` are
    internal, and so is `intended_races`, which has those of the notes that are about one. So is
    `is_cut`, which says that it was run only far enough for an estimate.
    """

    kernel: str
    shape: LaunchShape
    ran_on: str
    findings: tuple[Finding, ...] = ()
    printed: str = ""
    notes: tuple[str, ...] = ()
    intended_races: tuple[str, ...] = ()
    lacked_guard: bool = False
    is_sampled: bool = False
    counters: Counters | None = None
    trace: Trace | None = None
    effort: Effort = field(default_factory=Effort)
    kept: KeptLaunch | None = None
    estimate: Estimate | None = None
    is_cut: bool = False

    @property
    def grid(self) -> Index3:
        return self.shape.grid

    @property
    def block(self) -> Index3:
        return self.shape.block

    def __repr__(self) -> str:
        return f"{self.kernel}{self.shape}"


# A record with no findings yet, and the tallies that they are to be made from.
Outcome = tuple[LaunchRecord, list[Tally]]


def has_errors(launch: LaunchRecord) -> bool:
    return any(finding.severity == "error" for finding in launch.findings)


def has_timed_out(launch: LaunchRecord) -> bool:
    return any(finding.kind == "timeout" for finding in launch.findings)


def counted_work(launches: Iterable[LaunchRecord]) -> int:
    """What simulating them cost, in units of about 5 microseconds. No clock goes into it."""
    return sum(launch.effort.work for launch in launches)


def simulated_work(launches: Iterable[LaunchRecord]) -> int:
    return sum(launch.effort.thread_instructions for launch in launches)
