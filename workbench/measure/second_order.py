"""Runs a function again with its atomics in another order, as a GPU is free to."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch

from workbench.core.editable import Editable, may_edit
from workbench.core.errors import KernelFault
from workbench.core.explanations import atomic_order
from workbench.measure.comparison import flat
from workbench.measure.reruns import are_far_apart, rerunning, were_interpreted
from workbench.measure.trials import differs
from workbench.measure.verdicts import CheckFailure
from workbench.ptx.atomics import AtomicLine, AtomicSites, culprits, sites_of
from workbench.runtime.calls import KernelCall
from workbench.runtime.overrides import Recorder

_OWN_COMPARISON = (
    "tell wb.check what counts as right with compare=lambda got, expected, *inputs: ..."
)


@dataclass(frozen=True)
class Results:
    """What one run gave, and how to judge that, which may take runs of the reference."""

    tensors: list[torch.Tensor]
    judge: Callable[[], CheckFailure | None]


# Runs the function on fresh copies of the same inputs, in the simulator. It may raise.
Rerun = Callable[[Recorder], Results]
# Its results, why it has none, or None if it did not end.
_Run = Results | CheckFailure | None


class SecondOrder:
    """For all sizes of one check. With `has_own_comparison`, the learner has given `compare`."""

    def __init__(self, has_own_comparison: bool = False) -> None:
        self._has_own_comparison = has_own_comparison
        self._atomics: dict[KernelCall, list[AtomicLine]] = {}
        self._noted: set[AtomicLine] = set()
        self.notes: list[str] = []

    def atomics_in(self, recorder: Recorder) -> list[AtomicLine]:
        """Those whose order can show in the results."""
        calls = dict.fromkeys(recorder.calls)
        self._atomics |= {call: call.atomics for call in calls if call not in self._atomics}
        return [line for call in calls for line in self._atomics[call]]

    def problem(
        self, first: Recorder, tensors: list[torch.Tensor], known: CheckFailure | None, rerun: Rerun
    ) -> CheckFailure | None:
        """The first run left `tensors`, and had no fault. It has the `known` problem, if any."""
        lines = self.atomics_in(first)
        has_company = any(launch.shape.threads > 1 for launch in first.launches)
        if not (lines and has_company and were_interpreted(first.launches)):
            return known
        only_rounds = all(line.only_rounds for line in lines)
        if only_rounds and (known or self._noted.issuperset(lines)):
            return known
        orders = _Orders(first, tensors, rerun)
        second = orders.run(sites_of(lines))
        if known:
            return self._explained(known, lines, orders, second)
        if second is None:
            self._note(lines, atomic_order.never_ended(lines))
        elif only_rounds and isinstance(second, Results) and not orders.is_far(second):
            if orders.has_changed(second):  # A note, however tight the learner's tolerance.
                self._note(lines, atomic_order.last_digits(lines))
        elif found := orders.failure(second):
            # Anything else that changes from call to call would be blamed on the order.
            if orders.is_repeatable():
                guilty = culprits(lines, lambda sites: bool(orders.failure(orders.run(sites))))
                return self._worded(found, guilty, "It is right in one order. In another")
        elif orders.has_changed(second) and (only_rounds or not orders.is_far(second)):
            rounding = [line for line in lines if line.only_rounds] or culprits(
                lines, lambda sites: orders.has_changed(orders.run(sites))
            )
            self._note(lines, atomic_order.last_digits(rounding))
        return None

    def _note(self, lines: list[AtomicLine], text: str) -> None:
        self._noted.update(lines)
        if text not in self.notes:
            self.notes.append(text)

    def _explained(
        self, known: CheckFailure, lines: list[AtomicLine], orders: "_Orders", second: _Run
    ) -> CheckFailure:
        """For a result that is wrong in the first order already, and may differ in the second."""
        if not known.mismatch:
            return known
        pair = known.mismatch.actual, known.mismatch.right
        # Only the wrong output counts, since another may be free to come in any order.
        if not (orders.moves(pair[0], second) and orders.is_repeatable()):
            return known
        guilty = culprits(lines, lambda sites: orders.moves(pair[0], orders.run(sites)))
        if not differs(*(flat(tensor).double().sort().values for tensor in pair)):
            return self._worded(known, guilty, "It has the right values, in other places. Here")
        also = f"Also, {atomic_order.other_results(guilty)}"
        return replace(known, details=(*known.details, also))

    def _worded(self, found: CheckFailure, lines: list[AtomicLine], lead: str) -> CheckFailure:
        """The usual guesses at the cause of wrong values are left out, since it is known."""
        what, mismatch = found.summary, found.mismatch
        if mismatch:
            amount, total = int(mismatch.wrong.sum()), len(mismatch.wrong)
            which = f"{amount} of {total} elements" if total > 1 else "the value"
            what = f"{which} came out wrong"
            summary = f"{atomic_order.headline(lines)}: {what}."
            mismatch = replace(mismatch, summary=summary, is_explained=True)
            what += ":"
        advice = [atomic_order.advice(lines)]
        may_accept = may_edit(Editable.CALLER) and not (self._has_own_comparison or found.findings)
        if may_accept and not all(line.only_rounds or line.posts for line in lines):
            lead_in = "If any order will do, sort both results, or"
            if mismatch and _is_sorted(mismatch.right):
                lead_in = "If other results will do too,"
            advice.append(f"{lead_in} {_OWN_COMPARISON}")
        summary = "\n".join([atomic_order.other_results(lines), *atomic_order.excerpts(lines)])
        details = (f"{lead}, {what}", *found.details, *advice)
        return CheckFailure(summary, details, found.findings, mismatch)


def _is_sorted(tensor: torch.Tensor) -> bool:
    """Up or down, in each row. Then the order is the point, and sorting would hide the mistake."""
    rows = flat(tensor).double().reshape(-1, tensor.shape[-1] if tensor.dim() else 1)
    left, right = rows[:, :-1], rows[:, 1:]
    return bool((left <= right).all() or (left >= right).all())


@dataclass(frozen=True)
class _Orders:
    """Runs of one case."""

    first: Recorder
    tensors: list[torch.Tensor]
    rerun: Rerun

    def run(self, sites: AtomicSites) -> _Run:
        try:
            with rerunning(self.first.launches, sites) as recorder:
                return self.rerun(recorder)
        except KernelFault as fault:
            if any(found.kind == "timeout" for found in fault.findings):
                return None
            return CheckFailure(str(fault), findings=tuple(fault.findings))
        except Exception as error:  # Python code may trip over what the kernel left.
            return CheckFailure(f"your function raised {type(error).__name__}: {error}")

    def has_changed(self, run: _Run) -> bool:
        if not isinstance(run, Results) or len(run.tensors) != len(self.tensors):
            return True
        return any(map(differs, run.tensors, self.tensors))

    def is_far(self, run: _Run) -> bool:
        return isinstance(run, Results) and are_far_apart(run.tensors, self.tensors)

    def moves(self, output: torch.Tensor, run: _Run) -> bool:
        """Whether the run is far from the first in the output that had these values there."""
        if not isinstance(run, Results):
            return False
        pairs = zip(run.tensors, self.tensors, strict=False)
        own = [(now, was) for now, was in pairs if not differs(was.cpu(), output)]
        return any(are_far_apart([now], [was]) for now, was in own)

    def is_repeatable(self) -> bool:
        return not self.has_changed(self.run(frozenset()))

    def failure(self, run: _Run) -> CheckFailure | None:
        if not isinstance(run, Results):
            return run
        return run.judge() if self.has_changed(run) else None
