"""Control flow within a function, and calls between functions."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from workbench.ptx.isa import effects
from workbench.ptx.program import Function, Instruction, Name, Operand, Program

_Node = TypeVar("_Node")


def jump_targets(function: Function, instruction: Instruction) -> list[int]:
    if effects(instruction).control not in ("branch", "indexed branch"):
        return []
    name = getattr(instruction.operands[-1], "text", "")
    return [function.labels[label] for label in function.branch_tables.get(name, [name])]


def successors(function: Function, position: int) -> list[int]:
    if position >= len(function.instructions):
        return []
    instruction = function.instructions[position]
    targets = jump_targets(function, instruction)
    leaves = targets or effects(instruction).control in ("return", "exit")
    return targets if leaves and not instruction.predicate else [*targets, position + 1]


def looped_positions(function: Function) -> set[int]:
    """The instructions from each backward jump's target to the jump."""
    return {
        position
        for last, found in enumerate(function.instructions)
        for first in jump_targets(function, found)
        for position in range(first, last + 1)
    }


def call_parts(operands: tuple[Operand, ...]) -> tuple[list[Operand], Name, list[Operand]]:
    """A call's results, callee and arguments."""
    callee = next(found for found in operands if isinstance(found, Name))
    position = operands.index(callee)
    returned, arguments = (
        [item for part in parts for item in getattr(part, "items", ())]
        for parts in (operands[:position], operands[position + 1 :])
    )
    return returned, callee, arguments


def reachable(program: Program, kernel: Function) -> tuple[list[Function], list[str]]:
    """The kernel and the functions that it can call, and the module variables that they use."""
    names, seen = [kernel.name], {kernel.name}
    for name in names:
        if function := program.functions.get(name):
            mentioned = function.operand_names
        else:
            mentioned = (target.text for _, target in program.variables[name].pointers)
        for other in mentioned:
            if (other in program.functions or other in program.variables) and other not in seen:
                seen.add(other)
                names.append(other)
    functions = [program.functions[name] for name in names if name in program.functions]
    return functions, [name for name in names if name in program.variables]


def closure(start: _Node, following: Callable[[_Node], Iterable[_Node]]) -> set[_Node]:
    """The nodes that can be reached from `start` in one step or more."""
    reached: set[_Node] = set()
    waiting = [start]
    while waiting:
        fresh = set(following(waiting.pop())) - reached
        reached |= fresh
        waiting += fresh
    return reached


def loop_statement(first: Instruction, last: Instruction) -> Instruction:
    """Of a loop's first and last instructions, the one more likely on its `for` or `while` line."""
    if first.locations and last.locations and first.locations[-1].line < last.locations[-1].line:
        return first
    return last
