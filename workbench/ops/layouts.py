"""Sizes and strides, simplified for a kernel: each dimension costs its threads a division."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

# Half of what 32 bits hold, which leaves room for a loop's step past the end.
MOST_NARROW_INDEX = 2**31


@dataclass(frozen=True)
class Walk:
    """An iteration order over several tensors at once. `strides` has a row for each."""

    sizes: tuple[int, ...]
    strides: tuple[tuple[int, ...], ...]

    @property
    def count(self) -> int:
        return math.prod(self.sizes)

    @property
    def reach(self) -> int:
        """The greatest offset in any of the tensors."""
        return max(
            sum(max(size - 1, 0) * step for size, step in zip(self.sizes, row, strict=True))
            for row in self.strides
        )

    def permuted(self, dims: Sequence[int]) -> "Walk":
        sizes, *strides = (tuple(row[dim] for dim in dims) for row in (self.sizes, *self.strides))
        return Walk(sizes, tuple(strides))


def walk(shape: Sequence[int], strides: Sequence[Sequence[int]], dims: Sequence[int]) -> Walk:
    """Iterates over `dims` in order, merging those that are contiguous in every tensor."""
    sizes: list[int] = []
    steps: list[list[int]] = []
    for dim in (dim for dim in dims if shape[dim] != 1):
        own = [row[dim] for row in strides]
        if steps and steps[-1] == [step * shape[dim] for step in own]:
            sizes[-1], steps[-1] = sizes[-1] * shape[dim], own
        else:
            sizes.append(shape[dim])
            steps.append(own)
    if not sizes or 0 in sizes:
        return Walk((math.prod(sizes),), ((1,),) * len(strides))
    return Walk(tuple(sizes), tuple(zip(*steps, strict=True)))


def memory_order(strides: Sequence[int]) -> list[int]:
    """The dimensions, from the largest stride to the smallest."""
    return sorted(range(len(strides)), key=lambda dim: -strides[dim])


def dense_strides(shape: Sequence[int], order: Sequence[int] | None = None) -> tuple[int, ...]:
    """Of a tensor with no gaps. Without an order, a contiguous one."""
    strides, step = [0] * len(shape), 1
    for dim in reversed(range(len(shape)) if order is None else order):
        strides[dim] = step
        step *= max(shape[dim], 1)
    return tuple(strides)


def broadcast_strides(shape: Sequence[int], strides: Sequence[int], dims: int) -> tuple[int, ...]:
    own = (0 if size == 1 else step for size, step in zip(shape, strides, strict=True))
    return (*[0] * (dims - len(shape)), *own)


def allows_packs(strides: Sequence[int], pack: int, misalignment: int, itemsize: int) -> bool:
    """Whether every pack along the last dimension is in one piece, and aligned."""
    *outer, inner = strides
    starts_aligned = misalignment % (pack * itemsize) == 0
    return inner == 1 and starts_aligned and all(step % pack == 0 for step in outer)


def index_type(*greatest: int) -> str:
    """A GPU does 64-bit arithmetic in several steps, and its division very slowly."""
    return "unsigned int" if max(greatest) < MOST_NARROW_INDEX else "unsigned long long"
