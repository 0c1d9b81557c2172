import torch
from torch import Tensor


def inputs(n: int, entries: int, rows_in_use: int = 0, hub: int = 0) -> dict[str, Tensor]:
    """The `rows_in_use` are evenly spaced. The middle row gets `hub` of the entries."""
    spacing = n // (rows_in_use or n)
    rows = torch.randint(rows_in_use or n, (entries,)) * spacing + spacing // 2
    rows[:hub] = n // 2
    lengths = torch.bincount(rows, minlength=n)
    return {
        "row_start": torch.nn.functional.pad(lengths.cumsum(0), (1, 0)).int(),
        "cols": torch.randint(n + 5, (entries,), dtype=torch.int32),
        "values": torch.randn(entries),
        "x": torch.randn(n + 5),
        "y": torch.zeros(n),
    }


def reference(row_start: Tensor, cols: Tensor, values: Tensor, x: Tensor) -> dict[str, Tensor]:
    rows = torch.repeat_interleave(row_start.diff(), output_size=len(cols))
    return {"y": x.new_zeros(len(row_start) - 1).index_add(0, rows, values * x[cols])}
