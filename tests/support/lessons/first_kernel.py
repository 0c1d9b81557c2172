import torch
from pytest import approx

from support.lesson_runs import steps, text_of

FIXES = [
    ("void square_unguarded", "y[i] =", "if (i < n) y[i] ="),
]  # fmt: skip


def claims(run):
    assert "thread 0 of block 1 has i = 3" in text_of(run.outputs)
    run.fails("def square_rounded_down", 1000, "the last 232 were never written")
    stray = "line 4: thread 232 of block 3 reads x[1000]"
    assert (stray in text_of(run.outputs)) != run.is_solved
    timed = "Measured on" if torch.cuda.is_available() else "ESTIMATE for a T4"
    assert timed in text_of(run.outputs)


def estimates(run):
    growth = [1 / step for step in steps(run.curve("timings = ", "mine"))]
    assert growth[0] < 1.2 and growth[-1] == approx(4, rel=0.2)
    assert 0.6 < run.share_of_ceiling("timings = ", "mine") <= 1
    if run.is_solved:
        assert 2.4 < run.gain("def my_polynomial", "mine", over="torch") < 3.6
        assert run.share_of_ceiling("def my_polynomial", "torch") < 0.4
