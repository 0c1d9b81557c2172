"""Runs a launch again with other garbage, to see which undefined values change its result."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from workbench.backends.interpreter.image import SimulatedImage, SimulationJob, SimulationResult
from workbench.backends.interpreter.journal import Journal
from workbench.backends.interpreter.rations import Ration
from workbench.backends.interpreter.session import Substitute
from workbench.core.defects import CopyInFlight, Defect, UnsetVariable
from workbench.core.dialects import Language
from workbench.core.races import Race
from workbench.core.tallies import Tallies

# Beside the usual NaN and -1: zero, and very large numbers of each sign in every type.
_OTHER_POISONS = (0x00, 0x7B, 0xFB)
_MOST_TRIED_ALONE = 8
_LEAST_GRADED_STEPS, _LEAST_STEPS = 50_000, 200_000
_SLOWDOWN = 3


def limited(job: SimulationJob, tallies: Tallies, steps: int, slowdown: int) -> SimulationJob:
    """Limits a job to the steps that a rerun should need, given its first run's."""
    needed = 0 if tallies.has_timed_out else slowdown * steps
    if job.step_limit:
        return replace(job, step_limit=min(job.step_limit, _LEAST_GRADED_STEPS + needed))
    limit = _LEAST_STEPS + needed
    return replace(job, rerun_limit=min(job.rerun_limit or limit, limit))


@contextmanager
def rewound(journal: Journal) -> Iterator[None]:
    """Rewinds memory to before a launch, and restores the launch's results on exit."""
    journal.undo()
    try:
        yield
    finally:
        journal.redo()


def report_undefined_reads(
    image: SimulatedImage,
    job: SimulationJob,
    language: Language,
    first: SimulationResult,
    journal: Journal,
    ration: Ration | None = None,
) -> int:
    """Adds those that matter to the first run's tallies, and returns the work that this took."""
    reads = _unexplained_reads(first)
    if not reads or (first.is_cut and not _faults(first)):
        return 0
    reruns = _Reruns(image, job, first, journal, ration)
    with rewound(journal):
        reruns.report(reads, language)
    return reruns.work


def _unexplained_reads(outcome: SimulationResult) -> list[Hashable]:
    """Leaves out undefined reads of arrays that have a race, since the race explains them."""
    found = (tally.defect for tally in outcome.tallies.values())
    racing = {name for race in found if isinstance(race, Race) for name in race.arrays}
    reads = outcome.undefined_reads.items()
    return [key for key, read in reads if read.defect.subject not in racing]


class _Reruns:
    def __init__(
        self,
        image: SimulatedImage,
        job: SimulationJob,
        first: SimulationResult,
        journal: Journal,
        ration: Ration | None,
    ) -> None:
        self._image, self._first, self._journal = image, first, journal
        self._job = job if ration else limited(job, first.tallies, first.steps, _SLOWDOWN)
        self._ration = ration and replace(ration, work=_SLOWDOWN * ration.work)
        self.work = 0

    def report(self, reads: list[Hashable], language: Language) -> None:
        for byte in _OTHER_POISONS:
            if other := self._differing(Substitute(byte, reads)):
                break
        else:
            return
        if 1 < len(reads) <= _MOST_TRIED_ALONE:
            reads = [key for key in reads if self._differing(Substitute(byte, [key]))] or reads
        tallies = self._first.tallies
        # An error that comes and goes with the garbage is a consequence, not a second bug.
        with_other_garbage = _faults(other)
        for key, defect in _faults(self._first).items():
            if with_other_garbage.get(key) != defect:
                del tallies[key]
        for key in reads:
            read = self._first.undefined_reads[key]
            if isinstance(read.defect, UnsetVariable) and read.location:
                read = replace(read, defect=language.unset_variable(read.location))
            tallies.add(read, on_any_line=True)

    def _differing(self, substitute: Substitute) -> SimulationResult | None:
        first, journal = self._first, Journal()
        try:
            other = self._image.launch(self._job, (), substitute, journal, self._ration)
        finally:
            journal.undo()
        self.work += other.work
        if other.tallies.has_timed_out and first.tallies.has_timed_out:
            return None
        if first.is_cut or other.is_cut:
            # Garbage that is in memory at a cut may yet be overwritten. Only a fault is final.
            is_same = _faults(first).keys() <= _faults(other).keys()
        else:
            is_same = (
                other.printed == first.printed
                and _faults(other) == _faults(first)
                and journal.agrees_with(self._journal)
            )
        return None if is_same else other


def _faults(outcome: SimulationResult) -> dict[Hashable, Defect]:
    """Those that a run with no observers finds."""
    pairs = ((key, tally.defect) for key, tally in outcome.tallies.items())
    return {key: defect for key, defect in pairs if not isinstance(defect, Race | CopyInFlight)}
