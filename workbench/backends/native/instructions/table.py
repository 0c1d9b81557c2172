"""Finds an instruction's definition."""

from workbench.backends.interpreter.decoding import Unsupported
from workbench.backends.native.emitting import Emitter
from workbench.backends.native.instructions import (
    atomics,
    bits,
    collectives,
    comparisons,
    conversions,
    floats,
    integers,
    library,
    movement,
)

ANY_TYPE = (
    atomics.DEFINITIONS
    | bits.DEFINITIONS
    | collectives.DEFINITIONS
    | comparisons.DEFINITIONS
    | conversions.DEFINITIONS
    | library.DEFINITIONS
    | movement.DEFINITIONS
)


def emit(emitter: Emitter) -> None:
    arithmetic = floats.DEFINITIONS if emitter.decoder.is_float else integers.DEFINITIONS
    opcode = emitter.instruction.opcode
    if definition := ANY_TYPE.get(opcode) or arithmetic.get(opcode):
        definition(emitter)
    if not definition or emitter.decoder.untaken:
        raise Unsupported(f"the PTX instruction {emitter.instruction.form}")
