import torch
from torch import Tensor


def inputs(m: int, n: int, k: int) -> dict[str, Tensor]:
    return {
        "a": torch.randn(m, k),
        "b": torch.randn(k, n),
        "grad_c": torch.randn(m, n),
        "grad_a": torch.empty(m, k),
        "grad_b": torch.empty(k, n),
    }


def reference(a: Tensor, b: Tensor, grad_c: Tensor) -> dict[str, Tensor]:
    return {"grad_a": grad_c @ b.T, "grad_b": a.T @ grad_c}
