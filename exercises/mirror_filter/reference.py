import torch
from torch import Tensor
from torch.nn.functional import pad


def inputs(n: int, radius: int, scale: float = 1.0) -> dict[str, Tensor]:
    return {"x": scale * torch.randn(n), "y": torch.empty(n), "taps": torch.randn(2 * radius + 1)}


def reference(x: Tensor, taps: Tensor, n: int, radius: int) -> dict[str, Tensor]:
    padded = pad(x[None], (radius, radius), mode="reflect")[0]
    y = taps[0] * padded[:n]
    for k in range(1, 2 * radius + 1):
        y = y + taps[k] * padded[k : k + n]
    return {"y": y}
