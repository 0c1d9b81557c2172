"""Prepares a -G build for the simulator: each local variable and row gets bounds of its own."""

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from functools import cache, partial

from workbench.backends.interpreter.row_bounds import SubscriptedAccess
from workbench.core.accesses import Extent, Place
from workbench.core.datatypes import CType, Struct, element_and_shape
from workbench.core.dialects import Language
from workbench.core.sources import SourceFile
from workbench.cpp.subscripts import subscripted_arrays
from workbench.ptx.code import DeviceCode
from workbench.ptx.debug_info import DebugInfo
from workbench.ptx.dwarf import debug_sections
from workbench.ptx.mangling import stable_symbol, variable_name
from workbench.ptx.parser import parse
from workbench.ptx.program import (
    Address,
    Function,
    Instruction,
    Literal,
    Name,
    Program,
    PtxVariable,
)
from workbench.ptx.subscripts import DeclaredArray, SubscriptFinder, Subscripts

_FRAME_POINTERS = ("%SP", "%SPL")
# Reading more debug information than this takes seconds; the frames then stay whole.
_MOST_DEBUG_BYTES = 200_000


def unoptimised_program(code: DeviceCode, language: Language) -> Program:
    program = parse_unoptimised(code.unoptimised_ptx(), code.sources)
    # A template's instance is alone in its code, and its arguments may be extents.
    kernel = code.signatures[0].name if len(code.signatures) == 1 else ""
    _bound_rows(program, code.sources, lambda at: language.extents_of(at, kernel))
    return program


def parse_unoptimised(ptx: str, sources: Mapping[str, SourceFile]) -> Program:
    program = parse(ptx, sources)
    framed = [found for found in program.functions.values() if "%SP" in found.registers]
    sections = debug_sections(ptx) if framed else {}
    if 0 < len(sections.get("info", b"")) <= _MOST_DEBUG_BYTES:
        info = DebugInfo(sections)
        for function in framed:
            _split_frame(function, info.local_variables(stable_symbol(function.name)))
    return program


def own_array_name(label: str, offset: int) -> str:
    """The PTX variable that is made for a local variable at this offset in its frame."""
    return f"{label} at {offset}"


def _bound_rows(
    program: Program,
    sources: Mapping[str, SourceFile],
    extents_of: Callable[[Place], tuple[int, ...]],
) -> None:
    """Has each access to `a[i][j]` check its inner indices."""
    if not (lines := subscripted_arrays(sources)):
        return
    for function in program.functions.values():
        if lines.keys().isdisjoint(at for found in function.instructions for at in found.locations):
            continue
        variables = program.variables | {found.name: found for found in function.variables}
        array_named = cache(partial(_declared_array, variables, extents_of))
        found = SubscriptFinder(function, lines, array_named).find()
        function.instructions = [
            _with_subscripts(at, found[at]) if at in found else at for at in function.instructions
        ]


def _declared_array(
    variables: Mapping[str, PtxVariable],
    extents_of: Callable[[Place], tuple[int, ...]],
    symbol: str,
) -> DeclaredArray | None:
    if not (variable := variables.get(symbol)) or not variable.size:
        return None
    if variable.space == "local":
        return DeclaredArray(variable.label, variable.size, variable.shape)
    whole = Extent(variable_name(symbol), variable.space, variable.size, symbol=symbol)
    return DeclaredArray(whole.name, whole.size, extents_of(whole.place(0, 1, 1)))


def _with_subscripts(instruction: Instruction, subscripts: Subscripts) -> SubscriptedAccess:
    own = {found.name: getattr(instruction, found.name) for found in fields(Instruction)}
    return SubscriptedAccess(**own, subscripts=subscripts)


def _split_frame(function: Function, declared: list[tuple[int, str, CType]]) -> None:
    arrays = {}
    for offset, label, ctype in declared:
        element, shape = element_and_shape(ctype)
        # Variables of an inlined function or another scope may share a place.
        is_alone = sum(other == offset for other, _, _ in declared) == 1
        if label and ctype.size and is_alone:
            name = own_array_name(label, offset)
            arrays[offset] = PtxVariable(
                name,
                "local",
                ctype.size,
                1,
                label=label,
                element_size=element.size,
                element_name=element.name if isinstance(element, Struct) else "",
                shape=shape,
            )
    function.variables += arrays.values()

    def moved(offset: int) -> Name | None:
        for start, array in arrays.items():
            if start <= offset < start + array.size:
                return Name(array.name, offset=offset - start)
        return None

    def redirected(instruction: Instruction) -> Instruction:
        match instruction.opcode, instruction.operands:
            case "add", (result, Name(text=base), Literal(value=offset)) if base in _FRAME_POINTERS:
                if array := moved(int(offset)):
                    return replace(instruction, operands=(result, array, Literal(0)))
        operands = list(instruction.operands)
        for position, operand in enumerate(operands):
            match operand:
                case Address(base=Name(text=base, offset=offset)) if base in _FRAME_POINTERS:
                    operands[position] = Address(moved(offset) or operand.base)
        return replace(instruction, operands=tuple(operands))

    function.instructions = list(map(redirected, function.instructions))
