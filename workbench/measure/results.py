"""What `wb.check` returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, cast

from workbench.core.findings import Finding
from workbench.core.shell import cell_number, current_shell
from workbench.core.wording import listing
from workbench.debugger.session import Debugger
from workbench.measure.diagnosis.diagnosis import Diagnosis
from workbench.measure.verdicts import WrongResult
from workbench.runtime.records import SIMULATOR

if TYPE_CHECKING:
    from workbench.views.pictures import Picture


@dataclass(frozen=True, kw_only=True, eq=False)
class CheckResult:
    """True if the check passed. `ran_on` names the simulator, the GPU, or both.

    It is not `complete` if the default sizes had to stop short of several blocks and tiles.
    """

    passed: bool
    complete: bool
    sizes: list[int]
    seed: int
    ran_on: list[str]
    failing_size: int | None
    message: str
    findings: list[Finding]
    notes: list[str]
    _mismatch: WrongResult | None
    _diagnosis: Diagnosis | None
    _make_debugger: Callable[[], Debugger]
    _printed_in_cell: list[int | None] = field(default_factory=list)

    def __bool__(self) -> bool:
        return self.passed

    def debug(self) -> Debugger:
        """The debugger, at the thread and line that went wrong if the check failed."""
        if errors := [found for found in self.findings if found.severity == "error"]:
            return cast(Debugger, errors[0].debug())
        return self._diagnosis.debugger if self._diagnosis else self._make_debugger()

    def show(self, picture: str | None = None) -> "Picture":
        """Draws which elements are wrong, at the largest size that failed.

        With "inputs", those that the first wrong element came from, and those that it should have.
        """
        from workbench.views.inputs_plot import named_picture
        from workbench.views.mismatch_plot import plot_mismatch
        from workbench.views.tables import Table

        if picture is not None:
            return named_picture(picture, self._diagnosis)
        if self._mismatch is None:
            has_passed = self.passed and self.complete
            reason = "The check passed" if has_passed else "It did not fail on its values"
            # Not an error, since the cell that draws a bug is run again once that is fixed.
            advice = 'To see what the threads did, use wb.inspect(...).show("threads").'
            return Table(title=f"{reason}, so there are no wrong elements to draw.", reading=advice)
        return plot_mismatch(self._mismatch)

    @property
    def _headline(self) -> str:
        if not self.complete:
            return f"Partly checked: the results match, but only up to n = {max(self.sizes)}."
        if self.passed:
            return "Passed: the results match the reference."
        return f"Failed at n = {self.failing_size}, the smallest size that fails:"

    @property
    def _footer(self) -> str:
        places = ["in the simulator" if name == SIMULATOR else f"on {name}" for name in self.ran_on]
        ran = f"; ran {listing(places)}" if places else ""
        footer = f"Sizes tried: {', '.join(map(str, self.sizes))} (seed {self.seed}{ran})."
        return (
            f"{footer} To step through it, call .debug() on this result."
            if self._diagnosis
            else footer
        )

    @property
    def _has_strays(self) -> bool:
        return bool(self._diagnosis and self._diagnosis.strays)

    @property
    def _warnings(self) -> list[str]:
        return [str(found) for found in self.findings if found.severity == "warning"]

    def __repr__(self) -> str:
        lines = filter(None, [self._headline, self.message, *self._warnings, self._footer])
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])

    def _repr_html_(self) -> str:
        from workbench.views.pages import render

        return render(
            "check",
            result=self,
            headline=self._headline,
            warnings=self._warnings,
            footer=self._footer,
            picture=self.show("inputs").forms()["text/html"] if self._has_strays else "",
        )

    def _print(self) -> None:
        """A failure must be seen even when the result is thrown away, and only once when not."""
        print(self)
        if self._has_strays and hasattr(current_shell(), "kernel"):
            from IPython.display import display

            display(self.show("inputs"))
        self._printed_in_cell.append(cell_number())

    def _ipython_display_(self) -> None:
        from IPython.display import display

        if not (self._printed_in_cell and self._printed_in_cell.pop() == cell_number()):
            display({"text/plain": repr(self), "text/html": self._repr_html_()}, raw=True)
