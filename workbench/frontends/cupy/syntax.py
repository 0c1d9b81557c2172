"""Reads a `cupyx.jit` function's Python for likely argument types, unset variables and marks."""

import ast
import inspect
import io
import textwrap
import tokenize
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

from workbench.core.races import MARKING_COMMENT
from workbench.core.sources import SourceFile
from workbench.frontends.cupy.private import ArgumentType, Function


def likely_kinds(function: Function, names: Sequence[str]) -> Iterator[list[ArgumentType]]:
    """Guesses at the arguments, best first, for showing the CUDA before any launch."""
    dimensions = _dimensions(function)
    # A parameter that is never indexed may still be an array that is handed to a helper.
    for others in (ArgumentType("int32"), ArgumentType("float32", 1), ArgumentType("float32")):
        for dtype in ("float32", "int32"):
            yield [ArgumentType(dtype, dimensions[n]) if n in dimensions else others for n in names]


def _definition(function: Function) -> ast.FunctionDef | None:
    """The function's tree, with the line numbers of its file."""
    try:
        lines, first = inspect.getsourcelines(function)
        tree = ast.increment_lineno(ast.parse(textwrap.dedent("".join(lines))), first - 1)
    except (OSError, SyntaxError):
        return None
    return tree.body[0] if isinstance(tree.body[0], ast.FunctionDef) else None


def _dimensions(function: Function) -> dict[str, int]:
    tree = _definition(function)
    dimensions: dict[str, int] = {}
    for node in ast.walk(tree) if tree else ():
        array, ndim = _use_as_array(node)
        if isinstance(array, ast.Name):
            dimensions[array.id] = max(ndim, dimensions.get(array.id, 0))
    return dimensions


def _use_as_array(node: ast.AST) -> tuple[ast.AST | None, int]:
    """What an expression treats as an array, and the least dimensions that this must have."""
    match node:
        case ast.Subscript(ast.Attribute(array, "shape" | "strides"), ast.Constant(int(axis))):
            return array, axis + 1
        case ast.Subscript(ast.Subscript() as row, index):
            whole, ndim = _use_as_array(row)
            return whole, ndim + _length(index)
        case ast.Subscript(array, index):
            return array, _length(index)
        case ast.Attribute(array):
            return array, 1
        case ast.Call(called, [array, index, *_]) if "atomic_" in ast.unparse(called):
            return array, _length(index)
        case ast.Call(ast.Name("len"), [array]):
            return array, 1
    return None, 0


def _length(index: ast.expr) -> int:
    return len(index.elts) if isinstance(index, ast.Tuple) else 1


@lru_cache(16)
def marked_lines(source: SourceFile) -> frozenset[int]:
    """Those whose comment marks a race as intended."""
    lines = set()
    with suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(source.text).readline):
            if token.type == tokenize.COMMENT and MARKING_COMMENT.match(token.string):
                lines.add(token.start[0])
    return frozenset(lines)


def possibly_unset(function: Function, line: int) -> set[str]:
    """The variables on a line that some way of getting there leaves without a value."""
    tree = _definition(function)
    if tree is None:
        return set()
    used = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and n.lineno == line}
    given = {parameter.arg for parameter in tree.args.args}
    return (used & _stored(tree)) - given - _set_before(tree.body, line)


def _stored(tree: ast.AST) -> set[str]:
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _set_before(block: list[ast.stmt], line: int) -> set[str]:
    """An assignment on the line itself counts, unless it reads what it sets."""
    names: set[str] = set()
    for statement in (found for found in block if found.lineno <= line):
        is_over = (statement.end_lineno or 0) < line
        if isinstance(statement, ast.Assign):
            read = {n.id for n in ast.walk(statement.value) if isinstance(n, ast.Name)}
            names |= _stored(statement) - (set() if is_over else read)
        elif isinstance(statement, ast.If):
            then, otherwise = (_set_before(b, line) for b in (statement.body, statement.orelse))
            if is_over:
                names |= then & otherwise
            else:
                is_in_else = bool(statement.orelse) and statement.orelse[0].lineno <= line
                names |= otherwise if is_in_else else then
        elif isinstance(statement, ast.For | ast.While) and not is_over:
            names |= _set_before(statement.body, line)
            names |= _stored(statement.target) if isinstance(statement, ast.For) else set()
    return names
