import torch
from torch import Tensor
from torch.nn.functional import pad


def inputs(rows: int, cols: int, scale: float = 1.0) -> dict[str, Tensor]:
    return {
        "x": scale * torch.randn(rows, cols),
        "y": torch.empty(rows, cols),
        "weights": torch.randn(7, 7),
    }


def reference(x: Tensor, weights: Tensor, rows: int, cols: int) -> dict[str, Tensor]:
    padded = pad(x[None], (3, 3, 3, 3), mode="replicate")[0]
    y = torch.zeros_like(x)
    for i in range(7):
        for j in range(7):
            y = y + weights[i, j] * padded[i : i + rows, j : j + cols]
    return {"y": y}
