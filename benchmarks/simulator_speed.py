"""The interpreter, with every check on."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks import numba_kernels, textbook
from benchmarks.common import Comparison, gigabytes, median_seconds
from benchmarks.textbook import interpreted, random

ALONE = 100_000
MOST_BYTES = 1.5e9


def against_numba() -> Iterator[Comparison]:
    for work, name, shape, sizes, n, factor in (
        ("vector add, 16,384", "add", (64, 256), [16_384] * 3, 16_384, 500),
        ("block sum, 4,096", "block_sum", (16, 256), [4096, 16], 4096, 500),
        ("tiled matmul, 32x32", "tiled_matmul", ((2, 2), (16, 16)), [1024] * 3, 32, 100),
    ):
        own, peers = ([random(size) for size in sizes] for _ in range(2))
        launch = partial(textbook.kernels()[name][shape], *own, n)
        (ours,) = median_seconds(interpreted(launch), turns=30)
        (theirs,) = median_seconds(partial(getattr(numba_kernels, name)[shape], *peers, n), turns=1)
        np.testing.assert_allclose(own[-1], peers[-1], atol=1e-4)
        yield Comparison(work, ours, "Numba's simulator", theirs, (0, 1 / factor))


def against_python() -> Iterator[Comparison]:
    a, b, c = random(ALONE), random(ALONE), random(ALONE)

    def add() -> None:
        for i in range(ALONE):
            c[i] = a[i] + b[i]

    def total() -> None:
        running = np.float32(0)
        for i in range(ALONE):
            running += a[i]

    for work, make, loop in (
        ("one thread adds two vectors", textbook.add_alone, add),
        ("one thread sums a vector", textbook.sum_alone, total),
    ):
        ours, theirs = median_seconds(interpreted(make(ALONE)), loop, turns=3)
        yield Comparison(f"{work} of 100,000", ours, "a Python loop", theirs, (0, 100))


def scaling() -> Iterator[Comparison]:
    for make, n in (
        (textbook.saxpy, 1_000_000),
        (textbook.block_sum, 200_000),
        (textbook.sum_alone, 10_000),
    ):
        large, small = median_seconds(interpreted(make(10 * n)), interpreted(make(n)), turns=5)
        yield Comparison(f"`{make.__name__}` of {10 * n:,}", large, f"of {n:,}", small, (0, 12))


def comparisons(quick: bool) -> Iterator[Comparison]:
    yield from against_python()
    yield from scaling()
    yield from against_numba()
    peak = textbook.peak_bytes_of_saxpy(2**24, is_interpreted=True)
    yield Comparison(
        "peak memory, `saxpy` of 2^24", peak, "the limit", MOST_BYTES, (0, 1), gigabytes
    )
