"""Prepares a -G build for the simulator: each local variable gets bounds and a name of its own."""

from collections.abc import Mapping
from dataclasses import replace

from workbench.core.datatypes import CType, Struct, element_and_shape
from workbench.core.sources import SourceFile
from workbench.ptx.debug_info import DebugInfo
from workbench.ptx.dwarf import debug_sections
from workbench.ptx.mangling import stable_symbol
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

_FRAME_POINTERS = ("%SP", "%SPL")
# Reading more debug information than this takes seconds; the frames then stay whole.
_MOST_DEBUG_BYTES = 200_000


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
