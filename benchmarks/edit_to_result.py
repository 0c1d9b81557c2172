"""From a changed kernel to its answer on the host, with the tools already loaded."""

import random
import time
from collections.abc import Callable, Iterator
from statistics import median

import cupy
import torch

import workbench as wb
from benchmarks.common import Comparison, edited

SIZE = 1024


def with_workbench(source: str) -> float:
    x = torch.zeros(SIZE, device="cuda")
    y = torch.empty_like(x)
    wb.compile(source).square[4, 256](x, y, SIZE)
    return y[0].item()


def with_cupy(source: str) -> float:
    x = cupy.zeros(SIZE, "float32")
    y = cupy.empty_like(x)
    kernel = cupy.RawKernel(f'extern "C" {source}', "square")
    kernel((4,), (256,), (x, y, cupy.int32(SIZE)))
    return y[0].item()


def seconds(tool: Callable[[str], float], file: str) -> float:
    edit = random.randrange(1 << 24)
    source = edited(file, edit)
    started = time.perf_counter()
    answer = tool(source)
    elapsed = time.perf_counter() - started
    assert answer == edit
    return elapsed


def comparisons(quick: bool) -> Iterator[Comparison]:
    for work, file, target in [
        ("edit to result", "square.cu", (0, 1)),
        ("edit to result, with a loop", "square_loop.cu", None),
    ]:
        # In turns, so that both meet the same machine. The first turns load the tools.
        turns = [(seconds(with_workbench, file), seconds(with_cupy, file)) for _ in range(33)][3:]
        ours, theirs = map(median, zip(*turns, strict=True))
        yield Comparison(work, ours, "CuPy `RawKernel`", theirs, target)
