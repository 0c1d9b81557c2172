"""What `wb.ladder` and `wb.compare` say of times."""

import re
from pathlib import Path

import pytest
import torch

import workbench as wb
from workbench.backends.gpu import driver

NEAT, SCATTERED = "y[i] = -x[i];", "int j = i * 33 % n; y[j] = -x[j];"
# The second reads a sixteenth as often, and has bank conflicts.
SUMS = """template <int READS, int STRIDE> __global__ void sums(float* y) {
    __shared__ float table[1024];
    for (int k = threadIdx.x; k < 1024; k += 256) table[k] = k;
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < READS; k++) sum += table[(threadIdx.x * STRIDE + 7 * k) % 1024];
    y[threadIdx.x] = sum;
}"""


def ladder(contestants):
    return wb.ladder(contestants, torch.rand, counted=1024, timed=1 << 20)


def test_with_no_gpu_a_ladder_has_the_times_of_a_bench(elementwise, monkeypatch):
    monkeypatch.setattr(driver, "gpu_count", lambda: 0)
    contestants = {"far": elementwise(SCATTERED), "near": elementwise(NEAT), "torch": torch.neg}
    table = ladder(contestants)
    far, near, _ = wb.bench(contestants, torch.rand, sizes=[1 << 20]).rows
    assert "ESTIMATE for a T4" in table.title
    assert table.columns["estimated time"][1].text == f"{near.seconds * 1e6:.3g} µs"
    assert table.columns["step"][1].text == f"{far.seconds / near.seconds:.0f}x faster"
    assert table.columns[""][2].text == "torch (ideal)"
    assert 'he fastest is "near"' in table.reading


def test_a_ladders_rate_is_of_the_bytes_that_it_is_given(elementwise, monkeypatch):
    monkeypatch.setattr(driver, "gpu_count", lambda: 0)
    mine = {"mine": elementwise(NEAT)}
    halved = wb.ladder(mine, torch.rand, counted=1024, timed=1 << 20, bytes=lambda n: 4 * n)
    whole, half = (float(table.columns["GB/s"][0].text) for table in (ladder(mine), halved))
    assert half == pytest.approx(whole / 2, rel=0.05)


def test_a_ladder_takes_every_counter_in_the_manual(elementwise, monkeypatch):
    monkeypatch.setattr(driver, "gpu_count", lambda: 0)
    manual = (Path(__file__).parents[2] / "docs/debugging.md").read_text()
    rows = re.findall(r"^\| (`.*?) \|", manual.split("## Counters")[1].split("\n## ")[0], re.M)
    names = re.findall(r"\w+", " ".join(rows))
    contestants = {"far": elementwise(SCATTERED), "near": elementwise(NEAT)}
    table = wb.ladder(contestants, torch.rand, counted=1024, timed=1 << 20, counters=names)
    assert [cell.text for cell in table.columns["store efficiency"]] == ["12%", "100%"]


def test_a_ladder_shows_steps_backwards_and_refuses_wrong_kernels(elementwise, monkeypatch):
    monkeypatch.setattr(driver, "gpu_count", lambda: 0)
    neat = elementwise(NEAT)
    steps = ladder({"a": neat, "b": neat, "c": elementwise(SCATTERED)}).columns["step"]
    assert [step.text.split()[-1] for step in steps[1:]] == ["same", "slower"]
    with pytest.raises(wb.WorkbenchError, match="disagree"):
        ladder({"mine": elementwise("y[i] = x[i];"), "torch": torch.neg})


@pytest.mark.gpu
@pytest.mark.real_gpu
def test_with_a_gpu_a_ladder_is_measured(elementwise):
    shown = repr(ladder({"mine": elementwise(NEAT), "torch": torch.neg}))
    assert f"measured on {torch.cuda.get_device_name()}" in shown and "ideal" not in shown


@pytest.mark.parametrize("order", [list, reversed])
def test_a_comparison_leads_with_what_the_faster_kernel_saves(order):
    with wb.options(target="T4"):
        kernels, y = wb.compile(SUMS), torch.empty(256)
        named = [("many", "sums<256, 1>"), ("few", "sums<16, 2>")]
        reports = {name: wb.inspect(kernels[key][1, 256], y) for name, key in order(named)}
    assert reports["few"].counters.shared_bank_conflicts
    table = wb.compare(reports).table
    assert '"few" is an estimated' in table.reading
    assert "shared loads against" in table.reading and "conflicts" not in table.reading
    assert table.headings[1] == "shared loads"


def test_a_comparison_sees_doubles_which_no_counter_shows(elementwise):
    with wb.options(target="T4"):
        reports = {
            suffix: wb.inspect(elementwise(f"float v = x[i]; for (int k = 0; k < 16; k++) v = v * 0.9{suffix}; y[i] = v;"), torch.ones(256))
            for suffix in ("", "f")
        }  # fmt: skip
    assert wb.compare(reports).table.reading.endswith("It saves most on double arithmetic.")


def test_reports_for_different_cards_are_compared_by_their_counts(elementwise):
    reports = {}
    for target, body in (("T4", NEAT), ("H100", SCATTERED)):
        with wb.options(target=target):
            reports[target] = wb.inspect(elementwise(body), torch.ones(1024))
    assert wb.compare(reports).table.reading.startswith("The widest gap is in sectors")


def test_a_kernel_with_a_bug_is_not_called_the_faster(elementwise):
    bodies = {"right": SCATTERED, "wrong": "y[i + n] = 0;"}
    reports = {name: wb.inspect(elementwise(body), torch.ones(1024)) for name, body in bodies.items()}  # fmt: skip
    assert "estimated" not in wb.compare(reports).table.reading


def test_a_comparison_names_a_grid_that_leaves_the_card_idle():
    loop = "for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) x[i] += 1;"
    with wb.options(target="T4"):
        kernel, n = wb.compile(f"__global__ void k(float* x, int n) {{ {loop} }}").k, 2**16
        reports = {str(grid): wb.inspect(kernel[grid, 256], torch.ones(n), n) for grid in (1, 256)}
    assert '"1" is the slower, since its grid has only 1 block' in wb.compare(reports).table.reading
