"""torch's kernels cannot be seen, so each operator counts as an ideal one: a time to beat."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from workbench.analysis.timing.estimates import Estimate
from workbench.analysis.timing.ideal import ideal_kernel
from workbench.core.target import PublishedCard
from workbench.core.torch_private import Operator
from workbench.measure.poison import EMPTY_OPERATORS
from workbench.measure.trials import tensors_in

_NO_LAUNCH = EMPTY_OPERATORS | {"_local_scalar_dense", "_unsafe_view", "lift_fresh", "set_"}
_MATRIX_PRODUCTS = {"mm": 0, "bmm": 0, "addmm": 1, "baddbmm": 1}
_CONVOLUTIONS = ("convolution", "convolution_backward")
_WRITE_ONLY = ("zero_", "fill_", "copy_")
# These read only as much of their first operand as they give.
_GATHERS = ("index", "index_select", "gather", "take", "embedding")
# Halves have no fast path on most CPUs.
_MOST_FLOPS_COMPUTED = {2: 1e9, 4: 4e10, 8: 2e10}


@dataclass(frozen=True)
class TorchWork:
    name: str
    nbytes: int
    flops: int = 0
    element_bytes: int = 4

    @property
    def is_too_slow_here(self) -> bool:
        return self.flops > _MOST_FLOPS_COMPUTED.get(self.element_bytes, 1e9)

    def estimate(self, card: PublishedCard) -> Estimate:
        name = f"torch's {'attention' if _is_attention(self.name) else self.name.strip('_')}"
        return ideal_kernel(name, card, self.nbytes, self.flops, self.element_bytes)


def may_be_compute_bound(name: str) -> bool:
    return (
        name.removesuffix("_") in _MATRIX_PRODUCTS or name in _CONVOLUTIONS or _is_attention(name)
    )


def _is_attention(name: str) -> bool:
    return "scaled_dot_product" in name


def work_of(operator: Operator, result: Any) -> TorchWork | None:
    """It moves each of its tensors once. None if it launches nothing."""
    if (name := operator.name) in _NO_LAUNCH:
        return None
    operands, results = tensors_in(operator.inputs), tensors_in(result) or operator.written
    if not any(tensor.dim() for tensor in (*operands, *results)):
        return None  # Lone numbers, such as an optimizer's counts, are mostly kept on the host.
    if name in _WRITE_ONLY or name.endswith("_like") or name.startswith("new_"):
        operands = operands[1:]
    elif name in _GATHERS:
        operands[0] = min(operands[0], results[0], key=_bytes_of)
    read = {id(tensor): tensor for tensor in operands}.values()
    nbytes = sum(map(_bytes_of, (*read, *results)))
    if not may_be_compute_bound(name):
        return TorchWork(name, nbytes)
    return TorchWork(name, nbytes, _flops(name, operands, results), results[0].element_size())


def _bytes_of(tensor: Tensor) -> int:
    if tensor.layout != torch.strided:
        return 0
    return min(tensor.nbytes, tensor.untyped_storage().nbytes())


def _flops(name: str, operands: list[Tensor], results: list[Tensor]) -> int:
    """A backward operator's first operand is the gradient of the result."""
    if (product := name.removesuffix("_")) in _MATRIX_PRODUCTS:
        return 2 * results[0].numel() * operands[_MATRIX_PRODUCTS[product]].shape[-1]
    if name == "convolution":
        return 2 * results[0].numel() * operands[1].shape[1:].numel()
    if name == "convolution_backward":
        gradients = sum(result.dim() > 1 for result in results)
        return 2 * gradients * operands[0].numel() * operands[2].shape[1:].numel()
    products, keys = (5, operands[2]) if "backward" in name else (2, operands[1])
    return 2 * products * operands[0].numel() * keys.shape[-2]
