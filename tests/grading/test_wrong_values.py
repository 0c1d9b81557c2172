"""A verdict on wrong values points to their line, and never accuses a read that is right."""

from collections import Counter
from functools import partial

import pytest
import torch

from benchmarks.wrong_values import outcome, wrong_valued
from workbench.core.errors import UsageError
from workbench.core.sources import SourceFile
from workbench.grading import cases, judging
from workbench.grading.answers import compile_answer
from workbench.grading.catalogue import all_exercises, find_exercise
from workbench.measure.diagnosis.diagnosis import diagnose
from workbench.measure.diagnosis.evidence import JudgedOutput
from workbench.runtime.launch_options import Analyses


def judged(name, old="", new=""):
    exercise = find_exercise(name, "")
    source = (exercise.folder / "solution.cu").read_text()
    assert old in source
    return judging.judge(exercise, SourceFile("", source.replace(old, new)))[0]


def step_opened_by(verdict):
    debugger = verdict.debug()
    steps = debugger.steps(debugger.stop.launch, debugger.stop.thread)
    return steps[debugger.stop.step(steps)]


def test_a_verdict_explains_itself_and_opens_at_the_read():
    verdict = judged("matmul_tiled", "b_tile[i][tx]", "b_tile[tx][i]")
    assert "b[1, 0] got as far as b_tile[1][0], on line 14" in verdict.message
    assert "<img" in verdict._repr_html_()
    step = step_opened_by(verdict)
    assert "b_tile[tx][i]" in step.text
    assert "b_tile[0][1]" in [found.label for found in step.reads]


def test_adam_with_no_bias_correction_is_told_that_both_moments_are_right():
    verdict = judged("adam", "lr * m_hat / (sqrtf(v_hat)", "lr * m / (sqrtf(v)")
    assert (
        "exp_avg and exp_avg_sq are right. Look at what is computed on line 14" in verdict.message
    )


def test_every_verdict_that_ran_can_be_stepped():
    assert step_opened_by(judged("adam")).variables["i"] == 0
    faulty = judged("adam", "i >= n", "i > n")
    assert step_opened_by(faulty).line == faulty.findings[0].line
    with pytest.raises(UsageError, match="nothing to step"):
        judged("adam", "return;", "return").debug()


@pytest.mark.slow
@pytest.mark.parametrize("exercise", all_exercises(), ids=lambda found: found.name)
def test_no_read_of_a_right_answer_is_said_to_stray(exercise, monkeypatch):
    def called_wrong(name, actual, problem):
        wrong = torch.arange(actual.numel()) == actual.numel() * 2 // 3
        return JudgedOutput(name, actual, actual.clone(), wrong)

    monkeypatch.setattr(cases, "judged_output", called_wrong)
    case = cases.Case(exercise, exercise.settings.sizes.checked[:3][-1], 0, 0)
    for path in (exercise.folder / "solution.cu", *exercise.folder.glob("right/*.cu")):
        answer = compile_answer(exercise, SourceFile("", path.read_text()))
        debugger, arguments = judging._debugged(answer, case)
        launch = partial(judging._launch, answer, case, Analyses())
        facts = diagnose(case.wrong_run(arguments, debugger, launch)).facts
        assert (facts.strays, facts.ungiven) == ([], []), path.name


@pytest.mark.slow
def test_most_wrong_indices_are_traced_to_their_line():
    """A sixth of the exercises. The benchmark `wrong_values` has them all."""
    found = (one for exercise in all_exercises()[::6] for one in wrong_valued(exercise, "index", 3))
    counts = Counter(outcome(*one) for one in found)
    assert counts.total() > 40
    assert counts["same"] + counts["user"] >= 0.85 * counts.total()
