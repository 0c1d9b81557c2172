"""Collects what a sampled launch is charged on one card."""

import math

from workbench.analysis.timing.caches import Room
from workbench.analysis.timing.estimates import Charge, Limiter, Waste
from workbench.analysis.timing.scaling import Scale
from workbench.core.devices import WARP_SIZE, occupancy
from workbench.core.target import PublishedCard
from workbench.ptx.program import Instruction
from workbench.toolkit.resources import Resources

# Less than so many times the least possible is no waste.
LEAST_EXCESS = 1.5
_FEWEST_BUSY_LANES = 20
# The share of L2 that keeps data for reuse, and the L1 that shared memory can never take.
_L2_SHARE, _LEAST_L1_BYTES = 0.5, 28 << 10


class Bill:
    """A charge is the time that the work would take if all the SMs shared it evenly."""

    def __init__(self, scale: Scale, card: PublishedCard, resources: Resources) -> None:
        self.scale, self.card, self.resources = scale, card, resources
        self.rates, self.shape, self.log = card.rates, scale.sample.shape, scale.sample.log
        shared, blocks = resources.shared_bytes + self.shape.shared_bytes, self.shape.blocks
        self.occupancy = occupancy(card, self.shape.threads_per_block, resources.registers, shared)
        self.blocks_on_busiest_sm = math.ceil(blocks / card.multiprocessors)
        resident = max(1, min(self.occupancy.blocks_per_sm, self.blocks_on_busiest_sm))
        self.room = Room(
            l1_bytes=_LEAST_L1_BYTES + max(0, card.shared_per_sm - resident * shared),
            l2_bytes=_L2_SHARE * card.l2_bytes,
            blocks_on_an_sm=resident,
            blocks_on_the_card=min(blocks, resident * card.multiprocessors),
        )
        # What one cycle of one SM is charged.
        self.cycle = 1 / self.rates.clock_hz / card.multiprocessors
        self.charges: list[Charge] = []
        # For each instruction that few lanes run, how many times as many a warp has.
        self.idleness: dict[Instruction, float] = {}
        for block, visits in self.log.visits.items():
            runs, lanes = scale.total(visits.runs), scale.total(visits.lanes)
            if lanes < _FEWEST_BUSY_LANES * runs:
                self.idleness |= dict.fromkeys(block.instructions, WARP_SIZE * runs / lanes)

    def charge(
        self,
        limiter: Limiter,
        instruction: Instruction | None,
        seconds: float,
        waste: Waste = Waste.NONE,
        excess: float = math.inf,
    ) -> None:
        if seconds > 0:
            stack = self.log.locations.get(instruction, ()) if instruction else ()
            waste = waste if excess >= LEAST_EXCESS else Waste.NONE
            self.charges.append(Charge(limiter, stack, float(seconds), waste, float(excess)))
