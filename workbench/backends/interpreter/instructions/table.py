"""Finds an instruction's definition."""

from workbench.backends.interpreter.decoding import Decoder, Step, Unsupported
from workbench.backends.interpreter.instructions import (
    atomics,
    bits,
    collectives,
    comparisons,
    conversions,
    floats,
    integers,
    movement,
)

_ANY_TYPE = (
    atomics.DEFINITIONS
    | bits.DEFINITIONS
    | collectives.DEFINITIONS
    | comparisons.DEFINITIONS
    | conversions.DEFINITIONS
    | movement.DEFINITIONS
)


def decode(decoder: Decoder) -> Step:
    arithmetic = floats.DEFINITIONS if decoder.is_float else integers.DEFINITIONS
    opcode = decoder.instruction.opcode
    definition = _ANY_TYPE.get(opcode) or arithmetic.get(opcode)
    if definition is None:
        raise Unsupported
    step = definition(decoder)
    if decoder.untaken:
        raise Unsupported
    return step
