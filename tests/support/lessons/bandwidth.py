from support.lesson_runs import is_near

FIXES = [
    ("def blend_anywhere", "blend_wide(a, b)", "my_blend(a, b) if a.data_ptr() % 8 or b.data_ptr() % 8 else blend_wide(a, b)"),
]  # fmt: skip


def claims(run):
    assert run.numbers("def my_blend", r"stopwatch, call (\d):") == [1, 2, 3]
    run.shows("def torch_blend", "12 bytes for each", "629 µs")
    run.shows("n: 3 * n", "set by memory")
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


def estimates(run):
    assert run.share_of_ceiling("def torch_blend", "mine", at=0) < 0.2
    assert 0.65 < run.share_of_ceiling("def torch_blend", "mine") < 1
    assert run.share_of_ceiling("def my_series", "series") < 0.25
    run.shows("profile(my_series", "limited by float arithmetic")
    assert run.share("profile(my_series", "memory") < 40
    run.shows("wb.compare(reports", "32 sectors loaded against 256")
    column, narrow, coalesced, pairs, by_torch = run.ladder("wb.ladder")
    assert column > narrow > coalesced
    assert 2 < column / coalesced < 8
    assert is_near(coalesced, pairs) and is_near(pairs, by_torch)
