import torch
from torch import Tensor


def inputs(n: int, scale: float, old_averages: float = 1.0) -> dict[str, Tensor]:
    grad = scale * torch.randn(n)
    grad[3::7] = 0  # A gradient of zero does not excuse an element from the step.
    return {
        "param": torch.randn(n),
        "grad": grad,
        "exp_avg": old_averages * scale * torch.randn(n),
        "exp_avg_sq": old_averages * scale**2 * (0.1 + torch.rand(n)),
    }


def reference(
    param: Tensor,
    grad: Tensor,
    exp_avg: Tensor,
    exp_avg_sq: Tensor,
    lr: float,
    beta1: float,
    beta2: float,
    eps: float,
    weight_decay: float,
    step: int,
) -> dict[str, Tensor]:
    g = grad.add(param, alpha=weight_decay)
    m = exp_avg.lerp(g, 1 - beta1)
    v = torch.addcmul(beta2 * exp_avg_sq, g, g, value=1 - beta2)
    denominator = (v / (1 - beta2**step)).sqrt() + eps
    stepped = param.addcdiv(m, denominator, value=-lr / (1 - beta1**step))
    return {"param": stepped, "exp_avg": m, "exp_avg_sq": v}
