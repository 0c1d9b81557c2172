"""What each lesson's prose says about times, checked against the estimates of a run with no GPU.

The margins are as wide as the prose's words, so a better timing model should still pass.
"""

from itertools import pairwise

from pytest import approx


def steps(seconds):
    """How many times as fast each is as the one before."""
    return [before / after for before, after in pairwise(seconds)]


def is_near(first, second):
    return 1 / 1.4 < first / second < 1.4


def share(run, words, limit):
    """The percentage of the time that a limit would take alone, from a profile's table."""
    return run.numbers(words, rf"(?<!shared ){limit} [\d.]+ .s (\d+)%")[0]


def first_kernel(run):
    growth = [1 / step for step in steps(run.curve("timings = ", "mine"))]
    assert growth[0] < 1.2 and growth[-1] == approx(4, rel=0.2)
    assert 0.6 < run.share_of_ceiling("timings = ", "mine") <= 1
    if run.is_solved:
        assert 2.4 < run.gain("def my_polynomial", "mine", over="torch") < 3.6
        assert run.share_of_ceiling("def my_polynomial", "torch") < 0.4


def guards(run):
    *grids, thread_for_each = run.ladder("wb.ladder")
    to_8, to_64, to_512, to_1024 = steps(grids)
    assert to_8 == approx(8, rel=0.1)
    assert to_64 > 3 and to_512 > 1  # At 64, each of the 40 SMs has a block.
    assert to_1024 == approx(1, abs=0.1)
    assert is_near(thread_for_each, min(grids))


def bandwidth(run):
    assert run.share_of_ceiling("def my_blend", "mine", at=0) < 0.2
    assert 0.65 < run.share_of_ceiling("def my_blend", "mine") < 1
    assert run.share_of_ceiling("def my_series", "series") < 0.25
    run.shows("profile(my_series", "limited by float arithmetic")
    assert share(run, "profile(my_series", "memory") < 40
    run.shows("wb.compare(reports", "32 sectors loaded against 256")
    column, narrow, coalesced, pairs, by_torch = run.ladder("wb.ladder")
    assert column > narrow > coalesced
    assert 2 < column / coalesced < 8
    assert is_near(coalesced, pairs) and is_near(pairs, by_torch)


def warps(run):
    assert run.numbers("inspect(halve", r'"blocks of 64" is an estimated ([\d.]+)')[0] > 2
    assert steps(run.ladder("wb.ladder")) == approx([1, 2, 1], rel=0.2)
    run.shows("inspect(striped", '"(32, 8)" is an estimated')
    run.shows("grouped by work", '"grouped by work" is an estimated')


def shared_memory(run):
    assert 0.9 < steps(run.ladder('"direct": direct_filter'))[0] < 2
    shared, memory = (share(run, "profile(tiled_turn", one) for one in ("shared memory", "memory"))
    assert shared > 0.8 * memory
    run.shows("padded_turn = ", '"padded" is an estimated', "bank conflicts against")
    direct, tiled, padded, by_torch, copy = run.ladder("a plain copy")
    assert min(steps([direct, tiled, padded])) > 1.1
    assert is_near(padded, copy) and by_torch > 1.3 * padded
    products = run.ladder("def tiles_of")
    to_8, to_16, to_32, to_torch = steps(products)
    assert to_8 > to_16 > to_32 > 0.95 and to_torch > 3
    if run.is_solved:
        assert run.gain("def my_transpose", "padded turn", over="your transpose") > 1.05
        assert 0.5 < run.curve("def my_matmul", "mine")[0] / products[2] < 1.5


def reductions(run):
    atomic, interleaved, packed, sequential, by_torch = run.ladder("trees = {")
    assert atomic > 20 * max(interleaved, packed)
    assert 1 < interleaved / sequential < 1.6 and sequential > 1.6 * by_torch
    one, four, sixteen, _ = run.ladder("loops = {")
    assert one > 1.2 * max(four, sixteen)
    with_one, _, with_sixteen, _ = steps(run.ladder("shuffled = {"))
    assert 0.9 < with_one < 1.2 and with_sixteen == approx(1, abs=0.15)
    narrow, wide, _ = run.ladder("wide_sum = ")
    assert wide - by_torch < (narrow - by_torch) / 2
    if run.is_solved:
        assert is_near(run.curve("def my_array_sum", "mine")[0], sixteen)


def under_the_hood(run):
    *tiles, starved = run.ladder("wb.ladder")
    to_2, to_4, to_8 = steps(tiles)
    assert to_2 > max(to_4, to_8) and min(to_4, to_8) > 1 and starved > 2 * max(tiles)
    names = [f"{each} by {each}" for each in (1, 2, 4, 8)]
    assert [run.curve("timings.roofline()", name)[0] for name in names] == approx(tiles, rel=0.01)
    assert run.numbers("timings.roofline()", r"8 by 8 reaches (\d+)%")[0] <= 75
    behind_torch = run.gain("def my_matmul", "torch", over="mine")
    assert behind_torch < 4 if run.is_solved else behind_torch > 5


def fusion(run):
    six, _, by_hand, generated = run.ladder("wb.ladder")
    assert six / by_hand == approx(15 / 4, rel=0.25)
    assert 1 <= by_hand / generated < 1.4
    assert run.gain("sizes=sizes", "by hand", over="torch", at=0) > 2
    assert run.gain("def my_cosine", "fused", over="torch") > 3


def into_pytorch(run):
    if run.is_solved:
        assert run.gain("def both_kernels", "two kernels", over="torch") > 2


def optimizers(run):
    if run.is_solved:
        assert 1.5 < run.gain("def my_adamw", "mine", over="eight operators") < 3.3
        assert run.gain("def my_adamw", "mine", over="eight operators", at=0) > 2
    launches = run.curve("def scale_each", "a launch for each")
    assert launches == sorted(launches) and launches[-1] > 2 * launches[0]
    loop, foreach, fused, separately, together = run.ladder('"one launch": ')
    assert loop > max(foreach, separately) and foreach > 2 * fused
    assert separately > 1.1 * together and is_near(fused, together)


ESTIMATES = {
    1: first_kernel,
    3: guards,
    4: bandwidth,
    5: warps,
    6: shared_memory,
    7: reductions,
    9: under_the_hood,
    10: fusion,
    11: into_pytorch,
    12: optimizers,
}
