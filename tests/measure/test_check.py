"""`wb.check`. On a machine with a GPU these run there, as a learner's checks would."""

import numpy as np
import pytest
import torch

import workbench as wb

GUARDED_SQUARE = "if (i < n) y[i] = x[i] * x[i];"


def normal(n):
    return (torch.randn(n),)


def failure(*arguments, **options):
    result = wb.check(*arguments, **options)
    assert not result
    return result


def test_a_right_kernel_passes_at_awkward_sizes(elementwise, capsys):
    before = torch.get_rng_state()
    result = wb.check(elementwise(GUARDED_SQUARE), torch.square, normal, seed=7)
    assert result
    assert {1, 31, 32, 33, 255, 256, 257, 4099, 70001} <= set(result.sizes)
    assert (max(result.sizes) > 1e6) == torch.cuda.is_available()
    assert len(result.ran_on) == 1 + torch.cuda.is_available()
    for shown in (repr(result), result._repr_html_()):
        assert all(words in shown for words in ("Passed", "70001", "seed 7", "in the simulator"))
    assert capsys.readouterr().out == ""
    assert torch.equal(before, torch.get_rng_state())


def test_the_seed_decides_the_inputs(elementwise):
    mine = elementwise("if (i < n) y[i] = x[i];")
    first, again, other = (failure(mine, torch.square, normal, seed=s).message for s in (1, 1, 2))
    assert first == again != other


def test_a_failure_prints_its_smallest_size_elements_and_pattern(elementwise, capsys):
    mine = elementwise(GUARDED_SQUARE, grid=lambda n: n // 256)
    result = failure(mine, torch.square, normal, sizes=[1024, 1000, 512])
    assert result.failing_size == 1000
    printed = capsys.readouterr().out
    assert "only the last 232 were never written: is the grid rounded down?" in printed
    assert "result[768] was never written, and should be" in printed
    assert "passes at n = 512" in printed
    result = failure(mine, torch.square, normal)
    assert result.failing_size == 1
    assert "the grid must be at least 1 block" in result.message
    assert "At n = 1000: in the result, only the last 232" in result.message


@pytest.mark.parametrize(
    ("body", "size", "words"),
    [
        ("", 1, "all 1000 elements were never written"),
        ("i = threadIdx.x; if (i < n) y[i] = x[i] * x[i];", 257, "blockIdx.x"),
        ("if (i < n - 1) y[i] = x[i] * x[i];", 1, "only the last one was never written"),
        ("if (0 < i && i < n) y[i] = x[i] * x[i];", 1, "only the first one"),
        ("if (i < n && i % 2 == 0) y[i] = x[i] * x[i];", 31, "one in every 2"),
        ("if (i < n) y[i] = 2 * x[i] * x[i];", 1, "2 times what it should be"),
        ("if (i < n) y[i] = x[i] * x[i] + 5;", 1, "off by +5"),
        ("if (i < n) y[i] = x[(i + 1) % n] * x[(i + 1) % n];", 31, "off by one"),
        ("if (i < n) y[i] = x[i] > 0 ? x[i] * x[i] : x[i];", None, "input is negative"),
        ("if (i < n) y[i] = x[i] * x[i] * 1.0002f;", 1, "more than rounding explains"),
        ("if (i < n) y[i] += x[i] * x[i];", 1, "are NaN"),
        ("if (i < n) y[i] = 0;", 1, "are zero"),
        ("if (i < n) y[i] = x[i] *= x[i];", 1, "the input x was changed"),
        ("y[i] = x[i] * x[i];", 1, "line 3: thread 1 of block 0 reads x[1]"),
        ('if (i < n) printf("i=%d\\n", i);', 1, "The kernel printed:\n    i=0"),
    ],
)
def test_wrong_kernels_fail_with_their_pattern(elementwise, body, size, words):
    result = failure(elementwise(body), torch.square, normal)
    assert words in result.message
    assert size in (None, result.failing_size)


def test_an_endless_loop_fails_once_and_never_reaches_a_gpu(elementwise):
    mine = elementwise("while (((volatile float*)x)[0] < 1e9f) {}")
    # Even if the check were broken, this kernel must not be given to a real card.
    with wb.options(timeout=0.2):
        result = failure(lambda x: mine(x.cpu()), torch.square, normal)
    assert (result.sizes, result.findings[0].kind) == ([1], "timeout")


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int32, torch.bool])
def test_unwritten_output_is_caught_even_if_empty_holds_the_answer(dtype):
    def lucky(x):
        answer = x.clone()
        del answer
        return x.new_empty(x.shape)

    result = failure(lucky, torch.clone, lambda n: (torch.ones(n, dtype=dtype),), sizes=[100])
    assert "all 100 elements were never written" in result.message


def test_counting_into_an_empty_tensor_gets_a_hint():
    whole = lambda n: (torch.ones(n, dtype=torch.int32),)  # noqa: E731
    assert "torch.zeros" in failure(lambda x: torch.empty_like(x) + x, torch.clone, whole).message


@pytest.mark.parametrize(
    ("mine", "words"),
    [
        (lambda x: x[None] * 2, "has the shape (1, 1), and should have (1,)"),
        (lambda x: x.double() * 2, "has the dtype torch.float64, and should have torch.float32"),
        (lambda x: None, "Is `return` missing?"),
        (lambda x: (x * 2, x), "returned 2 results, and the reference 1"),
    ],
)
def test_wrong_forms_of_result(mine, words):
    assert words in failure(mine, lambda x: x * 2, normal).message


def test_tuples_lists_and_numbers():
    def inputs(n):
        return [torch.randn(n), torch.randn(n)], 3, np.arange(n)

    def reference(pair, k, index):
        return [pair[0] * k, (pair[1].argmax(), index + 1)], pair[1].sum()

    def mine(pair, k, index, slip=0):
        return (pair[0] * k, int(pair[1].argmax()), index + 1 + slip, pair[1].sum().item())

    assert wb.check(mine, reference, inputs, sizes=[1, 100])
    assert "results[2][0] is 2" in failure(lambda *a: mine(*a, slip=1), reference, inputs).message


SUMS = {
    "serial": "if (i == 0) { float s = 0; for (int k = 0; k < n; k++) s += x[k]; y[0] = s; }",
    "atomic": "if (i < n) atomicAdd(y, x[i]);",
}


@pytest.mark.parametrize("order", SUMS)
@pytest.mark.parametrize(
    "draw",
    [
        torch.randn,
        torch.rand,
        lambda n: torch.randn(n) ** 2,
        lambda n: torch.randn(n) * 1e-12,
        lambda n: (x := torch.randn(n + 1) * 1e9) - x.mean(),
    ],
)
def test_a_sum_in_another_order_passes(elementwise, order, draw):
    mine = elementwise(SUMS[order], make_output=lambda x: x.new_zeros(()))
    assert wb.check(mine, torch.sum, lambda n: (draw(n),), sizes=[1, 33, 1000, 70001])


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("scale", [1e-3, 1, 10])
@pytest.mark.parametrize("fill", [0, float("nan")])
def test_zeros_and_nan_never_pass(dtype, scale, fill):
    def inputs(n):
        return ((scale * torch.randn(n)).to(dtype),)

    for reference in (torch.sum, torch.mean, torch.neg, lambda x: x.softmax(0)):
        for size in (1, 70001):
            mine = lambda x, f=reference: torch.full_like(f(x), fill)  # noqa: E731
            assert not wb.check(mine, reference, inputs, sizes=[size])


@pytest.mark.parametrize(
    ("mine", "reference"),
    [
        (lambda x: x[:-1].sum(), torch.sum),
        (lambda x: x.half().sum().float(), torch.sum),
        (lambda x: (x * 20).exp().where(x > 0, 0), lambda x: (x * 20).exp()),
        (lambda x: x.var(correction=0), torch.var),
        (lambda x: x * 1.0001, torch.clone),
        (lambda x: torch.nn.functional.gelu(x, approximate="tanh"), torch.nn.functional.gelu),
    ],
)
def test_small_mistakes_fail_at_one_size(mine, reference):
    assert not wb.check(mine, reference, normal, sizes=[4099])


def test_a_jump_in_the_reference_does_not_widen_the_tolerance():
    whole = lambda n: (torch.randint(1, 9, (n,)).float(),)  # noqa: E731
    assert not wb.check(lambda x: x - 0.01, torch.floor, whole, sizes=[100])


@pytest.mark.parametrize(
    ("expression", "reference"),
    [
        ("v * v + v + 5", lambda x: x * x + x + 5),
        ("fmaxf(v, 0)", torch.relu),
        ("0.5f * v * (1 + erff(v * 0.70710678f))", torch.nn.functional.gelu),
        ("1 / (1 + __expf(-v))", torch.sigmoid),
        ("logf(1 + expf(v))", torch.nn.functional.softplus),
        ("sqrtf(v)", torch.sqrt),
        ("floorf(v * 10)", lambda x: (x * 10).floor()),
    ],
)
@pytest.mark.parametrize(("ctype", "dtype"), [("float", torch.float32), ("half", torch.half)])
def test_honest_rounding_passes(elementwise, expression, reference, ctype, dtype):
    # Rounding to half before floor() or after it gives different whole numbers, both honest.
    mine = elementwise(f"if (i < n) {{ float v = x[i]; y[i] = {expression}; }}", ctype=ctype)
    assert wb.check(mine, reference, lambda n: (torch.randn(n).to(dtype),))


def test_equal_terms_may_drift_and_an_answer_of_noise_may_be_zero(elementwise):
    mine = elementwise(SUMS["atomic"], make_output=lambda x: x.new_zeros(()))
    assert wb.check(mine, torch.sum, lambda n: (torch.full((n,), 0.1),))
    assert wb.check(lambda x: x.new_zeros(()), lambda x: (x - x.mean()).sum(), normal)


def test_a_maximum_that_starts_at_zero_fails():
    assert failure(lambda x: x.max().relu(), torch.max, normal).failing_size == 1


def test_one_byte_results_may_equal_the_marker():
    every_value = lambda n: (torch.arange(250, dtype=torch.uint8),)  # noqa: E731
    assert wb.check(lambda x: x + 1, torch.clone, every_value, sizes=[1], atol=1)


def test_dicts_are_compared_by_key_and_numbers_by_value():
    def reference(x):
        return {"twice": 2 * x, "count": torch.tensor(len(x), dtype=torch.int32)}

    assert wb.check(lambda x: {"count": len(x), "twice": x + x}, reference, normal, sizes=[5])


def test_a_reference_of_only_nan_proves_nothing():
    with pytest.raises(wb.WorkbenchError, match="only NaN"):
        wb.check(torch.sqrt, torch.sqrt, lambda n: (-1 - torch.rand(n),))


def test_tolerances_can_be_given():
    off = lambda x: x * 1.001  # noqa: E731
    assert wb.check(off, torch.clone, normal, rtol=2e-3, atol=0)
    assert wb.check(off, torch.clone, normal, atol=0.01)
    assert not wb.check(off, torch.clone, normal, rtol=5e-4)
    assert not wb.check(lambda x: x.nextafter(x + 1), torch.clone, normal, rtol=0, atol=0)


SAXPY = """__global__ void saxpy(float a, const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}"""


@pytest.mark.parametrize("inplace", [True, 2, [2]])
@pytest.mark.parametrize("steps", [1, 3])
@pytest.mark.parametrize(
    "reference", [lambda a, x, y: y.add_(x, alpha=a), lambda a, x, y: a * x + y]
)
def test_in_place_kernels(inplace, steps, reference):
    kernel = wb.compile(SAXPY).saxpy

    def saxpy(a, x, y):
        kernel[wb.blocks(len(x), 128), 128](a, x, y, len(x))

    def passes(mine):
        inputs = lambda n: (0.5, torch.randn(n), torch.randn(n))  # noqa: E731
        return wb.check(mine, reference, inputs, sizes=[1, 300], inplace=inplace, steps=steps)

    assert passes(saxpy)
    assert passes(lambda a, x, y: (saxpy(a, x, y), y)[1])
    assert not passes(lambda a, x, y: saxpy(2 * a, x, y))
    assert not passes(lambda a, x, y: None)
    assert not passes(lambda a, x, y: (saxpy(a, x, y), x.zero_())[0])


def test_in_place_must_be_asked_for():
    assert "inplace=True" in failure(torch.neg_, torch.neg, normal).message
    with pytest.raises(wb.WorkbenchError, match="inplace=True"):
        wb.check(torch.neg, lambda x: None, normal)


ADAMW = """__global__ void adamw(float* p, const float* g, float* m, float* v, int n, int step,
                                 float beta1, float beta2, float decay) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    m[i] = beta1 * m[i] + (1 - beta1) * g[i];
    v[i] = beta2 * v[i] + (1 - beta2) * g[i] * g[i];
    float mean = m[i] / (1 - powf(beta1, step)), square = v[i] / (1 - powf(beta2, step));
    p[i] -= 1e-3f * (mean / (sqrtf(square) + 1e-8f) + decay * p[i]);
}"""


@pytest.mark.parametrize(
    ("settings", "right"),
    [
        ((0.9, 0.999, 0.01), True),
        ((0.8, 0.999, 0.01), False),
        ((0.9, 0.99, 0.01), False),
        ((0.9, 0.999, 0.0), False),
    ],
)
def test_steps_compare_an_optimizers_updates(settings, right):
    """The state is hidden inside each function, so only the parameters can give a slip away."""
    kernel, state = wb.compile(ADAMW).adamw, {}

    def mine(p, g, step):
        if step == 1:
            state["moments"] = torch.zeros_like(p), torch.zeros_like(p)
        kernel[wb.blocks(len(p), 256), 256](p, g, *state["moments"], len(p), step, *settings)

    def reference(p, g, step):
        if step == 1:
            state["optimizer"] = torch.optim.AdamW([p])
        p.grad = g
        state["optimizer"].step()

    inputs = lambda n: (torch.randn(n), torch.randn(n))  # noqa: E731
    result = wb.check(mine, reference, inputs, steps=5, sizes=[1, 33, 4099])
    assert bool(result) == right, result
    assert right or "should have moved by" in result.message


def parameters_and_gradient(n):
    return torch.randn(n), torch.randn(n)


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize(("decay", "right"), [(1e-2, True), (0, False)])
def test_a_slight_weight_decay_is_seen_in_the_update(in_place, decay, right):
    def mine(p, g):
        new = p - 1e-4 * (g + decay * p)
        return p.copy_(new) if in_place else new

    def reference(p, g):
        return p * (1 - 1e-6) - 1e-4 * g

    assert bool(wb.check(mine, reference, parameters_and_gradient, steps=3)) == right


def test_an_update_must_land_in_the_right_tensor_and_spare_the_rest():
    def reference(p, g):
        return p - 1e-3 * g

    for mine in (lambda p, g: g.copy_(p - 1e-3 * g), lambda p, g: (p - 1e-3 * g, g.zero_())[0]):
        assert not wb.check(mine, reference, parameters_and_gradient, steps=2)


def test_state_in_a_dict_and_gradients_on_parameters_last_across_steps():
    def inputs(n):
        p = torch.nn.Parameter(torch.randn(n))
        p.grad = torch.randn(n)
        return p, {}

    def with_momentum(momentum):
        def step(p, state):
            state["velocity"] = momentum * state.get("velocity", 0) + p.grad
            p.data -= 0.1 * state["velocity"]

        return step

    def reference(p, state):
        state.setdefault("optimizer", torch.optim.SGD([p], 0.1, 0.9)).step()

    assert wb.check(with_momentum(0.9), reference, inputs, steps=3, sizes=[50])
    assert not wb.check(with_momentum(0.8), reference, inputs, steps=3, sizes=[50])


def momentum_step(p, g, velocity):
    velocity = 0.9 * velocity + g
    return p - 1e-3 * velocity, velocity


@pytest.mark.parametrize("inplace", [False, [0, 2]])
def test_returned_state_is_fed_back(inplace):
    def passes(mine, reference=momentum_step):
        inputs = lambda n: (*parameters_and_gradient(n), torch.zeros(n))  # noqa: E731
        return wb.check(mine, reference, inputs, steps=3, sizes=[1, 50], inplace=inplace)

    def in_place(p, g, velocity):
        p -= 1e-3 * velocity.mul_(0.9).add_(g)

    assert passes(momentum_step)
    assert not passes(lambda p, g, velocity: momentum_step(p, g, 0 * velocity))
    assert passes(in_place)
    assert passes(in_place, lambda p, g, velocity: p - 1e-3 * velocity.mul_(0.9).add_(g))


def test_an_output_argument_must_be_the_one_written():
    inputs = lambda n: (torch.randn(n), torch.empty(n))  # noqa: E731
    assert wb.check(lambda x, y: y.copy_(x * x), lambda x, y: x * x, inputs, inplace=True)
    filled = parameters_and_gradient
    assert wb.check(lambda x, y: y.copy_(x), lambda x, y: x.clone(), filled, inplace=True)
    assert not wb.check(lambda x, y: x.square_(), lambda x, y: x * x, inputs, inplace=True)


def test_a_float32_beta_is_honest_rounding():
    one_less = 1 - torch.tensor(0.999).item()
    assert wb.check(lambda g: one_less * g * g, lambda g: 0.001 * g * g, normal)


@pytest.mark.slow
def test_default_sizes_stop_growing_for_a_matrix_product():
    kernel = wb.compile("""__global__ void k(const float* a, const float* b, float* c, int n) {
        int row = blockIdx.y * 16 + threadIdx.y, column = blockIdx.x * 16 + threadIdx.x;
        if (row >= n || column >= n) return;
        float sum = 0;
        for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
        c[row * n + column] = sum;
    }""").k

    def mine(a, b):
        c = torch.empty_like(a)
        kernel[wb.blocks(tuple(a.shape), (16, 16)), (16, 16)](a, b, c, len(a))
        return c

    result = wb.check(mine, torch.matmul, lambda n: (torch.randn(n, n), torch.randn(n, n)))
    assert result
    assert 257 <= max(result.sizes) < 4099
    assert "would take too much" in result.notes[0]


def test_default_sizes_stop_before_memory_runs_out():
    result = wb.check(torch.clone, torch.clone, lambda n: (torch.zeros(n, n, n),))
    assert max(result.sizes) <= 257
    assert "no kernel" in result.notes[-1]
    pairwise = lambda x: x.outer(x).sum(0)  # noqa: E731
    assert max(wb.check(pairwise, pairwise, normal).sizes) <= 4099


def test_matrix_patterns():
    def corner(x):
        y = torch.empty_like(x)
        y[:16, :32] = x[:16, :32]
        return y

    square = lambda n: (torch.randn(n, n),)  # noqa: E731
    assert "outside the first 16 x 32" in failure(corner, torch.clone, square, sizes=[40]).message
    assert "transpose" in failure(torch.t, torch.clone, square, sizes=[40]).message


def test_default_sizes_that_the_reference_refuses_are_left_out():
    second = lambda x: x[1]  # noqa: E731
    result = wb.check(second, second, normal)
    assert result and 1 not in result.sizes
    assert "fails at n = 1 (IndexError" in result.notes[0]
    with pytest.raises(IndexError):
        wb.check(second, second, normal, sizes=[1])
    # One that works only for a single element must not pass on the strength of that.
    with pytest.raises(RuntimeError, match="ambiguous"):
        wb.check(torch.relu, lambda x: x if x > 0 else 0 * x, normal)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sizes": []}, "sizes must be a list of whole numbers"),
        ({"sizes": [(2, 3)]}, "work both sides out"),
        ({"steps": 0}, "steps must be a whole number, 1 or more"),
        ({"rtol": -1}, "rtol must be a number"),
        ({"inplace": "x"}, "positions"),
        ({"inplace": [3]}, "argument 3"),
        ({"inputs": (torch.ones(1),)}, "inputs must be a function"),
        ({"inputs": lambda n: None}, "returned None"),
        ({"mine": lambda x: "text"}, "Only tensors and numbers"),
    ],
)
def test_wrong_use(changes, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.check(**{"mine": torch.neg, "reference": torch.neg, "inputs": normal, **changes})


def test_a_kernel_in_place_of_a_function(square):
    with pytest.raises(wb.WorkbenchError, match="not the kernel itself"):
        wb.check(square, torch.square, normal)
