"""One-line mistakes in a kernel's source, by kind, and the lines that use each one's result."""

import re
from collections.abc import Iterator
from typing import NamedTuple

KINDS = ("index", "loop", "condition", "arithmetic")

_INTEGER = r"(?:int|unsigned|size_t|long long)"
_NAME = r"(?<![\w.])[A-Za-z_]\w*(?![\w(.\[])"
_DEFINITION = re.compile(rf"(?:{_INTEGER}|\w\*) (\w+) = ([^;]*);")
_SUBSCRIPT = re.compile(r"\[((?:[^\[\]]|\[[^\[\]]*\])*)\]")
_SHUFFLE_LANE = re.compile(r"__shfl\w*\([^,]*,[^,]*, ([^;,)]*)")
_LOOP = re.compile(r"for \([^;=]*= ([^;]*);([^;]*);([^)]*)\)")
_CONDITION = re.compile(r"\bif \((?:[^()]|\([^()]*\))*\)|(?<== )[^=?;]*\?")
_DECLARATION = re.compile(r"__shared__|__global__|__device__|constexpr|^\s*(//|#)|^\s*\w+ \w+\[")
_ASSIGNED = re.compile(
    r"(\w+)(?:\.\w+|\[(?:[^\[\]]|\[[^\[\]]*\])*\])* (?:[-+*/|^]|<<|>>)?= |atomic\w+\(&?(\w+)"
)
_REPLACEMENTS = {
    "index": (
        *((r" \+ ", " - "), (" - ", " + "), (r" \* ", " + "), (" / ", " % "), (" % ", " / ")),
        *((r"\.x\b", ".y"), (r"\.y\b", ".x"), ("blockDim", "gridDim"), ("blockIdx", "threadIdx")),
    ),
    "condition": (
        *((" < ", " <= "), (" <= ", " < "), (" > ", " >= "), (" >= ", " > "), (" < ", " > ")),
        *((" > ", " < "), (" == ", " != "), (" && ", " || "), (r" \|\| ", " && ")),
    ),
    "arithmetic": (
        *((r" \+ ", " - "), (" - ", " + "), (r" \* ", " / "), (" / ", " * "), (r" \+= ", " -= ")),
        *((r" \+= ", " = "), (r"\b(\d+\.\d*f)", r"(\1 + 0.5f)"), ("fmaxf", "fminf"), ("sqrtf", "")),
    ),
}


class Mutation(NamedTuple):
    kind: str
    line: int
    text: str

    def applied_to(self, source: str) -> str:
        lines = source.split("\n")
        return "\n".join([*lines[: self.line - 1], self.text, *lines[self.line :]])


def mutations(source: str) -> Iterator[Mutation]:
    """An index is a subscript, a shuffle's lane, or the value of a variable that goes into one."""
    lines, indexing = source.split("\n"), _index_names(source)
    for number, line in enumerate(lines, 1):
        if _DECLARATION.search(line):
            continue
        code = line.partition("//")[0]
        loops = list(_LOOP.finditer(code))
        indices = [m.span(1) for find in (_SUBSCRIPT, _SHUFFLE_LANE) for m in find.finditer(code)]
        if not loops:
            indices += [m.span(2) for m in _DEFINITION.finditer(code) if m[1] in indexing]
        conditions = [found.span() for found in _CONDITION.finditer(code)]
        others = [*indices, *conditions, *(found.span() for found in loops)]
        defined = [] if loops else [found[1] for found in _DEFINITION.finditer(code)]
        integers = [name for name in _integers_before(lines, number) if name not in defined]
        edits = {
            "index": _index_edits(code, indices, integers),
            "loop": (edit for found in loops for edit in _loop_edits(code, found)),
            "condition": _replaced(code, "condition", conditions, inside=True),
            "arithmetic": _replaced(code, "arithmetic", others, inside=False),
        }
        for kind, texts in edits.items():
            yield from (Mutation(kind, number, text) for text in dict.fromkeys(texts))


def _index_names(source: str) -> set[str]:
    used = " ".join([*_SUBSCRIPT.findall(source), *_SHUFFLE_LANE.findall(source)])
    names = {*re.findall(_NAME, used), *re.findall(r"(\w+)\[", source)}
    for name, value in reversed(_DEFINITION.findall(source)):
        if name in names:
            names.update(re.findall(_NAME, value))
    return names


def _function_start(lines: list[str], number: int) -> int:
    return max((k for k in range(number) if lines[k].startswith(("__g", "__d"))), default=0)


def _integers_before(lines: list[str], number: int) -> list[str]:
    text = "\n".join(lines[_function_start(lines, number) : number])
    return list(dict.fromkeys(re.findall(rf"\b{_INTEGER} (\w+)[,) ]", text)))


def _replaced(code: str, kind: str, spans: list[tuple[int, int]], inside: bool) -> Iterator[str]:
    for pattern, replacement in _REPLACEMENTS[kind]:
        for found in re.finditer(pattern, code):
            if any(start <= found.start() < end for start, end in spans) == inside:
                yield code[: found.start()] + found.expand(replacement) + code[found.end() :]


def _index_edits(code: str, spans: list[tuple[int, int]], integers: list[str]) -> Iterator[str]:
    yield from _replaced(code, "index", spans, inside=True)
    for start, end in spans:
        for step in ("+", "-"):
            yield f"{code[:end]} {step} 1{code[end:]}"
        for found in re.compile(_NAME).finditer(code, start, end):
            if found[0] in integers:
                for other in (name for name in integers if name != found[0]):
                    yield code[: found.start()] + other + code[found.end() :]
    for found in re.finditer(r"\[([^\[\]]*)\]\[([^\[\]]*)\]", code):
        yield f"{code[: found.start()]}[{found[2]}][{found[1]}]{code[found.end() :]}"


def _loop_edits(code: str, loop: re.Match[str]) -> Iterator[str]:
    for part, suffix in ((1, " + 1"), (2, " - 1"), (2, " + 1")):
        yield code[: loop.end(part)] + suffix + code[loop.end(part) :]
    doubled = re.sub(r"\+\+(\w+)", r"\1 += 1", loop[3]).replace("= ", "= 2 * ")
    yield code[: loop.start(3)] + doubled + code[loop.end(3) :]


def statement_of(source: str, line: int) -> range:
    """The lines of the statement that this one is part of."""
    lines = [text.partition("//")[0].rstrip() for text in source.split("\n")]
    ends = [k for k, text in enumerate(lines, 1) if not text or text.endswith((";", "{", "}"))]
    return range(
        max((k for k in ends if k < line), default=0) + 1, min(k for k in ends if k >= line) + 1
    )


def uses_result(source: str, line: int, other: int) -> bool:
    """Whether the `other` line names what this one assigns, or calls the function that it ends."""
    lines = source.split("\n")
    own, theirs = (" ".join(lines[k - 1] for k in statement_of(source, at)) for at in (line, other))
    if "return " in own and (name := re.search(r"(\w+)\(", lines[_function_start(lines, line)])):
        return f"{name[1]}(" in theirs
    results = {name for pair in _ASSIGNED.findall(own) for name in pair if name}
    is_in_reach = _function_start(lines, line) == _function_start(lines, other)
    return is_in_reach and not results.isdisjoint(re.findall(r"\w+", theirs))
