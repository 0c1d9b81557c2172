"""`wb.fuse` and `wb.reduce` beside torch, CuPy and the bandwidth of a copy, host time included."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cupy
import torch
from torch.nn import functional

import workbench as wb
from benchmarks.common import Comparison, against_copy, faster_by, seconds_per_call
from benchmarks.reduction_sweep import described

SIZE = 2**28
COMPILED = "`torch.compile`"
# The shape, the order of b's dimensions in memory, and the dtype.
PERMUTED = [
    ((8192, 8192), (1, 0), torch.float32),
    ((8192, 8192), (1, 0), torch.bfloat16),
    ((8191, 4099), (1, 0), torch.float32),
    ((4096, 4096), (1, 0), torch.float64),
    ((64, 256, 56, 56), (0, 2, 3, 1), torch.float16),
    ((256, 3, 224, 224), (0, 2, 3, 1), torch.float32),
    ((300, 400, 500), (2, 1, 0), torch.float32),
]


def polynomial(x: torch.Tensor) -> torch.Tensor:
    return x * x + x + 5


def bias_gelu(x: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return functional.gelu(x + b, approximate="tanh")


def swiglu(gate: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    return functional.silu(gate) * value


TRAINED = [
    ("gelu_tanh(x + b)", bias_gelu, [(16_384, 3072), (3072,)], torch.float32),
    ("silu(gate) * value", swiglu, [(8192, 11_008)] * 2, torch.bfloat16),
    ("gelu_tanh(x + b)", bias_gelu, [(64, 256), (256,)], torch.float32),
]


def reductions(x: torch.Tensor) -> Iterator[Comparison]:
    array = cupy.from_dlpack(x)
    for name, with_cupy in (
        ("sum", array.sum),
        ("argmax", array.argmax),
        ("var_mean", array.var),
    ):
        works = partial(wb.reduce, x, name), partial(getattr(torch, name), x)
        torch.testing.assert_close(
            works[0](), works[1](), rtol=1e-4, atol=0 if name == "argmax" else 1e-4
        )
        ours, torchs = seconds_per_call(*works)
        yield against_copy(f"{name}, 2^28", ours, x.nbytes, 0.95)
        yield Comparison(f"{name}, 2^28", ours, "torch", torchs)
        # Once is enough: its argmax and var can take a large part of a second.
        yield Comparison(
            f"{name}, 2^28", ours, "CuPy", *seconds_per_call(with_cupy, calls=1, turns=1)
        )
    for work, name, tensor, dim, factor in (
        ("logsumexp, 2^28", "logsumexp", x, 0, 5),
        ("sum of rows of 32", "sum", x.view(-1, 32), 1, 3),
    ):
        works = partial(wb.reduce, tensor, name, dim), partial(getattr(torch, name), tensor, dim)
        torch.testing.assert_close(works[0](), works[1]())
        ours, torchs = seconds_per_call(*works)
        yield faster_by(work, ours, "torch", torchs, factor)
    columns = x.view(-1, 1024)
    by_columns, torchs, fixed = seconds_per_call(
        partial(wb.reduce, columns, "sum", 0),
        partial(columns.sum, 0),
        partial(wb.reduce, x, "sum", order="fixed"),
    )
    yield against_copy("sum of columns, 1,024 wide", by_columns, x.nbytes, 0.9)
    yield Comparison("sum of columns, 1,024 wide", by_columns, "torch", torchs)
    yield against_copy('sum, `order="fixed"`', fixed, x.nbytes, 0.9)


def fusion(x: torch.Tensor, quick: bool) -> Iterator[Comparison]:
    fused, work = wb.fuse("x * x + x + 5"), "`x*x + x + 5`, 2^28"
    torch.testing.assert_close(fused(x), polynomial(x))
    peers = peers_of(polynomial, quick)
    ours, *theirs = seconds_per_call(*(partial(f, x) for f in (fused, *peers.values())))
    yield against_copy(work, ours, 2 * x.nbytes, 0.95)
    yield from (Comparison(work, ours, *peer) for peer in zip(peers, theirs, strict=True))
    dropout = partial(wb.fuse("where(rand() >= p, x / (1 - p), 0)"), x=x, p=0.1)
    ours, torchs = seconds_per_call(dropout, partial(torch.dropout, x, 0.1, True))
    yield Comparison("dropout, 2^28", ours, "torch", torchs)


def permuted_inputs(
    shape: tuple[int, ...], order: tuple[int, ...], dtype: torch.dtype
) -> tuple[torch.Tensor, torch.Tensor]:
    b = torch.empty_permuted(shape, order, dtype=dtype, device=wb.device).normal_()
    return torch.randn(shape, dtype=dtype, device=wb.device), b


def peers_of(function: Callable[..., torch.Tensor], quick: bool) -> dict[str, Callable[..., Any]]:
    if quick:
        return {"eager torch": function}
    torch.compiler.reset()  # Each shape gets a kernel of its own, however many came before.
    return {"eager torch": function, COMPILED: torch.compile(function, dynamic=False)}


def permuted(quick: bool) -> Iterator[Comparison]:
    fused = wb.fuse("gelu_tanh(x + b)")
    for shape, order, dtype in PERMUTED:
        x, b = permuted_inputs(shape, order, dtype)
        torch.testing.assert_close(fused(x, b), bias_gelu(x.double(), b.double()).to(dtype))
        peers = peers_of(bias_gelu, quick)
        ours, *theirs = seconds_per_call(*(partial(f, x, b) for f in (fused, *peers.values())))
        work = f"`gelu_tanh(x + b)`, {described(shape, dtype)}, `b` in the order {order}"
        for peer, seconds in zip(peers, theirs, strict=True):
            yield Comparison(work, ours, peer, seconds, (0, 1) if peer == COMPILED else None)


def both_passes(function: Any, inputs: list[torch.Tensor], grad: torch.Tensor) -> Any:
    return torch.autograd.grad(function(*inputs), inputs, grad)


def training(quick: bool) -> Iterator[Comparison]:
    for text, function, shapes, dtype in TRAINED:
        inputs = [torch.randn(s, dtype=dtype, device=wb.device, requires_grad=True) for s in shapes]
        peers, grad = peers_of(function, quick), torch.randn_like(inputs[0])
        works = [partial(both_passes, f, inputs, grad) for f in (wb.fuse(text), *peers.values())]
        for found, expected in zip(works[0](), works[1](), strict=True):
            assert (found - expected).float().norm() < 0.01 * expected.float().norm()
        ours, *theirs = seconds_per_call(*works)
        work = f"`{text}`, forward and backward, {described(shapes[0], dtype)}"
        yield from (Comparison(work, ours, *peer) for peer in zip(peers, theirs, strict=True))


def small_calls(x: torch.Tensor) -> Iterator[Comparison]:
    for work, mine, peer in (
        ("`x*x + x + 5`, 1,024", wb.fuse("x * x + x + 5"), polynomial),
        ("sum, 1,024", partial(wb.reduce, reduction="sum"), torch.sum),
    ):
        ours, torchs = seconds_per_call(partial(mine, x), partial(peer, x), calls=200)
        yield Comparison(work, ours, "eager torch", torchs)


def comparisons(quick: bool) -> Iterator[Comparison]:
    x = torch.rand(SIZE, device=wb.device)
    yield from reductions(x)
    yield from fusion(x, quick)
    yield from permuted(quick)
    yield from training(quick)
    yield from small_calls(x[:1024])
