import torch
from torch import Tensor


def inputs(keys: int, queries: int, shift: float = 0.0, spread: float = 2.0) -> dict[str, Tensor]:
    scores = shift + spread * torch.randn(keys, queries)
    return {"scores": scores, "values": torch.randn(keys), "out": torch.empty(queries)}


def reference(scores: Tensor, values: Tensor) -> dict[str, Tensor]:
    return {"out": values @ scores.softmax(dim=0)}
