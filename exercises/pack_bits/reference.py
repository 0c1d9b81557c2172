import torch
from torch import Tensor
from torch.nn.functional import pad


def inputs(n: int, scale: float = 1.0) -> dict[str, Tensor]:
    # Some elements are zeros, of either sign.
    x = scale * torch.randn(n) * (torch.rand(n) < 0.8)
    return {"x": x, "words": torch.empty(-(-n // 32), dtype=torch.int32)}


def reference(x: Tensor, n: int) -> dict[str, Tensor]:
    bits = pad((x > 0).int(), (0, -n % 32)).view(-1, 32)
    places = torch.arange(32, dtype=torch.int32)
    return {"words": (bits << places).sum(dim=1, dtype=torch.int32)}
