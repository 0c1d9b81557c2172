import math
import re

from pytest import approx

from support.lesson_runs import cell_with, text_of

FIXES = [("def table_gradient", "new_empty(5", "new_zeros(5")]
EARLIER = ["matmul_tiled", "layer_norm", "bias_gelu", "adamw", "flash_attention"]

ANIMAL, VERB = "(cat|dog|pig|duck|frog|horse)", "(see|like|follow|help)"
SENTENCE = re.compile(rf"(the {ANIMAL} {VERB}s|two {ANIMAL}s {VERB}) a {ANIMAL}\.")
SMALL, WIDE = "def one_step", "one_step(width=256)"


def claims(run):
    run.shows("def sentence", "20 different tokens")
    # By the first table, only `embed` and the earlier lessons' answers have been passed.
    for cell, passed in (("def show_parts", 6), ("def train", 12)):
        yours = passed if run.is_solved else 0
        table = run.text(cell)
        assert (table.count("YOURS"), table.count("stand-in")) == (yours, 12 - yours)
    if run.is_solved:
        run.passes("def table_gradient")
    else:
        run.fails("def table_gradient", 12, "torch.empty")

    mine, theirs = run.numbers("def compare_gradients", r"loss: (\S+)")
    assert mine == approx(theirs, abs=1e-4) and mine == approx(math.log(20), abs=0.1)
    errors = run.numbers("def compare_gradients", r"\de[-+]\d+")
    assert len(errors) == 23 and max(errors) <= 1e-5

    first, last = run.numbers("def train", r"(?:from|to) (\d\.\d\d)")
    assert first > 2.9 and math.log(288) / 23 < last < 0.5
    early_gap, any_gap = run.numbers("def train", r"\de[-+]\d+")
    # On a GPU the atomics make each run differ, and a loss can jump for a few steps.
    assert early_gap <= 1e-3 and any_gap <= 1

    written = text_of(cell_with(run.notebook, "def write").outputs).split("After training:")
    before, after = (len(SENTENCE.findall(lines)) for lines in written)
    assert before == 0 and after >= 4

    for cell in (SMALL, WIDE):
        assert ("matmul_grad_b" in run.text(cell)) == run.is_solved
        assert ("torch's mm" in run.text(cell)) != run.is_solved


def share_of(run, cell, kernel):
    return sum(run.numbers(cell, rf"{kernel} \d+ [\d.]+ .s (\d+)%"))


def estimates(run):
    assert re.search("limited by (the fixed cost of launching|latency)", run.text(SMALL))
    if run.is_solved:
        assert share_of(run, SMALL, "matmul_grad_b") > 2 * share_of(run, SMALL, "matmul_grad_a")
        assert share_of(run, WIDE, r"matmul_\w+") > 60
    else:
        assert 0 < 2 * share_of(run, WIDE, "torch's mm") < share_of(run, WIDE, r"torch's \w+")
