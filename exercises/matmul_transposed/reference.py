import torch
from torch import Tensor


def inputs(m: int, n: int, k: int) -> dict[str, Tensor]:
    return {"a": torch.randn(m, k), "w": torch.randn(n, k), "c": torch.empty(m, n)}


def reference(a: Tensor, w: Tensor) -> dict[str, Tensor]:
    return {"c": a @ w.T}
