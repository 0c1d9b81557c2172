"""Finds the plan for each call of a fused expression, and makes it the first time."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from workbench.core.errors import UsageError
from workbench.ops.elementwise import ElementwisePlan
from workbench.ops.expression import Expression
from workbench.ops.host_part import HostPart
from workbench.ops.operands import Form, form_key, remember, require_usable
from workbench.ops.operations import Number


class Planner:
    def __init__(self, expression: Expression) -> None:
        self.expression = expression
        self.no_targets = (None,) * len(expression.results)
        self.latest: ElementwisePlan | None = None
        self._host_part = cache(partial(HostPart, expression))
        self._plans: dict[Any, ElementwisePlan] = {}

    def plan(
        self,
        tensors: dict[str, Tensor],
        numbers: dict[str, Number],
        targets: Sequence[Tensor | None],
    ) -> tuple[ElementwisePlan, dict[str, Tensor], list[Number]]:
        """The plan, and the tensors and numbers to run it with. Inputs come in their own order."""
        host = self._host_part(tuple(numbers))
        handed = host.evaluate(list(numbers.values())) if numbers else []
        key = (
            host,
            torch.get_default_dtype(),
            *map(form_key, tensors.values()),
            *map(type, handed),
            *[None if target is None else form_key(target) for target in targets],
        )
        plan = self._plans.get(key)
        if plan is None:
            if moved := _moved_together(tensors, targets):
                return self.plan(tensors | moved, numbers, targets)
            forms = {name: require_usable(f"wb.fuse: {name}", x) for name, x in tensors.items()}
            outs = [None if y is None else require_usable("wb.fuse: out", y) for y in targets]
            plan = ElementwisePlan(self.expression, host, forms, list(map(type, handed)), outs)
            remember(self._plans, key, plan)
        self.latest = plan
        return plan, tensors, handed

    def example(self, dtype: torch.dtype) -> ElementwisePlan:
        """The plan for vectors of one dtype."""
        vector = Form(dtype, (1024,), (1,), torch.device("cpu"), 0)
        inputs = dict.fromkeys(self.expression.inputs, vector)
        targets = [None if inputs else vector for _ in self.no_targets]
        return ElementwisePlan(self.expression, self._host_part(()), inputs, [], targets)


def _moved_together(
    tensors: dict[str, Tensor], targets: Sequence[Tensor | None]
) -> dict[str, Tensor]:
    """As in torch, a CPU tensor of no dimensions goes with any device. Others must agree."""
    strays = {name: x for name, x in tensors.items() if x.is_cpu and not x.dim()}
    placed = [(name, x.device) for name, x in tensors.items() if name not in strays]
    placed += [("out", target.device) for target in targets if target is not None]
    for name, device in placed:
        if device != placed[0][1]:
            raise UsageError(
                f"wb.fuse: all tensors must be on one device, but {placed[0][0]} is on "
                f"{placed[0][1]} and {name} is on {device}. Move them with .to(wb.device)."
            )
    if placed and (device := placed[0][1]).type == "cuda":
        return {name: _moved(x, device) for name, x in strays.items()}
    return {}


def _moved(x: Tensor, device: torch.device) -> Tensor:
    if x.requires_grad and torch.is_grad_enabled():
        return x.to(device)
    # A fill, because a copy would wait for the GPU, and could not be captured in a graph.
    return x.new_full((), x.item(), device=device)
