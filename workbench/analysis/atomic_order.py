"""Runs a launch again with its atomics in another order, to see whether its results change."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from workbench.analysis.examination import Examined
from workbench.analysis.reruns import limited, rewound
from workbench.backends.interpreter.image import SimulatedImage, SimulationJob
from workbench.backends.interpreter.journal import Journal
from workbench.core.buffers import HostBytes
from workbench.core.datatypes import CType, Scalar, leaves
from workbench.ptx.atomics import AtomicLine, AtomicSites, culprits, sites_of

_SLOWDOWN = 8
# Of the largest value in an array. Long sums in another order differ by less than this.
_ROUNDING = {"float32": 1e-4, "float64": 1e-12, "float16": 1e-2}


class OrderEffect(IntEnum):
    NONE = 0
    LAST_DIGITS = 1
    OTHER_RESULTS = 2


@dataclass(frozen=True)
class OrderDependence:
    effect: OrderEffect
    lines: list[AtomicLine]


def order_dependence(
    image: SimulatedImage, job: SimulationJob, first: Examined, lines: list[AtomicLine]
) -> OrderDependence | None:
    """Leaves memory as the first run did. A run that does not end in time proves nothing."""
    job = limited(job, first.tallies, first.steps, _SLOWDOWN)
    only_rounds = all(line.only_rounds for line in lines)

    def effect_of(sites: AtomicSites) -> OrderEffect:
        journal = Journal()
        try:
            tallies = image.launch(replace(job, reordered=sites), (), None, journal).tallies
        finally:
            journal.undo()
        if tallies.has_errors:
            return OrderEffect.NONE if tallies.has_timed_out else OrderEffect.OTHER_RESULTS
        if journal.agrees_with(first.journal):
            return OrderEffect.NONE
        if only_rounds or all(_is_rounding(*pair) for pair in journal.beside(first.journal)):
            return OrderEffect.LAST_DIGITS
        return OrderEffect.OTHER_RESULTS

    with rewound(first.journal):
        if not (effect := effect_of(sites_of(lines))):
            return None
        return OrderDependence(effect, culprits(lines, lambda sites: effect_of(sites) >= effect))


def _is_rounding(element: CType, ours: HostBytes, theirs: HostBytes) -> bool:
    if np.array_equal(ours, theirs):
        return True
    dtype, *others = {leaf.dtype if isinstance(leaf, Scalar) else "" for leaf in leaves(element)}
    if others or dtype not in _ROUNDING or len(ours) % np.dtype(dtype).itemsize:
        return False
    with np.errstate(all="ignore"):
        a, b = (memory.view(dtype).astype(np.float64) for memory in (ours, theirs))
        allowed = _ROUNDING[dtype] * np.abs(a[np.isfinite(a)]).max(initial=0)
        return np.allclose(a, b, rtol=0, atol=allowed, equal_nan=True)
