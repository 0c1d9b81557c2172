import torch
from torch import Tensor


def inputs(rows: int, cols: int) -> dict[str, Tensor]:
    return {"plate": 20 + 80 * torch.rand(rows, cols)}


def reference(plate: Tensor, turns: int) -> dict[str, Tensor]:
    ones = torch.ones_like(plate[1:-1, 1:-1], dtype=torch.int64)
    colour = (ones.cumsum(0) + ones.cumsum(1)) % 2
    for turn in range(turns):
        around = plate[:-2, 1:-1] + plate[2:, 1:-1] + plate[1:-1, :-2] + plate[1:-1, 2:]
        inner = torch.where(colour == turn % 2, 0.25 * around, plate[1:-1, 1:-1])
        plate = plate.clone()
        plate[1:-1, 1:-1] = inner
    return {"plate": plate}
