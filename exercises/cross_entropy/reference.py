import torch
from torch import Tensor


def inputs(rows: int, classes: int, scale: float = 2.0, offset: float = 0.0) -> dict[str, Tensor]:
    return {
        "logits": scale * torch.randn(rows, classes) + offset,
        "targets": torch.randint(classes, (rows,), dtype=torch.int32),
        "losses": torch.empty(rows),
        "grad_logits": torch.empty(rows, classes),
    }


def reference(logits: Tensor, targets: Tensor, rows: int) -> dict[str, Tensor]:
    log_p, target = logits.log_softmax(dim=1), targets.long().unsqueeze(1)
    of_target = log_p.gather(1, target)
    return {
        "losses": -of_target.squeeze(1),
        "grad_logits": log_p.exp().scatter(1, target, of_target.exp() - 1) / rows,
    }
