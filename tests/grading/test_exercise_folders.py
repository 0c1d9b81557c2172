"""Exercises that an instructor writes: the format, its errors, and launches that a learner gives."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.paths import ROOT
from typer.testing import CliRunner

from workbench.cli.commands import app
from workbench.core.arithmetic import BadArithmetic, evaluate
from workbench.core.sources import SourceFile
from workbench.grading.budgets import MEASURES
from workbench.grading.exercises import Exercise
from workbench.grading.judging import judge
from workbench.grading.settings import ExerciseSettings

DOC = (ROOT / "docs/writing-exercises.md").read_text()
KERNEL = """__global__ void cube(const float* x, float* y, int n) {{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    {}
}}
"""
RIGHT = KERNEL.format("if (i < n) y[i] = x[i] * x[i] * x[i];")


def invoke(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


@pytest.fixture
def folder(tmp_path):
    """The exercise that the manual shows."""
    files = {
        "exercise.toml": re.search(r"```toml\n(.*?)```", DOC, re.DOTALL)[1],
        "reference.py": re.search(r"```python\n(.*?)```", DOC, re.DOTALL)[1],
        "task.md": "Cube each element.",
        "starter.cu": KERNEL.format(""),
        "solution.cu": RIGHT,
        "wrong/square.cu": "// Fails: results.\n" + KERNEL.format("if (i < n) y[i] = x[i] * x[i];"),
        "wrong/no_guard.cu": "// Fails: out-of-bounds.\n" + RIGHT.replace("if (i < n)", ""),
    }
    (tmp_path / "cube/wrong").mkdir(parents=True)
    for name, text in files.items():
        (tmp_path / "cube" / name).write_text(text)
    return tmp_path / "cube"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_manuals_exercise_is_sound_and_can_be_found(folder, monkeypatch):
    result = invoke("validate", folder.parent)
    assert (result.exit_code, result.output.count("  ok ")) == (0, 4), result.output
    assert invoke("check", folder, folder / "solution.cu").exit_code == 0
    assert invoke("check", "cube", folder / "solution.cu").exit_code == 2
    monkeypatch.setenv("WORKBENCH_EXERCISES", str(folder.parent))
    assert re.search(r"Others\n  cube +passed +Cube a vector", invoke("list").output)


def test_the_manual_names_every_key_and_counter():
    for word in (*ExerciseSettings.model_fields, *MEASURES):
        assert re.search(rf"`\[*{word}\b", DOC), word


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("exercise.toml", "format = 1", "format = 3", "Install a newer one"),
        ("exercise.toml", "format = 1", "", "must start with the line `format = 2`"),
        ("exercise.toml", "title =", "title", "not valid TOML"),
        ("exercise.toml", "hints", "hint", "hint: there is no such key"),
        ("exercise.toml", "accesses", "acesses", "budget[1].counter: 'most_acesses_in_one_thread' is not known. Did you mean"),
        ("exercise.toml", "at_most = 64", "", "either at_most or at_least"),
        ("exercise.toml", "at_most = 64", 'at_most = "m / 2"', "`m` is not known here"),
        ("exercise.toml", "at_most = 64", "at_most = 1", "should pass"),
        ("exercise.toml", "block = 256", "block = 2048", "has a launch that cannot run"),
        ("exercise.toml", "{ n = 1 }, { n = 33 }, { n = 1000 }", "{ n = 512 }", 'should fail for "out-of-bounds"'),
        ("reference.py", "x**3", "x**3 +", "SyntaxError"),
        ("reference.py", "def inputs", "def input", "must define a function called inputs"),
        ("reference.py", ', "y": torch.empty(n)', "", "nothing from inputs() for the kernel's parameter y"),
        ("reference.py", '{"y": x**3}', "x**3", "must return a dict"),
        ("reference.py", '{"y": x**3}', '{"z": x**3}', "no tensor argument"),
        ("reference.py", "x**3", "x.sum()", "the shape (), not (1,)"),
        ("reference.py", "x**3", "x.double()", "torch.float64, not torch.float32"),
        ("reference.py", "x**3", "x.pow_(3)", "changes x"),
        ("starter.cu", "cube", "cub3", "no kernel called cube"),
        ("starter.cu", "int i", "integer i", "should compile"),
        ("wrong/square.cu", "// Fails: results.", "", "must start like"),
        ("wrong/square.cu", "results", "result", "Did you mean 'results'?"),
    ],
)  # fmt: skip
def test_a_faulty_exercise_is_told_what_to_fix(folder, file, old, new, words):
    edit(folder / file, old, new)
    result = invoke("validate", folder)
    assert (result.exit_code, words in result.output) == (1, True), result.output


def test_a_fault_of_the_exercise_is_not_the_answers(folder):
    edit(folder / "reference.py", "x**3", "1 / 0")
    result = invoke("check", folder, folder / "solution.cu")
    assert (result.exit_code, "reference.py raised ZeroDivisionError" in result.output) == (2, True)


@pytest.mark.parametrize(
    ("reason", "weights"),
    [("results", (50, 30, 20)), ("timeout", (50, 30, 20)), ("race", (0, 60, 40)), ("barriers", (0, 0, 100))],
)  # fmt: skip
def test_what_the_starter_already_does_earns_nothing(folder, reason, weights):
    edit(folder / "exercise.toml", "format = 1", f'format = 1\nstarter_fails = "{reason}"')
    assert Exercise(folder).weights == weights


@pytest.mark.parametrize(
    ("comments", "words"),
    [
        ("// block = 128\n// grid = (n + block.x - 1) / block.x", ""),
        ("//grid=ceil(n / 64.0f);\n  // dim3 block = dim3(64, 1); a remark", ""),
        ("// block = 64  // two warps\n// grid = (n + 63) // 64", ""),
        ("// block = 64 // two whole warps\n// grid = (int)ceil((float)n / blockDim.x)", ""),
        ("// block = 256\n// grid = n / 256", "`/` rounds down"),
        ("// block = 256\n// grid = max(1, n / 256)", "is the grid rounded down?"),
        ("// block = 256\n// grid = n / 256.0", "not whole"),
        ("// block = 256", "does not give `grid`"),
        ("// block = 256\n// grid = 1\n// grid = 2", "lines 2 and 3"),
        ("// block = 256\n// grid = size", "line 2: `grid` is no use. `size` is not known here"),
        ("// block = 256\n// grid = ???", "not arithmetic"),
        ("// block = 256\n// grid = __import__('os').getpid()", "cannot be used here"),
        ("// block = 64, 64\n// grid = 1", "at most 1024 threads in all"),
        ("// block = 1024\n// grid = 1000000", "The grid counts blocks, not threads"),
    ],
)
def test_a_launch_that_the_learner_chooses(folder, comments, words):
    edit(folder / "exercise.toml", 'grid = "cdiv(n, 256)"\nblock = 256', 'grid = "?"\nblock = "?"')
    verdict, _ = judge(Exercise(folder), SourceFile("", f"{comments}\n{RIGHT}"))
    assert (verdict.passed, words in verdict.message) == (not words, True), verdict


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("7 / 2, -7 / 2, 7 / 2.0", (3, -3, 3.5)),
        ("(-7 % 2, 1 << n, cdiv(n, 2))", (-1, 32, 3)),
        ("n < 9 ? n - 5 : 7, n > 9 ? 1 : n == 5 ? 2 : 3, 1 + (n % 2 != 0)", (0, 2, 2)),
        ("n * sizeof(float) + sizeof( unsigned char )", (21,)),
    ],
)
def test_arithmetic_is_cs(text, values):
    assert evaluate(text, {"n": 5}) == values


PIECES = [
    "n",
    "0",
    "9",
    "1e308",
    "1.5",
    "'a'",
    "(",
    ")",
    ",",
    "min(",
    "ceil(",
    "dim3(",
    *"+-*/%?:<",
    "<<",
    "**",
]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_is_numbers_or_a_clear_refusal(text):
    try:
        assert all(abs(value) <= 2**62 for value in evaluate(text, {"n": 5}))
    except BadArithmetic as reason:
        assert str(reason).endswith(".")
