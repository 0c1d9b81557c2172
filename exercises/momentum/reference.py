import torch
from torch import Tensor


def inputs(n: int, nesterov: int, scale: float = 1.0) -> dict[str, Tensor | bool]:
    grad = scale * torch.randn(n)
    grad[3::7] = 0  # A gradient of zero does not excuse an element from the step.
    return {
        "param": scale * torch.randn(n),
        "grad": grad,
        "momentum_buffer": scale * torch.randn(n),
        "nesterov": bool(nesterov),
    }


def reference(
    param: Tensor,
    grad: Tensor,
    momentum_buffer: Tensor,
    lr: float,
    momentum: float,
    weight_decay: float,
    nesterov: bool,
) -> dict[str, Tensor]:
    g = grad.add(param, alpha=weight_decay)
    buffer = g.add(momentum_buffer, alpha=momentum)
    direction = g.add(buffer, alpha=momentum) if nesterov else buffer
    return {"param": param.add(direction, alpha=-lr), "momentum_buffer": buffer}
