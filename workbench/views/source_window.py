"""The lines of a source that are shown around the current one."""

from functools import lru_cache
from typing import NamedTuple

from workbench.core.sources import SourceFile
from workbench.cpp.tokens import lex

MOST_LINES = 20
_MARGIN = 2
_LONGEST_LINE = 400


class ListedLine(NamedTuple):
    """Each of the `runs` is some text, and whether that is a comment."""

    number: int
    runs: list[tuple[str, bool]]


@lru_cache(maxsize=8)
def listed_lines(source: SourceFile, is_cpp: bool) -> list[ListedLine]:
    """Without the blank lines at either end, such as the one that stands for a cell's magic."""
    text, lines, done = source.text, [ListedLine(1, [])], 0
    runs = []
    for comment in lex(text).comments if is_cpp else ():  # In Python, // divides.
        runs += [(text[done : comment.start], False), (comment.text, True)]
        done = comment.end
    for run, is_comment in [*runs, (text[done:], False)]:
        for k, part in enumerate(run.split("\n")):
            if k:
                lines.append(ListedLine(len(lines) + 1, []))
            if part:
                shown = part if len(part) <= _LONGEST_LINE else f"{part[:_LONGEST_LINE]}..."
                lines[-1].runs.append((shown, is_comment))
    filled = [line.number for line in lines if source.line(line.number).strip()]
    return lines[filled[0] - 1 : filled[-1]] if filled else lines


class SourceWindow:
    """It stays still until the current line nears its edge, so a loop is stepped in place."""

    def __init__(self) -> None:
        self._tops: dict[SourceFile, int] = {}

    def around(self, source: SourceFile, is_cpp: bool, line: int) -> list[ListedLine]:
        lines = listed_lines(source, is_cpp)
        at, top = line - lines[0].number, self._tops.get(source)
        if top is None or not top <= at < top + MOST_LINES:
            top = at - MOST_LINES // 2
        top = min(max(top, at + _MARGIN + 1 - MOST_LINES), at - _MARGIN)
        top = self._tops[source] = max(0, min(top, len(lines) - MOST_LINES))
        return lines[top : top + MOST_LINES]
