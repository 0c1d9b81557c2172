"""Reads a fused expression into a graph. Python's parser reads it, and nothing ever runs it."""

import ast
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce

import torch

from workbench.core.errors import UsageError
from workbench.core.sources import excerpt, normalise
from workbench.core.wording import closest, count, describe, listing
from workbench.ops.operations import CONSTANTS, FUNCTIONS, OPERATORS, WHERE, Number, Operation

MOST_CHARACTERS = 10_000
MOST_DEPTH = 200
MOST_TENSORS = 32

_TOO_DEEP = (
    f"wb.fuse: the expression is nested more than {MOST_DEPTH} deep. "
    'Give its parts names, as in "t = x * x; t + 1".'
)
_ELEMENTWISE = "Each result's element comes from the same element of each input"
_REFUSED: dict[type[ast.AST], tuple[str, str]] = {
    ast.Subscript: ("Indexing", f"{_ELEMENTWISE}. Slice the tensor first, and pass the slice."),
    ast.MatMult: ("The operator @", f"{_ELEMENTWISE}. Multiply first, and pass the product."),
    ast.LShift: ("The operator <<", "Multiply by a power of two."),
    ast.RShift: ("The operator >>", "Use // with a power of two."),
    ast.Is: ("`is`", "Use ==."),
    ast.IsNot: ("`is not`", "Use !=."),
    ast.In: ("`in`", "Join comparisons with `or`."),
    ast.NotIn: ("`not in`", "Join comparisons with `and`."),
    ast.Tuple: ("A tuple", "Commas may only part the results, at the very end."),
    ast.Lambda: ("`lambda`", 'Write the body alone, as in "x * x".'),
    ast.AugAssign: ("An assignment such as +=", "To update a tensor, pass it as out=."),
}
_REDUCTIONS = {"sum", "mean", "prod", "var", "std", "norm", "softmax", "argmax", "logsumexp"}


@dataclass(eq=False)
class Node:
    """An input, a constant, a rand(), or an operation. `name` is the one it has in the text."""

    name: str = ""
    constant: Number | None = None
    operation: Operation | None = None
    operands: tuple["Node", ...] = ()


@dataclass
class Expression:
    """`steps` are the operations that the results need, each after its operands.

    `dtypes` are those of the results, where they are not to follow from the inputs'.
    """

    inputs: dict[str, Node] = field(default_factory=dict)
    draws: list[Node] = field(default_factory=list)
    steps: list[Node] = field(default_factory=list)
    results: list[Node] = field(default_factory=list)
    gives_tuple: bool = False
    dtypes: list[torch.dtype] = field(default_factory=list)


def needed_for(results: Sequence[Node], steps: Sequence[Node]) -> set[Node]:
    """The results, and all that they are worked out from."""
    needed = set(results)
    for step in reversed(steps):
        needed.update(step.operands if step in needed else ())
    return needed


def on_host(operation: Operation, operands: list[Number]) -> Number:
    """In Python's own arithmetic, as it would be in a line of torch code."""
    assert operation.on_host
    try:
        result = operation.on_host(*operands)
        float(result)  # Overflows before whole numbers grow long enough to take minutes.
        return result
    except (ArithmeticError, ValueError) as error:
        shown = (describe(number) if _is_too_long(number) else number for number in operands)
        raise UsageError(
            f"wb.fuse: `{operation.name}` has no answer for {listing(shown)} "
            f"({error}). A part of the expression with no tensor in it follows Python's rules."
        ) from None


def require_in_range(number: Number) -> Number:
    if _is_too_long(number):
        raise UsageError(
            f"wb.fuse: {describe(number)} does not fit in 64 bits. Write it as a float."
        )
    return number


def _is_too_long(number: Number) -> bool:
    return isinstance(number, int) and not -(2**63) <= number < 2**63


def parse(text: str) -> Expression:
    if len(text) > MOST_CHARACTERS:
        raise UsageError(
            f"wb.fuse: the expression has {len(text)} characters, and the limit is "
            f"{MOST_CHARACTERS}. Pass tables of numbers as tensors."
        )
    return _ExpressionReader(text).read()


class _ExpressionReader:
    def __init__(self, text: str) -> None:
        # Indentation means nothing here, and a triple-quoted string brings some along.
        self._lines = [line.strip() for line in normalise(text).strip().split("\n")]
        self._expression = Expression()
        self._names: dict[str, Node] = {}
        self._depth = 0

    def read(self) -> Expression:
        *assignments, last = self._statements()
        for statement in assignments:
            self._assign(statement)
        if isinstance(last, ast.Assign):
            raise self._refusal(
                last, "It ends with an assignment", 'End with the result: "y = x * x; y".'
            )
        if not isinstance(last, ast.Expr):
            raise self._unknown(last)
        expression = self._expression
        expression.gives_tuple = isinstance(last.value, ast.Tuple)
        results = last.value.elts if isinstance(last.value, ast.Tuple) else [last.value]
        expression.results = [self._node(result) for result in results]
        if not expression.results:
            raise self._refusal(last, "There is no result", 'Write one, as in "x * x".')
        if len(expression.inputs) + len(expression.draws) + len(results) > MOST_TENSORS:
            raise UsageError(
                f"wb.fuse: inputs, results and calls of rand() may be {MOST_TENSORS} in all. "
                "Split the expression in two."
            )
        needed = needed_for(expression.results, expression.steps)
        expression.steps = [step for step in expression.steps if step in needed]
        for node in needed:
            require_in_range(node.constant or 0)
        return expression

    def _statements(self) -> list[ast.stmt]:
        try:
            with warnings.catch_warnings(action="ignore"):
                statements = ast.parse("\n".join(self._lines)).body
        except SyntaxError as error:
            line = min(error.lineno or 1, len(self._lines))
            raise UsageError(
                f"wb.fuse could not read the expression: {error.msg}. It is written as in Python.\n"
                + excerpt(line, self._lines[line - 1], max(0, (error.offset or 0) - 1))
            ) from None
        except (RecursionError, MemoryError):
            raise UsageError(_TOO_DEEP) from None
        except ValueError as error:
            raise UsageError(f"wb.fuse could not read the expression: {error}.") from None
        if not statements:
            raise UsageError('wb.fuse: the expression is empty. Try wb.fuse("x * x + x + 5").')
        return statements

    def _assign(self, statement: ast.stmt) -> None:
        if isinstance(statement, ast.Expr):
            advice = "Part several results with commas, and put a long one in parentheses."
            raise self._refusal(statement, "This value is not used", advice)
        if not isinstance(statement, ast.Assign):
            raise self._unknown(statement)
        target, *others = statement.targets
        if others or not isinstance(target, ast.Name):
            raise self._refusal(
                target, "Only one plain name can be assigned", 'Write "t = x * x; t + 1".'
            )
        node = self._names[target.id] = self._node(statement.value)
        node.name = node.name or target.id

    def _node(self, tree: ast.expr) -> Node:
        self._depth += 1
        if self._depth > MOST_DEPTH:
            raise UsageError(_TOO_DEEP)
        node = self._translated(tree)
        self._depth -= 1
        return node

    def _translated(self, tree: ast.expr) -> Node:
        match tree:
            case ast.Constant(value=bool() | int() | float() as value):
                return Node(constant=value)
            case ast.Constant(value=None):
                advice = "To limit one side alone, use min(x, high) or max(x, low)."
                raise self._refusal(tree, "`None` cannot be fused", advice)
            case ast.Name():
                return self._named(tree)
            case ast.UnaryOp(op=ast.UAdd()):
                return self._node(tree.operand)
            case ast.UnaryOp():
                return self._apply(self._operator(tree, tree.op), self._node(tree.operand))
            case ast.BinOp():
                operation = self._operator(tree, tree.op)
                return self._apply(operation, self._node(tree.left), self._node(tree.right))
            case ast.BoolOp():
                return self._joined(tree.op, [self._node(value) for value in tree.values])
            case ast.Compare():
                sides = [self._node(side) for side in (tree.left, *tree.comparators)]
                links = zip(tree.ops, sides, sides[1:], strict=False)
                tests = [self._apply(self._operator(tree, op), a, b) for op, a, b in links]
                return self._joined(ast.And(), tests)
            case ast.IfExp():
                chosen, test, otherwise = map(self._node, (tree.body, tree.test, tree.orelse))
                return self._apply(WHERE, test, chosen, otherwise)
            case ast.Call(func=ast.Name(id=name)):
                return self._called(tree, name)
            case ast.Call(func=ast.Attribute(attr=name)) | ast.Attribute(attr=name):
                advice = "Functions are written with no dot, as in exp(x)."
                if name in CONSTANTS:
                    advice = f"Write {name} alone."
                raise self._refusal(tree, f"`.{name}` is not known", advice)
            case _:
                raise self._unknown(tree)

    def _named(self, tree: ast.Name) -> Node:
        name = tree.id
        if name in self._names:
            return self._names[name]
        if name in CONSTANTS:
            return Node(constant=CONSTANTS[name])
        if name == "out":
            raise self._refusal(
                tree, "An input cannot be called `out`", "That keyword is for results."
            )
        return self._expression.inputs.setdefault(name, Node(name))

    def _called(self, tree: ast.Call, name: str) -> Node:
        if name == "rand":
            if tree.args or tree.keywords:
                raise self._refusal(tree, "rand() takes no arguments", "It has the results' shape.")
            self._expression.draws.append(Node())
            return self._expression.draws[-1]
        if name not in FUNCTIONS:
            advice = f"The functions are {listing(sorted([*FUNCTIONS, 'rand']))}."
            if name in _REDUCTIONS:
                advice = f"{_ELEMENTWISE}. To combine elements, use wb.reduce."
            elif meant := closest(name, [*FUNCTIONS, "rand"]):
                advice = f"Did you mean `{meant}`?"
            raise self._refusal(tree, f"The function `{name}` is not known", advice)
        operation = FUNCTIONS[name]
        for keyword in tree.keywords:
            advice = "Use gelu_tanh(x)." if name == "gelu" else "Pass arguments by position."
            raise self._refusal(tree, f"The keyword `{keyword.arg or '**'}` is not known", advice)
        missing = operation.arity - len(tree.args)
        if not 0 <= missing <= len(operation.defaults):
            wanted = count(operation.arity, "argument")
            raise self._refusal(tree, f"{name} takes {wanted}, but got {len(tree.args)}", "")
        defaults = operation.defaults[len(operation.defaults) - missing :]
        operands = [*map(self._node, tree.args), *(Node(constant=value) for value in defaults)]
        return self._apply(operation, *operands)

    def _operator(self, tree: ast.expr, symbol: ast.AST) -> Operation:
        if type(symbol) not in OPERATORS:
            raise self._unknown(tree, symbol)
        return OPERATORS[type(symbol)]

    def _joined(self, symbol: ast.boolop, nodes: list[Node]) -> Node:
        return reduce(lambda a, b: self._apply(OPERATORS[type(symbol)], a, b), nodes)

    def _apply(self, operation: Operation, *operands: Node) -> Node:
        constants = [node.constant for node in operands if node.constant is not None]
        if operation.on_host and len(constants) == len(operands):
            return Node(constant=on_host(operation, constants))
        self._expression.steps.append(Node(operation=operation, operands=operands))
        return self._expression.steps[-1]

    def _unknown(self, tree: ast.expr | ast.stmt, part: ast.AST | None = None) -> UsageError:
        written = ast.get_source_segment("\n".join(self._lines), tree) or ""
        advice = "An expression is made of names, numbers, operators and calls of functions."
        what, advice = _REFUSED.get(type(part or tree), (f"`{written[:40]}`", advice))
        return self._refusal(tree, f"{what} cannot be fused", advice)

    def _refusal(self, tree: ast.expr | ast.stmt, problem: str, advice: str) -> UsageError:
        line = self._lines[tree.lineno - 1]
        column = len(line.encode()[: tree.col_offset].decode())
        message = f"wb.fuse: {problem[0].lower()}{problem[1:]}. {advice}".rstrip()
        return UsageError(f"{message}\n{excerpt(tree.lineno, line, column)}")
