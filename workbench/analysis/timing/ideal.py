"""The time of a library's kernel, which cannot be seen: the least that its work allows."""

from workbench.analysis.timing.estimates import Estimate, Limiter
from workbench.core.target import PublishedCard


def ideal_kernel(
    name: str, card: PublishedCard, nbytes: float, flops: float = 0, element_bytes: int = 4
) -> Estimate:
    """Flops on elements of one or two bytes are taken to be a tensor core's."""
    rates, limiter, each_cycle = card.rates, Limiter.FLOAT, 2 * card.rates.float_lanes
    if element_bytes < 4:
        limiter, each_cycle = Limiter.TENSOR, rates.tensor_flops * 2 / element_bytes
    elif element_bytes > 4:
        limiter, each_cycle = Limiter.DOUBLE, 2 * rates.double_lanes
    limits = {
        Limiter.MEMORY: nbytes / rates.dram_bytes_per_second,
        limiter: flops / (each_cycle * card.multiprocessors * rates.clock_hz),
    }
    return Estimate(
        name=name, card=card, running_seconds=max(limits.values()), limits=limits, spread=limits
    )
