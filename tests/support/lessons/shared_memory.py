import re

from pytest import approx

from support.lesson_runs import cell_with, is_near, steps, text_of

FIXES = [
    ("void pass_left", "y[t] =", "__syncthreads();\n    y[t] ="),
]  # fmt: skip


def claims(run):
    if run.is_solved:
        run.is_clean("passing = ")
        run.shows("passing.show", "8, 0")
    else:
        race = run.finding("passing = ", "race", 6)
        assert (race.element, race.threads) == ("seats[1]", [0, 1])
        run.shows("passing = ", "on line 5", "__syncwarp()")
        run.shows("passing.show", "race on seats[1]")
    run.shows("inspect(tiled_filter", "filter_tiled[3, 8, 40]", "block 1")
    direct, tiled = run.column('"direct": direct_filter', "load requests")
    for_weights = 32 * 2048 // 32
    assert for_weights < tiled < 1.05 * for_weights
    assert run.column('"direct": direct_filter', "shared loads")[1] == approx(direct - for_weights, rel=0.01)  # fmt: skip
    run.shows("inspect(direct_turn", "line 5 writes y", "1,024 bytes for the 128")
    run.passes("def turn_with")
    run.shows('explore("banks")', "2 passes")
    run.shows("padded_turn = ", "line 19 reads tile in 32 passes", "No conflicts")
    assert run.column("def torch_turn", "sectors stored")[1:4] == [8 * 2048, 2048, 2048]
    assert run.column("def torch_turn", "bank conflicts")[1:4] == [0, 31 * 128 * 128 // 32, 0]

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


def estimates(run):
    assert 0.9 < steps(run.ladder('"direct": direct_filter'))[0] < 2
    assert min(steps(run.ladder("def turning_ladder"))) > 1.1
    run.shows("padded_turn = ", '"padded" is an estimated', "bank conflicts against")
    by_torch, direct, tiled, padded, copy = run.ladder("def torch_turn")
    assert min(steps([direct, tiled, padded])) > 1.1
    assert is_near(padded, copy) and by_torch > 1.3 * padded
    products = run.ladder("def tiles_of")
    to_8, to_16, to_32, to_torch = steps(products)
    assert to_8 > to_16 > to_32 > 0.95 and to_torch > 3
    if run.is_solved:
        assert 0.5 < run.curve("def my_matmul", "mine")[0] / products[2] < 1.5
