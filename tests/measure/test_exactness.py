"""Moved data must match exactly, and sound arithmetic must pass however it is conditioned."""

import numpy as np
import pytest
import torch
from torch.nn import functional

import workbench as wb

WHY = "the reference only moves or picks values"
RANK_SORT = """if (i < n) {
    int place = 0;
    for (int j = 0; j < n; j++) {
        int a = __float_as_int(x[j]) >> BITS, b = __float_as_int(x[i]) >> BITS;
        place += a < b || (a == b && j < i);
    }
    y[place] = x[i];
}"""


def normal(n):
    return (torch.randn(n),)


def close_together(n):
    return (1 + 1e-4 * torch.rand(n),)


@pytest.mark.parametrize(
    "reference", [lambda x: x.sort().values, lambda x: torch.from_numpy(np.sort(x.cpu().numpy()))]
)
def test_a_sort_must_compare_every_bit(elementwise, reference):
    def check(bits):
        mine = elementwise(RANK_SORT.replace("BITS", str(bits)))
        return wb.check(mine, reference, close_together, sizes=[100])

    assert check(0)
    assert WHY in check(6).message
    assert "Are all of a value's bits compared?" in check(6).message


@pytest.mark.parametrize(
    "reference",
    [
        torch.clone,
        torch.relu,
        torch.abs,
        lambda x: x.flip(0),
        lambda x: x.reshape(8, 8).T.contiguous(),
        lambda x: x.gather(0, x.argsort()),
        lambda x: x.reshape(8, 8).amax(1),
        lambda x: x.topk(5).values,
        lambda x: x.where(x > 0, x.roll(1)),
        lambda x: functional.pad(x, (2, 3)),
        lambda x: functional.max_pool1d(x[None], 2),
    ],
)
def test_lost_bits_fail_wherever_data_is_only_moved(elementwise, reference):
    masked = elementwise("if (i < n) y[i] = __int_as_float(__float_as_int(x[i]) & ~3);")
    result = wb.check(lambda x: masked(reference(x)), reference, normal, sizes=[64])
    assert WHY in result.message
    assert "last bits lost" in result.message


def test_a_maximum_may_not_pick_a_close_second():
    second = lambda x: x.topk(2).values[1]  # noqa: E731
    assert WHY in wb.check(second, torch.max, close_together, sizes=[50]).message
    assert wb.check(second, torch.max, close_together, sizes=[50], rtol=1e-4)


def test_a_gross_error_in_moved_data_keeps_its_own_hint():
    message = wb.check(lambda x: x.roll(1), torch.clone, normal, sizes=[50]).message
    assert "off by one" in message
    assert WHY not in message


def with_special_values(n):
    x = torch.randn(n)
    x[::5], x[1::7], x[2::11] = -0.0, float("nan"), 1e-42
    return (x,)


@pytest.mark.parametrize(
    ("expression", "reference"),
    [
        ("v * 1.0f", torch.clone),
        ("v + 0.0f", torch.clone),
        ("v != v ? __int_as_float(0x7fc12345) : v", torch.clone),
        ("v < 0 ? -0.0f : v", torch.relu),
        ("v * (v > 0)", torch.relu),
        ("fabsf(v) < 1e-40f ? 0 : v", torch.clone),
        ("v / 3 * 3", torch.clone),
        ("sqrtf(v * v)", torch.abs),
        ("0.5f * (v + 0.3f + fabsf(v - 0.3f))", lambda x: x.clamp(min=0.3)),
    ],
)
def test_sound_ways_to_move_data_pass(elementwise, expression, reference):
    mine = elementwise(f"if (i < n) {{ float v = x[i]; y[i] = {expression}; }}")
    assert wb.check(mine, reference, with_special_values, sizes=[33, 70001])


def test_arithmetic_in_half_is_not_taken_for_picking_other_inputs(elementwise):
    mine = elementwise("if (i < n) y[i] = x[i] / half(3) * half(3);", ctype="half")
    assert wb.check(mine, torch.clone, lambda n: (1 + torch.rand(n).half(),), sizes=[70001])


@pytest.mark.parametrize(
    "reference",
    [
        lambda x: x[:, None].mean(1),
        lambda x: x[:, None].softmax(1)[:, 0] * x,
        lambda x: x[:, None].logsumexp(1),
    ],
)
def test_a_reference_that_happens_to_give_its_input_is_not_exact(reference):
    assert wb.check(lambda x: x.nextafter(x + 1), reference, normal, sizes=[1, 33])


ROWS = """__global__ void k(const float* x, const long long* target, float* y, int n) {
    const float L = 1.44269504f, LN2 = 0.693147181f;
    x += threadIdx.x * n;
    float m = -INFINITY, s = 0;
    for (int j = 0; j < n; j++) m = fmaxf(m, x[j]);
    BODY
}"""
EACH = "for (int j = 0; j < n; j++)"
OUT = f"{EACH} y[threadIdx.x * n + j] ="
SOFTMAXES = {
    "base two": f"float mL = m * L; {EACH} s += exp2f(x[j] * L - mL); {OUT} exp2f(x[j] * L - mL) / s;",
    "scaled first": f"""{EACH} s += exp2f(__fmul_rn(x[j], L) - __fmul_rn(m, L));
        {OUT} exp2f(__fmul_rn(x[j], L) - __fmul_rn(m, L)) / s;""",
    "by logsumexp": f"{EACH} s += expf(x[j] - m); {OUT} expf(x[j] - (m + logf(s)));",
    "online": f"""m = -INFINITY;
        {EACH} {{ float v = __fmul_rn(x[j], L), top = fmaxf(m, v); s = s * exp2f(m - top) + exp2f(v - top); m = top; }}
        {OUT} exp2f(x[j] * L - m) / s;""",
}
LOSSES = {
    "base two": f"float mL = m * L; {EACH} s += exp2f(x[j] * L - mL); float all = (mL + log2f(s)) * LN2;",
    "plain": f"{EACH} s += expf(x[j] - m); float all = m + logf(s);",
}


def check_rows(body, reference, shape, draw, **options):
    kernel = wb.compile(ROWS.replace("BODY", body)).k

    def mine(x, target):
        y = x.new_empty(shape(x))
        kernel[1, len(x)](x, target, y, x.shape[1])
        return y

    return wb.check(mine, reference, draw, **{"sizes": [1, 2, 33, 257], **options})


def check_softmax(body, shift, **options):
    draw = lambda n: (torch.randn(32, n) + shift, torch.zeros(32, dtype=torch.long))  # noqa: E731
    return check_rows(body, lambda x, _: x.softmax(1), lambda x: x.shape, draw, **options)


@pytest.mark.parametrize("shift", [0, 1000, -1000, 10_000])
@pytest.mark.parametrize("form", SOFTMAXES)
def test_sound_softmaxes_pass_far_from_zero(form, shift):
    result = check_softmax(SOFTMAXES[form], shift)
    assert result
    assert not result.notes


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("/ s", "/ (s + 0.05f)"),
        ("float mL", "s = 1; float mL"),
        ("x[j] * L - mL", "(x[j] - m) * 1.4f"),
    ],
)
def test_slightly_wrong_softmaxes_fail_there(old, new):
    assert not check_softmax(SOFTMAXES["base two"].replace(old, new), 1000, sizes=[33])


def check_loss(body, reference, rows=4, lead=0, shift=0, error=0):
    def draw(n):
        x, target = torch.randn(rows, n) + shift, torch.randint(n, (rows,))
        x[range(rows), target] += lead
        return x, target

    body += f"y[threadIdx.x] = all - x[target[threadIdx.x]] + {error};"
    return check_rows(body, reference, len, draw)


REFERENCES = [
    lambda x, target: functional.cross_entropy(x, target, reduction="none"),
    lambda x, target: x.logsumexp(1) - x.gather(1, target[:, None])[:, 0],
]


@pytest.mark.parametrize("options", [{}, {"rows": 1}, {"lead": 15}, {"lead": 20}, {"shift": 1000}])
@pytest.mark.parametrize("reference", REFERENCES)
@pytest.mark.parametrize("form", LOSSES)
def test_a_loss_near_zero_may_keep_the_rounding_of_its_logits(form, reference, options):
    result = check_loss(LOSSES[form], reference, **options)
    assert result
    assert not result.notes


@pytest.mark.parametrize("reference", REFERENCES)
def test_a_loss_that_is_off_by_more_fails(reference):
    assert check_loss(LOSSES["plain"], reference, error=1e-4).failing_size == 1


def test_a_mask_of_huge_logits_does_not_widen_the_tolerance():
    def masked(n):
        return (torch.randn(4, n).index_fill(1, torch.tensor(0), -1e9),)

    reference = lambda x: x.log_softmax(1)  # noqa: E731
    assert not wb.check(lambda x: reference(x) + 1e-2, reference, masked, sizes=[33])
