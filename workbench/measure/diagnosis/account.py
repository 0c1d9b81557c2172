"""An explanation as it is put together: its sentences, and the thread and line that it blames."""

import re
from typing import Any

from workbench.core.sources import Location, excerpt, place
from workbench.core.wording import coordinates
from workbench.debugger.launches import KeptLaunch
from workbench.debugger.provenance import assignments
from workbench.debugger.session import Debugger, Stop
from workbench.debugger.slicing import SliceEvent
from workbench.debugger.steps import LineStep

_MOST_VARIABLES = 6
_SUBSCRIPTS = r"((?:\[(?:[^][]|\[[^][]*\])*\])+)"


def line_name(launch: KeptLaunch, location: Location | None) -> str:
    if location is None:
        return "a line of a library"
    return place(launch.code.sources[location.path].name, location.line)


def _index_variables(step: LineStep, variables: dict[str, Any], array: str) -> str:
    """As ", with i = 3, n = 8": the integers in the array's index, and then the thread's own."""
    text = step.text.partition("//")[0]
    subscripts = re.findall(rf"\b{re.escape(array)}{_SUBSCRIPTS}", text) if array else []
    words = set(re.findall(r"\w+", " ".join(subscripts) or text))
    integers = [name for name, value in variables.items() if type(value) is int]
    own = [name for name in integers if name not in step.parameters]
    chosen = [*(n for n in own if n in words), *(n for n in integers if n in words), *reversed(own)]
    kept = list(dict.fromkeys(chosen))[:_MOST_VARIABLES]
    shown = [name for name in (*own, *integers) if name in kept]
    return f", with {assignments({name: variables[name] for name in shown})}" if shown else ""


class Account:
    """`line` is the latest to be blamed, and `stop` the latest step to be visited."""

    def __init__(self, debugger: Debugger) -> None:
        self.debugger = debugger
        self.rows: list[str] = []
        self.sentences: list[str] = []
        self.line: int | None = None
        self.stop = Stop()

    def say(self, *sentences: str) -> None:
        self.rows += sentences
        self.sentences += sentences

    def blame(self, launch: KeptLaunch, location: Location | None, sentence: str = "") -> None:
        """Quotes the line, after the sentence."""
        if sentence:
            self.rows.append(f"{sentence}:" if sentence[-1] not in ".?" else sentence)
            self.sentences.append(f"{sentence}." if sentence[-1] not in ".?" else sentence)
        if location:
            self.line, source = location.line, launch.code.sources[location.path]
            self.rows.append(excerpt(location.line, source.line(location.line)))

    def steps(self, launch: KeptLaunch, thread: int) -> list[LineStep]:
        return self.debugger.steps(self.debugger.launches.index(launch), thread).steps

    def visit_step(
        self, launch: KeptLaunch, thread: int, position: int, variables: str | None = None
    ) -> str:
        """Gives "thread 5 of block 0, with i = 5"."""
        self.stop = Stop(self.debugger.launches.index(launch), thread, lambda _: position)
        if variables is None:
            step = self.steps(launch, thread)[position]
            variables = _index_variables(step, step.variables, "")
        block, within = map(coordinates, launch.shape.identify(thread))
        return f"thread {within} of block {block}{variables}"

    def visit(self, access: SliceEvent, is_write: bool = False) -> str:
        """The same, for the first lane of a read or a shuffle, or for the last of a write."""
        row, cohort = -1 if is_write else 0, access.event.frame.cohort
        thread, array = int(cohort.threads(access.lanes[row])), access.array
        steps, location = self.steps(cohort.launch, thread), access.event.location
        on_line = [(k, step.time) for k, step in enumerate(steps) if step.location == location]
        touched = array and (array.name, int(array.indices(access.places[row])))
        moments = [
            (position, time)
            for position, _ in on_line
            for time, _, element in steps[position].accesses(is_write)
            if (element.array, element.index) == touched
        ]
        if not on_line:
            return self.visit_step(cohort.launch, thread, 0, "")
        position, time = (moments or on_line)[row]
        step = steps[position]
        variables = _index_variables(step, step.variables_at(time), array.name if array else "")
        return self.visit_step(cohort.launch, thread, position, variables)

    def tell_store(self, store: SliceEvent, element: str) -> None:
        launch, location = store.event.frame.cohort.launch, store.event.location
        has_several = len({found.name for found in self.debugger.launches}) > 1
        where = f"{f'in {launch.name} ' if has_several else ''}on {line_name(launch, location)}"
        thread = self.visit(store, is_write=True)
        self.blame(launch, location, f"{element} was written {where}, by {thread}")
