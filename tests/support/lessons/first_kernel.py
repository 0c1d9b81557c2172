import torch
from pytest import approx

from support.lesson_runs import steps, text_of

FIXES = [
    ("void add_few", "// Find", "int i = threadIdx.x;\n    c[i] = a[i] + b[i];  // Find"),
    ("void triple_unguarded", "y[i] =", "if (i < n) y[i] ="),
]  # fmt: skip


def claims(run):
    run.shows("triple_few[", "[ 3., 6., 9., 12.]")
    run.shows("add_few[", "Right!" if run.is_solved else "Not yet")
    run.shows("def my_triple(", "4 blocks, with 24 threads to spare", "2997.0")
    assert "thread 0 of block 1 has i = 3" in text_of(run.outputs)
    run.fails("def triple_rounded_down", 1000, "the last 232 were never written")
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
