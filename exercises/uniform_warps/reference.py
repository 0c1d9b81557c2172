import torch
from torch import Tensor


def inputs(n: int) -> dict[str, Tensor]:
    return {"x": torch.rand(n), "y": torch.empty(n)}


def reference(x: Tensor, rounds: int) -> dict[str, Tensor]:
    even, odd = x[0::2], x[1::2]
    for _ in range(rounds):
        even = even - 0.01 * even**3
        odd = odd + 0.02 * odd * (1 - odd)
    y = torch.empty_like(x)
    y[0::2], y[1::2] = even, odd
    return {"y": y}
