"""One step of a thread as HTML: its line in the source, its variables and its memory."""

from itertools import chain
from typing import NamedTuple

from workbench.debugger.steps import ElementAccess, LineStep
from workbench.debugger.values import spell
from workbench.views.across_grids import across_grid, parts_of
from workbench.views.pages import render
from workbench.views.shared_grids import SharedWindows
from workbench.views.source_window import MOST_LINES, SourceWindow, listed_lines
from workbench.views.step_places import SourceLine, StepIndex

_PANELS = ("source", "accesses", "variables")
_MOST_ACCESSES = 6
# About as many characters of a value as fit on a row.
_VALUE_WIDTH = 30


class _LineNeeds(NamedTuple):
    """The rows that a line fills in each panel. `own_parts` leaves out the parameters."""

    rows: dict[str, int]
    parts: list[str]
    own_parts: list[str]


def _needs_of(step: LineStep, is_cpp: bool) -> _LineNeeds:
    rows = (
        min(MOST_LINES, len(listed_lines(step.source, is_cpp))),
        len(_access_rows(step.reads, step.writes)),
        sum(-(-len(spell(value)) // _VALUE_WIDTH) for value in step.variables.values()),
    )
    parts, parameters = parts_of(step.variables), step.parameters
    own = [name for name, part in parts.items() if part.name not in parameters]
    return _LineNeeds(dict(zip(_PANELS, rows, strict=True)), list(parts), own)


class StepPanels:
    """Draws the steps of the thread that it is told to `follow`.

    Each panel is given the room that the fullest line needs, so stepping moves nothing.
    `parts` names what can be shown across threads.
    """

    _index: StepIndex

    def __init__(self) -> None:
        self.shared = SharedWindows()
        self._window = SourceWindow()
        self._needs: dict[tuple[SourceLine, int], _LineNeeds] = {}

    def follow(self, index: StepIndex) -> None:
        if not self._needs or index.steps.launch is not self._index.steps.launch:
            self._needs = {}
        self._index, is_cpp = index, index.steps.launch.language.is_cpp
        # A line's first and last turns stand for it, in all threads. They are visited in order,
        # since going back and forth through a long recording is slow.
        samples = {(line, k): turns[k] for line, turns in index.turns.items() for k in (0, -1)}
        for sample in sorted(samples.keys() - self._needs.keys(), key=samples.__getitem__):
            self._needs[sample] = _needs_of(index.steps[samples[sample]], is_cpp)
        needs = [self._needs[sample] for sample in samples]
        names = chain(*(one.own_parts for one in needs), *(one.parts for one in needs))
        self.parts = list(dict.fromkeys(names))
        self._room = {
            panel: max([1, *(one.rows[panel] for one in self._needs.values())]) for panel in _PANELS
        }

    def line(self, number: int, notice: str = "", is_stop: bool = False) -> str:
        """With `is_stop`, this is the step that the debugger was opened to show."""
        steps = self._index.steps
        is_cpp = steps.launch.language.is_cpp
        step, turns = steps[number], self._index.turns_like(number)
        changed, every = steps.changes(number), listed_lines(step.source, is_cpp)
        lines = self._window.around(step.source, is_cpp, step.line)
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
