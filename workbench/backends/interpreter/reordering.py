"""The second order of execution, in which chosen atomics meet as they otherwise never would.

The lanes of each go last to first, which reverses blocks and warps too (`instructions/atomics.py`).
Threads that come to one ahead of the rest let those overtake them, and every other block is late
with a store that its neighbour may be watching. Both are decided here.
Blocks still start in order, and a thread is held only while others can run, so nothing hangs.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from workbench.backends.interpreter.flow import BasicBlock, Routine
from workbench.backends.interpreter.state import Group
from workbench.backends.interpreter.values import Value
from workbench.ptx.atomics import AtomicSites, is_among, posts_among
from workbench.ptx.dataflow import closure
from workbench.ptx.program import Instruction


class Holdups(NamedTuple):
    """The basic blocks before which threads let all others go first, once in each batch.

    At those that are `overtaken`, the first group to arrive does. At the `late`, its `latecomers`.
    """

    overtaken: frozenset[BasicBlock] = frozenset()
    late: frozenset[BasicBlock] = frozenset()


def holdups_at(routines: Sequence[Routine], sites: AtomicSites) -> Holdups:
    if not sites:
        return Holdups()

    def having(is_wanted: Callable[[Instruction, AtomicSites], bool]) -> frozenset[BasicBlock]:
        return frozenset(
            block
            for routine in routines
            for block in closure(routine.entry, lambda block: block.successors)
            if not block.rendezvous and any(is_wanted(at, sites) for at in block.instructions)
        )

    instructions = (found for routine in routines for found in routine.function.instructions)
    # Being overtaken splits warps, and that is no matter of atomics.
    sees_warps = any(found.opcode == "activemask" for found in instructions)
    return Holdups(frozenset() if sees_warps else having(is_among), having(posts_among))


def latecomers(group: Group) -> Value:
    """A mask of the lanes of every other block, so that each of the rest has late neighbours."""
    _, ranks = np.unique(group.batch.block_of[group.lanes], return_inverse=True)
    return ranks % 2 == 0
