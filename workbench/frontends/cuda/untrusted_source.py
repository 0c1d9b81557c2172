"""Keeps an untrusted source from reading files, which NVRTC has no option for.

Allowed headers are included ahead of the source, where its macros cannot affect them, and their
directives are removed, as is whatever in a comment looks like one. What is left may then hold no
include at all. That check does not rely on knowing where comments and strings end, since NVRTC
might disagree.
"""

import re
from collections.abc import Iterable
from typing import NoReturn

from workbench.core.errors import CompileError, Diagnostic
from workbench.core.sources import SourceFile
from workbench.cpp.tokens import Token, lex, names_in, text_at
from workbench.frontends.cuda.includes import STAND_IN_OF, Include, ResolvedFile, is_needless
from workbench.toolkit.nvrtc import MAIN_PATH

MAX_UNTRUSTED_BYTES = 64 << 10

_LIBRARY_HEADERS = re.compile(
    r"(cuda_fp16|cuda_bf16|math_constants|mma|cuda_pipeline)\.h"
    r"|cooperative_groups(/reduce|/scan|/memcpy_async)?\.h"
    r"|cub/(block/block_(reduce|scan|load|store|exchange)|warp/warp_(reduce|scan))\.cuh"
    r"|cuda/(atomic|barrier|pipeline|std/(array|cmath|cstdint|limits|type_traits|utility))"
)
_HEADER_RULE = (
    "An answer compiles alone. It may include C's and C++'s usual headers, <cuda_fp16.h>, "
    "<cuda_bf16.h>, <mma.h>, <cuda_pipeline.h>, <cooperative_groups.h> and CUB's block and warp "
    "headers. Paste any code of your own into the answer."
)
_BLANK = r"[^!-~\n]*"
_DIRECTIVE = re.compile(
    rf"(?:^|\*/){_BLANK}(?:#|%:){_BLANK}(?:/\*|include|import|embed|line\b|\d+{_BLANK}\")",
    re.MULTILINE,
)
_FILE_TESTS = ("has_include", "has_embed")
_FILE_TEST = re.compile("|".join(_FILE_TESTS), re.IGNORECASE)
# Compilers differ on whether spaces may follow the backslash.
_SPLICES = (re.compile(r"\\\n"), re.compile(rf"\\{_BLANK}\n"))


def resolve_untrusted(main: SourceFile) -> tuple[ResolvedFile, tuple[str, ...]]:
    """The source with its includes taken out, and the headers to put ahead of it."""
    if len(main.text) > MAX_UNTRUSTED_BYTES:
        raise CompileError(
            f"The answer is larger than {MAX_UNTRUSTED_BYTES >> 10} KiB, which is the limit. "
            "Leave out everything but the kernel and what it calls."
        )
    file, headers = ResolvedFile(MAIN_PATH, main, lex(main.text)), []
    for tokens in file.lexed.directives:
        if text_at(tokens, 1) != "include" or not tokens[2:]:
            continue
        written, name = file.header_in(tokens)
        header = name or ""
        if _LIBRARY_HEADERS.fullmatch(header):
            headers.append(header)
        elif stand_in := STAND_IN_OF.get(header):
            headers.append(stand_in)
        elif not is_needless(header) or ".." in header:
            line = main.position(tokens[0].start)[0]
            _refuse(main, line, f"{written[:80]} is not an allowed header")
        file.includes.append(Include(tokens, header, ""))
    return file, tuple(headers)


def with_harmless_comments(text: str, comments: Iterable[Token]) -> str:
    """Blanks what could start a directive or `__has_include`, in case NVRTC takes it as code."""
    characters = list(text)
    for comment in comments:
        characters[comment.start : comment.end] = re.sub(
            "[#%_]", " ", text[comment.start : comment.end]
        )
    return "".join(characters)


def require_no_files(text: str, source: SourceFile, has_headers: bool) -> None:
    """`text` is exactly what NVRTC will be given for `source`."""
    for splice in _SPLICES:
        joined = _joined(text, splice)
        if found := _DIRECTIVE.search(joined) or _FILE_TEST.search(joined):
            line = joined.count("\n", 0, found.start()) + 1
            _refuse(source, line, "this could name a file")
        tokens = lex(joined).tokens
        marks = (
            joined[token.start : token.start + 4] for token in tokens if token.kind == "symbol"
        )
        # Token pasting, in its own macros or a header's, could build `__has_include` from parts.
        if has_headers or any(mark.startswith(("##", "%:%:")) for mark in marks):
            for start in filter(None, (_first_piece(word, tokens) for word in _FILE_TESTS)):
                line = joined.count("\n", 0, start.start) + 1
                _refuse(source, line, f"`{start.text}` cannot be a name here; choose another")


def _first_piece(word: str, tokens: list[Token]) -> Token | None:
    """A name that ends with the start of `word`, if other names can spell the rest of it."""
    names = {name.casefold() for name in names_in(tokens)}
    cuts = [len(word)]
    for cut in reversed(range(1, len(word))):
        if any(word[cut:later] in names for later in cuts):
            cuts.append(cut)
    starts = tuple(word[:cut] for cut in cuts)
    return next(
        (t for t in tokens if t.kind == "name" and t.text.casefold().endswith(starts)), None
    )


def _joined(text: str, splice: re.Pattern[str]) -> str:
    """Joins continued lines, and adds empty ones so that later lines keep their numbers."""
    lines, pending = [], []
    for line in text.split("\n"):
        pending.append(cut := splice.sub("", f"{line}\n"))
        if cut.endswith("\n"):
            lines.append("".join(pending) + "\n" * (len(pending) - 1))
            pending = []
    return "".join(lines + pending)


def _refuse(source: SourceFile, line: int, message: str) -> NoReturn:
    found = Diagnostic("error", message, source.name, line, None, source.line(line), _HEADER_RULE)
    raise CompileError(str(found), [found])
