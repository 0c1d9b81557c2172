"""What happens before what among the host, streams, events and graphs."""

import re
import subprocess
import sys
from functools import partial

import pytest
from support.programs import PROGRAMS, changed, printed_by, run_program

from workbench.hostcode.building.toolchain import find_nvcc
from workbench.views.streams_plot import plot_streams

pytestmark = pytest.mark.slow
OVERLAP, GRAPH = printed_by("overlap")[0], printed_by("graph")[0]
ABOVE = """#include <chrono>
#include <thread>
__global__ void set(int* x) { x[blockIdx.x * blockDim.x + threadIdx.x] = 7; }
__global__ void copy(const int* x, int* y) { y[threadIdx.x] = x[threadIdx.x]; }
__global__ void count(int* x) { atomicAdd(x, 1); } __global__ void count_with_host(int* x) { atomicAdd_system(x, 1); }
__global__ void raise(int* x, volatile int* flag) { *x = 7; __threadfence_system(); *flag = 1; }
__global__ void odd_or_even(int* x, int odd) { x[2 * threadIdx.x + odd] = 7; }
int main() {
    int *x, *y, *pinned, *managed, plain[32]; cudaStream_t a, b, free; cudaEvent_t e, f;
    cudaMalloc(&x, 1 << 20); cudaMalloc(&y, 1 << 20); cudaMemset(x, 0, 1 << 20); cudaDeviceSynchronize();
    cudaMallocHost(&pinned, 1 << 20); cudaMallocManaged(&managed, 1 << 20); cudaEventCreate(&e); cudaEventCreate(&f);
"""
STREAMS = "cudaStreamCreate(&a); cudaStreamCreate(&b); cudaStreamCreateWithFlags(&free, cudaStreamNonBlocking);"
FIRST_LINE = 13
DOWN, UP = "cudaMemcpyDeviceToHost", "cudaMemcpyHostToDevice"


@pytest.fixture
def run(capsys, tmp_path):
    return partial(run_program, capsys, tmp_path)


def program(*lines, streams=STREAMS):
    return "\n".join([ABOVE + streams, *lines, "cudaDeviceSynchronize(); }"])


def errors_of(ran):
    return re.findall(r"line (\d+): error: (.*)", str(ran.error))


# Each has one error: on its last line, about its first. Then words of the message and the hint.
UNORDERED = {
    "two streams": (["set<<<1, 32, 0, a>>>(x);", "copy<<<1, 32, 0, b>>>(x, y);"], "copy in stream 2 reads byte 0 .* in stream 1 may still be writing.*cudaStreamWaitEvent"),
    "a read, then a write": (["copy<<<1, 32, 0, a>>>(x, y);", "cudaMemsetAsync(x + 31, 0, 4, b);"], "writes byte 124 .* may still be reading"),
    "chunks that overlap by one": (["set<<<512, 256, 0, a>>>(x);", "set<<<256, 256, 0, b>>>(x + 512 * 256 - 1);"], "byte 524,284"),
    "a stream that does not block": (["set<<<1, 32, 0, free>>>(x);", f"cudaMemcpy(plain, x, 128, {DOWN});"], "cudaStreamNonBlocking"),
    "a fill that does not wait": (["cudaMemset(x, 0, 128);", "copy<<<1, 32, 0, free>>>(x, y);"], "cudaMemset on line"),
    "an event recorded too soon": (["cudaEventRecord(e, a); set<<<1, 32, 0, a>>>(x);", "cudaStreamWaitEvent(b, e);", "copy<<<1, 32, 0, b>>>(x, y);"], "after line 13"),
    "the wrong stream": ([f"cudaMemcpyAsync(pinned, x, 128, {DOWN}, a);", "cudaStreamSynchronize(b);", "plain[0] = ((volatile int*)pinned)[5];"], "host code uses byte 20 .*cudaStreamSynchronize on that stream"),
    "the wrong event": (["cudaEventRecord(e); set<<<1, 32>>>(managed); cudaEventRecord(f);", "cudaEventSynchronize(e);", 'printf("%d", managed[1]);'], "host code uses byte 4 .*Call cudaDeviceSynchronize"),
    "a source overwritten": ([f"cudaMemcpyAsync(x, pinned, 128, {UP}, a);", 'printf("%d", pinned[0]);', "pinned[1] = 1;"], "overwrites byte 4 .* may still be reading"),
    "a query that is ignored": (["set<<<1, 32, 0, a>>>(managed);", "cudaStreamQuery(a);", 'printf("%d", *managed);'], "host code uses"),
    "freed in another stream": (["copy<<<1, 32, 0, a>>>(x, y);", "cudaFreeAsync(x, b);"], "cudaFreeAsync in stream 2 frees"),
    "an atomic and a copy": (["count<<<1, 32, 0, a>>>(x);", f"cudaMemcpyAsync(pinned, x, 4, {DOWN}, b);"], "may still be writing"),
}  # fmt: skip
ORDERED = {
    "the default stream's turns": "set<<<1, 32, 0, a>>>(x); copy<<<1, 32>>>(x, y); set<<<1, 32, 0, b>>>(y);",
    "an event in the default stream": "set<<<1, 32, 0, a>>>(x); cudaEventRecord(e); copy<<<1, 32, 0, b>>>(x, y);",
    "a chain of events": "set<<<1, 32, 0, a>>>(x); cudaEventRecord(e, a); cudaStreamWaitEvent(b, e); cudaEventRecord(f, b); cudaStreamWaitEvent(free, f); set<<<1, 32, 0, free>>>(x);",
    "through the host": "set<<<1, 32, 0, free>>>(x); cudaStreamSynchronize(free); set<<<1, 32, 0, b>>>(x);",
    "two readers": "copy<<<1, 32, 0, a>>>(x, y); copy<<<1, 32, 0, b>>>(x, y + 32);",
    "atomics": "count<<<1, 32, 0, a>>>(x); count<<<1, 32, 0, b>>>(x);",
    "interleaved elements": "odd_or_even<<<1, 32, 0, a>>>(x, 0); odd_or_even<<<1, 32, 0, b>>>(x, 1);",
    "interleaved rows": "cudaMemset2DAsync(x, 64, 0, 32, 8, a); cudaMemset2DAsync(x + 8, 64, 0, 32, 8, b);",
    "a polled event": "set<<<1, 32, 0, a>>>(managed); cudaEventRecord(e, a); while (cudaEventQuery(e)) {} if (*managed != 7) return 1;",
    "two polled streams": "set<<<1, 32, 0, a>>>(managed); set<<<1, 32, 0, b>>>(pinned); while (cudaStreamQuery(a) | cudaStreamQuery(b)) {} if (*managed != *pinned) return 1;",
    "a polled flag": "raise<<<1, 1, 0, a>>>(managed, pinned); while (!*(volatile int*)pinned) {} if (*managed != 7) return 1;",
    "atomics with the host": "count_with_host<<<128, 256>>>(managed); __sync_fetch_and_add(managed, 1);",
    "the rest of a page": f"cudaMemcpyAsync(pinned, x, 128, {DOWN}, a); pinned[32] = 1;",
    "a file read beside a copy": f'cudaMemcpyAsync(x, pinned, 6000, {UP}, a); if (fread(pinned + 1500, 1, 1 << 16, fopen("/dev/zero", "r")) != 1 << 16) return 1;',
    "a callback": f"cudaMemcpyAsync(pinned, x, 128, {DOWN}, a); cudaLaunchHostFunc(a, [](void* p) {{ ++*(int*)p; }}, pinned);",
    "host threads": "auto work = [](int* own, cudaStream_t s) { for (int k = 0; k < 50; k++) { set<<<1, 32, 0, s>>>(own); cudaStreamSynchronize(s); ++*own; } }; std::thread t(work, managed, a); work(managed + 32, b); t.join();",
    "a destroyed stream": "set<<<1, 32, 0, a>>>(managed); cudaStreamDestroy(a); cudaDeviceSynchronize(); ++*managed;",
}  # fmt: skip


@pytest.mark.parametrize("name", UNORDERED)
def test_uses_that_nothing_orders_name_both_lines(run, device, name):
    lines, words = UNORDERED[name]
    ran = run(program(*lines), device)
    ((line, message),) = errors_of(ran)
    assert int(line) == FIRST_LINE + len(lines) - 1
    assert f" on line {FIRST_LINE} " in message
    assert re.search(words, str(ran.error), re.DOTALL), ran.error


@pytest.mark.parametrize("name", ORDERED)
def test_ordered_uses_pass(run, device, name):
    ran = run(program(ORDERED[name]), device)
    assert (ran.error, ran.notes) == (None, "")


def test_the_middle_of_a_large_launch_gets_a_warning(run, device):
    lines = "set<<<1024, 256>>>(managed);", 'printf("%d", managed[100000]);'
    ran = run(program(*lines, streams=""), device)
    assert ran.error is None
    assert re.search("line 14: warning: host code uses .* set on line 13 may write", ran.notes)


@pytest.mark.parametrize(
    ("text", "old", "new", "lines", "words"),
    [
        (OVERLAP, "cudaStreamWaitEvent(summing, scaled[k]);", "", [30], "sum in stream 1 reads"),
        (OVERLAP, "Synchronize(streams[k])", "Synchronize(streams[0])", [33], "in stream 3"),
        (OVERLAP, "while (cudaStreamQuery(summing) == cudaErrorNotReady) {}", "", [36], "the variable total"),
        (OVERLAP, "(x, first);", "(x, first); cudaMemcpyToSymbolAsync(factor, x, 4, 0, cudaMemcpyDefault, summing);", [25], "the variable factor"),
        (GRAPH, "&copied, built, &added", "&copied, built, &filled", [51], "Nothing in the graph"),
        (GRAPH, "add<<<1, 32, 0, stream>>>(x, 5)", "add<<<1, 32, 0, stream>>>(y, 5)", [28], "add on line 25"),
    ],
    ids=range(6),
)  # fmt: skip
def test_a_bug_in_a_whole_program(run, device, text, old, new, lines, words):
    ran = run(changed(text, old, new), device)
    assert [int(line) for line, _ in errors_of(ran)][: len(lines)] == lines, ran.error
    assert words in str(ran.error)


def test_a_graph_finds_memory_that_was_freed_since(run, device):
    edited = changed(GRAPH, "for (int turn", "cudaFree(y); for (int turn")
    assert re.search(
        "line 25: error: add is given.* freed on line 39", str(run(edited, device).error)
    )


def test_misuse_gives_cudas_codes(run, device):
    text, expected = printed_by("stream_codes")
    assert run(text, device).out == expected


@pytest.mark.real_gpu
@pytest.mark.gpu
@pytest.mark.skipif(not find_nvcc(), reason="needs nvcc")
def test_cudas_own_runtime_gives_those_codes_and_keeps_a_fault(run):
    text, _ = printed_by("stream_codes")
    cudas = run(text, "cuda", uses_nvcc=True, arguments=["200000000", "fault"])
    # An H100 has given either code for this one stray store.
    said = cudas.out.replace("cudaErrorInvalidAddressSpace", "cudaErrorIllegalAddress")
    assert said.splitlines() == run(text, arguments=["0", "fault"]).out.splitlines()


def test_a_reset_does_not_cure_an_illegal_address(run, device):
    lines = run(printed_by("stream_codes")[0], device, arguments=["0", "fault"]).out.splitlines()
    assert lines[-3] == "fault: cudaErrorIllegalAddress"
    assert lines[-1] == "allocate: cudaErrorDevicesUnavailable"


@pytest.mark.parametrize(
    ("before", "is_noted"), [("", True), ("cudaHostRegister(plain, 128, 0);", False)]
)
def test_an_asynchronous_copy_of_pageable_memory_gets_one_note(run, before, is_noted):
    copies = f"for (int k : {{0, 1}}) cudaMemcpyAsync(x, plain, 128, {UP}, a);"
    assert run(program(before, copies)).notes.count("on line 14 is given pageable") == is_noted


@pytest.mark.parametrize("clock", ["std::chrono::steady_clock::now()", "clock()"])
@pytest.mark.parametrize("wait", ["", "cudaDeviceSynchronize();"])
def test_a_clock_that_is_stopped_before_the_wait_gets_a_note(run, clock, wait):
    ran = run(program(f"{clock}; set<<<1, 32>>>(x); {wait}", f"{clock};"))
    assert ("the clock is read on line 14 before" in ran.notes) == (not wait)


def parts(figure, gid):
    return figure.findobj(lambda artist: artist.get_gid() == gid)


def test_the_timeline_has_the_models_times_and_changes_no_result(run, device):
    charts, text = [], changed(OVERLAP, "CHUNK = 2048", "CHUNK = 1 << 16")
    ran = run(text, device, on_chart=charts.append)
    assert (ran.error, ran.out) == (None, "2 6 10 1179642\n")
    (chart,) = charts
    ups, scales, downs, (total,) = (
        [bar for bar in chart.bars if bar.line == line] for line in (24, 25, 27, 30)
    )
    rates = chart.card.rates
    copying = rates.next_launch_seconds + (4 << 16) / rates.pinned_bytes_per_second
    assert ups[2].end - ups[2].start == pytest.approx(copying)
    assert all(a.end <= b.start for a, b in zip(ups + scales, scales + downs, strict=True))
    assert ups[1].end == ups[2].start < downs[1].end
    assert total.after == [scales[2]]
    figure = plot_streams(chart)
    assert re.search(
        f"ESTIMATE for an? {chart.card.name}.*11 operations in .* at once",
        figure.get_suptitle(),
        re.DOTALL,
    )
    assert not parts(figure, "clash")


def test_the_timeline_stretches_brief_work_only_where_it_must(run):
    charts = []
    for nbytes in ("1 << 12", "1 << 26"):
        above = f"void *far, *near; cudaMalloc(&far, {nbytes}); cudaMallocHost(&near, {nbytes});"
        lines = "set<<<1, 32>>>(x);", f"cudaMemcpy(far, near, {nbytes}, {UP});"
        run(program(above, *lines), on_chart=charts.append)
    even, uneven = map(plot_streams, charts)
    assert not parts(even, "stretched")
    _, kernel, copy = charts[1].bars
    assert copy.end - copy.start > 1000 * (kernel.end - kernel.start)
    _, narrow, wide = (box.get_width() for box in parts(uneven, "bar"))
    assert parts(uneven, "stretched")
    assert 20 < narrow < wide / 5


def test_the_timeline_gives_a_kernel_that_faults_no_time(run):
    charts = []
    assert run(program("set<<<1, 32>>>(x - 1);"), on_chart=charts.append).error
    assert [bar.is_estimated for bar in charts[0].bars] == [True, False]
    assert "has no estimate" in plot_streams(charts[0]).get_suptitle()


def test_the_timeline_of_a_program_with_no_work(run):
    charts = []
    run("int main() { cudaDeviceSynchronize(); }", on_chart=charts.append)
    assert "no work" in plot_streams(charts[0]).get_suptitle()


def test_a_host_function_holds_up_only_its_own_stream_in_the_timeline(run):
    charts = []
    lines = (
        "set<<<1, 1, 0, a>>>(x); cudaLaunchHostFunc(a, [](void*) {}, 0);",
        "set<<<1, 1, 0, b>>>(y);",
    )
    run(program(*lines), on_chart=charts.append)
    _, first, function, other = charts[0].bars
    assert other.start < first.end == function.start


def test_the_command_saves_the_timeline(tmp_path):
    path = tmp_path / "streams.png"
    command = ["run", str(PROGRAMS / "overlap.cu"), "--simulate", "--timeline", str(path)]
    subprocess.run([sys.executable, "-m", "workbench", *command], check=True)
    assert path.read_bytes().startswith(b"\x89PNG")


def test_the_timeline_of_a_wrong_program_outlines_both_uses(run):
    charts = []
    assert run(program(*UNORDERED["two streams"][0]), on_chart=charts.append).error
    assert [(a.line, b.line) for a, b in charts[0].clashes] == [(13, 14)]
    assert len(parts(plot_streams(charts[0]), "clash")) == 2
