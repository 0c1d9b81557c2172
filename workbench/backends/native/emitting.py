"""Gives an instruction's definition its operands as IR, and takes its results."""

from collections.abc import Callable

from workbench.backends.interpreter.decoding import Decoder, Unsupported, constant_of
from workbench.backends.interpreter.state import SPECIAL_REGISTERS
from workbench.backends.interpreter.values import Dtype, bits_of, unsigned
from workbench.backends.native.graph import FlowNode
from workbench.backends.native.ir import U32, Fields, Term, concatenate
from workbench.backends.native.lane_shapes import UNIFORM, LaneShape
from workbench.backends.native.registers import Held
from workbench.backends.native.warp import Check, WarpFunction
from workbench.core.devices import MAX_THREADS_PER_BLOCK, WARP_SIZE
from workbench.ptx.program import Instruction, Literal, Name, Operand

Operation = Callable[..., Term]

_EVERY_LANE = (1 << WARP_SIZE) - 1
_LANE_MASKS: dict[str, Callable[[int], int]] = {
    "%lanemask_eq": lambda own: own,
    "%lanemask_lt": lambda own: own - 1,
    "%lanemask_le": lambda own: 2 * own - 1,
    "%lanemask_gt": lambda own: _EVERY_LANE & -2 * own,
    "%lanemask_ge": lambda own: _EVERY_LANE & -own,
}


class Operands:
    """Reads the registers, variables and literals that one node can name."""

    def __init__(self, warp: WarpFunction, node: FlowNode) -> None:
        self.warp, self.node, self.builder = warp, node, warp.builder
        self.activation, self.row = node.activation, warp.divergence.block.row

    def held(self, operand: Operand) -> Held:
        """Without any offset that the operand has."""
        if isinstance(operand, Literal):
            return Held(UNIFORM, self.builder.number(operand.value))
        if not isinstance(operand, Name):
            raise Unsupported
        name = operand.text
        if self.activation.has_register(name):
            return self.warp.registers.get((self.activation.number, name))
        shape = self.warp.divergence.block.special(name)
        if name in SPECIAL_REGISTERS:
            return Held(shape, self._special(name, shape))
        key, offset = self.activation.locals.get(name, (name, 0))
        return Held(shape, (self.warp.symbol(key) + offset).repeat(shape.count))

    def _special(self, name: str, shape: LaneShape) -> Term:
        b, state, block = self.builder, self.warp.state, self.warp.divergence.block
        register, _, axis = name.removeprefix("%").partition(".")
        firsts = range(0, WARP_SIZE, WARP_SIZE // shape.count)
        if register == "tid":
            if axis in block.flat_axes or (axis == "x" and block.is_one_row_wide):
                return b.number(0, U32)
            index = self.warp.index * WARP_SIZE + "xyz".index(axis) * MAX_THREADS_PER_BLOCK
            table = state["tids"] + index * 4
            if shape.count == WARP_SIZE:
                return b.load(table, U32, WARP_SIZE)
            return concatenate([b.load(table + 4 * lane, U32) for lane in firsts])
        if axis:
            return b.load(state.at(register) + 4 * "xyz".index(axis), U32)
        if name in _LANE_MASKS:
            return b.constant([_LANE_MASKS[name](1 << lane) for lane in firsts], U32)
        if register == "smid":
            return state["block"].to(U32) % state["nsmid"]
        constants = {"laneid": firsts, "WARP_SZ": [WARP_SIZE]}
        return b.constant(constants[register], U32) if register in constants else state[register]

    def read(self, operand: Operand, dtype: Dtype, lanes: int = WARP_SIZE) -> Term:
        word = unsigned(bits_of(dtype))
        if isinstance(operand, Literal):
            pattern = int(constant_of(operand, dtype).view(word))
            return self.builder.constant([pattern] * lanes, word).view(dtype)
        value = self.held(operand).spread(lanes, self.row)
        assert isinstance(operand, Name)
        if operand.offset:
            value = value + operand.offset
        return (~value if operand.negated else value).to(word).view(dtype)

    def read_compactly(self, operand: Operand, dtype: Dtype) -> Term:
        """In as few lanes as tell its values apart."""
        return self.read(operand, dtype, self.held(operand).shape.lanes)


class Emitter(Operands):
    """A modifier that no definition takes leaves the kernel to the interpreter.

    Operands are read in `lanes` lanes, which are as few as the result's shape allows.
    """

    def __init__(self, warp: WarpFunction, node: FlowNode, instruction: Instruction) -> None:
        super().__init__(warp, node)
        self.instruction, self.operands = instruction, instruction.operands
        self.decoder = Decoder(instruction, node.activation.function, ())
        self.types, self.take = self.decoder.types, self.decoder.take
        self.shape = warp.divergence.result(instruction, node.activation, warp.registers.written)
        self.lanes = self.shape.count

    @property
    def dtype(self) -> Dtype:
        return self.decoder.dtype

    def source(self, position: int, dtype: Dtype) -> Term:
        return self.read(self.operands[position], dtype, self.lanes)

    def write(self, operand: Operand, value: Term) -> None:
        if not isinstance(operand, Name):
            raise Unsupported
        if operand.text != "_":
            register = self.activation.number, operand.text
            # A wider register gets the value extended, with its sign if it has one.
            value = value if value.dtype.kind == "i" else value.bits
            value = value.to(unsigned(self.warp.registers.width(register))).repeat(self.lanes)
            self.warp.registers.set(register, Held(self.shape, value, self._seed()))

    def _seed(self) -> Term | None:
        if not self.shape.seed_stride:
            return None
        sources = [self.held(operand) for operand in self.operands[1:]]
        if bits_of(self.dtype) == 32 and sources[0].shape.stride:
            return self.source(1, U32) ^ (1 << 31 if self.dtype.kind == "i" else 0)
        seeds = (found.seed for found in reversed(sources) if found.seed is not None)
        return next(seeds).repeat(self.lanes)

    def compute(self, operation: Operation, result: Dtype, *sources: Dtype) -> None:
        """`destination = operation(sources...)`."""
        if len(self.operands) != 1 + len(sources):
            raise Unsupported
        values = (self.source(position, dtype) for position, dtype in enumerate(sources, 1))
        self.write(self.operands[0], operation(*values).view(result))

    def same_type(self, operation: Operation) -> None:
        self.compute(operation, *[self.dtype] * len(self.operands))

    def outlined(self, operation: Operation) -> Operation:
        """For an operation that takes much code, which LLVM should then compile only once."""
        return lambda *values: self.builder.outlined(self.instruction.form, operation, *values)

    def add_site(self, check: Check, **facts: object) -> Fields:
        return self.warp.add_site(check, self.activation, self.instruction, **facts)


Definition = Callable[[Emitter], None]


def plain(operation: Operation) -> Definition:
    """An instruction with no modifiers, whose operands all have its one type."""
    return lambda emitter: emitter.same_type(operation)


def bulky(operation: Operation) -> Definition:
    """As `plain`, for one that takes much code."""
    return lambda emitter: emitter.same_type(emitter.outlined(operation))
