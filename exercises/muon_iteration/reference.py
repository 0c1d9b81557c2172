import torch
from torch import Tensor

import workbench as wb


def inputs(rows: int, cols: int) -> dict[str, Tensor]:
    update = torch.randn(rows, cols)
    return {"update": update / update.norm()}


def drive(
    gram: wb.Kernel, multiply_add: wb.Kernel, update: Tensor, rows: int, cols: int, steps: int
) -> None:
    square, wide = wb.blocks((rows, rows), (64, 64)), wb.blocks((cols, rows), (64, 64))
    g, p = update.new_empty(rows, rows), update.new_empty(rows, rows)
    for _ in range(steps):
        x = update.clone()  # Blocks still read the old values while others write the new.
        gram[square, 256](x, g, rows, cols)
        multiply_add[square, 256](g, g, g, p, rows, rows, rows, 2.0315, -4.775)
        multiply_add[wide, 256](p, x, x, update, rows, cols, rows, 1.0, 3.4445)


def reference(update: Tensor, steps: int) -> dict[str, Tensor]:
    for _ in range(steps):
        g = update @ update.T
        update = 3.4445 * update + (2.0315 * g @ g - 4.775 * g) @ update
    return {"update": update}
