"""What the timing model says that one operation asks of the card."""

from typing import NamedTuple

from workbench.analysis.timing.estimates import Estimate, combined
from workbench.analysis.timing.ideal import ideal_kernel
from workbench.core.target import PublishedCard

_MOST_KERNELS_AT_ONCE = 128
# The driver takes a pageable copy up to this size along with the call, and returns at once.
_MOST_STAGED_BYTES = 64 << 10


class WorkCost(NamedTuple):
    """It takes `seconds`, besides its launch, if it has that `share` of its engine.

    A `caveat` is a note for whoever is given a time that has this in it.
    """

    seconds: float
    share: float = 1.0
    holds_host: bool = False
    caveat: str = ""


class UnknownCost(NamedTuple):
    """The `reason` follows "It has none, since"."""

    reason: str


NO_WORK = WorkCost(0.0, 1 / _MOST_KERNELS_AT_ONCE)


def kernel_cost(estimate: Estimate) -> WorkCost:
    """Its share is that of the places for blocks, or of the card's throughput if that is more."""
    if not (seconds := estimate.running_seconds):
        return NO_WORK
    share = max(NO_WORK.share, combined(estimate.spread) / seconds)
    if estimate.shape and estimate.occupancy:
        places = max(1, estimate.occupancy.blocks_per_sm) * estimate.card.multiprocessors
        share = max(share, estimate.shape.blocks / places)
    return WorkCost(seconds, min(1.0, share))


def traffic_cost(card: PublishedCard, nbytes: int) -> WorkCost:
    """Of a fill or a copy that reads and writes so many bytes of the card's own memory in all."""
    return kernel_cost(ideal_kernel("", card, nbytes))


def transfer_cost(card: PublishedCard, nbytes: int, is_pageable: bool) -> WorkCost:
    """Of a copy between the host and the card."""
    if not is_pageable:
        return WorkCost(nbytes / card.rates.pinned_bytes_per_second)
    rate = min(card.rates.pageable_bytes_per_second, card.rates.pinned_bytes_per_second)
    return WorkCost(nbytes / rate, holds_host=nbytes > _MOST_STAGED_BYTES)
