"""Advice asks only for changes that the learner is free to make."""

import pytest
import torch

import workbench as wb
from workbench.core.defects import Timeout, WildAccess
from workbench.core.devices import LaunchShape
from workbench.core.dialects import PYTHON, Language
from workbench.core.editable import Editable, editing_only, may_edit
from workbench.core.errors import ExerciseError
from workbench.core.explanations.findings import findings_of
from workbench.core.explanations.scene import Scene
from workbench.core.sources import SourceFile
from workbench.core.tallies import Tally
from workbench.grading.catalogue import all_exercises, find_exercise
from workbench.grading.exercises import Exercise
from workbench.grading.judging import judge
from workbench.grading.launches import editable_in


def message_on(name, file):
    exercise = find_exercise(name, "")
    path = exercise.folder / ("starter.cu" if file == "starter" else f"wrong/{file}.cu")
    return judge(exercise, SourceFile("", path.read_text()))[0].message


@pytest.mark.parametrize(
    ("name", "file", "said", "unsaid"),
    [
        ("matrix_add", "swapped_axes", "which of x and y the kernel takes", "grid"),
        ("cover_image", "swapped_grid", "does the grid cover every row", "has enough threads"),
        ("cover_vector", "starter", "Does the grid grow with the size", "loop"),
        ("cover_vector", "one_block", "use more blocks", "blocks first"),
        ("grid_stride", "starter", "Is a loop missing", "rounded"),
        ("grid_stride", "fixed_rounds", "64 for each of the 32 threads", "rounded"),
        ("rotate_rows", "floats_for_bytes", "`// shared =`", "kernel[grid"),
        ("wide_loads", "float_offset", "an offset can break that", "slice"),
        ("matmul_naive", "adds_to_c", "an output that starts unset", "torch"),
        ("adam", "root_by_rsqrt", "divide 0 by 0", "unset"),
        ("wmma_edges", "no_zeros", "the edge of a tile in shared memory", "an output"),
        ("narrow_swizzle", "halves_not_chunks", "uint4 must start at a multiple of 16", "4 bytes"),
        ("add_bias", "flat_index", "Check the index `i`", "Is `if (i < n)`"),
        # These patterns have a cause other than the usual one.
        ("sgd", "skips_zero_gradients", "exactly where an input is 0", "stride"),
        ("sgd", "clamped_gradients", "right only where an input is 0", "stride"),
        ("matrix_add", "wrong_row_length", "written by two threads", "too early"),
        ("transpose", "inexact_copy", "must be exact", "more than rounding"),
        ("moving_sum", "short_window", "all but the last one", "start at 0"),
        ("box_blur", "always_nine", "all on the border", "stride"),
        ("add_bias", "swapped_vectors", "off the diagonal", "stride"),
        ("attention_backward", "starter", "does the kernel store", "check the guard"),
    ],
)
def test_a_verdicts_advice_fits(name, file, said, unsaid):
    message = message_on(name, file).partition("\n")[2].replace(name, "")
    assert said in message
    assert unsaid not in message


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("y[0] = twice(x[0]);", "above this line."),
        ("cudaDeviceSynchronize();", "The exercise makes the tensors."),
    ],
)
def test_a_compile_hint_in_an_exercise_names_no_other_cell(body, said):
    source = f"__global__ void square(const float* x, float* y, int n) {{\n{body}\n}}"
    message = judge(find_exercise("square", ""), SourceFile("", source))[0].message
    assert said in message
    assert "--name" not in message


def test_a_check_keeps_its_advice_after_an_exercise(elementwise):
    message_on("grid_stride", "starter")
    assert may_edit(Editable.CALLER | Editable.GRID)
    mine = elementwise("if (i < n) y[i] = x[i] * x[i];", grid=lambda n: n // 256)
    result = wb.check(mine, torch.square, torch.randn, sizes=[300])
    assert "is the grid rounded down?" in result.message


def test_no_python_is_advised_to_an_answer():
    scene = Scene("k", LaunchShape((1, 1, 1), (1, 1, 1)), [], {}, Language(), PYTHON)
    tallies = [Tally(defect, None, 0) for defect in (Timeout(2, False), WildAccess("load", 0))]

    def advice():
        return " ".join(finding.message for finding in findings_of(tallies, scene))

    assert "wb.options" in advice()
    assert "empty tensor" in advice()
    with editing_only(Editable.KERNEL):
        assert "wb.options" not in advice()
        assert "empty tensor" not in advice()


def test_what_may_be_edited_is_what_the_task_says():
    for exercise in all_exercises():
        is_given = "Edit only the" in exercise.task
        assert (Editable.KERNEL not in editable_in(exercise)) == is_given, exercise.name
    assert editable_in(find_exercise("rotate_rows", "")) == ~(Editable.CALLER | Editable.RACE_MARKS)


def test_an_exercise_must_leave_something_to_edit(tmp_path):
    (folder := tmp_path / "square").mkdir()
    settings = find_exercise("square", "").public_files["exercise.toml"]
    (folder / "exercise.toml").write_text(f"launch_only = true\n{settings}")
    with pytest.raises(ExerciseError, match="with launch_only"):
        Exercise(folder)
