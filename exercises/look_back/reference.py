import torch
from torch import Tensor
from torch.nn.functional import pad

TILE = 256
TOTAL, PREFIX = 1, 2


def entries(status: int, values: Tensor) -> Tensor:
    return status << 32 | values & 0xFFFFFFFF


def totals_of(x: Tensor) -> Tensor:
    return pad(x, (0, -len(x) % TILE)).view(-1, TILE).sum(dim=1)


def inputs(n: int, taken: int, finished: int = 0, largest: int = 9) -> dict[str, Tensor]:
    """Of the tiles that are `taken`, the first `finished` have posted their prefixes."""
    x = torch.randint(-largest, largest + 1, (n,), dtype=torch.int32)
    totals = totals_of(x)
    board = torch.zeros_like(totals)
    board[:taken] = entries(TOTAL, totals[:taken])
    board[:finished] = entries(PREFIX, totals[:finished].cumsum(dim=0))
    y = torch.empty(n, dtype=torch.int32)
    y[: taken * TILE] = 0
    return {"x": x, "y": y, "board": board, "tickets": torch.tensor([taken], dtype=torch.int32)}


def reference(x: Tensor, board: Tensor, tickets: Tensor, taken: int) -> dict[str, Tensor]:
    y = x.cumsum(dim=0)
    y[: taken * TILE] = 0
    prefixes = entries(PREFIX, totals_of(x).cumsum(dim=0))
    return {
        "y": y,
        "board": torch.cat([board[:taken], prefixes[taken:]]),
        "tickets": torch.full_like(tickets, len(board)),
    }
