"""The operators in an expression's tokens."""

from collections.abc import Collection, Sequence
from itertools import islice, pairwise

from workbench.cpp.tokens import Token, after_group, inside, outer, text_at

ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=")
_COMPOUND = {*ASSIGNMENTS, "<=", ">=", "==", "!=", "&&", "||", "++", "--", ">>"}


def with_whole_operators(tokens: Sequence[Token]) -> list[Token]:
    """The lexer gives `<=` as two tokens, since a `>` may close a template's arguments."""
    joined: list[Token] = []
    for token in tokens:
        if joined and joined[-1].end == token.start and joined[-1].text + token.text in _COMPOUND:
            joined[-1] = joined[-1]._replace(text=joined[-1].text + token.text)
        else:
            joined.append(token)
    return joined


def cut_at(
    tokens: Sequence[Token], operators: Collection[str], most: int | None = None
) -> list[Sequence[Token]]:
    """The parts between those of the operators that are outside all brackets."""
    cuts = islice((at for at in outer(tokens) if tokens[at].text in operators), most)
    return [tokens[cut + 1 : end] for cut, end in pairwise([-1, *cuts, len(tokens)])]


def without_brackets(tokens: Sequence[Token]) -> Sequence[Token]:
    while text_at(tokens, 0) == "(" and after_group(tokens, 0) == len(tokens):
        tokens = inside(tokens, 0)
    return tokens


def is_unary(tokens: Sequence[Token], at: int) -> bool:
    """Whether a `*` or an `&` has no operand on its left. A cast to a pointer is none."""
    if not at or tokens[at - 1].text in ("return", "else"):
        return True
    if tokens[at - 1].text == ")":
        return text_at(tokens, at - 2) == "*"
    return tokens[at - 1].kind == "symbol" and tokens[at - 1].text not in ("]", "++", "--")


def subscripts_at(tokens: Sequence[Token], at: int) -> tuple[list[Sequence[Token]], int]:
    """The indices of `[i][j]` if that starts here, and the position after them."""
    indices = []
    while text_at(tokens, at) == "[":
        indices.append(inside(tokens, at))
        at = after_group(tokens, at)
    return indices, at
