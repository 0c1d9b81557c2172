"""Stepping a thread: its lines, its variables, and what it reads and writes."""

import copy
import pickle

import numpy as np
import pytest
import torch

import workbench as wb
from workbench.core.errors import UsageError

LANGUAGE = """\
struct Pair { float a; int b; __device__ float scaled(int k) { return a * k; } };
__device__ float power(float v, int k) {
    float result = 1;
    while (k--) result *= v;
    return result;
}
__device__ __forceinline__ float plus_one(float v) {
    float more = v + 1;
    return more;
}
__global__ void k(const float* x, float* y, int n, Pair given) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    bool is_even = i % 2 == 0, is_first = i == 0;
    float sum = 0, two[2];
    for (int j = 0; j < n; j++) {
        float term = power(x[j], 2);
        sum += term;
    }
    int choice = 5;
    if (is_even)
        choice = 7;
    else
        two[1] = 2;
    two[0] = plus_one(sum);
    Pair pair = {two[0], choice};
    const float* row = x + i;
    constexpr float HALF = 0.5f;
    double wide = -1.5; unsigned big = 0u - 1; long long negative = -5; char small = i;
    __half narrow = __float2half(0.25f);
    y[i] = pair.scaled(2) * HALF + given.b + *row + is_first;
}
"""

TREE = """\
__global__ void tree(const float* x, float* y) {
    __shared__ float s[2][32];
    float* flat = &s[0][0];
    int t = threadIdx.x;
    flat[t] = x[blockIdx.x * 64 + t];
    for (int half = 32; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) flat[t] += flat[t + half];
    }
    if (t == 0) y[blockIdx.x] = s[0][0];
}
"""


@pytest.fixture(scope="module")
def language():
    kernel = wb.compile(LANGUAGE).k
    return wb.debug(kernel[2, 4], torch.arange(1.0, 9), torch.zeros(8), 2, {"a": 1.5, "b": 3})


@pytest.fixture(scope="module")
def tree():
    return wb.debug(wb.compile(TREE).tree[2, 64], torch.arange(128.0), torch.zeros(2))


def on_line(steps, line):
    return [step for step in steps if step.line == line]


def test_a_thread_has_a_step_for_each_line_that_it_runs(square, device):
    x = torch.arange(6.0, device=device)
    run = wb.debug(square[2, 4], x, torch.zeros_like(x), 6)
    inside, spare = run.thread(block=1, thread=1), run.thread(block=1, thread=3)
    assert [step.line for step in inside] == [step.line for step in spare] == [2, 3]
    assert inside[0].variables == {"x": "&x[0]", "y": "&y[0]", "n": 6, "i": 5}
    assert [(a.array, a.index, a.value) for a in inside[1].reads] == [("x", 5, 5.0)] * 2
    assert [(a.array, a.index, a.value) for a in inside[1].writes] == [("y", 5, 25.0)]
    assert spare[1].reads == spare[1].writes == []
    assert run.outputs[1].tolist() == (x * x).tolist()


def test_loops_branches_and_calls_are_followed(language):
    call = [16, 3, 4, 4, 4, 5, 16, 17, 15]
    lines = [step.line for step in language.thread(1, 1)]
    assert lines[:29] == [12, 13, 14, 15, *call, *call, 19, 20, 23, 24, 8, 9, 24]
    assert 21 in [step.line for step in language.thread(1, 0)]


def test_a_loops_variables_change_and_then_leave(language):
    steps = language.thread(0, 1)
    assert [step.variables["sum"] for step in on_line(steps, 17)] == [1, 5]
    assert [step.variables["j"] for step in on_line(steps, 15)] == [0, 1, 2]
    # The second turn does not start with the first one's value.
    assert [step.variables["term"] for step in on_line(steps, 16)] == [None, 1, None, 4]
    assert not {"j", "term", "pair"} & on_line(steps, 19)[0].variables.keys()


def test_a_branch_that_is_not_taken_leaves_its_variable_alone(language):
    assert on_line(language.thread(0, 1), 23)[0].variables["choice"] == 5
    assert on_line(language.thread(0, 2), 21)[0].variables["choice"] == 7


def test_an_early_return_skips_the_last_one():
    source = """__device__ float twice(float v) {
        if (v < 0) return 0;
        return v * 2;
    }
    __global__ void k(float* x) {
        x[threadIdx.x] = twice(x[threadIdx.x]);
    }"""
    run = wb.debug(wb.compile(source).k[1, 2], torch.tensor([-1.0, 1]))
    assert [[step.line for step in run.thread(0, t)] for t in (0, 1)] == [[6, 2, 6], [6, 2, 3, 6]]


def test_a_pointer_is_shown_in_the_elements_of_its_array():
    source = """__global__ void k(float* y) {
        __shared__ float s[8];
        double* wide = (double*)(s + 4);
        y[0] = *wide = 1;
    }"""
    step = wb.debug(wb.compile(source).k[1, 1], torch.zeros(1)).thread()[-1]
    assert step.variables["wide"] == "&s[4]"


def test_device_functions_have_their_own_variables(language):
    steps = language.thread(0, 0)
    returning = on_line(steps, 5)[1]
    assert (returning.function, returning.variables) == ("power", {"v": 2, "k": -1, "result": 4})
    inlined = on_line(steps, 8)[0]
    assert (inlined.function, inlined.variables) == ("plus_one", {"v": 5, "more": 6})
    assert on_line(steps, 1)[0].variables == {"this": "&pair", "k": 2}


def test_every_kind_of_variable_has_its_value(language):
    assert language.thread(1, 2)[-1].variables == {
        **{"x": "&x[0]", "y": "&y[0]", "n": 2, "given": {"a": 1.5, "b": 3}, "i": 6},
        **{"is_even": True, "is_first": False, "sum": 5, "two": [6, None], "choice": 7},
        **{"pair": {"a": 6, "b": 7}, "row": "&x[6]", "HALF": 0.5, "wide": -1.5},
        **{"big": 2**32 - 1, "negative": -5, "small": 6, "narrow": 0.25},
    }


def test_a_value_that_the_compiler_dropped_is_not_shown_as_the_old_one():
    source = """__global__ void k(float* y, int n) {
        float sum = y[0] + y[1];
        y[2] = sum;
        sum /= n;
        y[3] = 1;
        if (false) {
            n = 0;
        }
        sum = 7;
        y[4] = sum + n;
    }"""
    steps = wb.debug(wb.compile(source).k[1, 1], torch.ones(5), 4).thread()
    assert [(step.line, step.variables["sum"]) for step in steps] == [
        *((2, 2), (3, 2), (5, "(optimised away)"), (6, "(optimised away)"), (9, 7), (10, 7))
    ]
    assert steps[-1].variables["n"] == 4


def test_steps_can_be_read_in_any_order(tree):
    forwards = [(step.variables_at(step.time), step.shared) for step in tree.thread(1, 3)]
    steps, order = tree.thread(1, 3), np.random.default_rng(0).permutation(len(forwards))
    assert [(steps[k].variables, steps[k].shared) for k in order] == [forwards[k] for k in order]


def test_shared_memory_is_that_of_the_moment(tree):
    steps, x = tree.thread(1, 0), np.arange(64.0, 128)
    assert steps[0].shared == {"s": [[None] * 32] * 2}
    barriers = [np.ravel(step.shared["s"]) for step in on_line(steps, 7)]
    assert barriers[0].tolist() == x.tolist()
    assert barriers[1][:32].tolist() == (x[:32] + x[32:]).tolist()
    assert [found.label for found in on_line(steps, 8)[0].reads] == ["s[1][0]", "s[0][0]"]
    assert steps[-1].shared["s"][0][0] == x.sum()


def test_shared_scalars_structs_and_unset_cells_are_shown_as_declared():
    source = """struct Best { float value; int at; };
    __global__ void k(float* y) {
        __shared__ int flag;
        __shared__ Best best[2];
        __shared__ float2 pairs[3];
        Best own = {0.5f, 3};
        flag = 1; best[1] = own; pairs[1].y = 2;
        y[0] = pairs[2].x * flag;
    }"""
    run = wb.debug(wb.compile(source).k[1, 1], torch.zeros(1))
    *_, filling, reading = run.thread()
    assert reading.shared == {
        "flag": 1,
        "best": [{"value": None, "at": None}, {"value": 0.5, "at": 3}],
        "pairs": [[None, None], [None, 2], [None, None]],
    }
    assert {repr(found) for found in filling.writes} == {
        *("flag = 1", "best[1].value = 0.5", "best[1].at = 3", "pairs[1][1] = 2")
    }
    assert repr(reading.reads[0]) == "pairs[2][0] = not set"


def test_a_variable_is_seen_across_a_warp_or_a_block(tree):
    step = on_line(tree.thread(0, 40), 5)[0]
    assert step.across("t") == list(range(32, 64))
    assert step.across("t", "block") == list(range(64))
    with pytest.raises(UsageError, match="Did you mean flat"):
        step.across("flta")


def test_a_thread_is_named_by_its_coordinates():
    source = """__global__ void k(int* y) {
        int col = blockIdx.x * 4 + threadIdx.x, row = blockIdx.y * 3 + threadIdx.y;
        y[row * 8 + col] = row;
    }"""
    run = wb.debug(wb.compile(source).k[(2, 2), (4, 3)], torch.zeros(6, 8, dtype=torch.int32))
    step = run.thread(block=(1, 0), thread=(0, 2))[-1]
    assert (step.variables["row"], step.variables["col"]) == (2, 4)
    assert [(found.index, found.label) for found in step.writes] == [(20, "y[2, 4]")]
    for bad in ((4, 0), -1, (0, 0, 0, 0), "0", 1.5):
        with pytest.raises(UsageError, match=r"threads go from 0 to \(3, 2\)"):
            run.thread(thread=bad)
    with pytest.raises(UsageError, match="launch must be from 0 to 0"):
        run.thread(launch=1)


def test_a_later_launch_starts_from_what_was_there_then():
    module = wb.compile("""__device__ int calls;
    __constant__ float scale;
    __global__ void k(float* x) {
        float v = x[0] * scale;
        int number = calls++;
        x[0] = v;
    }""")

    def mine(x):
        for scale in (2, 3):
            module.scale.set(scale)
            module.k[1, 1](x)
            x += 1

    run = wb.debug(mine, torch.ones(1))
    last = [run.thread(launch=number)[-1].variables for number in (1, 0, 1)]
    assert [(found["v"], found["number"]) for found in last] == [(9, 1), (2, 0), (9, 1)]
    assert module.calls.get() == 0


def test_a_block_that_depends_on_others_is_run_with_them():
    source = (
        "__global__ void k(int* next) {\n int mine = atomicAdd(next, 1);\n next[mine + 1] = 1; }"
    )
    run = wb.debug(wb.compile(source).k[3, 2], torch.zeros(7, dtype=torch.int32))
    assert run.thread(2, 1)[-1].variables["mine"] == 5


def test_an_endless_loop_is_cut_short(monkeypatch):
    monkeypatch.setattr("workbench.debugger.recording.MOST_EVENTS", 500)
    source = "__global__ void k(int* x) {\n while (x[0] == 0)\n x[1]++;\n}"
    with wb.options(timeout=0.05):
        run = wb.debug(wb.compile(source).k[1, 1], torch.zeros(2, dtype=torch.int32))
    assert [found.kind for found in run.findings] == ["timeout"]
    assert opened(run.findings[0].debug())[1].line == run.findings[0].line
    assert run.thread().is_cut
    assert 20 < len(run.thread()) < 500
    assert "The recording stops here" in repr(run)


def test_the_text_shows_what_each_line_did(square):
    text = repr(wb.debug(square[1, 4], torch.arange(4.0), torch.zeros(4), 4).thread(0, 3))
    assert [" ".join(row.split()) for row in text.splitlines()] == [
        "Thread 3 of block 0 in square[1, 4], 2 steps:",
        "2 | int i = blockIdx.x * blockDim.x + threadIdx.x;",
        "x = &x[0], y = &y[0], n = 4, i = 3",
        "3 | if (i < n) y[i] = x[i] * x[i];",
        "read x[3] = 3, x[3] = 3",
        "wrote y[3] = 9",
    ]


def test_debug_needs_something_to_call(square):
    with pytest.raises(UsageError, match=r"wb.debug\(square\[4, 256\]"):
        wb.debug(3)
    assert "No kernel was launched" in repr(wb.debug(lambda: None))


def opened(debugger):
    steps = debugger.steps(debugger.stop.launch, debugger.stop.thread)
    return steps, steps[debugger.stop.step(steps)]


OVERRUN = """__global__ void k(float* x, int n) {
    int t = threadIdx.x;
    x[t] += 1;
    for (int j = 0; j < 3; j++)
        x[t + j * n] = j;
}"""


def test_a_fault_opens_where_its_thread_stopped(device):
    kernel = wb.compile(OVERRUN).k
    # On a GPU, the second call takes the fast path.
    kernel[1, 4](torch.zeros(12, device=device), 4)
    with pytest.raises(wb.KernelFault) as raised:
        kernel[1, 4](torch.full((10,), 5.0, device=device), 4)
    debugger = raised.value.findings[0].debug()
    steps, step = opened(debugger)
    assert (steps.thread, step.line, step.variables["j"]) == ((2, 0, 0), 5, 2)
    assert not step.is_finished
    # The simulator can rewind the launch, and a GPU cannot.
    assert steps[1].reads[0].value == (5 if device == "cpu" else 0)
    assert bool(debugger.notes) == (device == "cuda")


def test_a_race_opens_at_the_turn_that_raced():
    source = """__global__ void k(float* y) {
        __shared__ float s[64];
        s[threadIdx.x] = s[32 + threadIdx.x] = 1; __syncthreads();
        float sum = 0;
        for (int j = 0; j < 40; j++)
            sum += s[j];
        if (threadIdx.x == 31) s[7] = 2;
        y[threadIdx.x] = sum;
    }"""
    (race,) = wb.inspect(wb.compile(source).k[1, 32], torch.zeros(32)).findings
    steps, step = opened(race.debug())
    assert (steps.thread, step.line) == (race.thread, race.line)
    assert [found.label for found in (*step.reads, *step.writes)] == ["s[7]"]


def test_a_deadlock_opens_at_the_barrier():
    source = "__global__ void k() {\n if (threadIdx.x < 3)\n __syncthreads();\n else\n __syncthreads();\n}"
    (finding,) = wb.inspect(wb.compile(source).k[1, 64]).findings
    _, step = opened(finding.debug())
    assert step.line == finding.line
    assert not step.is_finished


def test_a_finding_can_still_be_pickled_and_then_says_how_to_debug():
    (finding,) = wb.inspect(wb.compile(OVERRUN).k[1, 4], torch.zeros(10), 4).findings
    for copied in (pickle.loads(pickle.dumps(finding)), copy.deepcopy(finding)):
        assert copied == finding
        with pytest.raises(ValueError, match=r"wb.debug\(function"):
            copied.debug()
