"""Checks a T4's asynchronous copies, which it makes at once, in the build for a newer card.

The T4's own code has no trace of the waits, so a missing one would pass there and fail elsewhere.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from workbench.analysis.examination import Examination
from workbench.analysis.sampling import examine_sample
from workbench.backends.interpreter.image import SimulatedImage, SimulationJob
from workbench.backends.interpreter.observers import Observer
from workbench.core.defects import CopyInFlight
from workbench.core.errors import WorkbenchError
from workbench.core.races import Race
from workbench.core.tallies import Tally
from workbench.core.target import CARDS, Target
from workbench.ptx.code import DeviceCode
from workbench.runtime.backend_choice import sample_budget
from workbench.runtime.entry import Entry

CARD_NAME = "A100"
_NEWER = CARDS[CARD_NAME]
_COPYING_HEADER = re.compile(r'^\s*\.file\s+\d+\s+"[^"]*(pipeline|async)[^"]*"', re.MULTILINE)
NOTE = (
    "A T4 happens to make an asynchronous copy at once, so this bug shows only on newer GPUs. "
    f"It was found in the {_NEWER.name}'s code."
)


@lru_cache(64)
def _may_copy(ptx: str) -> bool:
    return bool(_COPYING_HEADER.search(ptx))


def newer_build(entry: Entry, target: Target, code: DeviceCode) -> SimulatedImage | None:
    """None unless the kernel makes asynchronous copies there, and not on this target."""
    if target.card.capability >= _NEWER.capability or not _may_copy(code.ptx):
        return None
    try:
        image = entry.compiled.simulated(entry.code(replace(target, card=_NEWER)))
        if not image.decode(entry.signature).copies_asynchronously:
            return None
    except WorkbenchError:  # The source is for the T4 alone.
        return None
    image.share_variables(entry.compiled.simulated(code))
    return image


def early_uses(
    entry: Entry,
    image: SimulatedImage,
    job: SimulationJob,
    is_whole: bool,
    observers: Sequence[Observer] = (),
) -> list[Tally]:
    """From a dry run of the whole launch, or else of a sample."""
    if is_whole:
        examination = Examination(image, job)
        try:
            tallies = examination.run(observers).tallies
        finally:
            examination.journal.undo()
    else:
        budget = sample_budget(job.shape)
        tallies = examine_sample(image, job, entry.compiled.language, budget).tallies
    return [
        tally
        for tally in tallies.values()
        if isinstance(tally.defect, CopyInFlight)
        or (isinstance(tally.defect, Race) and tally.defect.landing and not tally.defect.excuse)
    ]
