"""`wb.fuse`: an elementwise expression as one kernel."""

from collections.abc import Sequence
from functools import lru_cache
from inspect import Parameter, Signature
from numbers import Integral, Real
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.graph import increment_version

from workbench.core.errors import UsageError
from workbench.core.torch_private import is_forward_mode_on
from workbench.core.wording import count, describe, did_you_mean, listing
from workbench.ops.autograd import Autograd, refuse_tangents
from workbench.ops.elementwise import ElementwisePlan
from workbench.ops.expression import parse
from workbench.ops.operands import note_lost_gradient, require_usable
from workbench.ops.operations import Number
from workbench.ops.overlap import share_elements
from workbench.ops.planner import Planner
from workbench.runtime.kernel import Listing


class Fused:
    """A fused expression. Call it with its inputs, by name or in the order they first appear."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._expression = parse(text)
        self._names = tuple(self._expression.inputs)
        self._planner = Planner(self._expression)
        self._autograd = Autograd(self._planner)
        self.__signature__ = Signature(
            [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in self._names]
            + [Parameter("out", Parameter.KEYWORD_ONLY, default=None)]
        )

    def __call__(self, /, *values: Any, out: Any = None, **named: Any) -> Any:
        """`out` is a tensor to write to; for several results a tuple, with None for a new one."""
        if torch.compiler.is_compiling():  # It would try to trace the planning and the launch.
            return torch.compiler.disable(self.__call__)(*values, out=out, **named)
        tensors, numbers = {}, {}
        for name, value in zip(self._names, self._in_order(values, named), strict=True):
            if isinstance(value, Tensor):
                tensors[name] = value
            else:
                numbers[name] = _number(name, value)
        targets = self._planner.no_targets if out is None else self._targets(out)
        if is_forward_mode_on():
            refuse_tangents(tensors)
        plan, tensors, handed = self._planner.plan(tensors, numbers, targets)
        inputs = list(tensors.values())
        needs_gradient = torch.is_grad_enabled() and any(x.requires_grad for x in inputs)
        outputs: Sequence[Tensor]
        if out is not None:
            if needs_gradient:
                note_lost_gradient("wb.fuse with out=", "call it without out=")
            if copies := _copies_of_overwritten(plan, tensors, targets):
                return self(**(tensors | copies), **numbers, out=out)
            pairs = zip(plan.allocators, targets, strict=True)
            outputs = [new() if target is None else target for new, target in pairs]
            increment_version(outputs)
            plan.run(inputs, handed, outputs, plan.claim_seeding())
        elif needs_gradient:
            outputs = self._autograd.run(plan, tensors, numbers, handed, plan.claim_seeding())
        else:
            outputs = plan.new_results(inputs, handed, plan.claim_seeding())
        return tuple(outputs) if self._expression.gives_tuple else outputs[0]

    @property
    def source(self) -> str:
        """The CUDA of the latest call. Before any, that for float32 vectors, or else int32."""
        try:
            return Listing((self._planner.latest or self._planner.example(torch.float32)).source)
        except UsageError:
            return Listing(self._planner.example(torch.int32).source)

    @property
    def backward_source(self) -> str:
        """The CUDA of the latest backward pass. Before any, that for float32 vectors."""
        return Listing(self._autograd.source())

    def __repr__(self) -> str:
        return f"wb.fuse({self._text!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles only the text, since loaded kernels cannot be pickled."""
        return fuse, (self._text,)

    def _in_order(self, values: tuple[Any, ...], named: dict[str, Any]) -> Sequence[Any]:
        names = self._names
        if len(values) + len(named) == len(names):
            try:
                return [*values, *map(named.__getitem__, names[len(values) :])]
            except KeyError:
                pass
        wanted = f"{self!r} takes {listing(names) or 'no inputs'}"
        for name in named:
            if name not in names:
                raise UsageError(f"{wanted}, not {name}. {did_you_mean(name, names)}".rstrip())
            if name in names[: len(values)]:
                raise UsageError(f"{wanted}, but {name} was given both by position and by name.")
        if missing := [name for name in names[len(values) :] if name not in named]:
            raise UsageError(f"{wanted}, but nothing was given for {listing(missing)}.")
        raise UsageError(f"{wanted}, but got {count(len(values), 'argument')}.")

    def _targets(self, out: Any) -> Sequence[Tensor | None]:
        targets = out if isinstance(out, tuple | list) else (out,)
        if len(targets) != len(self._planner.no_targets):
            raise UsageError(
                f"{self!r} has {count(len(self._planner.no_targets), 'result')}, but out gives "
                f"{len(targets)}. Give a tuple with a tensor, or None, for each."
            )
        for target in targets:
            if target is not None and not isinstance(target, Tensor):
                require_usable("wb.fuse: out", target)
            if target is not None and target.requires_grad and torch.is_grad_enabled():
                raise UsageError(
                    "wb.fuse: out requires grad, and autograd cannot follow what a kernel writes. "
                    "Update it inside `with torch.no_grad():`."
                )
        return targets


def _number(name: str, value: Any) -> Number:
    if type(value) is float:
        return value
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    is_array = hasattr(value, "shape") or isinstance(value, list | tuple)
    advice = " Make a tensor with torch.as_tensor(...)." if is_array else ""
    raise UsageError(
        f"wb.fuse: {name} must be a torch tensor or a real number, but it is {describe(value)}."
        + advice
    )


def _copies_of_overwritten(
    plan: ElementwisePlan, tensors: dict[str, Tensor], targets: Sequence[Tensor | None]
) -> dict[str, Tensor]:
    """The inputs that one thread would read while another writes them."""
    written = [(y, form) for y, form in zip(targets, plan.outputs, strict=True) if y is not None]
    copies = {}
    for position, (y, form) in enumerate(written):
        address = y.data_ptr()
        for other, other_form in written[:position]:
            if share_elements(form, other_form, other.data_ptr() - address):
                raise UsageError(
                    "wb.fuse: two tensors of out share elements, so threads would race to write "
                    "them. Give each result memory of its own."
                )
        for (name, x), own in zip(tensors.items(), plan.inputs, strict=True):
            distance = x.data_ptr() - address
            # In place is safe: a thread loads its own elements before it stores them.
            if (distance or own != form) and share_elements(form, own, distance):
                copies[name] = x.detach().clone()
    return copies


_fused = lru_cache(maxsize=256)(Fused)


def fuse(expression: str) -> Fused:
    """Makes one kernel of an elementwise expression: `wb.fuse("x * x + x + 5")(x=x)`.

    Inputs are tensors and numbers, which broadcast and promote as in torch. Commas part several
    results, and "t = x * x; t + 1, t - 1" names a step. `.source` shows the CUDA. Gradients flow
    back through it, by one more kernel.
    """
    if not isinstance(expression, str):
        raise UsageError(
            f'wb.fuse takes an expression as text, such as "x * x + 1", not {describe(expression)}.'
        )
    return _fused(expression)
