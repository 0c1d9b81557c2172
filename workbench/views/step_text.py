"""What the stepper shows, as text for the command line."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from workbench.core.errors import UsageError
from workbench.core.sources import excerpt
from workbench.core.wording import count, did_you_mean, listing
from workbench.debugger.session import Coordinates, Debugger
from workbench.debugger.steps import LineStep
from workbench.debugger.threads import ThreadSteps
from workbench.debugger.values import spell
from workbench.views.across_grids import VariablePart, across_grid, parts_of
from workbench.views.shared_grids import SharedWindows
from workbench.views.step_places import StepIndex
from workbench.views.value_grids import OWN, READ, WRITTEN, GridCell, ValueGrid

_LEADING, _MOST_STEPS, _MOST_LISTED = 12, 40, 12
_SIGNS = {READ: "r", WRITTEN: "w"}
_INDENT = " " * 4


@dataclass(frozen=True)
class Printout:
    """Lists the `steps`, or those on a `line`, and then the thread's state after one of them.

    With neither, it lists those that lead to the debugger's stop.
    """

    steps: range | None = None
    line: int | None = None
    across: str | None = None
    shows_all_shared: bool = False

    def of(
        self,
        debugger: Debugger,
        launch: int | None = None,
        block: Coordinates | None = None,
        thread: Coordinates | None = None,
    ) -> str:
        """What is left out of the thread's place is taken from the stop, within its launch."""
        stop = debugger.stop
        first: tuple[Coordinates, Coordinates] = (0, 0)
        if is_same := launch in (None, stop.launch):
            first = debugger.launches[stop.launch].shape.identify(stop.thread)
        steps = debugger.thread(
            first[0] if block is None else block,
            first[1] if thread is None else thread,
            launch=launch,
        )
        if not steps:
            return f"{steps.title} runs no line, so there is nothing to step."
        at, notice = None, ""
        if is_same and stop.reason and self.steps is None:
            origin = debugger.steps(stop.launch, stop.thread)
            at, notice = StepIndex(steps).match(StepIndex(origin), stop.step(origin))
        shown, at = self._choose(steps, at)
        which = (
            f" (launch {debugger.launches.index(steps.launch)})" if debugger.launches[1:] else ""
        )
        rows = [f"{steps.title}{which}, {count(len(steps), 'step')}:"]
        if notice and self.line is None:
            rows.append(notice)
        rows += [*_listed(steps, shown, at), "", *self._state(steps, at)]
        wanted = len(steps) if self.line is None else len(self._turns(steps))
        if self.steps is None and len(shown) < wanted:
            rows += [
                "",
                f"These are {len(shown)} of {wanted}. --step 1-{len(steps)} prints all steps.",
            ]
        if debugger.launches[1:] and launch is None and not stop.reason:
            rows += ["", f"To step another launch, add --launch N. They are {_launches(debugger)}."]
        return "\n".join([*rows, *(f"Note: {note}" for note in debugger.notes)])

    def _choose(self, steps: ThreadSteps, stop: int | None) -> tuple[Sequence[int], int]:
        """The steps to list, and the one of them whose state is shown."""
        every = range(len(steps))
        if self.steps is not None:
            if not (shown := every[self.steps.start : self.steps.stop]):
                raise UsageError(
                    f"{steps.title} has {count(len(steps), 'step')}, "
                    f"so there is no step {self.steps.start + 1}."
                )
            return shown, shown[-1]
        if self.line is not None:
            turns = self._turns(steps)
            end = max(_MOST_STEPS, turns.index(stop) + 1 if stop in turns else 0)
            some = turns[end - _MOST_STEPS : end]
            return some, stop if stop is not None and stop in some else some[-1]
        if stop is not None:
            return every[max(0, stop - _LEADING) : stop + 1], stop
        shown = every[:_MOST_STEPS]
        # A loop's variable is gone by the end, so it is shown at the last step that has it.
        having = (k for k in reversed(shown) if self.across in parts_of(steps[k].variables, None))
        return shown, next(having, shown[-1]) if self.across else shown[-1]

    def _turns(self, steps: ThreadSteps) -> list[int]:
        if turns := [k for k, step in enumerate(steps.steps) if step.line == self.line]:
            return turns
        lines = sorted({step.line for step in steps.steps})
        nearest = sorted(lines, key=lambda line: abs(line - (self.line or 0)))[:_MOST_LISTED]
        raise UsageError(
            f"{steps.title} has no step on line {self.line}. Try line "
            f"{listing(sorted(nearest), 'or')}."
        )

    def _state(self, steps: ThreadSteps, number: int) -> Iterator[str]:
        step, windows = steps[number], SharedWindows()
        yield f"Variables of {step.function} after step {number + 1}, on line {step.line}:"
        width = max(map(len, step.variables), default=0)
        rows = [f"{name:<{width}}  {spell(value)}" for name, value in step.variables.items()]
        yield from (_INDENT + row for row in rows or ["none"])
        windows.shows_all = self.shows_all_shared
        if grids := windows.grids(steps, number):
            yield "\nShared memory after it (r: read by this step, w: written by it, ?: not set):"
            for grid in grids:
                yield from _grid_rows(grid)
        elif self.shows_all_shared:
            yield "\nThis block uses no shared memory."
        if self.across is not None:
            grid = across_grid(steps, step, _part(step, self.across), "block")
            yield ""
            yield from _grid_rows(grid._replace(detail=f"{grid.detail} (*: this thread)"))


def _launches(debugger: Debugger) -> str:
    named = [f"{k}: {found}" for k, found in enumerate(debugger.launches[:_MOST_LISTED])]
    hidden = len(debugger.launches) - len(named)
    return listing([*named, f"{hidden} more"] if hidden else named)


def _part(step: LineStep, name: str) -> VariablePart:
    if part := parts_of(step.variables, None).get(name):
        return part
    if inner := list(parts_of({k: v for k, v in step.variables.items() if k == name}, 1)):
        raise UsageError(f"{name} holds several values. Pick one, as in `--across '{inner[0]}'`.")
    known = f"It has {listing(step.variables) or 'none'}. Pick another step with --line or --step."
    raise UsageError(
        f"Line {step.line} has no variable called {name}. "
        + did_you_mean(name, parts_of(step.variables), known)
    )


def _listed(steps: ThreadSteps, shown: Sequence[int], marked: int) -> Iterator[str]:
    width = max(len("step"), len(str(len(steps))))
    yield f"  {'step':>{width}}  line"
    for number in shown:
        step = steps[number]
        line = excerpt(step.line, step.source.line(step.line))
        yield f"{'>' if number == marked else ' '} {number + 1:>{width}} {line}"
        gutter, code = line.split("|", 1)
        indent = len(code) - len(code.lstrip()) + len(_INDENT)
        margin = f"{' ' * (width + 3 + len(gutter))}|{' ' * indent}"
        yield from (f"{margin}-> {row}" for row in steps.effects(number))


def _sign(cell: GridCell) -> str:
    letters = "".join(sign for mark, sign in _SIGNS.items() if mark in cell.marks.split())
    return f"({letters})" if letters else "*" if cell.marks.startswith(OWN) else ""


def _grid_rows(grid: ValueGrid) -> Iterator[str]:
    yield f"{grid.title}: {grid.detail}" if grid.detail else f"{grid.title}:"
    rows: list[tuple[str, list[GridCell]]] = []
    for piece in grid.pieces:
        if piece.is_strip:
            # In plain text, a row of indices would look like a row of values.
            ends = " to ".join(dict.fromkeys([piece.columns[0], piece.columns[-1]]))
            rows.append((f"{ends}:" if ends else "", piece.rows[0][1]))
        else:
            rows += [(piece.corner, list(map(GridCell, piece.columns))), *piece.rows]
    side, width = max(len(label) for label, _ in rows), grid.width
    room = max(len(_sign(cell)) for _, cells in rows for cell in cells)
    for label, cells in rows:
        text = " ".join(f"{cell.text:>{width}}{_sign(cell):<{room}}" for cell in cells)
        yield f"{_INDENT}{label:>{side}}  {text}".rstrip()
