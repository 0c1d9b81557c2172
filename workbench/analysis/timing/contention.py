"""How atomics on global memory queue in L2, which changes each word of a sector once in a turn."""

from typing import NamedTuple

import numpy as np

from workbench.analysis.counters import SECTOR_BYTES
from workbench.analysis.timing.requests import PLACE_BITS, PLACE_MASK
from workbench.analysis.timing.sampling import MemorySite
from workbench.analysis.timing.scaling import Scale
from workbench.backends.interpreter.values import Value
from workbench.core.rates import Rates
from workbench.ptx.isa import float_count, is_swap

# Fewer hits than this on a place may be chance, and say nothing of the blocks that were left out.
_LEAST_HITS = 3
# On an H100, atomics on a small array keep one slice of L2 busy for every so many bytes.
_SLICE_BYTES = 512


class Queues(NamedTuple):
    """Each site's seconds in the slowest of the queues. That may be at one busy place."""

    seconds: Value
    are_contended: bool


def queued_atomics(scale: Scale, sites: list[MemorySite], rates: Rates) -> Queues:
    regions = list(dict.fromkeys(site.region for site in sites))
    parts = []
    for number, site in enumerate(sites):
        for found in scale.sample.log.sites[site].values():
            warps, turns = found.touched >> PLACE_BITS, found.depths
            if not (float_count(site.instruction) or is_swap(site.instruction)):
                # The assembler has a warp combine its integers first, if all go to one word.
                turns = np.where(found.used_bytes[warps] <= SECTOR_BYTES // 4, 1, turns)
            sectors = np.array(found.shifts)[:, None] + (found.touched & PLACE_MASK)
            places = regions.index(site.region) << PLACE_BITS | sectors
            blocks = warps // scale.sample.shape.warps_per_block
            parts.append(
                np.stack(np.broadcast_arrays(number, places, blocks, turns)).reshape(4, -1)
            )
    numbers, places, blocks, turns = np.concatenate(parts, axis=1)
    totals, own = turns * scale.by_block[blocks], turns * scale.stretches[blocks]

    def at_busiest(spans: Value) -> Value:
        _, spans = np.unique(spans, return_inverse=True)
        sampled = len(scale.weights)
        sharers = np.bincount(np.unique(spans * sampled + blocks) // sampled)
        whole = np.where(sharers[spans] >= min(_LEAST_HITS, sampled), totals, own)
        is_busiest = spans == np.bincount(spans, whole).argmax()
        return np.bincount(numbers, whole * is_busiest, len(sites))

    spread = np.bincount(numbers, totals, len(sites)) / rates.atomics_per_second
    in_slice = at_busiest(places // (_SLICE_BYTES // SECTOR_BYTES))
    at_place = at_busiest(places) / [
        rates.float_atomics_per_second_at_one_place
        if float_count(site.instruction)
        else rates.integer_atomics_per_second_at_one_place
        for site in sites
    ]
    slowest = max(spread, in_slice / rates.atomics_per_second_in_one_slice, at_place, key=np.sum)
    return Queues(slowest, slowest is not spread)
