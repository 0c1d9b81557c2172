import torch
from torch import Tensor


def inputs(n: int, entries: int) -> dict[str, Tensor]:
    return {
        "rows": torch.randint(n, (entries,), dtype=torch.int32).sort().values,
        "cols": torch.randint(n + 5, (entries,), dtype=torch.int32),
        "values": torch.randn(entries),
        "x": torch.randn(n + 5),
        "y": torch.zeros(n),
    }


def reference(
    rows: Tensor, cols: Tensor, values: Tensor, x: Tensor, y: Tensor
) -> dict[str, Tensor]:
    return {"y": y.index_add(0, rows, values * x[cols])}
