import torch
from torch import Tensor


def inputs(
    n: int, longest: int, shortest: int = 0, width: int = 500, neighbouring: int = 0
) -> dict[str, Tensor]:
    """With `neighbouring`, a row's columns follow each other, so that loads of x can coalesce."""
    lengths = torch.randint(shortest, longest + 1, (n,))
    lengths[n // 2], lengths[-1] = shortest, longest
    row_start = torch.nn.functional.pad(lengths.cumsum(0), (1, 0))
    entries = int(row_start[-1])
    cols = torch.arange(entries) % width if neighbouring else torch.randint(width, (entries,))
    return {
        "row_start": row_start.int(),
        "cols": cols.int(),
        "values": torch.randn(entries),
        "x": torch.randn(width),
        "y": torch.empty(n),
    }


def reference(row_start: Tensor, cols: Tensor, values: Tensor, x: Tensor) -> dict[str, Tensor]:
    rows = torch.repeat_interleave(row_start.diff(), output_size=len(cols))
    return {"y": x.new_zeros(len(row_start) - 1).index_add(0, rows, values * x[cols])}
