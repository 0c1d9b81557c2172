import torch
from torch import Tensor


def inputs(rows: int, cols: int, scale: float = 1.0, offset: float = 0.0) -> dict[str, Tensor]:
    centre = torch.randn(rows, 1) + offset * torch.empty(rows, 1).uniform_(0.5, 1.0)
    spread = 0.5 + torch.rand(rows, 1)
    return {
        "x": scale * (centre + spread * torch.randn(rows, cols)),
        "weight": torch.randn(cols),
        "grad_y": torch.randn(rows, cols),
        "grad_x": torch.empty(rows, cols),
        "grad_weight": torch.zeros(cols),
        "grad_bias": torch.zeros(cols),
    }


def reference(x: Tensor, weight: Tensor, grad_y: Tensor, eps: float) -> dict[str, Tensor]:
    centred = x - x.mean(dim=1, keepdim=True)
    scale = (centred.square().mean(dim=1, keepdim=True) + eps).rsqrt()
    x_hat = centred * scale
    g = grad_y * weight
    mean_g, mean_gx = g.mean(dim=1, keepdim=True), (g * x_hat).mean(dim=1, keepdim=True)
    return {
        "grad_x": scale * (g - mean_g - x_hat * mean_gx),
        "grad_weight": (grad_y * x_hat).sum(dim=0),
        "grad_bias": grad_y.sum(dim=0),
    }
