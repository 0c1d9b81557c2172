"""Finds where a source starts a running maximum at a value that is not the lowest."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from workbench.core.sources import SourceFile
from workbench.cpp.declarations import split
from workbench.cpp.tokens import Token, lex

# The patterns match tokens that are joined by spaces.
_LEAST_POSITIVE = r"FLT_MIN|DBL_MIN|numeric_limits < (?:float|double|[A-Z]\w*|\w+_t) > :: min \( \)"
_ZERO = r"0(?:\.0*)?[fF]?"
_START = re.compile(
    r" (?P<name>\w+) (?:\[ [^=;]* \] )?[={] (?:[^;=]*? : )?(?:- )?(?::: |cuda :: |std :: )*"
    rf"(?P<value>{_LEAST_POSITIVE}|{_ZERO})(?= [;,}}])"
)
_MENTION = re.compile(rf" (?P<value>{_LEAST_POSITIVE})(?= )")
# The calls, `if`s and `?:`s that give the variable OWN the larger of itself and another value.
_RAISINGS = (
    r" OWN = (?:\w+ :: )*(?:f?maxf?|MAX|__hmax) \( (?:OWN , |[^;]*? , OWN \) )",
    r" atomicMax \( (?:& )?OWN , ",
    r" [(&] ([^;]+? )> (?:= )?OWN [)&|][^}]*? OWN = \1;",
    r" [(&] OWN < (?:= )?([^;]+? )[)&|][^}]*? OWN = \1;",
    r" OWN = (?:\( )?(?:[^;]+? > (?:= )?OWN |OWN < [^;]+? )(?:\) )?\? [^;]+? : OWN ;",
    r" OWN = (?:\( )?(?:OWN > [^;]+? |[^;]+? < (?:= )?OWN )(?:\) )?\? OWN : ",
)


@dataclass(frozen=True)
class MaximumStart:
    """`value` is as the source spells it, and "0" for any zero."""

    source: SourceFile
    line: int
    value: str


def maximum_starts(source: SourceFile, used_lines: Collection[int]) -> Iterator[MaximumStart]:
    """Variables that are then raised to a maximum, in the declarations that have a used line."""
    for tokens in _used_declarations(source, used_lines):
        text = _joined(tokens)
        for match in _START.finditer(text):
            if _is_raised(match["name"], text[match.end() :]):
                yield _start(source, tokens, match)


def least_positives(source: SourceFile, used_lines: Collection[int]) -> Iterator[MaximumStart]:
    """Every FLT_MIN and its like in those declarations, or else in the whole source."""
    for parts in (_used_declarations(source, used_lines), [lex(source.text).tokens]):
        found = [(part, match) for part in parts for match in _MENTION.finditer(_joined(part))]
        if found:
            yield from (_start(source, *pair) for pair in found)
            return


def _used_declarations(source: SourceFile, lines: Collection[int]) -> Iterator[Sequence[Token]]:
    for declaration in split(lex(source.text).code):
        tokens = declaration.tokens
        first, last = (source.position(token.start)[0] for token in (tokens[0], tokens[-1]))
        if any(first <= line <= last for line in lines):
            yield tokens


def _joined(tokens: Sequence[Token]) -> str:
    return "".join(" " if token.kind == "string" else f" {token.text}" for token in tokens) + " "


def _is_raised(name: str, text: str) -> bool:
    own = rf"{name} (?:\[ [^=;]*? \] )?"
    return any(re.search(form.replace("OWN ", own), text) for form in _RAISINGS)


def _start(source: SourceFile, tokens: Sequence[Token], match: re.Match[str]) -> MaximumStart:
    token = tokens[match.string.count(" ", 0, match.start("value")) - 1]
    value = "0" if match["value"].startswith("0") else match["value"].replace(" ", "")
    return MaximumStart(source, source.position(token.start)[0], value)
