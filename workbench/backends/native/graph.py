"""A kernel as one graph of the interpreter's basic blocks, with every call inlined."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from workbench.backends.interpreter.decoding import CARRY, Unsupported
from workbench.backends.interpreter.flow import BasicBlock, Routine
from workbench.backends.interpreter.image import DecodedKernel
from workbench.ptx.dataflow import call_parts, closure
from workbench.ptx.induction import LaunchValues
from workbench.ptx.isa import effects, sources
from workbench.ptx.loops import is_in_counted_loops
from workbench.ptx.program import Function, Instruction, Operand, Program, PtxVariable, names_in

# Inlining can multiply a kernel's size, and LLVM's time grows faster still.
MOST_INSTRUCTIONS = 40_000
_ARITHMETIC = (
    "add",
    "sub",
    "mul",
    "fma",
    "div",
    "min",
    "max",
    "setp",
    "rcp",
    "sqrt",
    "rsqrt",
    "ex2",
)

# A register's activation and its name.
Register = tuple[int, str]
# A local variable's depth of calls, function and name. A thread is in one call at each depth.
LocalKey = tuple[int, str, str]


@dataclass(eq=False)
class Activation:
    """One inlined copy of a function. `call_sites` has the innermost call first.

    `locals` places its variables, parameters and call slots, each at an offset in a local region.
    `live_above` are its callers' registers that outlive it.
    """

    number: int
    routine: Routine
    order: tuple[int, ...] = ()
    call_sites: tuple[Instruction, ...] = ()
    callers: tuple[Function, ...] = ()
    live_above: frozenset[Register] = frozenset()
    locals: dict[str, tuple[LocalKey, int]] = field(default_factory=dict)

    @property
    def function(self) -> Function:
        return self.routine.function

    def has_register(self, name: str) -> bool:
        return name in self.function.registers or name == CARRY

    def live(self, names: frozenset[str]) -> frozenset[Register]:
        return self.live_above | {(self.number, name) for name in names if self.has_register(name)}


@dataclass(eq=False)
class FlowNode:
    """A basic block of one activation. A successor of None ends the thread.

    An indirect call goes to the successor whose function, among `callees`, `condition` points to.
    """

    block: BasicBlock
    activation: Activation
    successors: list["FlowNode | None"] = field(default_factory=list)
    condition: Operand | None = None
    callees: list[str] = field(default_factory=list)
    index: int = 0

    @cached_property
    def instructions(self) -> list[Instruction]:
        """Without its jumps, and a call that ends it."""
        instructions = self.block.instructions[: -1 if self.block.call else None]
        jumps = ("branch", "indexed branch", "return", "exit")
        return [found for found in instructions if effects(found).control not in jumps]

    @cached_property
    def live_in(self) -> frozenset[Register]:
        return self.activation.live(self.block.live_in)

    @cached_property
    def live_out(self) -> frozenset[Register]:
        return self.activation.live(self.block.live_out)

    def is_counted(self, launch: LaunchValues | None = None) -> bool:
        """For a node that closes a loop: whether that and every loop around it are sure to end."""
        activation = self.activation
        assert self.block.closes_loop is not None
        functions = activation.function, *activation.callers
        instructions = self.block.closes_loop, *activation.call_sites
        return is_in_counted_loops(zip(functions, instructions, strict=True), launch)

    @property
    def following(self) -> list["FlowNode"]:
        return [found for found in self.successors if found]

    @property
    def only_forwards(self) -> bool:
        is_marked = self.block.closes_loop or self.condition
        return not (self.instructions or is_marked) and len(self.successors) == 1


class KernelGraph:
    """`nodes` are in the order in which the interpreter would run waiting lanes."""

    def __init__(self, program: Program, decoded: DecodedKernel) -> None:
        taken = _addresses_taken(program, decoded.routines)
        self._pointed_to = [r.function for r in decoded.routines[1:] if r.function.name in taken]
        self._routines = {found.function.name: found for found in decoded.routines}
        self._size = 0
        self.activations: list[Activation] = []
        self.locals: dict[LocalKey, PtxVariable] = {}
        self.kernel = decoded.routines[0].function
        entry = self._inline(Activation(0, decoded.routines[0]), None)
        for node in [entry, *closure(entry, lambda found: found.following)]:
            node.successors = list(map(_forwarded, node.successors))
        rest = closure(entry, lambda found: found.following) - {entry}
        self.nodes = [entry, *sorted(rest, key=lambda n: (*n.activation.order, n.block.order))]
        for index, node in enumerate(self.nodes):
            node.index = index
        # The interpreter takes any call for polling, which here is known better.
        self.polls = any(
            node.block.polls and not (node.block.call or node.block.closes_loop)
            for node in self.nodes
        ) or any(found.acts_on_signals for found in decoded.routines)

    def instructions(self) -> Iterator[tuple[Activation, Instruction]]:
        return ((node.activation, found) for node in self.nodes for found in node.instructions)

    @cached_property
    def has_matrices(self) -> bool:
        return any(effects(found).sync == "matrix" for _, found in self.instructions())

    def ignores_nan_bits(self, activation: Activation, register: Operand) -> bool:
        """Whether only arithmetic reads a register, so that one NaN in it is as good as another."""
        return (activation.number, getattr(register, "text", "")) not in self._read_as_bits

    @cached_property
    def _read_as_bits(self) -> set[Register]:
        return {
            (activation.number, name)
            for activation, found in self.instructions()
            if found.opcode not in _ARITHMETIC
            or found.modifiers[-1] != "f32"
            or "xorsign" in found.modifiers
            for name in sources(found)
        }

    def _inline(self, activation: Activation, returns_to: FlowNode | None) -> FlowNode:
        self._size += len(activation.function.instructions) + 1
        if self._size > MOST_INSTRUCTIONS:
            raise Unsupported(f"more than {MOST_INSTRUCTIONS:,} instructions")
        self.activations.append(activation)
        self._place_locals(activation)
        entry = activation.routine.entry
        blocks = sorted({entry, *closure(entry, lambda b: b.successors)}, key=lambda b: b.order)
        nodes = {block: FlowNode(block, activation, condition=block.condition) for block in blocks}
        for block, node in nodes.items():
            node.successors = [nodes[found] for found in block.successors]
            if block.call:
                self._inline_call(node)
            elif not block.successors:
                node.successors = [None if block.exits else returns_to]
        return nodes[entry]

    def _place_locals(self, activation: Activation) -> None:
        routine = activation.routine

        def key_of(variable: PtxVariable) -> LocalKey:
            key = len(activation.call_sites), routine.function.name, variable.name
            self.locals[key] = variable
            return key

        for variable in routine.function.variables:
            if variable.space == "local":
                activation.locals[variable.name] = key_of(variable), 0
        if routine.slot_bytes:
            key = key_of(PtxVariable("", "param", routine.slot_bytes, 1))
            activation.locals |= {name: (key, offset) for name, offset in routine.slots.items()}

    def _inline_call(self, node: FlowNode) -> None:
        caller, call, instruction = node.activation, node.block.call, node.block.instructions[-1]
        assert call is not None
        if isinstance(call.callee, str):
            names = [call.callee]
        else:
            node.condition = call_parts(instruction.operands)[1]
            sizes = {variable.name: variable.size for variable in caller.function.declared}
            names = node.callees = [
                found.name
                for found in self._pointed_to
                if [variable.size for variable in (*found.results, *found.parameters)]
                == [sizes[slot] for slot in call.slots]
            ]
        (returns_to,), node.successors = node.successors, []
        for choice, name in enumerate(names):
            routine, callers = self._routines[name], (caller.function, *caller.callers)
            if any(routine.function is found for found in callers):
                raise Unsupported("recursion")
            declared = (*routine.function.results, *routine.function.parameters)
            callee = Activation(
                len(self.activations),
                routine,
                (*caller.order, node.block.order, choice),
                (instruction, *caller.call_sites),
                callers,
                node.live_out,
                {v.name: caller.locals[s] for v, s in zip(declared, call.slots, strict=False)},
            )
            node.successors.append(self._inline(callee, returns_to))


def _forwarded(node: FlowNode | None) -> FlowNode | None:
    while node and node.only_forwards:
        node = node.successors[0]
    return node


def _addresses_taken(program: Program, routines: Iterable[Routine]) -> set[str]:
    """The names that a function pointer can have been made from."""
    stored = (name for variable in program.variables.values() for _, name in variable.pointers)
    instructions = (found for routine in routines for found in routine.function.instructions)
    moved = (name for found in instructions if found.opcode != "call" for name in found.operands)
    return set(names_in([*stored, *moved]))
