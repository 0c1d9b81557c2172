"""Checks that each inner index of `a[i][j]` stays inside its own dimension."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from workbench.backends.interpreter.decoding import Decoder, Step
from workbench.backends.interpreter.session import LanesStopped
from workbench.backends.interpreter.state import Group
from workbench.backends.interpreter.values import DTYPES, Value, pick, spread
from workbench.core.defects import RowOverrun
from workbench.ptx.isa import memory_uses
from workbench.ptx.program import Instruction
from workbench.ptx.subscripts import Subscripts


@dataclass(frozen=True, eq=False)
class SubscriptedAccess(Instruction):
    subscripts: Subscripts = field(kw_only=True)


def row_checks(decoder: Decoder) -> list[Step]:
    """The steps to put before an instruction."""
    if not isinstance(instruction := decoder.instruction, SubscriptedAccess):
        return []
    subscripts, wide = instruction.subscripts, DTYPES["u64"]
    readers = [decoder.reader(stride.offset, wide) for stride in subscripts.strides]
    read_address = decoder.wide_address(subscripts.address)
    # As unsigned, a negative offset is too large as well.
    limits = [
        (read, outer.size) for read, outer in zip(readers[1:], subscripts.strides, strict=False)
    ]

    def step(group: Group) -> None:
        for read, limit in limits:
            offsets = read(group)
            if (offsets.max() if offsets.ndim else offsets) >= limit:
                mask = spread(offsets >= limit, group.count)
                first = np.argmax(mask)
                own = [pick(read_one(group), first) for read_one in readers]
                defect = _overrun(group, instruction, int(pick(read_address(group), first)), own)
                group.report(defect, instruction, mask)
                raise LanesStopped(mask)

    return [step]


def _overrun(
    group: Group, instruction: SubscriptedAccess, address: int, offsets: list[Value]
) -> RowOverrun:
    subscripts, (use,) = instruction.subscripts, memory_uses(instruction)
    sizes, names = [stride.size for stride in subscripts.strides], subscripts.names
    moved = [int(offset.view(np.int64)) for offset in offsets]
    region = group.batch.session.memory.region_at(address - sum(moved))
    memory = region.name if region else ""
    aliases = group.batch.session.aliases
    stack = group.frame.call_stack(instruction)
    pointer = aliases.used(region, stack, use.kind) if region else None
    own = pointer.name if pointer else memory
    return RowOverrun(
        access=None if use.space == "param" else use.kind,
        array=own if own in names else "" if names[1:] else names[0],
        memory=memory,
        indices=tuple(offset // size for offset, size in zip(moved, sizes, strict=True)),
        extents=tuple(outer // inner for outer, inner in pairwise(sizes)),
        is_flat=subscripts.is_in_first_row,
    )
