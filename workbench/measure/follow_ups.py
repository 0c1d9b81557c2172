"""What `wb.check` tries besides its sizes: a second order for atomics, and harder inputs."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from workbench.measure.attempts import Attempt, Task
from workbench.measure.growth import Cost, Growth, rounded_up
from workbench.measure.probing import notes_on_hard_inputs
from workbench.measure.reruns import were_interpreted
from workbench.measure.second_order import SecondOrder
from workbench.measure.square_inputs import SQUARE_NOTE, hides_a_swap
from workbench.measure.verdicts import CheckFailure
from workbench.runtime.overrides import Recorder
from workbench.runtime.records import LaunchRecord, counted_work

# Enough elements for ties, and for an extreme value of each sign.
_SIZE_FOR_HARD_INPUTS = 31
_MOST_ELEMENTS_FOR_HARD_INPUTS = 1 << 18
# Hard inputs take four runs, each of this much work or this share of the whole check's.
_LITTLE_WORK, _SHARE_OF_WORK = 2_000, 1 / 12
# Several blocks meet at an atomic by this size.
_SIZE_FOR_ORDER, _SEVERAL_BLOCKS = 1000, 3
_BUDGET_FOR_ORDER = Cost(work=5_000, nbytes=16 << 20)


@dataclass(frozen=True)
class _Interpreted:
    launches: list[LaunchRecord]
    work: int
    elements: int


class FollowUps:
    """Both need the interpreter, so where the sizes are too large for it, smaller ones stand in.

    `not_reordered` are the sizes that have atomics, and were too large for a second order.
    """

    def __init__(self, task: Task, multiple: int) -> None:
        self._task, self._multiple = task, multiple
        self._order = SecondOrder(has_own_comparison=task.compare is not None)
        self._interpreted: dict[int, _Interpreted] = {}
        self._last_reordered: dict[Hashable, int] = {}
        self._has_failed = False
        self.not_reordered: set[int] = set()
        self._hides_a_swap: set[bool | None] = set()
        self._work, self._largest, self._has_special_values = 0, 0, False

    def after_run(
        self, size: int, attempt: Attempt, problem: CheckFailure | None
    ) -> CheckFailure | None:
        """Takes the problem of the attempt's latest run, and gives that of both orders."""
        recorder = attempt.recorder
        work = counted_work(recorder.launches) + attempt.reference_work
        self._work, self._largest = self._work + work, max(size, self._largest)
        self._has_special_values = self._has_special_values or not attempt.is_polynomial
        self._hides_a_swap.add(hides_a_swap(attempt.inputs, recorder.calls) if size > 1 else None)
        if were_interpreted(recorder.launches):
            self._interpreted[size] = _Interpreted(recorder.launches, work, attempt.largest_input)
            if problem or self._has_failed or self._is_worth_reordering(size, recorder, work):
                problem = attempt.run_reordered(self._order, problem)
            self._has_failed |= problem is not None
            return problem
        if size not in self._interpreted and self._order.atomics_in(recorder):
            self.not_reordered.add(size)
        return problem

    def _is_worth_reordering(self, size: int, recorder: Recorder, work: int) -> bool:
        """A size near the last one, with the same atomics in as many blocks, would add nothing."""
        grids = (min(launch.shape.blocks, _SEVERAL_BLOCKS) for launch in recorder.launches)
        kind = frozenset(self._order.atomics_in(recorder)), frozenset(grids)
        last = self._last_reordered.get(kind, 0)
        if size < 2 * last or (last >= _SIZE_FOR_ORDER and work > _LITTLE_WORK):
            return False
        self._last_reordered[kind] = size
        return True

    def order_at_smaller_sizes(self, tried: Mapping[int, object]) -> dict[int, CheckFailure]:
        """A size that is right in one order and wrong in the other, if one is found."""
        reached = max(self._interpreted, default=0)
        if not self.not_reordered or reached >= _SIZE_FOR_ORDER:
            return {}
        growth = Growth(_BUDGET_FOR_ORDER, self._multiple, max(64, self._multiple))
        for size in growth.pilots(min(*self.not_reordered, 16 * _SIZE_FOR_ORDER)):
            with suppress(Exception):  # The function need not work at sizes that nobody asked for.
                attempt = Attempt(self._task, size)
                is_right = not attempt.run_bare(())
                work = counted_work(attempt.launches)
                growth.record(size, Cost(work=work, nbytes=attempt.nbytes), work)
                is_new = is_right and size not in tried
                if is_new and (problem := attempt.run_reordered(self._order, None)):
                    return {size: problem}
        return {}

    def notes(self) -> list[str]:
        """For a check that has passed."""
        notes = list(self._order.notes)
        if self._has_special_values and (found := self._size_for_hard_inputs()):
            notes += notes_on_hard_inputs(self._task, *found)
        if self._hides_a_swap - {None} == {True}:
            notes.append(SQUARE_NOTE.format(step=self._multiple if self._multiple > 1 else 5))
        return notes

    def _size_for_hard_inputs(self) -> tuple[int, list[LaunchRecord]] | None:
        """With the launches that passed there."""
        sizes, budget = sorted(self._interpreted), max(_LITTLE_WORK, _SHARE_OF_WORK * self._work)
        least = min(self._largest, _SIZE_FOR_HARD_INPUTS)
        if size := next((size for size in sizes if size >= least), 0):
            run = self._interpreted[size]
            is_least = size <= rounded_up(_SIZE_FOR_HARD_INPUTS + 2, self._multiple)
            if is_least or (run.work <= budget and run.elements <= _MOST_ELEMENTS_FOR_HARD_INPUTS):
                return size, run.launches
        size = rounded_up(_SIZE_FOR_HARD_INPUTS + 1, self._multiple)
        with suppress(Exception):  # Nobody asked for this size.
            attempt = Attempt(self._task, size)
            if not attempt.run_bare(()):
                return size, attempt.launches
        return None
