"""The steps of one thread, as a sequence and as text."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, overload

from workbench.core.findings import Finding, Index3
from workbench.core.sources import excerpt
from workbench.core.wording import coordinates, count
from workbench.debugger.launches import KeptLaunch
from workbench.debugger.provenance import assignments
from workbench.debugger.steps import ElementAccess, LineStep
from workbench.debugger.values import spell

_MOST_PRINTED, _MOST_ACCESSES = 60, 8
_INDENT = " " * 12
CUT = "The recording stops here, at its limit. To see the rest, try a smaller input."


@dataclass(frozen=True, eq=False, repr=False)
class ThreadSteps(Sequence[LineStep]):
    """One step for each line that a thread ran. With `is_cut`, it went on past the last."""

    launch: KeptLaunch
    number: int
    steps: list[LineStep]
    is_cut: bool
    opener: Callable[[], Any]

    def __len__(self) -> int:
        return len(self.steps)

    @overload
    def __getitem__(self, index: int) -> LineStep: ...
    @overload
    def __getitem__(self, index: slice) -> list[LineStep]: ...
    def __getitem__(self, index: int | slice) -> LineStep | list[LineStep]:
        return self.steps[index]

    @property
    def block(self) -> Index3:
        return self.launch.shape.identify(self.number)[0]

    @property
    def thread(self) -> Index3:
        return self.launch.shape.identify(self.number)[1]

    @property
    def title(self) -> str:
        return (
            f"Thread {coordinates(self.thread)} of block {coordinates(self.block)} in {self.launch}"
        )

    def step_of(self, finding: Finding) -> int:
        """The step at which this thread met a bug."""
        on_line = [k for k, step in enumerate(self.steps) if step.line == finding.line]
        if not on_line or not (self.is_cut or self.steps[-1].is_finished):
            return max(0, len(self.steps) - 1)
        sides = [side.place for side in finding.accesses if side.thread == self.number]
        for number in on_line:
            for is_write in (False, True):
                for _, array, access in self.steps[number].accesses(is_write):
                    touched = array.name, access.index
                    if any(touched == (at.array, at.offset // array.element.size) for at in sides):
                        return number
        return on_line[-1 if finding.kind == "timeout" else 0]

    def changes(self, number: int) -> dict[str, Any]:
        """The variables that a step set, or brought into scope with a value."""
        step = self.steps[number]
        earlier = (self.steps[k] for k in range(number - 1, -1, -1))
        before = next((found for found in earlier if found.frame == step.frame), None)
        was = before.variables if before else {}
        return {
            name: value
            for name, value in step.variables.items()
            # As text, since NaN differs from itself.
            if value is not None and repr(value) != repr(was.get(name))
        }

    def remark(self, number: int) -> str:
        """Why the thread goes no further than this step, if that is not the kernel's end."""
        if number + 1 < len(self.steps):
            return ""
        if self.is_cut:
            return CUT
        return "" if self.steps[number].is_finished else "The thread gets no further than this."

    def text(self, shown: range, marked: int | None = None) -> str:
        rows = [f"{self.title}, {count(len(self.steps), 'step')}:"]
        if shown.start:
            rows.append(f"    ... {count(shown.start, 'earlier step')}")
        for number in shown:
            step = self.steps[number]
            line = excerpt(step.line, step.text)
            rows.append(f"{'>' if number == marked else ' '}{line}")
            rows += [_INDENT + row for row in self.effects(number)]
        if later := len(self.steps) - shown.stop:
            rows.append(f"    ... {count(later, 'more step')}")
        return "\n".join(rows)

    def effects(self, number: int) -> Iterator[str]:
        """Internal: what a step read, wrote and set, as rows of text."""
        step = self.steps[number]
        if step.reads:
            yield f"read {accesses_text(step.reads)}"
        if step.writes:
            yield f"wrote {accesses_text(step.writes)}"
        written = {access.array for access in step.writes}
        if changed := {k: v for k, v in self.changes(number).items() if k not in written}:
            yield assignments(changed)
        if remark := self.remark(number):
            yield remark

    def __repr__(self) -> str:
        return self.text(range(min(len(self.steps), _MOST_PRINTED)))

    def _ipython_display_(self) -> None:
        self.opener()._ipython_display_()


def accesses_text(accesses: Sequence[ElementAccess]) -> str:
    shown = [f"{found.label} = {spell(found.value)}" for found in accesses[:_MOST_ACCESSES]]
    hidden = len(accesses) - len(shown)
    return ", ".join(shown) + (f" and {hidden} more" if hidden else "")
