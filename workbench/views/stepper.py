"""The debugger's controls in a notebook. It uses only what ipywidgets 7.7 and 8 have in common."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets

from workbench.core.errors import WorkbenchError
from workbench.core.findings import Index3
from workbench.debugger.session import Debugger
from workbench.views.across_grids import parts_of
from workbench.views.live import LiveOutput, row
from workbench.views.pages import render
from workbench.views.step_panels import StepPanels
from workbench.views.step_places import StepIndex

_HINT = "Keys: ← and → on the slider"
_SNUG = {"description_width": "initial"}
_OWN_WIDTH = {"width": "auto"}


def show_stepper(debugger: Debugger) -> None:
    if debugger.launches:
        Stepper(debugger).show()
    else:
        print(debugger)


class IndexBoxes:
    """A box for each axis of blockIdx or threadIdx. Those that the launch lacks are hidden."""

    def __init__(self, name: str) -> None:
        self.boxes = [
            ipywidgets.BoundedIntText(description=f"{name}.{axis}", style=_SNUG, layout=_OWN_WIDTH)
            for axis in "xyz"
        ]

    def fit(self, extent: Index3) -> None:
        for box, end in zip(self.boxes, extent, strict=True):
            box.max = end - 1
            box.layout.display = None if end > 1 else "none"

    def choose(self, index: Index3) -> None:
        for box, at in zip(self.boxes, index, strict=True):
            box.value = at

    @property
    def flat(self) -> int:
        extent = [box.max + 1 for box in self.boxes]
        return sum(box.value * math.prod(extent[:axis]) for axis, box in enumerate(self.boxes))


class Stepper:
    """Steps are counted from 1 on the slider, and from 0 everywhere else."""

    def __init__(self, debugger: Debugger) -> None:
        self._debugger, self._panels = debugger, StepPanels()
        self._output = LiveOutput("controls")
        self._is_updating = False
        # None while the thread cannot be stepped.
        self._index: StepIndex | None = None
        # The step that was last chosen. Other threads are matched to it, and not to each other,
        # so the place survives a visit to a thread that never gets there.
        self._chosen: tuple[StepIndex, int] | None = None
        self._stop_step, self._notice = 0, ""
        self.line, self.memory, self.across = (
            ipywidgets.HTML().add_class("wb-panel") for _ in range(3)
        )
        self.status = ipywidgets.HTML().add_class("wb-status")
        self._make_controls()
        self._update(self._go_to_stop)

    def _make_controls(self) -> None:
        launches = [(f"{k}: {found}", k) for k, found in enumerate(self._debugger.launches)]
        self.launch = _menu("launch", launches)
        self.block, self.thread = IndexBoxes("blockIdx"), IndexBoxes("threadIdx")
        self.step = ipywidgets.IntSlider(
            min=1,
            description="step",
            continuous_update=True,
            style=_SNUG,
            layout={"flex": "1 1 16em", "width": "auto"},
        )
        self.variable = _menu("Compare", [])
        self.threads = _menu("across", [("the warp", "warp"), ("the block", "block")])
        self.shows_all = ipywidgets.Checkbox(
            description="Show all cells of shared memory", indent=False, layout=_OWN_WIDTH
        )
        self.back = self._button("◀ Back", "The step before", partial(self._move, -1))
        self.forward = self._button("Forward ▶", "The next step", partial(self._move, 1))
        self.earlier_turn = self._button(
            "Previous time here",
            "The previous time that the thread ran this line",
            partial(self._turn, -1),
        )
        self.later_turn = self._button(
            "Next time here", "The next time that the thread runs this line", partial(self._turn, 1)
        )
        self.to_stop = self._button(
            "Go back there", "The thread and step at which this opened", self._go_to_stop
        )
        self._watch(self._take_step, self.step)
        self._watch(self._change_thread, self.launch, *self.block.boxes, *self.thread.boxes)
        self._watch(lambda: None, self.variable, self.threads, self.shows_all)

    def _button(self, label: str, tooltip: str, action: Callable[[], None]) -> Any:
        button = ipywidgets.Button(description=label, tooltip=tooltip, layout=_OWN_WIDTH)
        button.on_click(lambda _: self._update(action))
        return button

    def _watch(self, action: Callable[[], None], *controls: Any) -> None:
        for control in controls:
            control.observe(lambda _: self._update(action), names="value")

    def _update(self, action: Callable[[], None]) -> None:
        if self._is_updating:  # The action has moved another control.
            return
        self._is_updating = True
        try:
            action()
            self._draw()
        except WorkbenchError as error:
            self._say(str(error))
        finally:
            self._is_updating, self.status.value = False, _HINT

    def _go_to_stop(self) -> None:
        stop = self._debugger.stop
        self.launch.value = stop.launch
        self._fit_launch()
        block, thread = self._debugger.launches[stop.launch].shape.identify(stop.thread)
        self.block.choose(block)
        self.thread.choose(thread)
        steps = self._load().steps
        self._stop_step = stop.step(steps)
        self.step.value = self._stop_step + 1
        self._take_step()
        if steps:
            changed = parts_of(steps.changes(self._stop_step))
            self._offer(next((name for name in self._panels.parts if name in changed), None))

    def _fit_launch(self) -> None:
        shape = self._debugger.launches[self.launch.value].shape
        self.block.fit(shape.grid)
        self.thread.fit(shape.block)

    def _load(self) -> StepIndex:
        shape = self._debugger.launches[self.launch.value].shape
        number = self.block.flat * shape.threads_per_block + self.thread.flat
        self._index, self.status.value = None, "Running…"
        index = StepIndex(self._debugger.steps(self.launch.value, number))
        self._panels.follow(index)
        self._index, self.step.max = index, max(1, len(index.steps))
        return index

    def _offer(self, preferred: str | None) -> None:
        names = self._panels.parts
        self.variable.options = names
        self.variable.value = preferred if preferred in names else next(iter(names), None)

    def _change_thread(self) -> None:
        self._fit_launch()
        index = self._load()
        number, self._notice = index.match(*self._chosen) if self._chosen else (0, "")
        self.step.value = number + 1
        self._offer(self.variable.value)

    def _take_step(self) -> None:
        if self._index:
            self._chosen, self._notice = (self._index, self.step.value - 1), ""

    def _move(self, by: int) -> None:
        self.step.value += by
        self._take_step()

    def _turn(self, by: int) -> None:
        if not (self._index and self._index.steps):
            return
        turns = self._index.turns_like(number := self.step.value - 1)
        if 0 <= (turn := turns.index(number) + by) < len(turns):
            self._move(turns[turn] - number)
        else:
            self._notice = (
                f"This is the thread's {'last' if by > 0 else 'first'} time on this line."
            )

    def _draw(self) -> None:
        if not self._index:
            return
        steps, number, panels = self._index.steps, self.step.value - 1, self._panels
        if not steps:
            self._say(f"{steps.title} runs no line, so there is nothing to step.")
            return
        stop, here = self._debugger.stop, (self.launch.value, steps.number, number)
        is_stop = bool(stop.reason) and here == (stop.launch, stop.thread, self._stop_step)
        panels.shared.shows_all = self.shows_all.value
        self.line.value = panels.line(number, self._notice, is_stop)
        self.memory.value = panels.memory(number)
        self.shows_all.layout.display = None if self.memory.value else "none"
        name = self.variable.value
        self.across.value = panels.across(number, name, self.threads.value) if name else ""

    def _say(self, problem: str) -> None:
        self.line.value = render("step_problem", problem=problem)
        self.memory.value = self.across.value = ""

    def _heading(self) -> str:
        debugger, opened = self._debugger, ""
        if self._index and (steps := self._index.steps):
            opened = f"{steps.title}, at step {self._stop_step + 1}"
        return render("stepper_heading", reason=debugger.stop.reason, opened=opened)

    def show(self) -> None:
        debugger, heading = self._debugger, self._heading()
        notes = render("stepper_notes", notes=debugger.notes)
        panels = (self.line.value, self.memory.value, self.across.value)
        still = render("stepper_still", panels=[heading, *panels, notes])
        choices = [*self.block.boxes, *self.thread.boxes]
        if len(debugger.launches) > 1:
            choices.insert(0, self.launch)
        if debugger.stop.reason:
            choices.append(self.to_stop)
        buttons = row(self.back, self.forward, self.earlier_turn, self.later_turn)
        widgets = [
            ipywidgets.HTML(self._output.hiding_the_still(heading)),
            row(*choices, self.status),
            row(self.step, buttons),
            self.line,
            self.memory,
            row(self.variable, self.threads, self.shows_all).add_class("wb-below"),
            self.across,
            ipywidgets.HTML(notes).add_class("wb-below"),
        ]
        box = ipywidgets.VBox(widgets).add_class("wb-stepper")
        self._output.show([box], {"text/html": still, "text/plain": self._text()})

    def _text(self) -> str:
        try:
            return repr(self._debugger)
        except WorkbenchError as error:
            return str(error)


def _menu(label: str, options: list[Any]) -> Any:
    return ipywidgets.Dropdown(options=options, description=label, style=_SNUG, layout=_OWN_WIDTH)
