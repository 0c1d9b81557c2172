from typing import Any

import torch
from torch import Tensor

import workbench as wb


def inputs(n: int, shift: float = 0.0, any_bits: int = 0) -> dict[str, Tensor]:
    x = torch.randn(n) + shift
    if any_bits:
        x = torch.randint(-(2**31), 2**31, (n,)).int().view(torch.float32).nan_to_num(0.0)
        x[:5] = torch.tensor([torch.inf, -torch.inf, 0.0, 1e-44, -1e-44])
    return {"x": x, "keys": torch.empty(n, dtype=torch.int32), "y": torch.empty(n)}


def drive(to_keys: Any, from_keys: Any, x: Tensor, keys: Tensor, y: Tensor, n: int) -> None:
    to_keys[wb.blocks(n, 256), 256](x, keys, n)
    as_unsigned = keys.long() % 2**32
    from_keys[wb.blocks(n, 256), 256](keys[as_unsigned.argsort()], y, n)


def reference(x: Tensor) -> dict[str, Tensor]:
    return {"y": x.sort().values}
