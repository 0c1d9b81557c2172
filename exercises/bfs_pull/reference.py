from typing import Any

import torch
from torch import Tensor

import workbench as wb


def inputs(n: int, degree: int, starts: float = 0.0) -> dict[str, Tensor]:
    """The search starts from vertex 0, and from about the share `starts` of the others."""
    lengths = torch.randint(2 * degree + 1, (n,))
    lengths[-1] = degree
    row_start = torch.nn.functional.pad(lengths.cumsum(0), (1, 0))
    cols = torch.randint(n, (int(row_start[-1]),), dtype=torch.int32)
    # So that the search does not end at once.
    cols[-3:] = 0
    is_start = torch.rand(n) < starts
    is_start[0] = True
    bits = torch.nn.functional.pad(is_start.long(), (0, -n % 32)).view(-1, 32)
    return {
        "row_start": row_start.int(),
        "cols": cols,
        "level": is_start.int() - 1,
        "frontier": (bits << torch.arange(32)).sum(dim=1).int(),
    }


def drive(
    bfs_pull: Any, row_start: Tensor, cols: Tensor, level: Tensor, frontier: Tensor, n: int
) -> None:
    depth = 0
    while frontier.any():
        found = torch.zeros_like(frontier)
        bfs_pull[wb.blocks(n, 256), 256](row_start, cols, level, frontier, found, depth, n)
        frontier, depth = found, depth + 1


def reference(
    row_start: Tensor, cols: Tensor, level: Tensor, frontier: Tensor
) -> dict[str, Tensor]:
    rows = torch.repeat_interleave(row_start.diff(), output_size=len(cols))
    level, depth = level.clone(), 0
    is_from_frontier = (frontier[cols // 32] >> cols % 32) & 1 == 1
    while len(found := rows[is_from_frontier & (level[rows] < 0)]):
        depth += 1
        level[found] = depth
        is_from_frontier = level[cols] == depth
    return {"level": level}
