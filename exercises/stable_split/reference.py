import torch
from torch import Tensor


def inputs(n: int, limit: int = 2**31) -> dict[str, Tensor]:
    keys = torch.randint(limit, (n,)).int()
    return {"keys": keys, "out": torch.empty(n, dtype=torch.int32)}


def reference(keys: Tensor, bit: int) -> dict[str, Tensor]:
    block = torch.ones_like(keys).cumsum(dim=0).sub(1) // 256
    return {"out": keys[torch.argsort(2 * block + (keys >> bit & 1), stable=True)]}
