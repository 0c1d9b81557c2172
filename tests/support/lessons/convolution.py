from pytest import approx

from support.lesson_runs import is_near, steps

FIXES = [
    ("void brighten", "__constant__", "__device__"),
    ("def spread", "len(rod)\n", "len(rod)\n    after = torch.empty_like(now)\n"),
    ("def spread", "(now, now, n)", "(now, after, n)\n        now, after = after, now"),
]  # fmt: skip
TILES = {1: "def compare_tiles", 3: "compare_tiles(3)"}


def claims(run):
    assert run.numbers("ramp = ")[8:] == [60, *[20] * 6, -110]
    in_global, in_constant = run.column("def with_taps", "load requests")
    assert in_global == 2 * in_constant
    run.shows("def convolver", "shared memory of block 0")

    for radius, words in TILES.items():
        cells = [(32 + 2 * radius) * (high + 2 * radius) / (32 * high) for high in (2, 8, 32)]
        loaded = run.column(words, "global load bytes")
        for count, by_table in zip(loaded, [(2 * radius + 1) ** 2, *cells], strict=True):
            assert 0.9 * by_table < count / 16384 < by_table

    warps = 128 * 128 / 32
    assert run.column("strips = {}", "load requests") == [
        loads * warps for loads in (25, 15, 10, 7.5, 5.625)
    ]
    assert len(set(run.column("strips = {}", "flops"))) == 1
    registers = run.numbers("strips = {}", r"(\d+) registers")
    assert registers[-1] > 1.5 * registers[-2]

    plain, _, swept, _ = run.column("def sweep_of", "load requests")
    assert (plain, swept) == (7 * 32**3 / 32, 5.125 * 32**3 / 32)
    before, _, after, _ = run.column("def sweep_of", "instructions")
    assert after / before < swept / plain

    assert run.numbers("def spread")[:16] == [0] * 4 + [1, 6, 15, 20, 15, 6, 1] + [0] * 5
    if run.is_solved:
        run.is_clean("def spread")
    else:
        assert run.finding("def spread", "race", 7).element in ("next[7]", "next[8]")
        run.shows("noise = ", "Constant memory serves one address at a time")
        assert run.numbers("noise = ", r"asks for (\d+)")[-1] == approx(30, abs=2)


def estimates(run):
    (gain,) = steps(run.ladder("def with_taps"))
    assert 1 <= gain < 1.5
    grey, noise = run.numbers("noise = ", r"not checked on one: ([\d.]+) µs")
    assert noise == approx(grey, rel=0.15) if run.is_solved else noise > 1.3 * grey

    direct, *tiles = run.ladder(TILES[1])
    assert direct < min(tiles)
    direct, _, middling, largest = run.ladder(TILES[3])
    assert middling < direct and largest > 0.9 * middling

    one, _, four, eight, most = run.ladder("strips = {}")
    assert one > 1.3 * four and is_near(four, eight) and most > eight
    smallest = [run.curve("three = ", f"{each} a thread")[0] for each in (1, 4, 32)]
    assert max(smallest) == smallest[-1]
    plain, _, swept, whole = run.ladder("def sweep_of")
    assert plain > 1.2 * swept and is_near(whole, swept)
