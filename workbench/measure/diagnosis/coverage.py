"""What the launches as a whole left out: inputs that no thread read, and axes that they lack."""

from collections.abc import Iterator, Sequence

import numpy as np

from workbench.backends.interpreter.values import Value
from workbench.core.editable import Editable, may_edit
from workbench.debugger.launches import KeptLaunch
from workbench.debugger.recording import Log
from workbench.measure.diagnosis.evidence import PlacedTensor
from workbench.measure.diagnosis.facts import LackedAxis
from workbench.ptx.isa import sources


def unread_elements(logs: Sequence[Log], tensor: PlacedTensor) -> Value:
    """`logs` must be of every block of every launch."""
    bank = tensor.arrays[0].bank
    is_read = np.zeros(bank.size, bool)
    for transfer in (found for log in logs for event in log.events for found in event.transfers):
        if transfer.bank is bank and transfer.kind != "store":
            is_read[transfer.bytes] = True
    offsets = tensor.addresses - bank.address
    is_given = (offsets >= 0) & (offsets < bank.size)
    return np.flatnonzero(is_given & ~is_read[offsets.clip(0, bank.size - 1)])


def lacked_axes(launch: KeptLaunch) -> Iterator[LackedAxis]:
    """A library may well use all three, so only the learner's own lines count."""
    lines = {
        name: found.locations[0]
        for found in reversed(launch.instructions)
        for name in sources(found)
        if found.locations and found.locations[0].path in launch.code.sources
    }
    grid, block = launch.shape.grid, launch.shape.block
    for axis, letter in ((1, "y"), (2, "z")):
        thread, size, place = (lines.get(f"%{name}.{letter}") for name in ("tid", "ntid", "ctaid"))
        # Blocks one thread high are fine if the index allows for their height.
        if thread and block[axis] == 1 and not (grid[axis] > 1 and size):
            yield LackedAxis(launch, f"threadIdx.{letter}", thread)
        # A grid one block high is fine for a low matrix, and then the block has the axis.
        is_doubtful = block[axis] == 1 or grid[0] > 1
        # A grid that the learner is given is large enough, and may have the axis at other sizes.
        if place and grid[axis] == 1 and is_doubtful and may_edit(Editable.GRID):
            yield LackedAxis(launch, f"blockIdx.{letter}", place)
