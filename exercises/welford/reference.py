import torch
from torch import Tensor


def inputs(rows: int, cols: int, offset: float, scale: float = 1.0) -> dict[str, Tensor]:
    centre = offset * torch.empty(rows, 1).uniform_(0.5, 1.0)
    spread = torch.empty(rows, 1).uniform_(0.5, 1.5)
    x = scale * (centre + spread * torch.randn(rows, cols))
    return {"x": x, "mean": torch.empty(rows), "variance": torch.empty(rows)}


def reference(x: Tensor) -> dict[str, Tensor]:
    variance, mean = torch.var_mean(x, dim=1, correction=0)
    return {"mean": mean, "variance": variance}
