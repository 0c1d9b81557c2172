"""Recovers the indices of `a[i][j]` from a -G build, which adds each to the address in turn."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from workbench.core.sources import Location
from workbench.cpp.subscripts import Subscripted
from workbench.ptx.isa import memory_uses, results
from workbench.ptx.program import Function, Instruction, Literal, Name, Operand


class DeclaredArray(NamedTuple):
    name: str
    size: int
    extents: tuple[int, ...]


class Stride(NamedTuple):
    """An index, as the `offset` that it adds to an address: `size` bytes for each of its steps.

    `size` is 0 where a constant does not tell.
    """

    offset: Operand
    size: int


@dataclass(frozen=True)
class Subscripts:
    """The element at `address` has one of `strides` for each dimension, the outermost first.

    `names` are those that the line may call its array by.
    """

    address: Name
    strides: tuple[Stride, ...]
    names: tuple[str, ...]
    is_in_first_row: bool = False


class SubscriptFinder:
    """`lines` has the arrays that each line indexes. `array_named` takes a symbol."""

    def __init__(
        self,
        function: Function,
        lines: Mapping[Location, Mapping[str, Subscripted]],
        array_named: Callable[[str], DeclaredArray | None],
    ) -> None:
        self._function, self._lines, self._array_named = function, lines, array_named
        # The arrays that have been told by their symbols, so no other access has their names.
        self._declared: set[tuple[Location, str]] = set()
        self._definitions: dict[str, Instruction | None] = {}
        for instruction in function.instructions:
            for name in results(instruction):
                self._definitions[name] = None if name in self._definitions else instruction

    def find(self) -> dict[Instruction, Subscripts]:
        """For each access to an element, and each store of its address for a call."""
        found = {
            instruction: subscripts
            for instruction in self._function.instructions
            if instruction.locations and instruction.locations[0] in self._lines
            if (subscripts := self._subscripts(instruction))
        }
        # With `p` for `&s[0][0]`, `p[i]` is compiled as `s[0][i]` is. Only counting tells.
        first_rows = defaultdict(set)
        for instruction, own in found.items():
            if own.is_in_first_row:
                first_rows[instruction.locations[0], own.names[0]].add(own.address)
        kept = {}
        for instruction, own in found.items():
            line, name = instruction.locations[0], own.names[0]
            is_counted = len(first_rows[line, name]) <= self._lines[line][name].in_first_row
            if is_counted or not own.is_in_first_row:
                others = tuple(one for one in own.names if (line, one) not in self._declared)
                kept[instruction] = replace(own, names=others or own.names)
        return kept

    def _subscripts(self, instruction: Instruction) -> Subscripts | None:
        if instruction.opcode not in ("ld", "st"):
            return None
        (use,), line = memory_uses(instruction), instruction.locations[0]
        address, size = use.base, use.size
        if use.space == "param":
            address, size = instruction.operands[1], 0
        if not isinstance(address, Name):
            return None
        root, steps = self._steps(address, line)
        arrays, declared = self._lines[line], self._array_named(self._variable_behind(root))
        if declared and declared.name in arrays and declared.extents:
            self._declared.add((line, declared.name))
            is_whole = arrays[declared.name].rank == len(declared.extents)
            strides = _by_extents(steps, declared) if is_whole else ()
            is_in_first_row = bool(strides) and strides[0].offset == Literal(0)
            found = Subscripts(address, strides, (declared.name,), is_in_first_row)
        else:
            strides = _by_sizes(steps)
            names = tuple(name for name, used in arrays.items() if used.rank == len(strides))
            found = Subscripts(address, strides, names)
        # An access that is wider than an element has gone through a cast.
        return found if strides and found.names and size <= strides[-1].size else None

    def _steps(self, address: Name, line: Location) -> tuple[Name, list[Stride]]:
        """What the address starts from, and all that this line adds to it."""
        steps = [Stride(Literal(address.offset), 0)] if address.offset else []
        while (made := self._definitions.get(address.text)) and made.locations[:1] == (line,):
            match made.form, made.operands:
                case "add.s64", (_, Name() as address, offset):
                    steps.insert(0, Stride(offset, self._size_of_step(offset)))
                case _:
                    break
        return address, steps

    def _size_of_step(self, offset: Operand) -> int:
        if not isinstance(offset, Name):
            return 0
        made = self._definitions.get(offset.text)
        match made and (made.form, made.operands[-1]):
            case "shl.b64", Literal(int(bits)):
                return 1 << bits
            case "mul.lo.s64", Literal(int(size)):
                return size
        return 1

    def _variable_behind(self, address: Name) -> str:
        """The symbol, if the register holds just the address of a variable."""
        while (made := self._definitions.get(address.text)) and (
            made.opcode in ("mov", "cvt", "cvta") or made.operands[2:] == (Literal(0),)
        ):
            if not isinstance(source := made.operands[1], Name) or source.offset:
                return ""
            address = source
        return address.text


def _by_extents(steps: list[Stride], array: DeclaredArray) -> tuple[Stride, ...]:
    """A constant index leaves a number of bytes, or nothing if it is 0."""
    extents = array.extents
    sizes = [array.size // math.prod(extents[: axis + 1]) for axis in range(len(extents))]
    strides, waiting = [], list(steps)
    for size in sizes:
        stride = Stride(Literal(0), size)
        match waiting:
            case [Stride(Literal(int(offset))), *_] if offset % size == 0 or size == sizes[-1]:
                stride = waiting.pop(0)._replace(size=size)
            case [step, *_] if step.size == size:
                stride = waiting.pop(0)
        strides.append(stride)
    # A member of a struct may add a constant. An extent of 1 makes two indices look alike.
    is_clear = len(set(sizes)) == len(sizes) and not any(step.size for step in waiting)
    return tuple(strides) if is_clear else ()


def _by_sizes(steps: list[Stride]) -> tuple[Stride, ...]:
    """With no declaration to go by, as behind a pointer, every index must be a variable."""
    varying = [at for at, step in enumerate(steps) if step.size]
    strides = tuple(steps[varying[0] : varying[-1] + 1]) if varying else ()
    sizes = (stride.size for stride in strides)
    are_nested = all(0 < inner < outer and outer % inner == 0 for outer, inner in pairwise(sizes))
    return strides if are_nested else ()
