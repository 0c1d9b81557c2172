import torch
from torch import Tensor


def inputs(m: int, n: int, k: int) -> dict[str, Tensor]:
    return {"x": torch.randn(m, k).half(), "w": torch.randn(n, k).half(), "y": torch.empty(m, n)}


def reference(x: Tensor, w: Tensor, y: Tensor) -> dict[str, Tensor]:
    return {"y": x.to(y.dtype) @ w.to(y.dtype).T}
