"""Explaining an element: its last writer, and the inputs that it came from."""

import tracemalloc

import pytest
import torch
from support.paths import ROOT

import workbench as wb
from workbench.core.errors import UsageError
from workbench.debugger import keeper, recording


def solution(name):
    return wb.compile(ROOT / "exercises" / name / "solution.cu")


def kernel(body, parameters="const float* x, float* y"):
    return wb.compile(f"__global__ void k({parameters}) {{\n int t = threadIdx.x;\n{body}\n}}").k


def test_the_last_writer_is_named_with_its_variables(device):
    twice = kernel("y[t] = 0; __syncthreads();\n int to = 7 - t;\n y[to] = x[t];\n to = -1;")
    x = torch.arange(8.0, device=device)
    found = wb.debug(twice[1, 8], x, torch.zeros_like(x)).explain("y", 2)
    assert (found.line, found.block, found.thread) == (5, (0, 0, 0), (5, 0, 0))
    assert (found.variables["t"], found.variables["to"], found.value) == (5, 2, 5)
    assert found.inputs == {"x": [5]}
    assert "Thread 5 of block 0 wrote it in k, line 5" in repr(found)
    assert ">    5 |" in repr(found.debug())


def test_inputs_are_followed_through_shared_tiles():
    a, b, c = torch.rand(20, 35), torch.rand(35, 18), torch.zeros(20, 18)
    run = wb.debug(solution("matmul_tiled").matmul_tiled[(2, 2), (16, 16)], a, b, c, 20, 18, 35)
    found = run.explain("c", (17, 3))
    assert (found.block, found.thread) == ((0, 1, 0), (3, 1, 0))
    assert found.inputs == {"a": list(range(17 * 35, 18 * 35)), "b": list(range(3, 35 * 18, 18))}
    assert run.explain("c", 17 * 18 + 3).inputs == found.inputs


@pytest.mark.parametrize(
    ("body", "inputs"),
    [
        ("y[t] = __shfl_down_sync(~0u, x[t], 3);", [40]),
        ("y[t] = __shfl_xor_sync(~0u, x[t], 1) + __shfl_sync(~0u, x[t], 0);", [32, 36]),
        ("y[t] = __shfl_up_sync(~0u, x[t], 7);", [37]),
        ("y[t] = __popc(__ballot_sync(~0u, x[t] > 0));", list(range(32, 64))),
        ("float v[3] = {x[0], x[1], x[2]};\n y[t] = v[t % 3];", [1]),
        ("float4 v = ((const float4*)x)[t / 4];\n y[t] = v.y + v.w;", [37, 39]),
        ("y[t] = x[0] < 0 ? x[1] : x[2];", [2]),
        ("float v = x[3]; v = x[4];\n y[t] = expf(v);", [4]),
        ("y[t] = 1;", []),
    ],
)
def test_only_what_went_into_the_value_counts(body, inputs):
    run = wb.debug(kernel(body)[1, 64], torch.arange(1.0, 65), torch.zeros(64))
    assert run.explain("y", 37).inputs == ({"x": inputs} if inputs else {})


def test_an_index_is_told_apart_from_a_value():
    gather = kernel("y[t] = x[at[t]];", "const float* x, const int* at, float* y")
    at = torch.tensor([3, 0, 1], dtype=torch.int32)
    found = wb.debug(gather[1, 3], torch.rand(4), at, torch.zeros(3)).explain("y", 0)
    assert found.inputs == {"x": [3]}
    assert repr(found).endswith("used as indices on the way:\n    at[0]")


def test_atomics_gather_the_inputs_of_every_block():
    run = wb.debug(solution("array_sum").array_sum[3, 256], torch.rand(1000), torch.zeros(1), 1000)
    assert run.explain("total", 0).inputs == {"x": list(range(1000)), "total": [0]}


def test_atomics_on_one_place_are_followed_in_their_order():
    body = "y[2 + t] = atomicAdd(y, x[t]);\n atomicExch(y + 1, x[t]);"
    run = wb.debug(kernel(body)[1, 4], torch.rand(4), torch.zeros(6))
    assert run.explain("y", 2).inputs == {"y": [0]}
    assert run.explain("y", 4).inputs == {"y": [0], "x": [0, 1]}
    assert run.explain("y", 1).inputs == {"x": [3]}


PAIRS = """__global__ void pairs(const float* in, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[2 * i] + in[2 * i + 1];
}"""


def test_inputs_are_followed_through_earlier_launches(device):
    pairs = wb.compile(PAIRS).pairs

    def mine(x):
        while len(x) > 2:
            x, given = torch.empty_like(x[::2]), x
            pairs[len(x) // 2, 2](given, x)
        return x

    run = wb.debug(mine, torch.arange(16.0, device=device))
    assert run.explain("out", 1).inputs == {"in": list(range(8, 16))}
    assert run.explain("out", 1, launch=1).inputs == {"in": [4, 5, 6, 7]}
    assert run.explain("out", 1, launch=1).value == 22
    assert run.explain("in", 1, launch=1).inputs == {"in": [2, 3]}


def test_what_torch_changed_between_launches_is_an_input():
    pairs = wb.compile(PAIRS).pairs

    def mine(x):
        middle, y = torch.empty(4), torch.empty(2)
        pairs[1, 4](x, middle)
        middle[3] *= 2
        pairs[1, 2](middle, y)

    found = wb.debug(mine, torch.arange(8.0)).explain("out", 1)
    assert found.inputs == {"in": [4, 5], "in of launch 1": [3]}


def test_views_of_one_tensor_are_one_memory():
    pairs = wb.compile(PAIRS).pairs

    def mine(x):
        pairs[1, 4](x[:8], x[8:12])
        pairs[1, 1](x[9:11], x[12:])

    assert wb.debug(mine, torch.arange(13.0)).explain("out", 0).inputs == {"in": [2, 3, 4, 5]}


def test_an_element_that_no_kernel_wrote_says_so(square):
    run = wb.debug(square[1, 4], torch.ones(6), torch.zeros(6), 6)
    found = run.explain("y", 5)
    assert (found.line, found.block, found.thread, found.inputs) == (None, None, None, {})
    assert repr(found) == "y[5] is 0. No kernel wrote it: it is as the host, or a copy, left it."
    with pytest.raises(UsageError, match="The kernels have x and y"):
        run.explain("n", 0)
    for index in (6, -1, (0, 0), 0.5):
        with pytest.raises(UsageError, match="y has 6 elements"):
            run.explain("y", index)


def test_a_tensor_core_product_is_followed_by_the_tile():
    source = """#include <mma.h>
    using namespace nvcuda::wmma;
    __global__ void k(const __half* a, const __half* b, float* c) {
        fragment<matrix_a, 16, 16, 16, __half, row_major> left;
        fragment<matrix_b, 16, 16, 16, __half, row_major> right;
        fragment<accumulator, 16, 16, 16, float> sum;
        fill_fragment(sum, 0.0f);
        load_matrix_sync(left, a + blockIdx.x * 256, 16);
        load_matrix_sync(right, b, 16);
        mma_sync(sum, left, right, sum);
        store_matrix_sync(c + blockIdx.x * 256, sum, 16, mem_row_major);
    }"""
    a, b = torch.rand(32, 16).half(), torch.rand(16, 16).half()
    found = wb.debug(wb.compile(source).k[2, 32], a, b, torch.zeros(32, 16)).explain("c", (20, 1))
    assert (found.line, found.block) == (11, (1, 0, 0))
    assert found.inputs == {"a": list(range(256, 512)), "b": list(range(256))}
    assert "followed together" in repr(found)


def test_an_asynchronous_copy_is_followed_by_the_element():
    source = """#include <cuda_pipeline.h>
    __global__ void k(const float* x, float* y) {
        __shared__ __align__(16) float s[128];
        __pipeline_memcpy_async(s + 4 * threadIdx.x, x + 4 * threadIdx.x, 16);
        __pipeline_commit(); __pipeline_wait_prior(0); __syncthreads();
        y[threadIdx.x] = s[127 - threadIdx.x];
    }"""
    run = wb.debug(wb.compile(source, target="A100").k[1, 32], torch.rand(128), torch.zeros(32))
    assert run.explain("y", 5).inputs == {"x": [122]}


def test_work_past_the_limit_is_said_to_be(monkeypatch):
    monkeypatch.setattr(recording, "MOST_EVENTS", 100)
    loop = kernel("float s = 0;\n for (int j = 0; j < 64; j++) s += x[j];\n y[t] = s;")
    text = repr(wb.debug(loop[1, 1], torch.ones(64), torch.zeros(1)).explain("y", 0))
    assert "too long to record" in text
    assert "No kernel" not in text


def test_launches_past_the_limit_are_said_to_be(square, monkeypatch):
    monkeypatch.setattr(keeper, "MOST_LAUNCHES", 2)
    run = wb.debug(lambda x: [square[1, 1](x, x, 1) for _ in range(3)], torch.full((1,), 2.0))
    assert run.explain("y", 0).value == 16
    assert "only the first 2 launches" in run.notes[0]


@pytest.mark.slow
def test_a_large_launch_takes_little_memory_beside_its_tensors():
    n = 1 << 25
    reverse = kernel(
        "int i = blockIdx.x * 256 + t;\n y[n - 1 - i] = x[i];", "const float* x, float* y, int n"
    )
    x = torch.rand(n)
    wb.debug(reverse[1, 256], x[:256], torch.zeros(256), 256).explain("y", 0)
    tracemalloc.start()
    try:
        run = wb.debug(reverse[n // 256, 256], x, torch.empty(n), n)
        found = run.explain("y", n // 3)
        step = run.thread(100_000, 7)[-1]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert found.inputs == {"x": [n - 1 - n // 3]}
    assert step.reads[0].value == x[100_000 * 256 + 7]
    # It counts NumPy's and Python's memory, and not that of torch's copies.
    assert peak < x.nbytes // 2
