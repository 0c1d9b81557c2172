import torch
from torch import Tensor
from torch.nn.functional import pad


def inputs(rows: int, cols: int, scale: float = 1.0) -> dict[str, Tensor]:
    return {
        "x": scale * torch.randn(rows, cols),
        "y": torch.empty(rows, cols),
        "taps": torch.randn(9),
    }


def reference(x: Tensor, taps: Tensor, rows: int) -> dict[str, Tensor]:
    padded = pad(x, (0, 0, 4, 4))
    y = torch.zeros_like(x)
    for k in range(9):
        y = y + taps[k] * padded[k : k + rows]
    return {"y": y}
