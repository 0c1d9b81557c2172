"""Works out, at the start of straight code, the addresses that it is going to use."""

from typing import NamedTuple

from workbench.ptx.isa import results
from workbench.ptx.program import Address, Function, Instruction, Literal, Name, Operand

# Cheap, and with a result that depends on the operands alone.
_PURE = {"mov", "cvt", "cvta", "add", "sub", "neg", "abs", "mul", "mad", "min", "max", "setp"}
_PURE |= {"selp", "shl", "shr", "and", "or", "xor", "not", "bfe", "bfi"}
_ADDITIONS = {f"add.{kind}{bits}" for kind in "su" for bits in (32, 64)}
_CONSTANT_REGISTERS = ("%tid.", "%ntid.", "%ctaid.", "%nctaid.", "%laneid")


class Value(NamedTuple):
    """A register's value plus a constant, which wraps as the register does."""

    register: str
    constant: int = 0


class _Computation(NamedTuple):
    text: str
    inputs: list[str]


class Lookahead:
    """Is given the instructions in order. It repeats their arithmetic in registers of its own."""

    def __init__(self, function: Function, prefix: str) -> None:
        self._function, self._prefix = function, prefix
        # For each register that has been written, the one that repeats it, if any can.
        self._repeats: dict[str, str | None] = {}
        self._steps: dict[str, _Computation] = {}
        self._sums: dict[str, Value] = {}

    def value(self, name: Name) -> Value | None:
        """What a register and its offset come to now. None if that was not known at the start."""
        if name.text not in self._function.registers or not (own := self._spelled(name.text)):
            return None
        register, constant = self._sums.get(own, Value(own))
        return Value(register, constant + name.offset)

    def advance(self, instruction: Instruction) -> None:
        operands = list(map(self._operand, instruction.operands[1:]))
        inputs = [found for found in operands if found is not None]
        if len(inputs) < len(operands) or not self._is_pure(instruction):
            self._repeats.update(dict.fromkeys(results(instruction)))
            return
        (result,), own = results(instruction), f"{self._prefix}{len(self._steps)}"
        bits = self._function.registers[result]
        declaration = f".reg .{'pred' if bits == 1 else f'b{bits}'} {own};"
        text = f"{declaration} {instruction.form} {own}, {', '.join(inputs)};"
        self._steps[own] = _Computation(text, inputs)
        match instruction.operands[1:]:
            case [Name() as name, Literal(int(added))] if instruction.form in _ADDITIONS:
                if before := self.value(name):
                    self._sums[own] = Value(before.register, before.constant + added)
        self._repeats[result] = own

    def code(self, registers: set[str]) -> list[str]:
        """The PTX that sets these registers of `value`'s, to be put at the start."""
        needed, lines = set(registers), []
        for own, step in reversed(self._steps.items()):
            if own in needed:
                needed.update(step.inputs)
                lines.append(step.text)
        return lines[::-1]

    def _is_pure(self, instruction: Instruction) -> bool:
        match instruction.operands:
            case [Name(result), *_] if result in self._function.registers:
                is_integer = not any(m.startswith(("f", "bf", "cc")) for m in instruction.modifiers)
                is_listed = instruction.opcode in _PURE or instruction.form.startswith("ld.param")
                return is_integer and is_listed and not instruction.predicate
        return False

    def _operand(self, operand: Operand) -> str | None:
        match operand:
            case Literal(int(number), 0):
                return str(number)
            case Name(text, False, 0):
                return self._spelled(text)
            case Address(Name(text, False, offset)) if self._is_kernel_parameter(text):
                return f"[{text}+{offset}]"
        return None

    def _is_kernel_parameter(self, name: str) -> bool:
        """Only a kernel's cannot be written."""
        is_kernel = ".entry" in self._function.heading
        return is_kernel and any(found.name == name for found in self._function.parameters)

    def _spelled(self, name: str) -> str | None:
        if name in self._repeats:
            return self._repeats[name]
        is_special = name.startswith("%") and name not in self._function.registers
        is_in_inner_scope = "#" in name
        if is_in_inner_scope or (is_special and not name.startswith(_CONSTANT_REGISTERS)):
            return None
        return name
