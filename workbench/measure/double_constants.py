"""Finds the constants that have made a line of floats compute in double."""

import re

from workbench.analysis.timing.blame import Blame
from workbench.analysis.timing.estimates import Estimate, Limiter
from workbench.core.sources import SourceFile
from workbench.cpp.tokens import lex, names_in

_LITERAL = re.compile(r"(\d*\.\d*|\d+(?=[eE]))([eE][+-]?\d+)?")
_OF_MATH_H = re.compile(r"M_(E|PI(_[24])?|[12]_PI|2_SQRTPI|SQRT(1_)?2|LN(2|10)|LOG(2|10)E)")
_TYPES = {"double", "double2", "double3", "double4"}
# A line that starts so can give a type or a constant to every function.
_SHARED_DECLARATION = re.compile(r"\s*(typedef|using|#\s*define)\b|(const|static|__constant__)")


def accidental_doubles(blame: Blame) -> list[str]:
    """The line's double constants, if nothing else can have made it double."""
    estimate, at = blame.estimate, blame.location
    in_double = (one.location for one in estimate.charges if one.limiter is Limiter.DOUBLE)
    if not (at and at in in_double and (source := estimate.sources.get(at.path))):
        return []
    if _asks_for_doubles(estimate, source, at.line):
        return []
    macros = {
        words[2].text
        for words in lex(source.text).directives
        if len(words) > 3 and words[1].text == "define"
        if any(_LITERAL.fullmatch(word.text) for word in words[3:])
    }
    texts = dict.fromkeys(token.text for token in lex(source.line(at.line)).tokens)
    is_literal = (text for text in texts if text != "." and _LITERAL.fullmatch(text))
    return [*is_literal, *(text for text in texts if text in macros or _OF_MATH_H.fullmatch(text))]


def _asks_for_doubles(estimate: Estimate, source: SourceFile, line: int) -> bool:
    """Whether the line's function can see the type. One that is not C++ is taken to."""
    above = source.lines[:line]
    starts = [k for k, text in enumerate(above) if re.search("__global__|__device__", text)]
    if not starts:
        return True
    shared = filter(_SHARED_DECLARATION.match, above)
    texts = [estimate.name, *estimate.macros, *shared, *above[starts[-1] :]]
    is_helper = "__global__" not in above[starts[-1]]  # A template takes its caller's types.
    texts += [source.text] if is_helper else []
    return any(not _TYPES.isdisjoint(names_in(lex(text).tokens)) for text in texts)
