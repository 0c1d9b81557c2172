"""An extension's raw launches go straight to the driver, and behave as those through Python do."""

import ctypes
import gc
from concurrent.futures import ThreadPoolExecutor
from ctypes import CFUNCTYPE, POINTER, c_int, c_uint, c_void_p
from types import SimpleNamespace

import pytest
import torch
from support.paths import DATA

import workbench as wb
from workbench.hostcode.extensions import direct, in_process
from workbench.runtime.cell_status import Staleness
from workbench.runtime.entry import Entry

pytestmark = [pytest.mark.slow, pytest.mark.real_gpu]
SOURCE = (DATA / "extensions" / "repeated.cu").read_text()
NOT_READY = 600


def load(source=SOURCE):
    return wb.load_inline(
        "repeated", "", source, functions=["add", "allow_shared", "query", "other"]
    )


def line_of(text):
    return SOURCE[: SOURCE.index(text)].count("\n") + 1


def zeros(*shape):
    return torch.zeros(shape, device=wb.device)


def add(module, x, amount=1, threads=128, shared=0, times=1):
    with wb.options(raw=True):
        return module.add(x, amount, threads, shared, times)


@pytest.fixture
def requests(monkeypatch):
    """The names of those that reach Python."""
    names, serve = [], in_process.serve
    monkeypatch.setattr(in_process, "serve", lambda c, r: names.append(r.name) or serve(c, r))
    return names


@pytest.fixture
def stand_in_launches(monkeypatch):
    """With no GPU, a driver that takes CPU tensors and knows only add_kernel."""
    if torch.cuda.is_available():
        return

    @CFUNCTYPE(c_int, c_void_p, *[c_uint] * 7, c_void_p, POINTER(c_void_p), c_void_p)
    def launch(function, blocks, rows, _z, threads, _by, _bz, shared, stream, values, extra):
        if not blocks or rows > 65535:
            return 1
        kinds = c_void_p, ctypes.c_int8, ctypes.c_double, c_int
        x, sign, amount, n = (kind.from_address(values[k]).value for k, kind in enumerate(kinds))
        for i in range(min(n, blocks * threads)):
            ctypes.c_float.from_address(x + 4 * i).value += sign * amount
        return 0

    def give_null(*arguments):
        arguments[-1][0] = None
        return 0

    stream = CFUNCTYPE(c_int, c_int, POINTER(c_void_p))(give_null)
    context = CFUNCTYPE(c_int, POINTER(c_void_p))(give_null)

    def words(device):
        functions = stream, context, None, launch
        return *(ctypes.cast(f, c_void_p).value or 0 for f in functions), 0, -1

    function = SimpleNamespace(handle=1, most_threads=128, dynamic_shared_limit=64 << 10)
    monkeypatch.setattr(direct, "_driver", words)
    monkeypatch.setattr(Entry, "loaded", lambda *_: SimpleNamespace(function=function))


@pytest.fixture
def module(stand_in_launches, requests):
    """It has launched add_kernel, so the next launch is direct."""
    add(loaded := load(), zeros(4))
    requests.clear()
    return loaded


def test_only_the_first_launch_reaches_python(stand_in_launches, requests):
    module, x = load(), zeros(300)
    assert add(module, x, 0.5, times=4) == line_of("return __LINE__")
    assert requests.count("launch") == 1
    requests.clear()
    assert add(module, x[100:], 3, threads=32) == line_of("return __LINE__")
    assert requests == [] and x.tolist() == [2] * 100 + [5] * 200


def test_an_edited_kernel_is_the_one_that_runs(module):
    edited, x = load(SOURCE.replace("+= sign", "-= sign")), zeros(4)
    add(edited, x, 3)
    add(module, x, 1)
    assert x.tolist() == [-2] * 4
    del edited
    gc.collect()
    add(module, x, 1)
    assert x.tolist() == [-1] * 4


@pytest.mark.parametrize(
    ("which", "on_line", "words"),
    [
        ("host", "(host, 1, 1", "a host pointer"),
        ("freed", '"freed") add', "no longer exists"),
        ("stream", "0x777", "stream does not exist"),
        ("tall", "70000", "65,?535"),
        ("captured", "4, 0, 0>>>", "default stream"),
        ("unchecked", "cudaFree(host)", ""),
    ],
)
def test_a_mistake_is_still_reported_on_its_line(module, which, on_line, words):
    x = zeros(4)
    match = f"line {line_of(on_line)}: .*{words}"
    with wb.options(raw=True), pytest.raises(wb.WorkbenchError, match=match):
        module.other(x, which)
    assert not x.any()


def test_a_launch_that_does_not_fit_is_refused_and_the_next_goes_on(module, requests):
    x = zeros(4)
    with pytest.raises(wb.LaunchError, match=f"line {line_of('<<<blocks')}: .*at most 1024"):
        add(module, x, threads=2048)
    add(module, zeros(0))
    requests.clear()
    add(module, x)
    assert requests == [] and x.tolist() == [1] * 4


def test_the_limit_of_shared_memory_can_rise_and_fall(module, requests):
    x, shared = zeros(4), 60 << 10
    with pytest.raises(wb.LaunchError, match="cudaFuncSetAttribute"):
        add(module, x, shared=shared)
    module.allow_shared(shared)
    add(module, x, shared=shared)
    requests.clear()
    add(module, x, shared=shared)
    assert requests == []
    module.allow_shared(1024)
    with pytest.raises(wb.LaunchError, match="may have 1024"):
        add(module, x, shared=shared)
    assert x.tolist() == [2] * 4


def test_a_direct_launch_is_pending_until_it_is_waited_for(module):
    for _ in range(2):
        add(module, zeros(4))
        assert [module.query(), module.query()] == [NOT_READY, 0]


@pytest.mark.parametrize(("which", "value"), [("bias", 8), ("table", 4), ("managed", 5)])
def test_launches_that_need_python_get_it(module, requests, which, value):
    x = zeros(4) + 1
    with wb.options(raw=True):
        for _ in range(3):
            module.other(x, which)
    assert requests.count("launch") == 3 and x.tolist() == [value] * 4


def test_printing_is_shown_each_time(module, capsys):
    with wb.options(raw=True):
        for _ in range(3):
            module.other(zeros(4), "print")
    assert capsys.readouterr().out == "0\n" * 3


def test_other_calls_are_guarded_and_recorded(module, requests):
    with pytest.raises(wb.KernelFault, match=r"x\[2\]"):
        module.other(zeros(2), "overrun")
    report = wb.inspect(lambda: add(module, zeros(4), times=3))
    assert len(report.launches) == 3
    inputs = lambda n: (torch.zeros(n),)  # noqa: E731
    requests.clear()
    assert wb.check(lambda x: add(module, x) and x, lambda x: x + 1, inputs, sizes=[5], inplace=[0])
    assert "launch" in requests


def test_a_notebook_still_learns_of_the_launch(module, capsys):
    status = module.add_kernel._family.status
    status.was_launched = False
    add(module, zeros(4))
    assert status.was_launched
    status.stale["add_kernel"] = Staleness("it is out of date")
    add(module, zeros(4))
    assert "it is out of date" in capsys.readouterr().err


def test_threads_launch_side_by_side(module):
    def work(amount):
        x = zeros(8)
        for _ in range(50):
            add(module, x, amount, times=2)
        return x.tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [[100 * k] * 8 for k in range(4)]


@pytest.mark.gpu
def test_accessors_and_cpu_tensors(module, requests):
    x, on_cpu = zeros(6, 4).T, torch.zeros(2, 2)
    with wb.options(raw=True):
        for tensor in (x, x, x, on_cpu):
            module.other(tensor, "rows")
    assert requests.count("launch") == 2 and x.eq(3).all() and on_cpu.eq(1).all()


@pytest.mark.gpu
def test_it_follows_torchs_stream(module, requests):
    x, stream = zeros(4), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(50_000_000)
        x.fill_(2)
        add(module, x)
    torch.cuda.synchronize()
    assert requests == [] and x.tolist() == [3] * 4


@pytest.mark.gpu
def test_a_wrappers_wait_lasts_until_the_gpu_is_done(module):
    x = zeros(4)
    for stream in (torch.cuda.current_stream(), torch.cuda.Stream()):
        with torch.cuda.stream(stream):
            torch.cuda._sleep(50_000_000)
            add(module, x)
        module.other(x, "wait")
        assert stream.query()


@pytest.mark.gpu
def test_a_graph_outlives_the_module(requests):
    module, x, graph = load(), zeros(4), torch.cuda.CUDAGraph()
    add(module, x, times=2)
    with torch.cuda.graph(graph):
        add(module, x, 10, times=2)
        module.other(x, "wait")
    del module
    add(load(), x)
    gc.collect()
    add(load(), x)  # Loading a module unloads those that are unreachable.
    graph.replay()
    assert x.tolist() == [24] * 4


@pytest.mark.gpu
def test_bench_takes_a_wrapper(module):
    result = wb.bench(
        {"mine": lambda x: add(module, x) and x}, lambda n: (torch.zeros(n),), sizes=[64]
    )
    assert "mine" in repr(result)
