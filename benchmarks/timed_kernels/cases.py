"""A case of the suite, and what the lists of cases are built with."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

import workbench as wb

Inputs = Callable[[int], tuple[Tensor, ...]]


@dataclass(frozen=True)
class Launcher:
    """Calls `launch(kernel, *inputs)`. The kernel's file is compiled when it is first needed."""

    file: str
    kernel_name: str
    launch: Callable[..., Tensor]

    @property
    def kernel(self) -> wb.Kernel:
        return _module(self.file)[self.kernel_name]

    def __call__(self, *inputs: Tensor) -> Tensor:
        return self.launch(self.kernel, *inputs)


@dataclass(frozen=True)
class Case:
    """`function(*inputs(size))` makes one launch, and uses no torch operator that would launch.

    The versions of a job compute the same thing from the same inputs.
    """

    job: str
    version: str
    size: int
    function: Launcher
    inputs: Inputs

    @property
    def name(self) -> str:
        return f"{self.job}/{self.version}"


def job(name: str, size: int, inputs: Inputs, versions: Mapping[str, Launcher]) -> list[Case]:
    return [Case(name, version, size, function, inputs) for version, function in versions.items()]


@cache
def _module(file: str) -> wb.Module:
    return wb.compile(Path(__file__).parent / f"{file}.cu")


def vector(n: int) -> tuple[Tensor]:
    return (torch.randn(n),)


def two_vectors(n: int) -> tuple[Tensor, Tensor]:
    return torch.randn(n), torch.randn(n)


def matrix(n: int) -> tuple[Tensor]:
    return (torch.randn(n, n),)


def two_matrices(n: int) -> tuple[Tensor, Tensor]:
    return torch.randn(n, n), torch.randn(n, n)


def two_half_matrices(n: int) -> tuple[Tensor, Tensor]:
    return torch.randn(n, n).half(), torch.randn(n, n).half()


def integers(below: int, n: int) -> Tensor:
    return torch.randint(below, (n,), dtype=torch.int32)


def mapped(
    file: str, name: str, *extra: object, block: int = 256, each: int = 1, grid: int = 0
) -> Launcher:
    """Launches `kernel(*inputs, out, n, *extra)`, where `out` is like the first input.

    A thread takes `each` elements, unless `grid` fixes the number of blocks.
    """

    def launch(kernel: wb.Kernel, *inputs: Tensor) -> Tensor:
        out, n = torch.empty_like(inputs[0]), inputs[0].numel()
        kernel[grid or wb.blocks(n, block * each), block](*inputs, out, n, *extra)
        return out

    return Launcher(file, name, launch)


def accumulated(
    file: str, name: str, *, block: int = 256, each: int = 1, grid: int = 0
) -> Launcher:
    """Launches `kernel(*inputs, n)`, which updates the last input."""

    def launch(kernel: wb.Kernel, *inputs: Tensor) -> Tensor:
        n = len(inputs[0])
        kernel[grid or wb.blocks(n, block * each), block](*inputs, n)
        return inputs[-1]

    return Launcher(file, name, launch)


def tiled(
    file: str, name: str, block: int | tuple[int, int], tile: tuple[int, int] | None = None
) -> Launcher:
    """Launches `kernel(*inputs, out, n)` on an n by n result, with a block for each `tile`.

    The result holds floats. By default a tile has a thread for each element.
    """

    def launch(kernel: wb.Kernel, *inputs: Tensor) -> Tensor:
        n = len(inputs[0])
        out = inputs[0].new_empty((n, n), dtype=torch.float32)
        kernel[wb.blocks((n, n), tile or block), block](*inputs, out, n)
        return out

    return Launcher(file, name, launch)


def by_rows(
    file: str, name: str, threads: int, *, block: int = 256, reduces: bool = False
) -> Launcher:
    """Launches `kernel(*inputs, out, rows, columns)`, with `threads` threads for each row."""

    def launch(kernel: wb.Kernel, *inputs: Tensor) -> Tensor:
        rows, columns = inputs[0].shape
        out = inputs[0].new_empty(rows if reduces else (rows, columns))
        kernel[wb.blocks(rows * threads, block), block](*inputs, out, rows, columns)
        return out

    return Launcher(file, name, launch)
