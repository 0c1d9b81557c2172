"""Notes on a passing check, and the hint for a maximum that starts too high."""

import pytest
import torch
from torch.nn import functional

import workbench as wb
from workbench.core.sources import SourceFile
from workbench.cpp.maxima import maximum_starts

EACH = "for (int j = 0; j < n; j++)"
SOFTMAX = f"""if (i < n) {{ float m = START, s = 0;
    {EACH} m = fmaxf(m, x[j]);
    {EACH} s += expf(x[j] - m);
    y[i] = expf(x[i] - m) / s; }}"""
NO_MAXIMUM = f"if (i < n) {{ float s = 0; {EACH} s += expf(x[j]); y[i] = expf(x[i]) / s; }}"
RANKED = f"if (i < n) {{ int r = 0; {EACH} r += x[j] < x[i] TIES; y[r] = x[i]; }}"


def normal(n):
    return (torch.randn(n),)


def positive(n):
    return (torch.rand(n),)


def softmax(x):
    return x.softmax(0)


def notes(mine, reference, inputs=normal, **options):
    result = wb.check(mine, reference, inputs, **{"sizes": [33, 100], **options})
    assert result
    return result.notes


def scalar(x):
    return x.new_empty(())


@pytest.mark.parametrize(
    ("body", "reference", "words"),
    [
        (NO_MAXIMUM, softmax, ["large inputs", "is the row's maximum subtracted"]),
        ("if (i < n) y[i] = logf(1 + expf(x[i]));", functional.softplus, ["large", "is inf"]),
        (
            "if (i < n) { float e = expf(2 * x[i]); y[i] = (e - 1) / (e + 1); }",
            torch.tanh,
            ["overflow"],
        ),
        (SOFTMAX.replace("START", "0"), softmax, ["all negative", "line 3 starts at 0."]),
        (SOFTMAX.replace("START", "FLT_MIN"), softmax, ["all negative", "least POSITIVE"]),
        (RANKED.replace("TIES", ""), lambda x: x.sort().values, ["equal values", "never written"]),
        ("if (i < n) y[i] = x[i] / fabsf(x[i]);", torch.sign, ["all zero", "divide by 0"]),
        (
            "if (i < n) { float v = fabsf(x[i]); while (v < 1) v *= 2; y[i] = v > 0; }",
            torch.ones_like,
            ["all zero", "(line 3) ran far longer"],
        ),
    ],
)
def test_what_breaks_on_hard_inputs_is_noted(elementwise, body, reference, words):
    (note,) = notes(elementwise(body), reference)
    assert all(word in note for word in words), note


@pytest.mark.parametrize("sizes", [None, [7], [3000]])
def test_the_note_comes_whatever_the_sizes(elementwise, sizes):
    total = elementwise("if (i < n) y[i] = expf(x[i]);")
    mine = lambda x: total(x) / total(x).sum()  # noqa: E731
    assert any("large inputs" in note for note in notes(mine, softmax, sizes=sizes))


def test_a_small_size_stands_in_for_a_costly_one(elementwise):
    assert "At n = 32," in notes(elementwise(NO_MAXIMUM), softmax, sizes=[600])[-1]


def test_positive_inputs_hide_a_missing_relu(elementwise):
    (note,) = notes(elementwise("if (i < n) y[i] = x[i];"), torch.relu, positive)
    assert "all negative" in note
    assert "maximum" not in note


@pytest.mark.parametrize(
    ("body", "reference", "inputs"),
    [
        (SOFTMAX.replace("START", "-INFINITY"), softmax, normal),
        (RANKED.replace("TIES", "|| (x[j] == x[i] && j < i)"), lambda x: x.sort().values, normal),
        ("if (i < n) y[i] = 1 / (1 + __expf(-x[i]));", torch.sigmoid, normal),
        ("if (i < n) y[i] = __sinf(x[i]);", torch.sin, normal),
        # The reference breaks too.
        (NO_MAXIMUM, lambda x: x.exp() / x.exp().sum(), normal),
        ("if (i < n) y[i] = x[i] > 0 ? logf(x[i]) : 0;", torch.log, positive),
        # Either slope is right at 0.
        ("if (i < n) y[i] = x[i] >= 0;", lambda x: (x > 0).to(x.dtype), normal),
        # It says itself what it is meant for.
        ("if (i < n) { assert(x[i] >= 0); y[i] = x[i]; }", torch.abs, positive),
        (
            "if (i < n) y[i] = x[(int)(x[i] * n)];",
            lambda x: x[(x * len(x)).long().clamp(0, len(x) - 1)],
            positive,
        ),
    ],
)
def test_sound_kernels_get_no_note(elementwise, body, reference, inputs):
    assert not notes(elementwise(body), reference, inputs)


def test_either_of_tied_positions_is_right(elementwise):
    body = f"if (i == 0) {{ int at = 0; {EACH} if (x[j] >= x[at]) at = j; *y = at; }}"
    assert not notes(elementwise(body, make_output=scalar), lambda x: x.argmax().to(x.dtype))


def test_a_tolerance_of_ones_own_is_not_held_against_large_values(elementwise):
    mine = elementwise("if (i < n) y[i] = __half2float(__float2half(x[i]));")
    assert not notes(mine, torch.clone, rtol=0, atol=1e-2)
    assert not notes(mine, torch.clone, compare=lambda a, b, x: torch.allclose(a, b, 0, 1e-2))


def test_indices_masks_and_shares_are_left_as_they_are():
    seen = []

    def inputs(n):
        whole = torch.randint(n, (n,))
        return torch.randn(n), whole, whole.float(), torch.rand(n).softmax(0), torch.empty(n)

    def mine(x, *rest):
        seen.append([x, *rest[:3]])
        return x.tanh()

    assert wb.check(mine, lambda x, *rest: x.tanh(), inputs, sizes=[40])
    assert len({float(run[0].sum()) for run in seen}) == 5
    assert all(all(map(torch.equal, run[1:], seen[0][1:])) for run in seen)


def test_python_that_never_ends_on_hard_inputs_is_stopped(elementwise):
    def doubled(value):
        while value < 1:
            value *= 2
        return value

    def by_launches(x):
        while (x < 1).any():
            x = step(x)
        return x

    step = elementwise("if (i < n) y[i] = x[i] < 1 ? 2 * x[i] : x[i];")
    in_python = lambda x: x.new_tensor([doubled(value) for value in x.tolist()])  # noqa: E731
    assert not notes(by_launches, in_python, positive)


def test_inputs_that_depend_on_each_other_get_no_note():
    def inputs(n):
        x = torch.randn(n)
        return x, x.logsumexp(0)

    (note,) = notes(lambda x, saved: (x - saved).exp(), lambda x, saved: softmax(x), inputs)
    assert "launched no kernel" in note


def test_sorted_inputs_stay_sorted():
    inputs = lambda n: (torch.randn(n).sort().values,)  # noqa: E731
    (note,) = notes(lambda x: x[-1], torch.max, inputs)
    assert "launched no kernel" in note


@pytest.mark.gpu
def test_values_that_torch_refuses_never_reach_the_gpu(elementwise):
    def reference(x):
        assert not x.is_cuda or (x >= 0).all(), on_gpu.append(x)
        return functional.binary_cross_entropy(x, torch.ones_like(x), reduction="none")

    on_gpu = []
    assert wb.check(elementwise("if (i < n) y[i] = -logf(x[i]);"), reference, positive, sizes=[33])
    assert not on_gpu


def negative(n):
    return (-1 - torch.rand(n),)


MAXIMUM = (
    f"if (i == 0) {{ auto m = x[0];\n    m = START;\n    {EACH} m = x[j] > m ? x[j] : m; *y = m; }}"
)


@pytest.mark.parametrize(
    ("start", "ctype", "words"),
    [
        ("FLT_MIN", "float", ["that is FLT_MIN", "line 4 starts at FLT_MIN", "-FLT_MAX"]),
        ("-FLT_MIN", "float", ["least POSITIVE", "line 4"]),
        ("DBL_MIN", "double", ["that is DBL_MIN", "line 4", "-DBL_MAX"]),
        ("0.0f", "float", ["line 4 starts at 0.", "No negative value can raise it"]),
        ("1.17549435e-38f", "float", ["that is FLT_MIN", "Does a maximum start there?"]),
    ],
)
def test_a_maximum_that_starts_too_high(elementwise, start, ctype, words):
    mine = elementwise(MAXIMUM.replace("START", start), ctype=ctype, make_output=scalar)
    inputs = lambda n: (negative(n)[0].to(getattr(torch, ctype)),)  # noqa: E731
    message = wb.check(mine, torch.max, inputs, sizes=[5]).message
    assert all(word in message for word in words), message


def test_the_line_is_that_of_the_kernel_that_ran():
    source = "\n".join(
        f"__global__ void {name}(float* x, float* y, int n) {{ float m = FLT_MIN; {EACH} m = fmaxf(m, x[j]); *y = m; }}"
        for name in "ab"
    )
    kernel = wb.compile(source).b

    def mine(x):
        kernel[1, 1](x, y := scalar(x), len(x))
        return y

    assert "line 2 starts" in wb.check(mine, torch.max, negative, sizes=[5]).message


def test_a_softmax_far_below_zero_and_an_argmax_name_the_start(elementwise):
    mine = elementwise(SOFTMAX.replace("START", "FLT_MIN"))
    message = wb.check(mine, softmax, lambda n: (torch.randn(n) - 200,), sizes=[9]).message
    assert "line 3 starts at FLT_MIN, which is the least POSITIVE float" in message
    body = f"if (i == 0) {{ float m = 0; *y = 0; {EACH} if (x[j] > m) {{ m = x[j]; *y = j; }} }}"
    position = elementwise(body, make_output=scalar)
    result = wb.check(lambda x: position(x).long(), torch.argmax, negative, sizes=[99])
    assert "line 3 starts at 0" in result.message


@pytest.mark.parametrize(
    ("body", "reference", "inputs"),
    [
        # The start is a bug, but not the one that shows here.
        (SOFTMAX.replace("START", "FLT_MIN").replace("/ s", "/ s / 2"), softmax, normal),
        # FLT_MIN only guards a division.
        (
            NO_MAXIMUM.replace("/ s", "/ fmaxf(s, FLT_MIN)"),
            softmax,
            lambda n: (torch.randn(n) - 200,),
        ),
        # A largest magnitude rightly starts at 0, and it is fabsf that is missing.
        (
            f"float m = 0; {EACH} m = fmaxf(m, x[j]); if (i < n) y[i] = m;",
            lambda x: x.abs().max().expand_as(x),
            negative,
        ),
        ("if (i < n) y[i] = 0;", lambda x: x.max().expand_as(x), negative),
    ],
)
def test_no_such_hint_without_evidence(elementwise, body, reference, inputs):
    result = wb.check(elementwise(body), reference, inputs, sizes=[9])
    assert not result
    assert "-INFINITY" not in result.message


@pytest.mark.parametrize(
    ("body", "value"),
    [
        (
            "float m = std::numeric_limits<float>::min(); m = max(x[0], m);",
            "numeric_limits<float>::min()",
        ),
        ("float m{FLT_MIN}; if (m < x[0]) m = x[0];", "FLT_MIN"),
        ("s[t] = t < n ? x[t] : 0.f; s[t] = fmaxf(s[t], s[t + 1]);", "0"),
        ("__shared__ int m; m = 0; atomicMax(&m, 3);", "0"),
        ("float m = 0; m = (m > x[0]) ? m : x[0];", "0"),
        ("float m = 0; m = x[0] > m ? m : x[0];", None),
        ("float m = -FLT_MAX; m = fmaxf(m, x[0]);", None),
        ("float s = 0; s += x[0]; y[0] = x[1] / fmaxf(s, 1e-9f);", None),
        ("for (int j = 0; j < n; j++) { j = j + 1; }", None),
        ("int j = 0; while (j < n) j = j + 2;", None),
        ("float m = 0; if (x[0] < m) m = x[0];", None),
        ("// float m = FLT_MIN;\nm = fmaxf(m, x[0]);", None),
    ],
)
def test_starts_of_maxima_in_a_source(body, value):
    found = maximum_starts(SourceFile("", f"void f() {{ {body}\n}}"), [1])
    assert [start.value for start in found] == ([value] if value else [])


TRANSPOSE = """__global__ void two(const float* x, float* y, int rows, int cols) {
    if (threadIdx.x < cols) y[threadIdx.x * rows + blockIdx.x] = x[blockIdx.x * cols + threadIdx.x];
}
__global__ void one(const float* x, float* y, int n) {
    if (threadIdx.x < n) y[threadIdx.x * n + blockIdx.x] = x[blockIdx.x * n + threadIdx.x];
}"""


@pytest.mark.parametrize(
    ("name", "shape", "is_noted"),
    [
        ("two", lambda n: (n, n), True),
        ("two", lambda n: (n, n + 5), False),
        ("two", lambda n: (n, 33), False),
        ("one", lambda n: (n, n), False),
    ],
)
def test_square_inputs_are_noted_where_they_can_hide_a_swap(name, shape, is_noted):
    kernel = getattr(wb.compile(TRANSPOSE), name)

    def mine(x):
        y = x.new_empty(x.T.shape)
        kernel[len(x), 64](x, y, *x.shape[: 2 if name == "two" else 1])
        return y

    found = notes(mine, torch.t, lambda n: (torch.randn(shape(n)),), sizes=[1, 7, 33])
    assert ["every matrix was square" in note for note in found] == ([True] if is_noted else [])
