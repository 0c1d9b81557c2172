import torch
from torch import Tensor

DEPTH = 3


def inputs(n: int, size: int, degree: int) -> dict[str, Tensor | int]:
    """Outside the frontier, a quarter of the vertices have been seen, and rows are short."""
    frontier = torch.randperm(n)[:size]
    lengths = torch.randint(3, (n,))
    lengths[frontier] = torch.randint(degree // 2, 3 * degree // 2 + 1, (size,))
    row_start = torch.nn.functional.pad(lengths.cumsum(0), (1, 0))
    level = torch.randint(DEPTH, (n,)).where(torch.rand(n) < 0.25, -1)
    level[frontier] = DEPTH
    return {
        "row_start": row_start.int(),
        "cols": torch.randint(n, (int(row_start[-1]),), dtype=torch.int32),
        "level": level.int(),
        "frontier": frontier.int(),
        "queue": torch.zeros(n, dtype=torch.int32),
        "count": torch.zeros(1, dtype=torch.int32),
        "depth": DEPTH,
    }


def reference(
    row_start: Tensor, cols: Tensor, level: Tensor, frontier: Tensor, depth: int
) -> dict[str, Tensor]:
    rows = torch.repeat_interleave(row_start.diff(), output_size=len(cols))
    found = cols[torch.isin(rows, frontier) & (level[cols] < 0)].unique()
    return {
        "level": level.index_fill(0, found.long(), depth + 1),
        "queue": torch.nn.functional.pad(found, (0, len(level) - len(found))),
        "count": torch.tensor([len(found)]),
    }


def compare(got: dict[str, Tensor], expected: dict[str, Tensor]) -> bool | str:
    count = int(expected["count"])
    wanted = expected["queue"][:count]
    missing = wanted[~torch.isin(wanted, got["queue"][:count])]
    if not len(missing):
        return True
    return f"Vertex {int(missing[0])} was found, but it is not among the first {count} of queue."
