import torch
from torch import Tensor


def inputs(rows: int, cols: int, scale: float = 1.0) -> dict[str, Tensor]:
    return {"x": scale * torch.randn(rows, cols), "sums": torch.empty(cols)}


def reference(x: Tensor) -> dict[str, Tensor]:
    return {"sums": x.sum(dim=0)}
