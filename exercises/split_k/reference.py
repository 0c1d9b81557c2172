import torch
from torch import Tensor


def inputs(m: int, n: int, k: int) -> dict[str, Tensor]:
    return {"a": torch.randn(m, k), "b": torch.randn(k, n), "c": torch.zeros(m, n)}


def reference(a: Tensor, b: Tensor) -> dict[str, Tensor]:
    return {"c": a @ b}
