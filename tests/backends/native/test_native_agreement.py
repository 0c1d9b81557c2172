"""Differential tests. The interpreter is the oracle for every value and every finding."""

import math
import os
from functools import partial

import numpy as np
import pytest
import torch
from support import instruction_forms as forms
from support.backends import assert_backends_agree, assert_same_bits, interpreted, native, natively
from support.generated_kernels import generated
from support.kernel_cases import CASES, arguments, assert_right, launch_of
from support.paths import ROOT

import workbench as wb
from workbench.backends.native import machine
from workbench.core.sources import SourceFile
from workbench.core.torch_private import tree_leaves
from workbench.grading.answers import compile_answer
from workbench.grading.cases import Case
from workbench.grading.driving import HostCodeStopped
from workbench.grading.exercises import Exercise

LEFT_TO_THE_INTERPRETER = {"recursion_and_function_pointers"}
EXERCISES = sorted(path.parent for path in (ROOT / "exercises").glob("*/exercise.toml"))
UNARY = "exp exp2 exp10 expm1 log log2 log10 log1p sin cos tan sinpi asin acos atan sinh cosh tanh asinh acosh atanh erf erfc erfinv normcdf lgamma tgamma cbrt rsqrt round j0"  # fmt: skip
BINARY = "pow atan2 hypot fmod remainder"


def slow_after(count, values):
    return [pytest.param(v, marks=[pytest.mark.slow] * (k >= count)) for k, v in enumerate(values)]


@pytest.mark.slow
@pytest.mark.parametrize("alone", [None, range(forms.LANES)], ids=["vectors", "scalars"])
@pytest.mark.parametrize("most_optimised", [0, math.inf], ids=["unoptimised", "optimised"])
def test_every_instruction_form(alone, most_optimised, monkeypatch):
    monkeypatch.setattr(machine, "_MOST_OPTIMISED_TEXT", most_optimised)
    with wb.options(checks="all"):
        expected = forms.run(forms.all_forms())
    with natively():
        found = forms.run(forms.all_forms(), alone=alone)
    report = forms.differences(expected, found, approximately=False)
    assert not report, "\n".join(report)


def test_the_forms_that_tensor_core_kernels_use():
    """Quick, so that the oldest LLVM compiles it too."""
    names = forms.spellings("cvt.rn{.bf16,.bf16x2,.f16x2,.satfinite.e4m3x2}.f32")
    names += ["cvt.f32.bf16", "cvt.rna.tf32.f32", "cvt.rn.f16x2.e5m2x2", "fma.rn.relu.bf16x2"]
    names += ["add.bf16", "max.NaN.f16x2", "setp.lt.bf16", "atom.global.add.noftz.v2.bf16x2"]
    some = [form for form in forms.all_forms() if form.name in names]
    with wb.options(checks="all"):
        expected = forms.run(some)
    with natively():
        report = forms.differences(expected, forms.run(some), approximately=False)
    assert len(expected) == len(names)
    assert not report, "\n".join(report)


@pytest.fixture
def h100():
    with wb.options(target="H100"):
        yield


@pytest.mark.parametrize(
    ("statement", "dtype", "expected"),
    [
        # With no result this looks like a histogram, whose integers each core would count apart.
        ('asm volatile("red.add.noftz.bf16 [%0], %1;" :: "l"(at), "h"((short)0x3F80));', torch.bfloat16, [129, 1, 1, 1]),
        ("atomicAdd((__nv_bfloat162*)at, __floats2bfloat162_rn(1, -1));", torch.bfloat16, [129, -127, 1, 1]),
        ("atomicAdd((float4*)at, make_float4(1, 2, 3, 4));", torch.float32, [129, 257, 385, 513]),
    ],
)  # fmt: skip
def test_newer_atomics_lose_no_update_between_cores(statement, dtype, expected, h100, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(4))
    ctype, rows = "float" if dtype == torch.float32 else "__nv_bfloat16", 2**15
    kernel = wb.compile(f"""#include <cuda_bf16.h>
    __global__ void k({ctype}* x) {{
        // Both lanes of a pair update one row.
        auto at = x + (blockIdx.x * 128 + threadIdx.x / 2) % {rows} * 4;
        {statement}
    }}""").k
    run = native(kernel[rows // 2, 256], torch.ones((rows, 4), dtype=dtype))
    assert run.values[0].tolist() == [expected] * rows


def test_a_vector_atomic_is_checked_as_a_whole(h100):
    kernel = wb.compile("""__global__ void k(float* x) {
        atomicAdd((float4*)x + threadIdx.x, make_float4(1, 1, 1, 1));
    }""").k
    run = assert_backends_agree(kernel[1, 3], torch.zeros(10))
    assert [(found.line, found.thread[0]) for found in run.findings] == [(2, 2)]
    assert run.values[0].tolist() == [1] * 8 + [0] * 2


def test_xorsign_sees_the_sign_of_the_gpus_nan(h100):
    kernel = wb.compile("""__global__ void k(float* x) {
        asm("max.xorsign.abs.f32 %0, %1, %2;" : "=f"(x[0]) : "f"(x[1] - x[2]), "f"(x[3]));
    }""").k
    run = assert_backends_agree(kernel[1, 1], torch.tensor([0, math.inf, math.inf, 3]))
    assert run.values[0][0] == 3


@pytest.mark.slow
@pytest.mark.parametrize(("ctype", "dtype", "suffix"), [("float", np.float32, "f"), ("double", np.float64, "")])  # fmt: skip
def test_the_maths_library(ctype, dtype, suffix):
    calls = [f"{name}{suffix}(a)" for name in UNARY.split()]
    calls += [f"{name}{suffix}(a, b)" for name in BINARY.split()]
    body = "".join(f"y[{512 * k} + i] = {call};\n" for k, call in enumerate(calls))
    kernel = wb.compile(f"""__global__ void k({ctype}* x, {ctype}* y) {{
        int i = blockIdx.x * 256 + threadIdx.x; {ctype} a = x[i], b = x[511 - i]; {body} }}""").k
    random = np.random.default_rng(0)
    x = (random.standard_normal(512) * 10.0 ** random.integers(-3, 8, 512)).astype(dtype)
    x[:5] = 0, -0.0, np.inf, -np.inf, np.nan
    runs = (
        run(kernel[2, 256], x, np.zeros(512 * len(calls), dtype)) for run in (native, interpreted)
    )
    ours, theirs = (run.values[1] for run in runs)
    np.testing.assert_array_equal(ours, theirs)
    assert np.isfinite(ours).mean() > 0.7


@pytest.mark.parametrize("name", slow_after(12, sorted(CASES.keys() - LEFT_TO_THE_INTERPRETER)))
def test_every_case(name):
    launch, finding = launch_of(name), CASES[name].get("finding")
    timeout = 0.1 if finding == "timeout" else 10
    if interpreted(launch, *arguments(name), timeout=timeout).is_defined:
        ours = assert_backends_agree(launch, *arguments(name), timeout=timeout)
    else:
        ours = native(launch, *arguments(name), timeout=timeout)
    if not finding:
        assert_right(name, ours.values)


@pytest.mark.slow
@pytest.mark.parametrize("folder", EXERCISES, ids=lambda folder: folder.name)
def test_every_kernel_of_an_exercise(folder):
    exercise, compared = Exercise(folder), 0
    case = Case(exercise, exercise.settings.sizes.counted, 0, 0)
    for path in [folder / "solution.cu", *sorted(folder.glob("*/*.cu"))]:
        try:
            answer = compile_answer(exercise, SourceFile("", path.read_text()))
            launch = partial(answer.run, case)
            theirs = interpreted(
                launch, case.arguments, timeout=0.5 if "wrong" in path.parts else 10
            )
        except (wb.CompileError, wb.LaunchError, HostCodeStopped):
            continue
        ours = native(launch, case.arguments, timeout=0.5)
        if not (theirs.is_defined and theirs.has_one_result):
            continue
        compared += 1
        assert ours.reports == theirs.reports, path
        if "atomic" not in path.read_text():
            assert_same_bits(ours, theirs)
        elif "wrong" not in path.parts and exercise.settings.own_comparison:
            # Another order of atomics may give another of the right answers.
            assert case.first_problem(ours.values[0], None) is None, path
        elif "wrong" not in path.parts:  # Atomics come in another order.
            for a, b in zip(tree_leaves(ours.values), tree_leaves(theirs.values), strict=True):
                torch.testing.assert_close(a, b, rtol=1e-4, atol=1e-3, equal_nan=True)
    assert compared >= 2


@pytest.mark.parametrize("seed", slow_after(4, [*range(50), 94]))
def test_generated_kernels(seed):
    source, launch, values = generated(seed)
    print(source)
    assert_backends_agree(launch, *values)


@pytest.mark.parametrize("seed", slow_after(2, range(50, 70)))
def test_generated_kernels_that_llvm_does_not_optimise(seed, monkeypatch):
    monkeypatch.setattr(machine, "_MOST_OPTIMISED_TEXT", 0)
    _, launch, values = generated(seed, is_wild=seed % 2 == 1)
    assert_backends_agree(launch, *values)


@pytest.mark.parametrize("seed", slow_after(4, range(50)))
def test_generated_kernels_with_wild_addresses(seed):
    source, launch, values = generated(seed, is_wild=True)
    print(source)
    assert_backends_agree(launch, *values)


def test_an_index_that_wraps_within_a_warp():
    kernel = wb.compile("""__global__ void k(const char* x, char* y, unsigned u, int s) {
        y[threadIdx.x] = (x - 4294967280ll)[threadIdx.x + u];
        y[threadIdx.x + 32] = (x - 2147483640ll)[(int)(threadIdx.x + s)];
    }""").k
    x = np.arange(64, dtype=np.int8)
    run = assert_backends_agree(kernel[1, 32], x, np.zeros(64, np.int8), 2**32 - 16, 2**31 - 8)
    assert [(found.line, found.thread[0]) for found in run.findings] == [(2, 16), (3, 8)]
