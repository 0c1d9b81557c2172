import re

from support.lesson_runs import cell_with, text_of

FIXES = [
    ("void snake_backward_kernel", "1 + sin(2 * a * x[i]);", "grad_y[i] * (1 + sin(2 * a * x[i]));"),
]  # fmt: skip
AGAIN = ['"lesson::snake"', '"lesson::draft"', "try_fake(obvious_fake)", "opcheck(snake"]


def claims(run):
    run.passes("def build", "def my_gradients")
    stray = run.finding("edited = ", "out-of-bounds", 6)
    assert (stray.element, stray.threads) == ("x[1000]", [232])
    assert re.findall(r"hasty: (\w+) careful: True", run.text("views = {")) == ["True", "True", "False"]  # fmt: skip
    run.shows("inspect(extension.snake_hasty", "256 at work")
    assert re.findall("gives|raises", run.text("calls = {")) == ["gives"] * 2 + ["raises"] * 2
    run.shows('"extension": ', "extension tensor([1., 1., 1.]")
    run.shows('"lesson::draft"', "no autograd formula")
    run.shows("try_fake(obvious_fake)", "mismatch")
    run.shows("try_fake(snake_fake)", "SUCCESS")
    by_torch, by_operator = re.findall(r"tensor\((\[.*?\])", run.text("opcheck(snake"))
    assert by_torch == by_operator
    for outputs in (cell_with(run.notebook, "opcheck(snake").outputs, run.notebook.cells[-1].outputs):  # fmt: skip
        assert text_of(outputs).count("'SUCCESS'") == 4
    assert run.text("gradcheck(snake") == str(run.is_solved)
    if run.is_solved:
        run.shows("def with_gradient", "passed")
        run.passes("class MySiLU")
    else:
        run.fails("def with_gradient", 1, "results[1]")
        assert run.numbers("def with_gradient", r"(\d+) of 1000")[0] > 990
        run.shows("def with_gradient", "results[0] is right")
        run.shows("def both_kernels", "nothing to time")
        run.fails("class MySiLU", 1, "results[1]")
    run.shows("def saved_by", "torch keeps 2", "operator keeps 1")
    run.shows("bias.grad", "[5., 5., 5.]")
    run.shows("register_hook", "sum() (6, 1)", "sum() (1, 4)", "y.sum() (0, 0)")
    assert run.text("compiled_loss = ") == "True"


def estimates(run):
    if run.is_solved:
        assert run.gain("def both_kernels", "two kernels", over="torch") > 2
