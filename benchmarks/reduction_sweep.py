"""`wb.reduce` beside torch over many shapes, dimensions and dtypes, host time included."""

from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean
from typing import Any, NamedTuple

import torch
from torch import bfloat16, float16, float32, float64

import workbench as wb
from benchmarks.common import Comparison, faster_by, seconds_per_call

IN_TORCH: dict[str, Callable[..., Any]] = {
    "sum": torch.sum,
    "mean": torch.mean,
    "prod": torch.prod,
    "max": torch.amax,
    "min": torch.amin,
    "argmax": torch.argmax,
    "norm": torch.linalg.vector_norm,
    "logsumexp": torch.logsumexp,
    "var": torch.var,
    "var_mean": torch.var_mean,
}


def described(shape: tuple[int, ...], dtype: torch.dtype) -> str:
    return " x ".join(f"{size:,}" for size in shape) + f" {str(dtype).removeprefix('torch.')}"


class Case(NamedTuple):
    """`order` lists the dimensions as they lie in memory, if that is not in their own order."""

    name: str
    shape: tuple[int, ...]
    dim: int | tuple[int, ...] | None = None
    dtype: torch.dtype = float32
    order: tuple[int, ...] = ()

    def __str__(self) -> str:
        dim = "" if self.dim is None else f", dim {self.dim}"
        order = ", permuted" if self.order else ""
        return f"{self.name} of {described(self.shape, self.dtype)}{dim}{order}"

    def tensor(self) -> torch.Tensor:
        order = self.order or tuple(range(len(self.shape)))
        x = torch.empty_permuted(self.shape, order, dtype=self.dtype, device=wb.device)
        return x.normal_() if x.is_floating_point() else x.random_(2)

    def works(self, x: torch.Tensor) -> tuple[Callable[[], Any], Callable[[], Any]]:
        """Ours and torch's, each called in its quickest way."""
        dim = () if self.dim is None else (self.dim,)
        theirs = (2, self.dim) if self.name == "norm" and dim else dim
        return partial(wb.reduce, x, self.name, *dim), partial(IN_TORCH[self.name], x, *theirs)


CHANNELS_LAST = (0, 2, 3, 1)
CASES = [
    # Whole tensors: losses, and the norms of gradients.
    *(Case("sum", (2**power,)) for power in (10, 13, 16, 18, 20, 22, 24, 26)),
    Case("sum", (2**24,), None, float16),
    Case("sum", (2**22,), None, float64),
    Case("sum", (2**22,), None, torch.int64),
    Case("sum", (2**20,), None, torch.bool),
    Case("mean", (8192,)),
    Case("max", (1024,)),
    Case("max", (2**25,), None, bfloat16),
    Case("min", (10_000_019,), None, torch.int32),
    Case("argmax", (50_257,)),
    Case("argmax", (2**24,), None, float16),
    Case("norm", (768, 3072)),
    Case("norm", (50_257, 768), None, bfloat16),
    Case("var_mean", (1024,)),
    Case("var", (2**22,)),
    # Rows: normalisation, attention's scores, and logits.
    Case("sum", (32, 32), 1),
    Case("prod", (1024, 16), 1),
    Case("sum", (4096, 768), 1),
    Case("sum", (16_384, 768), 1),
    Case("mean", (8, 1024, 768), -1, bfloat16),
    Case("var_mean", (4096, 768), 1),
    Case("var_mean", (8192, 4096), 1, bfloat16),
    Case("norm", (8192, 4096), 1, float16),
    Case("max", (8, 12, 1024, 1024), -1, float16),
    Case("sum", (64, 12, 197, 197), -1, bfloat16),
    Case("sum", (8, 12, 2048, 64), -1, float16),
    Case("sum", (2**22, 3), 1),
    Case("sum", (8192, 50_257), 1),
    Case("max", (2048, 50_257), 1, bfloat16),
    Case("logsumexp", (2048, 50_257), 1, bfloat16),
    Case("argmax", (8, 128_256), 1),
    Case("argmax", (1100, 32_000), 1, float16),
    Case("argmax", (256, 1000), 1),
    # Columns: the gradients of biases, and pooling over a batch or a sequence.
    Case("sum", (32, 32), 0),
    Case("sum", (4096, 768), 0),
    Case("sum", (8192, 3072), 0, bfloat16),
    Case("sum", (16_384, 4096), 0),
    Case("sum", (2048, 50_257), 0, bfloat16),
    Case("sum", (2**22, 3), 0, float16),
    Case("sum", (8, 2**22), 0),
    Case("sum", (4096, 1024), 0, float64),
    Case("mean", (32, 512, 768), 1, float16),
    Case("max", (32, 1024, 1024), 1),
    Case("argmax", (8, 21, 512, 512), 1),
    Case("var", (65_536, 100), 0),
    Case("sum", (4096, 4096), 1, float32, (1, 0)),
    # Images: the statistics of batch norm, and pooling.
    Case("var_mean", (64, 64, 56, 56), (0, 2, 3)),
    Case("sum", (64, 256, 56, 56), (0, 2, 3), float16),
    Case("sum", (256, 512, 7, 7), (0, 2, 3)),
    Case("mean", (256, 2048, 7, 7), (2, 3), float16),
    Case("var_mean", (64, 256, 28, 28), (0, 2, 3), float16, CHANNELS_LAST),
    Case("mean", (256, 2048, 7, 7), (2, 3), float32, CHANNELS_LAST),
    Case("sum", (32, 64, 56, 56), 0, float32, CHANNELS_LAST),
]


def require_right(case: Case, x: torch.Tensor) -> None:
    found = case.works(x)[0]()
    exact = case.works(x.double() if x.is_floating_point() else x)[1]()
    pairs = zip(found, exact, strict=True) if case.name == "var_mean" else [(found, exact)]
    for ours, theirs in pairs:
        error = (ours.double() - theirs).norm() / theirs.double().norm().clamp(min=1)
        limit = max(1e-4, torch.finfo(ours.dtype).eps) if ours.is_floating_point() else 0
        assert error <= limit, f"{case} is off by {error:.2g}"


def comparisons(quick: bool) -> Iterator[Comparison]:
    torch.manual_seed(0)
    rows = []
    for case in CASES:
        x = case.tensor()
        require_right(case, x)
        ours, torchs = seconds_per_call(*case.works(x), calls=20 if x.nbytes > 2**27 else 100)
        rows.append(Comparison(str(case), ours, "torch", torchs, (0, 1.1)))
        yield rows[-1]
    ours, torchs = map(geometric_mean, zip(*((row.ours, row.theirs) for row in rows), strict=True))
    yield faster_by(f"the geometric mean of {len(rows)} reductions", ours, "torch", torchs, 1)
