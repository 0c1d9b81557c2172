"""The fastest matmuls and attention that stay readable, beside torch's."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

import workbench as wb
from benchmarks.common import Comparison, faster_by, seconds_per_call

FOLDER = Path(__file__).parent
SIDE = 4096
BATCH, HEADS, LENGTH, WIDTH = 8, 12, 2048, 64

Product = Callable[[Tensor, Tensor], Tensor]


def _product(kernel: wb.Kernel, tile: tuple[int, int], threads: int, shared: int = 0) -> Product:
    def multiply(a: Tensor, b: Tensor) -> Tensor:
        (m, k), n = a.shape, b.shape[1]
        c = a.new_empty(m, n)
        kernel[(n // tile[1], m // tile[0]), threads, shared](a, b, c, m, n, k)
        return c

    return multiply


def float_matmul(m: int = 128, n: int = 128, k: int = 8, each: tuple[int, int] = (8, 8)) -> Product:
    """`m`, `n` and `k` are the sides of a block's tile, and `each` those of a thread's."""
    sides = {"BLOCK_M": m, "BLOCK_N": n, "BLOCK_K": k, "THREAD_M": each[0], "THREAD_N": each[1]}
    kernel = wb.compile(FOLDER / "float_matmul.cu", defines=sides).float_matmul
    return _product(kernel, (m, n), m // each[0] * (n // each[1]))


def half_matmul(m: int = 128, n: int = 128, stages: int = 2) -> Product:
    sides = {"BLOCK_M": m, "BLOCK_N": n, "STAGES": stages}
    kernel = wb.compile(FOLDER / "half_matmul.cu", defines=sides).half_matmul
    return _product(kernel, (m, n), m * n // 128, stages * (m + n) * 64 * 2)


def causal_attention() -> Callable[[Tensor, Tensor, Tensor], Tensor]:
    kernel = wb.compile(FOLDER / "causal_attention.cu").causal_attention

    def attend(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        out, length = torch.empty_like(q), q.shape[-2]
        kernel[(q.shape[:-2].numel(), length // 64), 128](q, k, v, out, length, WIDTH**-0.5)
        return out

    return attend


def torchs_attention(backend: SDPBackend, *inputs: Tensor) -> Tensor:
    with sdpa_kernel(backend):
        return functional.scaled_dot_product_attention(*inputs, is_causal=True)


def share_of(work: str, ours: float, peer: str, theirs: float, share: float) -> Comparison:
    return Comparison(work, ours, peer, theirs, (0, 1 / share), goal=f"{share:.0%} of its speed")


def comparisons(quick: bool) -> Iterator[Comparison]:
    torch.manual_seed(0)
    for name, multiply, dtype, share in (
        ("float32 matmul", float_matmul(), torch.float32, 0.8),
        ("half matmul by `mma.sync`", half_matmul(), torch.float16, 0.45),
    ):
        a, b = torch.randn(2, SIDE, SIDE, dtype=dtype, device=wb.device)
        torch.testing.assert_close(multiply(a, b), a @ b, rtol=2e-3, atol=2e-2)
        with wb.options(raw=True):
            ours, theirs = seconds_per_call(partial(multiply, a, b), partial(torch.mm, a, b))
        yield share_of(f"{name}, {SIDE:,}", ours, "cuBLAS", theirs, share)
    inputs = torch.randn(3, BATCH, HEADS, LENGTH, WIDTH, dtype=torch.float16, device=wb.device)
    backends = SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION
    works = [partial(causal_attention(), *inputs)]
    works += [partial(torchs_attention, backend, *inputs) for backend in backends]
    torch.testing.assert_close(works[0](), works[1](), rtol=2e-3, atol=2e-3)
    with wb.options(raw=True):
        ours, flash, efficient = seconds_per_call(*works)
    work = f"causal attention, {BATCH} x {HEADS} heads x {LENGTH:,} x {WIDTH}"
    yield share_of(work, ours, "torch's flash backend", flash, 0.65)
    yield faster_by(work, ours, "its memory-efficient backend", efficient, 1)
