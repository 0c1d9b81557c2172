from pytest import approx

from support.lesson_runs import is_near, steps

FIXES = [
    ("void average_pairs", "2 * i < n", "2 * i + 1 < n"),
    ("void shift_image", "source >= 0", "col > 0"),
]  # fmt: skip


def claims(run):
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


def estimates(run):
    *grids, thread_for_each = run.ladder("wb.ladder")
    to_8, to_64, to_512, to_1024 = steps(grids)
    assert to_8 == approx(8, rel=0.1)
    assert to_64 > 3 and to_512 > 1  # At 64, each of the 40 SMs has a block.
    assert to_1024 == approx(1, abs=0.1)
    assert is_near(thread_for_each, min(grids))
