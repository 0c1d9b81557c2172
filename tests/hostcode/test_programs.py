"""Whole programs: their results, their bugs, and the ways in which they end."""

import itertools
import re
import resource
import subprocess
import sys
import time
import tracemalloc
from functools import partial
from pathlib import Path

import pytest
import torch
from support.programs import PROGRAMS, changed, printed_by, run_program

import workbench as wb
from workbench.hostcode.building.toolchain import find_nvcc
from workbench.hostcode.device import runners
from workbench.runtime.records import SIMULATOR, LaunchRecord

pytestmark = pytest.mark.slow
ADD = (PROGRAMS / "add.cu").read_text()
needs_nvcc = pytest.mark.skipif(not find_nvcc(), reason="needs nvcc")


@pytest.fixture
def run(capsys, tmp_path):
    return partial(run_program, capsys, tmp_path)


def in_main(body, above=""):
    """`above` is line 1, and the body starts on line 3."""
    return f"{above}\nint main(int argc, char** argv) {{\n{body}\n}}\n"


CORRECT = [
    "add",
    "launches",
    "memory",
    "streams",
    "textbook",
    "errors",
    "arguments",
    "pointers",
    "overlap",
    "graph",
    "textures",
    "texture_errors",
]


@pytest.mark.parametrize("name", CORRECT)
def test_a_program_prints_what_it_should(run, device, name):
    text, expected = printed_by(name)
    ran = run(text, device)
    assert (ran.error, ran.out) == (None, expected)
    assert name.endswith(("errors", "arguments")) or "warning" not in ran.notes


@pytest.mark.real_gpu
@pytest.mark.gpu
@needs_nvcc
@pytest.mark.parametrize("name", CORRECT)
def test_nvcc_and_cudas_own_runtime_print_the_same(run, name):
    text, expected = printed_by(name)
    ran = run(text, "cuda", uses_nvcc=True)
    # For a block or grid that is too large CUDA 13 gives the second, and documents the first.
    ours, cudas = (
        own.replace("InvalidConfiguration", "InvalidValue") for own in (expected, ran.out)
    )
    assert ran.error is None
    assert cudas.splitlines() == ours.splitlines()


COPY_BACK = "cudaMemcpy(sum, d_sum, bytes, cudaMemcpyDeviceToHost);"
COPY_B = "cudaMemcpy(d_b, b, bytes, cudaMemcpyHostToDevice);"
# What to change in add.cu, and the one line and the words of the report.
BUGS = {
    "failed launch": ("256, 256>>>", "256, 2048>>>", 21, "at most 1024 threads.*never checked"),
    "empty grid": ("(n + 255) / 256", "n / 1024", 21, "at least 1 block.*never checked"),
    "host pointer": ("(d_a, d_b, d_sum, n)", "(d_a, b, d_sum, n)", 21, "for `b`, a host pointer"),
    "host array": ("(d_a, d_b, d_sum, n)", "(d_a, d_b, sum, n)", 21, "for `sum`, a host pointer"),
    "read on the host": ("sum[1], sum", "d_sum[1], sum", 23, r"d_sum \(from cudaMalloc on line 18\), which is device memory"),
    "direction": (COPY_BACK, COPY_BACK.replace("DeviceToHost", "HostToDevice"), 22, "need cudaMemcpyDeviceToHost"),
    "swapped": (COPY_B, COPY_B.replace("d_b, b", "b, d_b"), 20, "source is device memory"),
    "past a device array": ("(d_b, b, bytes", "(d_b + 1, b, bytes", 20, "4,000 bytes.*d_b.*only 3,996"),
    "past malloc": ("malloc(bytes)", "malloc(bytes - 4)", 19, "the source.*only 3,996"),
    "past new": ("new float[n]", "new float[n - 1]", 20, "the source.*only 3,996"),
    "past a local array": ("float sum[n]", "float sum[n - 1]", 22, "the destination.*only 3,996"),
    "address of the pointer": ("(d_b, b, bytes", "(d_b, &b, bytes", 20, "`&` too many"),
    "launch after free": (COPY_B, f"{COPY_B} cudaFree(d_a);", 21, "d_a.*freed on line 20"),
    "copy after free": (COPY_BACK, f"cudaFree(d_sum); {COPY_BACK} return 0;", 22, "freed on line 22"),
    "freed twice": ("cudaFree(d_b)", "cudaFree(d_a)", 25, "freed on line 24"),
    "free of device memory": ("cudaFree(d_b)", "free(d_b)", 25, "back with cudaFree"),
    "cudaFree of host memory": ("free(a)", "cudaFree(a)", 27, "did not come from CUDA"),
    "never copied": (COPY_B, "", 5, r"reads b\[0\], which has not been given a value.*cudaMemcpy"),
    "never zeroed": ("sum[i] = a", "sum[i] += a", 5, r"reads sum\[0\], which has not been given"),
    "never launched": ("add<<<(n + 255) / 256, 256>>>(d_a, d_b, d_sum, n);", "", 22, "d_sum.*never written"),
    "no brackets": ("<<<(n + 255) / 256, 256>>>", "", 21, "add<<<blocks, threads>>>"),
    "no guard": ("if (i < n) ", "", 5, r"thread 232 of block 3 reads [ab]\[1000\]"),
    "shifted": ("d_b, d_sum, n)", "d_b + 1, d_sum, n)", 5, r"thread 231 of block 3 reads d_b\[1000\]"),
    "race": ("sum[i] = a", "sum[i / 2] = a", 5, "race"),
}  # fmt: skip


@pytest.mark.parametrize("name", BUGS)
def test_a_bug_is_reported_on_its_line(run, device, name):
    old, new, line, words = BUGS[name]
    error = run(changed(ADD, old, new), device).error
    assert isinstance(error, wb.KernelFault) == (line == 5)
    assert re.search(rf"line {line}: .*{words}|{words}.*line {line}: ", str(error), re.DOTALL), (
        error
    )
    assert len(re.findall(r"line \d+: ", str(error))) == 1, error


def test_a_grid_that_is_rounded_down_gets_a_warning(run, device):
    ran = run(changed(ADD, "(n + 255) / 256", "n / 256"), device)
    assert ran.error is None
    assert "line 22: warning: of the 4,000 bytes" in ran.notes
    assert "the last 928 were never written" in ran.notes


def test_a_failure_that_is_checked_is_explained_but_no_error(run, device):
    check = "puts(cudaGetErrorName(cudaGetLastError())); return 0;"
    ran = run(changed(changed(ADD, "256, 256>>>", "256, 2048>>>"), COPY_BACK, check), device)
    assert ran.error is None
    assert ran.out.startswith("cudaErrorInvalid")
    assert "at most 1024 threads" in ran.notes


def test_a_kernels_fault_lasts_and_shows_at_the_next_wait(run, device):
    show = 'printf("%d ", cudaGetLastError()); printf("%d ", cudaDeviceSynchronize()); printf("%d\\n", cudaMalloc(&d_a, 4));'
    ran = run(changed(changed(ADD, "if (i < n) ", ""), COPY_BACK, f"{show} return 0;"), device)
    assert ran.out == "0 700 700\n"
    assert [(found.kind, found.line) for found in ran.error.findings] == [("out-of-bounds", 5)]


SET = "__global__ void set(int* x) { x[threadIdx.x] = 7; }"


@pytest.mark.parametrize("arrays", [1, 20])
def test_managed_memory_is_open_after_each_wait_of_a_loop(run, arrays):
    body = f"""int* x[{arrays}]; for (int*& one : x) cudaMallocManaged(&one, 4);
        for (int i = 0; i < 4; i++) {{
            for (int* one : x) set<<<1, 1>>>(one);
            if (i < 3) cudaDeviceSynchronize();
            if (i < 3) for (int* one : x) printf("%d", *one);
        }}
        return *x[0] != 7;"""
    ran = run(in_main(body, SET))
    assert ran.out == "777" * arrays + "\n"
    assert re.findall(r"line (\d+): error", str(ran.error)) == ["9"]


def test_a_kernels_managed_input_may_be_read_meanwhile(run, device):
    above = "__global__ void copy(int* from, int* to) { *to = *from; }"
    ran = run(
        in_main(
            "int *a, *b; cudaMallocManaged(&a, 4); cudaMallocManaged(&b, 4); copy<<<1, 1>>>(a, b); return *a;",
            above,
        ),
        device,
    )
    assert (ran.error, ran.notes) == (None, "")


def test_host_code_that_uses_a_device_variable_gets_a_warning(run):
    above = "__device__ int count; __constant__ float taps[2]; int shadowed(int count) { return count; }"
    ran = run(in_main("cudaMemcpyToSymbol(taps, &argc, sizeof(taps[0]));\nreturn count;", above))
    assert re.findall(r"line (\d+): warning: host code uses `(\w+)`", ran.notes) == [("4", "count")]


def test_the_heaps_limit_is_fixed_by_the_first_kernel_that_uses_it(run):
    above = "__global__ void k(void** p) { *p = malloc(4); } __global__ void other() {}"
    limit = "cudaDeviceSetLimit(cudaLimitMallocHeapSize, {} << 20);"
    body = f"""void** p; cudaMalloc(&p, 8); other<<<1, 1>>>(); {limit.format(16)} k<<<1, 1>>>(p);
        {limit.format(32)}"""
    error = str(run(in_main(body, above)).error)
    assert error.startswith("line 4: error: this limit can no longer change, since k has run")


def test_a_program_in_a_cell_is_told_that_it_gets_no_input(run):
    assert "gets no input" in run(in_main('scanf("%d", &argc);')).notes


def test_two_allocations_on_a_line_are_not_given_a_wrong_name(run):
    ran = run(in_main("int *a, *b; cudaMalloc(&a, 4); cudaMalloc(&b, 4);\nreturn *b;"))
    assert "uses the memory from cudaMalloc on line 3" in str(ran.error)


def test_one_thread_with_much_to_do_does_not_time_out(run):
    above = "__global__ void fill(int* x, int n) { for (int i = 0; i < n; i++) x[i] = i; }"
    body = "int* x; cudaMalloc(&x, 4 << 18); fill<<<1, 1>>>(x, 1 << 18);"
    with wb.options(timeout=0.05):
        assert run(in_main(body, above)).error is None


def test_a_host_pointer_in_a_struct_matters_only_if_it_is_used(run, device):
    above = "struct Two { int *a, *b; }; __global__ void k(Two two) { *two.b = 1; }"
    ran = run(
        in_main(
            "int h, *d; cudaMalloc(&d, 4);\nk<<<1, 1>>>({&h, d});\nk<<<1, 1>>>({d, &h});", above
        ),
        device,
    )
    assert str(ran.error).startswith("line 5: error: k is given, for `two.b`, a host pointer")


def test_a_host_pointer_in_a_table_is_a_finding(run, device):
    above = "__global__ void k(int** rows) { rows[0][0] = 1; }"
    body = "int h[1], *rows[] = {h}, **d; cudaMalloc(&d, 8); cudaMemcpy(d, rows, 8, cudaMemcpyDefault); k<<<1, 1>>>(d);"
    assert "`rows[0]` is a host pointer" in str(run(in_main(body, above), device).error)


def test_bugs_that_the_optimiser_erases_are_found(run, device):
    above = (
        "__global__ void k(float* y) { float sum; for (int i = 0; i < 3; i++) sum += i; *y = sum; }"
    )
    ran = run(in_main("float* y; cudaMalloc(&y, 4); k<<<1, 1>>>(y);", above), device)
    assert [found.kind for found in ran.error.findings] == ["uninitialized"]


def test_what_a_last_kernel_prints_is_shown_with_a_note(run, device):
    ran = run(in_main("k<<<1, 1>>>();", '__global__ void k() { printf("hi\\n"); }'), device)
    assert (ran.error, ran.out) == (None, "hi\n")
    assert "cudaDeviceSynchronize()" in ran.notes


def test_times_from_the_simulator_are_marked(run):
    assert "an ESTIMATE for a T4" in run(printed_by("streams")[0]).notes
    clocked = in_main(
        "clock(); int* x; cudaMalloc(&x, 8); set<<<1, 2>>>(x); cudaDeviceSynchronize();", SET
    )
    assert "are not GPU times" in run(clocked).notes


TIMED = (PROGRAMS / "timed.cu").read_text()


def test_a_timed_kernel_has_its_effect_once(run, device):
    ran = run(TIMED, device, options=["-DN=64"])
    assert (ran.error, ran.out.split()[:2]) == (None, ["320", "5"])


@pytest.mark.gpu
@pytest.mark.real_gpu
def test_an_output_that_only_tensor_cores_store_to_is_not_called_an_input(run):
    kernel = """#include <mma.h>
        using namespace nvcuda::wmma;
        __global__ void fill(float* out) {
            fragment<accumulator, 16, 16, 16, float> tile;
            fill_fragment(tile, 7.f);
            store_matrix_sync(out, tile, 16, mem_row_major);
        }"""
    body = """float *out, last; cudaMalloc(&out, 1024); fill<<<1, 32>>>(out);
        cudaMemcpy(&last, out + 255, 4, cudaMemcpyDeviceToHost); printf("%g", last);"""
    ran = run(in_main(body, f"#include <cstdio>\n{kernel}"), "cuda")
    assert (ran.error, ran.out, "can only read" in ran.notes) == (None, "7\n", False)


@pytest.mark.gpu
def test_launches_too_large_to_simulate_are_still_checked(run):
    large = changed(changed(ADD, "n = 1000", "n = 1000000"), "float sum[n]", "static float sum[n]")
    ran = run(changed(large, COPY_B, ""), "cuda")
    assert "line 21: warning: add can only read `b`, and d_b" in ran.notes
    ran = run(changed(large, "d_b, d_sum, n)", "d_b + 1, d_sum, n)"), "cuda")
    assert "reads d_b[1000000], but d_b has 1000000 elements" in str(ran.error)
    assert torch.ones(4, device="cuda").sum() == 4


ENDINGS = {
    "null": ("int* p = nullptr;\n*p = 1;", "line 4: .*null pointer"),
    "wild": ("int* p = (int*)0x123456789000;\n*p = 1;", "line 4: .*not its own"),
    "large array": ("float x[100000000];\nx[0] = 1; puts((char*)x);", "stack overflowed"),
    "recursion": ("auto deeper = [](auto self) -> int { return self(self) + 1; }; deeper(deeper);", "stack overflowed"),
    "division": ("\nreturn 1 / (argc - 1) + 7 / (argc - 1);", "line 4: .*by zero"),
    "throw": ("\nthrow 1;", "line 4: .*aborted"),
    "assert": ("\nassert(argc == 2);", r"line 4: .*assert failed"),
    "exit": ("exit(3);", "exit status 3"),
    "killed": ('system("kill -9 $PPID");', "killed"),
    "bad copy": ("int* d; cudaMalloc(&d, 4);\ncudaMemcpy(d, (int*)0x123456789000, 4, cudaMemcpyHostToDevice);", "line 4: .*not its own"),
    "flood": ('for (;;) puts("again and again and again");', "more than 1 MiB"),
    "flood of errors": ('for (;;) fputs("again and again and again", stderr);', "more than 1 MiB"),
    "loop": ("\nfor (;;) argc++;", "line 4: .*still running after 1 s"),
    "sleep": ('system("sleep 1000");', "still running after 1 s"),
    "short sleeps": ('for (;;) { system("sleep 0.01"); puts("awake"); }', "still running after 1 s"),
    "busy child": ('system("while :; do :; done");', "still running after 1 s"),
    "loop of calls": ("\nfor (;;) cudaDeviceSynchronize();", "line 4: .*still running after 1 s"),
}  # fmt: skip


@pytest.mark.parametrize("name", ENDINGS)
def test_a_bad_ending_gets_a_clear_message(run, name):
    body, words = ENDINGS[name]
    ran = run(in_main(f'printf("before"); {body}'), timeout=1 if "1 s" in words else None)
    assert re.search(words, str(ran.error)), ran.error
    assert ran.out.startswith("before") or name in (
        "killed",
        "sleep",
        "large array",
        "flood of errors",
    )
    assert len(ran.out + ran.notes) < 1.1 * 2**20


NOTHING = "__global__ void k() {}"


def test_an_endless_loop_of_launches_is_stopped(run):
    ran = run(in_main("\nwhile (true) k<<<1, 1>>>();", NOTHING), timeout=0.3)
    assert re.search("line 4: .*still running after 0.3 s", str(ran.error))


def test_a_timing_loop_is_not_stopped_however_long_its_launches_take(run, monkeypatch):
    spent = [0]

    def costly(entry, shape, *_):
        spent[0] += 60
        return LaunchRecord(kernel=entry.name, shape=shape, ran_on=SIMULATOR)

    monkeypatch.setattr(runners, "launch", costly)
    for name in ("monotonic", "thread_time"):
        clock = getattr(time, name)
        monkeypatch.setattr(time, name, lambda clock=clock: clock() + spent[0])
    loop = "for (int i = 0; i < 10000; i++) { k<<<1, 1>>>(); cudaDeviceSynchronize(); }"
    assert (run(in_main(loop, NOTHING)).error, spent) == (None, [600_000])


def test_waiting_for_a_core_counts_against_neither_the_compiler_nor_the_program(run, monkeypatch):
    hours, clock = itertools.count(0, 3600), time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: clock() + next(hours))
    ran = run(in_main('while (clock() < CLOCKS_PER_SEC / 5); puts("done");'))
    assert (ran.error, ran.out) == (None, "done\n")


def test_a_loop_sees_each_change_in_its_arguments_and_its_memory(run, device):
    above = "__global__ void add(int* x, int k) { *x += k; }"
    body = """int *a, *b, h[2]; cudaMalloc(&a, 8); cudaMalloc(&b, 8); cudaMemset(a, 0, 8); cudaMemset(b, 0, 8);
        for (int k = 1; k <= 8; k++) { add<<<1, 1>>>(a + (k > 6), k); std::swap(a, b); }
        cudaMemcpy(h, a, 8, cudaMemcpyDeviceToHost); printf("%d %d\\n", h[0], h[1]);
        for (int k = 0; k < 2; k++) { add<<<1, 1>>>(a, 1); cudaFree(a); }"""
    ran = run(in_main(body, above), device)
    assert ran.out == "9 7\n"
    assert re.match("line 6: .*which was freed on line 6", str(ran.error))


def test_checks_after_launches_see_what_only_a_later_launch_does(run, device):
    above = '__global__ void k(int* x, int i) { if (i == 2) printf("two "); if (i == 5) x[9] = 1; }'
    body = """int* x; cudaMalloc(&x, 4);
        for (int i = 0; i < 6; i++) {
            k<<<1, i == 3 ? 2000 : 1>>>(x, i);
            int peeked = cudaPeekAtLastError(), last = cudaGetLastError(), waited = cudaDeviceSynchronize();
            printf("%d,%d,%d ", peeked, last, waited);
        }"""
    ran = run(in_main(body, above), device)
    assert ran.out.split() == ["0,0,0", "0,0,0", "two", "0,0,0", "9,9,0", "0,0,0", "0,0,700"]


def test_a_repeated_wait_still_counts_for_events(run):
    body = """cudaEvent_t a, b; cudaEventCreate(&a); cudaEventCreate(&b); float ms; cudaDeviceSynchronize();
        cudaEventRecord(a); k<<<1, 1>>>(); cudaEventRecord(b); WAIT; cudaEventElapsedTime(&ms, a, b);"""
    for wait in ("cudaDeviceSynchronize()", ""):
        ran = run(in_main(body.replace("WAIT", wait), NOTHING))
        assert ("nothing has waited" in str(ran.error)) == (not wait)


def test_arguments_too_long_to_go_with_their_launch_arrive(run):
    above = (
        'struct Many { int x[300]; }; __global__ void k(Many many) { printf("%d", many.x[299]); }'
    )
    ran = run(in_main("Many m{}; m.x[299] = 7; k<<<1, 1>>>(m); cudaDeviceSynchronize();", above))
    assert (ran.error, ran.out) == (None, "7\n")


def test_host_code_is_optimised_unless_that_is_refused_or_unsafe(run):
    body = '#ifdef __OPTIMIZE__\nputs("optimised");\n#endif'
    assert run(in_main(body)).out == "optimised\n"
    assert run(in_main(body), options=["-O0"]).out == ""
    assert run(in_main(body, "int lacks_return() {}")).out == ""


def test_a_static_managed_variable_is_not_optimised_away(run):
    above = "static __managed__ int x = 1; __global__ void k() { x += 2; }"
    ran = run(in_main('k<<<1, 1>>>(); cudaDeviceSynchronize(); printf("%d", x);', above))
    assert (ran.error, ran.out) == (None, "3\n")


def test_a_program_does_not_inherit_a_lifted_stack_limit(run):
    before = resource.getrlimit(resource.RLIMIT_STACK)
    resource.setrlimit(resource.RLIMIT_STACK, (before[1], before[1]))
    try:
        ran = run(in_main(f"puts(argv[1]); {ENDINGS['recursion'][0]}"), arguments=["$HOME; a"])
    finally:
        resource.setrlimit(resource.RLIMIT_STACK, before)
    assert ran.out == "$HOME; a\n"
    assert "stack overflowed" in str(ran.error)


def test_an_endless_kernel_ends_the_program(run, device):
    above = "__global__ void k(volatile int* x) { while (*x == 0); }"
    ran = run(
        in_main(
            'int* x; cudaMalloc(&x, 4); cudaMemset(x, 0, 4); k<<<1, 1>>>(x); puts("after");', above
        ),
        device,
        timeout=1,
    )
    assert [found.kind for found in ran.error.findings] == ["timeout"]
    assert "--timeout" in str(ran.error)
    assert ran.out == ""


def test_a_loop_that_waits_for_a_faulty_kernel_ends(run):
    body = "int* x; cudaMalloc(&x, 4); for (int h = 0; !h;) { set<<<1, 2>>>(x); cudaMemcpy(&h, x, 4, cudaMemcpyDeviceToHost); }"
    assert "still running" not in str(run(in_main(body, SET)).error)


def test_ctrl_c_ends_the_program(run, press_ctrl_c, tmp_path):
    text = in_main(
        'FILE* file = fopen(argv[1], "w"); fprintf(file, "%d", getpid()); fclose(file); while (argc > 2);',
        "#include <unistd.h>",
    )
    assert run(text, arguments=[str(tmp_path / "pid")]).error is None
    press_ctrl_c(1.5)
    with pytest.raises(KeyboardInterrupt):
        run(text, arguments=[str(tmp_path / "pid"), "wait"])
    assert not Path("/proc", (tmp_path / "pid").read_text()).exists()


def test_host_threads_can_call_cuda(run, device):
    work = 'auto work = [] { int *x, h[2]; cudaMalloc(&x, 8); set<<<1, 2>>>(x); cudaMemcpy(h, x, 8, cudaMemcpyDeviceToHost); printf("%d\\n", h[1]); };'
    ran = run(
        in_main(
            f"{work} std::thread a(work), b(work); a.join(); b.join();", f"#include <thread>\n{SET}"
        ),
        device,
    )
    assert (ran.error, ran.out) == (None, "7\n7\n")


def test_large_copies_arrive_whole(run, device):
    body = """std::vector<int> a(3000001), b(a.size()); std::iota(a.begin(), a.end(), 0);
        int* d; cudaMalloc(&d, 4 * a.size());
        cudaMemcpy(d, a.data(), 4 * a.size(), cudaMemcpyHostToDevice);
        cudaMemcpy(b.data(), d, 4 * a.size(), cudaMemcpyDeviceToHost);
        return a != b;"""
    assert run(in_main(body, "#include <numeric>\n#include <vector>"), device).error is None


def test_copies_and_fills_make_no_copy_of_the_whole(run):
    text = in_main("""size_t n = 64 << 20; char *h = (char*)calloc(n, 1), *a, *b; cudaMalloc(&a, n); cudaMalloc(&b, n);
        cudaMemcpy(a, h, n - 4, cudaMemcpyHostToDevice); cudaMemset(a + n / 2, 1, n / 2);
        cudaMemcpy(b, a, n, cudaMemcpyDeviceToDevice); cudaMemcpy(h, b, n, cudaMemcpyDeviceToHost);
        printf("%d %d", h[0], h[n - 1]);""")
    assert run(text).out == "0 1\n"
    # It sees NumPy's arrays, and not the tensors that hold device memory.
    tracemalloc.start()
    try:
        run(text)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 16 << 20


def test_headers_and_macros_reach_both_sides(run, tmp_path):
    (tmp_path / "kernel.cuh").write_text(
        "#pragma once\n__global__ void k(int* x) {\n    x[threadIdx.x] = VALUE;\n}\ninline void oops(int* x) { *x = VALUE; }\n"
    )
    text = in_main(
        "int* x; cudaMalloc(&x, 4); k<<<1, argc>>>(x); oops(x);", '#include "kernel.cuh"'
    )
    ran = run(text, options=["-D", "VALUE=3", "-arch", "sm_75", "-O2", "-lm"])
    assert str(ran.error).startswith("kernel.cuh, line 5: error: host code uses x")
    assert "kernel.cuh, line 3: thread 1" in str(
        run(text, options=["-DVALUE=3"], arguments=["x"]).error
    )


COMPILE_ERRORS = {
    "semicolon": ("size_t bytes = n * sizeof(float);", "size_t bytes = n * sizeof(float)", 10, "semicolon"),
    "cast": ("(float*)malloc", "malloc", 11, "needs a cast"),
    "no address": ("cudaMalloc(&d_b", "cudaMalloc(d_b", 17, "pointer's address"),
    "two brackets": ("<<<(n + 255) / 256, 256>>>", "<<4, 256>>", 21, "three brackets"),
    "one number": ("(n + 255) / 256, 256>>>", "256>>>", 21, "both numbers"),
    "misspelt": ("add<<<", "addd<<<", 21, "the kernel `add`"),
    "arguments": ("d_sum, n);", "d_sum);", 21, "too few arguments"),
    "no direction": ("b, bytes, cudaMemcpyHostToDevice)", "b, bytes)", 20, "four arguments"),
    "thread in host code": ("a[i] = i,", "a[i] = threadIdx.x,", 14, "only in kernels"),
    "smart quotes": ('"%g %g\\n"', "“%g”", 23, "smart quote"),
    "undefined": ("free(a);", "void gone(); gone();", 27, "never defined"),
    "not a kernel": ("free(a);", "main<<<1, 1>>>();", 27, "`__global__ void main"),
    "samples": ("<stdio.h>", "<helper_cuda.h>", 1, "cuda-samples"),
    "in the kernel": ("a[i] + b[i]", "a[j] + b[i]", 5, "undefined"),
}  # fmt: skip


@pytest.mark.parametrize("name", COMPILE_ERRORS)
def test_a_compile_error_is_on_the_learners_line(run, name):
    old, new, line, words = COMPILE_ERRORS[name]
    error = run(changed(ADD, old, new)).error
    assert isinstance(error, wb.CompileError)
    assert (error.line, words in str(error), "workbench" in str(error)) == (line, True, False), (
        error
    )


def test_host_code_cannot_call_a_device_function(run):
    error = run(in_main("return twice(0);", "__device__ int twice(int x) { return 2 * x; }")).error
    assert "`__host__ __device__`" in str(error)


def test_an_edit_inside_a_kernel_needs_no_host_compile(run, monkeypatch):
    assert run(ADD).error is None
    monkeypatch.setattr("workbench.hostcode.building.toolchain.run_tools", None)
    edited = changed(
        ADD,
        "sum[i] = a[i] + b[i];",
        "{\n// More lines.\n#pragma unroll\nfor (int k = 0; k < 1; k++) sum[i] = a[i];\n}",
    )
    assert run(edited).out == "1 999\n"
    helped = changed(
        edited, "\n\n__global__", "\n/* New. */ __device__ int one() { return 1; }\n  __global__"
    )
    assert run(changed(helped, "= a[i];", "= one();")).out == "1 1\n"
    assert "line 26: error: this copies d_sum" in str(run(changed(edited, "k < 1", "k < 0")).error)


FOREIGN = {
    "cublas_triangular": "cuBLAS",
    "nested": "dynamic parallelism",
}


@pytest.mark.parametrize("name", FOREIGN)
def test_what_needs_nvcc_is_refused_by_name(run, name, monkeypatch):
    monkeypatch.setattr("workbench.hostcode.building.toolchain.find_nvcc", lambda: None)
    error = run(printed_by(name)[0]).error
    assert re.search(f"uses {FOREIGN[name]}.*needs nvcc", str(error)), error


@pytest.mark.real_gpu
@pytest.mark.gpu
@needs_nvcc
@pytest.mark.parametrize("name", FOREIGN)
def test_what_needs_nvcc_goes_to_it(run, name):
    text, expected = printed_by(name)
    ran = run(text, "cuda")
    assert (ran.error, ran.out) == (None, expected)
    assert FOREIGN[name] in ran.notes


@pytest.mark.gpu
@needs_nvcc
def test_nvccs_errors_and_crashes_are_reported_too(run):
    assert run(in_main("\nundefined();"), "cuda", uses_nvcc=True).error.line == 4
    assert "segmentation fault" in str(
        run(in_main("*(volatile int*)8 = 1;"), "cuda", uses_nvcc=True).error
    )


def test_a_header_that_is_never_used_needs_no_nvcc(run):
    assert (
        run(f"#include <cublas_v2.h>\n#include <thrust/device_vector.h>\n{ADD}").out == "3 2997\n"
    )


def test_with_no_compiler_it_says_how_to_get_one(run, monkeypatch):
    monkeypatch.setattr("workbench.hostcode.building.toolchain.find_compiler", lambda: None)
    assert "apt install g++" in str(run(ADD).error)


def test_the_command(tmp_path):
    def command(*words, **how):
        return subprocess.run(
            [sys.executable, "-m", "workbench", "run", *words],
            capture_output=True,
            text=True,
            cwd=tmp_path,
            **how,
        )

    text = in_main(
        'int n; scanf("%d", &n); printf("%d %s %s\\n", n + EXTRA, argv[1], __FILE__); return argc - 2;'
    )
    (tmp_path / "my program.cu").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    done = command("my program.cu", "-c", "-DEXTRA=1", "--", "-x", input="41")
    assert (done.returncode, done.stdout) == (0, "42 -x my_program.cu\n")
    done = command("my program.cu", "-c", "-DEXTRA=1", "a", "b", input="41")
    assert (done.returncode, done.stderr.strip()) == (
        1,
        "error: the program ended with exit status 1",
    )
    (tmp_path / "part.cu").write_text(
        "void picture() { for (int i = 0; i < 2 << 20; i++) putchar(200); }"
    )
    (tmp_path / "whole.cu").write_text(in_main("picture();", "void picture();"))
    with (tmp_path / "picture").open("wb") as file:
        words = [sys.executable, "-m", "workbench", "run", "whole.cu", "part.cu"]
        subprocess.run(words, stdout=file, cwd=tmp_path, check=True)
    assert (tmp_path / "picture").read_bytes() == bytes([200]) * (2 << 20)
    assert command("missing.cu").returncode == 2
    (tmp_path / "kernel.cu").write_text(SET)
    assert "has no main()" in command("kernel.cu").stderr


def test_a_python_without_memfd_create_runs_programs(run, monkeypatch):
    monkeypatch.delattr("os.memfd_create", raising=False)
    ran = run(in_main('int* p; cudaMallocManaged(&p, 4); *p = 41; printf("%d", *p + 1);'))
    assert (ran.error, ran.out.strip()) == (None, "42")
