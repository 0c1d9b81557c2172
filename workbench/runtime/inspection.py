"""`wb.inspect`: runs something in the simulator and reports on it."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from workbench.analysis.counters import Counters, summary
from workbench.core.announcements import announce
from workbench.core.errors import UsageError
from workbench.core.findings import Finding, one_for_each_bug
from workbench.core.interrupts import interruptible
from workbench.core.wording import count, describe, listing
from workbench.runtime.copies import copy_arrays
from workbench.runtime.launch_options import Analyses, Mode
from workbench.runtime.overrides import Recorder, overriding
from workbench.runtime.records import LaunchRecord, has_errors

if TYPE_CHECKING:
    from workbench.views.pictures import Picture

_MOST_LISTED = 4


@dataclass(frozen=True, kw_only=True, eq=False)
class Report:
    """`outputs` is what the function returned; if that is None, the copies of its arguments."""

    findings: list[Finding]
    counters: Counters
    launches: list[LaunchRecord]
    outputs: Any
    notes: list[str]

    def show(
        self,
        picture: str = "threads",
        *,
        launch: int | None = None,
        block: int | tuple[int, ...] | None = None,
        warp: int | None = None,
        line: int | None = None,
        array: str | None = None,
    ) -> "Picture":
        """Draws one picture of one launch.

        "threads"    which thread touched which element
        "sectors"    a warp's request to global memory, over 32-byte sectors
        "banks"      a warp's request to shared memory, over the banks
        "shared"     a block's shared memory at each barrier
        "lanes"      a warp's active lanes at each instruction
        "fragments"  which lane holds which element of a tensor core's tile
        "pipeline"   a block's asynchronous copies, waits and reads, in order
        "source"     the source, with each line's counters

        By default the launch is the first with an error, or else the first. The other options
        narrow down what is drawn; without them, each picture looks for the most telling place.
        """
        from workbench.views.pictures import draw

        return draw(self, picture, launch, block=block, warp=warp, line=line, array=array)

    @property
    def _headline(self) -> str:
        if not self.launches:
            return "No kernel was launched, so there is nothing to report."
        shown = [str(launch) for launch in self.launches[:_MOST_LISTED]]
        if hidden := len(self.launches) - len(shown):
            shown.append(f"{hidden} more")
        found = count(len(self.findings), "finding") if self.findings else "no findings"
        return f"Simulated {listing(shown)}: {found}."

    @property
    def _figures(self) -> dict[str, str]:
        return summary(self.counters) if self.launches else {}

    def __repr__(self) -> str:
        table = "\n".join(f"  {name:<14} {value}" for name, value in self._figures.items())
        notes = (f"Note: {note}" for note in self.notes)
        return "\n\n".join([self._headline, *map(str, self.findings), table, *notes]).rstrip()

    def _repr_html_(self) -> str:
        from workbench.views.pages import render

        return render("report", headline=self._headline, report=self, figures=self._figures)


@interruptible()
def inspect(function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Report:
    """Calls `function`, or a launch such as `square[4, 256]`, on copies of the arguments.

    Every kernel that it launches is simulated. A kernel's bug is reported, not raised.
    """
    if not callable(function):
        raise UsageError(
            "wb.inspect takes a function or a launch, and then its arguments, as in "
            f"wb.inspect(square[4, 256], x, y, n). The first one was {describe(function)}."
        )
    report = report_on(function, *copy_arrays((arguments, named)), is_for_learner=True)
    sys.stdout.write("".join(launch.printed for launch in report.launches))
    announce(report.findings)
    return report


def report_on(
    function: Callable[..., Any],
    arguments: tuple[Any, ...],
    named: dict[str, Any],
    *,
    is_for_learner: bool = False,
) -> Report:
    """As `inspect`, on the arguments themselves, and printing nothing.

    Only a report that `is_for_learner` has notes on the order of atomics, and estimates.
    """
    analyses = Analyses(counts=True, traces=True, is_thorough=True)
    analyses = replace(analyses, compares_orders=is_for_learner, estimates=is_for_learner)
    recorder = Recorder(analyses, raises=False)
    outputs = call_recorded(recorder, function, arguments, named)
    return Report(
        findings=one_for_each_bug(launch.findings for launch in recorder.launches),
        notes=recorder.notes,
        counters=sum((launch.counters or Counters() for launch in recorder.launches), Counters()),
        launches=recorder.launches,
        outputs=outputs,
    )


def call_recorded(
    recorder: Recorder,
    function: Callable[..., Any],
    arguments: tuple[Any, ...],
    named: dict[str, Any],
) -> Any:
    """Simulates every launch. Gives what the function returns, or else its arguments."""
    try:
        with overriding(forced=Mode.SIMULATED, recorder=recorder):
            returned = function(*arguments, **named)
    except (Exception, KeyboardInterrupt) as error:
        # Python code may well trip over what a faulty kernel left behind.
        if isinstance(error, KeyboardInterrupt) or not any(map(has_errors, recorder.launches)):
            sys.stdout.write("".join(launch.printed for launch in recorder.launches))
            raise
        returned = None
    finally:
        recorder.restore_variables()
    return (*arguments, *named.values()) if returned is None else returned
