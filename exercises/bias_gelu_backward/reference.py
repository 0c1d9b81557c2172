import torch
from torch import Tensor


def inputs(rows: int, cols: int, scale: float = 1.0) -> dict[str, Tensor]:
    return {
        "x": scale * torch.randn(rows, cols),
        "bias": torch.randn(cols),
        "grad_y": torch.randn(rows, cols),
        "grad_x": torch.empty(rows, cols),
        "grad_bias": torch.zeros(cols),
    }


def reference(x: Tensor, bias: Tensor, grad_y: Tensor) -> dict[str, Tensor]:
    grad_x = torch.ops.aten.gelu_backward(grad_y, x + bias, approximate="tanh")
    return {"grad_x": grad_x, "grad_bias": grad_x.sum(dim=0)}
