import torch
from torch import Tensor

import workbench as wb


def inputs(rows: int, cols: int) -> dict[str, Tensor]:
    return {"plate": 20 + 80 * torch.rand(rows, cols)}


def drive(settle: wb.Kernel, plate: Tensor, rows: int, cols: int, steps: int) -> None:
    now, after = plate, torch.zeros_like(plate)
    for _ in range(steps):
        settle[wb.blocks((cols, rows), (32, 8)), (32, 8)](now, after, rows, cols)
        now, after = after, now
    plate.copy_(now)


def reference(plate: Tensor, steps: int) -> dict[str, Tensor]:
    for _ in range(steps):
        around = plate[:-2, 1:-1] + plate[2:, 1:-1] + plate[1:-1, :-2] + plate[1:-1, 2:]
        plate = plate.clone()
        plate[1:-1, 1:-1] = 0.25 * around
    return {"plate": plate}
