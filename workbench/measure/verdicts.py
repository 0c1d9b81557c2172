"""Judges one run of the learner's function against the reference."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from workbench.core.findings import Finding
from workbench.core.wording import count
from workbench.measure import trials
from workbench.measure.comparison import Expected, Tolerance, flat, wrong_elements
from workbench.measure.exactness import inexact_moves
from workbench.measure.maximum_hints import maximum_hint
from workbench.measure.oracle import Oracle, as_tensor
from workbench.measure.own_comparison import accepts, side_by_side
from workbench.measure.patterns import first_wrong, pattern
from workbench.measure.poison import bits
from workbench.measure.provenance import Provenance
from workbench.measure.trials import Function, StepSnapshot, TrialCase, differs
from workbench.runtime.records import LaunchRecord


@dataclass(frozen=True, eq=False)
class WrongResult:
    """A result and the right one, on the CPU to save GPU memory. `wrong` is a flat mask.

    `cause` is the part of the summary that rests on evidence, if any does. `step` counts from 0.
    One that `is_explained` has had its line named, and needs no tracing.
    """

    name: str
    actual: torch.Tensor
    right: torch.Tensor
    wrong: torch.Tensor
    summary: str
    cause: str = ""
    step: int = 0
    is_explained: bool = False


@dataclass(frozen=True)
class CheckFailure:
    """What went wrong at one size. The summary may end in a `guess`, from the pattern alone."""

    summary: str
    details: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    mismatch: WrongResult | None = None
    guess: str = ""

    def without_guess(self) -> "CheckFailure":
        """For when the cause has been traced, and the guess may contradict it."""
        if not self.guess:
            return self
        return replace(self, summary=f"{self.summary.removesuffix(self.guess)}.", guess="")

    def __str__(self) -> str:
        return "\n    ".join((self.summary, *self.details))


def tensor_labels(function: Function, case: TrialCase) -> list[tuple[int, str]]:
    """For each input tensor, the position of the argument that holds it, and a name."""
    names = trials.parameter_names(function)
    labels = []
    for position, argument in enumerate(case.draws[0]):
        name = names[position] if position < len(names) else f"arguments[{position}]"
        labels += [(position, label) for label, _ in trials.labelled(name, argument)]
    return labels


def compare(
    name: str,
    actual: torch.Tensor,
    expected: Expected,
    tolerance: Tolerance,
    inputs: Sequence[torch.Tensor],
    launch: LaunchRecord | None,
    before: torch.Tensor | None = None,
    made: Provenance | None = None,
) -> CheckFailure | None:
    """Unless it is known how the result was `made`, rounding is always allowed for."""
    right = expected.native
    if actual.shape != right.shape:
        advice = " Use .reshape() before you return it." if actual.numel() == right.numel() else ""
        return CheckFailure(
            f"{name} has the shape {tuple(actual.shape)}, "
            f"and should have {tuple(right.shape)}.{advice}"
        )
    if actual.dtype != right.dtype:
        return CheckFailure(f"{name} has the dtype {actual.dtype}, and should have {right.dtype}.")
    actual = actual.to(right.device)
    wrong = wrong_elements(actual, expected, tolerance)
    cause, is_exact = "", tolerance == Tolerance(0, 0)
    if (
        made
        and (is_exact or tolerance == Tolerance())
        and (inexact := inexact_moves(actual, expected, inputs, made))
    ):
        wrong, cause = wrong | inexact.wrong, inexact.cause
    if not wrong.any():
        return None
    hint = maximum_hint(actual, expected, wrong, inputs, made) if made else ""
    cause = hint or cause
    subject = "the result" if name == "result" else name
    words, plain = pattern(name, actual, right, wrong, inputs, launch, before, is_exact, cause)
    rows = first_wrong(name, actual, right, wrong)
    if expected.start is not None:
        position = int(wrong.nonzero()[0])
        origin = flat(expected.start)[position].item()
        moved, wanted = (flat(tensor)[position].item() - origin for tensor in (actual, right))
        rows.insert(1, f"(it moved by {moved:.6g}, and should have moved by {wanted:.6g})")
    summary = words[0].upper() + words[1:]
    mismatch = WrongResult(
        name, actual.cpu(), right.cpu(), wrong.cpu(), summary, cause, is_explained=bool(hint)
    )
    return CheckFailure(
        f"in {subject}, {words}",
        tuple(rows),
        mismatch=mismatch,
        guess=words.removeprefix(plain[:-1]) if words != plain else "",
    )


def compare_input(
    name: str, now: torch.Tensor, before: torch.Tensor, wording: str
) -> CheckFailure | None:
    """For a tensor that must not change. `wording` may use {name} and {amount}."""
    if not differs(now, before):
        return None
    changed = (bits(now) != bits(before)).reshape(-1)
    summary = wording.format(name=name, amount=count(int(changed.sum()), "element"))
    mismatch = WrongResult(name, now.cpu(), before.cpu(), changed.cpu(), summary)
    return CheckFailure(summary, tuple(first_wrong(name, now, before, changed)), mismatch=mismatch)


@dataclass(frozen=True)
class Judge:
    """Input tensors in `writable` are compared, those in `scratch` ignored; no other may change.

    The learner's `own_comparison`, if any, judges the results in place of the tolerance.
    """

    oracle: Oracle
    labels: list[str]
    writable: set[int]
    scratch: set[int]
    tolerance: Tolerance
    own_comparison: Function | None

    def first_problem(
        self, mine: list[StepSnapshot], launch: LaunchRecord | None, made: Provenance
    ) -> CheckFailure | None:
        for step, snapshot in enumerate(mine):
            for problem in filter(None, self._problems(step, snapshot, launch, made)):
                prefix = f"after step {step + 1}, " if len(mine) > 1 else ""
                mismatch = problem.mismatch and replace(problem.mismatch, step=step)
                return replace(problem, summary=prefix + problem.summary, mismatch=mismatch)
        return None

    def outputs(self, snapshots: list[StepSnapshot]) -> list[torch.Tensor]:
        """All that is compared, from every step."""
        return [
            as_tensor(value)
            for snapshot in snapshots
            for value in (
                *snapshot.returned,
                *(snapshot.arguments[k] for k in sorted(self.writable)),
            )
        ]

    def _problems(
        self, step: int, mine: StepSnapshot, launch: LaunchRecord | None, made: Provenance
    ) -> Iterator[CheckFailure | None]:
        case, theirs = self.oracle.case, self.oracle.native[step]
        drawn = trials.tensors_in(case.draws[step])

        # Neither function has to return an argument that it updated in place.
        is_in_place = bool(self.writable) and None not in (*mine.aliases, *theirs.aliases)
        for index, (name, tensor) in enumerate(zip(self.labels, mine.arguments, strict=True)):
            if index in self.scratch:
                continue
            if index not in self.writable:
                yield _changed_input(name, tensor, drawn[index], has_result=bool(mine.returned))
            elif differs(tensor, theirs.arguments[index]) and not (
                is_in_place and self.own_comparison
            ):
                yield self._judged(step, mine, index, launch, made)
        if self.own_comparison and (is_in_place or mine.returned):
            pair = self._updated(mine, theirs) if is_in_place else (mine.tree, theirs.tree)
            if not accepts(self.own_comparison, *pair, case.draws[step]):
                yield CheckFailure("compare returned False.", side_by_side(*pair))
            return
        if is_in_place:
            return
        if len(mine.returned) != len(theirs.returned):
            advice = "" if mine.returned else " Is `return` missing?"
            yield CheckFailure(
                f"your function returned {count(len(mine.returned), 'result')}, and the reference "
                f"{len(theirs.returned)}.{advice}"
            )
        for index in range(len(mine.arguments), len(mine.values)):
            yield self._judged(step, mine, index, launch, made)

    def each_output(
        self, step: int, mine: StepSnapshot
    ) -> Iterator[tuple[int, str, CheckFailure | None]]:
        """The position in `values`, the name and the problem of all that the step was to change."""
        theirs, drawn = self.oracle.native[step], trials.tensors_in(self.oracle.case.draws[step])
        updated = [
            index
            for index in sorted(self.writable - self.scratch)
            if any(differs(side.arguments[index], drawn[index]) for side in (mine, theirs))
        ]
        is_in_place = bool(self.writable) and None not in (*mine.aliases, *theirs.aliases)
        has_results = not is_in_place and len(mine.values) == len(theirs.values)
        for index in (*updated, *(range(len(drawn), len(mine.values)) if has_results else ())):
            yield index, self._name(mine, index), self._judged(step, mine, index, None, None)

    def _name(self, mine: StepSnapshot, index: int) -> str:
        if index < len(self.labels):
            return self.labels[index]
        return "result" if len(mine.returned) == 1 else f"results[{index - len(self.labels)}]"

    def _judged(
        self,
        step: int,
        mine: StepSnapshot,
        index: int,
        launch: LaunchRecord | None,
        made: Provenance | None,
    ) -> CheckFailure | None:
        case, theirs, value = self.oracle.case, self.oracle.native[step], mine.values[index]
        if index < len(self.labels):
            origin = index if len(case.draws) > 1 and index in case.carried else None
        else:
            origin = trials.nearby_input(theirs.values[index], theirs.origins)
        expected, drawn = (
            self.oracle.expected(step, index, value, origin),
            trials.tensors_in(case.draws[step]),
        )
        actual = as_tensor(value, expected.native)
        return compare(
            self._name(mine, index), actual, expected, self.tolerance, drawn, launch, made=made
        )

    def _updated(self, mine: StepSnapshot, theirs: StepSnapshot) -> tuple[Any, Any]:
        """The argument that is updated in place, or a tuple of several, from each function."""
        positions = sorted(self.writable)
        ours, others = (tuple(side.arguments[k] for k in positions) for side in (mine, theirs))
        return (ours, others) if len(positions) > 1 else (ours[0], others[0])


def _changed_input(
    name: str, now: torch.Tensor, before: torch.Tensor, has_result: bool
) -> CheckFailure | None:
    advice = "If it is meant to be updated in place, pass inplace=True."
    if has_result:
        advice = f"Are the input and the output swapped in the launch? {advice}"
    if now.shape != before.shape or now.dtype != before.dtype:
        return CheckFailure(f"the input {name} was given another shape or dtype. {advice}")
    wording = "the input {name} was changed, in {amount}. " + advice
    problem = compare_input(name, now, before, wording)
    return problem and replace(problem, mismatch=None)  # Only an exercise draws it.
