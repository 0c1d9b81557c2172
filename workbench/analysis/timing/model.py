"""Prices a sampled launch at a card's rates."""

import math
from collections import defaultdict
from collections.abc import Mapping
from functools import cache

import numpy as np

from workbench.analysis.counters import LINE_BYTES, SECTOR_BYTES
from workbench.analysis.timing.caches import Room, Traffic, global_traffic, lost_share
from workbench.analysis.timing.contention import queued_atomics
from workbench.analysis.timing.estimates import Charge, Estimate, Limiter, Waste, combined
from workbench.analysis.timing.instructions import (
    FREE,
    MachineCost,
    Unit,
    machine_cost,
)
from workbench.analysis.timing.latency import Timed, critical_path
from workbench.analysis.timing.layout import UNROLLED_AGAIN
from workbench.analysis.timing.sampling import Site
from workbench.analysis.timing.scaling import Scale
from workbench.core.devices import SCHEDULERS_PER_SM, WARP_SIZE, occupancy
from workbench.core.target import PublishedCard
from workbench.ptx.code import DeviceCode
from workbench.ptx.isa import effects, float_count
from workbench.ptx.program import Instruction
from workbench.toolkit.resources import Resources

# From the end of one block to the first instruction of the block that takes its place. Fitted.
_TURNOVER_CYCLES = 500
# What a load waits for each pass after its first.
_PASS_CYCLES = 2
# The share of L2 that keeps data for reuse, and the L1 that shared memory can never take.
_L2_SHARE, _LEAST_L1_BYTES = 0.5, 28 << 10
_LEAST_EXCESS, _FEWEST_BUSY_LANES = 1.5, 20
_LIMITERS = {
    Unit.FLOAT: Limiter.FLOAT,
    Unit.INTEGER: Limiter.INTEGER,
    Unit.DOUBLE: Limiter.DOUBLE,
    Unit.SPECIAL: Limiter.SPECIAL,
    Unit.CONVERSION: Limiter.CONVERSIONS,
    Unit.SHUFFLE: Limiter.SHARED,
    Unit.TENSOR: Limiter.TENSOR,
}
_OF_THE_WHOLE_CARD = (Limiter.MEMORY, Limiter.ATOMICS, Limiter.BLOCKS, Limiter.LATENCY)


def estimate_launch(
    name: str,
    scale: Scale,
    card: PublishedCard,
    resources: Resources,
    code: DeviceCode,
) -> Estimate:
    return _Model(scale, card, resources).estimate(name, code)


class _Model:
    def __init__(self, scale: Scale, card: PublishedCard, resources: Resources) -> None:
        self._scale, self._sample, self._log = scale, scale.sample, scale.sample.log
        self._card, self._rates, self._resources = card, card.rates, resources
        shape, rates = self._sample.shape, card.rates
        shared = resources.shared_bytes + shape.shared_bytes
        self._occupancy = occupancy(card, shape.threads_per_block, resources.registers, shared)
        self._on_busiest_sm = math.ceil(shape.blocks / card.multiprocessors)
        resident = max(1, min(self._occupancy.blocks_per_sm, self._on_busiest_sm))
        self._room = Room(
            l1_bytes=_LEAST_L1_BYTES + max(0, card.shared_per_sm - resident * shared),
            l2_bytes=_L2_SHARE * card.l2_bytes,
            blocks_on_an_sm=resident,
            blocks_on_the_card=min(shape.blocks, resident * card.multiprocessors),
        )
        # What one cycle of one SM comes to, with the work shared by all.
        self._cycle = 1 / rates.clock_hz / card.multiprocessors
        self._unit_cycles = {
            Unit.FLOAT: WARP_SIZE / rates.float_lanes,
            Unit.INTEGER: WARP_SIZE / rates.integer_lanes,
            Unit.DOUBLE: WARP_SIZE / rates.double_lanes,
            Unit.SPECIAL: WARP_SIZE / rates.special_lanes,
            Unit.CONVERSION: WARP_SIZE / rates.conversion_lanes,
            Unit.SHUFFLE: WARP_SIZE / rates.shuffle_lanes,
            Unit.TENSOR: 1 / rates.tensor_flops,
        }
        self._unit_latencies = {
            Unit.FLOAT: rates.float_cycles,
            Unit.INTEGER: rates.float_cycles,
            Unit.DOUBLE: rates.double_cycles,
            Unit.SPECIAL: rates.special_cycles,
            Unit.CONVERSION: rates.special_cycles,
            Unit.SHUFFLE: rates.shuffle_cycles,
            Unit.TENSOR: rates.tensor_cycles,
        }
        self._accesses: dict[Instruction, Timed] = {}
        self._charges: list[Charge] = []

    def estimate(self, name: str, code: DeviceCode) -> Estimate:
        shape = self._sample.shape
        self._charge_instructions()
        traffic = global_traffic(self._scale, self._room)
        for site in self._log.sites:
            self._charge_access(site, traffic.get(site))
        self._charge_atomics(traffic)
        latency = self._charge_latency()
        self._charge(Limiter.BLOCKS, None, shape.blocks / self._rates.blocks_per_second)
        spread: dict[Limiter, float] = defaultdict(float)
        for charge in self._charges:
            spread[charge.limiter] += charge.seconds
        unevenness = self._unevenness()
        limits = {
            limiter: seconds * (1 if limiter in _OF_THE_WHOLE_CARD else unevenness)
            for limiter, seconds in spread.items()
        } | {Limiter.LATENCY: latency}
        return Estimate(
            name=name,
            card=self._card,
            running_seconds=self._running_seconds(limits),
            limits=limits,
            spread=dict(spread),
            charges=tuple(self._charges),
            shape=shape,
            occupancy=self._occupancy,
            sources=code.sources,
            macros=code.macros,
        )

    def _running_seconds(self, limits: Mapping[Limiter, float]) -> float:
        """A last wave that is not full has less work, and waits as long as any."""
        resident = self._room.blocks_on_an_sm
        full, last = divmod(self._on_busiest_sm, resident)
        # The warps of a block with barriers all wait at the same time.
        has_barriers = any(effects(found).sync == "barrier" for found in self._log.locations)
        takers = 1 if has_barriers else self._sample.shape.warps_per_block

        def one_wave(blocks: int) -> float:
            own = {name: seconds * blocks / self._on_busiest_sm for name, seconds in limits.items()}
            own[Limiter.LATENCY] = limits[Limiter.LATENCY] / (full + bool(last))
            return combined(own, takers * blocks)

        return full * one_wave(resident) + (one_wave(last) if last else 0)

    def _unevenness(self) -> float:
        """The work of the busiest SM over that of the average one."""
        counts = self._sample.by_block(self._sample.instructions_by_warp) * self._scale.stretches
        mean = float(counts @ self._scale.weights) / self._sample.shape.blocks
        busiest = max(self._on_busiest_sm, float(counts.max()) / mean)
        return busiest * self._card.multiprocessors / self._sample.shape.blocks

    def _charge(
        self,
        limiter: Limiter,
        instruction: Instruction | None,
        seconds: float,
        waste: Waste = Waste.NONE,
        excess: float = math.inf,
    ) -> None:
        if seconds > 0:
            location = self._log.locations.get(instruction) if instruction else None
            waste = waste if excess >= _LEAST_EXCESS else Waste.NONE
            self._charges.append(Charge(limiter, location, float(seconds), waste, float(excess)))

    def _cost(self, instruction: Instruction) -> MachineCost:
        return FREE if instruction in self._log.layout.merged else machine_cost(instruction)

    def _charge_instructions(self) -> None:
        busiest = 0.0
        for block, visits in self._log.visits.items():
            if not (runs := self._scale.total(visits.runs)):
                continue
            lanes, busiest = self._scale.total(visits.lanes) / runs, max(busiest, runs)
            idle = Waste.IDLE_LANES if lanes < _FEWEST_BUSY_LANES else Waste.NONE
            for found in block.instructions:
                cost, why = self._cost(found), (idle, WARP_SIZE / lanes)
                if not idle and found.opcode in ("div", "rem"):
                    why = Waste.DIVISION, cost.issues
                each = (
                    runs
                    * self._cycle
                    / (UNROLLED_AGAIN if found in self._log.layout.overhead else 1)
                )
                self._charge(
                    Limiter.INSTRUCTIONS, found, each * cost.issues / SCHEDULERS_PER_SM, *why
                )
                for unit, uses in cost.uses.items():
                    self._charge(
                        _LIMITERS[unit], found, each * uses * self._unit_cycles[unit], *why
                    )
        if self._resources.spill_bytes:
            self._charge_spills()

    def _charge_spills(self) -> None:
        """PTX does not show them, so they are taken to lie evenly among its instructions."""
        written = sum(len(block.instructions) for block in self._log.visits)
        ran = self._scale.total(self._sample.instructions_by_warp)
        stores = self._resources.spill_bytes / 4 * ran / written
        passes = 2 * stores * WARP_SIZE / self._rates.shared_lanes
        self._charge(Limiter.L1, None, passes * self._cycle, Waste.SPILLS)
        self._charge_local(None, stores, stores, Waste.SPILLS)

    def _charge_local(
        self, instruction: Instruction | None, loads: float, stores: float, waste: Waste
    ) -> None:
        """Takes lines. Stores go on to L2, and the threads' frames may overflow either cache."""
        rates, room = self._rates, self._room
        frames = self._resources.local_bytes * self._sample.shape.threads_per_block
        loads *= lost_share(room.l1_bytes, frames * room.blocks_on_an_sm)
        in_l2 = loads / rates.l2_load_bytes_per_second + stores / rates.l2_store_bytes_per_second
        self._charge(Limiter.L2, instruction, in_l2 * LINE_BYTES, waste)
        past_l2 = (loads + stores) * lost_share(room.l2_bytes, frames * room.blocks_on_the_card)
        self._charge(
            Limiter.MEMORY, instruction, past_l2 * LINE_BYTES / rates.dram_bytes_per_second, waste
        )

    def _total(self, site: Site, count: str) -> float:
        patterns = self._log.sites[site].values()
        return self._scale.total(sum(one.repeats * getattr(one, count) for one in patterns))

    def _charge_access(self, site: Site, traffic: Traffic | None) -> None:
        rates, (instruction, kind, region) = self._rates, site
        if not (requests := self._total(site, "requests")):
            return
        passes, least = self._total(site, "passes"), self._total(site, "least_passes")
        limiter, waste, latency = Limiter.L1, Waste.SCATTERED, rates.l1_cycles
        cycles, excess = passes * WARP_SIZE / rates.shared_lanes, passes / least
        if region.space == "shared":
            limiter, waste, latency = Limiter.SHARED, Waste.BANK_CONFLICTS, rates.shared_cycles
            if kind == "atomic":
                is_float = float_count(instruction)
                rate = rates.shared_float_atomics if is_float else rates.shared_integer_atomics
                cycles, waste = max(cycles, passes / rate), Waste.CONTENTION
                latency *= passes / requests if is_float else 1
        elif region.space == "const":
            # A constant that all lanes share is an operand, and no access at all.
            cycles, waste = 0 if passes == least else 2 * passes, Waste.CONSTANT_INDEX
            latency = 0 if passes == least else latency
        elif region.space == "local":
            waste, excess = Waste.LOCAL_MEMORY, math.inf
            loads = passes if kind == "load" else 0
            self._charge_local(instruction, loads, passes - loads, waste)
        elif traffic:
            waste = Waste.TILE_LOADS if effects(instruction).sync == "matrix" else waste
            latency = self._charge_traffic(site, traffic)
        self._charge(limiter, instruction, cycles * self._cycle, waste, excess)
        timed = Timed(cycles / requests, latency + _PASS_CYCLES * (passes / requests - 1))
        self._accesses[instruction] = max(timed, self._accesses.get(instruction, timed))

    def _charge_traffic(self, site: Site, traffic: Traffic) -> float:
        """Gives the site's mean latency."""
        rates, instruction = self._rates, site.instruction
        used, l2_bytes = self._total(site, "used_bytes"), traffic.l2_sectors * SECTOR_BYTES
        if site.kind == "load":
            per_byte, per_line = rates.l2_load_bytes_per_second, rates.l2_load_lines_per_second
        else:
            per_byte, per_line = rates.l2_store_bytes_per_second, rates.l2_store_lines_per_second
        if site.kind != "atomic":
            seconds = max(l2_bytes / per_byte, traffic.l2_lines / per_line)
            self._charge(
                Limiter.L2, instruction, seconds, Waste.SCATTERED, seconds * per_byte / used
            )
        seconds = max(
            traffic.dram_bytes / rates.dram_bytes_per_second,
            traffic.dram_lines / rates.dram_lines_per_second,
        )
        why = Waste.SCATTERED, self._total(site, "sectors") * SECTOR_BYTES / used
        if why[1] < _LEAST_EXCESS or traffic.dram_bytes < _LEAST_EXCESS * used:
            why = Waste.REFETCHED, traffic.fetches
        elif site.kind == "store":
            seconds *= 2  # A sector that is written only in part must be read first.
        self._charge(Limiter.MEMORY, instruction, seconds, *why)
        past_l2 = min(1.0, traffic.dram_waits / l2_bytes) if l2_bytes else 0.0
        far = rates.l2_cycles + past_l2 * (rates.dram_cycles - rates.l2_cycles)
        misses = traffic.l1_misses if site.kind == "load" else 1.0
        return rates.l1_cycles + misses * (far - rates.l1_cycles)

    def _charge_atomics(self, traffic: Mapping[Site, Traffic]) -> None:
        if sites := [site for site in traffic if site.kind == "atomic"]:
            queues = queued_atomics(self._scale, sites, self._rates)
            waste = Waste.CONTENTION if queues.are_contended else Waste.NONE
            for site, seconds in zip(sites, queues.seconds, strict=True):
                self._charge(Limiter.ATOMICS, site.instruction, seconds, waste)

    def _timed(self, instruction: Instruction) -> Timed:
        cost = self._cost(instruction)
        if access := self._accesses.get(instruction):
            return access
        if effects(instruction).sync == "barrier":
            return Timed(1, self._rates.barrier_cycles)
        if effects(instruction).sync == "fence":
            return Timed(1, self._rates.l2_cycles)
        # One warp has only its own scheduler's part of each unit.
        busy = (
            uses * self._unit_cycles[unit] * SCHEDULERS_PER_SM for unit, uses in cost.uses.items()
        )
        latency = sum(steps * self._unit_latencies[unit] for unit, steps in cost.chain.items())
        return Timed(max([cost.issues, *busy]), latency)

    def _charge_latency(self) -> float:
        """Charges the time of a full card, and gives that of this grid.

        One warp is followed. A block is as slow as its busiest warp, in proportion to that one.
        """
        shape, scale, timed = self._sample.shape, self._scale, cache(self._timed)
        counts = self._sample.instructions_by_warp.reshape(len(scale.weights), -1)
        longest = counts.max(axis=1) * scale.stretches
        block = int(np.argmax(longest * scale.weights))
        warp = block * shape.warps_per_block + int(counts[block].argmax())
        path = (found for found, warps in self._log.path if warp in warps)
        waits = critical_path(path, timed, self._log.layout)
        # How many such warps make up the launch, and its longest block.
        paths, most = (
            float(one) / counts.max(axis=1)[block]
            for one in (longest @ scale.weights, longest.max())
        )
        slot_cycle = self._cycle / max(1, self._occupancy.blocks_per_sm)
        for instruction, cycles in waits.items():
            is_barrier = effects(instruction).sync == "barrier"
            is_far = timed(instruction).latency > 2 * self._rates.l1_cycles
            waste = Waste.LOAD if is_far and instruction in self._accesses else Waste.NONE
            waste = Waste.BARRIER if is_barrier else waste
            self._charge(Limiter.LATENCY, instruction, cycles * paths * slot_cycle, waste)
        self._charge(Limiter.LATENCY, None, _TURNOVER_CYCLES * shape.blocks * slot_cycle)
        cycles = sum(waits.values())
        waves = math.ceil(self._on_busiest_sm / self._room.blocks_on_an_sm)
        typical = waves * cycles * paths / shape.blocks + (waves - 1) * _TURNOVER_CYCLES
        return max(typical, cycles * most) / self._rates.clock_hz
