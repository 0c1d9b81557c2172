"""One size of a check: the reference's answer, and the learner's function judged against it."""

import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any

import torch

from workbench.core.errors import (
    KernelFault,
    LaunchError,
    SimulatorLimit,
    UsageError,
    WorkbenchError,
)
from workbench.core.torch_private import OperatorObserver
from workbench.core.wording import count
from workbench.measure import trials
from workbench.measure.comparison import Tolerance
from workbench.measure.diagnosis.diagnosis import Diagnosis
from workbench.measure.diagnosis.failed_checks import diagnose_step
from workbench.measure.operators import is_polynomial
from workbench.measure.oracle import Oracle, as_tensor
from workbench.measure.poison import is_poison
from workbench.measure.provenance import Provenance
from workbench.measure.reruns import are_far_apart, rerunning
from workbench.measure.second_order import Results, SecondOrder
from workbench.measure.trials import Function, StepSnapshot, TrialCase, run_steps, tensors_in
from workbench.measure.verdicts import CheckFailure, Judge, WrongResult, tensor_labels
from workbench.runtime.launch_options import Analyses, Mode
from workbench.runtime.overrides import Recorder
from workbench.runtime.records import LaunchRecord

_TOO_MANY_FOR_CHANCE = 16
# The elements of a tensor whose wrong values are still traced to a line.
_MOST_TRACED = 1 << 22
# What one of torch's operators takes on the CPU, in the units of `counted_work`.
_OPERATOR_WORK = 10


@dataclass(frozen=True)
class Task:
    """`inplace` is a bool, or the positions of the arguments that are updated."""

    mine: Function
    reference: Function
    inputs: Function
    seed: int
    steps: int
    inplace: bool | Collection[int]
    tolerance: Tolerance
    compare: Function | None = None


class Attempt:
    """The constructor runs the reference. `run` then runs the learner's function and compares.

    `reference_work` is in the units of `counted_work`. `launching_seconds` is the CPU time of the
    calls of the learner's function that launched kernels. `recorder` and `results` are those of the
    latest run. A `case` takes the place of the inputs that would be drawn.
    """

    def __init__(self, task: Task, size: int, draw: int = 0, case: TrialCase | None = None) -> None:
        self._task = task
        self._case = case = case or trials.draw_case(task.inputs, size, task.seed, task.steps, draw)
        self.recorder, self.results = Recorder(), list[torch.Tensor]()
        self._made = Provenance(())
        self._labels = tensor_labels(task.mine, case)
        self.launches: list[LaunchRecord] = []
        self.reference_work, self.launching_seconds = 0, 0.0
        self.largest_input = max((tensor.numel() for tensor in case.tensors), default=0)
        self.nbytes = sum(tensor.nbytes for tensor in case.tensors)
        first = self._first_step(task.reference, watch=OperatorObserver(self._note_operator))
        self.nbytes *= task.steps
        self.reference_work *= task.steps
        self._changed = trials.changed_inputs(first, case)
        self._reference_step = first
        self._judge: Judge | None = None
        answers = [*map(as_tensor, first.returned), *(first.arguments[k] for k in self._changed)]
        self.is_all_nan = bool(answers) and all(a.numel() and a.isnan().all() for a in answers)

    @property
    def inputs(self) -> list[torch.Tensor]:
        return self._case.tensors

    @property
    def reference_operators(self) -> frozenset[str]:
        return self._reference_step.operators

    @property
    def is_polynomial(self) -> bool:
        """Whether both functions only add and multiply, so that no values are special to them."""
        theirs = self.reference_operators
        return bool(theirs) and is_polynomial(theirs) and self._made.is_polynomial

    @property
    def answers(self) -> list[torch.Tensor]:
        """The reference's counterparts of `results`, once there has been a run."""
        return self._judge.outputs(self._judge.oracle.native) if self._judge else []

    def diagnosis(self, mismatch: WrongResult) -> Diagnosis | None:
        """For the wrong result of a run."""
        assert self._judge is not None
        if mismatch.is_explained or max(self.largest_input, len(mismatch.wrong)) > _MOST_TRACED:
            return None
        # It may have run on a GPU, and need what the simulator lacks.
        with suppress(WorkbenchError):
            return diagnose_step(self._task.mine, self._judge, mismatch.step)
        return None

    def run(self, mode: Mode) -> CheckFailure | None:
        return self._run(Recorder(Analyses(is_thorough=True)), mode)

    def run_bare(
        self, like: Iterable[LaunchRecord], passes_otherwise: bool = False
    ) -> CheckFailure | None:
        """In the simulator, for a function whose launches `like` these have had every check.

        If it `passes_otherwise`, these are harder inputs, on which only gross errors count. The
        learner's own tolerance or comparison was not made for them.
        """
        with rerunning(like) as recorder:
            return self._run(recorder, Mode.SIMULATED, passes_otherwise)

    def run_reordered(self, order: SecondOrder, known: CheckFailure | None) -> CheckFailure | None:
        """Follows a run, which had the `known` problem or none."""
        if known and not known.mismatch:
            return known
        return order.problem(
            self.recorder, self.results, known, lambda again: self._results(again, Mode.SIMULATED)
        )

    def _results(self, recorder: Recorder, mode: Mode, passes_otherwise: bool = False) -> Results:
        judge = self._judge = self._judge or self._make_judge(mode)
        mine = self._run_mine(recorder, mode)
        made = self._made = Provenance(recorder.calls, mine[-1].operators, passes_otherwise)
        launch = next(reversed(recorder.launches), None)
        return Results(judge.outputs(mine), lambda: judge.first_problem(mine, launch, made))

    def _run(
        self, recorder: Recorder, mode: Mode, passes_otherwise: bool = False
    ) -> CheckFailure | None:
        self.recorder = recorder
        try:
            results = self._results(recorder, mode, passes_otherwise)
        except SimulatorLimit:
            raise
        except KernelFault as fault:
            problem: CheckFailure | None = CheckFailure(str(fault), findings=tuple(fault.findings))
        except LaunchError as error:
            problem = CheckFailure(str(error))
        else:
            self.results = results.tensors
            is_close_enough = passes_otherwise and not are_far_apart(self.results, self.answers)
            problem = None if is_close_enough else results.judge()
        self.launches += recorder.launches
        if problem and (printed := trials.printed_lines(recorder.launches)):
            return replace(problem, details=(*problem.details, "The kernel printed:", *printed))
        return problem

    def _run_mine(self, recorder: Recorder, mode: Mode) -> list[StepSnapshot]:
        started = time.thread_time()
        try:
            return run_steps(self._task.mine, self._case, recorder, mode=mode)
        finally:
            if recorder.launches:
                self.launching_seconds += time.thread_time() - started

    def _note_operator(self, name: str, is_view: bool, inputs: list[Any], result: Any) -> None:
        self.reference_work += _OPERATOR_WORK
        # The reference's temporaries can be far larger than its inputs, as in attention.
        made = [] if is_view else [t for t in tensors_in(result) if t.layout == torch.strided]
        self.nbytes = max(self.nbytes, 2 * sum(tensor.nbytes for tensor in made))

    def _first_step(
        self, function: Function, mode: Mode = Mode.GUARDED, watch: Any = None
    ) -> StepSnapshot:
        case = TrialCase(self._case.size, self._case.seed, self._case.draws[:1])
        return run_steps(function, case, mode=mode, watch=watch)[0]

    def _make_judge(self, mode: Mode) -> Judge:
        task, case, first = self._task, self._case, self._reference_step
        reference, writable, scratch = task.reference, self._writable(), set()
        if not writable and not first.returned:
            raise UsageError(
                "wb.check: the reference returned nothing, so there is nothing to compare. "
                "If both functions update their arguments, pass inplace=True."
            )
        case.carried = set(self._changed if task.inplace is True else writable)
        if writable and None in first.aliases:
            # The reference returns new values. The learner's function may write them in place.
            own = self._first_step(task.mine, mode)
            changed = trials.changed_inputs(own, case)
            if None not in own.aliases:
                targets = self._targets(own, changed, writable)
                reference = _writing_into(reference, targets)
                case.carried.update(targets)
            elif not self._changed:
                if task.steps > 1:
                    given = [] if task.inplace is True else sorted(writable)
                    case.feedback = given or trials.successor_of(first.returned, case.tensors)
                    case.carried = set(case.feedback)
                # With one step, `inplace` lets it use its inputs as working space.
                scratch, writable = case.carried if task.steps > 1 else changed & writable, set()
        reuse = task.steps == 1 and reference is task.reference
        native = [first] if reuse else run_steps(reference, case)
        oracle = Oracle(reference, case, native, widen=True)
        names = [name for _, name in self._labels]
        return Judge(oracle, names, writable, scratch, task.tolerance, task.compare)

    def _targets(self, own: StepSnapshot, changed: set[int], writable: set[int]) -> list[int]:
        """The arguments that should end up holding the reference's results. Best evidence first."""
        results, tensors = self._reference_step.returned, self._case.tensors
        guesses = [sorted(writable), sorted(writable - self._changed)]
        if self._task.inplace is True:
            # Close values suggest an optimizer's update, unless there are only a few.
            largest = max(tensor.numel() for tensor in tensors)
            is_reliable = self._task.steps > 1 and largest >= _TOO_MANY_FOR_CHANCE
            guesses = [
                [index for index, tensor in enumerate(tensors) if is_poison(tensor).all()],
                trials.successor_of(results, tensors) if is_reliable else [],
                [alias for alias in own.aliases if alias is not None],
                sorted(changed - self._changed)[-len(results) :],
                sorted(changed)[-len(results) :],
                sorted(writable)[: len(results)],
            ]
        return next((guess for guess in guesses if len(guess) == len(results)), [])

    def _writable(self) -> set[int]:
        inplace = self._task.inplace
        if isinstance(inplace, bool):
            return set(range(len(self._labels))) if inplace else set()
        if unknown := set(inplace) - {position for position, _ in self._labels}:
            raise UsageError(
                f"wb.check: inplace names argument {min(unknown)}, which is not a tensor. "
                f"`inputs` gives {count(len(self._case.draws[0]), 'argument')}, counted from 0."
            )
        return {index for index, (position, _) in enumerate(self._labels) if position in inplace}


def _writing_into(reference: Function, targets: list[int]) -> Function:
    """An in-place version of a reference that returns its results."""

    @wraps(reference, assigned=(), updated=())  # Keeps its signature, which may ask for `step`.
    def in_place(*arguments: Any, **named: Any) -> None:
        results = trials.result_leaves(reference(*arguments, **named))
        tensors = tensors_in(arguments)
        pairs = list(zip(targets, results, strict=False))
        if len(results) != len(targets) or any(tensors[k].shape != r.shape for k, r in pairs):
            raise UsageError(
                "wb.check cannot tell which arguments should end up holding the reference's "
                "results. List their positions, as in inplace=[1]: one for each result, and of "
                "its shape."
            )
        for target, result in [(target, result.clone()) for target, result in pairs]:
            tensors[target].detach().copy_(result)

    return in_place
