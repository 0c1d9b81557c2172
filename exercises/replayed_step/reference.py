import math

import torch
from torch import Tensor

import workbench as wb


def inputs(n: int, batches: int, taken: int) -> dict[str, Tensor]:
    return {
        "param": torch.randn(n),
        "grads": torch.randn(batches, n),
        "step": torch.tensor([taken], dtype=torch.int32),
        "rate": torch.empty(1),
    }


def reference(
    param: Tensor, grads: Tensor, step: Tensor, taken: int, steps: int, peak: float, warmup: int
) -> dict[str, Tensor]:
    for s in range(taken + 1, taken + steps + 1):
        rate = peak * min(s / warmup, math.sqrt(warmup / s))
        param = param.sub(grads[(s - 1) % len(grads)], alpha=rate)
    return {"step": step + steps, "rate": param.new_full((1,), rate), "param": param}


def drive(
    next_step: wb.Kernel,
    descend: wb.Kernel,
    param: Tensor,
    grads: Tensor,
    step: Tensor,
    rate: Tensor,
    peak: float,
    warmup: int,
    steps: int,
) -> None:
    batches, n = grads.shape
    for _ in range(steps):
        next_step[1, 1](step, rate, peak, warmup)
        descend[wb.blocks(n, 256), 256](param, grads, step, rate, batches, n)
