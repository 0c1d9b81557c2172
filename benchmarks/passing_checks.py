"""Calls of `wb.check` that pass, which small_work.py times in this version and an earlier one."""

import time
from pathlib import Path

import torch
from torch import Tensor

import workbench as wb

textbook, own = (
    wb.compile(Path(__file__).with_name(name)) for name in ("textbook.cu", "passing_checks.cu")
)


def swish(x: Tensor) -> Tensor:
    own.swish[wb.blocks(len(x), 256), 256](x, y := torch.empty_like(x), len(x))
    return y


def softmax(x: Tensor) -> Tensor:
    own.softmax[len(x), 32](x, y := torch.empty_like(x), x.shape[1])
    return y


def matmul(a: Tensor, b: Tensor) -> Tensor:
    launch = textbook.naive_matmul[wb.blocks(tuple(a.shape), (16, 16)), (16, 16)]
    launch(a, b, c := torch.empty_like(a), len(a))
    return c


def histogram(x: Tensor) -> Tensor:
    bins = x.new_zeros(256, dtype=torch.int32)
    textbook.histogram[wb.blocks(len(x), 256), 256](x, bins, len(x))
    return bins.long()


def sorted_positives(x: Tensor) -> Tensor:
    y, count = torch.empty_like(x), x.new_zeros(1, dtype=torch.int32)
    own.keep_positive[wb.blocks(len(x), 256), 256](x, y, count, len(x))
    return y[: int(count)].sort().values


CHECKS = {
    "an elementwise op": (swish, torch.nn.functional.silu, lambda n: (torch.randn(n),)),
    "a softmax": (softmax, lambda x: x.softmax(1), lambda n: (torch.randn(4, n),)),
    "a matmul": (matmul, torch.matmul, lambda n: (torch.randn(n, n), torch.randn(n, n))),
    "a histogram by atomics": (
        histogram,
        lambda x: x.bincount(minlength=256),
        lambda n: (torch.randint(256, (n,), dtype=torch.uint8),),
    ),
    "a compaction by atomics": (
        sorted_positives,
        lambda x: x[x > 0].sort().values,
        lambda n: (torch.randn(n),),
    ),
}


def seconds_to_pass(name: str, sizes: list[int] | None = None) -> float:
    started = time.perf_counter()
    result = wb.check(*CHECKS[name], sizes=sizes)
    assert result, result
    return time.perf_counter() - started
