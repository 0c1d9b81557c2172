import torch
from torch import Tensor

import workbench as wb


def inputs(n: int) -> dict[str, Tensor]:
    return {"x": torch.randn(n), "y": torch.empty(n)}


def reference(x: Tensor, radius: int) -> dict[str, Tensor]:
    padded = torch.cat([x[:1].expand(radius), x, x[-1:].expand(radius)])
    return {"y": padded.unfold(0, 2 * radius + 1, 1).mean(dim=1)}


def drive(smooth_chunk: wb.Kernel, x: Tensor, y: Tensor, chunk: int, radius: int, n: int) -> None:
    for first in range(0, n, chunk):
        count = min(chunk, n - first)
        start, end = max(first - radius, 0), min(first + count + radius, n)
        piece = x[start:end].clone()  # This stands for the copy to the GPU.
        smooth_chunk[wb.blocks(count, 256), 256](piece, y, first, count, radius, n)
