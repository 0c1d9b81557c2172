"""A failed check traces its first wrong element to a line, and says what went wrong there."""

import re

import pytest
import torch

import workbench as wb
from workbench.core.editable import Editable, editing_only
from workbench.core.errors import UsageError
from workbench.measure.diagnosis import diagnosis as diagnosing
from workbench.measure.diagnosis.dependence import Dependence

MATMUL = """\
__global__ void k(const float* a, const float* b, float* c, int m, int depth, int n) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= m || col >= n) return;
    float sum = 0;
    for (int j = 0; j < depth; j++)
        sum += a[row * depth + j] * b[j * n + col];
    c[row * n + col] = sum;
}"""

BLOCK_SUM = """\
__global__ void k(const float* x, float* y, int n) {
    __shared__ float s[64];
    int t = threadIdx.x;
    float sum = 0;
    for (int i = blockIdx.x * 64 + t; i < n; i += gridDim.x * 64)
        sum += x[i];
    s[t] = sum;
    __syncthreads();
    if (t >= 32) return;
    sum = s[t] + s[t + 32];
    for (int gap = 16; gap > 0; gap /= 2)
        sum += __shfl_down_sync(~0u, sum, gap);
    if (t == 0) y[blockIdx.x] = sum;
}"""

SOFTMAX = """\
__global__ void k(const float* x, float* y, int n) {
    int i = threadIdx.x;
    float top = -INFINITY, sum = 0;
    for (int j = 0; j < n; j++) top = fmaxf(top, x[j]);
    for (int j = 0; j < n; j++) sum += expf(x[j] - top);
    float own = x[i];
    y[i] = expf(own - top) / sum;
}"""

ADAM = """\
__global__ void k(float* p, const float* g, float* m, float* v, int step) {
    int i = threadIdx.x;
    m[i] = 0.9f * m[i] + 0.1f * g[i];
    v[i] = 0.99f * v[i] + 0.01f * g[i] * g[i];
    float first = m[i] / (1 - powf(0.9f, step));
    float second = v[i] / (1 - powf(0.99f, step));
    p[i] -= 0.1f * first / (sqrtf(second) + 1e-8f);
}"""


def mutant(source, old, new):
    assert old in source
    return wb.compile(source.replace(old, new)).k


def check_matmul(old="", new="", block=(8, 8), grid=None, finish=lambda c: c):
    kernel = mutant(MATMUL, old, new)

    def mine(a, b):
        (m, depth), n = a.shape, b.shape[1]
        c = a.new_empty(m, n)
        kernel[grid or wb.blocks((n, m), (8, 8)), block](a, b, c, m, depth, n)
        return finish(c)

    def inputs(n):
        return torch.randn(n, 4), torch.randn(4, n + 2)

    return wb.check(mine, lambda a, b: finish(a @ b), inputs, sizes=[9])


def check_sum(old="", new="", second=lambda x, partial: partial):
    kernel = mutant(BLOCK_SUM, old, new)

    def mine(x):
        partial, total = x.new_empty(2), x.new_empty(1)
        kernel[2, 64](x, partial, len(x))
        kernel[1, 64](second(x, partial), total, 2)
        return total[0]

    return wb.check(mine, torch.sum, lambda n: (torch.randn(n),), sizes=[300])


def check_row(kernel, reference, inputs=lambda n: (torch.randn(n),)):
    def mine(x, *more):
        y = torch.empty_like(x)
        kernel[1, len(x)](x, *more, y, len(x))
        return y

    return wb.check(mine, reference, inputs, sizes=[12])


def row_kernel(body, parameters="const float* x, float* y"):
    return wb.compile(
        f"__global__ void k({parameters}, int n) {{\nint i = threadIdx.x;\n{body}\n}}"
    ).k


def told(result):
    return result._diagnosis.text


def opens_at(result):
    debugger = result.debug()
    steps = debugger.steps(debugger.stop.launch, debugger.stop.thread)
    return steps.thread, steps[debugger.stop.step(steps)]


@pytest.fixture(autouse=True)
def on_each_device(device, monkeypatch):
    if device == "cpu":
        monkeypatch.setattr("workbench.backends.gpu.driver.gpu_count", lambda: 0)


def test_a_read_that_goes_astray_is_named(capsys):
    result = check_matmul("j * n + col", "j * depth + col")
    text = capsys.readouterr().out
    assert (
        "result[0, 0] was written on line 8, by thread 0 of block 0, with col = 0, row = 0" in text
    )
    assert (
        "should come from b[0, 0], b[1, 0], b[2, 0] and b[3, 0], but line 7 read "
        "b[0, 0], b[0, 4], b[0, 8] and b[1, 1]."
    ) in text
    assert "The last 21 elements of b, from b[2, 1] on, are never read. A row of b has 11" in text
    _, step = opens_at(result)
    assert (step.line, step.variables["j"]) == (7, 1)


def test_both_sets_are_drawn():
    result = check_matmul("j * n + col", "j * depth + col")
    theirs, mine = (axes.collections[0].get_array() for axes in result.show("inputs").axes)
    marked = [(side != side[3, 10]).any(axis=2).nonzero() for side in (theirs, mine)]
    assert [list(zip(*found, strict=True)) for found in marked] == [
        [(0, 0), (1, 0), (2, 0), (3, 0)],
        [(0, 0), (0, 4), (0, 8), (1, 1)],
    ]
    assert "<img" in result._repr_html_()
    assert "none to draw" in repr(check_matmul().show("inputs"))
    with pytest.raises(UsageError, match='or "inputs"'):
        result.show("threads")


def test_a_result_that_torch_has_copied_is_still_traced():
    result = check_matmul("j = 0", "j = 1", finish=lambda c: c.T.contiguous())
    assert "should also depend on a[0, 0], but line 7 read only" in told(result)


def test_a_result_that_torch_has_computed_on_is_not_guessed_at():
    for finish in (torch.exp, torch.exp_):
        result = check_matmul("j = 0", "j = 1", finish=finish)
        assert not result
        assert "traced" not in result.message
        assert len(result.debug().thread()) > 5


def test_right_indices_with_wrong_arithmetic_are_told_so():
    result = check_matmul("sum += a", "sum -= a")
    assert "the arithmetic is likelier to be wrong than an index" in told(result)
    assert told(result).endswith("on line 7.")
    assert "<img" not in result._repr_html_()


def test_a_right_value_in_the_wrong_place_blames_the_store():
    result = check_matmul("c[row * n + col]", "c[(m - 1 - row) * n + n - 1 - col]")
    assert "That is the right value for result[8, 10]" in told(result)
    assert opens_at(result)[1].line == 8


def test_a_value_that_was_read_and_then_lost_does_not_blame_the_read():
    result = check_matmul("sum += a", "sum = a")
    assert "a[0, 0] did get to line 7, and into sum. But line 7 then overwrote that" in told(result)
    assert "read only" not in result.message


def test_adding_to_an_empty_tensor_is_not_put_down_to_arithmetic():
    text = told(check_matmul("col] = sum", "col] += sum"))
    assert "line 8 reads c[0, 0] before anything has set that. Make it with torch.zeros" in text


def test_a_guess_from_the_pattern_gives_way_to_the_trace():
    result = check_matmul("= sum;", "= row < 2 && col < 3 ? sum : 2 * sum + row;")
    assert "outside the first 2 x 3 are wrong." in result.message
    assert "row's length" not in result.message


def test_swapped_arguments_and_the_wrong_buffer_are_named():
    kernel = row_kernel("y[i] = a[i] - b[i];", "const float* a, const float* b, float* y")

    def swapped(a, b):
        kernel[1, len(a)](b, a, y := torch.empty_like(a), len(a))
        return y

    def stale(a, b):
        kernel[1, len(a)](a, b, once := torch.empty_like(a), len(a))
        kernel[1, len(a)](once, b, torch.empty_like(a), len(a))
        return once

    def inputs(n):
        return torch.randn(n), torch.randn(n)

    assert "got a as its b and b as its a" in told(wb.check(swapped, torch.sub, inputs, sizes=[9]))
    result = wb.check(stale, lambda a, b: a - b - b, inputs, sizes=[9])
    assert "left the right values in another tensor: the one that it got as y" in told(result)


def test_an_axis_that_the_launch_lacks_is_named():
    text = told(check_matmul(block=64, grid=2))
    assert "No thread has row = 1" in text
    assert (
        "Line 3 uses threadIdx.y, which is always 0: in k[2, 64] the block has no y axis." in text
    )


def test_an_axis_that_is_rightly_one_long_is_not():
    assert "always 0" not in told(check_matmul("col >= n", "col >= n - 1", (16, 16), 1))


def test_one_row_of_blocks_is_not_blamed_for_a_wrong_read():
    text = told(check_matmul("b[j * n + col]", "b[j * m + col]", (8, 16), (2, 1)))
    assert "line 7" in text and "always 0" not in text


def test_an_index_that_never_gets_there_is_named():
    result = check_matmul("blockIdx.x * blockDim.x", "blockIdx.x")
    assert result.findings  # Two blocks write one element, which is the better explanation.
    result = check_matmul("threadIdx.y;", "threadIdx.y + 1;")
    assert "No thread has row = 0. In k[(2, 2), (8, 8)], line 3 gives it only 1 to 16" in told(
        result
    )
    assert opens_at(result)[1].line == 3


def test_a_guard_that_stops_the_thread_is_named():
    result = check_matmul("col >= n", "col >= n - 1")
    assert "It falls to thread 2 of block 1, with col = 10, row = 0" in told(result)
    assert "The condition on line 4 stops it" in told(result)


def test_a_loop_that_skips_is_not_put_down_to_the_index(elementwise):
    mine = elementwise("for (int j = i; j < n; j += 512)\n y[j] = x[j];", grid=lambda n: 1)
    text = told(wb.check(mine, torch.clone, lambda n: (torch.randn(n),), sizes=[600]))
    assert "Does the loop on line 3 stop too early, or step too far?" in text
    assert "No thread has" not in text


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("s[t + 32]", "s[32]", 10, "got as far as s[33], on line 7. But line 10 then read"),
        ("sum, gap", "sum, gap + 16", 12, "but the shuffle on line 12 did not bring it in"),
        ("gridDim.x * 64)", "256)", 6, "never read"),
        ("gridDim.x * 64)", "64)", 6, "counts some more than once: x[64] to x[299]"),
    ],
)
def test_a_lost_input_is_followed_to_where_it_was_lost(old, new, line, words):
    result = check_sum(old, new)
    assert words in told(result)
    assert result._diagnosis.line == opens_at(result)[1].line == line


def test_an_earlier_launchs_output_that_is_never_read_is_named():
    text = told(check_sum(second=lambda x, partial: x))
    assert (
        "The earlier launch, k[2, 64], did use x[2]. But what it wrote to y is never read." in text
    )


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("own = x[i]", "own = x[(i + 1) % n]", 6, "should come from x[0], but line 6 read x[1]"),
        ("j < n; j++) sum", "j < n - 1; j++) sum", 5, "only 11 reach it by way of line 5"),
    ],
)
def test_a_wrong_index_is_found_when_the_whole_row_is_used_anyway(old, new, line, words):
    result = check_row(mutant(SOFTMAX, old, new), lambda x: x.softmax(0))
    assert words in told(result)
    assert result._diagnosis.line == line


def test_a_reference_with_no_gradient_is_nudged():
    kernel = row_kernel("y[i] = x[i] + x[(i + 2) % n];", "const int* x, int* y")
    result = check_row(kernel, lambda x: x + x.roll(-1), lambda n: (torch.arange(n).int() ** 2,))
    assert "depend on x[1], but" in told(result)
    assert "arithmetic is likelier" not in told(result)


@pytest.mark.parametrize("device", ["cpu"])
def test_an_input_that_steers_is_blamed_where_the_evidence_is_clear():
    """A GPU's integers are not nudged, since one out of range would break its context."""
    kernel = row_kernel("y[i] = x[at[(i + 1) % n]] + i;", "const float* x, const int* at, float* y")
    result = check_row(
        kernel,
        lambda x, at: x[at] + torch.arange(len(x), device=x.device),
        lambda n: (torch.randn(n), torch.randperm(n).int()),
    )
    assert "should come from at[0], but line 3 read at[1]" in told(result)
    kernel = row_kernel(
        "int best = 0;\nfor (int j = 1; j < n - 1; j++) if (x[j] > x[best]) best = j;\ny[i] = best;",
        "const int* x, int* y",
    )
    result = check_row(
        kernel, lambda x: x.argmax().int().repeat(len(x)), lambda n: (torch.arange(n).int(),)
    )
    assert "should also depend on x[11]" in told(result)


def test_only_the_loops_around_a_store_are_asked_about(elementwise):
    body = "for (int j = i; j < n; j += 512) {\nfloat s = 0;\nfor (int k = 0; k < 2; k++) s += x[j];\ny[j] = s / 2; }"
    mine = elementwise(body, grid=lambda n: 1)
    text = told(wb.check(mine, torch.clone, lambda n: (torch.randn(n),), sizes=[900]))
    assert "Does the loop on line 3 stop" in text


def test_what_is_multiplied_by_zero_is_not_said_to_be_used():
    kernel = row_kernel(
        "float sum = 1;\nfor (int j = 0; j < n; j++) sum += x[j] * (j <= i);\ny[i] = sum;"
    )
    assert "should not depend" not in told(check_row(kernel, lambda x: x.cumsum(0)))
    kernel = row_kernel("float sum = 0;\nfor (int j = 0; j < n; j++) sum += x[j];\ny[i] = sum;")
    assert "should not depend on x[1] to x[11]" in told(check_row(kernel, lambda x: x.cumsum(0)))


def test_an_input_that_no_kernel_got_is_named():
    kernel = row_kernel("y[i] = x[i] + z[i];", "const float* x, const float* z, float* y")

    def mine(a, b):
        y = torch.empty_like(a)
        kernel[1, len(a)](a, a, y, len(a))
        return y

    result = wb.check(mine, torch.add, lambda n: (torch.randn(n), torch.randn(n)), sizes=[12])
    assert "It should depend on b, which no kernel was given." in told(result)


def test_inputs_that_torch_has_prepared_are_not_compared():
    kernel = row_kernel("y[i] = -x[i];")

    def mine(x):
        y = torch.empty_like(x)
        kernel[1, len(x)](x.flip(0) * 2, y, len(x))
        return y

    text = told(wb.check(mine, lambda x: x.flip(0) * 2, lambda n: (torch.randn(n),), sizes=[12]))
    assert "was written on line 3" in text
    assert not re.search("should|indices", text)


WARP_SUMS = """\
__global__ void k(const float* x, float* y) {
    int t = threadIdx.x;
    float own = x[t], sum = own;
    for (int gap = 16; gap > 0; gap /= 2) sum += __shfl_xor_sync(~0u, sum, gap);
    if (t % 32 == 0) atomicAdd(y, sum);
}"""


def check_warp_sums(old, new, size, reference=torch.sum):
    kernel = mutant(WARP_SUMS, old, new)

    def mine(x):
        kernel[1, len(x)](x, y := x.new_zeros(1))
        return y[0]

    return wb.check(mine, reference, lambda n: (torch.randn(n),), sizes=[size])


def test_a_condition_is_blamed_only_if_it_guards_a_use_of_the_shuffled_value():
    text = told(check_warp_sums("t % 32 == 0", "t == 0", 64))
    assert "Does the condition on line 5 leave it out?" in text
    text = told(check_warp_sums("(y, sum)", "(y, own)", 32))
    assert "should also depend on x[1]" in text and "condition" not in text
    text = told(check_warp_sums("(y, sum)", "(y, 1.0f)", 32))
    assert text.endswith("x[0] did get as far as the shuffle on line 4.")


def test_an_infinity_is_not_said_to_come_from_no_input():
    kernel = row_kernel("y[i] = logf(expf(x[i]));")
    text = told(check_row(kernel, torch.clone, lambda n: (torch.randn(n) - 200,)))
    assert "was written on line 3" in text and "should" not in text


def test_a_result_is_not_expected_to_be_read():
    kernel = row_kernel("float sum = 0;\nfor (int j = 0; j < n; j++) sum += x[j];\ny[0] = sum;")

    def mine(x):
        kernel[1, 1](x, first := x.new_empty(1), len(x))
        kernel[1, 1](x, second := x.new_empty(1), len(x) - 1)
        return first[0], second[0]

    result = wb.check(mine, lambda x: (x.sum(), x.sum()), lambda n: (torch.randn(n),), sizes=[9])
    assert "should also depend on x[8]" in told(result) and "never read" not in told(result)


def test_a_value_that_has_spread_is_not_said_to_be_stored_in_the_wrong_place():
    kernel = row_kernel("y[i] = a[n - 1] + b[n - 1];", "const float* a, const float* b, float* y")
    text = told(check_row(kernel, torch.add, lambda n: (torch.randn(n), torch.randn(n))))
    assert "should come from a[0]" in text and "wrong place" not in text


def test_a_grid_that_is_given_is_not_said_to_lack_an_axis():
    kernel = row_kernel("if (n < 0) y[blockIdx.y * n + i] = x[i];")
    assert "the grid has no y axis" in told(check_row(kernel, torch.clone))
    with editing_only(Editable.KERNEL):
        assert "always 0" not in told(check_row(kernel, torch.clone))


def test_a_term_that_a_maximum_passes_over_is_not_called_needless():
    def best(inputs):
        return torch.maximum(0.1 * inputs[0][0], inputs[0][1])

    dependence = Dependence(best, [torch.ones(3)], 0)
    assert dependence.some_that_do_not(0, torch.arange(3).numpy(), by_ends=True).tolist() == [2]


def adam(p, g, m, v, step):
    m.lerp_(g, 0.1)
    v.lerp_(g * g, 0.01)
    p -= 0.1 * m / (1 - 0.9**step) / ((v / (1 - 0.99**step)).sqrt() + 1e-8)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (
            " / (1 - powf(0.9f, step))",
            "",
            "m and v are right. Look at what is computed on lines 6 and 7.",
        ),
        (
            "0.99f, step",
            "0.99f, 1",
            "m and v are right. Look at what is computed on lines 5, 6 and 7.",
        ),
        (
            "g[i] * g[i]",
            "fabsf(g[i])",
            "m is right. v is wrong too. Look at what is computed on line 4.",
        ),
    ],
)
def test_the_outputs_that_are_right_narrow_down_the_lines(old, new, words):
    kernel = mutant(ADAM, old, new)
    result = wb.check(
        lambda p, g, m, v, step: kernel[1, len(p)](p, g, m, v, step),
        adam,
        lambda n: (torch.randn(n), torch.randn(n), torch.zeros(n), torch.zeros(n)),
        sizes=[20],
        inplace=True,
        steps=3,
    )
    assert words in told(result)


def test_a_check_with_a_finding_opens_at_that():
    result = check_matmul("row >= m", "row > m")
    (finding, *_) = result.findings
    thread, step = opens_at(result)
    assert (thread, step.line) == (finding.thread, finding.line)


def test_a_fault_in_the_tracing_leaves_the_verdict(monkeypatch):
    monkeypatch.setattr(diagnosing, "Inquiry", None)
    with pytest.warns(diagnosing.UntracedWarning):
        result = check_matmul("j = 0", "j = 1")
    assert not result
    assert "are wrong" in result.message
