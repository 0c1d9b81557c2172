import torch
from torch import Tensor


def inputs(rows: int, length: int, width: int, vocabulary: int) -> dict[str, Tensor]:
    return {
        "tokens": torch.randint(vocabulary, (rows,), dtype=torch.int32),
        "grad_y": torch.randn(rows, width),
        "grad_table": torch.zeros(vocabulary, width),
        "grad_places": torch.zeros(length, width),
    }


def reference(
    tokens: Tensor, grad_y: Tensor, grad_table: Tensor, grad_places: Tensor, rows: int, length: int
) -> dict[str, Tensor]:
    place = torch.arange(rows, device=tokens.device) % length
    return {
        "grad_table": grad_table.index_add(0, tokens.long(), grad_y),
        "grad_places": grad_places.index_add(0, place, grad_y),
    }
