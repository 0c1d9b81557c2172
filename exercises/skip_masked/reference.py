import torch
from torch import Tensor


def inputs(rows: int, cols: int, kept: float, scale: float = 1.0) -> dict[str, Tensor]:
    # Some elements are zeros, which count towards the mean if they are kept.
    return {
        "x": scale * torch.randn(rows, cols) * (torch.rand(rows, cols) < 0.8),
        "keep": torch.rand(rows, cols) < kept,
        "means": torch.empty(cols),
    }


def reference(x: Tensor, keep: Tensor) -> dict[str, Tensor]:
    return {"means": (x * keep).sum(dim=0) / keep.sum(dim=0).clamp(min=1)}
