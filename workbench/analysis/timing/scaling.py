"""From a sample's counts to those of the whole launch."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workbench.analysis.timing.sampling import TimedSample
from workbench.backends.interpreter.values import Value

# The blocks that ran in this last share of a sample that was cut are taken to go on as they did.
_RECENT_SHARE = 1 / 8


class LaunchExtent(NamedTuple):
    """What the launch itself got through: its first `blocks`, in so many instructions of warps."""

    blocks: int
    instructions: int


@dataclass(frozen=True)
class Scale:
    """A sampled block stands for `weights` blocks, each of which does `stretches` times as much."""

    sample: TimedSample
    weights: Value
    stretches: Value

    @property
    def by_block(self) -> Value:
        return self.weights * self.stretches

    def total(self, by_warp: Value) -> float:
        return float(self.sample.by_block(by_warp) @ self.by_block)


def scale_of(sample: TimedSample, extent: LaunchExtent | None) -> Scale | None:
    """None if neither the sample nor the launch has seen a block to its end."""
    weights, counts = sample.blocks.weights, sample.by_block(sample.instructions_by_warp)
    stretches, blocks = np.ones(len(counts)), sample.shape.blocks
    if sample.log.is_whole:
        is_typical = weights > 1
        if extent and extent.blocks == blocks and is_typical.any():
            # Where the work depends on the data, the sampled blocks may be lighter or heavier.
            share = _share_of(extent.instructions, counts * weights, is_typical)
            stretches[is_typical] = share
        return Scale(sample, weights, stretches)
    if not (extent and extent.blocks):
        return None
    path, is_running = sample.log.path, np.zeros(len(counts), bool)
    for _, warps in path[int(len(path) * (1 - _RECENT_SHARE)) :]:
        is_running[warps // sample.shape.warps_per_block] = True
    total = extent.instructions * blocks / extent.blocks
    stretches[is_running] = max(1.0, _share_of(total, counts * weights, is_running))
    return Scale(sample, weights, stretches)


def _share_of(total: float, parts: Value, chosen: Value) -> float:
    """What the chosen parts must be multiplied by, for all to add up to the total."""
    return max(0.0, float(total - parts[~chosen].sum())) / max(1.0, float(parts[chosen].sum()))
