import torch
from pytest import approx

FIXES = [
    ("struct Spread", "{0.0f, 0.0f}", "{INFINITY, -INFINITY}"),
    ("struct LogSumExp", "return {peak, a", "if (peak == -INFINITY) return identity();\nreturn {peak, a"),
    ("void hasty_product", "if (t >= gap) products[t] = products[t - gap]", "float before = t >= gap ? products[t - gap] : 1.0f;\n__syncthreads();\nproducts[t] = before"),
]  # fmt: skip


def claims(run):
    run.passes("def on_rows")
    assert run.numbers("def halfway") == [3.75, 2.5]
    variances = r"-?\d+\.\d{4}"
    textbook, exact = (run.numbers("textbook_variance = ", variances)[n::2] for n in (0, 1))
    assert exact == approx([1] * 5, abs=0.01)
    assert textbook[0] == approx(exact[0], abs=1e-3)
    assert all(abs(found - 1) > 0.5 for found in textbook[3:])
    assert run.numbers("'Welford'", variances)[::2] == approx(exact, abs=1e-3)
    run.shows("big, one = ", "+ 1 = 1.0", "big) = 0.0")
    alike, shuffled = run.numbers("def my_atomic_sum", r": (\d+)")
    assert shuffled > 2 and (alike == 1 or torch.cuda.is_available())
    run.shows("by_columns = ", "fixed: 0 of 64")
    assert run.numbers("by_columns = ", r"fastest: (\d+)")[0] > 0 or torch.cuda.is_available()
    run.shows("by_columns = ", "11.643861770629883")  # The prose promises this on any machine.
    assert run.text("scores.exp() / ").count("nan") == 6
    assert run.numbers("terms / terms") == [0.09, 0.2447, 0.6652] * 3
    products = "[2.0, 2.0, 6.0, 6.0, 12.0, 24.0, 24.0, 72.0]"
    run.shows("inspect(running_product", f"mine: {products}", "8, 0, 8, 0, 8, 0, 8")
    run.shows("inspect(hasty_product", products)
    if run.is_solved:
        run.passes("def torch_spread", "def large_scores")
        run.is_clean("inspect(hasty_product")
    else:
        run.fails("def torch_spread", 100)
        spreads = run.numbers("def torch_spread", r"(?:is|should be) (\d+\.\d+)")
        assert spreads[:2] == approx([11, 1], abs=0.1)
        run.fails("def large_scores", 127, "NaN", "passes at n = 128, 256 and 1000")
        race = run.finding("inspect(hasty_product", "race", 10)
        assert (race.element, race.threads) == ("products[1]", [1, 2])
