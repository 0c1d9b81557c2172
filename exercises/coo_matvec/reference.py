import torch
from torch import Tensor


def inputs(height: int, width: int, entries: int) -> dict[str, Tensor]:
    return {
        "rows": torch.randint(height, (entries,), dtype=torch.int32),
        "cols": torch.randint(width, (entries,), dtype=torch.int32),
        "values": torch.randn(entries),
        "x": torch.randn(width),
        "y": torch.zeros(height),
    }


def reference(
    rows: Tensor, cols: Tensor, values: Tensor, x: Tensor, y: Tensor
) -> dict[str, Tensor]:
    return {"y": y.index_add(0, rows, values * x[cols])}
