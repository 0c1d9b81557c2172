from pytest import approx

from support.lesson_runs import steps

FIXES = [
    ("void nonzero_digits", "int rest = x[i];", ""),
    ("void nonzero_digits", "rest /= 10;", ""),
    ("void nonzero_digits", "while (rest > 0)", "for (int rest = x[i]; rest > 0; rest /= 10)"),
    ("inspect(nonzero_digits", "\nreport", "\nprint(report.outputs[1].tolist())\nreport"),
]  # fmt: skip


def active_lanes(run, words):
    return run.numbers(words, r"([\d.]+) of 32 lanes")[0]


def claims(run):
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


def estimates(run):
    assert run.numbers("inspect(halve", r'"blocks of 64" is an estimated ([\d.]+)')[0] > 2
    assert steps(run.ladder("wb.ladder")) == approx([1, 2, 1], rel=0.2)
    run.shows("inspect(striped", '"(32, 8)" is an estimated')
    run.shows("grouped by work", '"grouped by work" is an estimated')
