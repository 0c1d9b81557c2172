import torch
from torch import Tensor
from torch.nn.functional import pad


def inputs(depth: int, rows: int, cols: int, scale: float = 1.0) -> dict[str, Tensor]:
    return {
        "u": scale * torch.randn(depth, rows, cols),
        "out": torch.empty(depth, rows, cols),
        "weights": torch.randn(3),
    }


def reference(u: Tensor, weights: Tensor, depth: int, rows: int, cols: int) -> dict[str, Tensor]:
    padded = pad(u, (2,) * 6)

    def moved(z: int, y: int, x: int) -> Tensor:
        return padded[2 + z :, 2 + y :, 2 + x :][:depth, :rows, :cols]

    out = weights[0] * u
    for d in (-2, -1, 1, 2):
        out = out + weights[abs(d)] * (moved(d, 0, 0) + moved(0, d, 0) + moved(0, 0, d))
    return {"out": out}
