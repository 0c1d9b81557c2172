import torch
from torch import Tensor


def inputs(n: int, beta1: float, scale: float = 1.0) -> dict[str, Tensor]:
    grad, exp_avg = torch.randn(n), torch.randn(n)
    grad[3::7] = 0  # A gradient of zero does not excuse an element from the step.
    # Rounding could decide the sign of a mixture that nearly cancels, so those are made exact.
    is_zero = exp_avg.lerp(grad, 1 - beta1).abs() < 1e-3
    is_zero[5::11] = True
    return {
        "param": torch.randn(n),
        "grad": scale * grad.masked_fill(is_zero, 0),
        "exp_avg": scale * exp_avg.masked_fill(is_zero, 0),
    }


def reference(
    param: Tensor,
    grad: Tensor,
    exp_avg: Tensor,
    lr: float,
    beta1: float,
    beta2: float,
    weight_decay: float,
) -> dict[str, Tensor]:
    direction = exp_avg.lerp(grad, 1 - beta1).sign()
    return {
        "param": (param * (1 - lr * weight_decay)).add(direction, alpha=-lr),
        "exp_avg": exp_avg.lerp(grad, 1 - beta2),
    }
