"""Charges accesses to shared memory, the caches and DRAM."""

import math
from collections import defaultdict

from workbench.analysis.counters import LINE_BYTES, SECTOR_BYTES
from workbench.analysis.timing.bill import LEAST_EXCESS, Bill
from workbench.analysis.timing.caches import Traffic, global_traffic, lost_share
from workbench.analysis.timing.contention import queued_atomics
from workbench.analysis.timing.estimates import Limiter, Waste
from workbench.analysis.timing.latency import Timed
from workbench.analysis.timing.sampling import MemorySite
from workbench.backends.interpreter.memory import Region
from workbench.core.accesses import AccessKind
from workbench.core.devices import WARP_SIZE
from workbench.ptx.isa import effects, float_count
from workbench.ptx.program import Instruction

# What a load waits for each pass after its first, and what a pass of constant memory takes.
_PASS_CYCLES = 2
_REGISTER_BYTES = 4
_MOSTLY = 0.75


def charge_memory(bill: Bill) -> dict[Instruction, Timed]:
    """Gives the timing of each instruction that made an access."""
    traffic, timings = global_traffic(bill.scale, bill.room), dict[Instruction, Timed]()
    # Several sites may each use a part of the same sectors, as with a pixel's three colours.
    used: dict[tuple[Region, AccessKind], float] = defaultdict(float)
    for site in traffic:
        used[site.region, site.kind] += _total(bill, site, "used_bytes")
    for site in bill.log.sites:
        if _total(bill, site, "requests"):
            if site in traffic:
                _charge_traffic(bill, site, traffic[site], used[site.region, site.kind])
            timed = _charge_site(bill, site, traffic.get(site))
            timings[site.instruction] = max(timed, timings.get(site.instruction, timed))
    if atomics := [site for site in traffic if site.kind == "atomic"]:
        queues = queued_atomics(bill.scale, atomics, bill.rates)
        waste = Waste.CONTENTION if queues.are_contended else Waste.NONE
        for site, seconds in zip(atomics, queues.seconds, strict=True):
            bill.charge(Limiter.ATOMICS, site.instruction, seconds, waste)
    if bill.resources.spill_bytes:
        _charge_spills(bill)
    return timings


def _total(bill: Bill, site: MemorySite, count: str) -> float:
    """Of one of the counts in `Requests`, for the whole launch."""
    patterns = bill.log.sites[site].values()
    return bill.scale.total(sum(one.repeats * getattr(one, count) for one in patterns))


def _charge_site(bill: Bill, site: MemorySite, traffic: Traffic | None) -> Timed:
    rates, (instruction, kind, region) = bill.rates, site
    requests, passes, least = (
        _total(bill, site, n) for n in ("requests", "passes", "least_passes")
    )
    limiter, waste, latency = Limiter.L1, Waste.SCATTERED, rates.l1_cycles
    cycles, excess = passes * WARP_SIZE / rates.shared_lanes, passes / least
    if region.space == "shared":
        limiter, waste, latency = Limiter.SHARED, Waste.BANK_CONFLICTS, rates.shared_cycles
        if kind == "atomic":
            is_float = float_count(instruction)  # That is a loop of compare-and-swap.
            rate = rates.shared_float_atomics if is_float else rates.shared_integer_atomics
            cycles, waste = max(cycles, passes / rate), Waste.CONTENTION
            latency *= passes / requests if is_float else 1
    elif region.space == "const":
        if passes == least:  # A constant that all lanes share is an operand, and no access.
            return Timed(0, 0)
        cycles, waste = _PASS_CYCLES * passes, Waste.CONSTANT_INDEX
    elif region.space == "local":
        waste, excess, loads = Waste.LOCAL_MEMORY, LEAST_EXCESS, passes if kind == "load" else 0
        _charge_local(bill, instruction, loads, passes - loads, waste)
    elif traffic:
        waste = Waste.TILE_LOADS if effects(instruction).sync == "matrix" else waste
        if excess < LEAST_EXCESS and instruction in bill.idleness:
            waste, excess = Waste.IDLE_LANES, bill.idleness[instruction]
        latency = _latency(bill, site, traffic)
    bill.charge(limiter, instruction, cycles * bill.cycle, waste, excess)
    return Timed(cycles / requests, latency + _PASS_CYCLES * (passes / requests - 1))


def _charge_traffic(bill: Bill, site: MemorySite, traffic: Traffic, of_array: float) -> None:
    """`of_array` are the bytes that all sites of its kind use of its array."""
    rates, used = bill.rates, _total(bill, site, "used_bytes")
    if site.kind != "atomic":
        byte_rate, line_rate = rates.l2_load_bytes_per_second, rates.l2_load_lines_per_second
        if site.kind == "store":
            byte_rate, line_rate = rates.l2_store_bytes_per_second, rates.l2_store_lines_per_second
        seconds = max(traffic.l2_sectors * SECTOR_BYTES / byte_rate, traffic.l2_lines / line_rate)
        excess = seconds * byte_rate / used
        why = (
            (Waste.REWRITTEN, math.inf) if _is_rewritten(bill, site) else (Waste.SCATTERED, excess)
        )
        bill.charge(Limiter.L2, site.instruction, seconds, *why)
    seconds = max(
        traffic.dram_bytes / rates.dram_bytes_per_second,
        traffic.dram_lines / rates.dram_lines_per_second,
    )
    waste, excess = Waste.SCATTERED, _total(bill, site, "sectors") * SECTOR_BYTES / used
    if excess < LEAST_EXCESS or traffic.array_bytes < LEAST_EXCESS * of_array:
        waste, excess = (
            Waste.REFETCHED if site.kind == "load" else Waste.NONE,
            traffic.array_bytes / traffic.footprint_bytes,
        )
    elif site.kind == "store":
        seconds *= 2  # A sector that is written only in part must be read first.
    bill.charge(Limiter.MEMORY, site.instruction, seconds, waste, excess)


def _is_rewritten(bill: Bill, site: MemorySite) -> bool:
    patterns = bill.log.sites[site].values()
    rewrites, repeats = sum(one.rewrites for one in patterns), sum(one.repeats for one in patterns)
    return site.kind == "store" and rewrites >= _MOSTLY * repeats


def _latency(bill: Bill, site: MemorySite, traffic: Traffic) -> float:
    """The mean, in cycles."""
    rates, l2_bytes = bill.rates, traffic.l2_sectors * SECTOR_BYTES
    past_l2 = min(1.0, traffic.dram_waits / l2_bytes) if l2_bytes else 0.0
    far = rates.l2_cycles + past_l2 * (rates.dram_cycles - rates.l2_cycles)
    past_l1 = traffic.l1_misses if site.kind == "load" else 1.0
    return rates.l1_cycles + past_l1 * (far - rates.l1_cycles)


def _charge_spills(bill: Bill) -> None:
    """PTX does not show them, so they are taken to lie evenly among its instructions."""
    written = sum(len(block.instructions) for block in bill.log.visits)
    ran = bill.scale.total(bill.scale.sample.instructions_by_warp)
    stores = bill.resources.spill_bytes / _REGISTER_BYTES * ran / written
    cycles = 2 * stores * WARP_SIZE / bill.rates.shared_lanes
    bill.charge(Limiter.L1, None, cycles * bill.cycle, Waste.SPILLS)
    _charge_local(bill, None, stores, stores, Waste.SPILLS)


def _charge_local(
    bill: Bill, instruction: Instruction | None, loads: float, stores: float, waste: Waste
) -> None:
    """Takes lines. Stores go on to L2, and the threads' frames may overflow either cache."""
    rates, room = bill.rates, bill.room
    frames = bill.resources.local_bytes * bill.shape.threads_per_block
    loaded = LINE_BYTES * loads * lost_share(room.l1_bytes, frames * room.blocks_on_an_sm)
    stored = LINE_BYTES * stores
    in_l2 = loaded / rates.l2_load_bytes_per_second + stored / rates.l2_store_bytes_per_second
    bill.charge(Limiter.L2, instruction, in_l2, waste)
    past_l2 = (loaded + stored) * lost_share(room.l2_bytes, frames * room.blocks_on_the_card)
    bill.charge(Limiter.MEMORY, instruction, past_l2 / rates.dram_bytes_per_second, waste)
