"""What only a large launch, several cores or generated code can get wrong."""

import gc
import mmap
import os
import re
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
import torch
from support.backends import assert_backends_agree, native, native_launches, natively
from support.generated_kernels import generated

import workbench as wb
from workbench.backends.interpreter.instructions import floats, integers, library, table
from workbench.backends.native import instructions, machine
from workbench.backends.native.binding import LaunchMemory
from workbench.backends.native.instructions import table as native_table
from workbench.backends.native.kernel import support_module
from workbench.backends.native.launching import _Core

MANY = 1 << 22


def kernel_of(body, parameters="int* x, int n", before=""):
    return wb.compile(
        f"{before}__global__ void k({parameters}) {{\n"
        f"int i = blockIdx.x * blockDim.x + threadIdx.x;\n{body}\n}}"
    ).k


def zeros(size, dtype=torch.int32):
    return torch.zeros(size, dtype=dtype)


@pytest.fixture(autouse=True)
def four_cores():
    """Whatever the machine has. Gives the threads that have run blocks."""
    threads, run = set(), _Core.run

    def noting(core):
        threads.add(threading.current_thread())
        run(core)

    with mock.patch.object(os, "sched_getaffinity", lambda _: range(4)), mock.patch.object(_Core, "run", noting):  # fmt: skip
        yield threads


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("x[i + (i == 2345678) * n] = 1;", "writes x[6539982], but x has 4194304"),
        ("*(int*)((char*)(x + i) + (i == 2345678)) = 1;", "misaligned"),
        ("assert(i != 2345678);", "fails `assert(i != 2345678)`"),
        ("if (i == 2345678) __trap();", "trap"),
        ("__shared__ int s[256]; s[threadIdx.x + 256 * (i == 2345678)] = i; x[i] = s[threadIdx.x];", "s[462]"),
        ("if (i == 2345678) while (((volatile int*)x)[i] == 0) {}", "still running"),
        ("if (i == 2345678) __syncthreads(); else { x[i] = 1; __syncthreads(); x[i] += n; }", "barrier"),
    ],
)  # fmt: skip
def test_one_bad_thread_among_millions(statement, words, four_cores):
    run = native(kernel_of(statement)[MANY // 256, 256], zeros(MANY), MANY, timeout=0.2)
    (finding,) = run.findings
    assert words in str(finding)
    assert (finding.line, finding.block) == (3, (2345678 // 256, 0, 0))
    assert finding.thread == (2345678 % 256, 0, 0) or words == "barrier"
    assert len(four_cores) == 4


def test_failures_on_all_cores_add_up_to_one_finding():
    run = native(kernel_of("x[i] = 1;")[MANY // 256, 256], zeros(1000), 0)
    (finding,) = run.findings
    assert (finding.block, finding.thread) == ((3, 0, 0), (232, 0, 0))
    assert f"{MANY - 1000} threads do this" in finding.message
    assert run.values[0].all()


def test_the_outer_of_two_loops_is_blamed():
    body = "while (x[0] >= 0) {\nfor (int k = 0; k < n; k++)\nx[k] |= k;\n__syncthreads(); }"
    (finding,) = assert_backends_agree(kernel_of(body)[1, 1], zeros(50), 50, timeout=0.2).findings
    assert finding.line == 3
    assert "ever become false" in finding.message


def test_a_long_loop_is_not_taken_for_an_endless_one():
    body = "float s = 0;\nfor (long long k = 0; k < n * (long long)n; k++) s = s * 0.5f + 1;\nx[0] = s;"
    (finding,) = native(kernel_of(body)[1, 1], zeros(1), 10**9, timeout=0.1).findings
    assert finding.kind == "timeout"
    assert "ever become false" not in finding.message


@pytest.mark.parametrize("body", ["while (((volatile int*)x)[0] == 0) {}", "while (x[0] == 0) x[i + 1] += n;"])  # fmt: skip
def test_ctrl_c_stops_every_core(body, press_ctrl_c):
    launch, threads = kernel_of(body)[64, 64], threading.active_count()
    launch.raw(zeros(5000) + 1, 1)
    press_ctrl_c(0.3)
    with pytest.raises(
        KeyboardInterrupt, match=r"you stopped k\[64, 64\][^$]*line 3: thread 0 of block 0"
    ):
        launch.raw(zeros(5000), 1)
    assert threading.active_count() <= threads + 1
    launch.raw(zeros(5000) + 1, 1)


@pytest.mark.parametrize(
    "body",
    [
        "while (atomicCAS(x + 1, 0, 1)) {} __threadfence(); ((volatile int*)x)[0]++; __threadfence(); atomicExch(x + 1, 0);",
        "int old = *(volatile int*)x, seen; while ((seen = atomicCAS(x, old, old + 1)) != old) old = seen;",
        "x[2 + atomicAdd(x, 1)] = 1;",
        "atomicInc((unsigned*)x, n);",
    ],
)
def test_no_update_is_lost_between_cores(body, four_cores):
    assert native(kernel_of(body)[2**14, 64], zeros(2**20 + 2), 2**30).values[0][0] == 2**20
    assert len(four_cores) == 4


def test_blocks_that_wait_for_later_ones_are_resident_together():
    body = """if (threadIdx.x == 0) { atomicAdd(x, 1); while (*(volatile int*)x < gridDim.x) {} }
        __syncthreads(); x[i + 1] = *(volatile int*)x;"""
    assert (native(kernel_of(body)[80, 256], zeros(80 * 256 + 1), 0).values[0] == 80).all()


@pytest.mark.parametrize("is_aliased", [False, True])
def test_a_histogram_on_several_cores(is_aliased, four_cores):
    kernel = kernel_of("atomicAdd(&x[bins[i]], 1); if (i == n) x2[300] = 7;", "int* x, int* x2, const int* bins, int n")  # fmt: skip
    bins, x = torch.randint(256, (MANY,), dtype=torch.int32), zeros(301) + 5
    with natively():
        kernel[MANY // 256, 256](x, x if is_aliased else zeros(301), bins, MANY // 2)
    assert torch.equal(x[:256], bins.bincount().int() + 5)
    assert x[300] == (7 if is_aliased else 5)
    assert len(four_cores) == 4


def test_a_check_adds_floats_in_one_order(four_cores, no_gpu):
    kernel = kernel_of("atomicAdd(total, x[i]);", "const float* x, float* total")

    def total(x):
        kernel[len(x) // 256, 256](x, result := torch.zeros(1))
        return result

    def in_order(x):
        return torch.from_numpy(np.add.accumulate(x.float().numpy())[-1:]).to(x.dtype)

    with native_launches() as jobs:
        assert wb.check(total, in_order, torch.rand, sizes=[8 * MANY], rtol=0, atol=0)
    assert jobs
    assert len(four_cores) == 1


def test_printing_comes_in_the_order_of_the_blocks():
    body = 'char own[4] = {(char)(97 + i % 26), 0}; if (i % 4099 == 0) printf("%d %s %.1f\\n", i, own, 0.5);'
    printed = native(kernel_of(body)[MANY // 256, 256], zeros(1), 0).printed
    assert printed == "".join(f"{i} {chr(97 + i % 26)} 0.5\n" for i in range(0, MANY, 4099))


def test_a_flood_of_printing_keeps_its_start():
    kernel = kernel_of('for (int k = 0; k < n; k++) printf("%99d\\n", blockIdx.x);')
    *lines, _, last = native(kernel[MANY // 256, 256], zeros(1), 4).printed.splitlines()
    assert [int(line) for line in lines] == [k // 1024 for k in range(2**20 // 100)]
    assert "the rest is cut" in last


def test_large_local_arrays_in_many_threads():
    body = "int own[100000]; for (int k = 0; k < n; k++) own[k * 999] = i + k; x[i] = own[n / 2 * 999];"
    x, _ = native(kernel_of(body)[1024, 256], zeros(2**18), 4).values
    assert torch.equal(x, torch.arange(2**18).int() + 2)


def test_calls_through_pointers_and_variables():
    before = """struct Shape { virtual __device__ int area(int n) = 0; };
        struct Square : Shape { __device__ int area(int n) { return n * n; } };
        struct Line : Shape { __device__ int area(int n) { return 0; } };
        __device__ int calls;"""
    body = "Square a; Line b; Shape* volatile s = i % 3 ? (Shape*)&a : &b; x[i] = s->area(i); atomicAdd(&calls, 1);"
    kernel = kernel_of(body, before=before)
    x, _ = assert_backends_agree(kernel[2, 48], zeros(96), 0).values
    assert x.tolist() == [i * i * (i % 3 > 0) for i in range(96)]
    kernel[2, 48].raw(x, 0)
    assert kernel.module.calls.get() == 96


def test_a_kept_worker_takes_new_tensors_and_holds_on_to_none():
    launch = kernel_of("x[i] += n;")[1, 32]
    tensors = [zeros(32) for _ in range(3)]
    with natively():
        for n, x in enumerate(tensors):
            launch(x, n)
    assert [x.unique().item() for x in tensors] == [0, 1, 2]
    launch.raw(x := zeros(32), 0)
    gc.disable()
    try:
        gone, x = weakref.ref(x), None
        assert gone() is None
    finally:
        gc.enable()


def test_a_misaligned_host_array_is_updated_on_one_core(four_cores):
    x = np.frombuffer(bytearray(4 * 17), np.int32, 16, 1)
    kernel_of("atomicMax(x + i % 16, i);")[MANY // 256, 256].raw(x, 0)
    assert x.tolist() == list(range(MANY - 16, MANY))
    assert len(four_cores) == 1


def test_native_code_is_kept_in_the_cache():
    kernel_of("x[i] = 12345;")[1, 32].raw(zeros(32), 0)
    with mock.patch.object(machine, "object_code", side_effect=AssertionError("compiled again")):
        kernel_of("x[i] = 12345;")[2, 64].raw(x := zeros(128), 0)
    assert (x == 12345).all()


def test_every_opcode_of_the_interpreter_has_a_definition():
    assert native_table.ANY_TYPE.keys() == table._ANY_TYPE.keys() | {"call"}
    assert instructions.floats.DEFINITIONS.keys() == floats.DEFINITIONS.keys()
    assert instructions.integers.DEFINITIONS.keys() == integers.DEFINITIONS.keys()
    assert instructions.library.FUNCTIONS.keys() == library.FUNCTIONS.keys()


LEFT_TO_THE_INTERPRETER = {
    "recursion": ("__device__ int f(int v) { return v < 2 ? v : f(v - 1) + f(v - 2); }", "x[i] = f(n);", 8),
    "more than 40,000 instructions": (
        "template <int N> __device__ __noinline__ int f(int v) { return v > 99 ? f<N - 1>(v - 1) + f<N - 1>(v - 2) : v; }"
        "template <> __device__ int f<0>(int v) { return v; }",
        "x[i] = f<16>(n);",
        6,
    ),
}  # fmt: skip


@pytest.mark.parametrize("lack", LEFT_TO_THE_INTERPRETER)
def test_what_is_left_to_the_interpreter(lack, capsys, monkeypatch):
    before, body, expected = LEFT_TO_THE_INTERPRETER[lack]
    monkeypatch.setattr("workbench.runtime.simulation.SMALL_LAUNCH", 1)
    with native_launches() as jobs:
        kernel_of(body, before=before)[1, 32](x := zeros(32), 6)
    assert not jobs
    assert (x == expected).all()
    assert f"because of {lack}." in capsys.readouterr().err


def test_a_processor_that_lacks_an_instruction_is_no_crash():
    with (
        mock.patch.object(machine, "imported_symbols", lambda _: {"__no_such_routine"}),
        native_launches() as jobs,
    ):
        kernel_of("x[i] = 7;")[1, 32].raw(x := zeros(32), 0)
    assert not jobs
    assert (x == 7).all()


@pytest.mark.slow
@pytest.mark.parametrize("triple", ["aarch64-unknown-linux-gnu", "x86_64-unknown-linux-gnu"])
def test_code_for_the_plainest_processors_needs_only_the_c_library(triple):
    machine.llvm.initialize_all_targets()
    machine.llvm.initialize_all_asmprinters()
    _, launch, values = generated(1000)
    with mock.patch.object(machine, "_compile", wraps=machine._compile) as compiling:
        launch.raw(*values)
    for text in (str(support_module()[0]), compiling.call_args.args[0]):
        needed = machine.imported_symbols(machine.object_code(text, triple, "", ""))
        assert all(re.match(r"workbench\.|mem(cpy|set)$", name) for name in needed)


def test_casting_const_away_from_read_only_memory_is_a_finding():
    kernel = kernel_of("if (i == n) ((int*)x)[i] = x[0] + 1;", "const int* x, int n")
    x = np.frombuffer(mmap.mmap(-1, 4096, prot=mmap.PROT_READ), np.int32)
    for launch in (kernel[1, 64], kernel[1, 64].raw):
        with pytest.raises(
            wb.KernelFault, match="thread 40 of block 0 writes x, which is read-only"
        ):
            launch(x, 40)


def test_jumps_into_loops_and_through_tables():
    cases = "".join(f"case {k}: v = v * {k + 2} + x[i]; x[i] ^= v; {'break;' * (k % 3 > 0)}" for k in range(12))  # fmt: skip
    body = f"""int v = i, k = 0; if (i % 3 == 1) goto middle;
        for (; k < i % 7 + n; k++) {{ v += x[i]; middle: switch ((v + k) & 15) {{ {cases} }} }}
        __syncthreads(); x[i] += v + __shfl_xor_sync(~0u, k, 5);"""
    assert_backends_agree(kernel_of(body)[2, 96], torch.arange(192).int(), 3)


def test_a_kernel_with_no_loop_cannot_time_out():
    kernel = kernel_of('printf("a"); __syncthreads(); printf("b"); __syncthreads(); x[i] = 1;')
    run = native(kernel[2, 256], zeros(512), 0, timeout=1e-9)
    assert not run.findings
    assert run.values[0].all()


def test_python_threads_can_launch_one_kernel_at_once():
    launch, tensors = kernel_of("x[i] += n;")[512, 256], [zeros(2**17) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: [launch.raw(tensors[n], n) for _ in range(50)], range(4)))
    assert [x.unique().item() for x in tensors] == [0, 50, 100, 150]


def test_a_counted_loop_that_reads_a_flag_is_not_taken_for_waiting():
    body = "for (int k = 0; k < n && !*(volatile int*)x; k++) x[i + 1] += k;"
    with mock.patch.object(LaunchMemory, "add_worker", autospec=True, side_effect=LaunchMemory.add_worker) as added:  # fmt: skip
        run = native(kernel_of(body)[64, 64], zeros(4097), 20_000)
    assert (run.values[0][1:] == sum(range(20_000))).all()
    assert added.call_count == 3
