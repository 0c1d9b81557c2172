"""A warp's registers as LLVM values, each in the shape that `divergence` found for it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import or_

from workbench.backends.interpreter.decoding import CARRY
from workbench.backends.interpreter.values import unsigned
from workbench.backends.native.divergence import Divergence
from workbench.backends.native.graph import FlowNode, Register
from workbench.backends.native.ir import BOOL, U8, U32, U64, Builder, Mutable, Term
from workbench.backends.native.lane_shapes import UNIFORM, LaneShape
from workbench.core.devices import WARP_SIZE


def as_mask(predicate: Term) -> Term:
    """One bit for each lane of the warp."""
    if predicate.lanes == WARP_SIZE:
        return predicate.view(U32)
    row = WARP_SIZE // predicate.lanes
    firsts = range(0, WARP_SIZE, row)
    return reduce(or_, (-predicate[at // row].to(U32) & (1 << row) - 1 << at for at in firsts))


@dataclass
class Held:
    """`first` has the first lane of each row, or every lane of a value that varies freely.

    A signed `seed` is offset by 2**31, so that it wraps where an unsigned one does.
    """

    shape: LaneShape
    first: Term
    seed: Term | None = None
    _every_lane: Term | None = None

    def spread(self, lanes: int, row: int) -> Term:
        """Every lane's value. With fewer `lanes` than a warp has, that of each row's first."""
        if lanes < WARP_SIZE:
            return self.first.repeat(lanes)
        if self._every_lane is None:
            self._every_lane = self._along_rows(row)
        return self._every_lane

    def _along_rows(self, row: int) -> Term:
        if self.first.width == 1:  # LLVM then does a predicate's logic on the mask.
            return as_mask(self.first).view(BOOL)
        shape, first = self.shape, self.first.repeat(WARP_SIZE)
        if not shape.stride:
            return first
        builder, columns = first.builder, [lane % row for lane in range(WARP_SIZE)]
        if self.seed is None:
            return first + builder.constant([shape.stride * k for k in columns], first.dtype)
        indices = self.seed + builder.constant([shape.seed_stride * k for k in columns], U32)
        return first + (indices.to(U64) - self.seed.to(U64)) * (shape.stride // shape.seed_stride)


class RegisterFile:
    """Within a node a register is an SSA value. One that outlives the node has a variable too."""

    def __init__(self, builder: Builder, divergence: Divergence) -> None:
        self._builder, self._divergence = builder, divergence
        self._held: dict[Register, Held] = {}
        self.written: dict[Register, LaneShape] = {}
        self._variables = {
            register: [builder.mutable(part) for part in self._poison(register)]
            for register in sorted(frozenset().union(*(n.live_in for n in divergence.graph.nodes)))
        }

    def width(self, register: Register) -> int:
        function = self._divergence.graph.activations[register[0]].function
        return 32 if register[1] == CARRY else function.registers[register[1]]

    def _shape(self, register: Register) -> LaneShape:
        return self._divergence.stored.get(register, UNIFORM)

    def _poison(self, register: Register) -> list[Term]:
        shape, constant = self._shape(register), self._builder.constant
        first = _for_storing(constant([-1] * shape.count, unsigned(self.width(register))))
        return [first, constant([0] * shape.count, U32)] if shape.seed_stride else [first]

    def forget(self) -> None:
        """Called where control can arrive from elsewhere."""
        self._held, self.written = {}, {}

    def get(self, register: Register) -> Held:
        if register not in self._held:
            self._held[register] = self._fetch(register)
        return self._held[register]

    def set(self, register: Register, value: Held) -> None:
        self._held[register], self.written[register] = value, value.shape

    def _fetch(self, register: Register) -> Held:
        shape = self._shape(register)
        first, *seed = (variable.get() for variable in self._variables[register])
        if self.width(register) == 1:
            first = first.view(BOOL) if shape.count == WARP_SIZE else first.ne(0)
        return Held(shape, first, *seed)

    def end_node(self, node: FlowNode, mask: Term) -> None:
        awaited, row = self._divergence.awaited(node), self._divergence.block.row
        for register in sorted(node.live_out.intersection(self.written)):
            held, (variable, *seeds) = self._held[register], self._variables[register]
            count = self._shape(register).count
            value = _for_storing(held.spread(count, row))
            if register in awaited and value.lanes == 1:
                value = value & mask | variable.get() & ~mask
            elif register in awaited:
                value = mask.view(BOOL).select(value, variable.get())
            variable.set(value)
            for seed in seeds:
                assert held.seed is not None
                seed.set(held.seed.repeat(count))

    def variables(self, registers: Iterable[Register]) -> list[Mutable]:
        return [
            variable for register in sorted(registers) for variable in self._variables[register]
        ]


def _for_storing(value: Term) -> Term:
    """A warp's predicates are kept as one mask."""
    if value.width > 1:
        return value
    return value.view(U32) if value.lanes == WARP_SIZE else value.to(U8)
