"""Bounds checks and other findings, and `wb.inspect`."""

import itertools
import re
import time

import pytest
import torch

import workbench as wb


def kernel_of(body):
    return wb.compile(
        "__global__ void k(float* x, float* y, int n) {\n"
        f"    int i = blockIdx.x * blockDim.x + threadIdx.x;\n    {body}\n}}"
    ).k


def test_a_missing_guard_is_worded_for_a_beginner():
    x = torch.ones(1000)
    with pytest.raises(wb.KernelFault) as caught:
        kernel_of("y[i] = x[i];")[4, 256](x, x.clone(), 1000)
    (finding,) = caught.value.findings
    assert (finding.kind, finding.severity, finding.line) == ("out-of-bounds", "error", 3)
    assert (finding.block, finding.thread) == ((3, 0, 0), (232, 0, 0))
    assert finding.message == (
        "line 3: thread 232 of block 3 reads x[1000], but x has 1000 elements; "
        "24 threads do this. Is `if (i < n)` missing?"
    )
    assert "    3 |     y[i] = x[i];" in str(caught.value)


@pytest.mark.parametrize(
    ("body", "kind", "words"),
    [
        ("y[i] = x[i - 1];", "out-of-bounds", "reads x[-1], before the start"),
        ("y[n] = 1;", "out-of-bounds", "writes y[32], but y has 32 elements; 32 threads"),
        ("y[i * 100000000] = 1;", "out-of-bounds", "y[100000000]"),
        ("atomicAdd(y + i + 1, 1.f);", "out-of-bounds", "updates y[32]"),
        ("((float2*)y)[i].x = 1;", "out-of-bounds", "y[32]"),
        ("*(float*)(size_t)n = 1;", "out-of-bounds", "null pointer"),
        ("*(float*)((size_t)n << 50) = 1;", "out-of-bounds", "in no tensor"),
        ("__shared__ float tile[16]; tile[i] = 1; y[i] = tile[i % 16];", "out-of-bounds", "tile[16]"),
        ("float a[8]; for (int k = 0; k < n; k++) a[k] = k; y[i] = a[i % 8];", "out-of-bounds", "a[8], but a has 8"),
        ("y[i] = *(float*)((char*)x + n / 16);", "misaligned", "at byte 2 of x"),
        ("assert(i < 30);", "assert", "thread 30 of block 0 fails `assert(i < 30)`; 2 threads"),
        ("if (i == 5) __trap();", "assert", "thread 5"),
        ("if (i < 16) y[i] = __shfl_sync(~0u, x[i], 0); __syncthreads();", "warp-mask", "mask"),
        ("while (n) atomicAdd(y, 1.f);", "timeout", "wb.options(timeout="),
    ],
)  # fmt: skip
def test_findings(body, kind, words):
    launch = kernel_of(body)[1, 32]
    with wb.options(timeout=0.2 if kind == "timeout" else 10):
        (finding,) = wb.inspect(launch, torch.ones(32), torch.ones(32), 32).findings
    assert (finding.kind, finding.line) == (kind, 3)
    assert words in finding.message


def test_a_slice_ends_where_the_slice_ends_and_its_neighbour_is_unharmed():
    both = torch.zeros(64)
    with pytest.raises(wb.KernelFault, match=r"writes y\[30\], but y has 30 elements"):
        kernel_of("y[i] = 1;")[1, 32](both, both[:30], 32)
    assert not both[30:].any()


def test_one_bug_is_one_finding_across_batches():
    report = wb.inspect(kernel_of("y[i] = 1;")[600, 256], torch.ones(1), torch.ones(10), 0)
    assert [f"{600 * 256 - 10} threads" in found.message for found in report.findings] == [True]


def test_tensors_in_lists_are_checked_by_name():
    kernel = wb.compile("__global__ void k(float** rows) { rows[threadIdx.x][2] = 1; }").k
    with pytest.raises(wb.KernelFault, match=r"rows\[1\]\[2\], but rows\[1\] has 2 elements"):
        kernel[1, 2]([torch.ones(3), torch.ones(2)])


def test_a_fault_in_a_helper_or_a_library_is_on_the_learners_line():
    kernel = wb.compile("""__device__ __noinline__ float get(const float* x, int i) {
        return __ldg(x + i);
    }
    __global__ void k(float* x) { x[0] = get(x, 9); }""").k
    assert wb.inspect(kernel[1, 1], torch.ones(4)).findings[0].line == 2


def test_endless_recursion_is_a_finding():
    kernel = wb.compile("""__device__ int f(int* p) { return ++*p ? f(p) % 7 + *p : 0; }
        __global__ void k(int* x) { *x = f(x); }""").k
    with pytest.raises(wb.KernelFault, match="base case"):
        kernel[1, 1](torch.ones(1, dtype=torch.int32))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("y[i] = tex1Dfetch<float>(n, i);", "textures"),
        ("if (n) k<<<1, 1>>>(x, y, n - 1);", "dynamic parallelism"),
        ('asm volatile("wgmma.fence.sync.aligned;");', "wgmma"),
        ('asm volatile("barrier.cluster.arrive;");', "thread block clusters"),
        ("y[i] = __clusterRelativeBlockRank();", "thread block clusters"),
        (
            'asm volatile("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%0, {%1}], [%1];" :: "l"(x), "r"(n));',
            "bulk tensor copies",
        ),
        (
            'asm volatile("vshl.u32.u32.u32.wrap %0, %0, %0;" : "+r"(n));',
            "the PTX instruction vshl",
        ),
    ],
)
def test_what_cannot_be_simulated_is_refused_by_name_and_line(body, words):
    y = torch.zeros(4)
    with pytest.raises(wb.LaunchError, match=f"line 3: the simulator cannot run {words}"):
        kernel_of(f"y[i] = 1; __syncthreads(); {body}")[1, 4](y, y, 4)
    assert not y.any()


def test_a_launch_too_large_to_simulate_is_refused(square):
    with pytest.raises(wb.LaunchError, match="the simulator's limit is 268,435,456"):
        square[2**30, 256](torch.ones(1), torch.ones(1), 1)


def test_a_flood_of_printing_is_cut(capsys):
    kernel_of('printf("%1000d", i);')[20, 256](torch.ones(1), torch.ones(1), 0)
    printed = capsys.readouterr().out
    assert len(printed) < 1_100_000
    assert printed.endswith("may print 1 MiB]\n")


def test_inspect_works_on_copies_and_keeps_aliases(square, device):
    def twice(x, view):
        square[1, 4](x, x, 4)
        y = torch.empty_like(view)
        square[1, 2].raw(view, y, 2)
        return y

    x = torch.arange(4.0, device=device)
    report = wb.inspect(twice, x, x[2:])
    assert report.outputs.tolist() == [16, 81]
    assert x.tolist() == [0, 1, 2, 3]
    assert [(launch.ran_on, launch.block) for launch in report.launches] == [
        ("simulator", (4, 1, 1)),
        ("simulator", (2, 1, 1)),
    ]
    assert report.counters.flops == report.counters.by_line[3].flops == 6
    assert report.counters.global_load_requests == 2
    assert "Simulated square[1, 4] and square[1, 2]: no findings." in repr(report)


def test_inspect_leaves_variables_alone(device):
    module = wb.compile("__device__ int calls = 1;\n__global__ void k(int* y) { *y = ++calls; }")
    y = torch.zeros(1, dtype=torch.int32, device=device)
    assert wb.inspect(module.k[1, 1], y).outputs[0].item() == 2
    assert module.calls.get() == 1


def test_a_reports_html_keeps_source_as_text():
    report = wb.inspect(kernel_of("y[n] = 1; // <script>")[1, 1], torch.ones(1), torch.ones(1), 1)
    assert "&lt;script&gt;" in report._repr_html_()
    assert "<script>" not in report._repr_html_()


def test_trying_other_garbage_leaves_the_first_runs_results_and_prints_once(capsys):
    module = wb.compile("""__device__ int calls;
        __global__ void k(float* y) {
            __shared__ float s[32];
            int t = threadIdx.x;
            if (t < 16) s[t] = t;
            __syncthreads();
            float sum = s[t] + s[t ^ 1];
            y[t] += y[t] > 0 ? sum : 0;
            if (t == 0) printf("%d", ++calls);
        }""")
    y = (torch.arange(32) < 2).float()
    module.k[1, 32](y)
    assert (y[:3].tolist(), module.calls.get(), capsys.readouterr().out) == ([2, 2, 0], 1, "1")
    with pytest.raises(wb.KernelFault, match=r"line 7: thread 16 of block 0 reads s\[1[67]\]"):
        module.k[1, 32](torch.ones(32))


def test_an_unset_variable_is_named_with_its_declaration():
    body = "float a = 0, sum, *p = x; enum { E };\n for (int k = 0; k < n; k++) sum += p[k] + a + E;\n y[i] = sum;"
    (finding,) = wb.inspect(kernel_of(body)[1, 1], torch.ones(3), torch.ones(1), 3).findings
    assert "line 4: thread 0 of block 0 uses `sum` before it has been given a value" in str(finding)
    assert "    3 |     float a = 0, sum" in str(finding)


def test_a_launch_too_large_for_the_unoptimised_build_says_so(square):
    x = torch.ones(1 << 20)
    report = wb.inspect(square[1 << 12, 256], x, x, 1 << 20)
    assert "was not also run unoptimised" in report.notes[0]
    assert report.notes[0] in repr(report)
    assert wb.inspect(square[1, 256], x, x, 256).notes == []


def test_a_kernel_launched_again_does_not_repeat_its_finding():
    kernel = kernel_of("y[i] = 1;")

    def thrice(x):
        for threads in (8, 16, 32):
            kernel[1, threads](x, x, 0)

    assert len(wb.inspect(thrice, torch.ones(4)).findings) == 1


def test_ctrl_c_stops_the_simulator_and_it_runs_again(press_ctrl_c):
    kernel, y = kernel_of("while (n) atomicAdd(y, 1.f);"), torch.zeros(1)
    kernel[1, 32](y, y, 0)
    press_ctrl_c(0.3)
    with pytest.raises(KeyboardInterrupt):
        kernel[1, 32](y, y, 1)
    assert y.item() > 0
    kernel[1, 32](y, y, 0)


def test_a_run_whose_threads_keep_finishing_shows_progress_and_does_not_time_out(
    capsys, monkeypatch
):
    # On these clocks every look takes a second, so the launch lasts far longer than the timeout.
    for clock in ("monotonic", "thread_time"):
        monkeypatch.setattr(time, clock, itertools.count().__next__)
    x = torch.ones(1 << 20)
    with wb.options(timeout=3):
        kernel_of("do y[i] += 1; while (y[i] < 3);")[1 << 12, 256](x, x, 0)
    assert time.thread_time() > 10
    assert re.search(
        r"Simulating k, threads finished: [\d,]+/1,048,576, \d+ s, about \d+ s left",
        capsys.readouterr().err,
    )


def test_inspect_stops_at_the_first_timeout():
    kernel = kernel_of("while (n) atomicAdd(y, 1.f);")

    def many(x):
        for _ in range(100):
            kernel[1, 1](x, x, 1)

    with wb.options(timeout=0.05):
        report = wb.inspect(many, torch.ones(1))
    assert ([found.kind for found in report.findings], len(report.launches)) == (["timeout"], 1)


@pytest.mark.slow
def test_a_warp_scan_of_cubs_that_needs_the_standard_traits():
    kernel = wb.compile("""#include <cub/warp/warp_scan.cuh>
        __global__ void k(int* x) {
            __shared__ cub::WarpScan<int, 7>::TempStorage room;
            cub::WarpScan<int, 7>(room).InclusiveSum(x[threadIdx.x], x[threadIdx.x]); }""").k
    x = torch.ones(7, dtype=torch.int32)
    kernel[1, 7](x)
    assert x.tolist() == [1, 2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize(("setting", "kinds"), [("best.index = i;", []), ("", ["uninitialized"])])
def test_a_structs_padding_is_no_part_of_the_result_but_its_members_are(setting, kinds):
    kernel = wb.compile(
        "struct Best { double value; int index; };\n"
        "__global__ void k(Best* out) {\n"
        "    __shared__ Best of_thread[32];\n"
        f"    int i = threadIdx.x; Best& best = of_thread[i]; best.value = i; {setting}\n"
        "    __syncthreads();\n"
        "    out[i] = of_thread[31 - i];\n"
        "}"
    ).k
    report = wb.inspect(kernel[1, 32], torch.zeros(32 * 16, dtype=torch.uint8))
    assert [found.kind for found in report.findings] == kinds
