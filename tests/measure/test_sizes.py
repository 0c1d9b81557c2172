"""Which sizes `wb.check` and `wb.bench` try: far enough, and whatever the clocks say."""

import itertools
import time

import pytest
import torch

import workbench as wb
from workbench.backends.gpu import driver
from workbench.measure import default_sizes
from workbench.measure.growth import Cost

# A softmax's denominator, kept up to date tile by tile as in flash attention.
RUNNING_SUM = """__global__ void k(const float* x, float* y, int n) {
    float most = -INFINITY, sum = 0;
    for (int start = 0; start < n; start += 128) {
        float before = most;
        for (int j = start; j < min(n, start + 128); j++) most = fmaxf(most, x[j]);
        sum *= RESCALING;
        for (int j = start; j < min(n, start + 128); j++) sum += expf(x[j] - most);
    }
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = expf(x[i] - most) / sum;
}"""
NEGATE = "if (i < n) y[i] = -x[i];"


def normal(n):
    return (torch.randn(n),)


def check_softmax(rescaling):
    kernel = wb.compile(RUNNING_SUM.replace("RESCALING", rescaling)).k

    def mine(x):
        y = torch.empty_like(x)
        kernel[wb.blocks(len(x), 64), 64](x, y, len(x))
        return y

    return wb.check(mine, lambda x: x.softmax(0), lambda n: (torch.randn(n).sort().values,))


@pytest.fixture
def budgets(monkeypatch):
    """Sets the work that any size may take, and that a size which a pass needs may take."""
    monkeypatch.setattr(driver, "gpu_count", lambda: 0)

    def set_to(usual, needed=10**9):
        for name, work in (
            ("checking.USUAL_BUDGET", usual),
            ("default_sizes._BUDGET_FOR_A_MILESTONE", needed),
        ):
            budget = Cost(work=work, seconds=1e9, nbytes=default_sizes.USUAL_BUDGET.nbytes)
            monkeypatch.setattr(f"workbench.measure.{name}", budget)

    return set_to


@pytest.fixture
def make_clocks_jump(monkeypatch):
    """From the call on, each reading of a wall clock is a minute later than the last."""

    def start():
        minutes = itertools.count(0, 60)
        for name in ("time", "monotonic", "perf_counter"):
            clock = getattr(time, name)
            monkeypatch.setattr(time, name, lambda clock=clock: clock() + next(minutes))

    return start


def test_a_costly_kernel_still_reaches_its_second_tile(budgets):
    budgets(usual=1)
    assert check_softmax("1").failing_size == 257
    result = check_softmax("expf(before - most)")
    assert (result.passed, result.complete, result.sizes) == (True, True, [1, 31, 32, 33, 257])
    assert repr(result).startswith("Passed")
    assert result.notes[-1].startswith("n = 1000 and above would take too much time")


@pytest.mark.parametrize(("threads", "last"), [(128, 257), (256, 1025), (1024, 4099)])
def test_sizes_go_on_until_there_are_three_blocks(budgets, threads, last):
    budgets(usual=1)
    kernel = wb.compile("""__global__ void k(float* x, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) x[i] = -x[i];
    }""").k
    mine = lambda x: kernel[wb.blocks(len(x), threads), threads](x, len(x))  # noqa: E731
    result = wb.check(mine, torch.neg, normal, inplace=True)
    assert (result.complete, result.sizes[-1]) == (True, last)


@pytest.mark.parametrize(("dimensions", "last"), [(1, 4099), (2, 257)])
def test_one_block_goes_on_past_the_largest_tile(budgets, elementwise, dimensions, last):
    budgets(usual=1)
    mine = elementwise("for (; i < n; i += 256) y[i] = -x[i];", grid=lambda n: 1)
    result = wb.check(mine, torch.neg, lambda n: (torch.randn([n] * dimensions),))
    assert (result.complete, result.sizes[-1]) == (True, last)


def test_sizes_that_fall_short_are_no_plain_pass(budgets, capsys):
    budgets(usual=1, needed=1)
    result = check_softmax("1")
    assert result
    assert not result.complete
    for shown in (capsys.readouterr().out, result._repr_html_()):
        assert "Partly checked: the results match, but only up to n = 33." in shown
        assert "n = 67 and above would take too much time" in shown
        assert "sizes=[257]" in shown
        assert "Passed" not in shown


def test_memory_can_keep_the_sizes_short(monkeypatch):
    budget = Cost(work=1e9, seconds=1e9, nbytes=1 << 20)
    monkeypatch.setattr("workbench.measure.checking.USUAL_BUDGET", budget)
    monkeypatch.setattr(default_sizes, "_BUDGET_FOR_A_MILESTONE", budget)
    result = wb.check(torch.neg, torch.neg, lambda n: (torch.ones(n, n, n),))
    assert (result.passed, result.complete) == (True, False)
    assert "too much memory" in result.message


def test_sizes_that_are_given_are_complete(elementwise):
    assert wb.check(elementwise(NEGATE), torch.neg, normal, sizes=[5]).complete


def test_a_check_says_once_that_launches_were_only_sampled(elementwise, monkeypatch):
    monkeypatch.setattr(driver, "gpu_count", lambda: 0)
    monkeypatch.setattr("workbench.runtime.simulation.SMALL_LAUNCH", 2000)
    mine, sizes = elementwise(NEGATE), [10, 2**20, 2**21]
    (note,) = wb.check(mine, torch.neg, normal, sizes=sizes).notes
    assert note.startswith("at n = 1048576, k had so much work that only")
    with wb.options(checks="all"):
        assert not wb.check(mine, torch.neg, normal, sizes=sizes[:2]).notes


def test_a_reference_of_many_operators_is_counted(budgets):
    budgets(usual=20_000)
    one_by_one = lambda x: torch.stack([-value for value in x])  # noqa: E731
    assert max(wb.check(torch.neg, one_by_one, normal).sizes) == 1025


def test_cpu_time_is_a_backstop_for_what_cannot_be_counted(monkeypatch):
    spent = [0.0]
    monkeypatch.setattr(time, "thread_time", lambda: spent[0])

    def costly(n):
        spent[0] += n / 200
        return normal(n)

    assert max(wb.check(torch.neg, torch.neg, costly).sizes) == 1025


def test_a_checks_sizes_ignore_the_wall_clock(elementwise, make_clocks_jump, device, monkeypatch):
    if device == "cpu":
        monkeypatch.setattr(driver, "gpu_count", lambda: 0)
    negate, calls = elementwise(NEGATE), []

    def mine(x):
        calls.append(len(x))  # With a GPU, a size that is simulated first comes twice.
        return negate(x)

    assert wb.check(mine, torch.neg, normal)
    quiet = calls.copy()
    calls.clear()
    make_clocks_jump()
    assert wb.check(mine, torch.neg, normal)
    assert calls == quiet
    assert 70001 in calls


def test_an_estimate_ignores_every_clock(elementwise, make_clocks_jump, monkeypatch):
    monkeypatch.setattr(driver, "gpu_count", lambda: 0)
    contestants = {"mine": elementwise(NEGATE), "torch": torch.neg}
    quiet = wb.bench(contestants, normal, sizes=[2**12, 2**26]).rows
    make_clocks_jump()
    monkeypatch.setattr(time, "thread_time", time.monotonic)
    assert wb.bench(contestants, normal, sizes=[2**12, 2**26]).rows == quiet
    assert [row.extrapolated for row in quiet] == [False, False, True, True]
