import torch
from torch import Tensor
from torch.nn.functional import pad


def inputs(n: int, scale: float = 1.0) -> dict[str, Tensor]:
    return {"x": scale * torch.randn(n), "y": torch.empty(n)}


def reference(x: Tensor, radius: int) -> dict[str, Tensor]:
    return {"y": pad(x, (radius, radius)).unfold(0, 2 * radius + 1, 1).sum(dim=1)}
