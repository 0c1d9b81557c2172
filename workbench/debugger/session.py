"""The debugger: what `wb.debug` returns."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from workbench.core.errors import UsageError
from workbench.core.findings import Finding, Index3, Opener, one_for_each_bug
from workbench.core.interrupts import interruptible
from workbench.core.wording import coordinates, count, describe, did_you_mean, listing
from workbench.debugger import provenance
from workbench.debugger.arrays import LastingMemory, NamedArray
from workbench.debugger.block_logger import record_block
from workbench.debugger.histories import BlockState
from workbench.debugger.launches import KeptLaunch, bytes_at
from workbench.debugger.provenance import Lineage
from workbench.debugger.slicing import Depth, Origin, Slice
from workbench.debugger.steps import steps_of
from workbench.debugger.threads import ThreadSteps
from workbench.debugger.tracing import Tracer
from workbench.debugger.values import decode

Coordinates = int | Sequence[int]

_BEFORE, _AFTER = 24, 6
_LATE = (
    "this launch is replayed from the memory that it left, so what it overwrote is not as it "
    "first read it. wb.debug(function, *arguments) starts from the beginning."
)


class Stop(NamedTuple):
    """Where a debugger opens: a launch, a thread's number in it, and how to pick the step."""

    launch: int = 0
    thread: int = 0
    step: Callable[[ThreadSteps], int] = lambda _: 0
    reason: str = ""


class Debugger:
    """Steps the threads of some launches, and explains their results.

    `findings`, `outputs` and `notes` are as in a report. The other fields are internal.
    """

    def __init__(
        self, launches: Sequence[KeptLaunch], outputs: Any = None, notes: Sequence[str] = ()
    ) -> None:
        self.launches, self.outputs = launches, outputs
        self.notes = [*notes, *([_LATE] if any(found.is_late for found in launches) else [])]
        self.memory = LastingMemory(launches)
        self.stop = Stop()
        # Only the latest block, and shared with copies of this, which bounds the memory.
        self._recorded: dict[tuple[KeptLaunch, int], BlockState] = {}
        if self.findings:
            self.stop = self._stop_at(min(self.findings, key=lambda found: found.severity))

    @property
    def findings(self) -> list[Finding]:
        found = one_for_each_bug(launch.findings for launch in self.launches)
        return [replace(finding, opener=Opener(self.at_finding)) for finding in found]

    def at(self, stop: Stop) -> "Debugger":
        moved = copy.copy(self)
        moved.stop = stop
        return moved

    def at_finding(self, finding: Finding) -> "Debugger":
        return self.at(self._stop_at(finding))

    def _stop_at(self, finding: Finding) -> Stop:
        number = next((k for k, one in enumerate(self.launches) if finding in one.findings), 0)
        thread = self._number(self.launches[number], finding.block or 0, finding.thread or 0)
        reason = f"{finding.kind} {finding.severity}, {finding.message}"
        return Stop(number, thread, partial(ThreadSteps.step_of, finding=finding), reason)

    def _launch_number(self, launch: object) -> int:
        if not self.launches:
            raise UsageError("No kernel was launched, so there is nothing to debug.")
        if not isinstance(launch, Integral) or not -len(self.launches) <= int(launch) < len(
            self.launches
        ):
            raise UsageError(
                f"launch must be from 0 to {len(self.launches) - 1}, not {describe(launch)}."
            )
        return int(launch) % len(self.launches)

    def _number(self, launch: KeptLaunch, block: object, thread: object) -> int:
        shape = launch.shape
        first = _flat("block", block, shape.grid, launch) * shape.threads_per_block
        return first + _flat("thread", thread, shape.block, launch)

    def thread(
        self, block: Coordinates = 0, thread: Coordinates = 0, *, launch: int | None = None
    ) -> ThreadSteps:
        """A step for each line that a thread ran. Give its blockIdx and its threadIdx.

        By default the launch is the first with a finding, or else the first.
        """
        number = self._launch_number(self.stop.launch if launch is None else launch)
        return self.steps(number, self._number(self.launches[number], block, thread))

    @interruptible()
    def steps(self, launch: int, thread: int) -> ThreadSteps:
        """Internal: by the numbers of a launch and of a thread in it."""
        kept = self.launches[launch]
        block, within = divmod(thread, kept.shape.threads_per_block)
        if (kept, block) not in self._recorded:
            self._recorded.clear()
            self._recorded[kept, block] = BlockState(record_block(kept, self.memory, block))
        state = self._recorded[kept, block]
        opener = partial(self.at, Stop(launch, thread))
        return ThreadSteps(kept, thread, steps_of(state, within), state.log.is_cut, opener)

    @interruptible()
    def explain(self, parameter: str, index: Coordinates, *, launch: int | None = None) -> Lineage:
        """Who last wrote an element, and from which inputs. `index` is flat, or one for each axis.

        By default the tensor is that of the last launch with such a parameter, as it is in the end.
        With `launch`, it is that launch's, as the launch left it.
        """
        launches = self.launches[: self._launch_number(-1 if launch is None else launch) + 1]
        named = {
            array.name: array
            for found in (launches if launch is None else launches[-1:])
            for array in self.memory.arrays[found]
        }
        if not isinstance(parameter, str) or parameter not in named:
            known = f"The kernels have {listing(named) or 'none'}."
            raise UsageError(
                f"No kernel has a tensor called {parameter}. "
                + did_you_mean(str(parameter), named, known)
            )
        array = named[parameter]
        flat, tracer = _element(array, index), Tracer(launches, self.memory)
        traced = tracer.slice(array, [flat])
        steering = [] if traced.is_partial else tracer.slice(array, [flat], Depth.ADDRESSES).origins
        return self.provenance(array, flat, traced, launches, steering)

    def provenance(
        self,
        array: NamedArray,
        index: int,
        traced: Slice,
        launches: Sequence[KeptLaunch],
        steering: Sequence[Origin] = (),
    ) -> Lineage:
        """Internal: from a slice of the element through these launches."""
        origins, indexed_by = (
            provenance.by_name(found, lambda origin: self.launches.index(origin.launch))
            for found in (traced.origins, steering)
        )
        indexed_by = {name: found for name, found in indexed_by.items() if name not in origins}
        notes = [provenance.TOO_LONG] if traced.is_partial else []
        facts: dict[str, Any] = {"variables": {}, "opener": lambda: self}
        if writer := traced.writer:
            facts |= self._write(*writer, array, index)
        return Lineage(
            value=_final_value(launches, array, index),
            label=array.label(index),
            inputs={name: found.indices.tolist() for name, found in origins.items()},
            origins=origins,
            indexed_by=indexed_by,
            notes=(*notes, provenance.COARSE) if traced.is_coarse else tuple(notes),
            **facts,
        )

    def _write(
        self, kept: KeptLaunch, thread: int, array: NamedArray, index: int
    ) -> dict[str, Any]:
        number = self.launches.index(kept)
        steps = self.steps(number, thread)
        facts: dict[str, Any] = {"kernel": kept.name, "block": steps.block, "thread": steps.thread}
        if not (write := provenance.last_write(steps.steps, array, index)):
            return facts | {"opener": steps.opener}
        step, time = write
        position, reason = (
            steps.steps.index(step),
            f"This is the last write to {array.label(index)}.",
        )
        return facts | {
            "line": step.line,
            "step": step,
            "variables": step.variables_at(time),
            "opener": partial(self.at, Stop(number, thread, lambda _: position, reason)),
        }

    def __repr__(self) -> str:
        if not self.launches:
            return "No kernel was launched, so there is nothing to debug."
        steps = self.steps(self.stop.launch, self.stop.thread)
        at = self.stop.step(steps)
        start = max(0, at - _BEFORE)
        stop = min(len(steps), max(at + _AFTER, start + _BEFORE + _AFTER))
        text = steps.text(range(start, stop), at if self.stop.reason else None)
        notes = (f"Note: {note}" for note in self.notes)
        return "\n".join(filter(None, [self.stop.reason, text, *notes]))

    def _ipython_display_(self) -> None:
        from workbench.views.stepper import show_stepper

        show_stepper(self)


def _integers(given: object) -> list[int] | None:
    parts: list[Any] = list(given) if isinstance(given, tuple | list) else [given]
    return list(map(int, parts)) if parts and all(isinstance(p, Integral) for p in parts) else None


def _flat(name: str, given: object, extent: Index3, launch: KeptLaunch) -> int:
    index = _integers(given)
    if (
        not index
        or len(index) > 3
        or not all(0 <= at < end for at, end in zip(index, extent, strict=False))
    ):
        last = coordinates([end - 1 for end in extent])
        raise UsageError(
            f"In {launch}, {name}s go from 0 to {last}, with x first. {name} was {describe(given)}."
        )
    return sum(at * math.prod(extent[:axis]) for axis, at in enumerate(index))


def _element(array: NamedArray, given: object) -> int:
    index = _integers(given) or []
    shape = (array.length,) if len(index) == 1 else array.shape
    if len(index) != len(shape) or not all(
        0 <= at < end for at, end in zip(index, shape, strict=True)
    ):
        shaped = f", in the shape {array.shape}" if array.shape[1:] else ""
        raise UsageError(
            f"{array.name} has {count(array.length, 'element')}{shaped}, counted from 0. "
            f"The index was {describe(given)}."
        )
    return int(np.ravel_multi_index(tuple(index), shape))


def _final_value(launches: Sequence[KeptLaunch], array: NamedArray, index: int) -> Any:
    address, size = array.address + index * array.element.size, array.element.size
    last = next(found for found in reversed(launches) if any(address in at for at in found.after))
    data = bytes_at(last.shelf.open(), last.after, address, size)
    return decode(array.element, data, np.ones(size, bool))
