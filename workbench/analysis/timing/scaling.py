"""From a sample's counts to those of the whole launch."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from workbench.analysis.timing.sampling import TimedSample
from workbench.backends.interpreter.values import Value

# The blocks that ran in this last share of a sample that was cut are taken to go on as they did.
_RECENT_SHARE = 1 / 8
# A block is heavy if it does so many times as much as a typical light one.
_HEAVY = 1.5
# For each block that is run alone, in instructions of warps.
_LONGEST_BLOCK = 3e8

# Gives the instructions of one block, or None if they pass a limit.
BlockLength = Callable[[int, float], int | None]


class LaunchExtent(NamedTuple):
    """What the launch itself got through: its first `blocks`, in so many instructions of warps."""

    blocks: int
    instructions: int
    is_cut: bool = False
    # Those of block 0 alone, if they are known.
    first_block: int = 0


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

    @property
    def lengths(self) -> Value:
        """Each sampled block's instructions."""
        return self.sample.by_block(self.sample.instructions_by_warp) * self.stretches

    @property
    def busy_blocks(self) -> float:
        """How many of the launch's blocks do not do far less than the longest."""
        return float(self.weights[_HEAVY * self.lengths > self.lengths.max()].sum())


def scale_of(
    sample: TimedSample, extent: LaunchExtent | None, block_length: BlockLength
) -> Scale | None:
    """None if the launch is too long for its work to be known."""
    sampled = Scale(sample, sample.blocks.weights, np.ones(len(sample.blocks.numbers)))
    if extent and extent.is_cut:
        scale = sampled if sample.log.is_whole else _measured(sampled, block_length)
        return scale if scale and _explains(scale, extent) else None
    if not sample.log.is_whole:
        return _continued(sampled, extent) if extent else None
    return _corrected(sampled, extent.instructions) if extent else sampled


def _measured(sampled: Scale, block_length: BlockLength) -> Scale | None:
    """A launch's first blocks say nothing of the rest, so each sampled one is run to its end."""
    lengths = []
    for block in sampled.sample.blocks.numbers:
        if (length := block_length(block, _LONGEST_BLOCK)) is None:
            return None
        lengths.append(length)
    return replace(sampled, stretches=np.maximum(1.0, lengths / sampled.lengths))


def _explains(scale: Scale, extent: LaunchExtent) -> bool:
    """Not if the blocks that ran were much longer than any that stands for others."""
    lengths = scale.lengths
    typical = lengths[scale.weights == scale.weights.max()].max()
    beyond = extent.instructions - lengths[0] - lengths.max()
    return bool(beyond <= 2 * typical * max(1, extent.blocks))


def _continued(sampled: Scale, extent: LaunchExtent) -> Scale:
    """The blocks that were still running take what the launch did beyond the sample."""
    sample, lengths, total = sampled.sample, sampled.lengths, extent.instructions
    path, is_running = sample.log.path, np.zeros(len(lengths), bool)
    for _, warps in path[int(len(path) * (1 - _RECENT_SHARE)) :]:
        is_running[warps // sample.shape.warps_per_block] = True
    if is_running[0] and not is_running[1:].any() and extent.first_block:
        # Only the first blocks have work, as in a grid that is too large. Is it one, or many?
        stretches = np.where(is_running, max(1.0, extent.first_block / lengths[0]), 1.0)
        return _corrected(replace(sampled, stretches=stretches), total)
    share = max(1.0, _share_of(total, lengths * sampled.weights, is_running))
    return replace(sampled, stretches=np.where(is_running, share, 1.0))


def _corrected(sampled: Scale, total: float) -> Scale:
    """Where blocks differ, the sample may have met too many or too few of the heavy ones."""
    weights, lengths = sampled.weights, sampled.lengths
    if not (is_typical := weights > 1).any():
        return sampled
    is_heavy = (lengths >= _HEAVY * lengths[is_typical].min()) & (weights > 0)
    if is_heavy.any():
        (heavy, many), (light, rest) = (
            (np.average(lengths[kind], weights=weights[kind]), weights[kind].sum())
            for kind in (is_heavy, ~is_heavy)
        )
        moved = (total - lengths @ weights) / (heavy - light)
        if -many < moved < rest:
            factors = np.where(is_heavy, 1 + moved / many, 1 - moved / rest)
            return replace(sampled, weights=weights * factors)
    share = _share_of(total, lengths * weights, is_typical)
    return replace(sampled, stretches=sampled.stretches * np.where(is_typical, share, 1.0))


def _share_of(total: float, parts: Value, chosen: Value) -> float:
    """What the chosen parts must be multiplied by, for all to add up to the total."""
    return max(0.0, float(total - parts[~chosen].sum())) / max(1.0, float(parts[chosen].sum()))
