"""The second order of execution, in which chosen atomics meet as they otherwise never would.

The lanes of each go last to first, which reverses blocks and warps too (`instructions/atomics.py`).
And threads that come to one ahead of the rest let those overtake them, which is decided here.
Blocks still start in order, and a thread is held only while others can run, so nothing hangs.
"""

from collections.abc import Sequence

from workbench.backends.interpreter.flow import BasicBlock, Routine
from workbench.ptx.atomics import AtomicSites, is_among
from workbench.ptx.dataflow import closure


def overtaken_at(routines: Sequence[Routine], sites: AtomicSites) -> frozenset[BasicBlock]:
    """The basic blocks before which the first threads to arrive wait for the others."""
    if not sites:
        return frozenset()
    instructions = (found for routine in routines for found in routine.function.instructions)
    # Holding lanes back splits their warps, and that is no matter of atomics.
    if any(found.opcode == "activemask" for found in instructions):
        return frozenset()
    return frozenset(
        block
        for routine in routines
        for block in closure(routine.entry, lambda block: block.successors)
        if not block.rendezvous and any(is_among(found, sites) for found in block.instructions)
    )
