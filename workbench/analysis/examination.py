"""Simulates a launch with every check on, and again unoptimised for the bugs that erases."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from workbench.analysis.async_copies import CopiesInFlight
from workbench.analysis.races.detector import RaceDetector
from workbench.analysis.reruns import limited, report_undefined_reads, rewound
from workbench.backends.interpreter.image import (
    MAX_THREADS,
    SimulatedImage,
    SimulationJob,
    SimulationResult,
)
from workbench.backends.interpreter.journal import Journal
from workbench.backends.interpreter.observers import Observer
from workbench.backends.interpreter.rations import Ration
from workbench.core.accesses import parameter_of
from workbench.core.defects import Defect, RowOverrun, StackOverflow, UnsetMemory
from workbench.core.dialects import Language
from workbench.core.errors import SimulatorLimit
from workbench.core.races import Race
from workbench.core.tallies import Tallies, Tally

# Unoptimised code takes up to some tens of times as long.
_UNOPTIMISED_SLOWDOWN = 50


@dataclass(frozen=True)
class Examined:
    """`steps` are the first run's, and `work` includes the reruns'. `journal` can undo it."""

    tallies: Tallies
    printed: str
    steps: int
    work: int
    detector: RaceDetector
    journal: Journal


class Examination:
    """One launch with every check on. Its `journal` can undo it."""

    def __init__(
        self, image: SimulatedImage, job: SimulationJob, optimised: Examined | None = None
    ) -> None:
        self._image, self._job = image, job
        self._detector = RaceDetector(job.marked_lines, optimised.detector if optimised else None)
        self.journal = Journal()

    def run(
        self, observers: Sequence[Observer] = (), ration: Ration | None = None
    ) -> SimulationResult:
        detector = self._detector if self._job.shape.threads > 1 else None
        observers = [*observers, detector] if detector else observers
        if self._image.decode(self._job.signature).copies_asynchronously:
            observers = [*observers, CopiesInFlight(detector)]
        return self._image.launch(self._job, observers, None, self.journal, ration)

    def conclude(
        self, first: SimulationResult, language: Language, ration: Ration | None = None
    ) -> Examined:
        reruns = report_undefined_reads(
            self._image, self._job, language, first, self.journal, ration
        )
        work = first.work + reruns
        return Examined(
            first.tallies, first.printed, first.steps, work, self._detector, self.journal
        )


def examine(
    image: SimulatedImage,
    job: SimulationJob,
    language: Language,
    observers: Sequence[Observer] = (),
) -> Examined:
    examination = Examination(image, job)
    return examination.conclude(examination.run(observers), language)


def examine_within(
    image: SimulatedImage,
    job: SimulationJob,
    language: Language,
    observers: Sequence[Observer],
    budget: int,
) -> Examined | None:
    """None, with all memory as it was, if the launch needs more than `budget` work.

    A launch that fits is examined to the end, so its reruns can take its work past the budget.
    """
    if job.shape.threads > MAX_THREADS or image.least_work(job) > budget:
        return None
    examination = Examination(image, job)
    first = examination.run(
        observers, Ration(range(job.shape.blocks), budget, is_all_or_nothing=True)
    )
    if first.is_cut:
        examination.journal.undo()
        return None
    return examination.conclude(first, language)


def examine_unoptimised(
    optimised: SimulatedImage,
    unoptimised: SimulatedImage,
    job: SimulationJob,
    language: Language,
    first: Examined,
) -> list[Tally]:
    """All bugs, given a second build that still has the bugs which the optimiser erased.

    Raises SimulatorLimit if that build cannot be run to its end.
    """
    unoptimised.share_variables(optimised)
    again = limited(job, first.tallies, first.steps, _UNOPTIMISED_SLOWDOWN)
    examination = Examination(unoptimised, again, first)
    with rewound(first.journal):
        try:
            second = examination.conclude(examination.run(), language).tallies
        finally:
            examination.journal.undo()
    # It may be merely slow, or deep where the optimiser made a recursion into a loop.
    overflows = any(isinstance(tally.defect, StackOverflow) for tally in second.values())
    if overflows or second.has_timed_out:
        if not first.tallies.has_errors:
            raise SimulatorLimit("it did not finish in time, or its calls nest too deeply.")
        _borrow_loop_line(first.tallies, second)
        return list(first.tallies.values())
    exact = [tally for tally in second.values() if tally.defect.severity == "error"]
    kinds = {tally.defect.kind for tally in exact}
    # What optimised code makes of an unset variable or an overrun is arbitrary, and no further bug.
    if "uninitialized" in kinds:
        kinds |= {"out-of-bounds", "assert"}
    if kinds:
        kinds.add("timeout")
    others = [tally for tally in first.tallies.values() if tally.defect.kind not in kinds]
    overrun = {tally.defect.subject for tally in exact if isinstance(tally.defect, RowOverrun)}
    return exact + [tally for tally in others if not _follows_from(overrun, tally.defect)]


def _follows_from(overrun: set[Hashable], defect: Defect) -> bool:
    """An index that strays into the next row may meet another thread there, or garbage."""
    if isinstance(defect, Race):
        return parameter_of(defect.second.array) in overrun
    return isinstance(defect, UnsetMemory) and defect.subject in overrun


def _borrow_loop_line(tallies: Tallies, unoptimised: Tallies) -> None:
    """An optimised loop may have no instruction left on the line of its `for` or `while`."""
    for key, tally in list(tallies.items()):
        for exact in unoptimised.values():
            if tally.defect.kind == exact.defect.kind == "timeout":
                tallies[key] = replace(tally, location=exact.location)
