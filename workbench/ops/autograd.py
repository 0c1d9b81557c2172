"""Puts a fused expression into autograd's graph, with one kernel for its backward pass."""

from collections.abc import Sequence
from functools import cache, reduce
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from workbench.core.errors import UsageError
from workbench.ops import reduction
from workbench.ops.derivatives import Derivative, dependents
from workbench.ops.elementwise import ElementwisePlan
from workbench.ops.expression import Expression, Node
from workbench.ops.operands import Form, form_key
from workbench.ops.operations import Number
from workbench.ops.planner import Planner

# The inputs that need a gradient, each with the dtype that the kernel stores it in.
Wanted = tuple[tuple[str, torch.dtype], ...]


class _BackwardPass:
    """From the gradients of the results at the positions `given`, which are named `incoming`.

    `places` says where each input's gradient is: among the kernel's results, or by name among the
    incoming ones. It is None for one of zeros.
    """

    def __init__(
        self, forward: Expression, wanted: Wanted, given: tuple[tuple[int, torch.dtype], ...]
    ) -> None:
        derivative = Derivative(forward, dict(wanted), [position for position, _ in given])
        self.incoming = [node.name for node in derivative.incoming]
        passed_on = {(node, given[k][1]) for k, node in enumerate(derivative.incoming)}
        # Inputs with the same gradient, as in x + bias, share one result.
        results: dict[tuple[Node, torch.dtype], int] = {}
        self.places: dict[str, int | str | None] = {}
        for name, node in derivative.gradients.items():
            if node is None:
                self.places[name] = None
            elif (result := (node, dict(wanted)[name])) in passed_on:
                self.places[name] = node.name
            else:
                self.places[name] = results.setdefault(result, len(results))
        self.expression = derivative.expression([node for node, _ in results])
        self.expression.dtypes = [dtype for _, dtype in results]
        self.autograd = Autograd(Planner(self.expression)) if results else None


class _Setup(NamedTuple):
    """What all calls share that have one plan, and need the gradients of the same inputs."""

    wanted: Wanted
    forms: dict[str, Form]
    saved: list[str]
    constant_results: list[int]


class _Call(NamedTuple):
    autograd: "Autograd"
    plan: ElementwisePlan
    setup: _Setup
    numbers: dict[str, Number]
    handed: list[Number]
    seeding: tuple[Any, ...]


class Autograd:
    """A backward pass is an expression with an `Autograd` of its own, for second derivatives."""

    def __init__(self, planner: Planner) -> None:
        self._planner = planner
        self._backward = cache(lambda *key: _BackwardPass(planner.expression, *key))
        self._latest: _BackwardPass | None = None

    def run(
        self,
        plan: ElementwisePlan,
        tensors: dict[str, Tensor],
        numbers: dict[str, Number],
        handed: list[Number],
        seeding: tuple[Any, ...],
    ) -> Sequence[Tensor]:
        names = tuple([name for name, x in tensors.items() if x.requires_grad])
        if (setup := plan.gradient_setups.get(names)) is None:
            forms = dict(zip(tensors, plan.inputs, strict=True))
            setup = plan.gradient_setups[names] = self._setup(plan, forms, names)
        call = _Call(self, plan, setup, numbers, handed, seeding)
        return _FusedFunction.apply(call, *tensors.values())

    def source(self) -> str:
        """That of the latest backward pass, or else of one for float32 vectors."""
        names = self._planner.expression.inputs
        if not (backward := self._latest):
            try:
                plan = self._planner.example(torch.float32)
            except UsageError:
                return "// Not all of its inputs can be floats, so run a backward pass first."
            forms = dict(zip(names, plan.inputs, strict=True))
            backward = self._whole_pass(plan, self._setup(plan, forms, tuple(names)))
        if not backward.autograd:
            return "// This backward pass needs no kernel."
        planner = backward.autograd._planner
        return (planner.latest or planner.example(torch.float32)).source

    def gradients(
        self, call: _Call, saved: Sequence[Tensor], incoming: Sequence[Tensor | None]
    ) -> list[Tensor | None]:
        """One for each tensor among the inputs."""
        setup = call.setup
        given = {k: _in_memory(grad) for k, grad in enumerate(incoming) if grad is not None}
        for position in setup.constant_results:
            given.pop(position, None)
        backward = self._backward(setup.wanted, tuple([(k, g.dtype) for k, g in given.items()]))
        self._latest = backward
        known: dict[Any, Tensor] = dict(zip(backward.incoming, given.values(), strict=True))
        if autograd := backward.autograd:
            values = dict(zip(setup.saved, saved, strict=True)) | known
            known.update(enumerate(autograd._evaluate(values, call)))
        return [
            _summed_to(form, known.get(backward.places[name])) if name in backward.places else None
            for name, form in setup.forms.items()
        ]

    def _evaluate(self, values: dict[str, Tensor], forward: _Call) -> Sequence[Tensor]:
        planner = self._planner
        names = planner.expression.inputs
        tensors = {name: values[name] for name in names if name in values}
        numbers = {name: forward.numbers[name] for name in names if name not in values}
        plan, tensors, handed = planner.plan(tensors, numbers, planner.no_targets)
        seeding = forward.seeding if planner.expression.draws else ()
        if torch.is_grad_enabled() and any(x.requires_grad for x in tensors.values()):
            return self.run(plan, tensors, numbers, handed, seeding)
        return plan.new_results(list(tensors.values()), handed, seeding)

    def _setup(self, plan: ElementwisePlan, forms: dict[str, Form], names: Sequence[str]) -> _Setup:
        expression = self._planner.expression
        reached = dependents(expression, names)
        constant = [k for k, node in enumerate(expression.results) if node not in reached]
        dtypes = [y.dtype for k, y in enumerate(plan.outputs) if k not in constant]

        def stored_dtype(form: Form) -> torch.dtype:
            """The terms of a sum are not rounded to a narrower dtype before they are added."""
            is_summed = form.shape != plan.outputs[0].shape
            return reduce(torch.promote_types, dtypes if is_summed else (), form.dtype)

        wanted = tuple((name, stored_dtype(forms[name])) for name in names)
        setup = _Setup(wanted, forms, [], constant)
        needed = self._whole_pass(plan, setup).expression.inputs
        return setup._replace(saved=[name for name in forms if name in needed])

    def _whole_pass(self, plan: ElementwisePlan, setup: _Setup) -> _BackwardPass:
        results = enumerate(plan.outputs)
        given = tuple((k, y.dtype) for k, y in results if k not in setup.constant_results)
        return self._backward(setup.wanted, given)


class _FusedFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: _Call, *inputs: Tensor) -> tuple[Tensor, ...]:
        outputs = call.plan.new_results(inputs, call.handed, call.seeding)
        ctx.call, setup = call, call.setup
        named = zip(setup.forms, inputs, strict=True)
        ctx.save_for_backward(*[x for name, x in named if name in setup.saved])
        ctx.mark_non_differentiable(*[outputs[k] for k in setup.constant_results])
        ctx.set_materialize_grads(False)
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *incoming: Tensor | None) -> tuple[Tensor | None, ...]:
        return None, *ctx.call.autograd.gradients(ctx.call, ctx.saved_tensors, incoming)


def _in_memory(gradient: Tensor) -> Tensor:
    """torch may hand over one that is sparse, negated only when read, or zeros with no memory."""
    return gradient if form_key(gradient) else gradient.to_dense().clone()


def _summed_to(form: Form, gradient: Tensor | None) -> Tensor:
    """An element that was broadcast gets the sum of its copies' gradients."""
    if gradient is None:
        return torch.zeros(form.shape, dtype=form.dtype, device=form.device)
    if gradient.shape == form.shape:
        return gradient
    added = gradient.dim() - len(form.shape)
    dims = (*range(added), *[added + dim for dim, size in enumerate(form.shape) if size == 1])
    if gradient.requires_grad and torch.is_grad_enabled():  # wb.reduce has no gradient of its own.
        total = gradient.sum(dims)
    else:
        total = reduction.reduce(gradient, "sum", dims)
    total = total if total.shape == form.shape else total.reshape(form.shape)
    return total if total.dtype is form.dtype else total.to(form.dtype)


def refuse_tangents(tensors: dict[str, Tensor]) -> None:
    for name, x in tensors.items():
        if unpack_dual(x).tangent is not None:
            raise UsageError(
                f"wb.fuse: {name} has a tangent, but a fused expression has no forward-mode "
                "derivative. Use .backward() or torch.autograd.grad, or torch's own operators."
            )
