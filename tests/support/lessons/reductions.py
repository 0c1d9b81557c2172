from pytest import approx

from support.lesson_runs import is_near, steps

FIXES = [
    ("void sum_plain", "*total += x[i];", "atomicAdd(total, x[i]);"),
    ("void scale_groups", "if (i >= n) return;", ""),
    ("void scale_groups", "value = x[i];", "value = i < n ? x[i] : 0.0f;"),
    ("void scale_groups", "y[i] =", "if (i < n) y[i] ="),
]  # fmt: skip


def claims(run):
    (total,) = run.numbers("inspect(sum_plain", r"total: ([\d.]+)")
    assert (total == 1000) == run.is_solved
    if run.is_solved:
        run.is_clean("inspect(sum_plain")
        run.is_clean("inspect(scale_groups")
    else:
        assert run.finding("inspect(sum_plain", "race", 4).element == "total[0]"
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
    rows = run.text("shuffles[1, 32]").split("|")[1:]
    lanes = list(zip(*(row.split()[:16] for row in rows), strict=True))
    assert (lanes[2], lanes[-2]) == (("2", "5", "6", "3"), ("30", "5", "30", "31"))


def estimates(run):
    atomic, interleaved, packed, sequential, by_torch = run.ladder("trees = {")
    assert atomic > 20 * max(interleaved, packed) and atomic > 100 * by_torch
    assert interleaved / packed < 1.1
    assert 1 < interleaved / sequential < 1.6 and sequential > 1.6 * by_torch
    one, four, sixteen, _ = run.ladder("loops = {")
    assert one > 1.2 * max(four, sixteen)
    with_one, _, with_sixteen, _ = steps(run.ladder("shuffled = {"))
    assert 0.9 < with_one < 1 and 0.9 < with_sixteen < 1
    narrow, wide, _ = run.ladder("wide_sum = ")
    assert wide - by_torch < (narrow - by_torch) / 2
    if run.is_solved:
        assert is_near(run.curve("def my_array_sum", "mine")[0], sixteen)
