import torch
from torch import Tensor


def inputs(n: int, scale: float, zeros: float = 0.0) -> dict[str, Tensor]:
    """About the share `zeros` of the elements are 0."""
    x = (scale * torch.randn(n)).masked_fill(torch.rand(n) < zeros, 0)
    return {"x": x, "y": torch.empty(n)}


def reference(x: Tensor) -> dict[str, Tensor]:
    return {"y": torch.relu(x)}
