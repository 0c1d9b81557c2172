"""The plan for a fused expression on tensors of known forms: its source, layout and grid."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

import torch

from workbench.core.buffers import dtype_name
from workbench.core.errors import UsageError
from workbench.core.wording import listing
from workbench.ops import layouts, randomness
from workbench.ops.allocation import allocator
from workbench.ops.expression import Expression
from workbench.ops.formula import Formula
from workbench.ops.host_part import HostPart
from workbench.ops.operands import Form
from workbench.ops.operations import Number
from workbench.ops.overlap import may_repeat_elements
from workbench.ops.promotion import OperandType, PromotionRank, kind_of_number
from workbench.ops.sources import THREADS, compiled, pack_length, render
from workbench.ops.spelling import helpers_for
from workbench.ops.tiling import choose_tiling
from workbench.runtime.planned import PlannedLaunch, resident_blocks
from workbench.runtime.shapes import blocks

# The grid is at most this many times the blocks that the device holds at once. With few, long
# blocks, much of the device idles while the last ones finish.
MOST_WAVES = 256
_GREATEST_FLOAT = torch.finfo(torch.float32).max
_PHILOX_NUMBERS = 4


class ElementwisePlan:
    """`targets` has, for each result, the form of the tensor given for it, or else None."""

    def __init__(
        self,
        expression: Expression,
        host: HostPart,
        inputs: Mapping[str, Form],
        number_types: Sequence[type],
        targets: Sequence[Form | None],
    ) -> None:
        kinds = dict(zip(host.handed, map(kind_of_number, number_types), strict=True))
        for name, form in inputs.items():
            rank = PromotionRank.TENSOR if form.shape else PromotionRank.ZERO_DIM
            kinds[expression.inputs[name]] = OperandType(form.dtype, rank)
        self._formula = formula = Formula(expression, host, kinds)
        given = [form for form in targets if form]
        shape = _common_shape(inputs, given)
        order = _order(shape, [*given, *inputs.values()])
        self.device = [*given, *inputs.values()][0].device
        self.inputs = list(inputs.values())
        self.outputs = [
            form or Form(dtype, shape, layouts.dense_strides(shape, order), self.device, 0)
            for form, dtype in zip(targets, formula.result_dtypes, strict=True)
        ]
        for form, dtype in zip(self.outputs, formula.result_dtypes, strict=True):
            _require_writable(form, dtype, shape)
        self.allocators = [allocator(y.shape, y.strides, y.dtype, y.device) for y in self.outputs]
        # What autograd has worked out for this plan, by the inputs that need a gradient.
        self.gradient_setups: dict[tuple[str, ...], Any] = {}
        formula.store_as([form.dtype for form in self.outputs])
        self._scalars = [(scalar.position, scalar.ctype == "float") for scalar in formula.scalars]
        self._lay_out(shape, order)

    def _lay_out(self, shape: tuple[int, ...], order: list[int]) -> None:
        formula = self._formula
        # An element's random number follows from its place in a contiguous tensor, so that it is
        # the same whatever the strides and dtypes are.
        drawn = Form(torch.uint8, shape, layouts.dense_strides(shape), self.device, 0)
        forms = [*self.inputs, *[drawn] * len(formula.draws), *self.outputs]
        pack = pack_length(*(form.dtype for form in forms))
        pack = max(pack, _PHILOX_NUMBERS) if formula.draws else pack
        strides = [layouts.broadcast_strides(f.shape, f.strides, len(shape)) for f in forms]
        walk = layouts.walk(shape, strides, order)
        self._tiling = tiling = choose_tiling(walk, forms, len(self.inputs), pack)
        if tiling:
            walk, pack = tiling.walk, tiling.pack
        is_wide = [
            layouts.allows_packs(row, pack, form.misalignment, form.dtype.itemsize)
            for form, row in zip(forms, walk.strides, strict=True)
        ]
        adjacent = bool(tiling) or all(is_wide[-len(self.outputs) :])
        crossing = tiling.crossing_packs if tiling else {}
        variables = [*formula.inputs, *formula.draws, *formula.outputs]
        operands = [
            {**asdict(variable), "is_wide": wide and adjacent, "crossing_pack": crossing.get(k)}
            for k, (variable, wide) in enumerate(zip(variables, is_wide, strict=True))
        ]
        self.source = render(
            "fused.cu",
            index=layouts.index_type(walk.count, walk.reach),
            dims=len(walk.sizes),
            pack=pack,
            adjacent=adjacent,
            tile=tiling,
            helpers=helpers_for("".join(formula.lines)),
            formula=formula,
            operands=operands,
            inputs=operands[: len(self.inputs)],
            draws=operands[len(self.inputs) : -len(self.outputs)],
            outputs=operands[-len(self.outputs) :],
            scalars=formula.scalars,
        )
        packs = (*walk.sizes[:-1], blocks(walk.sizes[-1], pack))
        self._count = math.prod(packs)
        self._layout: dict[str, Any] = {"columns": walk.sizes[-1]}
        if tiling:
            self._layout |= {"tiles": {"of": tiling.tiles}, "rows": walk.sizes[-2]}
        else:
            self._layout["packs"] = {"of": packs}
        for variable, row in zip(variables, walk.strides, strict=True):
            self._layout[f"{variable.name}_strides"] = {"of": row}

    @cached_property
    def _launch(self) -> PlannedLaunch:
        entry = compiled(self.source)["fused"]
        if self._tiling:
            grid = math.prod(self._tiling.tiles)
            return PlannedLaunch(entry, grid, (THREADS, 1), self.device, {"layout": self._layout})
        most = MOST_WAVES * resident_blocks(entry, THREADS, self.device)
        constants = {"count": self._count, "layout": self._layout}
        grid = min(blocks(self._count, THREADS), most)
        return PlannedLaunch(entry, grid, (THREADS, 1), self.device, constants)

    def claim_seeding(self) -> tuple[Any, ...]:
        """What decides the random numbers of a run. Runs that are given the same one draw alike."""
        draws = len(self._formula.draws)
        return randomness.claim(self.device, draws) if draws and self._count else ()

    def run(
        self,
        inputs: Sequence[torch.Tensor],
        numbers: Sequence[Number],
        outputs: Sequence[torch.Tensor],
        seeding: tuple[Any, ...],
    ) -> None:
        for position, check in self._formula.checks:
            check(numbers[position])
        if not self._count:
            return
        scalars = [
            _as_float(numbers[position]) if is_float else numbers[position]
            for position, is_float in self._scalars
        ]
        self._launch(*inputs, *scalars, *outputs, *seeding)

    def new_results(
        self, inputs: Sequence[torch.Tensor], numbers: Sequence[Number], seeding: tuple[Any, ...]
    ) -> list[torch.Tensor]:
        outputs = [new() for new in self.allocators]
        self.run(inputs, numbers, outputs, seeding)
        return outputs


def _as_float(number: Number) -> Number:
    """A number too large for float32 becomes infinite, as in torch. A launch would refuse it."""
    return math.copysign(math.inf, number) if abs(number) > _GREATEST_FLOAT else number


def _common_shape(inputs: Mapping[str, Form], targets: Sequence[Form]) -> tuple[int, ...]:
    shapes = {name: tuple(form.shape) for name, form in inputs.items()}
    if targets:
        shapes["out"] = tuple(targets[0].shape)
    if not shapes:
        raise UsageError(
            "wb.fuse: nothing gives the result a shape. Pass a tensor as an input, or as out=."
        )
    dims = max(map(len, shapes.values()))
    common = []
    for sizes in zip(*((1,) * (dims - len(s)) + s for s in shapes.values()), strict=True):
        if len(others := set(sizes) - {1}) > 1:
            raise UsageError(
                "wb.fuse: the shapes do not broadcast: "
                f"{listing(f'{name} is {shape}' for name, shape in shapes.items())}. Counting "
                "from the last dimension, sizes must be equal or 1; x[:, None] adds one of size 1."
            )
        common.append(others.pop() if others else 1)
    return tuple(common)


def _order(shape: tuple[int, ...], forms: Sequence[Form]) -> list[int]:
    """The first full-size tensor's memory order, which keeps channels-last and coalescing."""
    whole = (form for form in forms if form.shape == shape and not may_repeat_elements(form))
    first = next(whole, None)
    return layouts.memory_order(first.strides) if first else list(range(len(shape)))


def _require_writable(form: Form, dtype: torch.dtype, shape: tuple[int, ...]) -> None:
    if form.shape != shape:
        raise UsageError(
            f"wb.fuse: out has the shape {tuple(form.shape)}, but the result has {shape}."
        )
    if not torch.can_cast(dtype, form.dtype):
        raise UsageError(
            f"wb.fuse: the result is {dtype_name(dtype)}, which does not go into an out of "
            f"{dtype_name(form.dtype)}. Give a tensor of the result's kind, or leave out= out."
        )
    if may_repeat_elements(form):
        raise UsageError(
            "wb.fuse: several elements of out are at one address, as after .expand(), so threads "
            "would race to write it. Give a tensor with memory of its own: see .clone()."
        )
