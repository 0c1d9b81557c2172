"""Charges instructions to the schedulers that issue them and the units that run them."""

from typing import NamedTuple

from workbench.analysis.timing.bill import Bill
from workbench.analysis.timing.estimates import Limiter, Waste
from workbench.analysis.timing.instructions import FREE, MachineCost, Pipe, machine_cost
from workbench.analysis.timing.latency import Timed
from workbench.analysis.timing.layout import UNROLLED_AGAIN
from workbench.core.devices import SCHEDULERS_PER_SM, WARP_SIZE
from workbench.core.rates import Rates
from workbench.ptx.isa import effects
from workbench.ptx.program import Instruction


class _Price(NamedTuple):
    """An SM's `cycles` for one use of a unit, and the cycles until a result."""

    limiter: Limiter
    cycles: float
    latency: float


def _prices(rates: Rates) -> dict[Pipe, _Price]:
    by_lanes = {
        Pipe.FLOAT: (Limiter.FLOAT, rates.float_lanes, rates.float_cycles),
        Pipe.INTEGER: (Limiter.INTEGER, rates.integer_lanes, rates.float_cycles),
        Pipe.DOUBLE: (Limiter.DOUBLE, rates.double_lanes, rates.double_cycles),
        Pipe.SPECIAL: (Limiter.SPECIAL, rates.special_lanes, rates.special_cycles),
        Pipe.CONVERSION: (Limiter.CONVERSIONS, rates.conversion_lanes, rates.special_cycles),
        Pipe.SHUFFLE: (Limiter.SHARED, rates.shuffle_lanes, rates.shuffle_cycles),
    }
    return {
        unit: _Price(limiter, WARP_SIZE / lanes, latency)
        for unit, (limiter, lanes, latency) in by_lanes.items()
    } | {Pipe.TENSOR: _Price(Limiter.TENSOR, 1 / rates.tensor_flops, rates.tensor_cycles)}


def charge_units(bill: Bill) -> dict[Instruction, Timed]:
    """Gives the timing of each instruction that ran, apart from what memory adds."""
    prices, layout, timings = _prices(bill.rates), bill.log.layout, {}
    for block, visits in bill.log.visits.items():
        runs = bill.scale.total(visits.runs)
        for found in block.instructions:
            cost = FREE if found in layout.merged else machine_cost(found)
            timings[found], why = (
                _timed(found, cost, prices, bill.rates),
                _waste(bill, found, cost),
            )
            each = runs * bill.cycle / (UNROLLED_AGAIN if found in layout.overhead else 1)
            bill.charge(Limiter.INSTRUCTIONS, found, each * cost.issues / SCHEDULERS_PER_SM, *why)
            for unit, uses in cost.uses.items():
                bill.charge(prices[unit].limiter, found, each * uses * prices[unit].cycles, *why)
    return timings


def _waste(bill: Bill, instruction: Instruction, cost: MachineCost) -> tuple[Waste, float]:
    if instruction in bill.idleness:
        return Waste.IDLE_LANES, bill.idleness[instruction]
    return (
        (Waste.DIVISION, cost.issues) if instruction.opcode in ("div", "rem") else (Waste.NONE, 1)
    )


def _timed(
    instruction: Instruction, cost: MachineCost, prices: dict[Pipe, _Price], rates: Rates
) -> Timed:
    if (sync := effects(instruction).sync) in ("barrier", "fence"):
        return Timed(1, rates.barrier_cycles if sync == "barrier" else rates.l2_cycles)
    # One warp has only its own scheduler's part of each unit.
    busy = (uses * prices[unit].cycles * SCHEDULERS_PER_SM for unit, uses in cost.uses.items())
    latency = sum(steps * prices[unit].latency for unit, steps in cost.chain.items())
    return Timed(max([cost.issues, *busy]), latency)
