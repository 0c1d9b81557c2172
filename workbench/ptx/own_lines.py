"""Tells the instructions that are a line's own from the compiler's work around them, under -G."""

import re
from collections.abc import Iterator, Mapping

from workbench.core.sources import Location, SourceFile
from workbench.ptx.dataflow import jump_targets
from workbench.ptx.program import Function, Instruction

_JUMP_STATEMENT = re.compile(r"\b(break|continue|return|goto)\b")
_JOINING = ("mov", "st.param", "ret")
_ONLY_BRACES = re.compile(r"[\s{};]*(//.*)?")


def own_lines(
    function: Function, body: int, sources: Mapping[str, SourceFile]
) -> Iterator[tuple[Instruction, Location]]:
    """Those from position `body` on."""
    jumped_to = {at for found in function.instructions for at in jump_targets(function, found)}
    previous, is_joining = None, False
    for position, found in enumerate(function.instructions):
        location = next((at for at in found.locations if at.path in sources), None)
        is_jump = found.opcode == "bra" and found.predicate is None
        # The moves or the return where paths join have no line, and get that of one of the paths.
        is_joining |= position in jumped_to
        is_joining &= location == previous and (is_jump or found.form.startswith(_JOINING))
        previous = location
        if position >= body and location and not (location.is_approximate or is_joining):
            text = sources[location.path].line(location.line)
            if not (_ONLY_BRACES.fullmatch(text) or (is_jump and not _JUMP_STATEMENT.search(text))):
                yield found, location
