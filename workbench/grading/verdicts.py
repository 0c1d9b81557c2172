"""What an answer earned, and what to look at next."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from workbench.core.errors import Diagnostic, UsageError
from workbench.core.findings import Finding
from workbench.grading.budgets import Reading
from workbench.grading.settings import Sizes

if TYPE_CHECKING:
    from workbench.debugger.session import Debugger
    from workbench.measure.diagnosis.diagnosis import Diagnosis
    from workbench.measure.verdicts import WrongResult
    from workbench.runtime.inspection import Report
    from workbench.views.pictures import Picture

State = Literal["passed", "failed", "not reached"]
NOT_COMPILED, NOT_SIMULATED = "compile", "simulator"


@dataclass(frozen=True)
class VerdictStep:
    name: str
    weight: int
    state: State

    @property
    def points(self) -> int:
        return self.weight if self.state == "passed" else 0

    @property
    def tally(self) -> str:
        return f"{self.points} of {self.weight}" if self.weight else "required"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Verdict:
    """True if all three steps passed. `sizes` are those of the case that `report` is about.

    Every field but `exercise`, `findings` and `sizes` is internal. `reasons` name the failures,
    as in `// Fails: race.`, and `gpu_run` describes the full-size run on a GPU.
    `diagnostics` are the compiler's, if the answer did not compile.
    """

    exercise: str
    steps: tuple[VerdictStep, ...]
    reasons: tuple[str, ...] = ()
    message: str = ""
    findings: tuple[Finding, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    sizes: Sizes = field(default_factory=dict)
    readings: tuple[Reading, ...] = ()
    notes: tuple[str, ...] = ()
    most_steps: int = 0
    gpu_run: str = ""
    next_moves: tuple[str, ...] = ()
    make_report: Callable[[], "Report"] | None = None
    make_debugger: Callable[[], "Debugger"] | None = None
    mismatch: "WrongResult | None" = None
    diagnosis: "Diagnosis | None" = None

    @property
    def points(self) -> int:
        return sum(step.points for step in self.steps)

    @property
    def score(self) -> float:
        """From 0 to 1."""
        return self.points / 100

    @property
    def passed(self) -> bool:
        return all(step.state == "passed" for step in self.steps)

    def __bool__(self) -> bool:
        return self.passed

    @cached_property
    def report(self) -> "Report":
        """A `wb.inspect` report of the failing case, or else of the counted one."""
        if self.make_report is None:
            raise UsageError(f"The answer did not run, so there is no report. {self.obstacle}")
        return self.make_report()

    def debug(self) -> "Debugger":
        """The debugger on the same case as `report`, at the thread and line that went wrong."""
        if self.make_debugger is None:
            raise UsageError(
                f"The answer did not run, so there is nothing to step. {self.obstacle}"
            )
        return self.diagnosis.debugger if self.diagnosis else self.make_debugger()

    def show(self, picture: str | None = None) -> "Picture":
        """The picture that best explains the verdict.

        With "inputs", those that the first wrong element came from, and those that it should have.
        """
        from workbench.grading.illustration import illustrate
        from workbench.views.inputs_plot import named_picture
        from workbench.views.mismatch_plot import plot_mismatch
        from workbench.views.tables import Table

        if self.make_report is None:
            title = f"{self.exercise}: the answer did not run, so there is no picture yet."
            return Table(title=title, reading=self.obstacle)
        if picture is not None:
            return named_picture(picture, self.diagnosis)
        if self.mismatch:
            return plot_mismatch(self.mismatch)
        return illustrate(self.report, self.readings, self.findings)

    @property
    def obstacle(self) -> str:
        """Internal: what kept the answer from running, and what to do next."""
        errors = (found for found in self.diagnostics if found.severity == "error")
        if (first := next(errors, None)) and first.line:
            cause = f"It does not compile: line {first.line}: {first.message.rstrip('.')}."
        elif NOT_COMPILED in self.reasons or self.diagnostics:
            cause = "It does not compile, and the verdict says why."
        elif NOT_SIMULATED in self.reasons:
            cause = "The simulator cannot run it, and the verdict says why."
        else:
            cause = f"It cannot be launched. {self.message}"
        return f"{cause}\nFix that, and run the answer's cell again."

    @property
    def headline(self) -> str:
        return f"{self.exercise}: {'passed' if self.passed else 'not yet'}, {self.points} of 100."

    def __repr__(self) -> str:
        steps = (f"  {step.name:<14} {step.state:<12} {step.tally}" for step in self.steps)
        readings = (f"  {'ok  ' if found.is_met else 'MISS'} {found}" for found in self.readings)
        parts = [
            "\n".join([self.headline, *steps]),
            self.message,
            "\n".join(readings),
            self.gpu_run,
            *self.notes,
            "\n".join(self.next_moves),
        ]
        return "\n\n".join(filter(None, parts))

    def _repr_html_(self) -> str:
        from workbench.views.pages import render

        is_drawn = self.diagnosis and self.diagnosis.strays
        picture = self.show("inputs").forms()["text/html"] if is_drawn else ""
        return render("verdict", verdict=self, picture=picture)
