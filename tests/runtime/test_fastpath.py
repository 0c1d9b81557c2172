"""With no GPU: the bytes that the fast path hands to the driver are those of the general route."""

import ctypes
from types import SimpleNamespace

import pytest
import torch

import workbench as wb
from workbench.backends.gpu import driver, tables
from workbench.core import torch_private
from workbench.core.buffers import Buffer
from workbench.core.devices import LaunchShape
from workbench.runtime import fastpath
from workbench.runtime.arguments import CUDA_CONVENTION, bind
from workbench.runtime.planned import PlannedLaunch


@pytest.fixture
def pretend_gpu(monkeypatch):
    """A driver with host memory, whose launches only note their arguments."""
    gpu = SimpleNamespace(launches=[], uploads=0, stream=0, is_capturing=False)

    def upload(data, index, stream):
        gpu.uploads += 1
        return torch.from_numpy(data.copy())

    def launch(config, handle, pointers, extra):
        gpu.launches.append((ctypes.addressof(config._obj), list(pointers._obj)))
        return 0

    monkeypatch.setattr(fastpath, "_launch_function", lambda: launch)
    monkeypatch.setattr(tables, "upload", upload)
    monkeypatch.setattr(torch_private, "current_stream_handle", lambda index: gpu.stream)
    monkeypatch.setattr(driver, "is_capturing", lambda stream: gpu.is_capturing)
    monkeypatch.setattr(driver, "activated", lambda index: torch.no_grad())
    monkeypatch.setattr(driver, "gpu_count", lambda: 0)
    return gpu


def function_of(signature):
    limits = {"most_threads": 1024, "dynamic_shared_limit": 0}
    return SimpleNamespace(signature=signature, handle=1, image=SimpleNamespace(gpu=-1), **limits)


def assert_holds(address, packed):
    found = bytearray(ctypes.string_at(address, len(packed.data)))
    for reference in packed.references:
        slot, target = slice(reference.offset, reference.offset + 8), reference.target
        pointer, found[slot] = int.from_bytes(found[slot], "little"), bytes(8)
        if isinstance(target, Buffer):
            assert pointer == (target.address if target.nbytes else 0), reference.name
        else:
            assert_holds(pointer, target)
    assert found == packed.data


@pytest.fixture
def compared(pretend_gpu, monkeypatch):
    """Every planned launch also takes the fast path, to the pretend GPU, and is compared."""
    ordinary_call = PlannedLaunch.__call__

    def call(self, *values):
        signature, shape = self._entry.signature, self._shape
        launch = fastpath.trusting_launcher(function_of(signature))
        assert launch(self._packed_shape, 0, 0, values + self._packed_constants)
        config, addresses = pretend_gpu.launches[-1]
        assert tuple((ctypes.c_uint * 7).from_address(config)) == (*shape.grid, *shape.block, 0)
        arguments = bind(signature, self._ordinary(values)).packed
        for address, packed in zip(addresses, arguments, strict=True):
            assert_holds(address, packed)
        ordinary_call(self, *values)

    monkeypatch.setattr(PlannedLaunch, "__call__", call)
    return pretend_gpu


def test_fusion(compared):
    x, bias = torch.randn(5, 14)[:, 1:], torch.randn(13, dtype=torch.float64)
    wb.fuse("where(flag, x * a + bias * a + rand(), n), n + 1")(True, x, 0.1, bias, 7)
    assert len(compared.launches) == 1


def test_reductions(compared):
    wb.reduce(torch.randn(40_000), "var_mean")
    wb.reduce(torch.randn(3, 5, 8), "argmax", 1)
    wb.reduce(torch.randn(40_000), "sum", order="fixed")
    assert len(compared.launches) == 4


@pytest.mark.parametrize(("name", "options"), [("AdamW", {}), ("SGD", {"momentum": 0.9})])
def test_optimizers_send_only_the_tables_that_change(compared, name, options):
    params = [torch.randn(3000), torch.randn(0), torch.randn(7)[1:]]
    for param in params:
        param.grad = torch.randn_like(param)
    optimizer = getattr(wb.optim, name)(params, **options)
    optimizer.step()
    optimizer.step()
    compared.uploads = 0
    optimizer.grad_scale, optimizer.found_inf = torch.tensor(2.0), torch.tensor(0.0)
    optimizer.step()
    assert compared.uploads == 0
    params[0].grad = None
    optimizer.step()
    assert compared.uploads == 1 and len(compared.launches) == 4


@pytest.mark.parametrize("key", ["step", "exp_avg", "exp_avg_sq"])
def test_an_optimizers_table_follows_state_that_moves(compared, key):
    param = torch.ones(3)
    param.grad = torch.ones(3)
    optimizer = wb.optim.Adam([param])
    optimizer.step()
    moved = optimizer.state[param][key]
    moved.data = moved.data.clone()
    optimizer.step()
    assert len(compared.launches) == 2


def test_a_table_follows_the_stream_and_outlives_a_graph(pretend_gpu):
    table = tables.ResidentTable(bytes(8), 0)
    assert table.address() == table.address() and pretend_gpu.uploads == 1
    pretend_gpu.stream = 5
    address = table.address()
    assert pretend_gpu.uploads == 2
    pretend_gpu.stream, pretend_gpu.is_capturing = 6, True
    assert table.address() == address
    assert tables._kept_for_graphs[id(table._copy)].data_ptr() == address
    # One first sent under capture holds nothing until the graph runs.
    fresh = tables.ResidentTable(bytes(8), 0)
    fresh.address()
    pretend_gpu.is_capturing = False
    fresh.address()
    assert pretend_gpu.uploads == 4


@pytest.mark.parametrize("with_sizes", [False, True])
def test_a_learners_kernel(pretend_gpu, with_sizes):
    kernel = wb.compile(
        "__global__ void k(char c, float* x, double d, bool b, int* y, short s) {}"
    ).k
    signature = kernel._entry.signature
    values = (-3, torch.ones(5), 0.1, True, torch.ones(3, dtype=torch.int32), 300)
    launch = fastpath.checking_launcher(function_of(signature), CUDA_CONVENTION, values, with_sizes)
    shape = fastpath.packed_shape(LaunchShape((2, 1, 1), (32, 1, 1)))
    assert not launch(shape, 32, 0, (-3, values[1].double(), *values[2:]))
    assert launch(shape, 32, 0, values)
    ((_, addresses),) = pretend_gpu.launches
    if with_sizes:
        assert list((ctypes.c_uint64 * 2).from_address(addresses.pop())) == [20, 12]
    for address, packed in zip(addresses, bind(signature, values).packed, strict=True):
        assert_holds(address, packed)
