"""Finds the lines on which an array is indexed in several dimensions, and in no other way.

Compiled, `s[r][c]` and `(&s[r][0])[c]` are alike, and only the first must stay in its row. So a
line that may make a pointer into an array is left out altogether.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from workbench.core.sources import Location, SourceFile
from workbench.cpp.operators import is_unary, subscripts_at, with_whole_operators
from workbench.cpp.preprocessor import macro_body
from workbench.cpp.tokens import Lexed, Token, lex, spelled, text_at

_TWO_SUBSCRIPTS = re.compile(r"\]\s*\[")
_MOST_EXPANSIONS = 32


class Subscripted(NamedTuple):
    """How a line uses one array: with `rank` indices, and so many times with 0 for the first."""

    rank: int
    in_first_row: int


def subscripted_arrays(sources: Mapping[str, SourceFile]) -> dict[Location, dict[str, Subscripted]]:
    if not any(_TWO_SUBSCRIPTS.search(source.text) for source in sources.values()):
        return {}
    files = {path: lex(source.text) for path, source in sources.items()}
    macros, found = _macros(files.values()), {}
    for path, file in files.items():
        for line, tokens in _by_line(sources[path].text, file.code).items():
            code = with_whole_operators(_without_heading(tokens))
            if arrays := _arrays_in(_with_macros(code, macros)):
                found[Location(path, line)] = arrays
    return found


def _by_line(text: str, tokens: Iterable[Token]) -> dict[int, list[Token]]:
    lines, line, position = defaultdict(list), 1, 0
    for token in tokens:
        line, position = line + text.count("\n", position, token.start), token.start
        lines[line].append(token)
    return lines


def _without_heading(tokens: list[Token]) -> list[Token]:
    """A parameter such as `float (*rows)[8]` makes no pointer."""
    words = [token.text for token in tokens]
    opening = words.index("{") if "{" in words else 0
    return tokens[opening:] if {"__device__", "__global__"} & set(words[:opening]) else tokens


def _macros(files: Iterable[Lexed]) -> dict[str, list[Token]]:
    """Those that may index or make a pointer. A name has the bodies of all its definitions."""
    bodies: dict[str, list[Token]] = defaultdict(list)
    for directive in (found for file in files for found in file.directives):
        if (body := macro_body(directive)) and any(token.kind != "number" for token in body):
            bodies[directive[2].text] += [Token("symbol", ";", 0), *with_whole_operators(body)]
    return bodies


def _with_macros(tokens: list[Token], macros: Mapping[str, list[Token]]) -> list[Token]:
    """Each body follows the line, with no arguments put in. Empty if there are too many."""
    used = set()
    for token in tokens:
        if token.text in macros and token.text not in used:
            used.add(token.text)
            tokens += macros[token.text]
    return tokens if len(used) <= _MOST_EXPANSIONS else []


def _arrays_in(tokens: Sequence[Token]) -> dict[str, Subscripted]:
    uses = defaultdict(list)
    for at, token in enumerate(tokens):
        if _may_make_pointer(tokens, at):
            return {}
        if token.kind == "name":
            uses[token.text].append(subscripts_at(tokens, at + 1)[0])
    arrays = {}
    for name, own in uses.items():
        if (rank := max(map(len, own))) > 1:
            if any(len(indices) < rank for indices in own):
                return {}
            arrays[name] = Subscripted(rank, sum(spelled(first) == "0" for first, *_ in own))
    return arrays


def _may_make_pointer(tokens: Sequence[Token], at: int) -> bool:
    text, following = tokens[at].text, text_at(tokens, at + 1)
    if text == "&" and is_unary(tokens, at):  # An atomic uses just the one element.
        return not text_at(tokens, at - 2).startswith("atomic")
    if text == "]":  # The array in `points[i].v[j]` is not a row.
        return following in (".", "->") and text_at(tokens, at + 3) == "["
    if text == "*":  # A cast to a pointer, or the value at an address that is worked out.
        return following in (")", ">") or (following == "(" and is_unary(tokens, at))
    return (text, following) == (")", "[")
