import torch
from torch import Tensor


def inputs(n: int, scale: float = 1.0) -> dict[str, Tensor]:
    grad = scale * torch.randn(n)
    grad[3::7] = 0  # A gradient of zero does not excuse an element from the step.
    return {"param": scale * torch.randn(n), "grad": grad}


def reference(param: Tensor, grad: Tensor, lr: float, weight_decay: float) -> dict[str, Tensor]:
    return {"param": param.add(grad.add(param, alpha=weight_decay), alpha=-lr)}
