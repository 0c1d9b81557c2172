"""How the assembler rearranges PTX's basic blocks, as far as that changes their time."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from workbench.analysis.timing.instructions import machine_cost
from workbench.backends.interpreter.flow import BasicBlock
from workbench.ptx.isa import memory_uses, results
from workbench.ptx.program import Address, Instruction, Literal, Name

UNROLLED_AGAIN = 4
_LONGEST_UNROLLED, _LONGEST_PREDICATED = 32, 12
_WIDEST_ACCESS = 16


@dataclass
class Layout:
    """`jumping` are the blocks that end in a real branch, and not in predicated instructions.

    `unrolled` end the loops that are unrolled again, which spares most of their `overhead`.
    `merged` are the accesses that are part of another's wide one.
    """

    jumping: set[BasicBlock] = field(default_factory=set)
    unrolled: set[BasicBlock] = field(default_factory=set)
    overhead: set[Instruction] = field(default_factory=set)
    merged: set[Instruction] = field(default_factory=set)

    def add(self, block: BasicBlock) -> None:
        is_loop = any(following.successors == [block] for following in block.successors)
        if is_loop and (overhead := _loop_overhead(block.instructions)):
            self.unrolled.add(block)
            self.overhead.update(overhead)
        elif block.selector and not _is_predicated(block):
            self.jumping.add(block)


def _is_predicated(block: BasicBlock) -> bool:
    """Whether its branch only goes around a short run of instructions, or chooses between two."""

    def join(side: BasicBlock) -> BasicBlock:
        issues = 0.0
        while len(side.successors) == 1 and not (side.closes_loop or side.rendezvous or side.call):
            issues += sum(machine_cost(found).issues for found in side.instructions)
            if issues > _LONGEST_PREDICATED or side.successors[0] in block.successors:
                return side if issues > _LONGEST_PREDICATED else side.successors[0]
            side = side.successors[0]
        return side

    if len(block.successors) != 2:
        return False
    one, other = block.successors
    return join(one) in (other, join(other)) or join(other) is one


def _loop_overhead(instructions: Sequence[Instruction]) -> list[Instruction]:
    """For the whole body of a short loop that NVRTC has unrolled, its counting, test and jump.

    The assembler unrolls such a loop UNROLLED_AGAIN times more. Any other loop gives none.
    """
    if len(instructions) > _LONGEST_UNROLLED or len(instructions) < 3:
        return []
    steps = [
        found
        for found in instructions
        if re.fullmatch(r"add\.s(32|64)", found.form)
        and found.operands[0] == found.operands[1]
        and isinstance(found.operands[2], Literal)
        and found.operands[2].value % UNROLLED_AGAIN == 0
    ]
    counters, jump = {found.operands[0] for found in steps}, instructions[-1]
    tests = [
        found
        for found in instructions
        if found.opcode == "setp"
        and jump.predicate
        and jump.predicate.text in results(found)
        and not counters.isdisjoint(found.operands)
    ]
    return [*steps, *tests, jump] if tests else []


def mergeable_accesses(instructions: Sequence[Instruction]) -> list[list[Instruction]]:
    """Runs of neighbouring words of shared memory in a basic block, each in ascending order.

    The assembler makes each aligned part of such a run one wide access.
    """
    by_base: dict[tuple[str, str], dict[int, Instruction]] = defaultdict(dict)
    for found in instructions:
        if re.fullmatch(r"(ld|st)\.shared\.[bsuf](32|64)", found.form):
            base = next(one.base for one in found.operands if isinstance(one, Address))
            if isinstance(base, Name):
                by_base[found.form, base.text].setdefault(base.offset, found)
    runs: list[list[Instruction]] = []
    for by_offset in by_base.values():
        for offset, found in sorted(by_offset.items()):
            size = memory_uses(found)[0].size
            if offset - size not in by_offset or len(runs[-1]) * size == _WIDEST_ACCESS:
                runs.append([])
            runs[-1].append(found)
    return [run for run in runs if len(run) in (2, 4)]
