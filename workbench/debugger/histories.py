"""What one block's variables and shared memory held at any moment of its recording."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any

import numpy as np

from workbench.backends.interpreter.paging import lazy_zeros
from workbench.backends.interpreter.values import Value
from workbench.core.datatypes import Array
from workbench.debugger.arrays import Bank, NamedArray
from workbench.debugger.recording import CallFrame, Executed, Log, Transfer
from workbench.debugger.values import OPTIMISED_AWAY, decode
from workbench.ptx.scopes import DebugVariable, SourceFunction

_REGISTER_BYTES = 8
_FLAGS = np.dtype(bool)


class History:
    """Bytes that change. It moves between moments by making or undoing the changes between them."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._changes: list[tuple[int, Value, Value]] = []
        self._undoing: list[tuple[Value, Value]] = []
        self._state: tuple[Value, Value] | None = None

    def add(self, time: int, places: Value, rows: Value) -> None:
        """Each of the `rows` is written at its place. Rows of None unset a register."""
        self._changes.append((time, places, rows))

    def at(self, time: int) -> tuple[Value, Value]:
        """The bytes after the event at this time, and which of them have been set."""
        self._state = self._state or (lazy_zeros(self._size), lazy_zeros(self._size, _FLAGS))
        (data, is_set), changes, undoing = self._state, self._changes, self._undoing
        while undoing and changes[len(undoing) - 1][0] > time:
            index = self._index(len(undoing) - 1)
            data[index], is_set[index] = undoing.pop()
        while len(undoing) < len(changes) and changes[len(undoing)][0] <= time:
            index, rows = self._index(len(undoing)), changes[len(undoing)][2]
            undoing.append((data[index], is_set[index]))
            data[index], is_set[index] = 0 if rows is None else rows, rows is not None
        return data, is_set

    def _index(self, number: int) -> Value:
        _, places, rows = self._changes[number]
        return places[:, None] + np.arange(_REGISTER_BYTES if rows is None else rows.shape[1])


class _Losses:
    """Where a function's variables lose their values."""

    def __init__(self, functions: list[SourceFunction]) -> None:
        self.forgotten: dict[int, list[DebugVariable]] = defaultdict(list)
        self.dropped: dict[int, list[DebugVariable]] = defaultdict(list)
        for variable in (found for function in functions for found in function.variables):
            for position in variable.drops:
                self.dropped[position].append(variable)
            # A loop's body starts each turn with its variables unset.
            is_inside = all(position in variable.scope for position, _ in variable.assignments)
            if variable.assignments and is_inside and not variable.is_parameter:
                self.forgotten[variable.scope.start].append(variable)


class BlockState:
    """Lanes are those of the recording's cohort, and `first` is this block's first."""

    def __init__(self, log: Log) -> None:
        self.log, self._build = log, log.launch.build
        self.width = log.launch.shape.threads_per_block
        self.first = int(log.events[0].lanes[0]) if log.events else 0
        self._histories: dict[Hashable, History] = {}
        self._registers: dict[tuple[CallFrame, str], tuple[Value, Value]] = {}
        self._tables = {name: _Losses(found) for name, found in self._build.functions.items()}
        self._shared: dict[Bank, NamedArray] = {}
        for time, event in enumerate(log.events):
            if not event.is_attempt:
                self._follow(time, event)
        self._registers.clear()

    def _history(self, key: Hashable, size: int) -> History:
        if key not in self._histories:
            self._histories[key] = History(size)
        return self._histories[key]

    def _follow(self, time: int, event: Executed) -> None:
        for transfer in event.transfers:
            bank = transfer.bank
            if bank.space == "shared" and transfer.array:
                self._shared[bank] = transfer.array
            if bank.space in ("shared", "local") and transfer.kind != "load":
                self._history(bank, bank.size).add(time, transfer.places, transfer.data)
        if not (table := self._tables.get(event.frame.function.name)):
            return
        position, size = self._build.positions[event.instruction], _REGISTER_BYTES * self.width
        made = self._build.assignments.get(event.instruction, ())
        if not (event.values or made or position in table.forgotten or position in table.dropped):
            return
        frame, threads = event.frame, event.lanes - self.first
        for name, values in (event.values or {}).items():
            held, is_set = self._register(frame, name)
            held[threads], is_set[threads] = values.view(f"u{values.itemsize}"), True
        for variable in table.forgotten.get(position, ()):
            self._history((frame, variable), size).add(time, _REGISTER_BYTES * threads, None)
        for variable in table.dropped.get(position, ()):
            self._note_drop(frame, variable, time, threads, True)
        for variable, name in made:
            if variable.drops and variable not in table.dropped.get(position, ()):
                self._note_drop(frame, variable, time, threads, False)
            held, is_set = self._register(frame, name)
            having = threads[is_set[threads]]
            rows = held[having].view(np.uint8).reshape(-1, _REGISTER_BYTES)
            self._history((frame, variable), size).add(time, _REGISTER_BYTES * having, rows)

    def _note_drop(
        self,
        frame: CallFrame,
        variable: DebugVariable,
        time: int,
        threads: Value,
        is_dropped: bool,
    ) -> None:
        rows = np.full((len(threads), 1), is_dropped, np.uint8)
        self._history((frame, variable, OPTIMISED_AWAY), self.width).add(time, threads, rows)

    def _register(self, frame: CallFrame, name: str) -> tuple[Value, Value]:
        if (frame, name) not in self._registers:
            self._registers[frame, name] = np.zeros(self.width, "u8"), np.zeros(self.width, bool)
        return self._registers[frame, name]

    def function_at(self, event: Executed) -> SourceFunction | None:
        position = self._build.positions[event.instruction]
        functions = self._build.functions.get(event.frame.function.name, ())
        return next((found for found in reversed(functions) if position in found.extent), None)

    def visible(self, event: Executed) -> dict[str, DebugVariable]:
        """The variables that are in scope at an instruction, and have been declared."""
        function, location = self.function_at(event), event.location
        if function is None or location is None:
            return {}
        position = self._build.positions[event.instruction]
        return {
            found.name: found
            for found in function.variables
            if found.is_parameter or (position in found.scope and found.line <= location.line)
            if found.assignments or found.home or found.constant or not found.is_parameter
        }

    def value(self, frame: CallFrame, variable: DebugVariable, thread: int, time: int) -> Any:
        drops = self._histories.get((frame, variable, OPTIMISED_AWAY))
        if drops and drops.at(time)[0][thread]:
            return OPTIMISED_AWAY
        size = variable.type.size
        data, is_set = np.zeros(size, np.uint8), np.zeros(size, bool)
        if variable.constant and size <= len(variable.constant):
            data, is_set = np.frombuffer(variable.constant, np.uint8), ~is_set
        elif variable.home:
            bank, offset = frame.home_of(variable)
            if bank and (history := self._histories.get(bank)):
                start = (self.first + thread) * bank.stride + offset
                data, is_set = (found[start : start + size] for found in history.at(time))
        elif size <= _REGISTER_BYTES and (history := self._histories.get((frame, variable))):
            data, is_set = (found[_REGISTER_BYTES * thread :] for found in history.at(time))
        return decode(variable.type, data, is_set, self.log.regions)

    def were_set(self, transfer: Transfer, row: int, time: int) -> Value:
        """For each byte that one lane touched. A tensor's count as set."""
        if transfer.bank.space not in ("shared", "local"):
            return np.True_
        _, is_set = self._history(transfer.bank, transfer.bank.size).at(time)
        return is_set[transfer.places[row] :][: transfer.size]

    @property
    def shared_arrays(self) -> list[NamedArray]:
        return list(self._shared.values())

    def shared(self, array: NamedArray, time: int) -> Any:
        ctype, start = array.element, self.first // self.width * array.bank.stride
        for extent in reversed(array.shape):
            ctype = Array(ctype, extent)
        data, is_set = self._history(array.bank, array.bank.size).at(time)
        return decode(ctype, data[start:], is_set[start:])
