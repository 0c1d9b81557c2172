"""A card's file, in the format of those in core/cards."""

import json
from dataclasses import fields

from workbench.backends.gpu import driver
from workbench.backends.targets import memory_bytes
from workbench.core.progress import with_progress
from workbench.core.rates import Rates
from workbench.core.target import SIMULATED_CARD, Target
from workbench.measure.calibration.measuring import Microbenchmarks

# An SM has a whole number of these groups of lanes.
_LANES_IN_A_GROUP = 64


def card_file(target: Target) -> str:
    """Measures the current GPU, which should have nothing else to do."""
    gpu, rates = target.device.number, Microbenchmarks(target).all()
    measured = dict(with_progress(rates, "Measuring", len(fields(Rates)) - 1))
    attributes = {
        name: driver.attribute(gpu, driver.attribute_named(name))
        for name in SIMULATED_CARD.attributes
    }
    # Memory moves data twice in each cycle. Clocks are in kHz.
    bus_bytes = attributes["GLOBAL_MEMORY_BUS_WIDTH"] / 8
    bandwidth = 2e3 * attributes["MEMORY_CLOCK_RATE"] * bus_bytes
    lanes = _LANES_IN_A_GROUP * max(1, round(measured["float_lanes"] / _LANES_IN_A_GROUP))
    clock_hz = max(1e3 * attributes["CLOCK_RATE"], measured["clock_hz"])
    lines = [
        "# Written by `workbench calibrate`.",
        f"name = {json.dumps(target.card.name)}",
        f"memory_bytes = {memory_bytes(target)}",
        f"bytes_per_second = {max(bandwidth, measured['dram_bytes_per_second']):.4g}",
        f"flops = {2 * lanes * target.card.multiprocessors * clock_hz:.4g}",
        "\n[attributes]",
        *(f"{name} = {value}" for name, value in attributes.items()),
        "\n[rates]\nis_measured = true",
        *(f"{name} = {value:.4g}" for name, value in measured.items()),
    ]
    return "\n".join(lines) + "\n"
