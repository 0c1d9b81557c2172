from typing import Any

import torch
from torch import Tensor

import workbench as wb


def inputs(n: int, bits: int) -> dict[str, Tensor]:
    return {
        "keys": torch.randint(2**bits, (n,)).int(),
        "values": torch.randperm(n).int(),
        "new_keys": torch.empty(n, dtype=torch.int32),
        "new_values": torch.empty(n, dtype=torch.int32),
    }


def drive(
    count_tile: Any,
    scatter_tile: Any,
    keys: Tensor,
    values: Tensor,
    new_keys: Tensor,
    new_values: Tensor,
    n: int,
    bits: int,
) -> None:
    tiles = wb.blocks(n, 1024)
    counts = torch.empty(256 * tiles, dtype=torch.int32)
    for shift in range(0, bits, 8):
        count_tile[tiles, 256](keys, counts, n, shift)
        starts = counts.cumsum(dim=0, dtype=torch.int32) - counts
        scatter_tile[tiles, 256](keys, values, new_keys, new_values, starts, n, shift)
        keys, values = new_keys.clone(), new_values.clone()


def reference(keys: Tensor, values: Tensor) -> dict[str, Tensor]:
    ascending, order = keys.sort(stable=True)
    return {"new_keys": ascending, "new_values": values[order]}
