"""The kernels that test the timing model compute what their jobs say."""

import json

import pytest
import torch
import torch.nn.functional as F
from support.paths import ROOT

from benchmarks.timed_kernels import FITTED, HELD_OUT, TILINGS
from workbench.measure.trials import draw_case
from workbench.runtime.overrides import Recorder, overriding

CASES = [*FITTED, *HELD_OUT, *TILINGS]


def repeated(step, value, times):
    for turn in range(times):
        value = step(value, turn)
    return value


def stencil(x):
    cross = x.new_tensor([[0, 1, 0], [1, 1, 1], [0, 1, 0]])
    return F.conv2d(x[None], 0.2 * cross[None, None], padding=1)[0]


def four_branches(x):
    steps = (
        lambda v, _: v * 0.99 + 0.01,
        lambda v, _: v * (1 - v),
        lambda v, _: v * v * 0.5 + 0.25,
        lambda v, _: (v * 0.98 - 0.01).abs(),
    )
    return torch.stack([repeated(step, x[k::4], 128) for k, step in enumerate(steps)], 1).flatten()


def adam(gradient, mean, square, weight):
    mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
    return weight - 0.01 * mean / (square.sqrt() + 1e-8)


def n_body(bodies):
    def pulls(some):
        apart = bodies[None, :, :3] - some[:, None, :3]
        return (apart * bodies[:, 3:] / (apart.square().sum(2, keepdim=True) + 0.01) ** 1.5).sum(1)

    return F.pad(torch.cat([pulls(some) for some in bodies.split(1024)]), (0, 1))


def mandelbrot(reals, imaginaries):
    c = reals + 1j * imaginaries[:, None]
    z, steps = torch.zeros_like(c), torch.zeros_like(c.real)
    for _ in range(256):
        steps += (is_inside := z.abs() <= 2)
        z = torch.where(is_inside, z * z + c, z)
    return steps


def hashed(keys):
    def mix(state, turn):
        state = ((state ^ state >> 15) * 1000003 + turn) % 2**32
        return (state ^ state << 7) % 2**32

    return repeated(mix, keys.long(), 64) >> 1


def convolution(x):
    ramp = x.new_tensor([1, 2, 3, 4, 3, 2, 1])
    return F.conv2d(x[None], ramp.outer(ramp)[None, None], padding=3)[0]


def sparse_matvec(x, starts, columns, values):
    rows = torch.repeat_interleave(starts.diff().long())
    return torch.zeros_like(x).index_add(0, rows, values * x[columns])


def moving_average(x):
    averages = [0.0]
    for value in x.tolist():
        averages.append(0.9 * averages[-1] + 0.1 * value)
    return x.new_tensor(averages[1:])


def median(x):
    padded = F.pad(x[None], (2, 2, 2, 2), mode="replicate")[0]
    return padded.unfold(0, 5, 1).unfold(1, 5, 1).flatten(2).median(2).values


def histogram(x, bins):
    return x.bincount(minlength=len(bins))


def laplacian(volume):
    padded = F.pad(volume, (1,) * 6)
    neighbours = sum(padded.roll(step, axis) for step in (-1, 1) for axis in range(3))
    return neighbours[1:-1, 1:-1, 1:-1] - 6 * volume


def frame_filter(x):
    return sum(x.view(-1, 1024).roll(-tap, 1) / (tap + 1) for tap in range(16)).flatten()


# For each job, a size that suits the simulator, and what it computes.
JOBS = {
    "add": (2048, torch.add),
    "add_in_few_blocks": (2048, torch.add),
    "add_tiny": (1024, torch.add),
    "add_small": (1024, torch.add),
    "strided_copy": (2048, torch.clone),
    "gather_large_table": (1024, lambda index, table: table[index]),
    "gather_small_table": (1024, lambda index, table: table[index]),
    "pointer_chase": (1024, lambda start, links: repeated(lambda at, _: links[at], start, 500)),
    "transpose": (64, torch.t),
    "stencil": (64, stencil),
    "sum": (2000, lambda x, total: total + x.sum()),
    "sum_in_one_block": (2000, lambda x, total: total + x.sum()),
    "histogram_256_bins": (2000, histogram),
    "histogram_4_bins": (2000, histogram),
    "matmul": (128, torch.matmul),
    "half_matmul": (128, torch.matmul),
    "matvec": (100, torch.matmul),
    "softmax": (8, lambda x: x.softmax(1)),
    "decay": (512, lambda x: 1 + (x - 1) * 0.99**256),
    "damped_waves": (512, lambda x: sum((k * x).sin() * (-k * x).exp() for k in range(1, 33))),
    "digit_sums": (512, lambda x: sum((x + k) // 7**d % 7 for k in range(8) for d in range(11))),
    "four_branches": (512, four_branches),
    "sort_16": (8192, lambda x: x.view(16, -1).sort(0).values.flatten()),
    "half_axpy": (4096, lambda x, y: 2 * x + y),
    "momentum": (1000, lambda structs, *_: structs[:, 3] * structs[:, 6]),
    "adam": (1000, adam),
    "grayscale": (40, lambda rgb: rgb.double() @ rgb.new_tensor([3, 6, 1]).double() / 10),
    "relu_tiny": (1000, torch.relu),
    "layer_norm": (8, lambda x, gain, bias: F.layer_norm(x, (768,), gain, bias)),
    "n_body": (256, n_body),
    "mandelbrot": (40, mandelbrot),
    "hash": (512, hashed),
    "gelu": (1000, lambda x: F.gelu(x, approximate="tanh")),
    "scan_512": (1024, lambda x: x.view(-1, 512).cumsum(1).flatten()),
    "convolution_7x7": (64, convolution),
    "dot": (5000, lambda a, b, total: total + a @ b),
    "histogram_8192_bins": (5000, histogram),
    "scatter_add": (1024, lambda x, index, sums: sums.index_add(0, index, x)),
    "sparse_matvec": (300, sparse_matvec),
    "binary_search": (1000, lambda keys, ordered: torch.searchsorted(ordered, keys)),
    "moving_average": (200, moving_average),
    "column_sums": (64, lambda x: x.sum(0)),
    "median_5x5": (32, median),
    "mma_matmul": (128, lambda a, b: a @ b.T),
    "register_tiling": (128, torch.matmul),
    "plain_tiling": (64, torch.matmul),
    "laplacian_3d": (32, laplacian),
    "attention_scores": (64, lambda queries, keys: (queries @ keys.T / 8).tril()),
    "quantised_matvec": (528, lambda weights, x, scales: scales * (weights.double() @ x.double())),
    "bitonic_512": (1024, lambda x: x.view(-1, 512).sort(1).values.flatten()),
    "frame_filter": (5120, frame_filter),
    "sgemm_tuning": (130, torch.matmul),
}


def require_right(case, size, device):
    inputs = [x.to(device) for x in draw_case(case.inputs, size, seed=0).draws[0]]
    expected = JOBS[case.job][1](*(x.double() if x.is_floating_point() else x for x in inputs))
    with overriding(recorder=(recorder := Recorder())):
        result = case.function(*inputs)
    assert result.shape == expected.shape
    assert [finding for launch in recorder.launches for finding in launch.findings] == []
    if case.job == "mandelbrot":  # At the set's edge, rounding decides when a point escapes.
        assert (result == expected).double().mean() > 0.99
    elif result.is_floating_point():
        assert (result - expected).abs().max() <= 1e-3 * expected.abs().max()
    else:
        assert torch.equal(result.long(), expected.long())


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_case_is_right_at_a_small_size(case):
    require_right(case, JOBS[case.job][0], "cpu")


@pytest.mark.gpu
@pytest.mark.real_gpu
@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_case_is_right_at_the_size_that_is_timed(case):
    if case.job == "mma_matmul" and torch.cuda.get_device_capability() < (8, 0):
        pytest.skip("this shape of mma.sync needs a newer GPU")
    require_right(case, case.size, "cuda")


def test_whole_jobs_are_held_out_and_they_are_a_third_of_the_cases():
    assert len({case.name for case in CASES}) == len(CASES)
    assert not {case.job for case in FITTED} & {case.job for case in [*HELD_OUT, *TILINGS]}
    assert len(HELD_OUT) >= len(FITTED) / 2


@pytest.mark.parametrize(("part", "cases"), [("fitted", FITTED), ("held_out", HELD_OUT + TILINGS)])
def test_every_case_has_a_recorded_time_at_its_size(part, cases):
    times = json.loads((ROOT / f"tests/data/h100_times_{part}.json").read_text())["times"]
    assert {name: row["size"] for name, row in times.items()} == {c.name: c.size for c in cases}
    assert all(0 < row["low"] <= row["median"] <= row["high"] for row in times.values())
