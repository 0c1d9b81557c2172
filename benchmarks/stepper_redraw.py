"""How long the stepper takes to draw a step, beside the repeat of a key that is held down."""

from collections.abc import Iterator
from functools import partial
from statistics import median

import torch

import workbench as wb
from benchmarks.common import FOLDER, Comparison, seconds_of
from workbench.views.stepper import Stepper

KEY_REPEAT = "a key's repeat", 0.033
SIDE, TILE, PRESSES = 1024, 32, 300


def seconds_per_step(stepper: Stepper) -> float:
    """Forwards through steps that have not been drawn yet, and then back."""
    start = stepper.step.value
    assert start + PRESSES <= stepper.step.max
    values = [*range(start + 1, start + PRESSES + 1), *reversed(range(start, start + PRESSES))]
    return median(seconds_of(partial(setattr, stepper.step, "value", value)) for value in values)


def comparisons(quick: bool) -> Iterator[Comparison]:
    kernel = wb.compile(FOLDER / "textbook.cu").tiled_matmul_32
    launch = kernel[(SIDE // TILE, SIDE // TILE), (TILE, TILE)]
    stepper = Stepper(wb.debug(launch, *torch.rand(3, SIDE, SIDE), SIDE))
    stepper.variable.value = "sum"
    for threads, start in (("warp", 100), ("block", 600)):
        stepper.threads.value, stepper.step.value = threads, start
        work = f"a step of a tiled matmul of {SIDE:,}, with `sum` across the {threads}"
        yield Comparison(work, seconds_per_step(stepper), *KEY_REPEAT, (0, 1))
