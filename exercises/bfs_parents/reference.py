from typing import Any

import torch
from torch import Tensor

import workbench as wb


def inputs(n: int, degree: int, connected: int = 0, hub: int = 0) -> dict[str, Tensor]:
    """Edges lead to only `connected` vertices, if given. Vertex 0 has `hub` more edges."""
    lengths = torch.randint(2 * degree + 1, (n,))
    lengths[0] = degree + hub
    row_start = torch.nn.functional.pad(lengths.cumsum(0), (1, 0))
    targets = torch.randperm(n)[: connected or n]
    parent = torch.full((n,), -1, dtype=torch.int32)
    parent[0] = 0
    return {
        "row_start": row_start.int(),
        "cols": targets[torch.randint(len(targets), (int(row_start[-1]),))].int(),
        "parent": parent,
        "total_queued": torch.zeros(1, dtype=torch.int32),
    }


def drive(
    bfs_parents: Any, row_start: Tensor, cols: Tensor, parent: Tensor, total_queued: Tensor, n: int
) -> None:
    frontier = parent.new_zeros(1)
    while size := len(frontier):
        queue, count = parent.new_empty(n), parent.new_zeros(1)
        launch = bfs_parents[wb.blocks(32 * size, 256), 256]
        launch(row_start, cols, parent, frontier, size, queue, count)
        frontier = queue[: int(count)]
        total_queued += count


def _search(row_start: Tensor, cols: Tensor) -> tuple[Tensor, Tensor]:
    """Each edge's source, and whether the edge leads from one level to the next."""
    rows = torch.repeat_interleave(row_start.diff(), output_size=len(cols))
    level = torch.full((len(row_start) - 1,), -1)
    level[0] = depth = 0
    while len(found := cols[(level[rows] == depth) & (level[cols] < 0)]):
        depth += 1
        level[found] = depth
    return rows, (level[rows] >= 0) & (level[cols] == level[rows] + 1)


def reference(row_start: Tensor, cols: Tensor, parent: Tensor) -> dict[str, Tensor]:
    rows, is_onward = _search(row_start, cols)
    parent = parent.scatter_reduce(0, cols[is_onward].long(), rows[is_onward], "amax")
    return {"parent": parent, "total_queued": (parent[1:] >= 0).sum()[None]}


def compare(
    got: dict[str, Tensor], expected: dict[str, Tensor], row_start: Tensor, cols: Tensor
) -> bool | str:
    parent, one_answer = got["parent"], expected["parent"]
    rows, is_onward = _search(row_start, cols)
    is_right = parent == one_answer
    is_right[cols[is_onward & (parent[cols] == rows)]] = True
    if is_right.all():
        queued, reached = int(got["total_queued"]), int(expected["total_queued"])
        return queued == reached or (
            f"The parents are right, but {queued} vertices were queued in all, and {reached} were "
            "found. Each must be queued exactly once."
        )
    v = int((~is_right).nonzero()[0])
    said = f"parent[{v}] is {int(parent[v])}"
    if v == 0:
        return f"{said}. The search starts there, so it must stay 0."
    if one_answer[v] < 0:
        return f"{said}. No path leads to vertex {v}, so it must stay -1."
    return (
        f"{said}. It must be a vertex that has an edge to {v} and is one level nearer to the "
        f"start, such as {int(one_answer[v])}."
    )
