import torch
from torch import Tensor


def inputs(batch: int, capacity: int, longest: int) -> dict[str, Tensor]:
    lengths = (longest - torch.arange(batch) % longest).int()
    unused = torch.arange(capacity) >= lengths.unsqueeze(1)
    k, v = torch.randn(batch, capacity, 32), torch.randn(batch, capacity, 32)
    k[unused], v[unused] = torch.nan, torch.nan
    v[2::2].nan_to_num_(nan=torch.inf)
    q, out = torch.randn(batch, 32), torch.empty(batch, 32)
    return {"q": q, "k": k, "v": v, "lengths": lengths, "out": out}


def reference(q: Tensor, k: Tensor, v: Tensor, lengths: Tensor, capacity: int) -> dict[str, Tensor]:
    unused = (lengths.new_ones(capacity).cumsum(dim=0) > lengths.unsqueeze(1)).unsqueeze(2)
    scores = (k @ q.unsqueeze(2) * 32**-0.5).masked_fill(unused, -torch.inf)
    return {"out": (scores.softmax(dim=1) * v.masked_fill(unused, 0.0)).sum(dim=1)}
