import torch
from torch import Tensor


def inputs(n: int) -> dict[str, Tensor]:
    packed = torch.randint(256, ((3 * n + 1) // 2,), dtype=torch.uint8)
    return {"packed": packed, "y": torch.empty(n)}


def reference(packed: Tensor, y: Tensor, scale: float, n: int) -> dict[str, Tensor]:
    a, b, c = torch.nn.functional.pad(packed, (0, n % 2)).view(-1, 3).int().unbind(1)
    samples = torch.stack([a + 256 * (b % 16), b // 16 + 16 * c], dim=1).view(-1)[:n]
    return {"y": scale * samples.to(y.dtype)}
