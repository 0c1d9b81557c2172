from typing import Any

import torch
from torch import Tensor

import workbench as wb


def inputs(n: int, key_range: int) -> dict[str, Tensor]:
    """A smaller `key_range` makes more ties. Each run of four keys is already sorted."""
    keys = torch.randint(key_range, (wb.blocks(n, 4), 4), dtype=torch.int32) - key_range // 2
    return {"keys": keys.sort().values.view(-1)[:n].clone(), "values": torch.arange(n).int()}


def drive(merge_runs: Any, keys: Tensor, values: Tensor, n: int) -> None:
    """The keys start as sorted runs of four."""
    new_keys, new_values = torch.empty_like(keys), torch.empty_like(values)
    width = 4
    while width < n:
        merge_runs[wb.blocks(n, 4 * 128), 128](keys, values, new_keys, new_values, n, width)
        keys.copy_(new_keys)
        values.copy_(new_values)
        width *= 2


def reference(keys: Tensor, values: Tensor) -> dict[str, Tensor]:
    ascending, order = keys.sort(stable=True)
    return {"keys": ascending, "values": values[order]}
