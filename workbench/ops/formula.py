"""Writes an expression as the body of a C++ function of one element, for inputs of known dtypes."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch

from workbench.ops.expression import Expression, Node
from workbench.ops.host_part import HostPart
from workbench.ops.operations import FUNCTIONS, POWERS, Number, Operation, Precedence, PromotionRule
from workbench.ops.promotion import (
    OperandType,
    PromotionRank,
    apply_rule,
    as_tensor_dtype,
    kind_of_number,
    require_fit,
)
from workbench.ops.sources import stored_type, working_type
from workbench.ops.spelling import Names, literal

_NARROW = {
    torch.float16: "__half",
    torch.bfloat16: "__nv_bfloat16",
    torch.uint8: "uint8_t",
    torch.int8: "int8_t",
    torch.int16: "int16_t",
}
# A longer piece gets a line of its own.
_LONGEST_PIECE = 72


@dataclass(frozen=True)
class FormulaVariable:
    name: str
    ctype: str


@dataclass(frozen=True)
class HostScalar(FormulaVariable):
    """`position` is its place among the numbers that the host hands over."""

    position: int


@dataclass(frozen=True)
class _Piece:
    """A C++ expression in its dtype's working type. `is_rounded` if the dtype itself holds it."""

    text: str
    kind: OperandType
    binding: Precedence = Precedence.CALL
    is_rounded: bool = True


class Formula:
    """`kinds` has one for each tensor among the inputs, and for each number that is handed over.

    Half types are rounded once, at the end, and before a comparison or a conversion. `checks` are
    for numbers that are handed over, each with its place among them.
    """

    def __init__(
        self, expression: Expression, host: HostPart, kinds: Mapping[Node, OperandType]
    ) -> None:
        self._names = Names()
        self._handed = host.handed
        self._kinds = dict(kinds)
        self._pieces: dict[Node, _Piece] = {}
        self._scalars: dict[tuple[Node, str], HostScalar] = {}
        self._parameters: list[str] = []
        self.lines: list[str] = []
        self.checks: list[tuple[int, Callable[[Number], None]]] = []
        tensors = (n for n in expression.inputs.values() if n in kinds and n not in host.handed)
        self.inputs = [self._declare(node, kinds[node]) for node in tensors]
        drawn = OperandType(torch.float32, PromotionRank.TENSOR)
        self.draws = [self._declare(node, drawn) for node in expression.draws]
        operands = (node for step in host.kernel_steps for node in step.operands)
        uses = Counter([*operands, *expression.results])
        for step in host.kernel_steps:
            piece = self._applied(step)
            if step.name or uses[step] > 1 or len(piece.text) > _LONGEST_PIECE:
                name = self._names.take(step.name or "t")
                self.lines.append(f"{working_type(piece.kind.dtype)} {name} = {piece.text};")
                piece = replace(piece, text=name, binding=Precedence.CALL)
            self._pieces[step], self._kinds[step] = piece, piece.kind
        self._results = expression.results
        self.result_dtypes = expression.dtypes or [
            as_tensor_dtype(self._kind(node)) for node in self._results
        ]
        self.outputs: list[FormulaVariable] = []

    def store_as(self, dtypes: Sequence[torch.dtype]) -> None:
        """Ends the function by storing each result in an output of the given dtype."""
        for node, dtype in zip(self._results, dtypes, strict=True):
            output = FormulaVariable(self._names.take("out"), stored_type(dtype))
            text = self._converted(node, dtype).text
            text = f"{_NARROW[dtype]}({text})" if dtype in _NARROW else text
            self.lines.append(f"{output.name} = {text};")
            self.outputs.append(output)

    @property
    def scalars(self) -> list[HostScalar]:
        return list(self._scalars.values())

    @property
    def parameters(self) -> list[str]:
        scalars = (f"{scalar.ctype} {scalar.name}" for scalar in self.scalars)
        return [*self._parameters, *scalars, *(f"{y.ctype}& {y.name}" for y in self.outputs)]

    def _declare(self, node: Node, kind: OperandType) -> FormulaVariable:
        name = self._names.take(node.name or "random")
        self._pieces[node], self._kinds[node] = _Piece(name, kind), kind
        self._parameters.append(f"{working_type(kind.dtype)} {name}")
        return FormulaVariable(name, stored_type(kind.dtype))

    def _kind(self, node: Node) -> OperandType:
        return self._kinds[node] if node.constant is None else kind_of_number(type(node.constant))

    def _applied(self, step: Node) -> _Piece:
        operation, nodes = step.operation, step.operands
        assert operation
        dtype, kind = apply_rule(operation, [self._kind(node) for node in nodes])
        dtypes = [torch.bool if operation.rule is PromotionRule.SELECT else dtype, *[dtype] * 2]
        if operation.must_fit:
            self._check_numbers(operation, nodes, dtypes)
        rounds_first = operation.rule is PromotionRule.TEST or operation.dtype is not None
        operands = [self._converted(node, dtypes[k], rounds_first) for k, node in enumerate(nodes)]
        if operation.dtype:
            return replace(_rounded(operands[0]), kind=kind)
        if operation.rule is PromotionRule.TEST or not dtype.is_floating_point:
            operands = [_rounded(operand) for operand in operands]
        code, binding = _code(operation, dtype, nodes[-1])
        # All are left-associative, so only the left operand may have the same precedence.
        loosest = [binding - (k > 0 or binding not in _GROUP_LEFT) for k in range(len(operands))]
        is_bare = [f"({{{k}}})" not in code and ", " not in code for k in range(len(operands))]
        texts = [
            f"({operand.text})"
            if bare and operand.binding > max(limit, Precedence.CALL)
            else operand.text
            for operand, limit, bare in zip(operands, loosest, is_bare, strict=True)
        ]
        ctype = working_type(dtype)
        text = code.format(*texts, T=ctype, U="uint64_t" if ctype == "int64_t" else "unsigned")
        return _Piece(text, kind, binding, is_rounded=kind.dtype not in _NARROW)

    def _check_numbers(
        self, operation: Operation, nodes: Sequence[Node], dtypes: Sequence[torch.dtype]
    ) -> None:
        for position, (node, dtype) in enumerate(zip(nodes, dtypes, strict=False)):
            if dtype.is_floating_point or dtype is torch.bool:
                continue
            check = partial(require_fit, operation, position, dtype)
            if node.constant is not None:
                check(node.constant)
            elif node in self._handed:
                self.checks.append((self._handed.index(node), check))

    def _converted(self, node: Node, dtype: torch.dtype, rounds_first: bool = False) -> _Piece:
        kind, ctype = OperandType(dtype, self._kind(node).rank), working_type(dtype)
        if node.constant is not None:
            text = literal(node.constant, dtype)
            binding = Precedence.UNARY if text.startswith("-") else Precedence.CALL
            is_rounded = node.constant in (0, 1, -1) or not dtype.is_floating_point
            return _Piece(text, kind, binding, is_rounded)
        piece = self._pieces.get(node) or self._handed_over(node, dtype)
        if piece.kind.dtype is dtype:
            return piece
        if rounds_first or not piece.kind.dtype.is_floating_point:
            piece = _rounded(piece)
        if working_type(piece.kind.dtype) != ctype:
            piece = _Piece(f"{ctype}({piece.text})", kind)
        return replace(piece, kind=kind, is_rounded=dtype not in _NARROW)

    def _handed_over(self, node: Node, dtype: torch.dtype) -> _Piece:
        """Passes a number as a float wherever it is used as one, so the host converts it."""
        passed = dtype if dtype.is_floating_point else self._kinds[node].dtype
        key = (node, working_type(passed))
        if key not in self._scalars:
            name = self._names.take(node.name or "from_host")
            self._scalars[key] = HostScalar(name, key[1], self._handed.index(node))
        kind = OperandType(passed, PromotionRank.NUMBER)
        return _Piece(self._scalars[key].name, kind, is_rounded=passed not in _NARROW)


_GROUP_LEFT = (Precedence.PRODUCT, Precedence.SUM)


def _code(operation: Operation, dtype: torch.dtype, last: Node) -> tuple[str, Precedence]:
    if dtype is torch.bool and operation.name == "~":
        return "!{0}", Precedence.UNARY
    if not dtype.is_floating_point and operation.whole_code:
        return operation.whole_code, Precedence.CALL
    if operation is FUNCTIONS["pow"] and last.constant in POWERS:
        return POWERS[last.constant], Precedence.CALL
    return operation.code, operation.binding


def _rounded(piece: _Piece) -> _Piece:
    """Rounds a half type as storing it would, or wraps a narrow integer around."""
    dtype = piece.kind.dtype
    if piece.is_rounded or dtype not in _NARROW:
        return piece
    return _Piece(f"{working_type(dtype)}({_NARROW[dtype]}({piece.text}))", piece.kind)
