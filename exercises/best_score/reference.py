import torch
from torch import Tensor


def inputs(m: int, n: int, negative: int = 0) -> dict[str, Tensor]:
    queries, keys = torch.randn(m, 64).half(), torch.randn(n, 64).half()
    if negative:
        queries, keys = queries.abs(), -keys.abs()
    return {"queries": queries, "keys": keys, "best": torch.empty(m)}


def reference(queries: Tensor, keys: Tensor, best: Tensor) -> dict[str, Tensor]:
    return {"best": (queries.to(best.dtype) @ keys.to(best.dtype).T).amax(dim=1)}
