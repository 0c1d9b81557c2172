"""`wb.bench`, its table and its plot. No test here depends on how fast anything is."""

import csv

import pytest
import torch
from matplotlib.figure import Figure
from matplotlib.text import Text

import workbench as wb
from workbench.backends.gpu import driver
from workbench.core.target import CARDS
from workbench.measure import size_estimates
from workbench.measure.growth import Cost, Growth
from workbench.measure.size_estimates import extended

POLYNOMIAL = "if (i < n) y[i] = x[i] * x[i] + x[i] + 5;"


def polynomial(x):
    return x * x + x + 5


def normal(n):
    return (torch.randn(n),)


def texts(figure):
    return " ".join(text.get_text() for text in figure.findobj(Text))


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setattr(driver, "gpu_count", lambda: 0)
    # Small enough that the tests are quick.
    monkeypatch.setattr(size_estimates, "MOST_BYTES_HELD", 8 << 20)


@pytest.fixture
def contestants(elementwise):
    return {"mine": elementwise(POLYNOMIAL), "torch": polynomial}


def test_with_no_gpu_everything_says_estimate(no_gpu, contestants):
    timings = wb.bench(contestants, normal, sizes=[1024, 4096])
    assert (timings.estimated, timings.device) == (True, "T4")
    figure = timings.plot()
    assert isinstance(figure, Figure)
    for shown in (texts(figure), repr(timings), timings._repr_html_()):
        assert "ESTIMATE for a T4, not checked on one" in shown
    assert {row["source"] for row in csv.DictReader(timings.to_csv().splitlines())} == {
        "estimate for T4"
    }


def test_a_size_too_large_to_hold_is_extended(no_gpu, contestants):
    n = 2**24
    mine, eager = wb.bench(contestants, normal, sizes=[n]).rows
    assert mine.extrapolated
    assert mine.bytes == eager.bytes == 8 * n
    # One launch that moves two tensors, against three that move seven.
    rates = CARDS["T4"].rates
    moving, launching = 4 * n / rates.dram_bytes_per_second, rates.launch_seconds
    assert 2 * moving < mine.seconds < 3 * moving
    assert eager.seconds == pytest.approx(launching + 2 * rates.next_launch_seconds + 7 * moving)
    assert (mine.is_ideal, eager.is_ideal) == (False, True)


def test_an_estimate_sees_scattered_accesses_and_serial_loops(no_gpu, elementwise):
    bodies = {
        "neat": "if (i < n) y[i] = x[i];",
        "scattered": "int j = i * 33 % n; if (i < n) y[j] = x[j];",
        "serial": "if (i == 0) for (int k = 0; k < n; k++) y[k] = x[k];",
    }
    contestants = {name: elementwise(body) for name, body in bodies.items()}
    neat, scattered, serial = wb.bench(contestants, normal, sizes=[2**22]).rows
    assert 1.5 * neat.seconds < scattered.seconds < serial.seconds / 10


def test_default_sizes_suit_vectors_and_matrices(no_gpu):
    vector = wb.bench(torch.neg, normal)
    assert [row.size for row in vector.rows] == [2**k for k in range(10, 27, 2)]
    matrix = wb.bench(torch.mm, lambda n: (torch.randn(n, n),) * 2, flops=lambda n: 2 * n**3)
    assert [row.size for row in matrix.rows] == [2**k for k in range(5, 14)]
    assert matrix.rows[-1].gflops == pytest.approx(8100, rel=0.01)
    assert len(matrix.plot().axes) == 3


def test_default_sizes_allow_for_rows_and_large_outputs(no_gpu):
    rows = wb.bench(torch.neg, lambda n: (torch.randn(n, 1024),)).rows
    assert (rows[0].size, rows[-1].size) == (1, 2**16)
    outer = wb.bench(lambda x: x.outer(x), normal)
    assert outer.rows[-1].bytes <= 2**30
    assert "too much memory" in outer.notes[0]


def test_a_fixed_part_is_not_extended(no_gpu):
    inputs = lambda n: (torch.randn(n, 256), torch.randn(256, 256))  # noqa: E731
    (row,) = wb.bench(torch.mm, inputs, sizes=[2**16]).rows
    assert row.extrapolated
    assert row.bytes == pytest.approx(4 * 256 * (2 * 2**16 + 256))


def test_an_estimate_sees_atomics_queue(no_gpu, elementwise):
    atomic = elementwise("if (i < n) atomicAdd(y, x[i]);", make_output=lambda x: x.new_zeros(()))
    queued, tree = wb.bench({"atomic": atomic, "torch": torch.sum}, normal, sizes=[2**22]).rows
    assert queued.seconds > 10 * tree.seconds


def test_a_wrong_kernel_gets_no_estimate_at_sizes_too_large_to_simulate(no_gpu, elementwise):
    contestants = {"mine": elementwise(POLYNOMIAL, grid=lambda n: 1), "torch": polynomial}
    with pytest.raises(wb.WorkbenchError, match="disagree"):
        wb.bench(contestants, normal, sizes=[2**24])


def test_contestants_must_agree(contestants):
    contestants["torch"] = torch.square
    with pytest.raises(wb.WorkbenchError, match="'mine' and 'torch' disagree at n = 300"):
        wb.bench(contestants, normal, sizes=[300])
    assert len(wb.bench(contestants, normal, sizes=[300], check=False).rows) == 2


def test_sums_in_another_order_and_in_place_versions_agree(elementwise):
    atomic = elementwise("if (i < n) atomicAdd(y, x[i]);", make_output=lambda x: x.new_zeros(1))
    sums = wb.bench({"atomic": atomic, "torch": torch.sum}, normal, sizes=[50_000])
    assert sums.rows[0].bytes == 200_004
    negations = {"in place": lambda x: (x.neg_(), None)[1], "fresh": torch.neg}
    assert wb.bench(negations, normal, sizes=[100]).rows[0].bytes == 800


def test_bytes_can_be_given(contestants):
    row = wb.bench(contestants, normal, sizes=[100], bytes=lambda n: 3 * n).rows[0]
    assert row.gb_per_second == pytest.approx(300 / row.seconds / 1e9)


def test_names_stay_text(no_gpu, tmp_path):
    names = ["=1+1", "<b>_x</b>", "_a, $\\b$"]
    timings = wb.bench(dict.fromkeys(names, torch.neg), normal, sizes=[16])
    timings.to_csv(tmp_path / "t.csv")
    with (tmp_path / "t.csv").open() as file:
        assert [row["name"] for row in csv.DictReader(file)] == ["'=1+1", *names[1:]]
    assert "<b>" not in timings._repr_html_()
    figure = timings.plot()
    figure.savefig(tmp_path / "t.png")
    assert len(figure.legends[0].get_texts()) == 4  # The three, and the ceiling.


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"contestants": {}}, "a dict of functions"),
        ({"contestants": {"a": torch.ones(1)}}, "'a' must be a function"),
        ({"contestants": lambda x: x}, "nothing to estimate from"),
        ({"sizes": [0]}, "1 or more"),
        ({"bytes": "many"}, "bytes must be a function"),
    ],
)
def test_wrong_use(no_gpu, changes, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.bench(**{"contestants": torch.neg, "inputs": normal, "sizes": [16], **changes})


def test_growth_is_predicted_from_work_and_memory():
    growth = Growth(Cost(work=10, nbytes=1e9))
    for n in (64, 128):
        growth.record(n, Cost(work=(n / 128) ** 3, nbytes=12 * n * n), volume=n**3)
    assert [growth.shortage(n) for n in (256, 300, 10_000)] == [None, "time", "memory"]
    assert list(growth.pilots(4096)) == [256]


@pytest.mark.gpu
@pytest.mark.parametrize("largest", [2**12, pytest.param(2**24, marks=pytest.mark.real_gpu)])
def test_on_a_gpu_times_are_measured(contestants, largest):
    timings = wb.bench(contestants, normal, sizes=[2**10, largest])
    name = torch.cuda.get_device_name()
    assert (timings.estimated, timings.device) == (False, name)
    assert all(0 < row.low_seconds <= row.seconds <= row.high_seconds for row in timings.rows)
    assert f"measured on {name}" in timings.to_csv()
    shown = texts(timings.plot())
    assert "measured copy bandwidth" in shown
    assert "stimate" not in shown


@pytest.mark.skipif(torch.cuda.is_available(), reason="is about the estimate")
def test_a_custom_operator_is_counted_once(elementwise):
    direct = elementwise("if (i < n) y[i] = -x[i];")
    wrapped = torch.library.custom_op(
        "bench_test::negate", direct, mutates_args=(), schema="(Tensor x) -> Tensor"
    )
    one, other = wb.bench({"direct": direct, "wrapped": wrapped}, torch.rand, sizes=[4096]).rows
    assert one.seconds == other.seconds


@pytest.mark.parametrize("amount", [lambda n: 900 + 4 * n, lambda n: 512 * n + 4 * n * n, lambda n: n**3 + 50 * n * n])  # fmt: skip
def test_two_powers_of_the_size_are_extended_exactly(amount):
    assert extended([(n, amount(n)) for n in (16, 32, 64)], 2048) == pytest.approx(amount(2048))


WHOLE_TILES = """__global__ void mm(const float* a, const float* b, float* c, int n) {
    int row = blockIdx.y * 128 + threadIdx.y * 8, column = blockIdx.x * 128 + threadIdx.x * 8;
    float sums[8][8] = {};
    for (int k = 0; k < n; k++)
        for (int i = 0; i < 8; i++)
            for (int j = 0; j < 8; j++) sums[i][j] += a[(row + i) * n + k] * b[k * n + column + j];
    for (int i = 0; i < 8; i++)
        for (int j = 0; j < 8; j++) c[(row + i) * n + column + j] = sums[i][j];
}"""


@pytest.mark.slow
def test_a_kernel_of_whole_tiles_is_estimated_at_its_real_size_and_under_the_peak(monkeypatch):
    monkeypatch.setattr(driver, "gpu_count", lambda: 0)
    kernel = wb.compile(WHOLE_TILES).mm

    def mine(a, b):
        c, n = torch.empty_like(a), len(a)
        kernel[wb.blocks((n, n), (128, 128)), (16, 16)](a, b, c, n)
        return c

    inputs = lambda n: (torch.randn(n, n), torch.randn(n, n))  # noqa: E731
    timings = wb.bench({"mine": mine, "torch": torch.mm}, inputs, sizes=[4096, 8192], flops=lambda n: 2 * n**3)  # fmt: skip
    assert [row.extrapolated for row in timings.rows] == [False, False, True, True]
    assert all(500 < row.gflops <= 8150 for row in timings.rows)
    assert "n = 4,096 is too large to simulate in full" in timings.notes[0]


def squared_out_of_sight(x, y):
    y.numpy()[:] = x.numpy() ** 2
    return y


@pytest.mark.parametrize(
    "function",
    [
        lambda x: squared_out_of_sight(x, torch.zeros_like(x)),
        lambda x: squared_out_of_sight(x, torch.empty_like(x)) + 1,
        lambda x: squared_out_of_sight(x, x).sum(),
    ],
)
def test_work_that_cannot_be_seen_gets_no_time(no_gpu, function):
    with pytest.raises(wb.WorkbenchError, match="cannot be seen"):
        wb.bench(function, normal, sizes=[50_000])


def test_what_only_a_first_call_does_is_left_out(no_gpu):
    states = {}

    def step(x):
        if id(x) not in states:
            states[id(x)] = x, [torch.zeros_like(x) for _ in range(20)]
        x.neg_()

    stateful, plain = wb.bench({"a": step, "b": lambda x: x.neg_()}, normal, sizes=[4096]).rows
    assert stateful.seconds == plain.seconds


def test_contestants_for_different_cards_are_all_estimated_for_the_newest(no_gpu, elementwise):
    plain = elementwise("if (i < n) y[i] = x[i];")
    newer = elementwise("int one = __reduce_max_sync(~0, 1); if (i < n) y[i] = x[i] * one;")
    both = wb.bench({"plain": plain, "newer": newer}, normal, sizes=[2**18])
    with wb.options(target="A100"):
        (alone,) = wb.bench(plain, normal, sizes=[2**18]).rows
    assert (both.device, both.rows[0].seconds) == ("A100", alone.seconds)
