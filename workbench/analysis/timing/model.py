"""Prices a sampled launch: its work, its waits, and how its waves of blocks overlap the two."""

import math
from collections import defaultdict
from collections.abc import Mapping, Set

import numpy as np

from workbench.analysis.timing.bill import Bill
from workbench.analysis.timing.estimates import Estimate, Limiter, Waste, combined
from workbench.analysis.timing.latency import Timed, critical_path
from workbench.analysis.timing.memory_charges import charge_memory
from workbench.analysis.timing.scaling import Scale
from workbench.analysis.timing.unit_charges import charge_units
from workbench.core.target import PublishedCard
from workbench.ptx.code import DeviceCode
from workbench.ptx.isa import effects
from workbench.ptx.program import Instruction
from workbench.toolkit.resources import Resources

# From the end of one block to the first instruction of the block that takes its place. Fitted.
_TURNOVER_CYCLES = 500
_OF_THE_WHOLE_CARD = (Limiter.MEMORY, Limiter.ATOMICS, Limiter.BLOCKS)


def estimate_launch(
    name: str, scale: Scale, card: PublishedCard, resources: Resources, code: DeviceCode
) -> Estimate:
    bill = Bill(scale, card, resources)
    timings, accesses = charge_units(bill), charge_memory(bill)
    far = {found for found, timed in accesses.items() if timed.latency > 2 * card.rates.l1_cycles}
    latency = _charge_latency(bill, timings | accesses, far)
    bill.charge(Limiter.BLOCKS, None, bill.shape.blocks / card.rates.blocks_per_second)
    spread: dict[Limiter, float] = defaultdict(float)
    for charge in bill.charges:
        spread[charge.limiter] += charge.seconds
    unevenness = _unevenness(bill)
    limits = {
        limiter: seconds * (1 if limiter in _OF_THE_WHOLE_CARD else unevenness)
        for limiter, seconds in spread.items()
    } | {Limiter.LATENCY: latency}
    return Estimate(
        name=name,
        card=card,
        running_seconds=_running_seconds(bill, limits),
        limits=limits,
        spread=dict(spread),
        charges=tuple(bill.charges),
        shape=bill.shape,
        occupancy=bill.occupancy,
        busy_blocks=scale.busy_blocks,
        sources=code.sources,
        macros=code.macros,
    )


def _unevenness(bill: Bill) -> float:
    """The work of the busiest SM over that of the average one."""
    scale, blocks = bill.scale, bill.shape.blocks
    mean = float(scale.lengths @ scale.weights) / blocks
    busiest = max(bill.blocks_on_busiest_sm, float(scale.lengths.max()) / mean)
    return busiest * bill.card.multiprocessors / blocks


def _charge_latency(
    bill: Bill, timings: Mapping[Instruction, Timed], far: Set[Instruction]
) -> float:
    """Charges the time of a full card, and gives that of this grid.

    One warp is followed. A block is as slow as its busiest warp, in proportion to that one.
    """
    shape, scale = bill.shape, bill.scale
    counts = scale.sample.instructions_by_warp.reshape(len(scale.weights), -1)
    longest = counts.max(axis=1) * scale.stretches
    waves = math.ceil(bill.blocks_on_busiest_sm / bill.room.blocks_on_an_sm)
    # One block may outlast all the waves of the others.
    is_outlasted = longest.max() > 2 * waves * (longest @ scale.weights) / shape.blocks
    block = int(np.argmax(longest if is_outlasted else longest * scale.weights))
    warp = block * shape.warps_per_block + int(counts[block].argmax())
    path = (found for found, warps in bill.log.path if warp in warps)
    waits = critical_path(path, timings.__getitem__, bill.log.layout)
    # Each sampled block's length, and that of all blocks, in paths like the one followed.
    lengths = longest / counts[block].max()
    paths = float(lengths @ scale.weights)
    slot_cycle = bill.cycle / max(1, bill.occupancy.blocks_per_sm)
    alone = _run_by_one_thread(bill)
    for instruction, cycles in waits.items():
        waste = Waste.LOAD if instruction in far else Waste.NONE
        waste = Waste.BARRIER if effects(instruction).sync == "barrier" else waste
        waste = Waste.ONE_THREAD if instruction in alone else waste
        bill.charge(Limiter.LATENCY, instruction, cycles * paths * slot_cycle, waste)
    if not is_outlasted:
        bill.charge(Limiter.LATENCY, None, _TURNOVER_CYCLES * shape.blocks * slot_cycle)
    cycles = sum(waits.values())
    typical = waves * cycles * paths / shape.blocks + (waves - 1) * _TURNOVER_CYCLES
    return max(typical, cycles * float(lengths.max())) / bill.rates.clock_hz


def _run_by_one_thread(bill: Bill) -> set[Instruction]:
    """The instructions of a block of several warps that only one lane of one warp runs."""
    warps = bill.shape.warps_per_block
    return {
        instruction
        for block, visits in bill.log.visits.items()
        if warps > 1
        and (visits.lanes == visits.runs).all()
        and np.count_nonzero(visits.runs.reshape(-1, warps), axis=1).max() == 1
        for instruction in block.instructions
    }


def _running_seconds(bill: Bill, limits: Mapping[Limiter, float]) -> float:
    """A last wave that is not full has less work, and waits as long as any."""
    every, resident = bill.blocks_on_busiest_sm, bill.room.blocks_on_an_sm
    full, last = divmod(every, resident)
    # The warps of a block with barriers all wait at the same time.
    has_barriers = any(effects(found).sync == "barrier" for found in bill.log.locations)
    takers = 1 if has_barriers else bill.shape.warps_per_block

    def one_wave(blocks: int) -> float:
        own = {limiter: seconds * blocks / every for limiter, seconds in limits.items()}
        own[Limiter.LATENCY] = limits[Limiter.LATENCY] / (full + bool(last))
        return combined(own, takers * blocks)

    return full * one_wave(resident) + (one_wave(last) if last else 0)
