import torch
from torch import Tensor


def inputs(
    rows: int,
    cols: int,
    levels: int,
    shift: float = -0.5,
    slope: float = 0.0,
    scale: float = 1.0,
    signed_zeros: int = 0,
) -> dict[str, Tensor]:
    """Fewer `levels` make more ties. A `slope` favours the last columns."""
    x = torch.randint(levels, (rows, cols)) / levels + shift + slope * torch.arange(cols)
    if signed_zeros:
        x = torch.where(x == 0, x.copysign(torch.randn(rows, cols)), x)
    return {"x": scale * x, "positions": torch.empty(rows, dtype=torch.int32)}


def reference(x: Tensor) -> dict[str, Tensor]:
    return {"positions": x.argmax(dim=1)}
