from pytest import approx

from support.lesson_runs import is_near, text_of

FIXES = [
    ("void rmsprop", "average = square_avg[i]", "average = alpha * square_avg[i]"),
]  # fmt: skip
AGAIN = ["if result := check_adamw()"]


def claims(run):
    run.passes("def my_rmsprop")
    if run.is_solved:
        run.passes("steps=5", "def my_adamw")
    else:
        run.fails("steps=5", 1000, "after step 2")
        run.fails("def my_adamw", 257, "nothing to time")
    assert ("Passed" in text_of(run.notebook.cells[-1].outputs)) == run.is_solved
    printed = run.numbers("exp_avg_sq = 0.0", r"\d\.\d{3}")
    averages, corrections = printed[::2], printed[1::2]
    assert averages[0] == 0.004 and averages[3] < 3
    assert averages == approx([4 * correction for correction in corrections], rel=0.01)
    run.shows("def train", f"With {'your kernel' if run.is_solved else 'wb.optim.AdamW'}")
    first, last = run.numbers("def train", r"(\d\.\d{3})(?= to |\. It was)")
    assert last < first / 10
    assert 0 < run.numbers("def train", r"further than (\S+)")[0] < 0.01
    assert run.numbers("def chunk_table")[:15] == [0, 0, 8, 0, 8, 16, 0, 16, 20, 1, 0, 8, 1, 8, 11]
    run.shows("def chunk_table", "scale_all[5, 8]")


def estimates(run):
    if run.is_solved:
        assert 1.5 < run.gain("def my_adamw", "mine", over="eight operators") < 3.3
        assert run.gain("def my_adamw", "mine", over="eight operators", at=0) > 2
    launches = run.curve("def scale_each", "a launch for each")
    assert launches == sorted(launches) and launches[-1] > 2 * launches[0]
    names = ["torch loop", "torch foreach", "torch fused", "wb.optim.AdamW"]
    loop, foreach, fused, ours = (run.curve("versions = ", name)[0] for name in names)
    assert loop > foreach > 2 * fused and is_near(fused, ours)
