"""Gathers the facts about a run's first wrong element."""

from functools import cached_property
from itertools import takewhile

import numpy as np
import torch

from workbench.core.sources import Location
from workbench.debugger.arrays import NamedArray
from workbench.debugger.launches import KeptLaunch
from workbench.debugger.slicing import Slice, SliceEvent
from workbench.debugger.tracing import Tracer
from workbench.measure.diagnosis import evidence
from workbench.measure.diagnosis.coverage import lacked_axes
from workbench.measure.diagnosis.dependence import Dependence
from workbench.measure.diagnosis.evidence import JudgedOutput, WrongRun
from workbench.measure.diagnosis.facts import Facts, Stray
from workbench.measure.diagnosis.gaps import stalled_launches
from workbench.measure.diagnosis.strays import InputComparison
from workbench.measure.poison import is_near_poison
from workbench.ptx.isa import effects

_MOST_SAMPLED, _MOST_OTHERS = 64, 8
_SAME_VALUE = 1e-5
# In the interpreter's units of work: about two seconds.
_SEARCH = 400_000


class Inquiry:
    """`index` is the element's in the result, and `element` is its place in a kernel's tensor."""

    def __init__(self, run: WrongRun, index: int, element: tuple[NamedArray, int]) -> None:
        self.run, self.index, self.element = run, index, element
        self.tracer = Tracer(run.debugger.launches, run.debugger.memory, _SEARCH)
        self._is_whole = self.tracer.has_everything
        self.traced = self.tracer.slice(element[0], [element[1]])
        self._inputs = {
            position: placed
            for position, found in enumerate(run.inputs)
            if (placed := evidence.place_input(run.debugger, found))
        }

    def facts(self) -> Facts:
        facts = Facts()
        for found in self.run.others:
            (facts.right_outputs if found.wrong is None else facts.wrong_outputs).append(found.name)
        facts.unset_read, facts.right_elsewhere = self._unset_read(), self._right_elsewhere()
        if self.traced.writer and not (self.traced.is_partial or facts.is_conclusive):
            if self.run.reference and self.run.mine and not self._has_hidden_inputs:
                values = [found.values for found in self.run.inputs]
                # On a GPU, a nudge out of an operator's range would break the context.
                theirs = Dependence(self.run.reference, [t.cpu() for t in values], self.index)
                mine = Dependence(self.run.mine, values, self.index)
                if theirs.gives(self.run.failing.right):
                    self._compare_inputs(facts, (theirs, mine))
            if not (facts.strays or facts.is_chosen):
                facts.suspects = self._suspects()
                facts.right_outputs = self._right_apart_from(facts.suspects)
                facts.untraced = self._untraced()
        if self._is_whole and not self.traced.events:
            facts.stalled = stalled_launches(self.run.debugger, self.tracer.logs, self.element[0])
        if not self.traced.events or any(stray.unread.size for stray in facts.strays):
            launches = self.run.debugger.launches
            facts.axes = [found for launch in launches for found in lacked_axes(launch)]
        return facts

    def _unset_read(self) -> SliceEvent | None:
        """Only where the garbage shows, since a slice also has what a maximum passed over."""
        failing = self.run.failing
        value = failing.actual.reshape(-1)[self.index : self.index + 1]
        if self.traced.is_coarse or not (value.isnan().any() or is_near_poison(value)):
            return None
        for origin in self.traced.origins:
            places = origin.array.places(evidence.unset_elements(origin))[:, 0]
            reads = (read for read in reversed(self.traced.events) if read.array is origin.array)
            for read in reads if places.size else ():
                if read.is_exchange and (rows := np.isin(read.places, places)).any():
                    return read._replace(lanes=read.lanes[rows], places=read.places[rows])
        return None

    def _right_elsewhere(self) -> tuple[KeptLaunch, NamedArray] | None:
        assert self.run.failing.right is not None
        found = evidence.holder_of(self.run.debugger, self.run.failing.right)
        return (
            found
            if found and found[1].bank is not self.element[0].bank and not self.run.others
            else None
        )

    @cached_property
    def _has_hidden_inputs(self) -> bool:
        """Whether torch may have prepared some of what the kernels read."""
        known = [array for placed in self._inputs.values() for array in placed.arrays]
        for launch, array, _, _ in self.traced.origins:
            if array not in known:
                rows = evidence.contents(launch, array, is_after=False).reshape(array.length, -1)
                if (rows != rows[0]).any() and not self._is_written_before(launch, array):
                    return True
        return False

    def _untraced(self) -> list[str]:
        names = [launch.name for launch in self.run.debugger.launches]
        traced = {found.event.frame.cohort.launch.name for found in self.traced.events}
        earlier = list(dict.fromkeys(takewhile(lambda name: name not in traced, names)))
        return earlier if earlier and self._has_hidden_inputs else []

    def _is_written_before(self, launch: KeptLaunch, array: NamedArray) -> bool:
        logs = self.tracer.logs[: [log.launch for log in self.tracer.logs].index(launch)]
        transfers = (found for log in logs for event in log.events for found in event.transfers)
        return any(found.kind != "load" and found.bank is array.bank for found in transfers)

    def _compare_inputs(self, facts: Facts, dependences: tuple[Dependence, Dependence]) -> None:
        failing = self.run.failing
        assert failing.right is not None and failing.wrong is not None
        value, right = (float(t.reshape(-1)[self.index]) for t in (failing.actual, failing.right))
        comparisons = [
            InputComparison(
                self.tracer, self.element, self.traced, dependences, position, placed, failing.wrong
            )
            for position, placed in self._inputs.items()
        ]
        found = [(one, stray) for one in comparisons if (stray := one.difference(value))]
        # A wrong index or mask leads to wrong values, and a read that strays to ones left out.
        found.sort(
            key=lambda pair: (pair[0].has_gradient, not pair[1].extra.size, pair[1].is_all_needless)
        )
        facts.strays = [stray for _, stray in found]
        if not found:
            subtler = [one.subtler_difference(value, right) for one in comparisons]
            facts.strays = [stray for stray in subtler if stray][:1]
        for stray in facts.strays:
            if stray.unread_store and self._is_a_result(stray.unread_store.array):
                stray.unread_store = None
        is_smooth = any(one.has_gradient for one in comparisons)
        facts.is_chosen = not is_smooth and any(one.is_selective for one in comparisons)
        facts.belongs_to = _owner_of(failing, self.index)
        facts.is_stored_amiss = facts.belongs_to is not None and self._is_stored_amiss(facts.strays)
        unplaced = [
            found
            for position, found in enumerate(self.run.inputs)
            if position not in self._inputs and found.values.numel()
            if dependences[0].matters(position, np.arange(found.values.numel())) is not False
        ]
        # One may still get there, as through `.item()`.
        facts.ungiven = [
            found.name
            for found in unplaced
            if found.values.is_floating_point()
            if dependences[1].matters(self.run.inputs.index(found), np.arange(found.values.numel()))
            is False
        ]
        is_clean = not (facts.strays or self.traced.is_coarse) and facts.belongs_to is None
        names = {placed.name for placed in self._inputs.values()}
        facts.crossed = [
            placed
            for placed in self._inputs.values()
            if placed.given_name != placed.name and placed.given_name in names
        ]
        facts.has_same_inputs = is_clean and bool(comparisons) and not unplaced
        facts.has_right_inputs = facts.has_same_inputs and all(
            one.is_conclusive for one in comparisons
        )

    def _is_a_result(self, array: NamedArray) -> bool:
        """Whether it is another of the outputs, which no launch needs to read."""
        debugger = self.run.debugger
        placed = (evidence.place_tensor(debugger, one.name, one.actual) for one in self.run.others)
        return any(found and array in found.arrays for found in placed)

    def _is_stored_amiss(self, strays: list[Stray]) -> bool:
        """For another element's value. One wrong store is likelier than two wrong reads."""
        actual = self.run.failing.actual.reshape(-1)
        # A wrong store moves a value. One that is in several places has spread in another way.
        if (actual == actual[self.index]).sum() > 1:
            return False
        lines = {(stray.read.event.location if stray.read else None) for stray in strays}
        return not strays or len(lines) > 1 or len({stray.tensor for stray in strays}) > 1

    def _suspects(self) -> list[tuple[KeptLaunch, Location]]:
        """Its lines of arithmetic, latest first.

        Those that also give right results are cleared, and those shared with another wrong output
        are likelier.
        """
        lines, others = _arithmetic(self.traced), self.run.others[:_MOST_OTHERS]
        cleared = [line for one in others if one.wrong is None for line in self._lines_behind(one)]
        lines = [line for line in lines if line not in cleared] or lines
        for output in (one for one in others if one.wrong is not None):
            shared = self._lines_behind(output, output.wrong)
            lines = [line for line in lines if line in shared] or lines
        assert self.run.failing.wrong is not None
        cleared = self._lines_behind(self.run.failing, ~self.run.failing.wrong)
        return [line for line in lines if line not in cleared] or lines

    def _right_apart_from(self, suspects: list[tuple[KeptLaunch, Location]]) -> list[str]:
        """An output that a suspect line computes may be right only after the last launch."""
        lines = {(launch.code, location) for launch, location in suspects}
        return [
            one.name
            for position, one in enumerate(self.run.others)
            if one.wrong is None
            if position >= _MOST_OTHERS
            or lines.isdisjoint((launch.code, at) for launch, at in self._lines_behind(one))
        ]

    def _lines_behind(
        self, output: JudgedOutput, mask: torch.Tensor | None = None
    ) -> list[tuple[KeptLaunch, Location]]:
        """For a sample of an output's elements, or of those in a flat mask."""
        placed = evidence.place_tensor(self.run.debugger, output.name, output.actual)
        if not (placed and self._is_whole):
            return []
        indices = np.arange(output.actual.numel()) if mask is None else np.flatnonzero(mask)
        sample = indices[:: max(1, len(indices) // _MOST_SAMPLED)]
        places = [found for index in sample if (found := placed.in_array(index))]
        if not places:
            return []
        array = places[0][0]
        return _arithmetic(self.tracer.slice(array, [at for one, at in places if one is array]))


def _arithmetic(traced: Slice) -> list[tuple[KeptLaunch, Location]]:
    lines = (
        (event.frame.cohort.launch, location)
        for event, _, transfer, *_ in traced.events
        if not (
            effects(event.instruction).is_copy or event.instruction.opcode in ("ld", "shfl", "cvt")
        )
        if (transfer is None or transfer.kind == "atomic") and (location := event.location)
    )
    return list(
        {(launch.code, location): (launch, location) for launch, location in lines}.values()
    )


def _owner_of(output: JudgedOutput, index: int) -> int | None:
    """The one other element whose right value this one has, unless that could be chance."""
    assert output.right is not None and output.wrong is not None
    if output.actual.dtype not in (torch.float32, torch.float64):
        return None
    actual, right = (t.detach().reshape(-1).double().cpu() for t in (output.actual, output.right))
    wrong = output.wrong.nonzero()[:, 0]
    written = wrong[actual[wrong].isfinite()][:4].tolist()
    owners = [torch.isclose(right, actual[at], _SAME_VALUE, 0).nonzero()[:, 0] for at in written]
    is_lone = index in written and len(owners[0]) == 1 and actual[index] != 0
    return int(owners[0][0]) if is_lone and all(map(len, owners)) else None
