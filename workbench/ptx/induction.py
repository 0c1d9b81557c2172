"""How the integer registers of one loop change from each iteration to the next."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from math import gcd

from workbench.ptx.dataflow import successors
from workbench.ptx.isa import results
from workbench.ptx.linear import Linear, unknown
from workbench.ptx.program import Function, Instruction, Literal, Name, Operand

_POSITIVE_REGISTERS = ("%ntid.", "%nctaid.", "WARP_SZ")
_CONSTANT_REGISTERS = ("%tid.", "%ctaid.", "%laneid", *_POSITIVE_REGISTERS)
_PURE = {"mov", "cvt", "cvta", "add", "sub", "neg", "not", "mul", "mad", "shl", "and"}
_PURE |= {"shr", "div", "rem", "min", "max", "abs", "or", "xor", "selp", "setp"}
_PLAIN_MODIFIERS = {"lo", "wide", "to", "global", "shared", "local"} | {
    kind + bits for kind in "sub" for bits in ("32", "64")
}
# Longer chains of definitions are not followed, so that Python's stack is enough.
_MOST_DEPTH = 100
# Stands among a register's definitions for the value that it has when an iteration starts.
CARRIED = -1


@dataclass(frozen=True)
class Carried:
    """The unknown that is a register's value at the start of an iteration."""

    register: str


@dataclass(frozen=True)
class Positive:
    """An unknown that is at least 1."""

    name: object


def sign_of(value: Linear) -> int:
    """1 or -1 if it is sure to be positive or negative, and otherwise 0."""
    factors = [factor for factor in (value.constant, *value.terms.values()) if factor]
    if not factors or not all(isinstance(name, Positive) for name in value.terms):
        return 0
    return (min(factors) > 0) - (max(factors) < 0)


class Graph:
    """A function's control flow and definitions, by the positions of its instructions."""

    def __init__(self, function: Function) -> None:
        self.function = function
        count = len(function.instructions)
        self.following = [successors(function, position) for position in range(count + 1)]
        self.preceding: dict[int, list[int]] = defaultdict(list)
        self.writers: dict[str, set[int]] = defaultdict(set)
        for position, instruction in enumerate(function.instructions):
            for target in self.following[position]:
                self.preceding[target].append(position)
            for name in results(instruction):
                self.writers[name].add(position)

    def definitions(self, name: str, after: Iterable[int], header: int = CARRIED) -> frozenset[int]:
        """The writes that may be a register's latest after these positions, back to `header`."""
        found, seen, waiting = set(), set(), list(after)
        while waiting:
            if (position := waiting.pop()) in seen:
                continue
            seen.add(position)
            if position in self.writers[name]:
                found.add(position)
                if not self.function.instructions[position].predicate:
                    continue
            if position == header:
                found.add(CARRIED)
            else:
                waiting += self.preceding[position]
        return frozenset(found)


class Induction:
    """A value is a sum of `Carried` and invariant unknowns, or None if it changes otherwise."""

    def __init__(self, graph: Graph, header: int, body: frozenset[int]) -> None:
        self._graph, self._header, self._body = graph, header, body
        self._known: dict[tuple[str, frozenset[int]], Linear | None] = {}
        self._depth = 0

    def definitions(self, name: str, position: int) -> frozenset[int]:
        """The writes that an instruction may read. One before this iteration's start is CARRIED."""
        graph = self._graph
        if position not in self._body or self._body.isdisjoint(graph.writers[name]):
            if len(graph.writers[name]) == 1:
                return frozenset(graph.writers[name])
            return graph.definitions(name, graph.preceding[position])
        if position == self._header:
            return frozenset([CARRIED])
        return graph.definitions(name, graph.preceding[position], self._header)

    def value(self, operand: Operand, position: int) -> Linear | None:
        if isinstance(operand, Literal):
            return Linear(operand.value) if isinstance(operand.value, int) else None
        if not isinstance(operand, Name):
            return None
        if (name := operand.text) in self._graph.function.registers:
            found = self.definitions(name, position)
            # Before the loop, a write inside it can only be from an earlier time through it.
            is_stale = position not in self._body and not self._body.isdisjoint(found)
            return unknown((name, position)) if is_stale else self._merged(name, found)
        if name.startswith("%") and not name.startswith(_CONSTANT_REGISTERS):
            return None
        is_positive = name.startswith(_POSITIVE_REGISTERS)
        return unknown(Positive(name) if is_positive else name) + Linear(operand.offset)

    def change(self, value: Linear) -> Linear | None:
        """How much a value grows in each iteration, if that is always the same."""
        latches = [at for at in self._graph.preceding[self._header] if at in self._body]
        total = Linear()
        for name, factor in value.terms.items():
            if isinstance(name, Carried):
                found = self._graph.definitions(name.register, latches, self._header)
                if (at_end := self._merged(name.register, found)) is None:
                    return None
                step = at_end - unknown(name)
                if not is_invariant(step):
                    return None
                total += step * factor
        return total

    def at_first(self, value: Linear) -> Linear:
        """What a value is in the first iteration."""
        entries = [at for at in self._graph.preceding[self._header] if at not in self._body]
        for name, factor in value.terms.items():
            if isinstance(name, Carried):
                found = self._graph.definitions(name.register, entries)
                if self._body.isdisjoint(found) and (start := self._merged(name.register, found)):
                    value = value.without(name) + start * factor
        return value

    def _merged(self, name: str, definitions: frozenset[int]) -> Linear | None:
        if (key := (name, definitions)) in self._known:
            return self._known[key]
        is_inside = CARRIED in definitions or not self._body.isdisjoint(definitions)
        # This is also what a definition finds if it depends on itself.
        merged = self._known[key] = None if is_inside else unknown(key)
        if self._depth == _MOST_DEPTH or not definitions:
            return merged
        self._depth += 1
        values = [self._defined(name, position) for position in sorted(definitions)]
        self._depth -= 1
        if values[0] is not None and values.count(values[0]) == len(values):
            merged = values[0]
        elif not is_inside:
            # Whichever way it came, it is a multiple of this: enough for an unrolled loop's count.
            divisor = gcd(*(found.without(key).divisor if found else 1 for found in values))
            merged = unknown(("share", key)) * (divisor or 1)
        self._known[key] = merged
        return merged

    def _defined(self, name: str, position: int) -> Linear | None:
        if position == CARRIED:
            return unknown(Carried(name))
        instruction = self._graph.function.instructions[position]
        opaque = unknown((name, position, "result"))
        if instruction.opcode not in _PURE:
            is_fixed = instruction.form.startswith("ld.const") or self._reads_argument(instruction)
            is_plain = is_fixed and not self._has_register_address(instruction)
            return opaque if position not in self._body or is_plain else None
        values = [self.value(operand, position) for operand in instruction.operands[1:]]
        known = [found for found in values if found is not None]
        is_known = len(known) == len(values)
        is_integer = _PLAIN_MODIFIERS.issuperset(instruction.modifiers)
        if is_known and is_integer and (value := _computed(instruction, known, position)):
            return value
        is_fixed = is_known and all(map(is_invariant, known))
        return opaque if position not in self._body or is_fixed else None

    def _reads_argument(self, instruction: Instruction) -> bool:
        own = {parameter.name for parameter in self._graph.function.parameters}
        return instruction.form.startswith("ld.param") and _base(instruction) in own

    def _has_register_address(self, instruction: Instruction) -> bool:
        return _base(instruction) in self._graph.function.registers


def is_invariant(value: Linear) -> bool:
    return not any(isinstance(name, Carried) for name in value.terms)


def _base(load: Instruction) -> str:
    return getattr(getattr(load.operands[1], "base", None), "text", "")


def _computed(instruction: Instruction, values: list[Linear], position: int) -> Linear | None:
    match instruction.opcode, values:
        case "mov" | "cvt" | "cvta", [a]:
            return a
        case "neg", [a]:
            return a * -1
        case "not", [a]:
            return Linear(-1) - a
        case "add", [a, b]:
            return a + b
        case "sub", [a, b]:
            return a - b
        case "shl", [a, b] if not b.terms and 0 <= b.constant < 32:
            return a * (1 << b.constant)
        case "mul" | "mad", [a, b, *addend]:
            product = _product(a, b, position)
            return product and sum(addend, product)
        case "and", [a, b] if not b.terms and b.constant and is_invariant(a):
            # The mask's lowest bits are either kept, as in `n & 3`, or cleared, as in `n & -4`.
            mask, rest = b.constant, unknown(("masked", position))
            return a - rest * (mask + 1 & ~mask) if mask & 1 else rest * (mask & -mask)
    return None


def _product(a: Linear, b: Linear, position: int) -> Linear | None:
    if not a.terms or not b.terms:
        return a * b.constant if a.terms else b * a.constant
    sign = sign_of(a) * sign_of(b)
    return unknown(Positive(position)) * sign if sign else None
