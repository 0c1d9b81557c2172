"""A tensor's layout as a key for plans, and the checks on the tensors given to an op."""

from functools import cache
from typing import Any, NamedTuple, TypeVar

import torch

from workbench.core.buffers import as_buffer, dtype_name
from workbench.core.errors import UsageError
from workbench.core.wording import describe, listing, note

FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
DTYPES = (*FLOATS, torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
# The largest alignment that a pack needs, that of four doubles.
ALIGNMENT = 32
_MOST_PLANS = 512

Plan = TypeVar("Plan")


class Form(NamedTuple):
    """Everything about a tensor but its values and address. Tensors of one form share a plan."""

    dtype: torch.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    device: torch.device
    misalignment: int

    def new_tensor(self) -> torch.Tensor:
        return torch.empty_strided(self.shape, self.strides, dtype=self.dtype, device=self.device)


def own_address(tensor: torch.Tensor) -> int:
    """0 with freed storage, or in a subclass that wraps another: torch then gives the offset."""
    address = tensor.data_ptr()
    return address if address > tensor.storage_offset() * tensor.itemsize else 0


def form_key(tensor: torch.Tensor) -> tuple[Any, ...]:
    """A `Form`'s fields, as a plain tuple, which is quicker to make. Empty if it has none."""
    try:
        address = own_address(tensor)
        if tensor.is_neg() or (not address and tensor.numel()):
            return ()
        if tensor.is_cpu:  # The simulator goes by the offset, and takes storage to be aligned.
            address = int(tensor.storage_offset()) * tensor.itemsize
        return tensor.dtype, tensor.shape, tensor.stride(), tensor.device, address % ALIGNMENT
    except RuntimeError:
        return ()


def require_usable(subject: str, value: Any, dtypes: tuple[torch.dtype, ...] = DTYPES) -> Form:
    """`subject` starts the message, as in "wb.fuse: x"."""
    if not isinstance(value, torch.Tensor):
        is_array = hasattr(value, "shape") or isinstance(value, list | tuple)
        advice = " Make one with torch.as_tensor(...)." if is_array else ""
        raise UsageError(f"{subject} must be a torch tensor, but it is {describe(value)}.{advice}")
    if value.dtype not in dtypes:
        advice = "Convert it with .to(...)."
        if value.is_complex():
            advice = "Keep its real and imaginary parts in a real tensor: see torch.view_as_real."
        raise UsageError(
            f"{subject} is {dtype_name(value.dtype)}, and the dtypes that work here are "
            f"{listing(map(dtype_name, dtypes))}. {advice}"
        )
    try:
        as_buffer(value)
    except ValueError as reason:
        raise UsageError(f"{subject} cannot be used, because {reason}.") from None
    if not (key := form_key(value)):
        raise UsageError(
            f"{subject} cannot be used, because this {type(value).__name__} has no memory of its "
            "own. Pass the plain tensor that holds its values."
        )
    return Form(*key)


def remember(plans: dict[Any, Plan], key: Any, plan: Plan) -> None:
    """Bounds the cache, since shapes may never repeat."""
    if len(plans) >= _MOST_PLANS:
        plans.clear()
    plans[key] = plan


@cache
def note_lost_gradient(op: str, remedy: str) -> None:
    note(
        f"{op} was given a tensor that requires grad, but autograd does not see inside a kernel, "
        "so no gradient will flow back through its result. If that is meant, use torch.no_grad() "
        f"or .detach(). If not, {remedy}."
    )
