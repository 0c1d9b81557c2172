"""Fills new tensors with a sentinel, so that unwritten elements can be recognised.

`torch.empty` often hands back the block that held the right answer a moment ago.
"""

from typing import Any

import torch

from workbench.core.torch_private import OperatorObserver

EMPTY_OPERATORS = frozenset(
    {"empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided"}
)
_INTEGER_OF_SIZE = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
# Signalling NaNs. Arithmetic turns one into another NaN, which tells "read" from "left alone".
_FLOAT_PATTERNS = {
    torch.float8_e4m3fn: 0x7F,
    torch.float8_e5m2: 0x7D,
    torch.float16: 0x7D5A,
    torch.bfloat16: 0x7FA5,
    torch.float32: 0x7FA5A5A5,
    torch.float64: 0x7FF5A5A5A5A5A5A5,
}


def bits(tensor: torch.Tensor) -> torch.Tensor:
    """The same memory as integers, which compare exactly, NaN included."""
    real = torch.view_as_real(tensor) if tensor.is_complex() else tensor
    return real.detach().view(_INTEGER_OF_SIZE[real.element_size()])


def is_inexact(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and (value.is_floating_point() or value.is_complex())


def _pattern(tensor: torch.Tensor) -> int:
    dtype = tensor.dtype.to_real()
    return _FLOAT_PATTERNS.get(dtype) or int.from_bytes(b"\xa5" * dtype.itemsize, signed=True)


def is_poison(tensor: torch.Tensor) -> torch.Tensor:
    return bits(tensor) == _pattern(tensor)


def is_near_poison(tensor: torch.Tensor) -> bool:
    """Whether these are wide integers that started as the sentinel and were then added to."""
    if tensor.dtype not in (torch.int32, torch.int64):
        return False
    return bool(((tensor.double() / _pattern(tensor) - 1).abs() < 0.01).all())


def poisoning_empty_tensors(operators: set[str] | None = None) -> OperatorObserver:
    """Adds those that are given floats to `operators`, which saves a second observer."""

    def observe(name: str, is_view: bool, inputs: list[Any], result: Any) -> None:
        if operators is not None and not is_view and any(map(is_inexact, inputs)):
            operators.add(name.removesuffix("_"))
        if name in EMPTY_OPERATORS and result.layout == torch.strided and not result.is_quantized:
            bits(result).fill_(_pattern(result))

    return OperatorObserver(observe, enters_custom_ops=True)
