"""Which kernel a recorded launch ran, for the checks that read its code."""

import re
from dataclasses import dataclass, field

from workbench.core.buffers import Packed
from workbench.ptx.atomics import AtomicLine, order_sensitive_atomics
from workbench.ptx.code import DeviceCode
from workbench.ptx.isa import effects, float_count
from workbench.ptx.program import Function, Instruction

_APPROXIMATE = frozenset({"rcp", "sqrt", "rsqrt", "sin", "cos", "lg2", "ex2", "tanh"})
_FLOAT_TYPE = re.compile(r"\.[bt]?f\d")
_POLYNOMIAL = re.compile(r"(ld|st|mov|neg|add|sub|mul|fma|(atom|red).*\.add)\b.*\.f(32|64)")


@dataclass(frozen=True)
class KernelCall:
    """Calls of one kernel are equal, whatever their `numbers`: the arguments that are no pointers.

    One that `is_trusted` is the library's own.
    """

    name: str
    code: DeviceCode
    symbol: str
    is_trusted: bool
    numbers: list[Packed] = field(compare=False)

    @property
    def functions(self) -> list[Function]:
        return self.code.reachable_from(self.symbol)[0]

    @property
    def instructions(self) -> list[Instruction]:
        return [found for function in self.functions for found in function.instructions]

    @property
    def atomics(self) -> list[AtomicLine]:
        """Those whose order can show in its results."""
        return order_sensitive_atomics(self.name, self.functions, self.code.sources)

    @property
    def may_round(self) -> bool:
        """Whether it does any floating-point arithmetic."""
        return any(map(_may_round, self.instructions))

    @property
    def is_polynomial(self) -> bool:
        """Whether it only moves, adds and multiplies floats, and has no halves."""
        on_floats = (found for found in self.instructions if _FLOAT_TYPE.search(found.form))
        return all(_POLYNOMIAL.fullmatch(found.form) for found in on_floats)

    def times_given(self, integer: int) -> int:
        return sum(int.from_bytes(packed.data, "little") == integer for packed in self.numbers)


def _may_round(instruction: Instruction) -> bool:
    row, opcode = effects(instruction), instruction.opcode
    is_arithmetic = row.flops or "add" in instruction.modifiers or opcode in _APPROXIMATE
    return (
        row.sync == "matrix" or opcode == "tex" or bool(is_arithmetic and float_count(instruction))
    )
