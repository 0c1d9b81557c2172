from support.lesson_runs import is_near, steps

FIXES = [
    ("profile(tiled_by(", "tiled_by(1)", "tiled_by(8)"),
    ("void turn_tile", "128 + 1", "128 + 4"),
]


def claims(run):
    if run.is_solved:
        run.is_clean("inspect(turn_tile")
        run.shows("inspect(turn_tile", "bank conflicts 0")
    else:
        assert "byte 516" in run.finding("inspect(turn_tile", "misaligned", 7).message
    run.shows("one_tile = ", "reads b_tile in 8 passes")
    squares, warp_tiles = run.column("wb.compare", "bank conflicts")
    assert squares > 0 == warp_tiles
    squares, warp_tiles = run.column("wb.compare", "sectors stored")
    assert squares == 2 * warp_tiles
    run.passes("wb.check(launcher(double_buffered)")
    assert len(set(run.column("wb.ladder", "shared loads")[3:])) == 1
    assert run.column("wb.ladder", "bank conflicts")[4:] == [0, 0, 0]
    *_, two_in_a_turn, one_in_a_turn = run.column("wb.ladder", "barriers")
    assert two_in_a_turn == 2 * one_in_a_turn
    assert "Skipped" not in run.text("wb.tune")


def estimates(run):
    first, fills, last = "profile(tiled_by(", "launcher(wide_fills), *", "(double_buffered), *"
    if run.is_solved:
        assert run.share(first, "float arithmetic") > 50
    else:
        run.shows(first, "limited by the requests that shared memory can serve")
    run.shows("launcher(wide_reads), *large", "shared memory can serve", "Bank conflicts", "load4")
    assert 25 < run.share(fills, "latency") < 45
    assert run.share(last, "latency") < run.share(fills, "latency")
    assert 58 < run.share(last, "float arithmetic") < 76
    run.shows(last, "tensor cores")
    reads = run.column("wb.ladder", "shared loads")
    assert steps(reads[:4]) == [4, 2, 4]
    assert steps(run.column("wb.ladder", "load requests")[4:]) == [4, 1]
    times = run.ladder("wb.ladder")
    to_4, to_8, to_wide, to_warps, to_fills, to_buffers = steps(times)
    assert to_4 > 2 * times[2] / times[-1] and is_near(times[2], times[-1])
    assert to_wide < 1 < min(to_8, to_warps, to_buffers) and is_near(to_fills, 1)
    assert 1 < run.gain("finalists", "torch", over="mine") < 2
