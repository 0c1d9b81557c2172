"""The variables that say where a thread is, such as `i = blockIdx.x * blockDim.x + threadIdx.x`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from workbench.core.datatypes import Scalar
from workbench.ptx.dataflow import closure, looped_positions
from workbench.ptx.isa import results, sources
from workbench.ptx.program import Function, Instruction
from workbench.ptx.scopes import SourceFunction


@dataclass(frozen=True)
class ThreadIndex:
    """An integer that `instruction` sets once, from threadIdx or blockIdx along some `axes`."""

    name: str
    instruction: Instruction
    register: str
    axes: frozenset[str]


def thread_indices(function: Function, source: SourceFunction) -> Iterator[ThreadIndex]:
    operands, looped = defaultdict(list), looped_positions(function)
    for instruction in function.instructions:
        for name in results(instruction):
            operands[name].append(sources(instruction))

    def behind(name: str) -> list[str]:
        return operands[name][0] if len(operands[name]) == 1 else []

    for variable in source.variables:
        is_integer = isinstance(variable.type, Scalar) and "int" in variable.type.dtype
        if (
            is_integer
            and len(variable.assignments) == 1
            and variable.assignments[0][0] not in looped
        ):
            position, register = variable.assignments[0]
            names = closure(register, behind)
            axes = frozenset(name[-1] for name in names if name.startswith(("%tid.", "%ctaid.")))
            if axes and register in results(instruction := function.instructions[position]):
                yield ThreadIndex(variable.name, instruction, register, axes)
