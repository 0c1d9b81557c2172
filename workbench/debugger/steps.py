"""One thread's run, as a step for each line."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from workbench.core.devices import WARP_SIZE
from workbench.core.errors import UsageError
from workbench.core.sources import Location, SourceFile
from workbench.core.wording import describe, did_you_mean, listing
from workbench.debugger.arrays import NamedArray
from workbench.debugger.histories import BlockState
from workbench.debugger.recording import CallFrame, Executed
from workbench.debugger.values import decode, spell
from workbench.ptx.program import Instruction
from workbench.ptx.scopes import SourceFunction


class ElementAccess(NamedTuple):
    """A thread reads or writes one element. `index` is flat."""

    array: str
    index: int  # type: ignore[assignment]
    value: Any
    label: str

    def __repr__(self) -> str:
        return f"{self.label} = {spell(self.value)}"


@dataclass(eq=False)
class LineStep:
    """One run of one line by one thread. Its variables and shared memory are those afterwards.

    A line that calls a function of yours has a step on either side of that function's.
    """

    _state: BlockState
    _thread: int
    location: Location
    # The last instruction that was on the line itself, which decides what is in scope.
    _anchor: Executed
    _times: list[int] = field(default_factory=list)

    @property
    def line(self) -> int:
        return self.location.line

    @property
    def source(self) -> SourceFile:
        return self._state.log.launch.code.sources[self.location.path]

    @property
    def text(self) -> str:
        return self.source.line(self.line)

    @property
    def function(self) -> str:
        found = self._state.function_at(self._anchor)
        return found.name if found else self._state.log.launch.name

    @property
    def time(self) -> int:
        """Internal: the place of its last instruction among all of its block's."""
        return self._times[-1]

    @property
    def frame(self) -> tuple[CallFrame, SourceFunction | None]:
        """Internal: equal for the steps of one function at one place in the call tree."""
        return self._anchor.frame, self._state.function_at(self._anchor)

    @property
    def is_test(self) -> bool:
        """Internal: whether a condition on the line chose the thread's way."""
        events = (self._state.log.events[time] for time in self._times)
        return any(one.instruction.predicate and one.frame is self._anchor.frame for one in events)

    @property
    def is_finished(self) -> bool:
        """False if the thread was stopped on this line, or waits there for ever."""
        return not self._state.log.events[self.time].is_attempt

    @cached_property
    def variables(self) -> dict[str, Any]:
        """Arrays are lists, structs are dicts, and what has not been set is None."""
        return self.variables_at(self.time)

    def variables_at(self, time: int) -> dict[str, Any]:
        """Internal: as they were part of the way through the line."""
        state, frame = self._state, self._anchor.frame
        visible = state.visible(self._anchor).items()
        return {name: state.value(frame, found, self._thread, time) for name, found in visible}

    @property
    def parameters(self) -> list[str]:
        """Internal: which of the variables are the function's parameters."""
        return [name for name, v in self._state.visible(self._anchor).items() if v.is_parameter]

    def across(self, name: str, threads: str = "warp") -> list[Any]:
        """A variable's value at this moment in each thread of the "warp" or of the "block"."""
        state, visible = self._state, self._state.visible(self._anchor)
        if threads not in ("warp", "block"):
            raise UsageError(f'threads must be "warp" or "block", not {describe(threads)}.')
        if not isinstance(name, str) or name not in visible:
            known = f"It has {listing(visible) or 'none'}."
            raise UsageError(
                f"Line {self.line} has no variable called {name}. "
                + did_you_mean(str(name), visible, known)
            )
        chosen = range(state.width)
        if threads == "warp":
            chosen = chosen[self._thread - self._thread % WARP_SIZE :][:WARP_SIZE]
        return [state.value(self._anchor.frame, visible[name], one, self.time) for one in chosen]

    @property
    def shared(self) -> dict[str, Any]:
        """Each of the block's shared arrays at this moment, as nested lists."""
        state = self._state
        return {array.name: state.shared(array, self.time) for array in state.shared_arrays}

    @property
    def reads(self) -> list[ElementAccess]:
        return [found for _, _, found in self.accesses(is_write=False)]

    @property
    def writes(self) -> list[ElementAccess]:
        """An atomic counts as a write, of the value that its warps' updates left."""
        return [found for _, _, found in self.accesses(is_write=True)]

    def accesses(self, is_write: bool) -> Iterator[tuple[int, NamedArray, ElementAccess]]:
        """Internal: each with its time and its array."""
        state = self._state
        for time in self._times:
            for transfer in state.log.events[time].transfers:
                if (array := transfer.array) and (transfer.kind != "load") == is_write:
                    for row in np.flatnonzero(transfer.lanes == state.first + self._thread):
                        touched = transfer.data[row], state.were_set(transfer, int(row), time)
                        for access in _elements(array, transfer.places[row], *touched):
                            yield time, array, access

    def __repr__(self) -> str:
        return f"line {self.line}: {self.text.strip()}"


def _elements(array: NamedArray, place: int, data: Any, were_set: Any) -> Iterator[ElementAccess]:
    """An access to part of an element, such as a member of a struct, leaves the rest unset."""
    size = array.element.size
    first, last = map(int, array.indices(np.array([place, place + len(data) - 1])))
    lead = ((place % array.bank.stride if array.bank.stride else place) - array.offset) % size
    whole, is_set = (np.zeros((last + 1 - first) * size, dtype) for dtype in (np.uint8, bool))
    whole[lead : lead + len(data)], is_set[lead : lead + len(data)] = data, were_set
    for at, index in enumerate(range(first, last + 1)):
        value = decode(array.element, whole[at * size :], is_set[at * size :])
        if isinstance(value, dict):
            value = {name: part for name, part in value.items() if part is not None}
        label = array.label(index)
        if isinstance(value, dict) and len(value) == 1:
            ((member, value),) = value.items()
            label = f"{label}.{member}"
        yield ElementAccess(array.name, index, value, label)


def steps_of(state: BlockState, thread: int) -> list[LineStep]:
    steps: list[LineStep] = []
    lane, lanes, is_in = state.first + thread, None, False
    leading: list[int] = []
    seen: set[Instruction] = set()
    own_lines = state.log.launch.build.own_lines
    for time, event in enumerate(state.log.events):
        if event.lanes is not lanes:
            lanes, is_in = event.lanes, lane in event.lanes
        if not is_in:
            continue
        if location := own_lines.get(event.instruction):
            last = steps[-1] if steps else None
            is_same = last and (last.location, last._anchor.frame) == (location, event.frame)
            # A loop that is all on one line has a step for each turn.
            if not is_same or event.instruction in seen:
                steps.append(LineStep(state, thread, location, event, leading))
                leading, seen = [], set()
            steps[-1]._anchor = event
            if not event.is_attempt:
                seen.add(event.instruction)
        (steps[-1]._times if steps else leading).append(time)
    return steps
