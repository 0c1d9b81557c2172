import torch
from torch import Tensor


def inputs(rows: int, length: int, width: int, vocabulary: int) -> dict[str, Tensor]:
    return {
        "tokens": torch.randint(vocabulary, (rows,), dtype=torch.int32),
        "table": torch.randn(vocabulary, width),
        "places": torch.randn(length, width),
        "y": torch.empty(rows, width),
    }


def reference(
    tokens: Tensor, table: Tensor, places: Tensor, rows: int, length: int
) -> dict[str, Tensor]:
    place = torch.arange(rows, device=tokens.device) % length
    return {"y": table.index_select(0, tokens) + places.index_select(0, place)}
