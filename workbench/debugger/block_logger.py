"""A recording of one block that has values too: all that stepping its threads needs."""

from dataclasses import replace

import numpy as np

from workbench.backends.interpreter.memory import Region
from workbench.backends.interpreter.session import Abandoned
from workbench.backends.interpreter.state import Batch, Group
from workbench.backends.interpreter.values import Lanes, spread
from workbench.debugger.arrays import LastingMemory
from workbench.debugger.launches import KeptLaunch
from workbench.debugger.recording import Executed, Log, Logger, Transfer
from workbench.ptx.isa import effects, results
from workbench.ptx.program import Instruction

# A -G build is some tens of times as slow.
_PATIENCE = 20


def record_block(launch: KeptLaunch, memory: LastingMemory, block: int) -> Log:
    """The other blocks run too if this one may depend on them."""
    blocks = range(launch.shape.blocks) if launch.blocks_communicate else [block]
    return _BlockLogger(launch, memory, block).record(blocks, _PATIENCE * launch.job.timeout)


class _BlockLogger(Logger):
    def __init__(self, launch: KeptLaunch, memory: LastingMemory, block: int) -> None:
        super().__init__(launch, memory)
        self._block, self._own = block, range(0)
        self._registers = {
            name: {
                register for one in found for v in one.variables for _, register in v.assignments
            }
            for name, found in launch.build.functions.items()
        }

    def on_batch(self, batch: Batch) -> None:
        if self._own:
            raise Abandoned
        super().on_batch(batch)
        if self._block in batch.numbers:
            first = batch.numbers.index(self._block) * self._cohort.width
            self._own = range(first, first + self._cohort.width)

    def on_attempt(self, group: Group, instruction: Instruction) -> None:
        super().on_attempt(group, instruction)
        row = effects(instruction)
        if (row.memory or row.sync or row.control) and "param" not in instruction.modifiers:
            attempt = Executed(self._frame(group.frame), instruction, group.lanes, is_attempt=True)
            self._add(group, attempt, [])

    def _part(self, lanes: Lanes) -> slice:
        return slice(*np.searchsorted(lanes, (self._own.start, self._own.stop)))

    def _add(self, group: Group, event: Executed, made: list[tuple[Region, Transfer]]) -> None:
        part = slice(None)
        if self._cohort.size > len(self._own):
            # Copies, since a slice would keep the whole batch's array alive.
            event.lanes = event.lanes[part := self._part(event.lanes)].copy()
            if not event.lanes.size:
                return
            made = [(region, self._own_part(transfer)) for region, transfer in made]
        event.choice = None
        if not event.is_attempt and (wanted := self._registers.get(group.frame.function.name)):
            event.values = {
                name: spread(group[name], group.count)[part].copy()
                for name in wanted.intersection(results(event.instruction))
            }
            self.log.nbytes += sum(values.nbytes for values in event.values.values())
        for region, transfer in made:
            start = array.offset if (array := self._lasting.get(region)) else 0
            transfer.data = region.data[transfer.bytes - start]
            # Stepping back keeps what each store overwrote, and whether that was set.
            self.log.nbytes += transfer.data.nbytes * (1 if transfer.kind == "load" else 3)
        super()._add(group, event, made)

    def _own_part(self, transfer: Transfer) -> Transfer:
        part = self._part(transfer.lanes)
        lanes, places = transfer.lanes[part].copy(), transfer.places[part].copy()
        return replace(transfer, lanes=lanes, places=places)
