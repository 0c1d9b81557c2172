import itertools
import re

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support.drawn import collisions, legend, marked, words
from support.paths import ROOT

import workbench as wb
from workbench.core.errors import UsageError
from workbench.measure.tuning import _stand_ins
from workbench.measure.tuning_results import Combination, Tuning

SQUARE = """\
__global__ void square(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    BODY
}"""
RIGHT = "if (i < n) y[i] = x[i] * x[i];"
MATMUL = """\
__global__ void matmul(const float* a, const float* b, float* c, int n) {
    __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        a_tile[y][x] = a[row * n + start + x];
        b_tile[y][x] = b[(start + y) * n + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}"""


def vector(n):
    return (torch.randn(n),)


def matrices(n):
    return torch.randn(n, n), torch.randn(n, n)


def squarer(body=RIGHT, block=128, grid=None, shared=0):
    kernel = wb.compile(SQUARE.replace("BODY", body)).square

    def square(x):
        y, n = torch.empty_like(x), len(x)
        kernel[grid or wb.blocks(n, block), block, shared](x, y, n)
        return y

    return square


def multiplier(TILE):
    kernel = wb.compile(MATMUL, defines={"TILE": TILE}).matmul

    def matmul(a, b):
        c, n = torch.empty_like(a), len(a)
        kernel[(n // TILE, n // TILE), (TILE, TILE)](a, b, c, n)
        return c

    return matmul


def tune_square(choices, make=squarer, size=2000, **options):
    return wb.tune(make, choices, vector, **{"reference": torch.square, "size": size, **options})


def reasons(result):
    return {next(iter(row.choice.values())): row.reason for row in result.rows if row.reason}


@pytest.fixture(params=["simulator", pytest.param("gpu", marks=pytest.mark.gpu)])
def has_gpu(request):
    if request.param == "simulator":
        request.getfixturevalue("no_gpu")
    return request.param == "gpu"


def test_the_best_is_the_fastest_and_can_be_given_to_make(has_gpu):
    result = tune_square({"block": [64, 2048, 256], "shared": [0, 16]})
    times = [row.seconds for row in result.rows]
    assert times[:4] == sorted(times[:4]) and times[4:] == [None, None]
    assert result.best == result.rows[0].choice and set(result.best) == {"block", "shared"}
    x = torch.randn(100)
    assert torch.equal(squarer(**result.best)(x), x * x)
    assert result.estimated != has_gpu
    assert (result.rows[0].low_seconds is not None) == has_gpu
    source = f"Measured on {result.device}" if has_gpu else "ESTIMATE for a T4, not checked"
    for shown in (repr(result), result._repr_html_(), words(result.plot())):
        assert source in shown and "Fastest at n = 2,000: block=" in shown


@pytest.fixture(
    params=["simulator", pytest.param("gpu", marks=[pytest.mark.gpu, pytest.mark.real_gpu])]
)
def large_anywhere(request):
    if request.param == "simulator":
        request.getfixturevalue("no_gpu")
    return request.param


@pytest.mark.slow
def test_it_finds_a_clear_winner(large_anywhere):
    looping = "for (; i < n; i += gridDim.x * blockDim.x) y[i] = x[i] * x[i];"
    result = tune_square({"grid": [1, 256, 2], "body": [looping]}, size=2**20)
    assert sorted(result.rows, key=lambda row: row.seconds) == list(result.rows)
    # Measured times depend on what else the GPU is doing.
    if large_anywhere == "simulator":
        assert [row.choice["grid"] for row in result.rows] == [256, 2, 1]


@pytest.mark.slow
def test_a_grid_that_covers_only_small_sizes_is_skipped(large_anywhere):
    result = tune_square({"grid": [2048, 8192]}, size=2**20)
    assert result.best == {"grid": 8192}
    assert reasons(result)[2048].startswith("wrong at n = ")


MANY_REGISTERS = """float v[100];
    for (int k = 0; k < 100; k++) v[k] = ((volatile const float*)x)[0];
    for (int k = 99; k >= 0; k--) ((volatile float*)y)[0] = v[k];"""
ILLEGAL = {
    "syntax": ({"body": "y[i] = z;"}, r'does not compile: line 3: identifier "z" is undefined$'),
    "static_assert": ({"body": 'static_assert(1 > 2, "too small");'}, r'does not compile: .*"too small"$'),
    "fixed shared": ({"body": "__shared__ float s[99999]; s[i] = 1; y[i] = s[n];"}, "does not compile: .*too much shared"),
    "dynamic shared": ({"shared": 10**6}, "square: a block may have at most .* bytes of shared memory"),
    "threads": ({"block": 2048}, "square: the block may be at most 1024 threads, but got 2048$"),
    "registers": ({"body": MANY_REGISTERS, "block": 1024}, r"square: .* because each thread needs \d+ registers"),
    "bounds": ({"body": "y[i] = x[i] * x[i];"}, r"out-of-bounds error at n = 2,000, line 3: .* reads x\[2000\]"),
    "race": ({"body": "__shared__ float s; if (i < n) { s = x[i]; y[i] = x[i] * *(volatile float*)&s; }"}, "race error at n = .*, line 3"),
    "values": ({"body": "if (i < n) y[i] = x[i];"}, "wrong at n = 2,000: "),
}  # fmt: skip


@pytest.mark.parametrize("kind", ILLEGAL)
def test_an_illegal_combination_is_skipped_with_its_reason(kind, has_gpu, capsys):
    arguments, reason = ILLEGAL[kind]
    result = tune_square({"bad": [True, False]}, lambda bad: squarer(**arguments if bad else {}))
    assert result.best == {"bad": False}
    found = reasons(result)[True]
    assert re.match(reason, found) and "\n" not in found and len(found) < 200
    assert found in repr(result) and not result.notes
    assert capsys.readouterr().out == ""


def test_python_may_refuse_a_combination_or_a_size(no_gpu):
    def make(block):
        if block == 32:
            raise ValueError("too few threads")

        def square(x):
            if len(x) % block:
                raise AssertionError("whole blocks only")
            return squarer(block=block)(x)

        return square

    assert reasons(tune_square({"block": [32, 96, 512]}, make, size=2048)) == {
        32: "refused by make: too few threads",
        96: "refused by the function: whole blocks only",
    }


@pytest.mark.parametrize(("size", "skipped"), [(64, {24}), (96, set()), (72, {16, 32})])
def test_a_kernel_of_whole_tiles_is_kept_only_if_they_fit(size, skipped, has_gpu):
    choices = {"TILE": [16, 24, 32]}
    result = wb.tune(multiplier, choices, matrices, reference=torch.matmul, size=size)
    assert set(reasons(result)) == skipped


def test_a_size_too_large_to_simulate_is_checked_at_smaller_ones(no_gpu):
    result = tune_square(
        {"block": [96, 256], "body": ["y[i] = x[i] * x[i];"]}, size=2**24, multiple_of=256
    )
    assert result.best["block"] == 256 and "out-of-bounds" in reasons(result)[96]
    checked = re.search(r"match the reference at n = ([\d,]+), in the simulator", repr(result))
    assert 1000 < int(checked[1].replace(",", "")) < 2**24
    assert "smaller sizes stood in" in result.notes[0]


@given(st.integers(1, 2**20), st.integers(1, 300), st.integers(1, 300), st.integers(1, 100))
def test_a_tile_divides_the_stand_ins_only_if_it_divides_the_size(count, tile, other, multiple):
    size = count * tile * multiple
    sizes = _stand_ins(size, multiple, {"tile": tile, "shape": (other, 0), "name": "a"})
    assert sizes[-1] == size and all(n % multiple == 0 for n in sizes)
    assert size % other == 0 or all(n % other for n in sizes)
    fits = [n % tile == 0 for n in sizes]
    assert fits == sorted(fits) and fits.count(False) <= 8


def test_inputs_gets_only_multiples_and_is_drawn_once_for_each_size(no_gpu):
    sizes = []

    def inputs(n):
        sizes.append(n)
        return vector(n)

    wb.tune(
        squarer, {"block": [50, 100]}, inputs, reference=torch.square, size=3700, multiple_of=37
    )
    assert len(set(sizes)) == len(sizes) > 1 and all(n % 37 == 0 for n in sizes)


def test_inputs_need_only_work_at_the_size(no_gpu):
    def inputs(n):
        return (torch.randn(n).view(500, 4).flatten(),)

    assert wb.tune(squarer, {"block": [64]}, inputs, reference=torch.square, size=2000).best


def test_tolerances_and_updates_in_place(no_gpu):
    rough = {"body": ["if (i < n) y[i] = x[i] * x[i] * 1.001f;", RIGHT]}
    assert len(reasons(tune_square(rough))) == 1
    assert not reasons(tune_square(rough, rtol=0.01))
    kernel = wb.compile("__global__ void add(float* x, int k) { x[blockIdx.x] += k; }").add
    result = tune_square(
        {"k": [1, 2]},
        lambda k: lambda x: kernel[len(x), 1](x, k),
        reference=lambda x: x + 2,
        inplace=True,
    )
    assert set(reasons(result)) == {1}


def test_all_estimates_are_for_one_card(no_gpu):
    choices = {"shared": [0, 100_000]}
    result = tune_square(choices)
    with wb.options(target=result.device):
        chosen = tune_square(choices)
    assert result.device != "T4" and "all are estimated for that" in result.notes[0]
    assert result.rows == chosen.rows and not chosen.notes
    with wb.options(target="T4"):
        assert set(reasons(tune_square(choices))) == {100_000}


def test_torch_s_own_function_competes_only_on_a_gpu(has_gpu):
    result = tune_square({"own": [False, True]}, lambda own: squarer() if own else torch.square)
    assert set(reasons(result)) == (set() if has_gpu else {False})


def test_it_says_when_times_are_extended_from_smaller_sizes(no_gpu):
    assert "extended from smaller sizes" in repr(tune_square({"block": [256]}, size=2**30))


def test_skipping_everything_is_an_error_with_the_reasons(no_gpu):
    with pytest.raises(UsageError, match=r"skip every combination:\n  block=2048\n.*at most 1024"):
        tune_square({"block": [2048, 4096]})


def test_a_bug_in_python_is_raised_and_names_the_combination(no_gpu):
    with pytest.raises(KeyError) as raised:
        tune_square({"block": [64]}, lambda block: lambda x: {}[block])
    assert raised.value.__notes__ == ["wb.tune was trying block=64."]


def test_a_warning_of_the_compiler_is_shown_once(no_gpu, capsys):
    tune_square({"block": [32, 64, 128], "body": [f"int spare; {RIGHT}"]})
    assert capsys.readouterr().err.count("never referenced") == 1


def test_an_interrupt_stops_it_and_names_the_fastest_so_far(no_gpu):
    def make(block):
        if block == 128:
            raise KeyboardInterrupt
        return squarer(block=block)

    with pytest.raises(KeyboardInterrupt, match="you stopped the run") as raised:
        tune_square({"block": [64, 128, 256]}, make)
    assert (
        "tried 1 of 3 combinations. The fastest was block=64, at an est"
        in raised.value.__notes__[0]
    )


def test_values_may_come_from_any_iterable_and_repeats_are_dropped(no_gpu):
    for values in (np.array([64, 64, 32]), torch.tensor([64, 32]), (n for n in (64, 32))):
        blocks = [row.choice["block"] for row in tune_square({"block": values}, size=100).rows]
        assert sorted(blocks) == [32, 64] and {type(block) for block in blocks} == {int}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"choices": [64, 128]}, "the second argument gives each parameter's name"),
        ({"choices": {}}, "the second argument"),
        ({"choices": {64: [1]}}, "the second argument"),
        ({"choices": {"block": 64}}, "'block' needs a list .* It was the int 64"),
        ({"choices": {"block": "64"}}, "'block' needs a list"),
        ({"choices": {"block": []}}, "'block' needs a list of one or more"),
        ({"choices": {"block": range(10**30)}}, "'block' alone has more values"),
        ({"choices": {"block": itertools.count()}}, "'block' alone has more values"),
        ({"choices": {"block": range(100), "grid": range(100)}}, "100 x 100 = 10,000"),
        ({"choices": {"blok": [64]}}, "calls its first argument with blok by name"),
        ({"make": 3}, "the first argument must be a function"),
        ({"make": lambda block: None}, "must return a Python function .* It returned None"),
        (
            {"make": lambda block: wb.compile("__global__ void k() {}").k},
            "returned the kernel itself",
        ),
        ({"make": lambda block: wb.compile(3)}, "wb.compile takes CUDA source"),
        ({"inputs": (torch.ones(3),)}, "inputs must be a function"),
        ({"reference": None}, "reference must be a function"),
        ({"reference": lambda x: x * torch.nan}, "the reference gave only NaN"),
        ({"size": 0}, "size is the one n"),
        ({"size": 1e6}, "size is the one n .* the float 1000000.0"),
        ({"size": [10, 20]}, "size is the one n"),
        ({"multiple_of": 64}, "size=100 is not a multiple of multiple_of=64"),
        ({"multiple_of": 0}, "multiple_of must be a whole number"),
        ({"rtol": -1}, "rtol must be a number, 0 or more"),
        ({"inplace": "yes"}, "inplace is True or False"),
    ],
)
def test_bad_arguments(changes, message, no_gpu):
    usual = {"make": squarer, "choices": {"block": [64]}, "inputs": vector, "size": 100}
    with pytest.raises(UsageError, match=message):
        wb.tune(**usual | {"reference": torch.square} | changes)


def test_a_kernel_is_not_a_maker(square):
    with pytest.raises(UsageError, match=r"not the kernel itself, but def make\(block\)"):
        tune_square({"block": [64]}, square)


def made_up(*counts, value=lambda k: 16 * k):
    """Every seventh combination is skipped."""
    names = ["TILE", "block", "depth", "unroll", "vector_width"]
    values = {
        name: [value(k) for k in range(1, n + 1)] for name, n in zip(names, counts, strict=False)
    }
    times = np.random.default_rng(0).uniform(2e-4, 3e-3, np.prod(counts))
    rows = [
        Combination(
            choice=dict(zip(values, own, strict=True)),
            **{"reason": "a < b"} if k % 7 == 1 else {"seconds": times[k], "_device": "T4"},
        )
        for k, own in enumerate(itertools.product(*values.values()))
    ]
    return Tuning(size=1024, estimated=True, notes=[], _values=values, _tried=rows)


SHAPES = [
    (1,),
    (4,),
    (100,),
    (2, 2),
    (4, 1, 3),
    (10, 10),
    (20, 2),
    (5, 4, 5),
    (3, 3, 3, 2, 2),
    (30, 30),
]


@pytest.mark.parametrize("counts", SHAPES, ids=str)
def test_no_labels_of_a_plot_collide(counts):
    figure = made_up(*counts).plot()
    assert collisions(figure) == [] and figure.get_figheight() < 13


@pytest.mark.parametrize("counts", [(2, 2, 2), (4, 6), (60,)], ids=str)
def test_nor_do_long_ones(counts):
    assert collisions(made_up(*counts, value=lambda k: f"${k}$_with_a_long_name").plot()) == []


@pytest.mark.parametrize("counts", [(10, 10), (2, 20), (5, 4, 5), (3, 3, 3, 2, 2)], ids=str)
def test_a_grid_puts_each_combination_under_its_labels(counts):
    result = made_up(*counts)
    figure = result.plot()
    axes = figure.axes[0]

    def choice_at(x, y):
        names = f"{axes.get_ylabel()}, {axes.get_xlabel()}".split(", ")
        labels = axes.get_yticklabels()[round(y)], axes.get_xticklabels()[round(x)]
        values = re.findall(r"\d+", " ".join(label.get_text() for label in labels))
        return dict(zip(names, map(int, values), strict=True))

    assert choice_at(*marked(axes, "best")[0].get_center()) == result.best
    crossed = [choice_at(*point) for point in marked(axes, "skipped")[0].get_xydata()]
    skipped = [row.choice for row in result.rows if row.reason]
    assert len(crossed) == len(skipped) and all(choice in skipped for choice in crossed)
    assert legend(figure) == ["fastest", "skipped"]


def test_bars_are_in_the_order_given():
    result = made_up(4)
    (axes,) = result.plot().axes
    times = {f"TILE={row.choice['TILE']}": row.seconds or 0 for row in result.rows}
    names = [label.get_text() for label in axes.get_yticklabels()]
    assert names == ["TILE=16", "TILE=32", "TILE=48", "TILE=64"]
    assert [bar.get_width() for bar in axes.patches] == [times[name] for name in names]


def test_a_long_result_is_short_as_text_and_whole_as_html():
    result = made_up(10, 10)
    assert len(repr(result).splitlines()) < 25 and "73 more" in repr(result)
    html = result._repr_html_()
    assert html.count("<tr><td>") == 100 and "a &lt; b" in html


@pytest.mark.slow
def test_the_manual_s_example(large_anywhere):
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/tuning.md").read_text(), re.DOTALL)[1]
    exec(code, names := {})
    assert [row.choice["block"] for row in names["result"].rows if row.reason] == [2048, 2048]
