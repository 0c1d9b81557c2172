"""Checks parameters and gradients, and puts a parameter's state into the form the kernel needs."""

from typing import Any

import torch
from torch import Tensor

from workbench.core.buffers import dtype_name
from workbench.core.errors import UsageError
from workbench.core.torch_private import is_lazy_zeros
from workbench.core.wording import describe
from workbench.ops import layouts
from workbench.ops.operands import FLOATS, Form, own_address, require_usable
from workbench.ops.overlap import may_repeat_elements
from workbench.optim.rules import UpdateRule

State = dict[str, Any]


class OptimizerError(UsageError, RuntimeError):
    """torch's optimizers raise RuntimeError, and code that catches that catches this too."""


def require_updatable(subject: str, param: Tensor, state: State, rule: UpdateRule) -> None:
    """`subject` names the parameter, as in "wb.optim.Adam: parameter 3 of group 0"."""
    grad = param.grad
    if grad is not None and grad.layout != torch.strided:
        raise OptimizerError(
            f"{subject} has a sparse gradient, and this kernel updates every element. Make the "
            "layer with sparse=False, or give its parameters to torch.optim.SparseAdam or "
            "torch.optim.SGD."
        )
    form = _usable_form(subject, param)
    own = form if grad is None else _usable_form(f"{subject}'s gradient", stored(grad))
    if may_repeat_elements(form):
        raise OptimizerError(
            f"{subject} has several elements at one address, as after .expand(). "
            "Give it memory of its own, with .clone()."
        )
    if (own.shape, own.device) != (form.shape, form.device):
        raise OptimizerError(
            f"{subject} is {describe(param)} on {param.device}, but its gradient is "
            f"{describe(grad)} on {own.device}. Call zero_grad() after changing a parameter."
        )
    if not converts_exactly(own.dtype, form.dtype):
        raise OptimizerError(
            f"{subject} is {dtype_name(form.dtype)}, and its {dtype_name(own.dtype)} gradient "
            "would have to be rounded to that. Give the parameter its gradient's dtype."
        )
    for key in rule.buffers:
        buffer = state.get(key)
        if buffer is not None and (not isinstance(buffer, Tensor) or buffer.shape != param.shape):
            raise OptimizerError(
                f"{subject} is {describe(param)}, but its {key} is {describe(buffer)}. "
                "Was the state saved for another model, or with the parameters in another order?"
            )
        if buffer is not None:
            _require_memory(f"{subject}'s {key}", buffer)


def _usable_form(subject: str, tensor: Tensor) -> Form:
    try:
        form = require_usable(subject, tensor, FLOATS)
    except UsageError as error:
        raise OptimizerError(str(error)) from None
    _require_memory(subject, tensor)
    return form


def _require_memory(subject: str, tensor: Tensor) -> None:
    if tensor.layout != torch.strided or (tensor.numel() and not own_address(tensor)):
        raise OptimizerError(
            f"{subject} cannot be used, because this {type(tensor).__name__} has no memory of its "
            "own. Put a plain, dense tensor in its place."
        )


def stored(grad: Tensor) -> Tensor:
    """Materialises a gradient that is a lazy negation, or zeros with no memory."""
    return grad.clone() if is_lazy_zeros(grad) else grad.resolve_neg()


def converts_exactly(source: torch.dtype, target: torch.dtype) -> bool:
    return torch.promote_types(source, target) is target


def lacks_state(state: State, rule: UpdateRule) -> bool:
    return any(state.get(key) is None for key in rule.keys)


def dense_form(param: Tensor) -> Form:
    """The parameter's own order of elements, with any gaps closed.

    The update is elementwise, so the kernel can walk through memory in whatever order, as long as
    the parameter, its gradient and its state all have the same one.
    """
    order = None if param.is_contiguous() else layouts.memory_order(param.stride())
    strides = layouts.dense_strides(param.shape, order)
    return Form(param.dtype, param.shape, strides, param.device, 0)


def has_form(tensor: Tensor, form: Form) -> bool:
    strides = tensor.stride()
    is_in_order = strides == form.strides or all(
        own == wanted
        for own, wanted, size in zip(strides, form.strides, form.shape, strict=True)
        if size > 1
    )
    is_alike = tensor.dtype is form.dtype and tensor.device == form.device
    return is_alike and (is_in_order or not tensor.numel()) and not tensor.is_neg()


def in_form(tensor: Tensor, form: Form) -> Tensor:
    return tensor if has_form(tensor, form) else form.new_tensor().copy_(tensor)


def settle(state: State, form: Form, rule: UpdateRule) -> None:
    """Creates missing state, and converts loaded state to the kernel's layout."""
    if rule.counts_steps:
        step = state.get("step", 0)
        is_ready = isinstance(step, Tensor) and not step.dim() and step.dtype is torch.float32
        if not (is_ready and step.device == form.device):
            state["step"] = torch.full((), float(step), dtype=torch.float32, device=form.device)
    for key in rule.buffers:
        buffer = state.get(key)
        state[key] = form.new_tensor().zero_() if buffer is None else in_form(buffer, form)
