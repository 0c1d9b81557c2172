"""Corrects what even a -G build folds away, by the source's own assignments."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping

from workbench.core.sources import SourceFile
from workbench.ptx.program import Function
from workbench.ptx.scopes import DebugVariable, SourceFunction

_CHANGE = r"(?<![\w.>*]){0}\s*(([-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)|(\+\+|--)\s*{0}\b"
_PLAIN_STATEMENT = re.compile(r"\s*(?!if\b|else\b|for\b|while\b|#)[^{}/][^{}]*;\s*(//.*)?")


def correct(source: SourceFunction, function: Function, sources: Mapping[str, SourceFile]) -> None:
    own = [found.locations[0] for found in function.instructions if found.locations]
    if not (path := next((at.path for at in own if at.path in sources), None)):
        return
    coded = defaultdict(list)
    for position, found in enumerate(function.instructions):
        for at in found.locations[:1]:
            if at.path == path and not at.is_approximate:
                coded[at.line].append(position)
    firsts = Counter(found.assignments[0][1] for found in source.variables if found.assignments)
    for variable in (found for found in source.variables if not (found.home or found.constant)):
        lines = _lines_that_change(variable, sources[path], coded)
        # After `a = t * 1` the compiler takes the two for one, and gives t all of a's later values.
        if lines in ([], [variable.line]) and variable.assignments[1:]:
            first = variable.assignments[0][1]
            if firsts[first] > 1:
                variable.assignments = [pair for pair in variable.assignments if pair[1] == first]
        dropped = (line for line in lines if line not in coded and line != variable.line)
        beside = (_position_beside(line, sources[path], coded) for line in dropped)
        variable.drops = [position for position in beside if position is not None]


def _lines_that_change(
    variable: DebugVariable, source: SourceFile, coded: Mapping[int, list[int]]
) -> list[int]:
    last = max((line for line, at in coded.items() if at[0] in variable.scope), default=0)
    change = re.compile(_CHANGE.format(re.escape(variable.name)))
    lines = range(variable.line, last + 1)
    return [line for line in lines if change.search(source.line(line).partition("//")[0])]


def _position_beside(line: int, source: SourceFile, coded: Mapping[int, list[int]]) -> int | None:
    """An instruction that a thread runs if and only if it would have run this line."""
    if not _PLAIN_STATEMENT.fullmatch(source.line(line)):
        return None
    if not source.line(line - 1).partition("//")[0].rstrip().endswith((";", "{", "}")):
        return None
    for step in (1, -1):
        near = line + step
        while near not in coded and _PLAIN_STATEMENT.fullmatch(source.line(near)):
            near += step
        if near in coded and _PLAIN_STATEMENT.fullmatch(source.line(near)):
            return coded[near][0 if step > 0 else -1]
    return None
