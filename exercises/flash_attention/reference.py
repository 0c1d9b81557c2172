import torch
from torch import Tensor


def inputs(heads: int, length: int, width: int, shift: float = 0.0) -> dict[str, Tensor]:
    q, k, v = (torch.randn(heads, length, width) for _ in range(3))
    if shift:  # This moves every score by the same amount.
        q[..., 0], k[..., 0] = width**0.5, shift
    out, log_sums = torch.empty(heads, length, width), torch.empty(heads, length)
    return {"q": q, "k": k, "v": v, "out": out, "log_sums": log_sums}


def reference(q: Tensor, k: Tensor, v: Tensor, length: int, width: int) -> dict[str, Tensor]:
    mask = q.new_full((length, length), -torch.inf).triu(1)
    scores = q @ k.mT * width**-0.5 + mask
    return {"out": scores.softmax(dim=-1) @ v, "log_sums": scores.logsumexp(dim=-1)}
