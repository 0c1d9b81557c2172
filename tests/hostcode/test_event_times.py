"""With no GPU, events give the timing model's times."""

import math
from functools import partial

import numpy as np
import pytest
from support.programs import PROGRAMS, run_program

import workbench as wb
from workbench.analysis.timing.estimates import total_seconds
from workbench.core.target import CARDS
from workbench.hostcode.building.nvcc_discovery import find_matching_nvcc
from workbench.hostcode.device import launch_costs

pytestmark = pytest.mark.slow
T4 = CARDS["T4"]
ABOVE = """#include <cstdio>
#include <unistd.h>
__global__ void add(float* x, int k) { x[threadIdx.x] += k; }
__global__ void churn(float* x, int turns) { float v = *x; for (int k = 0; k < turns; k++) v = v * v + 1; x[1] = v; }
__global__ void follow(float* x) { float v = 0; for (int k = 0; k < *(int*)x; k++) v = v * v + 1; x[1] = v; }
__global__ void nothing() {}
cudaEvent_t start, stop;
void show() { float ms; cudaEventSynchronize(start); cudaEventSynchronize(stop); cudaEventElapsedTime(&ms, start, stop); printf("%.9g\\n", ms / 1e3); }
#define TIME(...) { cudaEventRecord(start); __VA_ARGS__; cudaEventRecord(stop); show(); }
int main() {
    float* x; cudaMalloc(&x, 1 << 20); cudaMemset(x, 0, 1 << 20); cudaEventCreate(&start); cudaEventCreate(&stop);
    cudaStream_t a, b; cudaStreamCreate(&a); cudaStreamCreateWithFlags(&b, cudaStreamNonBlocking); cudaDeviceSynchronize();
"""
LINE = 13


@pytest.fixture
def run(capsys, tmp_path):
    return partial(run_program, capsys, tmp_path)


@pytest.fixture
def timed(run):
    """Gives the seconds that the body prints, and the notes."""

    def timed(body, above=""):
        ran = run(f"{above}{ABOVE}{body} }}")
        assert ran.error is None, ran.error
        return [float(word) for word in ran.out.split()], ran.notes

    return timed


@pytest.fixture
def estimates(monkeypatch):
    made, price = [], launch_costs.kernel_cost
    monkeypatch.setattr(launch_costs, "kernel_cost", lambda one: made.append(one) or price(one))
    return made


def test_copies_kernels_and_streams_compare_as_on_a_gpu(run):
    card, nbytes = CARDS["H100"], 4 << 22
    with wb.options(target=card.name):
        ran = run(
            (PROGRAMS / "event_times.cu").read_text(), options=["-DREPEATS=1", "-DTURNS=1000"]
        )
    assert ran.error is None
    assert ran.notes.count("an ESTIMATE for an H100.") == 1
    rows = (line.split(": ") for line in ran.out.splitlines())
    times, rates = {name: float(taken) / 1e6 for name, taken in rows}, card.rates
    for name, rate in {
        "pageable up": rates.pageable_bytes_per_second,
        "pageable down": rates.pageable_bytes_per_second,
        "pinned up": rates.pinned_bytes_per_second,
        "up and down": rates.pinned_bytes_per_second,
        "two up": rates.pinned_bytes_per_second / 2,
        "fill": rates.dram_bytes_per_second,
        "within the card": rates.dram_bytes_per_second / 2,
    }.items():
        assert times[name] == pytest.approx(rates.launch_seconds + nbytes / rate, rel=0.01), name
    assert times["strided"] > 1.25 * times["in a row"]
    gains = {
        work: times[f"{work} in one stream"] / times[f"{work} in four"]
        for work in ("pipeline", "pageable pipeline", "large kernels", "small kernels")
    }
    assert 1.5 < gains["pipeline"] < 3
    assert 3.5 < gains["small kernels"] <= 4
    assert [gains["pageable pipeline"], gains["large kernels"]] == pytest.approx([1, 1], rel=0.02)
    saved = times["100 tiny kernels"] - times["a graph of those"]
    assert saved == pytest.approx(99 * (rates.next_launch_seconds - rates.graph_node_seconds), 0.01)


def test_events_give_the_models_total_whatever_the_host_does(timed, estimates):
    three = "for (int k = 0; k < 3; k++) { churn<<<1, 1>>>(x, 500); usleep(PAUSE); }"
    pauses = (three.replace("PAUSE", pause) for pause in ("0", "20000"))
    times, notes = timed("churn<<<1, 1>>>(x, 9);" + "".join(f"TIME({one})" for one in pauses))
    assert times == pytest.approx([total_seconds(estimates[:1] * 3)] * 2)
    assert notes.count("Note:") == notes.count("an ESTIMATE for a T4, not checked on one") == 1


def test_an_empty_kernel_takes_about_a_launch(timed):
    (seconds,), _ = timed("TIME(nothing<<<1, 1>>>())")
    assert seconds == pytest.approx(T4.rates.launch_seconds, rel=0.1)


def test_events_around_the_hosts_own_code_say_that_it_has_no_time(timed):
    times, notes = timed("TIME(usleep(1000))")
    assert times == [0]
    assert "host's own code" in notes


def test_an_event_comes_after_what_its_stream_has_waited_for_and_no_more(timed):
    begin = "cudaEventRecord(start, b); churn<<<1, 1, 0, a>>>(x, 9000); cudaEventRecord(e, a);"
    end = "cudaEventRecord(stop, b); show(); cudaDeviceSynchronize();"
    between = (
        "",
        "cudaStreamWaitEvent(b, e);",
        "cudaStreamSynchronize(a);",
        "cudaLaunchHostFunc(a, [](void*) {}, 0);",
        "cudaLaunchHostFunc(a, [](void*) {}, 0); cudaStreamWaitEvent(b, e);",
    )
    made = "cudaEvent_t e; cudaEventCreateWithFlags(&e, cudaEventDisableTiming);"
    times, _ = timed(made + "".join(begin + one + end for one in between))
    assert [seconds > 20e-6 for seconds in times] == [False, True, True, False, True]


def test_a_launch_with_no_estimate_gets_no_time(timed):
    body = """churn<<<1, 1, 0, a>>>(x, 9000);
        cudaEventRecord(start, b); cudaEventRecord(stop, a); show(); TIME(add<<<1, 1>>>(x, 1))"""
    (across, after), notes = timed(body)
    assert math.isnan(across)
    assert after > 0
    assert f"no estimate, such as churn on line {LINE}" in notes
    assert "before the first cudaEventRecord" in notes


def test_nothing_is_estimated_where_no_time_can_be_seen(timed, estimates):
    ended = "cudaEventRecord(start); cudaEventDestroy(start); cudaEventDestroy(stop);"
    timed(f"add<<<1, 1>>>(x, 1); {ended} add<<<1, 1>>>(x, 2);")
    assert not estimates


@pytest.mark.parametrize(("number", "most"), [("1", 1), ("k % 3", 3), ("k", 25)])
def test_a_loop_reuses_its_estimates(timed, estimates, number, most):
    (seconds,), _ = timed(f"TIME(for (int k = 0; k < 3000; k++) add<<<1, 32>>>(x, {number}))")
    assert len(estimates) <= most
    assert seconds == pytest.approx(total_seconds(estimates[:1] * 3000))


def test_a_sweep_is_followed_even_after_a_steady_start(timed):
    times, _ = timed(
        "for (int k = -20; k < 4; k++) TIME(churn<<<1, 1>>>(x, k < 0 ? k : 1000 << k))"
    )
    assert np.diff(times[-4:])[1:] / np.diff(times[-4:])[:-1] == pytest.approx([2, 2], rel=0.05)


def test_new_data_gets_a_new_estimate(timed):
    copy = "cudaMemcpy(x, &turns, 4, cudaMemcpyHostToDevice);"
    (few, many), _ = timed(f"for (int turns : {{9, 9000}}) {{ {copy} TIME(follow<<<1, 1>>>(x)) }}")
    assert many > 3 * few


def test_a_long_loop_whose_launches_vary_says_that_it_is_averaged(timed, estimates):
    _, notes = timed("TIME(for (int k = 0; k < 100; k++) churn<<<1, 1>>>(x, k % 2 * 400 + k))")
    assert len(estimates) == 64
    assert "their mean" in notes


def test_a_graph_that_is_launched_again_and_again_keeps_its_order(timed):
    body = """cudaGraph_t graph; cudaGraphExec_t made; cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal);
        churn<<<1, 1, 0, a>>>(x, 900); add<<<1, 1, 0, a>>>(x, 1);
        cudaStreamEndCapture(a, &graph); cudaGraphInstantiate(&made, graph, 0, 0, 0);
        for (int n : {1000, 2000}) TIME(for (int k = 0; k < n; k++) cudaGraphLaunch(made, a))"""
    (once, twice), _ = timed(body)
    assert twice == pytest.approx(2 * once, rel=0.01)


def test_managed_memory_gets_a_note(timed):
    _, notes = timed("float* m; cudaMallocManaged(&m, 4); *m = 0; TIME(add<<<1, 1>>>(m, 1))")
    assert "on the card already" in notes


def test_the_hosts_memory_is_never_as_fast_as_the_cards(timed):
    body = """float *p, *q, *flag; cudaMallocHost(&p, 1 << 20); cudaMallocHost(&q, 1 << 20); cudaMallocHost(&flag, 4); *flag = 0;
        TIME(cudaMemset(p, 0, 1 << 20)) TIME(add<<<1, 1>>>(flag, 1))
        TIME(cudaMemcpy(q, p, 1 << 20, cudaMemcpyHostToHost)) TIME(add<<<1, 1024>>>(p, 1))
        static char from[4096], to[4096]; TIME(cudaMemcpy(to, from, 4096, cudaMemcpyHostToHost))"""
    (fill, flag, copy, zero_copy, pageable), notes = timed(body)
    assert math.isnan(pageable)
    assert fill > (1 << 20) / T4.rates.pinned_bytes_per_second > flag
    assert math.isnan(copy) and "copies within the host's memory" in notes
    assert math.isnan(zero_copy) and "uses the host's pinned memory" in notes


def test_a_kernel_that_waits_for_a_clock_gets_no_time(timed):
    above = """__global__ void spin() { for (long long first = clock64(); clock64() - first < 100000;); }
        __global__ void nap() { __nanosleep(1000000); }\n"""
    body = "TIME(spin<<<1, 1>>>()) TIME(nap<<<1, 1>>>()) TIME(add<<<1, 1>>>(x, 1))"
    times, notes = timed(body, above)
    assert list(map(math.isnan, times)) == [True, True, False]
    assert "reads a clock or sleeps" in notes


def test_a_barrier_that_sleeps_as_it_polls_is_estimated(timed):
    above = """#include <cuda/barrier>
        __global__ void meet() {
            __shared__ cuda::barrier<cuda::thread_scope_block> all;
            if (!threadIdx.x) init(&all, blockDim.x);
            __syncthreads(); all.arrive_and_wait();
        }\n"""
    (seconds,), _ = timed("TIME(meet<<<1, 32>>>())", above)
    assert seconds > 0


def test_cublas_is_an_ideal_kernel(timed):
    body = """cublasHandle_t h; cublasCreate(&h); float *c, one = 1, zero = 0; cudaMalloc(&c, 1 << 20);
        TIME(cublasSgemm(h, CUBLAS_OP_N, CUBLAS_OP_N, 512, 512, 512, &one, x, 512, x, 512, &zero, c, 512))
        TIME(cublasSaxpy(h, 1 << 18, &one, x, 1, c, 1))"""
    times, notes = timed(body, "#include <cublas_v2.h>\n")
    product, axpy = (seconds - T4.rates.launch_seconds for seconds in times)
    assert product == pytest.approx(2 * 512**3 / T4.flops, rel=0.05)
    assert axpy == pytest.approx((3 << 20) / T4.rates.dram_bytes_per_second)
    assert "ideal kernel" in notes


@pytest.mark.skipif(not find_matching_nvcc(), reason="needs nvcc")
def test_thrusts_kernels_are_estimated(timed):
    above = "".join(
        f"#include <thrust/{name}.h>\n" for name in ("execution_policy", "reduce", "scan")
    )
    body = """float* y; cudaMalloc(&y, 1 << 24); cudaMemset(y, 0, 1 << 24);
        TIME(thrust::reduce(thrust::device, y, y + (1 << 22)))
        TIME(thrust::inclusive_scan(thrust::device, y, y + (1 << 14), y))"""
    (seconds, scan), _ = timed(body, above)
    assert scan > 0
    assert 1 < seconds / ((1 << 24) / T4.bytes_per_second) < 3


def test_an_extensions_events_give_no_time(capsys):
    if wb.device.type != "cpu":
        pytest.skip("with a GPU they are measured")
    source = """__global__ void nothing() {}
        double timed() {
            cudaEvent_t a, b; float ms; cudaEventCreate(&a); cudaEventCreate(&b); cudaEventRecord(a);
            nothing<<<1, 1>>>(); cudaEventRecord(b); cudaEventSynchronize(b); cudaEventElapsedTime(&ms, a, b);
            return ms;
        }"""
    module = wb.load_inline("timed", "double timed();", source, functions=["timed"])
    assert math.isnan(module.timed())
    assert "wb.bench" in capsys.readouterr().err
