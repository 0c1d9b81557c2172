from pytest import approx

FIXES = [
    ("starts = ", "starts = lengths.cumsum(0)", "starts = torch.nn.functional.pad(lengths.cumsum(0), (1, 0))"),
    ("void expand_hasty", "if (level[w] == UNSEEN)", "if (atomicCAS(&level[w], UNSEEN, depth + 1) == UNSEEN)"),
    ("void expand_hasty", "level[w] = depth + 1;", ""),
]  # fmt: skip


def claims(run):
    if run.is_solved:
        run.shows("starts = ", "row_start: [0, 2, 2, 5, 6]", "mine: [1005.0, 0.0, 4320.0, 600.0]")
        run.is_clean("starts = ")
        run.shows("def ints", "queue: [3, 4]")
        run.is_clean("def ints")
    else:
        run.shows("starts = ", "mine: [0.0, 4320.0, 600.0,")
        assert run.finding("starts = ", "out-of-bounds", 7).element == "row_start[4]"
        run.shows("def ints", "queue: [3, 3, 4]", "atomicCAS")
        assert run.finding("def ints", "race", 12).element == "level[3]"

    assert run.column("formats = ", "global atomics") == [16 * 1024, 0, 0]
    coo, csr, ell = run.column("formats = ", "sectors loaded")
    assert csr > 4 * coo > 4 * ell
    assert run.numbers("longest=40", r"([\d.]+) of 32 lanes")[0] < 10
    run.shows("wb.profile", "about 1 of a warp's 32 threads")
    assert "the same ones" not in run.text("wb.profile")
    run.shows("by_rows = ", "the lanes of warp 0")
    threads, warps = run.column("by_rows = ", "most accesses in one thread")
    assert threads / warps == approx(30, rel=0.1)
    threads, warps, shares = run.column("splits = ", "most accesses in one thread")
    assert threads > 3 * 1024 and warps > 3 * 32 > 3 * shares
    assert run.column("splits = ", "atomics on one address") == [0, 0, 1024 / 4]

    run.shows("def graph", "[0, 1, 1, 2, 2, 3, -1] after 4 launches", "marked as intended")
    run.is_clean("def graph")
    roads, friends = _lists(run, "def search_queue", "frontiers of roads:", "frontiers of friends:")
    assert (len(roads), max(roads), sum(roads)) == (47, 24, 576)
    assert len(friends) == 5 and friends[1] < 576 / 32 and min(friends[2:4]) > 576 / 4
    queue, _, best, *among_friends = run.numbers("styles = ", r"\d+,\d{3}")
    assert best == queue
    queue, pull, best = among_friends
    assert 2 * best < queue < pull


def _lists(run, words, first, second):
    """The numbers that follow each of two labels."""
    parts = run.text(words).partition(first)[2].split(second)
    return [list(map(int, part.split())) for part in parts]


def estimates(run):
    coo, csr, ell = run.ladder("formats = ")
    assert ell < coo < csr
    _, csr_sectors, ell_sectors = run.column("formats = ", "sectors loaded")
    assert csr / ell < csr_sectors / ell_sectors
    threads, warps = run.ladder("by_rows = ")
    assert threads > 1.3 * warps
    threads, warps, shares = run.ladder("splits = ")
    assert threads > 5 * warps and warps > 1.5 * shares
