import torch
from torch import Tensor


def inputs(n: int, scale: float = 1.0) -> dict[str, Tensor]:
    return {"u": scale * torch.randn(n), "out": torch.empty(n)}


def reference(u: Tensor, steps: int) -> dict[str, Tensor]:
    out = u.clone()
    for _ in range(steps):
        out = 0.25 * out.roll(1) + 0.5 * out + 0.25 * out.roll(-1)
    return {"out": out}
