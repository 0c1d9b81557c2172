import torch
from torch import Tensor


def inputs(
    rows: int, cols: int, key: int, kinds: int, spacing: int = 1, late: int = 0
) -> dict[str, Tensor]:
    """The key is one of `kinds` values that are equally likely, and `spacing` apart.

    The last `late` columns hold it only in their last row.
    """
    x = key + spacing * (torch.randint(kinds, (rows, cols), dtype=torch.int32) - kinds // 2)
    x[:-1, cols - late :] = key - spacing
    x[-1, cols - late :] = key
    # Where the key is rare, these columns are searched to the very end.
    x[-1, 2::3] = key
    return {"x": x, "first": torch.empty(cols, dtype=torch.int32)}


def reference(x: Tensor, key: int) -> dict[str, Tensor]:
    # Of several equal maxima, max gives the first.
    has_match, row = (x == key).max(dim=0)
    return {"first": torch.where(has_match, row, -1)}
