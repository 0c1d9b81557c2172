"""The account of a wrong element that a failed check or exercise gives."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from workbench.core.errors import CompileError, SimulatorLimit
from workbench.core.sources import Location
from workbench.debugger.launches import KeptLaunch
from workbench.debugger.session import Debugger, Stop
from workbench.debugger.slicing import SliceEvent
from workbench.debugger.threads import ThreadSteps
from workbench.measure.diagnosis import wording
from workbench.measure.diagnosis.evidence import WrongRun, element_label, place_element
from workbench.measure.diagnosis.facts import Facts, Stray
from workbench.measure.diagnosis.gaps import Gap, find_gap, line_that_touches
from workbench.measure.diagnosis.inquiry import Inquiry

_MOST_STRAYS = 2


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """`line` is the one most to blame, and `debugger` opens there. `strays` can be drawn."""

    element: str
    text: str
    line: int | None
    facts: Facts
    debugger: Debugger

    @property
    def strays(self) -> list[Stray]:
        return [] if self.facts.is_stored_amiss else self.facts.strays[:_MOST_STRAYS]


def diagnose(run: WrongRun) -> Diagnosis | None:
    """None if the element cannot be traced to a kernel."""
    assert run.failing.wrong is not None
    if run.failing.actual.is_complex():
        return None
    index = int(run.failing.wrong.nonzero()[0])
    if not (element := place_element(run.debugger, run.failing, index)):
        return None
    try:
        return _Account(Inquiry(run, index, element)).diagnosis()
    except (SimulatorLimit, CompileError):  # The -G build may need what the other does not.
        return None


class _Account:
    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry, self._debugger, self._facts = inquiry, inquiry.run.debugger, inquiry.facts()
        failing = inquiry.run.failing
        self._label: Callable[[int], str] = partial(
            element_label, failing.name, failing.actual.shape
        )
        self._element = self._label(inquiry.index)
        self._rows: list[str] = []
        self._quoted: set[tuple[object, Location]] = set()
        self._line: int | None = None
        self._stop = Stop()

    def diagnosis(self) -> Diagnosis | None:
        facts, traced = self._facts, self._inquiry.traced
        if traced.events:
            self._tell_writer()
        elif not traced.is_partial:
            self._tell_unwritten()
        unread = (stray for stray in facts.strays[:_MOST_STRAYS] if stray.unread.size)
        self._rows += [wording.unread_sentence(stray.tensor, stray.unread) for stray in unread]
        self._rows += map(wording.axis_sentence, facts.axes)
        if facts.axes:
            self._line = facts.axes[0].location.line
        if not self._rows:
            return None
        stop = self._stop._replace(reason=" ".join(r for r in self._rows if not r.startswith(" ")))
        text = "\n".join(self._rows)
        return Diagnosis(self._element, text, self._line, facts, self._debugger.at(stop))

    def _quote(self, launch: KeptLaunch, location: Location) -> None:
        if (launch.code, location) not in self._quoted:
            self._quoted.add((launch.code, location))
            self._rows.append(wording.quoted(launch, location))

    def _visit(self, access: SliceEvent, is_write: bool) -> tuple[str, str]:
        """Points at an access. Gives its thread's name, and that thread's index variables."""
        event, row = access.event, -1 if is_write else 0
        launch, thread = (
            event.frame.cohort.launch,
            int(event.frame.cohort.threads(access.lanes[row])),
        )
        number, name = self._debugger.launches.index(launch), wording.thread_name(launch, thread)
        self._line = event.location.line if event.location else None
        self._stop = Stop(number, thread)
        steps = self._debugger.steps(number, thread)
        array = access.transfer.array if access.transfer else None
        touched = array and (array.name, int(array.indices(access.places[row])))
        found = [
            (position, time)
            for position, step in enumerate(steps)
            if step.line == self._line
            for time, _, element in step.accesses(is_write)
            if (element.array, element.index) == touched
        ]
        on_line = [(k, step.time) for k, step in enumerate(steps) if step.line == self._line]
        if not (found := found or on_line):
            return name, ""
        position, time = found[row]
        self._stop = Stop(number, thread, lambda _: position)
        step = steps[position]
        return name, wording.index_variables(
            step, step.variables_at(time), array.name if array else ""
        )

    def _tell_store(self, store: SliceEvent, element: str) -> None:
        launch, location = store.event.frame.cohort.launch, store.event.location
        thread, variables = self._visit(store, is_write=True)
        kernel = f" in {launch.name}" if len({k.name for k in self._debugger.launches}) > 1 else ""
        line = wording.line_name(launch, location)
        self._rows.append(f"{element} was written{kernel} on {line}, by {thread}{variables}:")
        if location:
            self._quote(launch, location)

    def _tell_writer(self) -> None:
        facts, element = self._facts, self._element
        self._tell_store(self._inquiry.traced.events[0], element)
        if facts.is_stored_amiss and facts.belongs_to is not None:
            owner = self._label(facts.belongs_to)
            self._rows.append(
                f"That is the right value for {owner}. Is it stored in the wrong place?"
            )
        elif facts.strays:
            self._tell_stray(facts.strays[0])
            for stray in facts.strays[1:_MOST_STRAYS]:
                self._rows.append(next(wording.stray_sentences(element, stray)))
        elif sentence := wording.arithmetic_sentence(element, facts):
            self._rows.append(sentence)
            if facts.suspects:
                self._line = facts.suspects[0][1].line

    def _blame(self, launch: KeptLaunch, location: Location, sentence: str) -> None:
        self._rows.append(sentence)
        self._line = location.line
        self._quote(launch, location)

    def _tell_stray(self, stray: Stray) -> None:
        self._rows += wording.stray_sentences(self._element, stray)
        if stray.dead_end and (event := stray.dead_end.condition) and event.location:
            self._visit(SliceEvent(event, stray.dead_end.lanes, None, None), is_write=False)
            self._quote(event.frame.cohort.launch, event.location)
        elif stray.read and (location := stray.read.event.location):
            launch, was = stray.read.event.frame.cohort.launch, (self._stop[:2], self._line)
            thread, variables = self._visit(stray.read, is_write=False)
            if was != (self._stop[:2], self._line):
                self._quoted.discard((launch.code, location))
                self._blame(launch, location, f"That was in {thread}{variables}:")
        elif load := line_that_touches(self._debugger, stray.tensor.arrays[0], "load"):
            self._blame(
                *load, f"{stray.tensor.name} is meant to be read on {wording.line_name(*load)}:"
            )

    def _tell_unwritten(self) -> None:
        array, index = self._inquiry.element
        if not self._inquiry.tracer.has_everything:
            return
        if gap := find_gap(self._inquiry.tracer.logs, array, index):
            self._rows.append(f"No thread wrote {self._element}.")
            if not self._tell_indices(gap):
                nearest = array.label(int(array.indices(gap.nearest.places[0])))
                self._tell_store(gap.nearest, f"The nearest, {nearest},")
            return
        sentence = f"No thread wrote to {array.name} at all."
        if store := line_that_touches(self._debugger, array, "store"):
            self._blame(*store, f"{sentence} Why does none get to {wording.line_name(*store)}?")
        else:
            self._rows.append(sentence)

    def _tell_indices(self, gap: Gap) -> bool:
        """False if the threads' indices do not account for it."""
        launch, wanted = gap.nearest.event.frame.cohort.launch, wording.wanted_indices(gap.indices)
        if gap.thread is not None:
            number = self._debugger.launches.index(launch)
            steps = self._debugger.steps(number, gap.thread)
            tests = [k for k, step in enumerate(steps) if step.is_test]
            if not tests or any(step.writes for step in steps[tests[-1] :]):
                return False
            thread, step = wording.thread_name(launch, gap.thread), steps[tests[-1]]
            variables = wording.index_variables(step, step.variables, "")
            line = wording.line_name(launch, step.location)
            self._blame(
                launch, step.location, f"It falls to {thread}, which {line} turns away{variables}:"
            )
            self._stop = Stop(number, gap.thread, lambda _: tests[-1])
            return True
        unreached = [found for found in gap.indices if not found.is_reached]
        mixed = [found for found in gap.indices if gap.indices[1:] and len(found.variable.axes) > 1]
        if not (unreached or len(mixed) == 1):
            return False
        self._visit(gap.nearest, is_write=True)
        culprit = (unreached or mixed)[0]
        location = culprit.variable.instruction.locations[0]
        line = wording.line_name(launch, location)
        sentence = f"No thread has both {wanted}, and {line} mixes two axes:"
        self._blame(
            launch, location, wording.unreached_sentence(launch, culprit) if unreached else sentence
        )
        self._stop = self._stop._replace(step=partial(ThreadSteps.first_on, line=location.line))
        return True
