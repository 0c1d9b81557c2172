"""What the assembler makes of a PTX instruction: how many of the card's own, and on which units."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache

from workbench.ptx.isa import effects, float_count, memory_uses
from workbench.ptx.matrices import product_of
from workbench.ptx.program import Instruction, Literal

_HALF_PRODUCT_BITS = 16


class Pipe(Enum):
    """An execution unit, by the name that Nsight Compute uses."""

    FLOAT = auto()
    INTEGER = auto()
    DOUBLE = auto()
    SPECIAL = auto()
    CONVERSION = auto()
    SHUFFLE = auto()
    TENSOR = auto()


@dataclass(frozen=True)
class MachineCost:
    """`uses` counts a warp's instructions on each unit, or for tensor cores its flops of halves.

    Its result comes after a `chain` of dependent steps.
    """

    issues: float = 1
    uses: Mapping[Pipe, float] = field(default_factory=dict)
    chain: Mapping[Pipe, float] = field(default_factory=dict)


def _simple(unit: Pipe, count: float = 1) -> MachineCost:
    return MachineCost(count, {unit: count}, {unit: count})


def _refined(issues: float, unit: Pipe, steps: float) -> MachineCost:
    """A first guess by the special function unit, and steps that put it right."""
    return MachineCost(issues, {Pipe.SPECIAL: 1, unit: steps}, {Pipe.SPECIAL: 1, unit: steps})


FREE = MachineCost(0)
_INTEGER, _FLOAT = _simple(Pipe.INTEGER), _simple(Pipe.FLOAT)
_HALF = r"(b?f16(x2)?|e\dm\d\w*|tf32)"
# The first pattern that matches the whole form is used.
_COSTS = {
    r"(neg|abs|not)\..*|cvt\.[su](32\.[su]64|16\.[su]32|64\.u32)": FREE,
    r"(div|sqrt|rcp)\.r[nzmp].*f64": _refined(16, Pipe.DOUBLE, 8),
    r"(div|sqrt|rcp)\.r[nzmp].*": _refined(9, Pipe.FLOAT, 5),
    r"(div|rem)\.[su]64": _refined(80, Pipe.INTEGER, 40),
    # The divisor's reciprocal is often made once for several divisions.
    r"(div|rem)\.[su]\d+": MachineCost(
        12, {Pipe.INTEGER: 7, Pipe.SPECIAL: 0.5}, {Pipe.INTEGER: 10}
    ),
    r"(rcp|sqrt|rsqrt|ex2|lg2)\.approx\.ftz.*|tanh.*": _simple(Pipe.SPECIAL),
    r"(sin|cos).*|div.*ftz.*": _refined(2, Pipe.FLOAT, 1),
    # Without .ftz, subnormals are scaled on the way in and out.
    r"(div|rcp|sqrt|rsqrt|ex2|lg2)\..*": _refined(4, Pipe.FLOAT, 2),
    r"cvt.*f64.*": MachineCost(1, {Pipe.CONVERSION: 1, Pipe.DOUBLE: 1}, {Pipe.CONVERSION: 1}),
    rf"cvt.*\.{_HALF}\b.*|cvt\.rn\.f32\.[su]32": _INTEGER,
    r"cvt(\.ftz)?(\.sat)?\.f32\.f32": _FLOAT,
    r"cvt.*f32.*|(popc|clz|bfind|brev)\..*": _simple(Pipe.CONVERSION),
    r"(add|sub|mul|fma|mad|min|max|setp)\..*f64": _simple(Pipe.DOUBLE),
    r"(mul|mad)\.(lo|hi)\.[su]64": MachineCost(4, {Pipe.INTEGER: 2}, {Pipe.INTEGER: 3}),
    r"(add|sub|mul|fma|mad)\..*f\d.*": _FLOAT,
    # These can run on the float unit too, beside other work on integers.
    r"(add|sub|mul|mad|dp2a|dp4a)\..*": MachineCost(1, {Pipe.INTEGER: 0.5}, {Pipe.INTEGER: 1}),
    r"(setp|selp|and|or|xor|shr|min|max)\..*[bsuf]64": _simple(Pipe.INTEGER, 2),
    r"(shfl|redux|match|movmatrix)\..*": _simple(Pipe.SHUFFLE),
}


@cache
def _cost_of_form(form: str) -> MachineCost:
    return next((cost for key, cost in _COSTS.items() if re.fullmatch(key, form)), _INTEGER)


def machine_cost(instruction: Instruction) -> MachineCost:
    """What a memory instruction asks of the memory is counted elsewhere, from its addresses."""
    row, uses = effects(instruction), memory_uses(instruction)
    if not row.is_issued or any(use.space == "param" for use in uses):
        return FREE
    if any(
        use.space == "const" and not str(getattr(use.base, "text", "")).startswith("%")
        for use in uses
    ):
        return FREE  # A constant at a known address is an operand.
    if uses or row.control or not row.has_result:
        return MachineCost()
    if row.sync == "matrix" and (product := product_of(instruction.form)):
        flops = product.flops * product.a.bits / _HALF_PRODUCT_BITS
        return MachineCost(1, {Pipe.TENSOR: flops}, {Pipe.TENSOR: 1})
    return _cost_of_form(instruction.form)


def only_counts(instruction: Instruction) -> bool:
    """Whether it is an atomic that adds 1. From the A100 on, lanes on one word are one pass."""
    is_sum = "add" in instruction.modifiers and not float_count(instruction)
    return is_sum and instruction.operands[-1] == Literal(1)
