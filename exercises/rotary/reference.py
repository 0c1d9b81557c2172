import torch
from torch import Tensor


def inputs(heads: int, length: int, width: int) -> dict[str, Tensor]:
    frequencies = 10000.0 ** (-torch.arange(0, width, 2) / width)
    return {"x": torch.randn(heads, length, width), "frequencies": frequencies}


def reference(x: Tensor, frequencies: Tensor, length: int, first: int) -> dict[str, Tensor]:
    positions = x.new_ones(length).cumsum(dim=0) + (first - 1)
    angles = positions.outer(frequencies)
    (a, b), cos, sin = x.chunk(2, dim=-1), angles.cos(), angles.sin()
    return {"x": torch.cat([a * cos - b * sin, a * sin + b * cos], dim=-1)}
