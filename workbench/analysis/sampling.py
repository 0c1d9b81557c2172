"""A dry run of a large launch's first and last blocks, with every check on."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace

from workbench.analysis.examination import Examination
from workbench.backends.interpreter.image import SimulatedImage, SimulationJob
from workbench.backends.interpreter.rations import Ration
from workbench.core import defects
from workbench.core.devices import LaunchShape
from workbench.core.dialects import Language
from workbench.core.races import Race
from workbench.core.tallies import Tallies, Tally

# Up to about this many threads, Python's overhead for each instruction outweighs their own cost.
_THREADS_AT_AN_END = 512
_FEWEST_AT_AN_END, _MOST_AT_AN_END = 2, 4
# Only a finished run tells whether garbage matters, so one that has read some gets more work.
_MORE_FOR_UNDEFINED_READS = 6
# What the native backend cannot find.
ONLY_INTERPRETED = (
    Race
    | defects.CopyInFlight
    | defects.UnsetMemory
    | defects.UnsetVariable
    | defects.UnsetAccumulator
    | defects.InactiveSourceLane
    | defects.ActiveMaskAsFull
)


@dataclass(frozen=True)
class Sample:
    """`blocks` were started. With `is_cut`, some of them did not get to their end.

    `consequences` are the keys of the faults that came only of an undefined value.
    """

    tallies: Tallies
    work: int
    blocks: int
    is_cut: bool
    consequences: frozenset[Hashable]

    def added_to(self, whole: Tallies) -> list[Tally]:
        """All bugs, given those that a native run of the whole launch has found."""
        own = [t for t in self.tallies.values() if isinstance(t.defect, ONLY_INTERPRETED)]
        return [*(tally for key, tally in whole.items() if key not in self.consequences), *own]


def examine_sample(
    image: SimulatedImage, job: SimulationJob, language: Language, budget: int
) -> Sample:
    """Leaves memory as it was. Following up an undefined value comes on top of the budget.

    A GPU may run these blocks before any other, so what they do wrong the whole launch can too.
    One that waits for a missing block just spins until it is cut.
    """
    # Only the whole launch can tell whether a loop ends.
    job = replace(job, timeout=math.inf, step_limit=None)
    sample, is_unsettled = _sample(image, job, language, budget)
    if not is_unsettled:
        return sample
    longer, _ = _sample(image, job, language, _MORE_FOR_UNDEFINED_READS * budget)
    return replace(longer, work=sample.work + longer.work)


def _sample(
    image: SimulatedImage, job: SimulationJob, language: Language, budget: int
) -> tuple[Sample, bool]:
    """Also tells whether it was cut with an undefined read in doubt, and no error to report."""
    ration = Ration(sampled_blocks(job.shape), budget)
    examination = Examination(image, job)
    try:
        first = examination.run(ration=ration)
        faults = frozenset(first.tallies)
        work = examination.conclude(first, language, ration).work
    finally:
        examination.journal.undo()
    is_unsettled = first.is_cut and bool(first.undefined_reads) and not first.tallies.has_errors
    consequences = faults.difference(first.tallies)
    return Sample(first.tallies, work, first.blocks, first.is_cut, consequences), is_unsettled


def sampled_blocks(shape: LaunchShape) -> list[int]:
    """With the first block's neighbours along y and z, which may write where it does."""
    fitting, (width, height, _) = _THREADS_AT_AN_END // shape.threads_per_block, shape.grid
    count, every = max(_FEWEST_AT_AN_END, min(fitting, _MOST_AT_AN_END)), range(shape.blocks)
    return sorted(
        {*every[:count], *every[width:][:1], *every[width * height :][:1], *every[-count:]}
    )
