"""A barrier is advised only where one can help, advice works, and a race can be marked."""

import shutil

import pytest
import torch

import workbench as wb
from workbench.core.sources import SourceFile
from workbench.grading.catalogue import find_exercise
from workbench.grading.exercises import Exercise
from workbench.grading.judging import judge

# One step of a search from the first 32 vertices. Each has one to three edges.
SEARCH = """\
__global__ void k(const int* starts, const int* edges, int* level, int step) {
    int v = blockIdx.x * blockDim.x + threadIdx.x;
    if (level[v] != step - 1) return;
    for (int e = starts[v]; e < starts[v + 1]; e++) {
        int w = edges[e];
        VISIT
    }
}"""
TEST_THEN_SET = "if (level[w] == -1)\n    level[w] = step;"
MARK = "`// intended race`"


def search(visit, grid=2):
    starts = torch.cat([torch.zeros(1), (torch.arange(64) % 3 + 1).cumsum(0)]).int()
    edges = (torch.arange(int(starts[-1])) * 7 % 20 + 32).int()
    level = torch.where(torch.arange(64) < 32, 0, -1).int()
    launch = wb.compile(SEARCH.replace("VISIT", visit)).k[grid, 64 // grid]
    return launch, starts, edges, level, 1


def errors_in(report):
    return [found.message for found in report.findings if found.severity == "error"]


def inspect(body, grid=1):
    source = f"""__global__ void k(int* x, int* y, const int* order, int n) {{
        __shared__ int s[128];
        int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
        s[t] = s[t + 64] = t; __syncthreads();
        {body}
    }}"""
    x, order = torch.arange(128).int(), (torch.arange(128).int() + 1) % 64
    return wb.inspect(wb.compile(source).k[grid, 64 // grid], x, x * 0, order, 100)


@pytest.mark.parametrize("grid", [1, 2])
@pytest.mark.parametrize(
    ("visit", "cure", "looks_harmless"),
    [
        (TEST_THEN_SET, "if (atomicCAS(&level[w], -1, step) == -1)", True),
        ("if (level[w] == -1) level[w] = step;", "if (atomicCAS(&level[w], -1, step) == -1)", True),
        ("int old = level[w];\nif (old != -1) continue;\nlevel[w] = level[v] + 1;", "if (atomicCAS(&level[w], -1, level[v] + 1) == -1)", True),
        ("if (level[w] == -1) level[w] = v + 9;", "if (atomicCAS(&level[w], -1, v + 9) == -1)", False),
        ("if (level[w] < v + 9) level[w] = v + 9;", "atomicMax(&level[w], v + 9)", False),
        ("if (-2 - v < level[w]) level[w] = -2 - v;", "atomicMin(&level[w], -2 - v)", False),
        ("if (level[w] != step) level[w] = step;", "atomicExch(&level[w], step)", True),
    ],
)  # fmt: skip
def test_a_test_and_then_a_write_is_given_an_atomic_that_works(visit, cure, looks_harmless, grid):
    messages = errors_in(wb.inspect(*search(visit, grid)))
    assert messages
    for message in messages:
        assert f"`{cure}`" in message
        assert "__syncthreads" not in message
        assert (MARK in message) == looks_harmless
    use = f'{cure} printf("");' if cure.startswith("if") else f'if ({cure} < 0) printf("");'
    assert wb.inspect(*search(use, grid)).findings == []
    assert not errors_in(wb.inspect(*search(f"{cure};", grid)))


@pytest.mark.parametrize(
    ("body", "cure"),
    [
        ("if (x[i] > *y) *y = x[i];", "atomicMax(&y[0], x[i])"),
        ("__shared__ int least; if (!t) least = 99; __syncthreads();\nif (x[i] < least) least = x[i];", "atomicMin(&least, x[i])"),
        ("if (y[0] < 50) y[0] = y[0] + 1;", "Use atomicAdd"),
    ],
)  # fmt: skip
def test_threads_that_all_write_one_element_are_given_the_right_atomic(body, cure):
    (message,) = errors_in(inspect(body))
    assert cure in message
    assert MARK not in message


@pytest.mark.parametrize(
    ("body", "grid", "words", "cured"),
    [
        (
            "x[order[i]] = i;\ny[i] = x[i];", 2, "atomicExch writes, and atomicAdd of 0 reads",
            "atomicExch(&x[order[i]], i);\ny[i] = atomicAdd(&x[i], 0);",
        ),
        (
            "for (int j = t; j < n; j += 64) {\ns[j] = x[j];\ny[j] = s[j ^ 1];\n}", 1,
            "make it two loops, with __syncthreads() between them",
            "for (int j = t; j < n; j += 64) s[j] = x[j];\n__syncthreads();\n"
            "for (int j = t; j < n; j += 64) y[j] = s[j ^ 1];",
        ),
        (
            "for (int j = 0; j < 9; j++) {\nif (j > order[t]) break;\ns[t] += s[t + 1];\n}", 1,
            "Read from one array and write to another",
            "for (int j = 0; j < 9; j++) {\nif (j > order[t]) break;\ny[t] += s[t + 1];\n}",
        ),
        (
            "for (int d = 64; d; d /= 2) {\nfor (int j = t; j < d; j += 64) s[j] += s[j + d];\n}", 1,
            "Put __syncthreads() after that loop, inside the one on line 5",
            "for (int d = 64; d; d /= 2) {\nfor (int j = t; j < d; j += 64) s[j] += s[j + d];\n"
            "__syncthreads(); }",
        ),
    ],
)  # fmt: skip
def test_no_barrier_is_advised_where_it_cannot_go(body, grid, words, cured):
    (message,) = errors_in(inspect(body, grid))
    assert words in message
    assert "where every thread" not in message
    assert MARK not in message
    assert inspect(cured, grid).findings == []


@pytest.mark.parametrize(
    "body",
    [
        "s[order[t]] = t;\nBARRIER\ny[t] = s[t];",
        "x[order[t]] = t;\nBARRIER\ny[t] = x[t];",
        "for (int j = t; j < n; j += 64) s[j] = j;\nBARRIER\nfor (int j = t; j < n; j += 64) y[j] = s[j ^ 1];",
        "for (int d = 32; d; d /= 2) {\nif (t < d && s[t] < s[t + d]) s[t] = s[t + d];\nBARRIER\n}",
    ],
)  # fmt: skip
def test_a_barrier_is_still_advised_where_it_helps(body):
    (message,) = errors_in(inspect(body.replace("BARRIER", "")))
    assert "Put __syncthreads() after" in message
    assert MARK not in message
    assert inspect(body.replace("BARRIER", "__syncthreads();")).findings == []


@pytest.mark.parametrize(
    "mark", ["// intended race", "/* Intended race */", "//intended race: all write one value"]
)
def test_a_marked_race_is_only_a_note(mark, capsys):
    launch, *arguments = search(f"{TEST_THEN_SET} {mark}")
    report = wb.inspect(launch, *arguments)
    assert report.findings == []
    assert report.notes == ["k has a race on level that is marked as intended (line 7)."]
    for _ in range(3):
        launch(*arguments[:2], arguments[2].clone(), 1)
    assert capsys.readouterr().err.count("marked as intended") == 1


@pytest.mark.parametrize(
    "text", ["", "// not an intended race", 'printf("", "// intended race");', "\n// intended race"]
)
def test_nothing_else_is_a_mark(text):
    assert errors_in(wb.inspect(*search(f"{TEST_THEN_SET} {text}")))


def test_a_mark_on_the_read_is_sent_to_the_write():
    (message,) = errors_in(inspect("s[t] = 1;\ny[t] = s[t ^ 1]; // intended race"))
    assert f"{MARK} counts only on the line of the write, line 5." in message


def test_a_mark_hides_no_other_race():
    report = inspect(
        "s[t] = 1; // intended race\ns[t + 64] = 2;\ny[t] = s[t ^ 1] + s[64 + (t ^ 1)];"
    )
    (message,) = errors_in(report)
    assert "writes on line 6" in message


def test_a_mark_on_a_call_covers_its_writes_and_a_warning():
    body = "auto set = [&] { y[0] = 1; };\nset();"
    (warning,) = inspect(body).findings
    assert f"end line 5 with the comment {MARK}" in warning.message
    assert inspect(f"{body} // intended race").findings == []


def test_a_check_passes_and_says_that_a_race_is_marked(elementwise):
    mine = elementwise("""__shared__ volatile int last;
        last = i; // intended race
        if (i < n) y[i] = x[i];""")
    result = wb.check(mine, torch.clone, lambda n: (torch.randn(n),), sizes=[1, 33])
    assert result
    assert str(result).count("marked as intended") == 1


def test_a_large_launch_keeps_its_mark(capsys):
    source = "__global__ void k(int* x) {\nif (!*x) *x = 1; // intended race\n}"
    wb.compile(source).k[1 << 17, 256](torch.zeros(1, dtype=torch.int32))
    assert {"sample", "intended"} <= set(capsys.readouterr().err.replace(",", " ").split())


def test_an_exercise_ignores_a_mark_unless_it_allows_it(tmp_path):
    answer = """__global__ void square(const float* x, float* y, int n) {
        __shared__ volatile int seen;
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        seen = i; MARK
        if (i < n) y[i] = x[i] * x[i];
    }"""
    marked, unmarked = (SourceFile("", answer.replace("MARK", m)) for m in ("// intended race", ""))
    strict = find_exercise("square", "")
    verdict, _ = judge(strict, marked)
    assert verdict.reasons == ("race",)
    assert f"{MARK} does not count in this exercise" in verdict.message
    settings = shutil.copytree(strict.folder, tmp_path / "square") / "exercise.toml"
    settings.write_text(f"allow_intended_races = true\n{settings.read_text()}")
    verdict, _ = judge(lenient := Exercise(settings.parent), marked)
    assert verdict.passed
    assert "marked as intended (line 4)" in repr(verdict)
    assert judge(lenient, unmarked)[0].reasons == ("race",)
