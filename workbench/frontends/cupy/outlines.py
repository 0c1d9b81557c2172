"""Spells a `cupyx.jit` function's statements as C++ has them, so that one reader outlines both.

Every statement keeps its line, and `and`, `or` and `not` are C++ too.
"""

import ast
from collections.abc import Iterator
from functools import lru_cache

from workbench.core.outlines import Outline
from workbench.core.sources import SourceFile
from workbench.cpp.outlines import outline_at

_Piece = tuple[int, str]


def python_outline_at(source: SourceFile, line: int) -> Outline | None:
    spelled = _spelled_as_cpp(source, line)
    return outline_at(spelled, line) if spelled else None


@lru_cache(16)
def _spelled_as_cpp(source: SourceFile, line: int) -> SourceFile | None:
    try:
        nodes = ast.walk(ast.parse(source.text))
    except SyntaxError:
        return None
    functions = (node for node in nodes if isinstance(node, ast.FunctionDef))
    around = [found for found in functions if found.lineno <= line <= (found.end_lineno or 0)]
    if not around:
        return None
    function, lines = _AsCpp().visit(around[-1]), [""] * len(source.lines)
    is_helper = any("device=True" in ast.unparse(found) for found in function.decorator_list)
    parameters = ", ".join(f"auto {found.arg}" for found in function.args.args)
    heading = f"{'__device__' if is_helper else '__global__'} void {function.name}({parameters})"
    for number, text in _compound(function, heading, function.body):
        lines[number - 1] += f" {text}"
    # In C++, Python's integer division would start a comment.
    return SourceFile(source.name, "\n".join(lines).replace("//", "/"))


class _AsCpp(ast.NodeTransformer):
    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        test, body, orelse = (
            ast.unparse(self.visit(n)) for n in (node.test, node.body, node.orelse)
        )
        return ast.Name(f"({test} ? {body} : {orelse})")


def _compound(node: ast.stmt, heading: str, body: list[ast.stmt]) -> Iterator[_Piece]:
    yield node.lineno, f"{heading} {{"
    for statement in body:
        yield from _statement(statement)
    yield body[-1].end_lineno or node.lineno, "}"


def _statement(node: ast.stmt) -> Iterator[_Piece]:
    match node:
        case ast.If(test, body, orelse):
            yield from _compound(node, f"if ({ast.unparse(test)})", body)
            if orelse:
                yield from _compound(orelse[0], "else", orelse)
        case ast.While(test, body):
            yield from _compound(node, f"while ({ast.unparse(test)})", body)
        case ast.For(ast.Name(name), ast.Call(args=[_, *_] as given), body):
            limits = list(map(ast.unparse, given))
            start, stop, step, *_ = (*limits, "1") if limits[1:] else ("0", *limits, "1")
            goes_on = f"{name} {'>' if step.startswith('-') else '<'} {stop}"
            yield from _compound(
                node, f"for (auto {name} = {start}; {goes_on}; {name} += {step})", body
            )
        case ast.Assign([ast.Tuple(targets)], value):
            values = value.elts if isinstance(value, ast.Tuple) else _axes(value, len(targets))
            for target, own in zip(targets, values, strict=False):
                yield node.lineno, f"{ast.unparse(target)} = {ast.unparse(own)};"
        case ast.Expr(ast.Constant()):  # A docstring.
            pass
        case _:
            yield node.lineno, f"{ast.unparse(node)};"


def _axes(value: ast.expr, count: int) -> list[ast.expr]:
    """`jit.grid(2)` gives values that have nothing in common, so each gets a name of its own."""
    return [ast.Name(f"axis{axis}.{ast.unparse(value)}") for axis in range(count)]
