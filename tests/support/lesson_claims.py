"""What each lesson's prose says that the learner will see, checked against the lesson's run.

A solved run has each exercise's solution, and each "Fix it" done as FIXES says. Times are in
lesson_estimates.py. Counts that depend on the compiler are left out, except for how they compare.
"""

import re
from itertools import pairwise

import torch
from pytest import approx

from support.lesson_runs import cell_with, text_of

# For each lesson: words that find a cell, the text to replace in it, and the replacement.
FIXES = {
    1: [("void square_unguarded", "y[i] =", "if (i < n) y[i] =")],
    2: [
        ("def my_enlarge", "(2 * rows, 2 * cols), block", "(2 * cols, 2 * rows), block"),
        ("void trim", "(row + 1) * inner_cols", "(row + 1) * cols"),
    ],
    3: [
        ("void average_pairs", "2 * i < n", "2 * i + 1 < n"),
        ("void shift_image", "source >= 0", "col > 0"),
    ],
    4: [("def blend_anywhere", "blend_wide(a, b)", "my_blend(a, b) if a.data_ptr() % 8 or b.data_ptr() % 8 else blend_wide(a, b)")],
    5: [
        ("void nonzero_digits", "int rest = x[i];", ""),
        ("void nonzero_digits", "rest /= 10;", ""),
        ("void nonzero_digits", "while (rest > 0)", "for (int rest = x[i]; rest > 0; rest /= 10)"),
        ("inspect(nonzero_digits", "\nreport", "\nprint(report.outputs[1].tolist())\nreport"),
    ],
    6: [("void pass_left_racy", "y[t] =", "__syncthreads();\n    y[t] =")],
    7: [
        ("void sum_racy", "*total += x[i];", "atomicAdd(total, x[i]);"),
        ("void scale_groups", "if (i >= n) return;", ""),
        ("void scale_groups", "value = x[i];", "value = i < n ? x[i] : 0.0f;"),
        ("void scale_groups", "y[i] =", "if (i < n) y[i] ="),
    ],
    8: [
        ("struct LogSumExp", "return {peak, a", "if (peak == -INFINITY) return identity();\nreturn {peak, a"),
        ("void hasty_product", "if (t >= gap) products[t] = products[t - gap]", "float before = t >= gap ? products[t - gap] : 1.0f;\n__syncthreads();\nproducts[t] = before"),
    ],
    9: [
        ("void to_fahrenheit", "1.8 + 32.0", "1.8f + 32.0f"),
        ("def my_look_up", "256, entries]", "256, entries * table.element_size()]"),
    ],
    10: [("add_and_round[", "seed, offset)", "seed, offset)\n    offset += n")],
    11: [("void snake_backward_kernel", "1 + sin(2 * a * x[i]);", "grad_y[i] * (1 + sin(2 * a * x[i]));")],
    12: [("void rmsprop", "average = square_avg[i]", "average = alpha * square_avg[i]")],
}  # fmt: skip


def first_kernel(run):
    assert "thread 0 of block 1 has i = 3" in text_of(run.outputs)
    run.fails("def square_rounded_down", 1000, "the last 232 were never written")
    stray = "line 4: thread 232 of block 3 reads x[1000]"
    assert (stray in text_of(run.outputs)) != run.is_solved
    timed = "Measured on" if torch.cuda.is_available() else "ESTIMATE for a T4"
    assert timed in text_of(run.outputs)


def indexing(run):
    run.shows('explore("index")', "3 blocks of 8", "4 threads to spare", "1 * 8 + 3 = 11")
    run.shows("record_block[", "[0, 0, 0, 0, 1, 1, 1, 1, 2, 2]", "at most 1024 threads")
    run.shows("label_cells[", "grid: (3, 3)", "50 at work", "22 idle")
    run.passes("def my_enlarge")
    run.shows("def my_enlarge", "every matrix was square")
    if run.is_solved:
        run.passes("torch.randn(n, 3 * n)")
        run.shows("inspect(my_enlarge", "48 at work")
    else:
        run.fails("torch.randn(n, 3 * n)", 2, "never written")
        assert run.findings("torch.randn(n, 3 * n)") == []
        run.shows("inspect(my_enlarge", "enlarge[(1, 3), (4, 4)]", "16 at work", "32 idle")
    if run.is_solved:
        run.passes("def my_trim")
        run.shows("run.explain(", "source = 17", "image[2, 1]")
    else:
        run.fails(
            "def my_trim", 5, "traced back", "should come from image[1, 1]", "read image[0, 7]"
        )
        run.shows("def my_trim", "The elements that result[0, 0] is computed from")
        run.shows("wb.debug(my_trim", "source = 7")
        run.shows("run.explain(", "Thread (0, 1) of block 0", "source = 13", "image[1, 5]")
    run.shows("views = {", "strides (1, 6)", "strides (6, 2)", "strides (0, 1)", "strides (7,)")
    run.shows("my_enlarge(matrix.T)", "needs a contiguous tensor")
    run.shows("copy_line[", "[0.0, 7.0, 14.0, 21.0]", "[9.0, 9.0, 9.0, 9.0]", "[5.0, 10.0, 15.0, 20.0]")  # fmt: skip
    run.shows("label_volume[", "(12, 4, 1)", "position 17: 111")


def guards(run):
    run.shows("clear[3, 4](memory)", "weights: [0.0, 0.0, 1.0, 1.0, 1.0, 1.0]")
    stray = run.finding("clear[3, 4](gradients)", "out-of-bounds", 4)
    assert (stray.element, stray.threads) == ("y[10]", [2])
    run.shows("clear[3, 4](gradients)", "10 elements", "2 threads")
    if run.is_solved:
        run.passes("def my_average_pairs", "def my_shift")
        run.shows("inspect(my_average_pairs", "4 at work", "4 idle")
    else:
        run.fails("def my_average_pairs", 9, "passes at n = 8")
        stray = run.finding("def my_average_pairs", "out-of-bounds", 5)
        assert (stray.element, stray.threads) == ("x[9]", [4])
        run.shows("inspect(my_average_pairs", "4 at work", "3 idle", "1 stopped")
        run.fails("def my_shift", 12, "11 elements of the first column", "[ 5., 6.", "[10., 11.")
        assert run.findings("def my_shift") == []
        assert [found.kind for found in run.findings("%%exercise bug_short_stride")] == ["race"]
    run.shows("shift_three_ways[", "padded [0.0, 0.0", "clamped [1.0, 1.0", "wrapped [5.0, 6.0")
    run.shows("record_turns[", f"thread: {[i % 8 for i in range(20)]}")
    run.shows("def limit_with", "[1, 1]: right", "[3, 7]: right", "[50, 256]: right")
    for heading in ("global load bytes", "global store bytes"):
        assert run.column("wb.ladder", heading) == [4 * 2**19] * 6
    assert run.column("wb.ladder", "most accesses in one thread") == [4096, 512, 64, 8, 4, 2]
    run.shows("show_index[", "-1990967296 2304000000 2304000000", "57032704 57032704 4352000000")


def bandwidth(run):
    run.shows("def my_blend", "12 bytes for each", "629 µs")
    run.shows("timings.roofline()", "set by memory")
    run.shows("def my_series", "set by arithmetic")
    run.shows("profile(my_series", "line 8")
    run.shows('explore("stride")', "256 bytes for the 128")
    assert run.column("wb.compare(reports", "load requests") == [8, 8]
    assert run.column("wb.compare(reports", "sectors loaded") == [256, 32]
    assert len(set(run.column("wb.compare(reports", "instructions"))) == 1
    run.shows("inspect(row_maxima", "12.5%", "line 7 reads x")
    run.passes("def blend_wide")
    if run.is_solved:
        run.is_clean("def blend_anywhere")
    else:
        assert " of a," in run.finding("def blend_anywhere", "misaligned", 9).message
        run.shows("def blend_anywhere", "multiple of 8")
    assert run.column("wb.ladder", "load requests")[:4] == [4096, 4096, 4096, 2048]
    assert run.column("wb.ladder", "sectors loaded")[:4] == [4096 * n for n in (32, 8, 4, 4)]


def active_lanes(run, words):
    return run.numbers(words, r"([\d.]+) of 32 lanes")[0]


def warps(run):
    assert run.column("inspect(halve", "load requests") == [30, 30, 40, 120]
    assert run.column("inspect(halve", "lanes active") == [32, 32, 24, 8]
    instructions = run.column("inspect(halve", "instructions")
    assert [count / instructions[0] for count in instructions] == approx([1, 1, 4 / 3, 4])
    assert 16 <= active_lanes(run, "def in_runs_of") < 22
    assert run.column("wb.ladder", "divergent branches") == [32, 32, 0, 0]
    instructions = run.column("wb.ladder", "instructions")
    assert instructions[0] == instructions[1] == approx(2 * instructions[2], rel=0.05)
    assert run.column("inspect(striped", "divergent branches") == [32, 0]
    assert active_lanes(run, "inspect(uniform_warps") == approx(32 if run.is_solved else 16, abs=2)
    steps = run.numbers("def count_steps")[:32]
    assert (steps[25], steps[26], max(steps)) == (10, 111, 111)
    assert [start for start, count in enumerate(steps, 1) if count > 25] == [27, 31]
    assert active_lanes(run, "inspect(count_steps, one_warp") < 8
    for words in ("grouped by work", "points.sort()"):
        mixed, grouped = run.column(words, "instructions")
        assert grouped < 0.75 * mixed
    run.passes("def my_light")
    if run.is_solved:
        run.is_clean("inspect(nonzero_digits")
        run.shows("inspect(nonzero_digits", "[1, 2, 2, 3]")
    else:
        (stuck,) = run.findings("inspect(nonzero_digits")
        assert (stuck.kind, stuck.threads) == ("timeout", [2])
        assert stuck.line in range(7, 12)  # The clock may stop it anywhere in the loop.
    if "needs CuPy" not in run.text("import cupy"):
        run.shows("def python_collatz", "The same as in CUDA: True", "break;")
        run.passes("def python_light")
        random_points = active_lanes(run, "points.sort()")
        assert active_lanes(run, "def python_light") == approx(random_points, abs=3)
    run.shows("vote[1, 32]", "any 1, all 0, ballot 11111111, 8 ones")
    run.shows("flag_groups[", "[False, True, False, True]")


def shared_memory(run):
    if run.is_solved:
        run.is_clean("passing = ")
        run.shows("passing.show", "8, 0")
    else:
        race = run.finding("passing = ", "race", 6)
        assert (race.element, race.threads) == ("seats[1]", [0, 1])
        run.shows("passing = ", "on line 5", "__syncwarp()")
        run.shows("passing.show", "race on seats[1]")
    run.shows("inspect(sort_eight", "of 10")  # The load, eight steps, and the store.
    run.shows("inspect(tiled_filter", "filter_tiled[3, 8, 40]", "block 1")
    direct, tiled = run.column('"direct": direct_filter', "load requests")
    for_weights = 32 * 2048 // 32
    assert for_weights < tiled < 1.05 * for_weights
    assert run.column('"direct": direct_filter', "shared loads")[1] == approx(direct - for_weights, rel=0.01)  # fmt: skip
    run.shows("inspect(direct_turn", "line 5 writes y", "1,024 bytes for the 128")
    run.passes("def turn_with")
    run.shows("profile(tiled_turn", "line 19", "Bank conflicts")
    run.shows('explore("banks")', "2 passes")
    run.shows("padded_turn = ", "line 19 reads tile in 32 passes", "No conflicts")
    assert run.column("a plain copy", "sectors stored")[:3] == [8 * 2048, 2048, 2048]
    assert run.column("a plain copy", "bank conflicts")[:3] == [0, 31 * 128 * 128 // 32, 0]

    run.fails("slipped = ", 8, "w[0, 1] got as far as w_tile[0][1]")
    assert run.findings("slipped = ") == []
    run.shows("result.debug()", "x_tile[0][1]", "w_tile[1][0]", "x_tile[0][2]", "w_tile[2][0]")

    # The prose promises that the lines are those of the kernel's cell.
    kernel = cell_with(run.notebook, "void linear_tiled").source.splitlines()
    removed = len(kernel) - kernel[::-1].index("        __syncthreads();")
    assert run.finding("hasty = ", "race", removed - 4).element.startswith("x_tile[")
    shown = text_of(cell_with(run.notebook, "hasty = ").outputs)
    quoted = [(int(n), code) for n, code in re.findall(r"^ +(\d+) \| (.*)", shown, re.MULTILINE)]
    assert quoted == [(line, kernel[line - 1]) for line in (removed - 4, removed - 1)]
    run.shows("hasty = ", f"__syncthreads() after line {removed - 1}")

    assert run.column("def tiles_of", "load requests")[:4] == [16384, 2048, 1024, 512]
    assert run.column("def tiles_of", "shared loads")[1:4] == [16384] * 3
    run.shows("def tiles_of", "147,456 (12%)", "8,192 (100%)")


def reductions(run):
    (total,) = run.numbers("inspect(sum_racy", r"total: ([\d.]+)")
    assert (total == 1000) == run.is_solved
    if run.is_solved:
        run.is_clean("inspect(sum_racy")
        run.is_clean("inspect(scale_groups")
    else:
        assert run.finding("inspect(sum_racy", "race", 4).element == "total[0]"
        assert run.finding("inspect(scale_groups", "warp-mask", 8).threads == [32]
    run.passes("def atomic_sum", "check(in_passes(sum_shuffled", "wide_sum = ")
    assert run.column("def climb", "atomics on one address")[0] == 2**16
    run.shows("inspect(tournament", "16, 8, 4, 2, 1")
    run.shows("small = ", "step 2 of 6", "thread 0 reads sums[0] and sums[8]")

    # The rows are the atomic sum, the interleaved, packed and sequential trees, and torch.
    atomic, interleaved, packed, sequential, _ = run.column("trees = {", "instructions")
    assert atomic < sequential <= min(interleaved, packed)
    assert run.column("trees = {", "atomics on one address") == [2**16, 0, 0, 0, 0]
    assert list(map(bool, run.column("trees = {", "bank conflicts"))) == [0, 0, 1, 0, 0]
    _, interleaved, packed, sequential, _ = run.column("trees = {", "divergent branches")
    assert interleaved > 4 * max(packed, sequential)
    assert run.column("inspect(trees[name]", "barriers") == [9, 9]
    interleaved, sequential = run.column("inspect(trees[name]", "lanes active")
    assert interleaved < sequential

    one, _, sixteen, _ = run.column("loops = {", "barriers")
    assert sixteen == approx(one / 16, rel=0.1)
    assert run.column("loops = {", "sectors loaded")[:3] == approx([8192] * 3, rel=0.01)
    assert run.column("shuffled = {", "barriers") == [one, one / 9, sixteen, sixteen / 9, 0]
    for heading in ("instructions", "shared loads"):
        counts = run.column("shuffled = {", heading)
        assert counts[1] < counts[0] and counts[3] < counts[2]
    assert run.column("wide_sum = ", "sectors loaded")[:2] == approx([8192] * 2, rel=0.01)
    narrow, wide, _ = run.column("wide_sum = ", "load requests")
    assert wide == approx(narrow / 4, rel=0.01)
    seen = run.numbers("shuffles[1, 32]")
    assert (seen[1 + 2 :: 33], seen[1 + 30 :: 33]) == ([5, 6, 3], [5, 30, 31])


def general_reductions(run):
    run.passes("def on_rows", "def torch_spread")
    assert run.numbers("def halfway") == [3.75, 2.5]
    variances = r"-?\d+\.\d{4}"
    textbook, exact = (run.numbers("textbook_variance = ", variances)[n::2] for n in (0, 1))
    assert exact == approx([1] * 5, abs=0.01)
    assert textbook[0] == approx(exact[0], abs=1e-3)
    assert all(abs(found - 1) > 0.5 for found in textbook[3:])
    assert run.numbers("'Welford'", variances)[::2] == approx(exact, abs=1e-3)
    run.shows("big, one = ", "+ 1 = 1.0", "big) = 0.0")
    assert torch.cuda.is_available() or len(run.numbers("def my_atomic_sum")) == 1
    assert len(run.numbers("torch.randperm")) > 1
    run.shows("by_columns = ", "fixed: 0 of 64")
    run.shows("by_columns = ", "11.643861770629883")  # The prose promises this on any machine.
    assert run.text("scores.exp() / ").count("nan") == 6
    assert run.numbers("terms / terms") == [0.09, 0.2447, 0.6652] * 3
    products = "[2.0, 2.0, 6.0, 6.0, 12.0, 24.0, 24.0, 72.0]"
    run.shows("inspect(running_product", f"mine: {products}", "8, 0, 8, 0, 8, 0, 8")
    run.shows("inspect(hasty_product", products)
    if run.is_solved:
        run.passes("def large_scores")
        run.is_clean("inspect(hasty_product")
    else:
        run.fails("def large_scores", 127, "NaN", "passes at n = 128, 256 and 1000")
        race = run.finding("inspect(hasty_product", "race", 10)
        assert (race.element, race.threads) == ("products[1]", [1, 2])


def under_the_hood(run):
    ptx = run.text("def ptx_lines")
    assert [ptx.count(name) for name in ("ld.global", "st.global", "fma.rn.f32")] == [2, 1, 1]
    run.shows("def ptx_lines", "ld.param", "%ctaid.x", "mad.lo.s32", "setp", "@%p1 bra", "cvta", "mul.wide", "add.s64")  # fmt: skip
    if "nvdisasm" not in run.text("saxpy.sass"):
        run.shows("saxpy.sass", "S2R", "IMAD", "LDG", "STG", "FFMA", "@P0 EXIT")
    if run.is_solved:
        assert "f64" not in run.text("ptx_lines(to_fahrenheit)")
        assert "double" not in run.text("profile(to_fahrenheit")
        run.passes("def my_look_up")
    else:
        run.shows("profile(to_fahrenheit", "1.8 and 32.0 have no f")
        run.shows("ptx_lines(to_fahrenheit)", "cvt.f64.f32", "fma.rn.f64", "cvt.rn.f32.f64")
        assert run.finding("def my_look_up", "out-of-bounds", 4).element == "nearby[25]"
        run.fails("def my_look_up", 10000, "100 bytes")
    assert run.numbers("kernel.local_bytes", r"(\d+) local bytes") == [16 * 4, 0]
    run.passes("def torch_distances")
    plain, starved = (
        list(map(int, row)) for row in re.findall(r"8 by 8\D+(\d+) (\d+) (\d+)%", run.text("starved = "))
    )  # fmt: skip
    assert plain[0] > 64 and starved[0] <= 32  # Registers.
    assert plain[1] == 0 < starved[1]  # Spilled bytes.
    assert plain[2] < starved[2]  # Occupancy.
    assert run.column("wb.ladder", "flops") == [3 * 128 * 128**2] * 5
    requests = run.column("wb.ladder", "load requests")[:4]
    assert [larger / smaller for larger, smaller in pairwise(requests)] == [2, 2, 2]
    run.shows("timings.roofline()", "set by arithmetic")
    assert "spill" in run.text("profile(contestants")
    run.shows("wb.tune", "Skipped 1 of 6", "each=8, side=32", "registers")
    run.shows("int main()", "y[1] = 3, y[999] = 2997")


def fusion(run):
    assert len(run.numbers("def print_trips", r"reads (\d)")) == 6
    run.shows("def print_trips", "15 trips")
    run.shows("def blend_by_hand", "reads 3, writes 1", "4 trips")
    run.passes("def blend_by_hand", "fused_blend = ")
    differing, _, gap = run.numbers("difference = ")
    assert differing > 0 and gap < 1e-5
    run.shows("fused_blend.source", "PACK", "void formula")
    loaded, stored = (run.column("wb.ladder", f"sectors {verb}") for verb in ("loaded", "stored"))
    assert [(a + b) / (4096 / 8) for a, b in zip(loaded, stored, strict=True)] == [15, 0, 4, 4]
    *_, by_hand, generated = run.column("wb.ladder", "load requests")
    assert generated < by_hand
    first, *same, reseeded = re.findall(r"\[.*?\]", run.text("as it is:"))
    assert same == [first, first] and reseeded != first
    assert run.numbers("add_and_round[", r"mean: ([\d.]+)") == approx([10], abs=1.5)
    values = set(map(int, re.findall(r"\d+", run.text("add_and_round[").partition("occur")[2])))
    assert (10 in values and max(values) < 30) if run.is_solved else values == {0, 100}
    if run.is_solved:
        first, moved_on, again = re.findall(r"\[(.*?)\]", run.text("dropout[1, 32]"))
        assert first == again != moved_on
        assert set(first.split(", ")) == {"0", "2"}
    first, second, third = re.findall(r"\[.*?\]", run.text("drop_and_add = "))
    assert first == third != second
    assert run.numbers("dropped twice", r"\d\.\d{3}") == approx([0.2, 1, 0.04], rel=0.1)


def into_pytorch(run):
    run.passes("def build", "def my_gradients")
    stray = run.finding("edited = ", "out-of-bounds", 6)
    assert (stray.element, stray.threads) == ("x[1000]", [232])
    assert re.findall(r"hasty: (\w+) careful: True", run.text("views = {")) == ["True", "True", "False"]  # fmt: skip
    run.shows("inspect(extension.snake_hasty", "256 at work")
    assert re.findall("gives|raises", run.text("calls = {")) == ["gives"] * 2 + ["raises"] * 2
    run.shows('"extension": ', "extension tensor([1., 1., 1.]")
    run.shows('"lesson::draft"', "no autograd formula")
    run.shows("try_fake(hasty_fake)", "mismatch")
    run.shows("try_fake(snake_fake)", "SUCCESS")
    by_torch, by_operator = re.findall(r"tensor\((\[.*?\])", run.text("opcheck(snake"))
    assert by_torch == by_operator
    for outputs in (cell_with(run.notebook, "opcheck(snake").outputs, run.notebook.cells[-1].outputs):  # fmt: skip
        assert text_of(outputs).count("'SUCCESS'") == 4
    assert run.text("gradcheck(snake") == str(run.is_solved)
    if run.is_solved:
        run.shows("def with_gradient", "passed")
        run.passes("class MySiLU")
    else:
        run.fails("def with_gradient", 1, "results[1]")
        assert run.numbers("def with_gradient", r"(\d+) of 1000")[0] > 990
        run.shows("def with_gradient", "results[0] is right")
        run.shows("def both_kernels", "nothing to time")
        run.fails("class MySiLU", 1, "results[1]")
    run.shows("def saved_by", "torch keeps 2", "operator keeps 1")
    run.shows("bias.grad", "[5., 5., 5.]")
    run.shows("register_hook", "sum() (6, 1)", "sum() (1, 4)", "y.sum() (0, 0)")
    assert run.text("compiled_loss = ") == "True"


def optimizers(run):
    run.shows("buffer = 0.0", "step 100: 10.00")
    run.passes("def my_rmsprop")
    if run.is_solved:
        run.passes("steps=5", "def my_adamw")
    else:
        run.fails("steps=5", 1000, "after step 2")
        run.fails("def my_adamw", 1, "nothing to time")
    assert ("Passed" in text_of(run.notebook.cells[-1].outputs)) == run.is_solved
    assert run.numbers("exp_avg_sq = 0.0", r"corrected ([\d.]+)") == [4] * 5
    run.shows("for kind in", "[-0.0100, -0.0100, -0.0100]", "[-0.0001, -0.0010, -0.0100]")
    run.shows("def our_optimizer", f"{'your kernel' if run.is_solved else 'wb.optim.AdamW'} last loss")  # fmt: skip
    assert 0 < max(run.numbers("def our_optimizer", r"loop (\d\.\de[-+]\d+)")) < 0.01
    assert run.numbers("def chunk_table")[:15] == [0, 0, 8, 0, 8, 16, 0, 16, 20, 1, 0, 8, 1, 8, 11]
    run.shows("scale_all[len(chunks)", "scale_all[5, 8]")
    whole, chunked = run.numbers("busiest = ", r"(\d+) accesses")
    assert whole - 2 * 65536 // 256 == chunked - 2 * 1024 // 256 < 8
    for heading in ("global load bytes", "global store bytes", "instructions"):
        *_, separately, together = run.column('"one launch": ', heading)
        assert separately == together > 0


CLAIMS = dict(
    enumerate(
        [
            first_kernel,
            indexing,
            guards,
            bandwidth,
            warps,
            shared_memory,
            reductions,
            general_reductions,
            under_the_hood,
            fusion,
            into_pytorch,
            optimizers,
        ],
        start=1,
    )
)
