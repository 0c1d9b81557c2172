import torch
from torch import Tensor

import workbench as wb


def inputs(n: int, replays: int) -> dict[str, Tensor]:
    counters = {
        name: torch.zeros(1, dtype=torch.int32) for name in ("total", "finished", "entries")
    }
    history = torch.empty(replays, dtype=torch.int32)
    return {"batches": torch.randn(replays, n), "x": torch.empty(n), "history": history, **counters}


def reference(batches: Tensor, entries: Tensor, limit: float) -> dict[str, Tensor]:
    history = (batches.abs() > limit).sum(dim=1, dtype=torch.int32)
    return {"history": history, "entries": entries + len(batches)}


def drive(
    count_clipped: wb.Kernel,
    batches: Tensor,
    x: Tensor,
    limit: float,
    total: Tensor,
    finished: Tensor,
    history: Tensor,
    entries: Tensor,
    n: int,
) -> None:
    for batch in batches:
        x.copy_(batch)
        count_clipped[wb.blocks(n, 256), 256](x, limit, total, finished, history, entries, n)
