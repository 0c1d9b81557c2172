"""Notices a thread of a slice that reads a value, and then hands it to nobody."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from workbench.backends.interpreter.values import Value
from workbench.debugger.flows import Flow, Holding, registers
from workbench.debugger.recording import Cohort, Executed
from workbench.debugger.slicing import Slice
from workbench.ptx.isa import effects
from workbench.ptx.scopes import DebugVariable


class Discard(NamedTuple):
    """A `lane` made a `read`. The `last` that it did with the value may overwrite a `variable`."""

    lane: int
    read: Executed
    last: Executed
    variable: str = ""


class DiscardWatch:
    """It is told of a forward slice's flows. Threads that only copy for others are left out."""

    def __init__(self, traced: Slice) -> None:
        self._lanes: dict[Cohort, Value] = {}
        self._kept: dict[tuple[Cohort, int], Discard] = {}
        self._holders: set[tuple[Cohort, int, DebugVariable]] = set()
        for number, (event, lanes, *_) in enumerate(traced.events):
            if not number or effects(event.instruction).flops:
                cohort = event.frame.cohort
                self._lanes.setdefault(cohort, np.zeros(cohort.size, bool))[lanes] = True

    @property
    def discard(self) -> Discard | None:
        return next(iter(self._kept.values()), None)

    def note_flow(self, event: Executed, flow: Flow, is_tainted: Value) -> None:
        cohort, stored = event.frame.cohort, flow.target.transfer
        if cohort not in self._lanes:
            return
        is_read = any(one.transfer and one.transfer.bank.space != "local" for one in flow.sources)
        is_shuffle = event.instruction.opcode == "shfl"
        lanes = (flow.sources[0].cells[:, 0] if is_shuffle and flow.sources else flow.lanes)[
            is_tainted
        ]
        for lane in lanes[self._lanes[cohort][lanes]].tolist():
            known = self._kept.get((cohort, lane))
            if is_shuffle or (stored and stored.bank.space != "local"):
                self._kept.pop((cohort, lane), None)
            elif is_read:
                self._kept[cohort, lane] = Discard(lane, event, event)
            elif known and not (known.variable or effects(event.instruction).is_copy or stored):
                self._kept[cohort, lane] = known._replace(last=event)

    def note_assignments(self, event: Executed, held: Callable[[Holding], Value]) -> None:
        """A variable that is declared anew in each turn of a loop is not overwritten."""
        cohort, build = event.frame.cohort, event.frame.cohort.launch.build
        lanes = [lane for own, lane in self._kept if own is cohort and lane in event.lanes]
        for variable, name in build.assignments.get(event.instruction, ()) if lanes else ():
            (register,) = registers(event, [name], np.array(lanes))
            for lane, is_tainted in zip(lanes, held(register), strict=True):
                if is_tainted:
                    self._holders.add((cohort, lane, variable))
                elif (cohort, lane, variable) in self._holders:
                    self._holders.remove((cohort, lane, variable))
                    if event.location and event.location.line != variable.line:
                        known = self._kept[cohort, lane]
                        self._kept[cohort, lane] = known._replace(
                            last=event, variable=variable.name
                        )
