"""Judges an answer in the simulator: right results, then no errors, then technique.

Nothing here depends on a clock or on a GPU, so every machine gives the same score.
"""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

from workbench.analysis.counters import Counters
from workbench.core.errors import CompileError, KernelFault, LaunchError, SimulatorLimit
from workbench.core.findings import Finding, one_for_each_bug
from workbench.core.sources import SourceFile
from workbench.core.wording import count
from workbench.grading import budgets
from workbench.grading.answers import Answer, compile_answer
from workbench.grading.cases import Case
from workbench.grading.exercises import STEP_NAMES, Exercise, spelled
from workbench.grading.launches import require_small
from workbench.grading.settings import BAD_LAUNCH, WRONG_RESULTS
from workbench.grading.verdicts import NOT_COMPILED, NOT_SIMULATED, State, Step, Verdict
from workbench.measure.trials import tensors_in
from workbench.measure.verdicts import Problem
from workbench.runtime.inspection import Report, report_on
from workbench.runtime.steering import LaunchRecord, Mode, Recorder, steered

_TELLING_INPUTS, _TELLING_RESULTS, _CLEAR = 32, 4, 2
_MOST_FINDINGS = 3
_MOST_PRINTED_LINES = 12
_MOST_PRINTED_WIDTH = 200


@dataclass
class _Run:
    """The answer at one size. `refusal` is why it could not be launched.

    A case `is_large` if it has more elements than the one that is counted.
    """

    case: Case
    is_large: bool = False
    launches: list[LaunchRecord] = field(default_factory=list)
    problem: Problem | None = None
    refusal: LaunchError | None = None

    def findings(self, severity: str) -> list[Finding]:
        found = one_for_each_bug(launch.findings for launch in self.launches)
        return [finding for finding in found if finding.severity == severity]

    @property
    def has_timed_out(self) -> bool:
        return any(finding.kind == "timeout" for finding in self.findings("error"))

    @property
    def may_be_only_slow(self) -> bool:
        return self.is_large and {found.kind for found in self.findings("error")} == {"timeout"}

    @property
    def is_wrong(self) -> bool:
        return bool(self.problem or self.refusal or self.has_timed_out)

    @property
    def clarity(self) -> int:
        """How well it would explain a failure. Wrong values need some number to show a pattern."""
        if self.refusal or self.findings("error"):
            return _CLEAR
        if not self.problem:
            return 0
        mismatch, tensors = self.problem.mismatch, tensors_in(self.case.arguments)
        has_many_inputs = max(tensor.numel() for tensor in tensors) >= _TELLING_INPUTS
        has_many_results = not mismatch or mismatch.actual.numel() >= _TELLING_RESULTS
        return has_many_inputs * (_CLEAR if has_many_results else 1)


def judge(exercise: Exercise, source: SourceFile, seed: int = 0) -> tuple[Verdict, Answer | None]:
    """With the compiled answer, if there is one. Raises only for a fault that is not its own."""
    try:
        answer = compile_answer(exercise, source)
    except (CompileError, LaunchError) as error:
        reason = NOT_COMPILED if isinstance(error, CompileError) else BAD_LAUNCH
        return _verdict(exercise, seed, 0, reasons=(reason,), message=str(error)), None
    runs = _run_cases(answer, seed)
    failing = [run for run in runs if run.is_wrong or run.findings("error")]
    verdict, shown = _judge_technique(exercise, seed, runs[-1]), runs[-1]
    # Serial work, which a budget has found, also explains why a large case ran out of steps.
    if not verdict.passed:
        failing = [run for run in failing if not run.may_be_only_slow]
    if failing:
        shown = max(failing, key=lambda run: (not run.may_be_only_slow, run.clarity))
        passed_steps = 0 if any(run.is_wrong for run in failing) else 1
        verdict = _verdict(exercise, seed, passed_steps, **_explained(shown, failing))
    warnings = one_for_each_bug(run.findings("warning") for run in runs)[:_MOST_FINDINGS]
    return replace(
        verdict,
        sizes=shown.case.sizes,
        findings=(*shown.findings("error"), *warnings),
        notes=(*answer.warnings[:_MOST_FINDINGS], *map(str, warnings)),
        most_steps=max((found.effort.steps for run in runs for found in run.launches), default=0),
        make_report=None if shown.refusal else lambda: _report(answer, shown.case),
    ), answer


def _verdict(exercise: Exercise, seed: int, passed_steps: int, **more: Any) -> Verdict:
    states: list[State] = ["passed"] * passed_steps
    states += ["failed", "not reached", "not reached"]
    steps = tuple(map(Step, STEP_NAMES, exercise.weights, states))
    return Verdict(exercise=exercise.name, steps=steps, seed=seed, **more)


def _run_cases(answer: Answer, seed: int) -> list[_Run]:
    """The counted size comes last. It stops once the score is settled and can be explained."""
    sizes, runs = answer.exercise.settings.sizes, list[_Run]()
    counted = Case(answer.exercise, sizes.counted, seed, len(sizes.checked))
    checked = (Case(answer.exercise, these, seed, n) for n, these in enumerate(sizes.checked))
    telling: list[_Run] = []
    for case in chain(checked, [counted]):
        recorder = Recorder(
            counts=case is counted,
            # All blocks run in step here, so a compare-and-swap fails far more than on a GPU.
            counts_retries=False,
            is_thorough=not any(run.findings("error") for run in telling),
            raises=False,
        )
        runs.append(_run(answer, case, recorder, _elements(case) > _elements(counted)))
        telling = [run for run in runs if not run.may_be_only_slow]
        if any(run.is_wrong for run in telling) and any(run.clarity == _CLEAR for run in telling):
            break
    return runs


def _elements(case: Case) -> int:
    return sum(tensor.numel() for tensor in tensors_in(case.arguments))


def _run(answer: Answer, case: Case, recorder: Recorder, is_large: bool) -> _Run:
    run, arguments = _Run(case, is_large, recorder.launches), case.fresh_arguments()
    limit = answer.exercise.settings.step_limit
    try:
        shapes = answer.shapes(case.sizes)
        for heading, shape in zip(answer.exercise.headings, shapes, strict=True):
            require_small(heading.name, shape)
        simulated = steered(forced=Mode.SIMULATED, recorder=recorder, step_limit=limit)
        with simulated, suppress(KernelFault):  # A timeout, which the recorder has too.
            answer.launch(shapes, arguments)
    except LaunchError as error:
        run.refusal = error
    except CompileError as error:  # What only the assembler or a template's instance reveals.
        run.refusal = LaunchError(str(error))
    else:
        run.problem = case.first_problem(arguments, recorder.launches[-1])
    finally:
        recorder.restore_variables()
    return run


def _explained(run: _Run, failing: list[_Run]) -> dict[str, Any]:
    """An error with a line says more than the wrong values that follow from it."""
    reasons: tuple[str, ...] = (WRONG_RESULTS,)
    errors, body = run.findings("error")[:_MOST_FINDINGS], str(run.problem)
    if isinstance(run.refusal, SimulatorLimit):
        reasons = (NOT_SIMULATED,)
        body = f"{run.refusal}\nExercises are judged in the simulator, so write it another way."
    elif run.refusal:
        reasons, body = (BAD_LAUNCH,), str(run.refusal)
    elif errors:
        reasons = tuple(dict.fromkeys(found.kind for found in run.findings("error")))
        body = "\n".join(map(str, errors))
    launched = ", then ".join(map(str, run.launches))
    rows = [f"At {spelled(run.case.sizes)}{f', launched as {launched}' * bool(launched)}:", body]
    if errors and not any(found.is_wrong for found in failing):
        rows.append("The results came out right this time, but on a GPU they need not.")
    mismatch = run.problem.mismatch if run.problem and not errors else None
    return {"reasons": reasons, "message": "\n".join([*rows, *_printed(run)]), "mismatch": mismatch}


def _printed(run: _Run) -> list[str]:
    lines = "".join(launch.printed for launch in run.launches).splitlines()
    shown = [f"    {line[:_MOST_PRINTED_WIDTH]}" for line in lines[:_MOST_PRINTED_LINES]]
    if hidden := len(lines) - len(shown):
        shown.append(f"    ... {count(hidden, 'more line')}")
    return ["The kernel printed:", *shown] if shown else []


def _judge_technique(exercise: Exercise, seed: int, run: _Run) -> Verdict:
    counters = sum((launch.counters or Counters() for launch in run.launches), Counters())
    pairs = zip(exercise.limits, exercise.settings.budget, strict=True)
    readings = tuple(budgets.read(limit, budget.advice, counters) for limit, budget in pairs)
    missed = [reading for reading in readings if not reading.is_met]
    rows = [f"The answer is right, and can be done better. At {spelled(run.case.sizes)}:"]
    for reading in missed:
        rows += [f"{reading}{f', mostly on {reading.place}' * bool(reading.lines)}."]
        rows += [f"    {reading.advice}"]
    return _verdict(
        exercise,
        seed,
        2 if missed else 3,
        reasons=tuple(reading.limit.counter for reading in missed),
        message="\n".join(rows) if missed else "",
        readings=readings,
    )


def _report(answer: Answer, case: Case) -> Report:
    arguments = case.fresh_arguments()

    def launch() -> dict[str, Any]:
        answer.launch(answer.shapes(case.sizes), arguments)
        return arguments

    with steered(step_limit=answer.exercise.settings.step_limit):
        return report_on(launch, (), {})
