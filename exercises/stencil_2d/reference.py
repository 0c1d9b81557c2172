import torch
from torch import Tensor
from torch.nn.functional import conv2d


def inputs(rows: int, cols: int, scale: float = 1.0) -> dict[str, Tensor]:
    return {
        "x": scale * torch.randn(rows, cols),
        "weights": torch.randn(3, 3),
        "y": torch.empty(rows, cols),
    }


def reference(x: Tensor, weights: Tensor) -> dict[str, Tensor]:
    return {"y": conv2d(x[None, None], weights[None, None], padding=1)[0, 0]}
