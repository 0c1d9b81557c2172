"""Each constant that shapes an op's grid, at other values beside the one that it has."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from types import ModuleType
from unittest import mock

import torch

import workbench as wb
from benchmarks import library_ops, optimizers
from benchmarks.common import Comparison, seconds_per_call
from workbench.ops import elementwise, fusion, grids, reduction, tiling
from workbench.optim import rules

Work = Callable[[], object]


def sweep(
    label: str, make: Callable[[], Work], module: ModuleType, constant: str, values: Sequence[int]
) -> Iterator[Comparison]:
    def seconds(value: int) -> float:
        forgetting = mock.patch.multiple(reduction, _plans={}, _recent={})
        with mock.patch.object(module, constant, value), forgetting:
            return seconds_per_call(make(), turns=3)[0]

    usual = getattr(module, constant)
    baseline = seconds(usual)
    for value in values:
        yield Comparison(f"{label}, {constant} = {value}", seconds(value), f"at {usual}", baseline)


def comparisons(quick: bool) -> Iterator[Comparison]:
    x = torch.rand(library_ops.SIZE, device=wb.device)

    def fused() -> Work:
        return partial(fusion.Fused("x * x + x + 5"), x)

    def transposed() -> Work:
        first, second = x.view(-1, 8192, 8192)[:2]
        return partial(fusion.Fused("gelu_tanh(x + b)"), first, second.T)

    def reducing(*arguments: object, **options: object) -> Callable[[], Work]:
        return lambda: partial(wb.reduce, *arguments, **options)

    def adamw() -> Work:
        return wb.optim.AdamW(optimizers.parameters(optimizers.GPT2_SMALL)).step

    yield from sweep("fusion", fused, elementwise, "MOST_WAVES", (1, 8, 32, 2**20))
    for label, make in (
        ("sum", reducing(x, "sum")),
        ("var_mean", reducing(x, "var_mean")),
        ("columns", reducing(x.view(-1, 1024), "sum", 0)),
    ):
        yield from sweep(label, make, grids, "BLOCKS_PER_SM", (2, 8))
    columns = reducing(x.view(-1, 1024), "sum", 0)
    yield from sweep("columns", columns, grids, "LINE_BYTES", (64, 512))
    yield from sweep("a transposed input", transposed, tiling, "MOST_TILE_BYTES", (8192, 16384))
    fixed = reducing(x, "sum", order="fixed")
    yield from sweep("fixed sum", fixed, grids, "FIXED_BLOCKS", (1024, 16384))
    yield from sweep("AdamW", adamw, rules, "PACKS_PER_THREAD", (1, 4, 8))
    widths = (None, 1, 4, 8)
    usual, *others = seconds_per_call(
        *(partial(wb.reduce, x.view(-1, 32), "sum", 1, width=width) for width in widths)
    )
    for width, seconds in zip(widths[1:], others, strict=True):
        yield Comparison(f"rows of 32, width = {width}", seconds, "as chosen", usual)
