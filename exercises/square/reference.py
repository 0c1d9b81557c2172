import torch
from torch import Tensor


def inputs(n: int, scale: float = 1.0) -> dict[str, Tensor]:
    return {"x": scale * torch.randn(n), "y": torch.empty(n)}


def reference(x: Tensor) -> dict[str, Tensor]:
    return {"y": torch.square(x)}
