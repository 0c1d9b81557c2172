"""An overrun's advice fits the guards that the source has, and never asks for one that is there."""

import pytest
import torch
from support.backends import assert_backends_agree
from support.simulated_guard import run_guarded

import workbench as wb
from workbench.core.sources import SourceFile
from workbench.cpp.outlines import outline_at

SOURCE = """\
#define EACH(i, n) for (int i = threadIdx.x; i <= n; i += blockDim.x)
__device__ __noinline__ float at(const float* p, int i) { return p[i]; }
__device__ bool inside(int i, int n) { return i <= n; }
__global__ void k(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, row = threadIdx.x / 8, col = blockIdx.x;
    BODY
}"""


def launch_of(body):
    return wb.compile(SOURCE.replace("BODY", body)).k[1, 64]


def arguments():
    return torch.ones(40), torch.zeros(40), 40


def advice_on(body):
    findings = wb.inspect(launch_of(body), *arguments()).findings
    finding = next(found for found in findings if found.kind == "out-of-bounds")
    return finding.message.removeprefix(f"{finding.summary}. ")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("if (i <= n) y[i] = 1;", "The guard `i <= n` on line 6 lets `i` equal `n`"),
        ("if (n >= i) {\ny[i] = 1;\n}", "Should `>=` be `>`?"),
        ("if (i > n) return;\ny[i] = 1;", "Should `>` be `>=`?"),
        ("if (!(i <= n)) { return; }\ny[i] = 1;", "Should `<=` be `<`?"),
        ("if (i > n) {} else y[i] = 1;", "Should `>` be `>=`?"),
        ("bool ok = i <= n;\nif (ok) y[i] = 1;", "`i <= n` on line 6"),
        ("for (int j = i; j <= n; j += 64) y[j] = 1;", "lets `j` equal `n`"),
        ("for (int j = i; j < 64; j += 64) { if (j > n) continue; y[j] = 1; }", "`j > n`"),
        ("while (i <= n) { y[i] = 1; i += 64; }", "lets `i` equal `n`"),
        ("y[i % n] = i <= n ? x[i] : 0;", "lets `i` equal `n`"),
        ("if (i <= n && x[i] > 5) y[0] = 1;", "lets `i` equal `n`"),
        ("if (i < n) y[i] = x[i + 1] - x[i];", "tests `i`, but the index is `i + 1`"),
        ("if (i >= n) return;\ny[i] =\n    x[2 * i];", "tests `i`, but the index is `2 * i`"),
        ("int j = i + 1;\nif (i < n) y[j] = 1;", "Check the index `j`"),
        ("if (3 * i < n) y[i] = x[3 * i] + x[3 * i + 1];", "Check the index `3 * i + 1`"),
        ("int m = n + 8;\nif (i < m) y[i] = 1;", "Is `m` really the length of `y`?"),
        ("if (i + 1 < n + 8) y[i+1] = 1;", "Is `n + 8` really the length of `y`?"),
        ("if (col < n) y[row * 8 + col] = 1;", "puts no upper limit on `row`, which the index"),
        ("int j = row * 8 + col;\nif (col < n) y[j] = 1;", "no upper limit on `row`"),
        ("if (i > 0) y[i] = 1;", "The guard `i > 0` on line 6 puts no upper limit on `i`."),
        ("for (int j = 0; j < 2; j++) y[2 * i + j] = 1;", "no upper limit on `i`"),
        ("if (i < n) y[(int)x[i] + 50] = 1;", "no upper limit on `x[i]`"),
        ("int lane = i % 2;\nif (lane == 0) y[i] = 1;", "puts no upper limit on `i`."),
        ("if (i < n) y[n] = 1;", "no upper limit on `n`"),
        ("if (row < 5 || col < 1) y[row * 8 + col] = 1;", "Are `&&` and `||` mixed up?"),
        ("if (row == 7 || col == 0) y[row * 8 + col] = 1;", "tells the edges from the inside"),
        ("if (row > 0 && col > 0) y[0] = 1; else y[row * 8 + col] = 2;", "tells the edges"),
        (
            "if (row > 0 && row < n - 38 && col < n) y[0] = 1; else y[row * 8 + col] = 2;",
            "tells the edges",
        ),
        ("if (row >= 5 && col >= 1) return;\ny[row * 8 + col] = 1;", "`row >= 5 && col >= 1`"),
        ("if (row < 8 && col < n) y[row * 8 + col] = 1;", "guards `row < 8` and `col < n` on line"),
        ("float v = x[i];\nif (i < n) y[i] = v;", "`i < n` on line 7 does not cover this access"),
        ("if (x[i] > 0 && i < n) y[i] = 1;", "does not cover this access"),
        ("float v = 0; if (i < n) v = x[i]; y[i] = v;", "does not cover this access"),
        ("if (i < n) y[i] = 1; else y[i] = 2;", "does not cover this access"),
        ("if (inside(i, n)) y[i] = 1;", "The guard `inside(i, n)` on line 6 lets this thread"),
        ("EACH(j, n) { y[j] = 1; }", "Check the index"),
        ("float* p = y + 1;\nif (i < n) p[i] = 1;", "Check the index"),
        ("float* p = y + i;\nif (i < n) p[0] = p[1];", "Check the index, and"),
        (
            "int r = 2;\nif (i >= 2 && i < n) for (int j = -r; j <= r; j++) y[i] += x[i + j];",
            "Check the index `i + j`",
        ),
        ("if (i < n) *(y + i + 1) = 1;", "Check the index"),
        ("if (i < n) y[i] = at(x, i + 1);", "Check the index"),
        ("y[min(i, n)] = 1;", "Check the index"),
        ("if (i < n) atomicAdd(&y[i + 1], 1);", "tests `i`, but the index is `i + 1`"),
        ("if (i < n) ((float2*)y)[i] = {1, 2};", "The guard `i < n`"),
        ("auto f = [&](int j) { y[j] = 1; };\nif (i <= n) f(i);", "Check the index"),
    ],
)
def test_a_guard_that_is_there_is_not_asked_for(body, words):
    advice = advice_on(body)
    assert words in advice
    assert "missing" not in advice


@pytest.mark.parametrize(
    "body",
    [
        "y[i] = 1;",
        "*(y + i) = 1;",
        "for (int j = 0; j < n; j++) y[i] += j;",
        "if (n > 3) y[i] = 1;",
        "if (x[0] > 0) y[i] = 1;",
        "// if (i < n)\ny[i] = 1;",
        "for (int i = 0; i < n; i++) if (x[i] < 0) y[0] = 1;\ny[i] = 1;",
    ],
)
def test_a_guard_that_is_not_there_is_asked_for(body):
    assert advice_on(body) == "Is `if (i < n)` missing?"


def test_every_backend_gives_the_same_advice():
    launch = launch_of("if (i <= n) y[i] = 1;")
    (finding,) = assert_backends_agree(launch, *arguments()).findings
    assert "Should `<=` be `<`?" in finding.message
    assert run_guarded(launch, *arguments()) == [finding]


def test_the_fast_path_gives_it_too(device):
    launch, y = launch_of("if (i <= n) y[i] = 1;"), torch.zeros(40, device=device)
    launch(y, y, 39)
    with pytest.raises(wb.KernelFault, match="Should `<=` be `<`"):
        launch(y, y, 40)


def test_any_piece_of_a_function_can_be_read():
    text = SOURCE.replace(
        "BODY",
        "do { switch (n) { case 1: y[i]++; break; } } while (--n); if constexpr (1) for (;;) "
        "if (!(a ? b : c)) *y = s.t->u[1][2]; else { auto f = [&] { return x[0]; }; }",
    )
    outlines = [outline_at(SourceFile("", text[:end]), 6) for end in range(len(text) + 1)]
    assert {found.array for found in outlines[-1].accesses} >= {"x", "y", "u"}
    assert outline_at(SourceFile("", "void k() {" + "if (a) " * 5000 + "; }"), 1) is None
