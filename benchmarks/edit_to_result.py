"""From a changed kernel to its answer on the host, with the tools already loaded."""

import random
import time
from collections.abc import Callable, Iterator
from statistics import median

import cupy
import torch

import workbench as wb
from benchmarks.common import Comparison, square_source

SIZE = 1024


def with_workbench(edit: int) -> float:
    x = torch.zeros(SIZE, device="cuda")
    y = torch.empty_like(x)
    wb.compile(square_source(edit)).square[4, 256](x, y, SIZE)
    return y[0].item()


def with_cupy(edit: int) -> float:
    x = cupy.zeros(SIZE, "float32")
    y = cupy.empty_like(x)
    kernel = cupy.RawKernel(f'extern "C" {square_source(edit)}', "square")
    kernel((4,), (256,), (x, y, cupy.int32(SIZE)))
    return y[0].item()


def seconds(tool: Callable[[int], float]) -> float:
    edit = random.randrange(1 << 24)
    started = time.perf_counter()
    answer = tool(edit)
    elapsed = time.perf_counter() - started
    assert answer == edit
    return elapsed


def comparisons(quick: bool) -> Iterator[Comparison]:
    # In turns, so that both meet the same machine. The first turns load the tools.
    turns = [(seconds(with_workbench), seconds(with_cupy)) for _ in range(33)][3:]
    ours, theirs = map(median, zip(*turns, strict=True))
    yield Comparison("edit to result", ours, "CuPy `RawKernel`", theirs, (0, 1))
