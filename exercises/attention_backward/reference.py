import math

import torch
from torch import Tensor


def causal_scores(q: Tensor, k: Tensor) -> Tensor:
    _, length, width = q.shape
    hidden = q.new_full((length, length), -math.inf).triu(1)
    return torch.baddbmm(hidden, q, k.mT, alpha=width**-0.5)


def inputs(heads: int, length: int, width: int, scale: float = 1.0) -> dict[str, Tensor]:
    shape = (heads, length, width)
    q, k, v = scale * torch.randn(shape), torch.randn(shape), torch.randn(shape)
    scores = causal_scores(q, k)
    return {
        "q": q,
        "k": k,
        "v": v,
        "out": scores.softmax(dim=2) @ v,
        "log_sums": scores.logsumexp(dim=2),
        "grad_out": torch.randn(shape),
        "grad_q": torch.zeros(shape),
        "grad_k": torch.empty(shape),
        "grad_v": torch.empty(shape),
    }


def reference(
    q: Tensor, k: Tensor, v: Tensor, out: Tensor, log_sums: Tensor, grad_out: Tensor, width: int
) -> dict[str, Tensor]:
    p = (causal_scores(q, k) - log_sums.unsqueeze(2)).exp()
    delta = (grad_out * out).sum(dim=2, keepdim=True)
    grad_s = p * (grad_out @ v.mT - delta)
    return {
        "grad_q": grad_s @ k * width**-0.5,
        "grad_k": grad_s.mT @ q * width**-0.5,
        "grad_v": p.mT @ grad_out,
    }
