"""A decoded function as basic blocks, with the order in which waiting groups should run."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from workbench.backends.interpreter.costs import BlockCost, cost_of
from workbench.backends.interpreter.decoding import Reader, Rendezvous, Step
from workbench.ptx.dataflow import closure, loop_statement
from workbench.ptx.isa import is_ordered, is_swap, memory_uses, only_watches, results, sources
from workbench.ptx.program import Function, Instruction, Operand, names_in


@dataclass(frozen=True)
class Call:
    """`callee` is a function's name, or reads a function pointer. `slots` name the parameters."""

    callee: str | Reader
    slots: tuple[str, ...]


@dataclass(eq=False)
class BasicBlock:
    """Straight-line code. Only its first step may wait for other threads.

    It ends in a call, or goes to the successor that `selector` picks (for a predicate, the second
    when true). With no successors it returns, or with `exits` ends the thread.
    """

    instructions: list[Instruction] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    rendezvous: Rendezvous | None = None
    successors: list["BasicBlock"] = field(default_factory=list)
    selector: Reader | None = None
    # The operand that `selector` reads.
    condition: Operand | None = None
    call: Call | None = None
    exits: bool = False
    reads: set[str] = field(default_factory=set)
    writes: set[str] = field(default_factory=set)
    live_in: frozenset[str] = frozenset()
    live_out: frozenset[str] = frozenset()
    order: int = 0
    # On the empty block that ends each iteration of a loop: the instruction that messages name.
    closes_loop: Instruction | None = None
    # Whether the block, or the loop that it closes, may be waiting for another thread's write.
    polls: bool = False
    # On a loop's first block: what a turn costs if it skips all that it can, and whether the loop
    # has a compare-and-swap or an exchange.
    turn_cost: BlockCost | None = None
    retries: bool = False
    # Whether it is in a loop that changes nothing, and so ends only if another thread writes.
    spins: bool = False
    # On a block that closes a loop: whether the loop tests an mbarrier.
    awaits_phase: bool = False
    cost: BlockCost = field(default_factory=BlockCost)


@dataclass
class Routine:
    """`slots` places the parameters of the calls that it makes, in an area of `slot_bytes`.

    `acts_on_signals` is true if it compares the result of an atomic or a volatile load.
    """

    function: Function
    entry: BasicBlock
    slots: dict[str, int] = field(default_factory=dict)
    slot_bytes: int = 0
    has_fence: bool = False
    # Whether it has an atomic that holds only within a block, on memory that may be global.
    has_block_scope: bool = False
    acts_on_signals: bool = False

    @cached_property
    def thread_bytes(self) -> int:
        """Its registers, and its local memory with the marks of what is unset."""
        local = sum(found.size for found in self.function.variables if found.space == "local")
        return sum(self.function.registers.values()) // 8 + 2 * local

    @property
    def signals(self) -> bool:
        """Whether it has a fence, an atomic or a volatile store, as a hand-made barrier must."""
        return self.has_fence or any(
            use.may_write_global and (use.kind == "atomic" or is_ordered(found))
            for found in self.function.instructions
            for use in memory_uses(found)
        )

    @property
    def spins_on_memory(self) -> bool:
        """Whether it has a loop that only waits, and for something other than an mbarrier."""
        blocks = closure(self.entry, lambda block: block.successors) if self.acts_on_signals else ()
        return any(one.closes_loop and one.spins and not one.awaits_phase for one in blocks)


def arrange(entry: BasicBlock) -> None:
    """Numbers the blocks so that running the lowest first brings diverged lanes together again.

    That takes a topological order in which a loop's body all comes before its exits, with a
    closing block where lanes that `continue` wait for the rest.
    """
    blocks = _reverse_postorder(entry)
    rank = {block: number for number, block in enumerate(blocks)}
    predecessors = defaultdict(list)
    for block in blocks:
        for successor in block.successors:
            predecessors[successor].append(block)
    loops: dict[BasicBlock, list[float]] = defaultdict(list)
    keys: dict[BasicBlock, list[float]] = {}
    bodies: dict[BasicBlock, set[BasicBlock]] = {}
    for header in blocks:
        if ends := [block for block in predecessors[header] if rank[block] >= rank[header]]:
            body, waiting = {header}, list(ends)
            while waiting:
                if (block := waiting.pop()) not in body and rank[block] > rank[header]:
                    body.add(block)
                    waiting.extend(predecessors[block])
            for block in body:
                loops[block].append(rank[header])
            keys[closing := _close_loop(header, ends, body)] = [*loops[header], math.inf]
            bodies[closing] = body
    keys.update({block: [*loops[block], rank[block]] for block in blocks})
    ordered = sorted(keys, key=keys.__getitem__)
    for number, block in enumerate(ordered):
        # Finished threads exit first, so that the rest get the fast paths for a whole batch.
        block.order = -1 - number if block.exits and not block.steps else number
        block.cost = cost_of(block.instructions, waits=block.rendezvous is not None)
    _find_live_registers(ordered)
    for closing, body in bodies.items():
        closing.successors[0].turn_cost = _least_turn_cost(closing)
        if closing.polls and _only_waits(closing, body):
            for block in (closing, *body):
                block.spins = True


def _only_waits(closing: BasicBlock, body: set[BasicBlock]) -> bool:
    """Whether it writes no memory, and no earlier turn has a say in whether it ends."""
    instructions = [found for block in body for found in block.instructions]
    if any(block.call for block in body) or not all(map(only_watches, instructions)):
        return False
    changing = {name for block in body for name in block.writes} & closing.live_in
    changing |= {"%clock", "%clock64", "%globaltimer"}
    while fresh := {
        name
        for found in instructions
        if not changing.isdisjoint(sources(found))
        for name in results(found)
        if name not in changing
    }:
        changing |= fresh
    leaving = (block for block in body if not {closing, *body}.issuperset(block.successors))
    return changing.isdisjoint(names_in(block.condition for block in leaving if block.condition))


def _least_turn_cost(closing: BasicBlock) -> BlockCost:
    path, following = [], closing.successors
    while following:
        path.append(block := max(following, key=lambda found: found.order))
        following = [at for at in block.successors if block.order < at.order <= closing.order]
    return BlockCost(*map(sum, zip(*(block.cost for block in path), strict=True)))


def _close_loop(header: BasicBlock, ends: list[BasicBlock], body: set[BasicBlock]) -> BasicBlock:
    candidates = [found for block in (header, *ends) for found in block.instructions]
    candidates = candidates or [Instruction("bra", (), (), None, ())]
    closing = BasicBlock(
        successors=[header],
        closes_loop=loop_statement(candidates[0], candidates[-1]),
        polls=any(block.polls for block in body),
        awaits_phase=any(at.opcode == "mbarrier" for block in body for at in block.instructions),
    )
    header.retries = any(is_swap(found) for block in body for found in block.instructions)
    for block in ends:
        block.successors = [closing if found is header else found for found in block.successors]
    return closing


def _reverse_postorder(entry: BasicBlock) -> list[BasicBlock]:
    finished, seen = [], {entry}
    path = [(entry, iter(reversed(entry.successors)))]
    while path:
        block, successors = path[-1]
        following = next((found for found in successors if found not in seen), None)
        if following is None:
            finished.append(block)
            path.pop()
        else:
            seen.add(following)
            path.append((following, iter(reversed(following.successors))))
    return finished[::-1]


def _find_live_registers(ordered: list[BasicBlock]) -> None:
    changed = True
    while changed:
        changed = False
        for block in reversed(ordered):
            block.live_out = frozenset().union(*(found.live_in for found in block.successors))
            live_in = block.live_out - block.writes | block.reads
            changed |= live_in != block.live_in
            block.live_in = live_in
