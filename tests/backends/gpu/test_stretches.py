"""One test for many accesses: it must stop the threads that a check before each would stop."""

import re

import numpy as np
import pytest
import torch
from support.backends import interpreted, run_with
from support.generated_kernels import generated
from support.paths import ROOT
from support.simulated_guard import plan_of, run_guarded
from support.straight_kernels import straight

import workbench as wb
from workbench.backends.gpu.guard import checks
from workbench.backends.gpu.guard.helpers import assemble
from workbench.runtime.copies import copy_arrays

TEXTBOOK = ROOT / "benchmarks" / "textbook.cu"


def slowly(first, end):
    return [pytest.param(seed, marks=pytest.mark.slow) for seed in range(first, end)]


def guarded(device, launch, values):
    """The findings' words, and the arrays afterwards."""
    if device == "cpu":
        plan, own = plan_of(launch), copy_arrays(list(values))
        assert assemble(plan.ptx, plan.architecture).cubin
        findings = run_guarded(launch, *own)
    else:
        run = run_with(launch, [torch.from_numpy(v).cuda() if np.ndim(v) else v for v in values])
        own, findings = run.values, run.findings
    return sorted(map(str, findings)), [v.tolist() for v in own if np.ndim(v)]


def assert_agrees_with_interpreter(device, launch, *values):
    expected = interpreted(launch, *values)
    reports, arrays = guarded(device, launch, values)
    assert reports == expected.reports
    assert arrays == [v.tolist() for v in expected.values if np.ndim(v)]
    return reports


def faulty_lines(source, launch, values):
    return [source.splitlines()[found.line - 1] for found in interpreted(launch, *values).faults]


def branches_of(launch):
    """How many stretches, and how many single checks, a thread that does no wrong can meet."""
    usual = re.split(r"^exit;", plan_of(launch).ptx.partition(".entry")[2], flags=re.M)[0]
    return usual.count("bra $wb_copy"), usual.count("bra $wb_stop")


@pytest.mark.parametrize("seed", [*range(8), *slowly(8, 80)])
def test_straight_kernels_agree_with_the_interpreter(device, seed):
    source, launch, values = straight(seed)
    print(source)
    assert_agrees_with_interpreter(device, launch, *values)


@pytest.mark.parametrize("seed", [2, 3, *slowly(4, 30)])
def test_wild_kernels_agree_with_the_interpreter(device, seed):
    source, launch, values = generated(seed, is_wild=True)
    print(source)
    if device == "cuda" and any("? x : s" in line for line in faulty_lines(source, launch, values)):
        pytest.skip("where an untraced pointer's overrun lands depends on torch's allocator")
    assert_agrees_with_interpreter(device, launch, *values)


@pytest.mark.parametrize("seed", [30, *slowly(31, 60)])
def test_wild_kernels_end_as_with_a_check_before_each_access(seed, monkeypatch):
    _, launch, values = generated(seed, is_wild=True)
    together = guarded("cpu", launch, values)
    monkeypatch.setattr(checks, "stretches", lambda *_: [])
    assert together == guarded("cpu", launch, values)


def kernel_of(body):
    heading = "__global__ void k(const int* x, int* y, int n) { int t = threadIdx.x;"
    return wb.compile(f"{heading}\n{body}\n}}").k


@pytest.mark.parametrize("length", [0, 1, 3, 4, 10, 11, 12])
@pytest.mark.parametrize("first", [-1, 0, 1])
def test_each_end_of_a_group_is_exact(device, length, first):
    launch = kernel_of("x += n + t;\nint a = x[2];\na += 3 * x[0];\na += 5 * x[3];\ny[t] = a;")[
        1, 8
    ]
    x, y = np.arange(length, dtype=np.int32), np.zeros(8, np.int32)
    assert branches_of(launch) == (1, 0)
    if length:
        reports = assert_agrees_with_interpreter(device, launch, x, y, first)
        assert bool(reports) == (first < 0 or first + 11 > length)
    else:
        assert "null pointer" in guarded(device, launch, (x, y, first))[0][0]


def test_what_a_thread_writes_before_its_fault_stays_written(device):
    launch = kernel_of("y[t] = 1;\natomicAdd(y + 8, 1);\ny[t + 9] = x[t + n];\ny[t + 17] = 3;")[
        1, 8
    ]
    values = np.full(8, 2, np.int32), np.zeros(24, np.int32), 4
    assert branches_of(launch) == (1, 0)
    assert_agrees_with_interpreter(device, launch, *values)
    _, (_, y) = guarded(device, launch, values)
    assert y == [1] * 8 + [8] + [2] * 4 + [0] * 4 + [3] * 4 + [0] * 3


# In each, %2 is the address of s[t] plus n bytes.
ASSEMBLY = {
    "wrapping": "ld.shared.s32 %0, [%2+2147483644]; ld.shared.s32 %1, [%2+-2147483648];",
    "one misaligned": "ld.shared.s32 %0, [%2]; ld.shared.s32 %1, [%2+2];",
    "added twice": "ld.shared.s32 %0, [%2]; { .reg .s32 at; add.s32 at, %2, 4; add.s32 at, at, 4; ld.shared.s32 %1, [at]; }",
    "in braces": "{ .reg .s32 a; ld.shared.s32 a, [%2]; ld.shared.s32 %1, [%2+4]; mov.s32 %0, a; }",
}


@pytest.mark.parametrize(
    ("name", "n", "is_faulty"),
    [
        ("wrapping", 4 - 2**31, False),
        ("wrapping", -(2**31), True),
        ("one misaligned", 0, True),
        ("added twice", 0, True),
        ("in braces", 0, False),
        ("in braces", 4, True),
    ],
)
def test_offsets_that_only_assembly_has(name, n, is_faulty):
    launch = kernel_of(f"""__shared__ int s[9]; s[t] = x[t]; s[8] = 0; __syncthreads(); int a, b;
        unsigned at = __cvta_generic_to_shared(s + t) + n;
        asm volatile("{ASSEMBLY[name]}" : "=r"(a), "=r"(b) : "r"(at));
        y[t] = a + b;""")[1, 8]
    values = np.arange(8, dtype=np.int32), np.zeros(8, np.int32), n
    assert bool(assert_agrees_with_interpreter("cpu", launch, *values)) == is_faulty


@pytest.mark.parametrize(
    "between", ["__syncthreads();", "__syncwarp();", "a += __activemask();", "t = a;"]
)
def test_a_stretch_ends_where_lanes_meet_or_an_address_is_loaded(between):
    first, second = "int a = x[t] + x[t + 1];", "y[0] = a + x[t + 2] + x[t + 3];"
    assert branches_of(kernel_of(first + second)[1, 8]) == (1, 0)
    volatile = f"{first} {between} {second}".replace("x[", "((volatile int*)x)[")
    assert branches_of(kernel_of(volatile)[1, 8]) == (2, 0)


def test_a_tiled_matmul_branches_twice_for_each_tile():
    assert branches_of(wb.compile(TEXTBOOK).tiled_matmul[1, 1]) == (2, 1)


@pytest.mark.parametrize(("block", "short"), [((16, 16), 0), ((16, 16), 5), ((16, 17), 0)])
def test_a_tiled_matmul_that_overruns(device, block, short):
    launch = wb.compile(TEXTBOOK).tiled_matmul[(2, 1), block]
    a, b = np.ones(32 * 32, np.float32), np.ones(32 * 32 - short, np.float32)
    values = a, b, np.zeros_like(a), 32
    reports, _ = guarded(device, launch, values)
    assert reports == interpreted(launch, *values).reports
    assert bool(reports) == bool(short or block[1] > 16)


@pytest.mark.parametrize(("length", "alignment"), [(8, 16), (7, 4)])
def test_shared_arrays_are_declared_aligned_only_if_that_adds_no_padding(length, alignment):
    body = f"__shared__ int a[8], b[{length}]; a[t] = b[t] = t; __syncthreads(); *y = a[n] + b[n];"
    declared = re.findall(r"\.shared \.align (\d+)", plan_of(kernel_of(body)[1, 4]).ptx)
    assert declared == [str(alignment)] * 2
