import torch
from torch import Tensor


def inputs(n: int, slots: int, shortest: int = 0) -> dict[str, Tensor]:
    lengths = torch.randint(shortest, slots + 1, (n,))
    lengths[0], lengths[-1] = slots, shortest
    row_start = torch.nn.functional.pad(lengths.cumsum(0), (1, 0))
    entries = int(row_start[-1])
    return {
        "row_start": row_start.int(),
        "cols": torch.randint(n + slots, (entries,), dtype=torch.int32),
        "values": torch.randn(entries),
        "ell_cols": torch.empty(slots, n, dtype=torch.int32),
        "ell_values": torch.empty(slots, n),
    }


def reference(row_start: Tensor, cols: Tensor, values: Tensor, slots: int) -> dict[str, Tensor]:
    places = row_start[:-1] + torch.arange(slots)[:, None]
    is_entry = places < row_start[1:]
    places = places.where(is_entry, 0)
    return {
        "ell_cols": cols[places].where(is_entry, 0),
        "ell_values": values[places].where(is_entry, 0),
    }
