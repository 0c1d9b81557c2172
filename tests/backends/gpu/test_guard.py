"""The guard. Its PTX runs in the simulator everywhere, and on a GPU where there is one."""

import time

import numpy as np
import pytest
import torch
from support.kernel_cases import (
    CASES,
    arguments,
    assert_right,
    cases,
    launch_of,
    marked_lines,
    skip_on_an_older_gpu,
)
from support.programs import run_program
from support.simulated_guard import as_launch, card_of, plan_of, run_guarded

import workbench as wb
from workbench.backends.gpu import guarded as guarded_functions
from workbench.backends.gpu.guard.helpers import assemble
from workbench.backends.gpu.guard.plan import Unguardable
from workbench.runtime.planned import PlannedLaunch

HELPERS = """__constant__ float taps[4] = {1, 2, 3, 4};
__device__ float saved[8];
__device__ __noinline__ float get(const float* p, int k) { return p[k]; }
__device__ __noinline__ float* own_tile() { __shared__ float kept[32]; return kept; }
__device__ int depth(int n) { return n < 1 ? 0 : depth(n - 1) % 1000 + 1; }
"""
LINE = 8


def kernel_of(body):
    return wb.compile(
        f"{HELPERS}__global__ void k(float* x, float* y, int n) {{\n"
        f"    int i = blockIdx.x * blockDim.x + threadIdx.x; (void)i;\n    {body}\n}}"
    ).k


def findings_of(run, *values):
    try:
        run(*values)
    except wb.KernelFault as fault:
        return fault.findings
    return []


def moved(value, device):
    if isinstance(value, dict):
        return {key: moved(item, device) for key, item in value.items()}
    if isinstance(value, list):
        return [moved(item, device) for item in value]
    return torch.as_tensor(value).to(device) if isinstance(value, np.ndarray) else value


@pytest.fixture
def guarded(device):
    """Gives the findings of a guarded launch. A GPU must go on working afterwards."""

    def run(launch, *values):
        if device == "cpu":
            return run_guarded(launch, *values)
        findings = findings_of(launch, *values)
        assert torch.arange(5, device=device).sum().item() == 10
        return findings

    return run


FAULTS = [
    "y[i] = x[i + 1];",
    "y[i] = x[i - 1];",
    "y[n] = 1;",
    "y[i * 10000000] = 1;",
    "atomicAdd(y + i + 1, 1.f);",
    "for (int k = i; k <= n; k += 7) y[i] += x[k];",
    "((float4*)y)[i] = ((float4*)x)[i % 4];",
    "y[i] = *(float*)((char*)x + n / 32);",
    "y[i] = ((float2*)(x + n / 64))[i % 4].y + ((float2*)(x + n / 64))[i % 4].x;",
    "*(float*)(size_t)n = 1;",
    "*(float*)((size_t)n << 50) = 1;",
    "__shared__ float tile[16]; tile[i] = x[i]; __syncthreads(); y[i] = tile[n % 16];",
    "__shared__ float tile[16]; y[i] = tile[i * 10000 + 16]; __syncthreads(); tile[i % 16] = x[0];",
    "extern __shared__ float more[]; more[i] = x[i]; __syncthreads(); y[i] = more[n % 16];",
    "float a[8]; for (int k = 0; k < n; k++) a[k] = k; y[i] = a[i % 8];",
    "y[i] = taps[i];",
    "saved[i + 8] = 1;",
    "y[i] = get(x, i + 1);",
    "y[i] = get(taps, i);",
    "__shared__ float tile[32]; tile[i % 32] = 1; __syncthreads(); y[i] = get(tile, -1);",
    "float a[2] = {x[0], x[1]}; y[i] = get(a, n / 32);",
    "own_tile()[n / 2] = 1;",
    "__shared__ float s[32]; s[threadIdx.x] = 1; __syncthreads(); y[i] = s[threadIdx.x - 1];",
    "y[i] = x[threadIdx.x - 1];",
    "float own = 0; atomicAdd(i % 2 ? &own : y, x[i]);",
    "*(i % 2 ? taps : y + i) = 1;",
    "assert(i < 30 && n);",
    "if (i == 37) __trap();",
]


@pytest.mark.parametrize("body", FAULTS)
def test_a_fault_is_the_one_that_the_simulator_reports(guarded, device, body):
    launch = kernel_of(body)[2, 32]
    x, y = torch.ones(64), torch.ones(64)
    (expected,) = findings_of(launch, x, y, 64)
    for _ in range(2):  # The second call takes the short way, if there is one.
        assert guarded(launch, x.to(device), y.to(device), 64) == [expected]


@pytest.mark.parametrize(
    "body",
    [
        "y[i] = *(float*)((char*)(x + i) + n / 32);",
        "float2 v = ((float2*)(x + n / 64))[i]; y[i] = v.x + v.y;",
        "y[i] = get((float*)((char*)x + n / 32), i);",
        "y[i] = get((float*)((char*)taps + n / 32), i);",
    ],
)
def test_misaligned_threads_are_counted_apart_from_those_that_overrun(guarded, device, body):
    launch, x, y = kernel_of(body)[2, 32], torch.ones(64), torch.ones(64)
    expected = findings_of(launch, x, y, 64)
    assert {found.kind for found in expected} == {"misaligned", "out-of-bounds"}
    assert guarded(launch, x.to(device), y.to(device), 64) == expected


@pytest.mark.parametrize("name", cases("out-of-bounds", "misaligned", "assert", only_guarded=True))
def test_faulty_cases(guarded, device, name):
    if device == "cuda":
        skip_on_an_older_gpu(name)
    launch = launch_of(name)
    expected = findings_of(launch, *arguments(name))
    # Only the unoptimised build shows an overrun of a local array, or a load that gets moved.
    assert expected or name.startswith(("local_", "overrun_inside", "load_above"))
    assert guarded(launch, *moved(arguments(name), device)) == expected


def test_a_slice_ends_where_the_slice_ends(guarded, device):
    both = torch.zeros(128, device=device)
    (finding,) = guarded(kernel_of("y[i] = 1;")[1, 64], both[60:], both[:60], 0)
    assert "thread 60 of block 0 writes y[60], but y has 60 elements; 4 threads" in finding.message
    assert both.tolist() == [1] * 60 + [0] * 68


@pytest.mark.slow
def test_an_allocation_that_ends_inside_an_element(device, capsys, tmp_path):
    """Only a kernel's first launch is simulated before it goes to a GPU."""
    text = """__global__ void fill(float* y, int n) { if (threadIdx.x < n) y[threadIdx.x] = 1; }
        int main() {
            float* y; cudaMalloc(&y, 126); fill<<<1, 32>>>(y, 31); cudaDeviceSynchronize();
            printf("fits"); fill<<<1, 32>>>(y, 32); cudaDeviceSynchronize(); }"""
    ran = run_program(capsys, tmp_path, text, device)
    (finding,) = ran.error.findings
    assert ran.out.startswith("fits")
    assert (finding.kind, finding.line, finding.thread) == ("out-of-bounds", 1, (31, 0, 0))
    assert "y[31], but y has 31 elements" in finding.message


def test_an_empty_tensor_is_a_null_pointer(guarded, device):
    empty = torch.zeros(0, device=device)
    assert "null pointer" in guarded(kernel_of("y[i] = 1;")[1, 4], empty, empty, 0)[0].message


def test_three_dimensional_threads_are_named(guarded, device):
    body = "y[blockIdx.z * 100 * (threadIdx.y == 2)] = 1;"
    y = torch.zeros(4, device=device)
    (finding,) = guarded(kernel_of(body)[(2, 3, 2), (4, 3, 2)], y, y, 0)
    assert (finding.block, finding.thread) == ((0, 0, 1), (0, 2, 0))


def test_tensors_in_lists_and_structs(guarded, device):
    module = wb.compile("""struct View { int n; float* data[2]; };
        __global__ void rows(float** rows, int k) { rows[threadIdx.x][k] = 1; }
        __global__ void views(View v) { v.data[1][v.n] = v.data[threadIdx.x][0]; }""")
    tensors = [torch.zeros(3, device=device), torch.zeros(2, device=device)]
    assert guarded(module.rows[1, 2], tensors, 1) == []
    assert [tensor[1].item() for tensor in tensors] == [1, 1]
    assert "rows[1][2], but rows[1] has 2" in guarded(module.rows[1, 2], tensors, 2)[0].message
    assert "rows[2], but rows has 2" in guarded(module.rows[1, 3], tensors, 0)[0].message
    assert guarded(module.views[1, 1], {"n": 1, "data": tensors}) == []
    (finding,) = guarded(module.views[1, 1], {"n": 2, "data": tensors})
    assert "v.data[1][2], but v.data[1] has 2" in finding.message


@pytest.mark.parametrize(
    "body",
    [
        "y[i] = sinf(x[i] * 1e30f) + sin(x[i] * 1e300);",
        "float* p = x - 1; y[i] = p[i + 1];",
        "for (float* p = x + n; p != x;) y[i] += *--p;",
        "y[i] = *(float*)((size_t)(x + i) & ~size_t(15));",
        "y[i] = (i % 2 ? x : taps)[i % 4] + get(i % 3 ? x : saved, i % 8);",
        "float* p = (float*)__shfl_sync(~0u, (size_t)x, 0); y[i] = (n ? p : y)[i];",
        "own_tile()[threadIdx.x] = 1; __syncthreads(); y[i] = own_tile()[0];",
        "__shared__ float s[3]; if (threadIdx.x < 3) s[threadIdx.x] = x[i]; __syncthreads(); y[i] = s[0] + s[1] + s[2];",
        'asm("{ .reg .pred p; .reg .u64 a; setp.lt.s32 p, %1, 0; mov.u64 a, 8; @p ld.f32 %0, [a]; }" : "+f"(y[i]) : "r"(n));',
        "y[i] = depth(i % 20);",
        "float a[200]; for (int k = 0; k < 200; k++) a[k] = x[k % n]; y[i] = a[i] + depth(n / 2);",
        'static const char* const names[] = {"a", "bc", "d"}; y[i] = names[i % 3][0];',
    ],
)
def test_unusual_but_correct_addresses_pass(guarded, device, body):
    launch, x = kernel_of(body)[2, 32], torch.randn(64)
    expected, y = torch.zeros(64), torch.zeros(64, device=device)
    launch(x, expected, 64)
    assert guarded(launch, x.to(device), y, 64) == []
    torch.testing.assert_close(y.cpu(), expected)


@pytest.mark.slow
@pytest.mark.parametrize("name", cases(None))
def test_correct_cases_pass_and_assemble(name):
    launch, values = launch_of(name), arguments(name)
    if CASES[name].get("unguarded"):
        with pytest.raises(Unguardable):
            plan_of(launch)
        return
    ptx = plan_of(launch).ptx
    assert assemble(ptx, card_of(launch).capability).cubin
    if "%reserved_smem" in ptx:  # The guard knows where a GPU has it; the simulator's is elsewhere.
        return
    assert run_guarded(launch, *values) == []
    assert_right(name, values)


def test_a_kernel_may_have_the_name_of_a_directive(guarded, device):
    kernel = wb.compile('extern "C" __global__ void entry(float* y) { y[1] = 1; }').entry
    assert guarded(kernel[1, 1], torch.ones(1, device=device))[0].kind == "out-of-bounds"


def test_a_variable_that_points_at_another_cannot_be_guarded():
    module = wb.compile("""__device__ float kept[4]; __device__ float* next = kept;
        __global__ void k() { *next++ = 1; }""")
    with pytest.raises(Unguardable, match="next holds a pointer"):
        plan_of(module.k[1, 1])


TILES = """#include <mma.h>
#include <cuda_pipeline.h>
using namespace nvcuda::wmma;
__global__ void tile(const float* x, float* y, int stride) {
    fragment<accumulator, 16, 16, 16, float> held;
    load_matrix_sync(held, x, stride, mem_row_major);
    store_matrix_sync(y, held, 16, mem_col_major);
}
__global__ void copy(const float* x, float* y, int offset) {
    __shared__ float s[32];
    __pipeline_memcpy_async(s + threadIdx.x, x + offset + threadIdx.x, 4);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    y[threadIdx.x] = s[threadIdx.x];
}"""


@pytest.mark.slow
@pytest.mark.parametrize(("name", "checks"), [("tile", 2), ("copy", 4)])
def test_tiles_and_asynchronous_copies_get_checks(name, checks):
    plan = plan_of(wb.compile(TILES)[name][1, 32], 90)
    assert len({id(site.check) for site in plan.sites}) == checks
    assert assemble(plan.ptx, 90).cubin


@pytest.mark.real_gpu
@pytest.mark.gpu
def test_tiles_and_asynchronous_copies_are_guarded():
    module, x = wb.compile(TILES), torch.randn(16, 16, device="cuda")
    y = torch.empty_like(x)
    module.tile[1, 32](x, y, 16)
    assert torch.equal(y, x.T)
    assert "ends at x[375]" in findings_of(module.tile[1, 32], x, y, 24)[0].message
    assert "ends at y[255]" in findings_of(module.tile[1, 32], x, y[:15], 16)[0].message
    module.copy[1, 32](x, y, 224)
    assert torch.equal(y[:2], x[14:])
    assert "reads x[256]" in findings_of(module.copy[1, 32], x, y, 225)[0].message


@pytest.mark.gpu
def test_a_pointer_kept_from_an_earlier_launch_is_let_through():
    kernel = kernel_of("static float* earlier; if (n) *y = *earlier; earlier = x;")
    x, y = torch.ones(1, device="cuda"), torch.zeros(1, device="cuda")
    kernel[1, 1](x, x, 0)
    kernel[1, 1](y, y, 1)
    assert y.item() == 1


@pytest.mark.real_gpu
def test_endless_recursion(guarded, device):
    y = torch.zeros(1, device=device)
    (finding,) = guarded(kernel_of("*y = depth(n);")[1, 1], y, y, 10**9)
    assert (finding.line, "base case" in finding.message) == (5, True)


def test_a_recursion_that_is_wide_instead_of_deep_times_out(device):
    kernel = wb.compile("""__device__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
        __global__ void k(int* y, int n) { *y = fib(n); }""").k
    y = torch.zeros(1, dtype=torch.int32, device=device)
    if device == "cpu":
        (finding,) = run_guarded(kernel[1, 1], y, 13, timeout=1e-9)
    else:
        with wb.options(timeout=0.05):
            (finding,) = findings_of(kernel[1, 1], y, 34)  # Some seconds, if nothing stops it.
    assert (finding.kind, finding.line) == ("timeout", 1)


def test_the_outer_of_two_loops_is_blamed_in_the_simulator():
    # The grace is tens of thousands of simulated turns, so these loops end by themselves.
    body = "while (x[i] < 30) {\n for (int k = 0; k < n; k++) y[i] += 1;\n x[i] += 1; }"
    x = torch.zeros(2)
    (finding,) = run_guarded(kernel_of(body)[1, 2], x, x.clone(), 200, timeout=1e-9)
    assert (finding.kind, finding.line) == ("timeout", LINE)


# This one ends by itself after some seconds, so that a broken guard cannot hang the GPU.
LONG_LOOP = "for (long long end = clock64() + 6e9; clock64() < end;) y[i % 64] = n;"
ENDLESS_LOOPS = [
    "for (int k = i; k < n; k += blockIdx.y) y[k % 64] += 1;",
    "while (n) { __syncthreads(); y[i % 64] += 1; }",
    "while (n) {\n for (int k = 0; k < n; k++) y[i % 64] += x[k]; x[0] = i;\n}",
]


@pytest.mark.real_gpu
@pytest.mark.gpu
def test_one_process_survives_every_fault_and_then_computes(square):
    x, y = torch.ones(64, device="cuda"), torch.ones(64, device="cuda")
    kinds = {findings_of(kernel_of(body)[2, 32], x, y, 64)[0].kind for body in FAULTS}
    assert kinds == {"out-of-bounds", "misaligned", "assert"}
    for body, grid in [(LONG_LOOP, 1), *((body, 20_000) for body in ENDLESS_LOOPS)]:
        launch = kernel_of(body)[grid, 256]
        for _ in range(2):
            started = time.monotonic()
            with wb.options(timeout=0.2):
                (finding,) = findings_of(launch, x, y, 64)
            assert finding.kind == "timeout"
            assert LINE <= finding.line <= LINE + 2
            assert 0.2 < time.monotonic() - started < 2.5
    x = torch.randn(100_000, device="cuda")
    y = torch.empty_like(x)
    square[wb.blocks(len(x), 256), 256](x, y, len(x))
    assert torch.equal(y, x * x)


@pytest.mark.real_gpu
@pytest.mark.gpu
def test_endless_cases_time_out():
    y = torch.zeros(64, device="cuda")
    with wb.options(timeout=0.1):
        assert findings_of(kernel_of(LONG_LOOP)[1, 64], y, y, 1)
        for name in ("loop_never_ends", "stride_doubles_from_zero", "endless_without_side_effects"):
            (finding,) = findings_of(launch_of(name), *moved(arguments(name), "cuda"))
            assert (finding.kind, finding.line in marked_lines(name)) == ("timeout", True)


@pytest.mark.real_gpu
@pytest.mark.gpu
def test_ctrl_c_stops_a_kernel(press_ctrl_c):
    launch, y = kernel_of(LONG_LOOP)[1, 64], torch.zeros(64, device="cuda")
    with wb.options(timeout=0.01):
        assert findings_of(launch, y, y, 1)
    press_ctrl_c(0.2)
    started = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        launch(y, y, 2)
    torch.cuda.synchronize()
    assert time.monotonic() - started < 2
    assert y.tolist() == [2] * 64
    with wb.options(timeout=0.05):
        (finding,) = findings_of(launch, y, y, 3)
    assert time.monotonic() - started > 0.25
    assert finding.kind == "timeout"


@pytest.mark.real_gpu
@pytest.mark.gpu
def test_time_spent_queueing_does_not_count():
    launch = kernel_of("for (int k = 0; k < n; k++) y[i] += x[k % 64];")[1, 64]
    x, y = torch.ones(2, 64, device="cuda")
    with wb.options(timeout=0.3):
        for _ in range(3):
            torch.cuda._sleep(800_000_000)
            launch(x, y, 5000)
    assert y.tolist() == [15_001] * 64


@pytest.mark.gpu
def test_addresses_passed_as_integers_are_let_through_if_they_are_a_tensors():
    kernel = wb.compile("""__global__ void k(const long long* table, long long other) {
        *(float*)table[0] = *(float*)other; }""").k
    x, y = torch.ones(1, device="cuda"), torch.zeros(1, device="cuda")
    table = torch.tensor([y.data_ptr()], device="cuda")
    kernel[1, 1](table, x.data_ptr())
    assert y.item() == 1
    assert "in no tensor" in findings_of(kernel[1, 1], table, 1 << 40)[0].message


@pytest.mark.gpu
def test_variables_are_shared_with_raw_launches_and_other_kernels():
    module = wb.compile("""static __device__ int total;
        __device__ int next() { static int calls; return ++calls; }
        __global__ void add(int* y) { *y = total += next(); }
        __global__ void twice() { total *= 2; }""")
    y = torch.zeros(1, dtype=torch.int32, device="cuda")
    module.add[1, 1](y)
    module.add[1, 1].raw(y)
    module.twice[1, 1]()
    module.add[1, 1](y)
    assert y.item() == module.total.get() == 9


@pytest.mark.real_gpu
@pytest.mark.gpu
def test_a_guard_with_many_registers_is_made_again_for_a_larger_block():
    kernel = wb.compile("""__global__ void __maxnreg__(64) k(const float* x, float* y) {
        float held[200];
        #pragma unroll
        for (int k = 0; k < 200; k++) held[k] = x[k * blockDim.x + threadIdx.x];
        __syncthreads();
        #pragma unroll
        for (int k = 0; k < 200; k++) y[k * blockDim.x + threadIdx.x] = held[199 - k]; }""").k
    for threads in (256, 256, 400, 1024, 1024, 32):
        x, y = torch.randn(2, 200, threads, device="cuda")
        kernel[1, threads](x, y)
        assert torch.equal(y, x.flip(0))


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("body", "blocks", "expected"),
    [
        ("", [1, 2, 1], [False]),
        ("", [1, 200, 1], [False, True]),
        ("", [200, 1], [True]),
        ("__syncthreads();", [1], [True]),
        ("x[i] = x[i] * x[i] - x[i] + 1;", [1], [True]),
        ("x[i] = __expf(x[i] - 1);", [1], [True]),
        ("while (x[i] < 0) x[i] += n;", [1], [True]),
    ],
)
def test_only_small_launches_that_never_loop_or_wait_go_unoptimised(
    monkeypatch, body, blocks, expected
):
    tunings, usual = [], guarded_functions.assemble

    def noting(ptx, architecture, tuning):
        tunings.append(tuning.is_optimised)
        return usual(ptx, architecture, tuning)

    monkeypatch.setattr(guarded_functions, "assemble", noting)
    kernel, x = kernel_of(f"{body} y[i] = x[i] + n;"), torch.ones(200 * 128, device="cuda")
    for n in blocks:
        y = torch.zeros(n * 128, device="cuda")
        kernel[n, 128](x, y, n)
        assert y.tolist() == [1 + n] * len(y)
        assert "; 2 threads" in findings_of(kernel[n, 128], x, y[2:], n)[0].message
    assert tunings == expected


@pytest.mark.gpu
@pytest.mark.parametrize("value", ["a * a + b", "a * a - b", "b - a * b", "a / b + a", "a * 1.5f", "a + b - 1"])  # fmt: skip
def test_a_small_guarded_launch_rounds_as_a_raw_one_does(value):
    launch = kernel_of(f"float a = x[i], b = x[i + n]; y[i] = {value};")[4, 256]
    x, (guarded, raw) = torch.randn(2048, device="cuda"), torch.empty(2, 1024, device="cuda")
    launch(x, guarded, 1024)
    launch.raw(x, raw, 1024)
    assert torch.equal(guarded, raw)


@pytest.mark.gpu
def test_a_launch_that_fits_raw_fits_guarded():
    kernel = wb.compile(
        """__global__ void k(const float* x, float* y) {
        float held[50];
        #pragma unroll
        for (int k = 0; k < 50; k++) held[k] = x[k * 1024 + threadIdx.x];
        __syncthreads();
        #pragma unroll
        for (int k = 0; k < 50; k++) y[k * 1024 + threadIdx.x] = held[49 - k]; }""",
        options="--maxrregcount=64",
    ).k
    x, y = torch.randn(2, 50, 1024, device="cuda")
    kernel[1, 1024](x, y)
    assert torch.equal(y, x.flip(0))


@pytest.mark.real_gpu
@pytest.mark.gpu
def test_the_device_heap_runs_unguarded_with_one_note(capsys):
    launch = kernel_of("volatile float* p = (float*)malloc(4); *p = n; *y = *p; free((void*)p);")[
        1, 1
    ]
    y = torch.zeros(1, device="cuda")
    for n in (1, 2):
        launch(y, y, n)
    assert y.item() == 2
    assert (
        capsys.readouterr().err.count("runs unguarded on the GPU, because it uses the device heap")
        == 1
    )


@pytest.mark.gpu
def test_bench_runs_each_size_guarded_before_it_times(elementwise):
    mine = elementwise("if (i < n) y[i] = x[i + (n > 2000)];")
    with pytest.raises(wb.KernelFault, match=r"reads x\[4096\]"):
        wb.bench(mine, lambda n: (torch.randn(n),), sizes=[1024, 4096])


@pytest.mark.slow
def test_the_librarys_own_kernels_pass_the_guard(monkeypatch):
    """As they must for `wb.check` and `wb.bench` on a GPU."""
    kernels = []

    def call(self, *values):
        launch = as_launch(self._entry, self._shape)
        assert assemble(plan_of(launch, 90).ptx, 90).cubin
        assert run_guarded(launch, *self._ordinary(values)) == []
        kernels.append(self._entry.name)

    monkeypatch.setattr(PlannedLaunch, "__call__", call)
    x = torch.randn(701, 52)
    assert torch.equal(wb.fuse("x + b + 0 * rand()")(x[:, 1:], x[0, 1:]), x[:, 1:] + x[0, 1:])
    assert wb.reduce(x, "argmax") == x.argmax()
    torch.testing.assert_close(wb.reduce(x, "var", 0), x.var(0))
    assert wb.reduce(x, "max", order="fixed") == x.max()
    for optimizer in (wb.optim.Adam, wb.optim.SGD):
        params = [torch.zeros(n) for n in (0, 3, 2100)]
        for param in params:
            param.grad = torch.ones_like(param)
        optimizer(params, lr=0.5).step()
        torch.testing.assert_close(torch.cat(params), torch.full((2103,), -0.5))
    assert set(kernels) == {"fused", "reduce_rows", "reduce_columns", "merge_splits", "adam", "sgd"}
