import math
import re
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

import workbench as wb
from workbench.ops import allocation, folding, grids, layouts, operands, reduction
from workbench.runtime.launch_options import Mode
from workbench.runtime.overrides import overriding

IN_TORCH = {
    "sum": torch.sum,
    "prod": lambda x, dim, keepdim: x.prod() if dim is None else x.prod(dim, keepdim),
    "mean": torch.mean,
    "min": lambda x, dim, keepdim: x.amin(() if dim is None else dim, keepdim),
    "max": lambda x, dim, keepdim: x.amax(() if dim is None else dim, keepdim),
    "argmin": torch.argmin,
    "argmax": torch.argmax,
    "norm": torch.linalg.vector_norm,
    "logsumexp": lambda x, dim, keepdim: (
        x.flatten().logsumexp(0) if dim is None else x.logsumexp(dim, keepdim)
    ),
    "var": torch.var,
    "var_mean": torch.var_mean,
}
every_reduction = pytest.mark.parametrize("name", IN_TORCH)
SPREAD = {
    "state": "T low, high",
    "identity": "{HIGHEST, LOWEST}",
    "leaf": "{x, x}",
    "combine": "{min(a.low, b.low), max(a.high, b.high)}",
    "finish": "a.high - a.low",
}


def in_torch(name, x, dim=None, keepdim=False):
    """In float64, rounded at the end."""
    with warnings.catch_warnings(action="ignore"):
        wide = IN_TORCH[name](x.double() if x.is_floating_point() else x, dim=dim, keepdim=keepdim)
    if name.startswith("arg") or not x.is_floating_point():
        return wide
    return tuple(part.to(x.dtype) for part in wide) if name == "var_mean" else wide.to(x.dtype)


def assert_like_torch(name, x, dim=None, keepdim=False, **options):
    tolerance = {"rtol": 2e-5, "atol": 2e-4} if x.dtype is torch.float32 else {}
    result = wb.reduce(x, name, dim, keepdim=keepdim, **options)
    assert_close(result, in_torch(name, x, dim, keepdim), equal_nan=True, **tolerance)


def sample(name, *shape, device="cpu"):
    x = torch.randn(shape, device=device)
    return 1 + x / 300 if name == "prod" else x


@pytest.mark.real_gpu
@every_reduction
def test_whole_rows_and_columns(device, name, capsys):
    x = sample(name, 700, 52, device=device)
    for dim in (None, 0, 1):
        assert_like_torch(name, x, dim)
    assert_like_torch(name, x, -1, keepdim=True)
    assert "warning" not in capsys.readouterr().err


@pytest.mark.slow
@every_reduction
def test_the_simulator_finds_nothing_even_unoptimised(name, monkeypatch):
    monkeypatch.setattr(grids, "_LEAST_TURNS", 1)
    for shape, dim in (((8199,), None), ((5, 1101), 1), ((600, 12), 0)):
        report = wb.inspect(wb.reduce, sample(name, *shape), name, dim)
        assert not report.findings and not report.notes
        (launch,) = report.launches
        assert launch.grid[0] > 1


@pytest.mark.parametrize(("shape", "dim"), [((40_001,), None), ((2, 33_000), 1), ((1100, 132), 0)])
def test_blocks_that_share_a_result_do_not_race(shape, dim):
    x = torch.randn(shape)
    for order, launches in (("fastest", 1), ("fixed", 2)):
        report = wb.inspect(wb.reduce, x, "sum", dim, order=order)
        assert not report.findings and not report.notes and len(report.launches) == launches
        assert report.launches[0].counters.global_atomics == (
            report.launches[0].grid[0] if order == "fastest" else 0
        )
        assert_close(report.outputs, x.sum(dim), rtol=1e-5, atol=1e-3)


@pytest.mark.slow
@pytest.mark.real_gpu
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
@pytest.mark.parametrize("name", ["sum", "argmax", "logsumexp", "var_mean"])
def test_other_floats(device, name, dtype):
    x = sample(name, 300, 40, device=device).to(dtype)
    assert_like_torch(name, x)
    assert_like_torch(name, x, 0)


def test_half_types_accumulate_in_float32(device):
    ones = torch.ones(40_000, dtype=torch.float16, device=device)
    assert wb.reduce(ones, "sum") == 40_000
    assert wb.reduce(ones * 300, "mean") == 300


@pytest.mark.real_gpu
@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("sum", torch.bool),
        ("sum", torch.int32),
        ("prod", torch.int8),
        ("max", torch.bool),
        ("min", torch.uint8),
        ("argmax", torch.int64),
        ("logsumexp", torch.int16),
    ],
)
def test_integers(device, name, dtype):
    x = torch.randint(-(2**31), 2**31, (9, 70), device=device)
    x = x > 0 if dtype is torch.bool else x.to(dtype)
    x[3] = False if dtype is torch.bool else torch.iinfo(dtype).min
    assert_like_torch(name, x, 1)


@pytest.mark.slow
@pytest.mark.real_gpu
@pytest.mark.parametrize("where", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@settings(max_examples=30)
@given(data=st.data(), shape=st.lists(st.sampled_from([1, 2, 4, 7, 36]), min_size=1, max_size=3))
def test_any_strides(where, data, shape):
    start, gap = data.draw(st.integers(0, 1)), data.draw(st.sampled_from([1, 1, 2]))
    whole = torch.randint(0, 5, (*shape[:-1], shape[-1] * gap + 4), device=where).float()
    x = whole[..., start : start + shape[-1] * gap : gap]
    x = x.permute(data.draw(st.permutations(range(x.dim()))))
    dim = data.draw(st.none() | st.integers(-x.dim(), x.dim() - 1))
    options = {
        "keepdim": data.draw(st.booleans()),
        "order": data.draw(st.sampled_from(["fastest", "fixed"])),
    }
    assert_like_torch(data.draw(st.sampled_from(["sum", "argmax"])), x, dim, **options)


def test_several_dimensions_a_single_number_and_repeated_elements(device):
    x = torch.randn(5, 6, 8, device=device)
    assert_like_torch("sum", x, (0, 2))
    assert_like_torch("sum", x[0, 0, 0], 0)
    assert_like_torch("sum", x[0, 0].expand(40, 8), 0)


@pytest.mark.real_gpu
@every_reduction
def test_nan_infinities_and_ties(device, name):
    x = torch.ones(8, 72, device=device)
    x[1, [5, 70]] = math.nan
    x[2, [9, 33]] = math.inf
    x[3, [17, 40]] = -math.inf
    x[4, [20, 30]] = torch.tensor([-math.inf, math.inf], device=device)
    x[5] = -math.inf
    x[6] = math.inf
    x[7, [11, 50]] = 0
    if name == "var_mean":  # torch's mean beside an infinity depends on where the infinity is.
        assert_close(wb.reduce(x, name, 1)[0], in_torch(name, x, 1)[0], equal_nan=True)
        x = x[[0, 1, 4, 7]]
    assert_like_torch(name, x, 1)
    assert_like_torch(name, x.T.contiguous(), 0)


def test_a_tie_between_blocks_goes_to_the_first(device):
    x = torch.zeros(70_001, device=device)
    x[[69_999, 20_000, 40_001]] = 1
    assert wb.reduce(x, "argmax") == 20_000 and wb.reduce(x, "argmin") == 0


@pytest.mark.real_gpu
@every_reduction
def test_empty_input(device, name):
    assert_like_torch(name, torch.ones(0, 4, device=device), 1)
    for x, dim in ((torch.ones(0, device=device), None), (torch.ones(4, 0, device=device), 1)):
        if name.endswith(("min", "max")):
            with pytest.raises((IndexError, RuntimeError)) as torchs:
                in_torch(name, x, dim)
            with pytest.raises(torchs.type, match="no elements"):
                wb.reduce(x, name, dim)
        else:
            assert_like_torch(name, x, dim)


def test_welford_survives_a_large_mean_and_empty_parts(device):
    x = 1e4 + torch.randn(30_001, device=device)
    assert_close(wb.reduce(x, "var"), in_torch("var", x), rtol=1e-3, atol=0)
    # Most of the 256 threads have nothing, and the square of the mean overflows.
    variance, mean = wb.reduce(torch.full((3,), 1e30, device=device), "var_mean", width=256)
    assert (variance, mean) == (0, torch.tensor(1e30))
    assert wb.reduce(x[:1], "var").isnan()
    assert_close(wb.reduce(x[:9] - 1e4, "var", correction=0), (x[:9] - 1e4).var(correction=0))


def test_logsumexp_neither_overflows_nor_underflows(device):
    x = torch.randn(500, device=device)
    assert_like_torch("logsumexp", torch.stack([x + 1e4, x - 1e4, x * 1e3]), 1)


def pairwise(values):
    while values.shape[-1] > 1:
        values = values[..., 0::2] + values[..., 1::2]
    return values[..., 0]


def fixed_sum(x):
    """The documented order for a float32 vector, in NumPy. It must never change."""
    n = len(x)
    width = min(256, 1 << max(n // 16, 1).bit_length() - 1)
    splits = max(1, min(4096, n // (64 * width)))
    padded = np.zeros(-(-n // (16 * width * splits)) * 16 * width * splits, np.float32)
    padded[:n] = x
    states = np.zeros((splits, width), np.float32)
    for values, places in zip(
        *(
            a.reshape(-1, splits, 4, width, 4).swapaxes(2, 3).reshape(-1, splits, width, 16)
            for a in (padded, np.arange(len(padded)))
        ),
        strict=True,
    ):
        one_by_one = states
        for k in range(16):
            one_by_one = one_by_one + values[..., k]
        states = np.where(places[..., -1] < n, states + pairwise(values), one_by_one)
    partial = pairwise(states)
    lanes = min(256, 1 << max(splits // 4, 1).bit_length() - 1)
    merged = np.zeros(lanes, np.float32)
    for split, value in enumerate(partial):
        merged[split % lanes] += value
    return pairwise(merged)


@pytest.mark.parametrize(
    "n",
    [
        1,
        15,
        100,
        4099,
        150_001,
        pytest.param(2**26 + 77, marks=[pytest.mark.gpu, pytest.mark.real_gpu]),
    ],
)
def test_a_fixed_sum_has_the_same_bits_everywhere(device, n):
    x = torch.randn(n) * torch.rand(n).mul(12).exp()
    result = wb.reduce(x.to("cuda" if n > 2**20 else device), "sum", order="fixed")
    assert result.item() == fixed_sum(x.numpy())


@pytest.mark.slow
@pytest.mark.parametrize("dim", [None, 0, 1])
def test_a_fixed_order_ignores_strides_alignment_and_the_device(device, dim, monkeypatch):
    x = torch.randn(600, 72) * torch.rand(600, 72).mul(12).exp()
    expected = wb.reduce(x, "sum", dim, order="fixed")
    monkeypatch.setattr(folding, "resident_blocks", None)
    monkeypatch.setattr(reduction, "_plans", {})
    monkeypatch.setattr(reduction, "_recent", {})
    x = x.to(device)
    shifted = torch.empty(x.numel() + 1, device=device)[1:].view_as(x).copy_(x)
    for same in (x, shifted, x.T.contiguous().T):
        assert torch.equal(wb.reduce(same, "sum", dim, order="fixed").cpu(), expected)


def test_the_fastest_order_fits_the_device(monkeypatch):
    monkeypatch.setattr(folding, "resident_blocks", lambda *_: 3)
    x = torch.randn(100_003)
    report = wb.inspect(wb.reduce, x, "sum")
    assert [launch.grid[0] for launch in report.launches] == [3]
    assert_close(report.outputs, x.sum(), rtol=1e-5, atol=1e-3)


@pytest.mark.parametrize(("shape", "dim"), [((16_384,), None), ((2048, 32), 1), ((64, 1024), 0)])
def test_loads_are_wide_and_coalesced(shape, dim):
    counters = wb.inspect(wb.reduce, torch.randn(shape), "sum", dim).launches[0].counters
    assert counters.global_load_requests == math.prod(shape) // (4 * 32)
    assert counters.global_load_efficiency == 1 and counters.shared_bank_conflicts == 0


def test_rows_that_end_inside_a_turn_are_loaded_wide():
    counters = wb.inspect(wb.reduce, torch.randn(16, 768), "sum", 1).counters
    assert counters.global_load_requests == 16 * 768 // (4 * 32)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.uint8])
def test_rows_that_start_inside_a_pack(device, dtype):
    whole = torch.randint(0, 200, (9 * 1001 + 8,), device=device).to(dtype)
    for start in (0, 1, 3):
        x = whole[start : start + 9 * 1001].view(9, 1001)
        for name, width in (("sum", None), ("argmax", None), ("argmax", 2)):
            assert_like_torch(name, x, 1, width=width)
    report = wb.inspect(wb.reduce, x.cpu(), "sum", 1)
    assert not report.findings and report.counters.global_load_requests < x.numel() / 64


@pytest.mark.parametrize("dim", [0, 2, 3])
def test_the_fastest_order_follows_channels_last(dim):
    x = torch.randn(8, 32, 8, 4).contiguous(memory_format=torch.channels_last)
    report = wb.inspect(wb.reduce, x, "sum", dim, keepdim=dim == 2)
    assert report.counters.global_load_efficiency == 1 and report.outputs.is_contiguous()
    assert_close(report.outputs, x.sum(dim, dim == 2))


@pytest.mark.parametrize("width", [1, 2, 32, 64, 256])
def test_any_power_of_two_is_a_width(device, width):
    x = torch.randn(12, 1000, device=device)
    assert_like_torch("argmax", x, 1, width=width)
    assert_like_torch("argmax", x, 0, width=width)


def test_indices_of_64_bits(device, monkeypatch):
    monkeypatch.setattr(layouts, "MOST_NARROW_INDEX", 0)
    x = torch.randn(701, 61, device=device)
    for dim in (None, 0):
        assert_like_torch("argmax", x, dim)
        assert "using Index = unsigned long long;" in wb.Reduction.built_in("argmax").source
    mean = wb.Reduction(identity="0", combine="a + b", finish="a / count")
    assert wb.reduce(torch.arange(-9, 2, device=device), mean) == -4


@pytest.mark.gpu
@pytest.mark.real_gpu
def test_offsets_beyond_32_bits():
    x = torch.empty(2**32 + 64, dtype=torch.uint8, device="cuda").as_strided((2, 16), (2**32, 1))
    x.copy_(torch.arange(32).view(2, 16))
    assert wb.reduce(x, "sum") == 496
    assert wb.reduce(x, "argmax", 0).tolist() == [1] * 16


@pytest.mark.gpu
@pytest.mark.real_gpu
def test_more_than_2_to_the_32_elements():
    x = torch.ones(2**32 + 9, dtype=torch.uint8, device="cuda")
    x[-2] = 2
    assert wb.reduce(x, "sum") == 2**32 + 10 and wb.reduce(x, "argmax") == 2**32 + 7


@pytest.mark.gpu
@pytest.mark.real_gpu
@every_reduction
def test_sizes_that_fill_a_gpu(name):
    for shape, dim in (
        ((2**24 + 3,), None),
        ((2**18, 32), 1),
        ((2**14, 1024), 0),
        ((7, 2**20 + 1), 1),
    ):
        x = torch.randint(-9, 10, shape, device="cuda").float()
        x = x.sign() + (x == 0) if name == "prod" else x
        assert_like_torch(name, x, dim)


@pytest.mark.gpu
@pytest.mark.real_gpu
def test_it_can_be_captured_in_a_graph():
    x, graph = torch.ones(10**6, device="cuda"), torch.cuda.CUDAGraph()
    wb.reduce(x, "sum")
    with torch.cuda.graph(graph):
        total = wb.reduce(x, "sum")
    x.fill_(2)
    graph.replay()
    assert total == 2 * 10**6


@pytest.mark.gpu
def test_each_launch_leaves_its_tickets_ready_for_the_next():
    for n in (40_000, 70_000, 40_000):
        assert wb.reduce(torch.ones(n, device="cuda"), "sum") == n
        assert (wb.reduce(torch.ones(n // 100, 132, device="cuda"), "sum", 0) == n // 100).all()


@pytest.mark.gpu
@pytest.mark.parametrize("n", [96, 40_000])
def test_a_repeated_call_takes_the_shortcut_unless_it_is_inspected(n, monkeypatch):
    first, second = torch.randn(2, n, device="cuda")
    for name in ("argmax", "var_mean"):
        wb.reduce(first, name)
        assert len(wb.inspect(wb.reduce, second, name).launches) == 1
    monkeypatch.setattr(folding.FoldPlan, "run", None)
    for name in ("argmax", "var_mean"):
        assert_like_torch(name, second)


@pytest.mark.gpu
def test_the_shortcut_tells_apart_tensors_of_one_shape():
    whole = torch.randn(2 * 64 * 64, device="cuda")
    x, shifted, spaced = (v.view(64, 64) for v in (whole[:4096], whole[1:4097], whole[::2]))
    for _ in range(2):
        for alike in (x, x.T, shifted, spaced, x.double(), x.cpu(), x.int()):
            assert_like_torch("sum", alike, 1)
    with pytest.raises(wb.WorkbenchError, match="whole number"):
        wb.reduce(x, "sum", True)
    wb.reduce(spaced, "sum", 1)
    with pytest.raises(wb.WorkbenchError, match="cannot be used"):
        wb.reduce(torch.complex(x, x).conj().imag, "sum", 1)
    for dtype in (torch.float64, torch.float32):
        torch.set_default_dtype(dtype)
        assert wb.reduce(x.int(), "logsumexp").dtype == dtype


@pytest.mark.gpu
def test_the_shortcut_tells_apart_options_and_still_notes_a_lost_gradient(capsys):
    x = torch.randn(8, 8, device="cuda")
    for _ in range(2):
        for dim, keepdim in ((0, False), (1, False), (1, True), ([0, 1], False)):
            assert_like_torch("sum", x, dim, keepdim)
        for correction in (0, 1):
            assert_close(wb.reduce(x, "var", correction=correction), x.var(correction=correction))
        operands.note_lost_gradient.cache_clear()
        assert not wb.reduce(torch.nn.Parameter(x), "sum", 1).requires_grad
        assert "no gradient will flow" in capsys.readouterr().err


@pytest.mark.gpu
@pytest.mark.real_gpu
def test_streams_graphs_and_checked_launches_share_no_scratch():
    scratch = allocation.Scratch(torch.device("cuda", 0), torch.float32, 8, 2)
    usual = scratch.get()
    assert scratch.get() is usual
    with overriding(forced=Mode.GUARDED):
        assert scratch.get() is not usual
    with torch.cuda.stream(torch.cuda.Stream()):
        assert scratch.get() is scratch.get() is not usual
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        assert scratch.get() is not scratch.get()


@pytest.mark.gpu
@pytest.mark.real_gpu
@pytest.mark.parametrize("dim", [None, 0, 1])
def test_the_same_bits_beside_other_streams_threads_and_graphs(dim):
    inputs = torch.randn(4, 64, 2**18, device="cuda")
    inputs = inputs.view(4, -1, 256) if dim == 0 else inputs
    expected = [wb.reduce(x, "sum", dim) for x in inputs]
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        captured = wb.reduce(inputs[3], "sum", dim)
    shared, *own = (torch.cuda.Stream() for _ in range(3))
    torch.cuda.synchronize()

    def repeated(k, stream):
        with torch.cuda.stream(stream):
            results = []
            for _ in range(200):
                if k == 3:
                    graph.replay()
                results.append(captured.clone() if k == 3 else wb.reduce(inputs[k], "sum", dim))
            return bool((torch.stack(results) == expected[k]).all())

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(repeated, range(4), [shared, shared, *own]))


@pytest.mark.gpu
@pytest.mark.real_gpu
def test_results_made_the_quick_way_are_ordinary_tensors():
    x = torch.ones(300, 4, 5, device="cuda")
    for is_inferring in (False, False, True):
        with torch.inference_mode(is_inferring):
            y = wb.reduce(x, "sum", 0)
        assert_close(y, x.sum(0), check_stride=True)
        assert y.is_inference() == is_inferring


def test_check_passes_it():
    assert wb.check(
        lambda x: wb.reduce(x, "var_mean"), torch.var_mean, lambda n: (torch.randn(n + 1),)
    )


def test_a_reduction_of_ones_own(device):
    x = torch.randn(300, 200, device=device)
    assert_close(wb.reduce(x, wb.Reduction(**SPREAD)), x.max() - x.min())
    assert_close(wb.reduce(x, wb.Reduction(**SPREAD), 0), x.amax(0) - x.amin(0))
    l1 = wb.Reduction(identity="0", leaf="abs(x)  // Why not?", combine="T c = a + b; return c;")
    assert_close(wb.reduce(x, l1, 1), x.abs().sum(1))


@pytest.mark.real_gpu
def test_ones_own_with_indices_odd_states_and_several_results(device):
    positives = wb.Reduction(
        state="char any; int64_t last; short unused[1];",
        identity="{}",
        leaf="{x > 2, x > 2 ? index : 0}",
        combine="{a.any || b.any, max(a.last, b.last)}",
        finish=["a.any", "a.last", "count"],
        dtype=torch.int64,
    )
    x = torch.randn(200, 190, device=device).T
    report = wb.inspect(wb.reduce, x, positives)
    expected = [1, (x.flatten() > 2).nonzero().max().item(), x.numel()]
    assert not report.findings and [part.item() for part in report.outputs] == expected
    assert [part.item() for part in wb.reduce(x, positives)] == expected


def test_a_slip_in_ones_own_shows_its_line():
    with pytest.raises(wb.CompileError, match=r"(?s)\"c\" is undefined.*return a \+ c;"):
        wb.reduce(torch.ones(3), wb.Reduction(identity="0", combine="a + c"))


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        ({"finish": "a.low, a.high"}, "give a list"),
        ({"finish": "a"}, "how one becomes the result"),
        ({"leaf": "x"}, "how an element becomes one"),
        ({"identity": "{inf, -inf}"}, "HIGHEST"),
    ],
)
def test_usual_slips_are_named(slip, words):
    with pytest.raises(wb.WorkbenchError, match=words):
        wb.Reduction(**SPREAD | slip)


def test_comments_and_commas_that_are_no_slip():
    parts = {"state": "T low, high // so far", "finish": "max(a.low, a.high); // a, b"}
    assert wb.reduce(torch.arange(5.0), wb.Reduction(**SPREAD | parts)) == 4


def test_each_shows_a_whole_source():
    source = wb.Reduction.built_in("var").source
    assert "Welford" in source and wb.compile(source).reduce_rows.local_bytes == 0
    assert "return a.high - a.low;" in wb.Reduction(**SPREAD).source


def test_a_repeated_call_plans_nothing(device, nothing_compiles):
    for how in ("sum", wb.Reduction(**SPREAD)):
        wb.reduce(torch.randn(40_000, device=device), how)
    nothing_compiles()
    x = torch.ones(40_000, device=device)
    assert wb.reduce(x, "sum") == 40_000 and wb.reduce(x, wb.Reduction(**SPREAD)) == 0


@pytest.mark.parametrize(
    ("x", "how", "options", "words"),
    [
        (torch.ones(3), "summ", {}, "Did you mean 'sum'?"),
        (torch.ones(3), torch.sum, {}, "make a wb.Reduction"),
        ([1.0], "sum", {}, "torch.as_tensor"),
        (torch.ones(3).to_sparse(), "sum", {}, "sparse"),
        (torch.ones(3).cfloat(), "sum", {}, "complex64"),
        (torch.ones(3).int(), "mean", {}, ".float()"),
        (torch.ones(3), "sum", {"dim": 1}, "from -1 to 0, not 1"),
        (torch.ones(3), "sum", {"dim": 0.0}, "whole number"),
        (torch.ones(3), "sum", {"dim": (0, -1)}, "twice"),
        (torch.ones(3), "sum", {"keepdim": "no"}, "True or False"),
        (torch.ones(3), "sum", {"order": "fast"}, '"fastest" or "fixed"'),
        (torch.ones(3), "sum", {"correction": 0}, "for var and var_mean"),
        (torch.ones(3), "var", {"correction": "1; //"}, "must be a number"),
        *((torch.ones(3), "sum", {"width": w}, "power of two") for w in (0, 3, 24, -4, 512, 2.0)),
    ],
)
def test_wrong_calls_say_why(x, how, options, words):
    with pytest.raises(wb.WorkbenchError, match=re.escape(words)):
        wb.reduce(x, how, **options)


def test_a_part_must_be_text():
    with pytest.raises(wb.WorkbenchError, match=r"combine is CUDA C\+\+ in a string"):
        wb.Reduction(identity="0", combine=lambda a, b: a + b)


@pytest.mark.parametrize("start", [0, 64])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=[pytest.mark.gpu, pytest.mark.real_gpu])])  # fmt: skip
def test_a_tensor_whose_storage_was_freed_is_refused(start, device):
    x = torch.ones(128, device=device)[start:]
    assert wb.reduce(x, "sum") == len(x)
    x.untyped_storage().resize_(0)
    with pytest.raises(wb.WorkbenchError, match="cannot be used"):
        wb.reduce(x, "sum")
