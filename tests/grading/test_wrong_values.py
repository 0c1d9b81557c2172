"""A verdict on wrong values points to their line, and never accuses a read that is right."""

import re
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


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_an_infinite_input_is_explained_with_no_warning_from_numpy():
    verdict = judged("merge_splits", "if (score == -INFINITY) continue;", "")
    assert "are NaN" in verdict.message


@pytest.mark.parametrize(
    ("name", "said", "not_said"),
    [
        ("bug_first_replay", "Of the 3 launches of count_clipped, only the first wrote", "guard"),
        ("bug_float_keys", "may also be before that, in to_keys", "each index"),
        ("bug_last_tile", "Has a loop run out of copies to start?", "wrong stage"),
        ("bug_unused_slots", "a NaN from an input", "divide 0 by 0"),
        ("attention_backward", "all 512 elements are zero", "outside the first"),
        ("muon_iteration", "That is the kernel's name for update", "outside the first"),
    ],
)
def test_a_starter_is_told_what_is_so_and_no_more(name, said, not_said):
    exercise = find_exercise(name, "")
    message = judging.judge(exercise, SourceFile("", exercise.starter))[0].message
    assert said in message and not_said not in message


def test_a_wrong_count_is_not_blamed_on_the_order_of_a_queue():
    exercise = find_exercise("bug_block_queue", "")
    source = SourceFile("", exercise.starter.replace("k < held", "k < min(held, ROOM)"))
    message = judging.judge(exercise, source)[0].message
    assert "count[0] is" in message and "order" not in message


def test_every_verdict_that_ran_can_be_stepped():
    assert step_opened_by(judged("adam")).variables["i"] == 0
    faulty = judged("adam", "i >= n", "i > n")
    assert step_opened_by(faulty).line == faulty.findings[0].line
    with pytest.raises(UsageError, match="nothing to step"):
        judged("adam", "return;", "return").debug()


@pytest.mark.parametrize(
    ("answer", "said", "unsaid"),
    [
        # A search skips elements that could change its result, and no arithmetic is at fault.
        ("merge/wrong/ties_to_b", "merged is right.", "depend on|That read|is computed"),
        ("bfs_pull/wrong/last_edge_decides", "written on line 14", "cols|is computed"),
        ("csr_to_ell/wrong/row_after_row", "line 10 read cols[1]", "row_start"),
        # Here what is skipped does account for the value.
        ("segmented_matvec/wrong/one_row_for_each_warp", "line 8 read only rows[0].\nThat read", "can change"),
        ("top_k/starter", "written on line 15", "arithmetic is likelier"),
        ("bfs_pull/wrong/seen_vertices_return", "condition on line 13", "stride|line 15"),
        ("bug_cold_rim/starter", "also depend on plate[0, 1]", "function's|never read|got as far|meant to"),
        ("bug_chessboard/wrong/black_first", "One read on the way", "That read|never read"),
        ("replayed_step/wrong/next_row", "check each index", "rate (is|are) right"),
        ("big_tile/wrong/top_from_block_dim", "written by two threads", "Does the loop"),
        ("star_sweep/starter", "should also depend on u", "always 0"),
        ("fused_steps/wrong/one_tile", "Read from one array", "Put __syncthreads"),
        ("bug_chessboard/starter", "in the same launch?", "Check the index"),
    ],
)  # fmt: skip
def test_a_verdict_says_no_more_than_the_evidence_supports(answer, said, unsaid):
    name, _, file = answer.partition("/")
    exercise = find_exercise(name, "")
    source = SourceFile("", (exercise.folder / f"{file}.cu").read_text())
    message = judging.judge(exercise, source)[0].message
    assert said in message
    assert not re.search(unsaid, message)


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


@pytest.mark.parametrize("name", ["bfs_pull", "lion"])
def test_a_starter_that_changes_nothing_is_asked_whether_it_stores(name):
    exercise = find_exercise(name, "")
    message = judging.judge(exercise, SourceFile("", exercise.starter))[0].message
    assert "does the kernel store into this tensor?" in message
