import torch
from torch import Tensor


def inputs(m: int, n: int, k: int, cancels: int = 0) -> dict[str, Tensor]:
    a, b = torch.randn(m, k), torch.randn(k, n)
    if cancels:
        a, b = 64 + a.round(), 32 + b.round()
        b[k // 2 :] *= -1
    return {"a": a.half(), "b": b.half(), "c": torch.empty(m, n, dtype=torch.float16)}


def reference(a: Tensor, b: Tensor) -> dict[str, Tensor]:
    wide = torch.promote_types(a.dtype, torch.float32)
    return {"c": (a.to(wide) @ b.to(wide)).to(a.dtype)}
