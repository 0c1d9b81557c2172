"""Decodes an instruction's operands and modifiers, once, into closures that act on a group."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import TypeVar

from workbench.backends.interpreter.state import SPECIAL_REGISTERS, Group
from workbench.backends.interpreter.values import DTYPES, Dtype, Value, bits_of, from_bits, unsigned
from workbench.ptx.program import Function, Instruction, Literal, Name, Operand
from workbench.ptx.signals import Purpose

Step = Callable[[Group], None]
Reader = Callable[[Group], Value]
Writer = Callable[[Group, Value], None]
_Entry = TypeVar("_Entry")

CARRY = "%carry"


def uses_carry(instruction: Instruction) -> bool:
    return "cc" in instruction.modifiers or instruction.opcode in ("addc", "subc", "madc")


class Unsupported(Exception):
    """The simulator has no definition for something. The argument, if any, names it."""


@dataclass(frozen=True)
class Rendezvous:
    """The threads that an instruction waits for: its warp's lanes in `members`, or else its block.

    With `any_site`, they may arrive at different instructions of the same form. `offer` reads the
    value that a lane contributes. A barrier has its `number`, and one for part of a block the count
    of its `threads`, and `arrive`, which tells those that may go on.
    """

    members: Reader | None = None
    any_site: bool = True
    offer: Reader | None = None
    number: Reader | None = None
    threads: Reader | None = None
    arrive: Reader | None = None


class Decoder:
    """A modifier that no definition has taken makes the instruction unsupported."""

    def __init__(
        self,
        instruction: Instruction,
        function: Function,
        symbols: Collection[str],
        purpose: Purpose | None = None,
    ) -> None:
        self.instruction = instruction
        self.operands = instruction.operands
        self.types = [name for name in instruction.modifiers if name in DTYPES]
        self.untaken = [name for name in instruction.modifiers if name not in DTYPES]
        self.reads: set[str] = set()
        self.writes: set[str] = set()
        self.rendezvous: Rendezvous | None = None
        self.may_poll = False
        self.purpose = purpose or Purpose()
        self.function = function
        self._registers = function.registers
        self._symbols = symbols

    @property
    def dtype(self) -> Dtype:
        """The instruction's last type, which is that of its sources."""
        if not self.types:
            raise Unsupported
        return DTYPES[self.types[-1]]

    @property
    def is_float(self) -> bool:
        return bool(self.types) and self.types[-1].startswith(("f", "bf"))

    def take(self, *choices: str) -> str:
        """The first of these modifiers that the instruction has, or ""."""
        found = [name for name in self.untaken if name in choices]
        self.untaken = [name for name in self.untaken if name not in choices]
        return found[0] if found else ""

    def take_cache_hints(self) -> None:
        """There are no caches to be hinted at."""
        self.untaken = [name for name in self.untaken if not name.startswith(("L1::", "L2::"))]

    def required(self, table: Mapping[str, _Entry]) -> _Entry:
        """The entry that one of the instruction's modifiers must name."""
        if name := self.take(*table):
            return table[name]
        raise Unsupported

    def width(self, operand: Name) -> int:
        if operand.text in self._registers:
            return self._registers[operand.text]
        if operand.text in SPECIAL_REGISTERS or operand.text == CARRY:
            return 32
        if operand.text in self._symbols:
            return 64
        raise Unsupported(operand.text)

    def reader(self, operand: Operand, dtype: Dtype) -> Reader:
        if isinstance(operand, Literal):
            constant = constant_of(operand, dtype)
            return lambda group: constant
        if not isinstance(operand, Name):
            raise Unsupported
        name, width, bits = operand.text, self.width(operand), bits_of(dtype)
        self.reads.add(name)
        if operand.negated:
            return lambda group: ~group[name]
        if operand.offset or width != bits:
            whole, part = unsigned(width), unsigned(bits)
            offset = from_bits(operand.offset, whole)
            return lambda group: (group[name].view(whole) + offset).astype(part).view(dtype)

        def read(group: Group) -> Value:
            value = group[name]
            if value.dtype is not dtype:
                # The next reader is likely to want this type too.
                value = group[name] = value.view(dtype)
            return value

        return read

    def address_reader(self, operand: Operand, width: int) -> Reader:
        """Reads a register as whichever integer type it holds, to save a conversion."""
        read = self.reader(operand, unsigned(width))
        if not isinstance(operand, Name):
            return read
        name = operand.text
        return lambda group: value if (value := group[name]).dtype.kind != "f" else read(group)

    def wide_address(self, operand: Operand) -> Reader:
        """Reads an address, with its offset, as 64 bits."""
        return self.reader(operand, DTYPES["u64"])

    def writer(self, operand: Operand, dtype: Dtype) -> Writer:
        if not isinstance(operand, Name):
            raise Unsupported
        name = operand.text
        if name == "_":
            return lambda group, value: None
        self.writes.add(name)
        width = self.width(operand)
        if width == bits_of(dtype):
            return lambda group, value: group.__setitem__(name, value)
        # A wider register gets the value extended, with its sign if it has one.
        source = dtype if dtype.kind == "i" else unsigned(bits_of(dtype))
        wide = unsigned(width)
        return lambda group, value: group.__setitem__(name, value.view(source).astype(wide))

    def compute(self, function: Callable[..., Value], result: Dtype, *sources: Dtype) -> Step:
        """The step for `destination = function(sources...)`."""
        if len(self.operands) != 1 + len(sources):
            raise Unsupported
        write = self.writer(self.operands[0], result)
        readers = list(map(self.reader, self.operands[1:], sources))
        # The usual cases are spelled out, since this is the simulator's inner loop.
        name = getattr(self.operands[0], "text", "")
        is_plain = self._registers.get(name) == bits_of(result)
        if is_plain and len(readers) == 1:
            (a,) = readers

            def unary(group: Group) -> None:
                group[name] = function(a(group))

            return unary
        if is_plain and len(readers) == 2:
            a, b = readers

            def binary(group: Group) -> None:
                group[name] = function(a(group), b(group))

            return binary
        return lambda group: write(group, function(*[read(group) for read in readers]))

    def same_type(self, function: Callable[..., Value]) -> Step:
        """The step for an instruction whose operands all have its one type."""
        return self.compute(function, *[self.dtype] * len(self.operands))


def constant_of(literal: Literal, dtype: Dtype) -> Value:
    if literal.bits and dtype.kind == "f":
        return from_bits(int(literal.value), DTYPES[f"f{literal.bits}"]).astype(dtype)
    if dtype.kind in "fb":
        return dtype.type(literal.value)
    if isinstance(literal.value, float):
        return DTYPES[f"f{bits_of(dtype)}"].type(literal.value).view(dtype)
    return from_bits(literal.value, dtype)


Definition = Callable[[Decoder], Step]


def plain(function: Callable[..., Value]) -> Definition:
    """An instruction with no modifiers, whose operands all have its one type."""
    return lambda decoder: decoder.same_type(function)
