"""One step of a thread as HTML: its line in the source, its variables and its memory."""

from typing import Any

from workbench.debugger.steps import ElementAccess
from workbench.debugger.values import spell
from workbench.views.across_grids import across_grid, parts_of
from workbench.views.pages import render
from workbench.views.shared_grids import SharedWindows
from workbench.views.source_window import MOST_LINES, SourceWindow, listed_lines
from workbench.views.step_places import StepIndex

_MOST_ACCESSES = 6
# About as many characters of a value as fit on a row.
_VALUE_WIDTH = 30


class StepPanels:
    """Draws the steps of the thread that it is told to `follow`.

    Each panel is given the room that the thread's fullest line needs, so stepping moves nothing.
    `parts` names what can be shown across threads.
    """

    def __init__(self) -> None:
        self.shared = SharedWindows()
        self._window = SourceWindow()

    def follow(self, index: StepIndex) -> None:
        self._index = index
        samples = [index.steps[turns[k]] for turns in index.turns.values() for k in (0, -1)]
        named: dict[str, None] = {}
        for is_parameter in (False, True):
            for step in samples:
                parameters = step.parameters
                own = {k: v for k, v in step.variables.items() if (k in parameters) == is_parameter}
                named |= dict.fromkeys(parts_of(own))
        self.parts = list(named)
        self.has_shared = bool(samples and samples[0].shared)
        needs = [
            (
                min(MOST_LINES, len(listed_lines(step.source))),
                len(_access_rows(step.reads, step.writes)),
                sum(map(_rows_for, step.variables.values())),
            )
            for step in samples
        ]
        rows = map(max, zip((1, 1, 1), *needs, strict=True))
        self._room = dict(zip(("source", "accesses", "variables"), rows, strict=True))

    def line(self, number: int, notice: str = "", is_stop: bool = False) -> str:
        """With `is_stop`, this is the step that the debugger was opened to show."""
        steps = self._index.steps
        step, turns = steps[number], self._index.turns_like(number)
        changed, every = steps.changes(number), listed_lines(step.source)
        lines = self._window.around(step.source, step.line)
        return render(
            "step_line",
            title=steps.title,
            step=step,
            number=number + 1,
            total=len(steps),
            turn=turns.index(number) + 1,
            turns=len(turns),
            lines=lines,
            is_windowed=len(lines) < len(every),
            remark=" ".join(filter(None, [notice, steps.remark(number)])),
            is_stop=is_stop or not step.is_finished,
            accesses=_access_rows(step.reads, step.writes),
            variables=[
                (
                    name,
                    spell(value),
                    "changed" if name in changed else "unset" if value is None else "",
                )
                for name, value in step.variables.items()
            ],
            room=self._room,
        )

    def memory(self, number: int) -> str:
        grids = self.shared.grids(self._index.steps, number)
        return render("step_shared", grids=grids) if grids else ""

    def across(self, number: int, name: str, threads: str) -> str:
        steps = self._index.steps
        step = steps[number]
        part = parts_of(step.variables).get(name)
        grid = across_grid(steps, step, part, threads)
        return render("step_across", grid=grid, name=name, line=step.line)


def _rows_for(value: Any) -> int:
    return -(-len(spell(value)) // _VALUE_WIDTH)


def _access_rows(
    reads: list[ElementAccess], writes: list[ElementAccess]
) -> list[tuple[str, str, str]]:
    """Each is a mark, a verb and its object. Many reads never crowd out the writes."""
    rows = []
    for mark, verb, own, others in (
        ("read", "read", reads, writes),
        ("written", "wrote", writes, reads),
    ):
        room = max(_MOST_ACCESSES // 2, _MOST_ACCESSES - len(others))
        shown = own if len(own) <= room else own[: room - 1]
        rows += [(mark, verb, repr(access)) for access in shown]
        if hidden := len(own) - len(shown):
            rows.append((mark, verb, f"{hidden} more"))
    return rows
