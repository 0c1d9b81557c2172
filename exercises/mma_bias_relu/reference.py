import torch
from torch import Tensor


def inputs(m: int, n: int, k: int) -> dict[str, Tensor]:
    x, w = torch.randn(m, k).half(), torch.randn(n, k).half()
    return {"x": x, "w": w, "bias": torch.randn(n), "y": torch.empty(m, n)}


def reference(x: Tensor, w: Tensor, bias: Tensor) -> dict[str, Tensor]:
    return {"y": (x.to(bias.dtype) @ w.to(bias.dtype).T + bias).relu()}
