"""The built-in exercises: right kernels pass, and starters and wrong kernels fail as they say."""

import re
from collections import Counter

import pytest

from workbench.core.course import course_folder
from workbench.core.sources import SourceFile
from workbench.grading.answers import compile_answer
from workbench.grading.cases import Case
from workbench.grading.catalogue import all_exercises, find_exercise
from workbench.grading.full_size import run_full_size
from workbench.grading.judging import judge
from workbench.grading.launches import listed_launches, read_choices
from workbench.grading.practice import overview
from workbench.grading.tasks import task_cell, task_markdown
from workbench.grading.validation import validate

EXERCISES = all_exercises()
QUICK_ON_THE_FAKE = ("square", "block_sum", "transpose")
each_exercise = pytest.mark.parametrize("exercise", EXERCISES, ids=lambda found: found.name)


def solution_of(exercise):
    return SourceFile("", (exercise.folder / "solution.cu").read_text())


def assert_right_on_the_gpu(exercise, source):
    answer, sizes = compile_answer(exercise, source).for_this_machine(), exercise.settings.sizes
    for number, these in enumerate([*sizes.checked, sizes.counted]):
        case = Case(exercise, these, 0, number, "cuda")
        arguments = case.fresh_arguments()
        answer.run(case, arguments)
        assert case.first_problem(arguments, None) is None, (source.name, these)


def test_the_set_covers_the_course():
    topics = Counter(exercise.settings.topic for exercise in EXERCISES)
    assert len(EXERCISES) >= 48
    assert topics["optimizers"] >= 8
    assert topics["reductions"] >= 10
    assert sum(found.settings.title.startswith("Find the bug") for found in EXERCISES) >= 6
    places = [(found.settings.lesson, found.settings.order) for found in EXERCISES]
    assert len(set(places)) == len(places)
    assert {lesson for lesson, _ in places} >= set(range(1, 13))


def test_a_released_lesson_keeps_its_exercises():
    """A course file that assigns a lesson means all of them."""
    counts = Counter(found.settings.lesson for found in EXERCISES)
    assert [counts[lesson] for lesson in range(1, 13)] == [3, 8, 5, 4, 4, 8, 8, 8, 3, 3, 3, 9]


def test_exercises_are_listed_as_the_lessons_set_them():
    in_lessons = [
        (int(path.name[:2]), name)
        for path in sorted((course_folder() / "notebooks/sources").glob("[0-9]*.md"))
        for name in re.findall(r"^%%exercise (\w+)", path.read_text(), re.MULTILINE)
    ]
    assert [(found.settings.lesson, found.name) for found, _ in overview().rows] == in_lessons


def test_spare_never_names_a_size():
    """The lessons use the word for threads past the end of the data."""
    assert not [found.name for found in EXERCISES if "spare" in found.settings.sizes.counted]


def test_the_fixed_signatures():
    headings = {found.name: found.headings[0].text for found in EXERCISES}
    assert headings["square"] == "square(const float* x, float* y, int n)"
    assert headings["block_sum"] == "block_sum(const float* x, float* partial, int n)"
    assert headings["transpose"] == "transpose(const float* x, float* y, int rows, int cols)"


@each_exercise
def test_an_exercise_is_complete(exercise):
    settings = exercise.settings
    assert len(settings.hints) >= 2
    assert settings.budget
    assert list(exercise.folder.glob("right/*.cu"))
    assert "Technique means" in task_markdown(exercise)
    choices = read_choices(exercise, solution_of(exercise))
    assert exercise.is_driven or listed_launches(exercise, choices, settings.sizes.timed)


@each_exercise
def test_only_the_first_lesson_folds_a_tasks_launch_and_scoring(exercise):
    in_view = task_cell(exercise).partition("<details>")[0]
    assert exercise.task in in_view
    for words in ("**Launched", "Technique means"):
        assert words in task_cell(exercise)
        assert (words in in_view) == (exercise.settings.lesson != 1)


@pytest.mark.slow
@each_exercise
def test_an_exercise_tells_right_from_wrong(exercise):
    outcomes = list(validate(exercise.folder, other_seeds=()))
    assert len(outcomes) >= 5
    assert "\n".join(str(outcome) for outcome in outcomes if not outcome.is_sound) == ""


@pytest.mark.gpu
@pytest.mark.parametrize(
    "exercise",
    [
        pytest.param(found, marks=() if found.name in QUICK_ON_THE_FAKE else pytest.mark.real_gpu)
        for found in EXERCISES
    ],
    ids=lambda found: found.name,
)
def test_a_solution_is_right_on_the_gpu_at_every_size(exercise):
    assert_right_on_the_gpu(exercise, solution_of(exercise))


@pytest.mark.gpu
@pytest.mark.real_gpu
@each_exercise
def test_the_other_answers_are_right_on_the_gpu_at_every_size(exercise):
    for path in sorted(exercise.folder.glob("right/*.cu")):
        assert_right_on_the_gpu(exercise, SourceFile(path.name, path.read_text()))


@pytest.mark.gpu
@pytest.mark.real_gpu
@each_exercise
def test_a_solution_is_right_and_timed_at_full_size(exercise):
    run = run_full_size(compile_answer(exercise, solution_of(exercise)), 0)
    assert (run.problem, run.seconds > 0, run.torch_seconds > 0) == ("", True, True)


@pytest.mark.gpu
def test_a_small_timed_size_is_run_beside_torch():
    exercise = find_exercise("square", "")
    exercise.settings.sizes.timed["n"] = 1000
    run = run_full_size(compile_answer(exercise, solution_of(exercise)), 0)
    assert (run.problem, run.sizes["n"]) == ("", 1000)
    assert "The torch reference takes" in str(run)


@pytest.mark.slow
@each_exercise
def test_a_starters_verdict_has_a_picture(exercise):
    verdict, _ = judge(exercise, SourceFile("", exercise.starter))
    assert "nothing to draw" not in verdict.show().forms()["text/plain"]
