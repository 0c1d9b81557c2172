"""How an instruction's result varies across a warp, given how its operands do.

Most of a kernel's arithmetic makes addresses, whose lanes are equal or evenly spaced. Such a value
is computed for one lane only, and an access through it needs one bounds check and one vector move.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

from workbench.backends.native.layout import SHORTEST_ROW
from workbench.core.devices import WARP_SIZE
from workbench.core.findings import Index3
from workbench.ptx.program import Instruction, Literal, Name, Operand

_INTEGERS = {f"{kind}{bits}": bits for kind in "sub" for bits in (32, 64)}
_WIDEST_STRIDE = 1 << 24


@dataclass(frozen=True)
class LaneShape:
    """A value is held as `count` numbers: one for the warp, one for each row, or one for each lane.

    Along a row, each lane is `stride` more than the one before. The first lane's lowest `zeros`
    bits are known to be 0.

    A 32-bit index may wrap within a row, as `i - 1` does in thread 0. Once widened it would not be
    evenly spaced, so it keeps the narrow index as a seed, which advances by `seed_stride`.
    """

    count: int
    stride: int = 0
    seed_stride: int = 0
    zeros: int = 0

    def join(self, other: "LaneShape") -> "LaneShape":
        if (self.stride, self.seed_stride) != (other.stride, other.seed_stride):
            return VARYING
        return replace(self, count=max(self.count, other.count), zeros=min(self.zeros, other.zeros))

    @property
    def lanes(self) -> int:
        """How many numbers it takes to write it out with no stride."""
        return WARP_SIZE if self.stride else self.count


UNIFORM, VARYING = LaneShape(1), LaneShape(WARP_SIZE)


def trailing_zeros(number: int) -> int:
    return (number & -number).bit_length() - 1 if number else 64


@dataclass(frozen=True)
class BlockClass:
    """What code assumes of blockDim, so that it serves many sizes of block.

    threadIdx.x counts up along each `row` of lanes, unless the block is `ragged`.
    """

    row: int
    is_ragged: bool
    # Whether blockDim.x is a multiple of the row, and whether it is the row.
    has_whole_rows: bool
    is_one_row_wide: bool
    # The axes along which the block is one thread thick.
    flat_axes: str

    @classmethod
    @lru_cache(256)
    def of(cls, block: Index3) -> Self:
        flat = "".join(axis for axis, extent in zip("xyz", block, strict=True) if extent == 1)
        row = WARP_SIZE if flat.endswith("yz") else min(WARP_SIZE, block[0] & -block[0])
        is_ragged, row = row < SHORTEST_ROW, row if row >= SHORTEST_ROW else WARP_SIZE
        return cls(row, is_ragged, block[0] % row == 0, block[0] == row < WARP_SIZE, flat)

    @property
    def rows(self) -> int:
        return WARP_SIZE // self.row

    def special(self, name: str) -> LaneShape:
        register, _, axis = name.partition(".")
        along_row = LaneShape(self.rows, 1, zeros=trailing_zeros(self.row))
        if register == "%tid" and axis not in self.flat_axes:
            if self.is_ragged:
                return VARYING
            if axis != "x":
                return LaneShape(self.rows)
            return replace(along_row, count=1) if self.is_one_row_wide else along_row
        if name == "%ntid.x" and self.has_whole_rows:
            return LaneShape(1, zeros=along_row.zeros)
        return along_row if name == "%laneid" else VARYING if "lanemask" in name else UNIFORM


def literal_shape(literal: Literal) -> LaneShape:
    return LaneShape(1, zeros=trailing_zeros(literal.value) if type(literal.value) is int else 0)


def evenly_spaced(
    instruction: Instruction, shape_of: Callable[[Operand], LaneShape], row: int
) -> LaneShape | None:
    """The shape of an integer result, if it follows from computing each row's first lane alone."""
    types = [name for name in instruction.modifiers if name in _INTEGERS]
    others = {*instruction.modifiers} - {*types}
    operands = instruction.operands[1:]
    is_simple = all(isinstance(operand, Name | Literal) for operand in instruction.operands)
    if not types or not is_simple or not operands:
        return None
    bits = _INTEGERS[types[-1]]
    shapes = [shape_of(operand) for operand in operands]
    if any(shape.count == WARP_SIZE for shape in shapes):
        return None
    if bits == 32:  # The low half of a widened index is evenly spaced again.
        shapes[:2] = [replace(shape, seed_stride=0) for shape in shapes[:2]]
    literal = operands[1] if operands[1:] else None
    number = int(literal.value) if isinstance(literal, Literal) else None
    a, b, c = (*shapes, UNIFORM, UNIFORM)[:3]
    found: LaneShape | None = None
    match instruction.opcode, sorted(others):
        case ("mov", []) | ("cvta", _):
            found = a
        case "add", []:
            found = _sum(a, b)
        case "sub", []:
            found = _sum(a, _scaled(b, -1))
        case "neg", []:
            found = _scaled(a, -1)
        case "shl", [] if number is not None and 0 <= number < bits:
            found = _scaled(a, 1 << number)
        case "mul" | "mad", ["lo" | "wide" as part]:
            is_unsigned = part == "wide" and types[-1].startswith("u")
            factor = number and (number % (1 << bits) if is_unsigned else _signed(number, bits))
            found = _product(_widened(a, row) if part == "wide" else a, b, factor)
            found = _sum(found, c) if instruction.opcode == "mad" else found
        case "cvt", [] if len(types) == 2:
            if _INTEGERS[types[0]] > bits:
                found = _widened(a, row)
            else:
                found = a if _INTEGERS[types[0]] == 64 else replace(a, seed_stride=0)
        case "and" | "or" | "shr" | "setp", _ if number is not None:
            found = _with_literal(instruction.opcode, others, a, number, row)
    return found if found and abs(found.stride) <= _WIDEST_STRIDE else None


def _signed(number: int, bits: int) -> int:
    return (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def _sum(a: LaneShape | None, b: LaneShape) -> LaneShape | None:
    if a is None or (a.seed_stride and b.stride) or (b.seed_stride and a.stride):
        return None
    count, zeros = max(a.count, b.count), min(a.zeros, b.zeros)
    return LaneShape(count, a.stride + b.stride, a.seed_stride + b.seed_stride, zeros)


def _scaled(a: LaneShape, factor: int) -> LaneShape:
    zeros = min(64, a.zeros + trailing_zeros(factor))
    return LaneShape(a.count, a.stride * factor, a.seed_stride if factor else 0, zeros)


def _product(a: LaneShape, b: LaneShape, literal: int | None) -> LaneShape | None:
    if literal is not None:
        return _scaled(a, literal)
    if a.stride or b.stride:
        return None
    return LaneShape(max(a.count, b.count), zeros=min(64, a.zeros + b.zeros))


def aligned_span(a: LaneShape, row: int) -> int:
    """If a row fills one aligned range of a power of two, that power. Otherwise 0."""
    span = a.stride * row
    is_aligned = span > 0 and span.bit_count() == 1 and a.zeros >= trailing_zeros(span)
    return span if is_aligned and not a.seed_stride else 0


def _widened(a: LaneShape, row: int) -> LaneShape:
    return a if aligned_span(a, row) else replace(a, seed_stride=a.stride)


def _with_literal(
    opcode: str, modifiers: set[str], a: LaneShape, number: int, row: int
) -> LaneShape | None:
    span = aligned_span(a, row)
    if opcode == "or":
        free_bits = min(a.zeros, trailing_zeros(a.stride), 31)
        return _sum(a, literal_shape(Literal(number))) if 0 <= number < 1 << free_bits else None
    if opcode == "and":
        masked = replace(a, zeros=max(a.zeros, trailing_zeros(number)))
        if not a.stride or (span and number % span == span - 1):
            return masked
        return replace(masked, stride=0) if span and number % span == 0 else None
    if opcode == "shr":
        is_constant = span and trailing_zeros(span) <= number < 64
    else:
        # A whole row is on one side of a bound that is a multiple of its span.
        bound = number + bool(modifiers & {"le", "gt", "ls", "hi"})
        is_order = len(modifiers) == 1 and not modifiers & {"eq", "ne"}
        is_constant = span and is_order and bound % span == 0
    return LaneShape(a.count) if is_constant else None
