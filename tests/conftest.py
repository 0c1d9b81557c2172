import _thread
import os
import signal
import threading
from contextlib import ExitStack, nullcontext

import matplotlib
import pytest
import torch
from hypothesis import settings
from matplotlib import pyplot
from support import fake_gpu
from support.browser import lab, page  # noqa: F401 (they are fixtures)

import workbench as wb
from workbench.backends import targets
from workbench.core.target import SIMULATED_CARD

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

SQUARE = """\
__global__ void square(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i] * x[i];
}
"""


def pytest_addoption(parser):
    parser.addoption(
        "--fake-gpu", action="store_true", help="run only the GPU tests, on a fake driver"
    )


def pytest_configure(config):
    # On a busy machine torch's threads spin for each other, and small operators take 20 times as
    # long. Workers and notebooks' kernels inherit this.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    if config.getoption("--fake-gpu"):
        stack = ExitStack()
        config.fake_gpu = stack.enter_context(fake_gpu.installed())
        config.add_cleanup(stack.close)


def pytest_runtest_setup(item):
    if item.config.getoption("--fake-gpu"):
        item.config.fake_gpu.sticky_error = ""  # Or one test's fault would fail all that follow.


def pytest_terminal_summary(terminalreporter, config):
    if config.getoption("--fake-gpu"):
        terminalreporter.write_line("These tests ran on a fake driver, and not on a GPU.")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--fake-gpu"):
        left_out = {
            item
            for item in items
            if not item.get_closest_marker("gpu") or item.get_closest_marker("real_gpu")
        }
        config.hook.pytest_deselected(items=list(left_out))
        items[:] = [item for item in items if item not in left_out]
    elif not torch.cuda.is_available():
        for item in items:
            if item.get_closest_marker("gpu"):
                item.add_marker(pytest.mark.skip(reason="needs a GPU"))


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["WORKBENCH_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["WORKBENCH_PROGRESS_DIR"] = str(tmp_path_factory.mktemp("progress"))


@pytest.fixture(scope="session", autouse=True)
def simulates_a_t4():
    """Beside any GPU, since tests expect the T4's counters and limits. Gives the real choice."""
    with pytest.MonkeyPatch.context() as patch:
        real = targets.default_card
        patch.setattr(targets, "default_card", lambda device: SIMULATED_CARD)
        yield real


@pytest.fixture
def simulates_the_gpu(simulates_a_t4, monkeypatch):
    """For a test of what is simulated beside a GPU, as it is outside the tests."""
    monkeypatch.setattr(targets, "default_card", simulates_a_t4)


@pytest.fixture(autouse=True)
def fresh_state():
    torch.manual_seed(0)
    yield
    pyplot.close("all")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    """Runs a test in the simulator, and on the GPU too."""
    return request.param


@pytest.fixture
def no_gpu(monkeypatch):
    """For a test of what happens on a machine that has none."""
    monkeypatch.setattr("workbench.backends.gpu.driver.gpu_count", lambda: 0)


@pytest.fixture
def square_source():
    return SQUARE


@pytest.fixture
def square():
    return wb.compile(SQUARE).square


@pytest.fixture
def elementwise():
    """Makes a Python function of x from a kernel body over x, y, n and the index i."""

    def make(body, *, grid=None, ctype="float", make_output=torch.empty_like):
        kernel = wb.compile(
            f"__global__ void k({ctype}* x, {ctype}* y, int n) {{\n"
            f"    int i = blockIdx.x * blockDim.x + threadIdx.x;\n    {body}\n}}"
        ).k

        def mine(x):
            y, n = make_output(x), x.numel()
            kernel[grid(n) if grid else wb.blocks(n, 256), 256](x, y, n)
            return y

        return mine

    return make


@pytest.fixture
def press_ctrl_c():
    """Interrupts after some seconds, also where a background job has the signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda seconds: threading.Timer(seconds, _thread.interrupt_main).start()
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def nothing_compiles(monkeypatch):
    """Call it, and from then on the test fails if an op plans or compiles anything."""

    def refuse(*arguments, **named):
        pytest.fail("a repeated call planned again")

    def start():
        for name in (
            "runtime.planned.PlannedLaunch",
            "frontends.cuda.builds.Build",
            "ops.elementwise.ElementwisePlan",
            "ops.folding.FoldPlan",
            "optim.batches.ParameterBatch",
        ):
            monkeypatch.setattr(f"workbench.{name}.__init__", refuse)

    return start


@pytest.fixture
def shell(tmp_path, monkeypatch):
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    shell.run_cell("%load_ext workbench\nimport math, torch, workbench as wb").raise_error()
    yield shell
    shell.restore_sys_module_state()
    InteractiveShell.clear_instance()


@pytest.fixture
def run_cell(shell):
    from IPython.utils.capture import capture_output

    def run(cell):
        with capture_output() as captured:
            result = shell.run_cell(cell, store_history=True)
        shown = "".join(output.data["text/plain"] for output in captured.outputs)
        return result.error_in_exec, captured.stdout + captured.stderr + shown

    return run


@pytest.fixture
def quick_class(tmp_path, monkeypatch):
    """A working folder with a course of square and relu, whose answers need no workers."""
    from support.classroom import known_verdicts

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "workbench.classroom.pools.local_pool", lambda *_: nullcontext(known_verdicts)
    )
    (tmp_path / "course.toml").write_text(
        'format = 1\n[[assignment]]\nname = "w1"\ntitle = "Week 1"\nexercises = ["square", "relu"]'
    )
