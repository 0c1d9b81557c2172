import torch
from torch import Tensor


def inputs(rows: int, cols: int) -> dict[str, Tensor]:
    packed = torch.randint(-(2**31), 2**31, (rows, cols // 8), dtype=torch.int32)
    scales = 0.01 + 0.1 * torch.rand(rows, cols // 32)
    return {"packed": packed, "scales": scales, "x": torch.randn(cols), "y": torch.empty(rows)}


def reference(packed: Tensor, scales: Tensor, x: Tensor, rows: int) -> dict[str, Tensor]:
    codes = torch.stack([(packed >> shift) & 15 for shift in range(0, 32, 4)], dim=-1)
    weights = (codes.view(rows, -1, 32) - 8) * scales.unsqueeze(2)
    return {"y": weights.view(rows, -1) @ x}
