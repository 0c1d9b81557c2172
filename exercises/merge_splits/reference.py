import torch
from torch import Tensor


def inputs(
    heads: int, splits: int, width: int, shift: float = 0.0, empty_every: int = 0
) -> dict[str, Tensor]:
    parts, log_sums = torch.randn(heads, splits, width), shift + 2 * torch.randn(heads, splits)
    if empty_every:
        parts[:, ::empty_every], log_sums[:, ::empty_every] = 0.0, -torch.inf
    return {"parts": parts, "log_sums": log_sums, "out": torch.empty(heads, width)}


def reference(parts: Tensor, log_sums: Tensor) -> dict[str, Tensor]:
    return {"out": (log_sums.softmax(dim=1).unsqueeze(2) * parts).sum(dim=1)}
