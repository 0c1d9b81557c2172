"""Passed answers are kept, and `wb.answer` runs them, or a stand-in."""

import json
import shutil

import pytest
import torch
from support.paths import ROOT

import workbench as wb
from workbench.core.sources import SourceFile
from workbench.grading import functions, kept_answers, progress
from workbench.grading.cases import Case
from workbench.grading.catalogue import all_exercises, find_exercise
from workbench.grading.judging import judge
from workbench.grading.practice import check_answer

LAUNCH = {"threads": 32, "extra_blocks": 0}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_PROGRESS_DIR", str(tmp_path / "progress"))
    monkeypatch.setattr(progress, "_UNSAVED", {})
    monkeypatch.setattr(kept_answers, "_UNSAVED", {})
    monkeypatch.setattr(kept_answers, "_PASSES", {})
    monkeypatch.setattr("workbench.grading.full_size.run_full_size", lambda *_: None)
    return tmp_path / "progress"


def solution(name):
    return (ROOT / "exercises" / name / "solution.cu").read_text()


def keep_solution(name):
    kept_answers.keep(find_exercise(name, ""), solution(name))


def submit(text):
    return check_answer(find_exercise("square", ""), SourceFile("", text))[0]


def squares(square, device="cpu"):
    x, y = torch.arange(3.0, device=device), torch.empty(3, device=device)
    square(x=x.requires_grad_(), y=y, n=3, **LAUNCH)
    return y.tolist() == [0, 1, 4] and not y.requires_grad


def test_a_stand_in_gives_way_to_a_full_pass_which_a_later_failure_leaves(
    folder, square_source, device
):
    square, unguarded = wb.answer("square"), square_source.replace("if (i < n)", "")
    submit(unguarded)
    assert "a stand-in, since you have not passed it" in repr(square)
    assert not square.is_yours and squares(square, device)
    submit(square_source)
    submit(unguarded)
    assert repr(square) == repr(wb.answer("square")) == "square: your answer"
    assert square.is_yours and squares(square, device)
    assert (folder / "square.passed.cu").read_text().startswith(square_source)
    stored = json.loads((folder / "square.json").read_text())
    assert stored == {"format": 1, "best": 100, "checks": 3, "hints": 0}


def test_judging_alone_as_for_a_class_keeps_nothing(folder, square_source):
    assert judge(find_exercise("square", ""), SourceFile("", square_source))[0].passed
    assert not folder.exists() and not wb.answer("square").is_yours


def test_a_pass_of_an_older_release_asks_for_the_cell_again():
    progress.note_check("square", 100)
    assert "source was not kept. Run your answer's cell again" in repr(wb.answer("square"))


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"\xff" + data,
        lambda data: data[:40],
        lambda data: data.replace(b"i < n", b"i <= n"),
    ],
    ids=["empty", "not text", "cut short", "edited"],
)
def test_a_damaged_answer_is_neither_run_nor_lost(folder, square_source, damage):
    submit(square_source)
    path = folder / "square.passed.cu"
    path.write_bytes(damaged := damage(path.read_bytes()))
    square = wb.answer("square")
    assert "Run your answer's cell again" in repr(square) and squares(square)
    submit(square_source)
    assert square.is_yours
    assert [found.read_bytes() for found in folder.glob("*.unread")] == [damaged]


def test_a_sound_file_with_no_stamp_is_judged_only_once(folder, square_source, monkeypatch):
    folder.mkdir()
    (folder / "square.passed.cu").write_text(square_source)
    assert wb.answer("square").is_yours
    monkeypatch.delattr(functions, "judge")
    assert wb.answer("square").is_yours
    assert [path.name for path in folder.iterdir()] == ["square.passed.cu"]


def test_an_answer_to_an_exercise_that_has_changed_is_judged_again(tmp_path, monkeypatch):
    keep_solution("square")
    changed = shutil.copytree(ROOT / "exercises/square", tmp_path / "own/square")
    monkeypatch.setenv("WORKBENCH_EXERCISES", str(changed))
    with (changed / "reference.py").open("a") as file:
        file.write("\ndef reference(x):\n    return {'y': x**3}\n")
    assert "no longer passes" in repr(wb.answer("square"))
    monkeypatch.delenv("WORKBENCH_EXERCISES")
    assert wb.answer("square").is_yours


def test_an_answer_that_cannot_be_saved_lasts_for_the_session(folder, square_source, capsys):
    folder.write_text("a file is in the way")
    assert submit(square_source).passed
    assert "your answer could not be saved" in capsys.readouterr().err
    assert wb.answer("square").is_yours


def agrees_with_its_reference(exercise, is_passed, device):
    if is_passed:
        keep_solution(exercise.name)
    function = wb.answer(exercise.name)
    assert function.is_yours == is_passed
    case = Case(exercise, exercise.settings.sizes.counted, 0, 0, device)
    arguments = case.fresh_arguments()
    with wb.options(raw=True):
        function(**case.sizes | arguments)
    assert case.first_problem(arguments, None) is None


@pytest.mark.parametrize("is_passed", [False, True])
@pytest.mark.parametrize(
    "name", ["column_filter", "bug_chessboard", "smooth_chunk", "cover_vector", "many_tensors"]
)
def test_constants_repeats_host_code_chosen_launches_and_lists(name, is_passed, device):
    agrees_with_its_reference(find_exercise(name, ""), is_passed, device)


@pytest.mark.slow
@pytest.mark.parametrize("exercise", all_exercises(), ids=lambda exercise: exercise.name)
def test_every_exercise_has_a_stand_in(exercise):
    agrees_with_its_reference(exercise, False, "cpu")


@pytest.mark.parametrize("is_passed", [False, True])
def test_mistakes_in_a_call_are_refused_alike(is_passed):
    if is_passed:
        keep_solution("square")
    square, x = wb.answer("square"), torch.ones(4)
    sound = {"x": x, "y": x.clone(), "n": 4, **LAUNCH}
    for message, call in {
        r"by name. Call it as square\(x=..., y=..., n=": lambda: square(x, x, 4),
        "also needs y and n": lambda: square(x=x, **LAUNCH),
        "no argument thread. Did you mean threads": lambda: square(**sound, thread=1),
        "x is not contiguous": lambda: square(**sound | {"x": torch.ones(8)[::2]}),
        "n is a size": lambda: square(**sound | {"n": x.shape}),
        "x is on meta and y is on cpu": lambda: square(**sound | {"x": x.to("meta")}),
        "Did you mean square": lambda: wb.answer("sqare"),
        "in quotes": lambda: wb.answer(square),
    }.items():
        with pytest.raises(wb.WorkbenchError, match=message):
            call()


def test_an_output_that_is_too_short():
    square, given = wb.answer("square"), {"x": torch.ones(4), "y": torch.ones(3), "n": 4}
    with pytest.raises(wb.WorkbenchError, match=r"needs y to have the shape \(4,\)"):
        square(**given, **LAUNCH)
    keep_solution("square")
    with pytest.raises(wb.KernelFault, match=r"square.passed.cu, line \d"):
        square(**given, **LAUNCH)


def test_a_second_call_reads_compiles_and_works_out_nothing(monkeypatch):
    keep_solution("square")
    assert squares(square := wb.answer("square"))
    for name in ("kept_answer", "compile_answer", "listed_launches"):
        monkeypatch.delattr(functions, name)
    assert squares(square)


@pytest.mark.parametrize("is_passed", [False, True])
def test_it_can_be_profiled_and_timed(is_passed):
    if is_passed:
        keep_solution("square")
    square = wb.answer("square")
    found = wb.profile(square, x=torch.ones(999), y=torch.empty(999), n=999, **LAUNCH)
    assert (found.estimates[0].name == "square") == is_passed

    def mine(x):
        square(x=x, y=(y := torch.empty_like(x)), n=len(x), **LAUNCH)
        return y

    assert wb.bench(mine, torch.randn, sizes=[999]).rows[0].seconds > 0
