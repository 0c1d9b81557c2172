import torch
from torch import Tensor


def inputs(
    rows: int, cols: int, scale: float = 3.0, shift: float = 0.0, masked: float = 0.0
) -> dict[str, Tensor]:
    """A small `scale` beside a `shift` makes ties, and scores that differ only in the last byte."""
    x = scale * torch.randn(rows, cols) + shift
    x = x.masked_fill(torch.rand(rows, cols) < masked, -torch.inf)
    return {"x": x, "y": torch.empty(rows, cols)}


def reference(x: Tensor, k: int) -> dict[str, Tensor]:
    threshold = x.topk(k, dim=1).values[:, -1:]
    return {"y": x.masked_fill(x < threshold, -torch.inf)}
