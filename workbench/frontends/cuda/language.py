"""What findings need from CUDA C++ source, since PTX has only bytes and numbered registers."""

from collections.abc import Mapping
from functools import lru_cache, partial

from workbench.core.accesses import Place
from workbench.core.datatypes import VOID, element_and_shape
from workbench.core.defects import UnsetVariable
from workbench.core.dialects import Language
from workbench.core.races import MARKING_COMMENT
from workbench.core.sources import Location, SourceFile
from workbench.cpp.arrays import shared_layout
from workbench.cpp.outlines import outline_at
from workbench.cpp.tokens import lex, names_in
from workbench.cpp.variables import ENUMERATOR, variables
from workbench.ptx.code import DeviceCode
from workbench.ptx.mangling import enclosing_function, stable_symbol, variable_name


def cuda_language(code: DeviceCode) -> Language:
    return Language(
        extents_of=partial(_extents, code),
        unset_variable=partial(_unset_variable, code.sources),
        outline_at=outline_at,
        marked_lines=_marked_lines,
    )


@lru_cache(16)
def _marked_lines(source: SourceFile) -> frozenset[int]:
    marks = (found for found in lex(source.text).comments if MARKING_COMMENT.match(found.text))
    return frozenset(source.position(mark.start)[0] for mark in marks)


def _extents(code: DeviceCode, at: Place, kernel: str) -> tuple[int, ...]:
    if at.space == "shared":
        return _shared_extents(code, at.symbol, at.array_bytes, kernel)
    symbol = stable_symbol(at.symbol)
    found = (v.type for v in code.variables if (v.symbol, v.type.size) == (symbol, at.array_bytes))
    return element_and_shape(next(found, VOID))[1]


# The findings of a launch ask about the same few arrays many times.
@lru_cache(16)
def _shared_extents(code: DeviceCode, symbol: str, size: int, kernel: str) -> tuple[int, ...]:
    texts = [source.text for source in code.sources.values()]
    name, owner = variable_name(symbol), enclosing_function(symbol)
    return shared_layout(texts, name, size, owner=owner, kernel=kernel, macros=code.macros)[1]


def _unset_variable(sources: Mapping[str, SourceFile], location: Location) -> UnsetVariable:
    """Names the variable, if just one on the line was declared without an initialiser."""
    source = sources[location.path]
    tokens = lex("\n".join(source.lines[: location.line])).code
    latest = {found.name.text: found for found in variables(tokens)}
    used = [
        found.name
        for found in map(latest.get, names_in(lex(source.line(location.line)).code))
        if found and not found.suffix and found.specifiers != ENUMERATOR
        if "__shared__" not in found.specifiers
    ]
    if len(used) != 1:
        return UnsetVariable()
    return UnsetVariable(used[0].text, Location(location.path, source.position(used[0].start)[0]))
