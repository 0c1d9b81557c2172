"""A dry run of a large launch's first and last blocks, with every check on."""

import math
from dataclasses import dataclass, replace

from workbench.analysis.races.detector import RaceDetector
from workbench.analysis.reruns import report_undefined_reads
from workbench.backends.interpreter.image import SimulatedImage, SimulationJob
from workbench.backends.interpreter.journal import Journal
from workbench.backends.interpreter.rations import Ration
from workbench.core.defects import InactiveSourceLane, Race, UnsetMemory, UnsetVariable
from workbench.core.devices import LaunchShape
from workbench.core.dialects import Language
from workbench.core.tallies import Tallies, Tally

# Up to about this many threads, Python's overhead for each instruction outweighs their own cost.
_THREADS_AT_AN_END = 512
_FEWEST_AT_AN_END, _MOST_AT_AN_END = 2, 4
# Only a finished run tells whether garbage matters, so one that has read some gets more work.
_MORE_FOR_UNDEFINED_READS = 16
# What the native backend cannot find.
ONLY_INTERPRETED = Race | UnsetMemory | UnsetVariable | InactiveSourceLane


@dataclass(frozen=True)
class Sample:
    """`blocks` were started. With `is_cut`, some of them did not get to their end."""

    tallies: Tallies
    work: int
    blocks: int
    is_cut: bool

    def added_to(self, whole: Tallies) -> list[Tally]:
        """All bugs, given those that a native run of the whole launch has found."""
        own = [t for t in self.tallies.values() if isinstance(t.defect, ONLY_INTERPRETED)]
        if all(isinstance(tally.defect, Race) for tally in own):
            return [*whole.values(), *own]
        # What comes of an undefined value is no further bug, unless the reruns have shown it is.
        return [*(tally for key, tally in whole.items() if key in self.tallies), *own]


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
    ends = _ends(job.shape)
    rations = [Ration(blocks, budget / len(ends)) for blocks in ends]
    observers = [RaceDetector()] if job.shape.threads > 1 else []
    journal = Journal()
    try:
        first = image.launch(job, observers, None, journal, rations)
        work = first.work + report_undefined_reads(image, job, language, first, journal, rations)
    finally:
        journal.undo()
    is_unsettled = first.is_cut and bool(first.undefined_reads) and not first.tallies.has_errors
    return Sample(first.tallies, work, first.blocks, first.is_cut), is_unsettled


def _ends(shape: LaunchShape) -> list[range]:
    fitting = _THREADS_AT_AN_END // shape.threads_per_block
    count = max(_FEWEST_AT_AN_END, min(fitting, _MOST_AT_AN_END))
    if shape.blocks <= 2 * count:
        return [range(shape.blocks)]
    return [range(count), range(shape.blocks - count, shape.blocks)]
