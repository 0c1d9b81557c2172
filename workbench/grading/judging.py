"""Judges an answer in the simulator: right results, then no errors, then technique.

Nothing here depends on a clock or on a GPU, so every machine gives the same score.
"""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import Any

from workbench.analysis.counters import Counters
from workbench.core.card_choice import choosing
from workbench.core.editable import editing_only
from workbench.core.errors import CompileError, KernelFault, LaunchError, SimulatorLimit
from workbench.core.findings import Finding, one_for_each_bug
from workbench.core.sources import SourceFile
from workbench.core.wording import listing
from workbench.debugger.keeper import Keeper
from workbench.debugger.session import Debugger
from workbench.grading import budgets
from workbench.grading.answers import Answer, compile_answer
from workbench.grading.cases import Case
from workbench.grading.driving import HostCodeStopped
from workbench.grading.exercises import STEP_NAMES, Exercise, spelled
from workbench.grading.launches import TooManyThreads, editable_in
from workbench.grading.settings import BAD_LAUNCH, WRONG_RESULTS
from workbench.grading.verdicts import NOT_COMPILED, NOT_SIMULATED, State, Verdict, VerdictStep
from workbench.measure.diagnosis.diagnosis import Diagnosis, diagnose
from workbench.measure.second_order import Results, SecondOrder
from workbench.measure.trials import printed_lines, tensors_in
from workbench.measure.verdicts import CheckFailure
from workbench.runtime.inspection import Report, call_recorded, report_on
from workbench.runtime.launch_options import Analyses, Mode
from workbench.runtime.overrides import Recorder, overriding
from workbench.runtime.records import LaunchRecord

_MANY_INPUTS, _MANY_RESULTS, _CLEAR = 32, 4, 2
_MODEST_THREADS = 4096
_WASTEFUL_SHARE = 4
_MOST_FINDINGS, _MOST_LAUNCHES_NAMED = 3, 4
_MOST_PRINTED_WIDTH = 200


@dataclass
class _Run:
    """The answer at one size. `refusal` is why it could not be launched."""

    case: Case
    launches: list[LaunchRecord] = field(default_factory=list)
    problem: CheckFailure | None = None
    refusal: LaunchError | CompileError | None = None

    def findings(self, severity: str) -> list[Finding]:
        found = one_for_each_bug(launch.findings for launch in self.launches)
        return [finding for finding in found if finding.severity == severity]

    @property
    def error_kinds(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(kind for kind, _ in self.bugs))

    @property
    def was_too_much_work(self) -> bool:
        return self.error_kinds == ("timeout",) or isinstance(self.refusal, TooManyThreads)

    @property
    def is_wrong(self) -> bool:
        return bool(self.problem or self.refusal) or "timeout" in self.error_kinds

    @property
    def clarity(self) -> int:
        """How well it would explain a failure. A pattern needs several wrong values."""
        if self.refusal or self.bugs:
            return _CLEAR
        if not self.problem or not self.has_many_inputs:
            return 0
        mismatch = self.problem.mismatch
        return _CLEAR if not mismatch or mismatch.actual.numel() >= _MANY_RESULTS else 1

    @property
    def explains_itself(self) -> bool:
        """An error at a tiny size is clear in words, but leaves little to draw."""
        needs_picture = bool(self.bugs) and "timeout" not in self.error_kinds
        return self.clarity == _CLEAR and (self.has_many_inputs or not needs_picture)

    @property
    def has_many_inputs(self) -> bool:
        return max(found.numel() for found in tensors_in(self.case.arguments)) >= _MANY_INPUTS

    @property
    def bugs(self) -> list[tuple[str, int | None]]:
        return [(finding.kind, finding.line) for finding in self.findings("error")]


def judge(exercise: Exercise, source: SourceFile, seed: int = 0) -> tuple[Verdict, Answer | None]:
    """Also returns the compiled answer, if any. A mistake in the answer never raises."""
    with editing_only(editable_in(exercise)), choosing(exercise.card):
        return _judge(exercise, source, seed)


def _judge(exercise: Exercise, source: SourceFile, seed: int) -> tuple[Verdict, Answer | None]:
    try:
        answer = compile_answer(exercise, source)
    except CompileError as error:
        verdict = _verdict(exercise, 0, reasons=(NOT_COMPILED,), message=str(error))
        return replace(verdict, diagnostics=error.diagnostics), None
    except LaunchError as error:
        return _verdict(exercise, 0, reasons=(BAD_LAUNCH,), message=str(error)), None
    order = SecondOrder()
    runs, counted = _run_cases(answer, seed, order)
    failing = [run for run in runs if run.is_wrong or run.bugs]
    shown = max(failing, key=lambda run: run.clarity, default=counted or runs[-1])
    if failing:
        shown = _with_enough_to_draw(shown, failing)
        diagnosis = _diagnosis(answer, shown)
        if diagnosis and diagnosis.facts.is_conclusive and shown.problem:
            shown.problem = shown.problem.without_guess()
        verdict = _failure(exercise, shown, is_wrong=any(run.is_wrong for run in runs))
        if diagnosis:
            message = f"{verdict.message}\n{diagnosis.text}"
            verdict = replace(verdict, message=message, diagnosis=diagnosis)
    else:
        verdict = _judge_technique(exercise, shown)
    warnings = one_for_each_bug(run.findings("warning") for run in runs)[:_MOST_FINDINGS]
    on_order = [] if failing else [f"Note: {note}" for note in order.notes]
    excused = dict.fromkeys(note for launch in shown.launches for note in launch.intended_races)
    return replace(
        verdict,
        sizes=shown.case.sizes,
        findings=(*shown.findings("error"), *warnings),
        diagnostics=shown.refusal.diagnostics if isinstance(shown.refusal, CompileError) else (),
        notes=(*answer.warnings[:_MOST_FINDINGS], *map(str, warnings), *excused, *on_order),
        most_steps=max((found.effort.steps for run in runs for found in run.launches), default=0),
        make_debugger=None if shown.refusal else lambda: _debugged(answer, shown.case)[0],
        make_report=None if shown.refusal else lambda: _report(answer, shown.case),
    ), answer


def _with_enough_to_draw(run: _Run, failing: list[_Run]) -> _Run:
    """A picture of one element shows nothing, so the same bugs at a modest size are preferred."""
    alike = (found for found in failing if run.bugs and found.bugs == run.bugs)
    larger = next((found for found in alike if found.has_many_inputs), run)
    is_modest = all(launch.shape.threads <= _MODEST_THREADS for launch in larger.launches)
    return larger if is_modest else run


def _verdict(exercise: Exercise, passed_steps: int, **more: Any) -> Verdict:
    states: list[State] = ["passed"] * passed_steps
    states += ["failed", "not reached", "not reached"]
    steps = tuple(map(VerdictStep, STEP_NAMES, exercise.weights, states))
    return Verdict(exercise=exercise.name, steps=steps, **more)


def _run_cases(answer: Answer, seed: int, order: SecondOrder) -> tuple[list[_Run], _Run | None]:
    """Returns all runs, and the counted one. Stops once the score is settled and explained.

    Cases that are larger than the counted one come after it. If a budget has found the answer to
    be wasteful, they get fewer steps, and are left out if they then prove too much work.
    """
    exercise, sizes = answer.exercise, answer.exercise.settings.sizes
    cases = [
        Case(exercise, these, seed, n) for n, these in enumerate([*sizes.checked, sizes.counted])
    ]
    runs, counted, is_wasteful = list[_Run](), None, False
    for case in sorted(cases, key=lambda found: _elements(found) > _elements(cases[-1])):
        analyses = Analyses(
            counts=case is cases[-1],
            # All blocks run in step here, so a compare-and-swap fails far more than on a GPU.
            counts_retries=False,
            is_thorough=not any(run.bugs for run in runs),
        )
        limit = exercise.settings.step_limit // (_WASTEFUL_SHARE if is_wasteful else 1)
        run = _run(answer, case, Recorder(analyses, raises=False), limit, order)
        if not (is_wasteful and run.was_too_much_work):
            runs.append(run)
        if case is cases[-1]:
            counted, is_wasteful = run, not _judge_technique(exercise, run).passed
        if any(run.is_wrong for run in runs) and any(run.explains_itself for run in runs):
            break
    return runs, counted


def _elements(case: Case) -> int:
    return sum(tensor.numel() for tensor in tensors_in(case.arguments))


def _run(answer: Answer, case: Case, recorder: Recorder, limit: int, order: SecondOrder) -> _Run:
    run, arguments = _Run(case, recorder.launches), case.fresh_arguments()
    try:
        simulated = overriding(forced=Mode.SIMULATED, recorder=recorder, step_limit=limit)
        with simulated, suppress(KernelFault):  # A timeout, which the recorder has too.
            answer.run(case, arguments)
    # Some compile errors are revealed only by the assembler, or by a template's instance.
    except (LaunchError, CompileError) as error:
        run.refusal = error
    except HostCodeStopped as error:
        run.problem = CheckFailure(str(error))
    else:
        run.problem = case.first_problem(arguments, recorder)
    finally:
        recorder.restore_variables()
    if order.atomics_in(recorder) and not (run.refusal or run.bugs):
        rerun = partial(_rerun, answer, case)
        run.problem = order.problem(recorder, case.outputs(arguments), run.problem, rerun)
    return run


def _rerun(answer: Answer, case: Case, recorder: Recorder) -> Results:
    arguments = case.fresh_arguments()
    try:
        with overriding(forced=Mode.SIMULATED, recorder=recorder):
            answer.run(case, arguments)
    except HostCodeStopped as error:
        problem = CheckFailure(str(error))
        return Results(case.outputs(arguments), lambda: problem)
    finally:
        recorder.restore_variables()
    return Results(case.outputs(arguments), partial(case.first_problem, arguments, recorder))


def _failure(exercise: Exercise, run: _Run, is_wrong: bool) -> Verdict:
    """`is_wrong` if any case is. Errors are reported in place of the wrong values they cause."""
    reasons: tuple[str, ...] = (WRONG_RESULTS,)
    errors, body = run.findings("error")[:_MOST_FINDINGS], str(run.problem)
    if isinstance(run.refusal, SimulatorLimit):
        reasons = (NOT_SIMULATED,)
        body = f"{run.refusal}\nExercises are judged in the simulator, so write it another way."
    elif run.refusal:
        reasons, body = (BAD_LAUNCH,), str(run.refusal)
    elif errors:
        reasons, body = run.error_kinds, "\n".join(map(str, errors))
    launched = _in_words(run.launches)
    heading = f"At {spelled(run.case.sizes)}"
    rows = [f"{heading}, launched as {launched}:" if launched else f"{heading}:", body]
    if errors and not is_wrong:
        rows.append("The results came out right this time, but on a GPU they need not.")
    if printed := printed_lines(run.launches):
        rows += ["The kernel printed:", *(f"    {line[:_MOST_PRINTED_WIDTH]}" for line in printed)]
    mismatch = run.problem.mismatch if run.problem and not errors else None
    passed_steps, message = 0 if is_wrong else 1, "\n".join(rows)
    return _verdict(exercise, passed_steps, reasons=reasons, message=message, mismatch=mismatch)


def _in_words(launches: list[LaunchRecord]) -> str:
    runs = [(text, len(list(alike))) for text, alike in groupby(map(str, launches))]
    named = [f"{text} {times} times" if times > 1 else text for text, times in runs]
    more = sum(times for _, times in runs[_MOST_LAUNCHES_NAMED:])
    return ", then ".join([*named[:_MOST_LAUNCHES_NAMED], *([f"{more} more"] if more else [])])


def _judge_technique(exercise: Exercise, run: _Run) -> Verdict:
    counters = sum((launch.counters or Counters() for launch in run.launches), Counters())
    readings = tuple(budgets.read(limit, counters) for limit in exercise.limits)
    if not (missed := [reading for reading in readings if not reading.is_met]):
        return _verdict(exercise, 3, readings=readings)
    rows = [f"The answer is right, and can be done better. At {spelled(run.case.sizes)}:"]
    for reading in missed:
        noun = "lines" if len(reading.lines) > 1 else "line"
        place = f", mostly on {noun} {listing(reading.lines)}" if reading.lines else ""
        rows += [f"{reading}{place}.", f"    {reading.limit.advice}"]
    reasons = tuple(reading.limit.counter for reading in missed)
    return _verdict(exercise, 2, reasons=reasons, message="\n".join(rows), readings=readings)


def _run_as_far_as_it_goes(answer: Answer, case: Case, arguments: dict[str, Any]) -> None:
    with suppress(HostCodeStopped):
        answer.run(case, arguments)


def _report(answer: Answer, case: Case) -> Report:
    arguments = case.fresh_arguments()

    def launch() -> dict[str, Any]:
        _run_as_far_as_it_goes(answer, case, arguments)
        return arguments

    exercise = answer.exercise
    limited = overriding(step_limit=exercise.settings.step_limit)
    with editing_only(editable_in(exercise)), choosing(exercise.card), limited:
        return report_on(launch, (), {})


def _launch(answer: Answer, case: Case, analyses: Analyses, arguments: dict[str, Any]) -> None:
    exercise, recorder = answer.exercise, Recorder(analyses, raises=False)
    limited = overriding(step_limit=exercise.settings.step_limit)
    with editing_only(editable_in(exercise)), choosing(exercise.card), limited:
        call_recorded(recorder, _run_as_far_as_it_goes, (answer, case, arguments), {})


def _debugged(answer: Answer, case: Case) -> tuple[Debugger, dict[str, Any]]:
    """With the arguments as that run left them."""
    arguments, keeper = case.fresh_arguments(), Keeper()
    with overriding(keeper=keeper):
        _launch(answer, case, Analyses(is_thorough=True), arguments)
    return Debugger(keeper.launches, arguments), arguments


def _diagnosis(answer: Answer, failed: _Run) -> Diagnosis | None:
    case, mismatch = failed.case, failed.problem.mismatch if failed.problem else None
    if failed.bugs or not mismatch or mismatch.is_explained:
        return None
    debugger, arguments = _debugged(answer, case)
    run = case.wrong_run(arguments, debugger, partial(_launch, answer, case, Analyses()))
    return diagnose(run) if run else None
