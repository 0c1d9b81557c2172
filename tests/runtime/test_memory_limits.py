"""Arrays that no card could hold are refused, and large legal ones cost only what is used."""

import mmap
import tracemalloc
from contextlib import contextmanager

import pytest
import torch

import workbench as wb

SPARSE = "float scratch[{}]; scratch[n] = 1; x[threadIdx.x] = scratch[n + threadIdx.x * m];"
KERNEL = "__global__ void k(float* x, int n, int m) {{ {} }}"
MOST_FLOATS = 512 * 1024 // 4


@contextmanager
def allocating_less_than(nbytes):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < nbytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("length", "size"), [(1 << 28, "1 GiB"), (MOST_FLOATS + 1, "524,292 bytes")]
)
@pytest.mark.parametrize("inlining", ["__forceinline__", "__noinline__"])
def test_a_local_array_past_the_limit_is_refused(device, length, size, inlining):
    helper = f"__device__ {inlining} void f(float* x, int n, int m) {{ {SPARSE.format(length)} }}"
    other = "__global__ void other(float* x) { *x = 2; }"
    module = wb.compile(helper + KERNEL.format("f(x, n, m);") + other)
    x = torch.zeros(1, device=device)
    with pytest.raises(wb.LaunchError, match=f"512 KiB .* `scratch` each needs {size}"):
        module.k[1, 1](x, 1, 0)
    module.other[1, 1](x)
    assert x.item() == 2


def test_a_device_array_past_the_cards_memory_is_refused(device):
    source = "__device__ float big[1ull << 38];" + KERNEL.format("big[n] = 1; *x = big[m];")
    with pytest.raises(wb.CompileError, match=r"`big` takes 1,024 GiB, but this GPU \(.*\) has"):
        wb.compile(source)


def test_one_that_this_computer_cannot_map_is_refused(monkeypatch):
    def refuse(*_):
        raise OSError("Cannot allocate memory")

    module = wb.compile("__device__ float big[1 << 20];" + KERNEL.format("*x = big[n]++;"))
    monkeypatch.setattr(mmap, "mmap", refuse)
    with pytest.raises(wb.LaunchError, match="`big` takes 4,194,304 bytes"):
        module.k[1, 1](torch.zeros(1), 0, 0)


def test_a_large_device_array_is_not_copied():
    body = "__shared__ float s[4]; s[m] = 1; *x = ++big[n] + fminf(0, fabsf(s[3]));"
    launch = wb.compile("__device__ float big[1 << 26];" + KERNEL.format(body)).k[1, 1]
    x = torch.zeros(1)
    launch(x, 5, 0)
    with allocating_less_than(1 << 20):
        launch(x, 5, 0)
    assert x.item() == 2


def test_large_local_arrays_cost_only_the_pages_that_are_used():
    launch, x = wb.compile(KERNEL.format(SPARSE.format(MOST_FLOATS))).k[1, 256], torch.zeros(256)
    launch(x, 0, 0)
    with allocating_less_than(1 << 20):
        launch(x.zero_(), MOST_FLOATS - 1, 0)
    assert x.eq(1).all()
    with pytest.raises(wb.KernelFault) as caught:
        launch(x, 0, 500)
    (finding,) = caught.value.findings
    assert (finding.kind, finding.thread) == ("uninitialized", (1, 0, 0))
