import torch
from torch import Tensor


def inputs(height: int, width: int, channels: int, scale: float = 1.0) -> dict[str, Tensor]:
    return {
        "x": scale * torch.randn(height, width, channels),
        "mean": scale * torch.randn(channels),
        "stddev": scale * (0.25 + 2 * torch.rand(channels)),
        "y": torch.empty(channels, height, width),
    }


def reference(x: Tensor, mean: Tensor, stddev: Tensor) -> dict[str, Tensor]:
    return {"y": ((x - mean) / stddev).permute(2, 0, 1).contiguous()}
