"""Tries a function that has passed on harder inputs, and words what breaks there as notes."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import torch

from workbench.core.sources import place
from workbench.measure.attempts import Attempt, Task
from workbench.measure.comparison import flat
from workbench.measure.hard_inputs import Alterable, Hardship, alterable
from workbench.measure.line_limit import line_limited
from workbench.measure.operators import has_softmax
from workbench.measure.oracle import as_tensor
from workbench.measure.patterns import first_wrong
from workbench.measure.poison import is_poison
from workbench.measure.reruns import are_far_apart, far_apart, rerunning
from workbench.measure.trials import TrialCase, draw_case, run_steps
from workbench.measure.verdicts import CheckFailure, WrongResult
from workbench.runtime.copies import copy_arrays
from workbench.runtime.launch_options import Mode
from workbench.runtime.records import LaunchRecord

# What breaks with the first of a pair mostly breaks with the second too, so each gives one note.
_FAR_OUT, _EQUAL = (Hardship.LARGE, Hardship.NEGATIVE), (Hardship.TIES, Hardship.ZEROS)
# A result that moves by less than this, when its inputs are jittered, has not jumped.
_JUMP = 1e-3


def notes_on_hard_inputs(task: Task, size: int, like: Sequence[LaunchRecord]) -> list[str]:
    """The function has passed at this size, with launches `like` these."""
    task = replace(task, mine=line_limited(task.mine), reference=line_limited(task.reference))
    # The reference may launch kernels too, and theirs need a limit as well.
    with suppress(Exception), warnings.catch_warnings(), rerunning(like):
        warnings.simplefilter("ignore")
        usual = alterable(draw_case(task.inputs, size, task.seed, task.steps))
        notes: list[str] = []
        for pair in (_FAR_OUT, _EQUAL) if usual.positions else ():
            found = (_Probe(task, usual, hardship, like).note() for hardship in pair)
            notes += islice(filter(None, found), 1)
        # If any change makes it go wrong, the inputs depend on each other, and these were invalid.
        if notes and not _run(task, usual.slightly_changed().case, like)[1]:
            return notes
    return []


def _run(
    task: Task, case: TrialCase, like: Sequence[LaunchRecord]
) -> tuple[Attempt, CheckFailure | None]:
    _try_on_the_cpu(task, case)
    attempt = Attempt(task, case.size, case=case)
    return attempt, attempt.run_bare(like, passes_otherwise=True)


def _try_on_the_cpu(task: Task, case: TrialCase) -> None:
    """There torch raises for a value out of range. On a GPU it would break the context."""
    if any(tensor.is_cuda for tensor in case.tensors):
        on_cpu = replace(case, draws=copy_arrays(case.draws, torch.device("cpu")))
        run_steps(task.reference, on_cpu, mode=Mode.SIMULATED)


@dataclass(frozen=True)
class _Probe:
    task: Task
    usual: Alterable
    hardship: Hardship
    like: Sequence[LaunchRecord]

    def note(self) -> str:
        hard = self.usual.harder(self.hardship)
        try:
            what = self._what_breaks(hard)
        except Exception:  # Either function may refuse inputs that it was never meant for.
            return ""
        return what and (
            f"it goes wrong with {self._described(hard)}, which matters if such inputs can occur. "
            f"At n = {hard.case.size}, {what}"
        )

    def _described(self, hard: Alterable) -> str:
        largest = max(float(tensor.abs().max()) for tensor in hard.tensors)
        return {
            Hardship.LARGE: f"large inputs (up to {largest:.3g} in size)",
            Hardship.NEGATIVE: f"inputs that are all negative (down to {-largest:.3g})",
            Hardship.TIES: "inputs that have many equal values",
            Hardship.ZEROS: "inputs that are all zero",
        }[self.hardship]

    def _what_breaks(self, hard: Alterable) -> str:
        attempt, problem = _run(self.task, hard.case, self.like)
        if problem is None or not all(answer.isfinite().all() for answer in attempt.answers):
            return ""
        if problem.findings:
            return self._fault(problem)
        mismatch = problem.mismatch
        if mismatch and (lost := _lost(mismatch)).any():
            cause = mismatch.cause or self._cause(mismatch, lost, attempt)
            return _first(mismatch, lost, cause)
        if self.task.compare is None and self._has_several_answers(hard):
            return ""
        if mismatch is None:
            return problem.summary if self._is_believed(attempt) else ""
        far = far_apart(mismatch.actual, mismatch.right) & mismatch.wrong
        return _first(mismatch, far, mismatch.cause) if far.any() else ""

    def _is_believed(self, attempt: Attempt) -> bool:
        """A comparison of the learner's own may have a limit that suits only small values."""
        is_rescaled = self.hardship in _FAR_OUT
        has_lost_values = not all(tensor.isfinite().all() for tensor in attempt.results)
        return self.task.compare is None or has_lost_values or not is_rescaled

    def _has_several_answers(self, hard: Alterable) -> bool:
        """Whether the reference jumps here, as argmax does at a tie and relu's slope at 0."""
        answers = []
        for case in (hard.case, hard.jittered(1).case, hard.jittered(-1).case):
            _try_on_the_cpu(self.task, case)
            last = run_steps(self.task.reference, case, mode=Mode.SIMULATED)[-1]
            answers.append([as_tensor(value) for value in last.values])
        return any(are_far_apart(other, answers[0], least=_JUMP) for other in answers[1:])

    def _fault(self, problem: CheckFailure) -> str:
        first = problem.findings[0]
        if first.kind == "assert":  # The kernel says itself that it is not meant for these.
            return ""
        if first.kind == "timeout":
            if self.hardship in _FAR_OUT:  # A loop may well take longer for larger values.
                return ""
            where = f" ({place(first.file, first.line)})" if first.line else ""
            return f"a loop in {first.kernel}{where} ran far longer than usual. Does it ever end?"
        # Values of one sign may have been chosen to be in range as bins or coordinates.
        if self.hardship in _FAR_OUT and all((tensor >= 0).all() for tensor in self.usual.tensors):
            return ""
        return str(first)

    def _cause(self, mismatch: WrongResult, lost: torch.Tensor, attempt: Attempt) -> str:
        if is_poison(flat(mismatch.actual))[lost].all():
            return "do equal values get the same place?" if self.hardship in _EQUAL else ""
        if self.hardship in _FAR_OUT and has_softmax(attempt.reference_operators):
            return (
                "is the row's maximum subtracted before the exponential? expf overflows above 88, "
                "and comes to 0 below -104."
            )
        return {
            Hardship.LARGE: "does something overflow to infinity? expf does so above 88.",
            Hardship.ZEROS: "does it divide by 0, or take the logarithm of 0?",
        }.get(self.hardship, "")


def _lost(mismatch: WrongResult) -> torch.Tensor:
    """The wrong elements that are no number at all, which is never one of several answers."""
    got = flat(mismatch.actual)
    return mismatch.wrong & (~got.isfinite() | is_poison(got))


def _first(mismatch: WrongResult, among: torch.Tensor, cause: str) -> str:
    row = first_wrong(mismatch.name, mismatch.actual, mismatch.right, among)[0]
    return f"{row}: {cause}" if cause else f"{row}."
