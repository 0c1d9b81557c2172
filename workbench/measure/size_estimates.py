"""Estimates contestants at a size. Only one that is too large to hold is made from smaller ones."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations

from workbench.analysis.timing.estimates import Estimate, Limiter, launching_seconds, total_seconds
from workbench.core.card_choice import card_of_capability, choosing
from workbench.core.target import CHOSEN_CARD, PublishedCard
from workbench.measure.estimating.costing import TooLarge
from workbench.measure.growth import exponent, rounded_up
from workbench.measure.rounds import Round
from workbench.measure.trials import Function, TrialCase, draw_case

MOST_BYTES_HELD = 256 << 20
# Comparing takes several copies in double precision.
_MOST_BYTES_COMPARED = 136 << 20
_LARGEST_TILE = 1024
_PROBES = (16, 32, 64)


@dataclass(frozen=True)
class Point:
    """`estimates` are each contestant's."""

    size: int
    nbytes: int
    estimates: dict[str, list[Estimate]]
    is_compared: bool


@dataclass(frozen=True)
class Estimated:
    nbytes: float
    seconds: dict[str, float]
    is_extrapolated: bool
    is_compared: bool


class SizeEstimator:
    """All its times are for one `card`: the newest that any kernel needs, unless one was chosen."""

    def __init__(
        self, contestants: Mapping[str, Function], inputs: Function, check: bool, multiple: int
    ) -> None:
        self._contestants, self._inputs = contestants, inputs
        self._check, self._multiple = check, multiple
        self.card: PublishedCard = CHOSEN_CARD.get() or card_of_capability(0)
        self.notes: list[str] = []
        # The contestants that have launched a kernel at some size.
        self.launchers: set[str] = set()
        self._is_card_settled = CHOSEN_CARD.get() is not None
        self._probes = [rounded_up(_PROBES[0], multiple) * size // _PROBES[0] for size in _PROBES]
        self._points: dict[int, Point | TooLarge] = {}
        # By size: the bytes of the inputs, those with the outputs, and the most needed at once.
        self._given: dict[int, float] = {}
        self._moved: dict[int, float] = {}
        self._held: dict[int, float] = {}

    def moved_bytes(self, size: int) -> float:
        return self._predicted(self._moved, size)

    def _predicted(self, known: Mapping[int, float], size: int) -> float:
        """Where the contestants take no small sizes, memory is taken to grow as the inputs do."""
        if size <= _PROBES[-1] or size in known:
            return known.get(size, 0)
        self._probe()
        if len(known) >= len(_PROBES):
            return extended(sorted(known.items()), size)
        given = extended(sorted(self._given.items()), size) if self._given else 0
        return given * (known[max(known)] / max(1, self._given[max(known)]) if known else 1)

    def at(self, size: int) -> Estimated:
        point = self._largest_within(size)
        if point.size == size:
            seconds = {name: total_seconds(found) for name, found in point.estimates.items()}
            return Estimated(point.nbytes, seconds, False, point.is_compared)
        smaller = self._largest_within(self._halved(point.size))
        seconds = {
            name: _extended_seconds(smaller, point, name, size) for name in self._contestants
        }
        return Estimated(self.moved_bytes(size), seconds, True, False)

    def _halved(self, size: int) -> int:
        """Keeps small factors of two, which a kernel's tiles may need."""
        unit = min(size & -size, _LARGEST_TILE)
        return rounded_up(max(1, size // unit // 2 * unit or size // 2), self._multiple)

    def _largest_within(self, size: int) -> Point:
        while True:
            is_least = self._halved(size) >= size
            if is_least or self._predicted(self._held, size) <= MOST_BYTES_HELD:
                if isinstance(point := self._point(size), Point):
                    return point
                if is_least:
                    raise point
            size = self._halved(size)

    def _probe(self) -> None:
        """Learns how memory grows, so that a size can be turned down before it is run."""
        while self._probes and len(self._held) < len(_PROBES):
            with suppress(Exception):  # Nobody asked for this size.
                self._note_memory(Round(self._contestants, self._case(self._probes.pop(0)), True))

    def _case(self, size: int) -> TrialCase:
        case = draw_case(self._inputs, size, seed=0)
        self._given[size] = sum(tensor.nbytes for tensor in case.tensors)
        return case

    def _note_memory(self, found: Round) -> None:
        costings = (run.costing for run in found.runs.values() if run.costing)
        largest = max(costing.largest_operator_bytes for costing in costings)
        self._moved[found.case.size] = found.nbytes
        self._held[found.case.size] = max(found.nbytes, largest / 2)

    def _point(self, size: int) -> Point | TooLarge:
        if size not in self._points:
            try:
                self._points[size] = self._run(self._case(size))
            except TooLarge as refusal:
                self._points[size] = TooLarge(str(refusal))  # Its traceback would keep the tensors.
        return self._points[size]

    def _run(self, case: TrialCase) -> Point:
        with choosing(self.card if self._is_card_settled else None):
            found = Round(self._contestants, case, estimates=True)
        costings = {name: run.costing for name, run in found.runs.items() if run.costing}
        if not self._is_card_settled:
            cards = {card for costing in costings.values() for card in costing.cards}
            self.card = max(cards, key=lambda card: card.capability, default=self.card)
            self._is_card_settled = True
            if len(cards) > 1:
                return self._run(case)
        self._note_memory(found)
        is_cut = any(costing.is_cut for costing in costings.values())
        is_compared = not is_cut and found.nbytes <= _MOST_BYTES_COMPARED
        with choosing(self.card):
            if self._check and is_compared:
                found.require_agreement()
            costings = {name: costing.warmed_up() for name, costing in costings.items()}
        estimates = {name: costing.estimates(self.card) for name, costing in costings.items()}
        self.launchers |= {name for name, run in found.runs.items() if run.launches}
        self.notes += [note for costing in costings.values() for note in costing.notes]
        return Point(case.size, found.nbytes, estimates, is_compared)


def _extended_seconds(smaller: Point, larger: Point, name: str, size: int) -> float:
    """Each limit is extended by itself too, so that the result never beats one."""

    def grown(amount: Callable[[list[Estimate]], float]) -> float:
        points = [(one.size, amount(one.estimates[name])) for one in (smaller, larger)]
        return extended(points, size)

    def part(limiter: Limiter) -> float:
        return grown(lambda found: sum(one.spread.get(limiter, 0) for one in found))

    running = grown(lambda found: sum(one.running_seconds for one in found))
    launching = launching_seconds(larger.estimates[name][0].card, round(grown(len)))
    return launching + max(running, *map(part, Limiter))


def extended(points: Sequence[tuple[int, float]], size: int) -> float:
    """Extrapolates from (size, amount) points to a larger size."""
    last_size, last = points[-1]
    if len(points) >= 3:
        # Two whole powers of the size: fixed weights and a batch, or n points and n * n distances.
        (first_size, first), (middle_size, middle) = points[-3:-1]
        for low, high in combinations(range(4), 2):
            # With the lower power divided out, what is left is a straight line.
            x0, x1, x2, x = (n ** (high - low) for n in (first_size, middle_size, last_size, size))
            y0, y1, y2 = first / first_size**low, middle / middle_size**low, last / last_size**low
            slope = (y2 - y1) / (x2 - x1)
            if slope >= 0 and math.isclose(slope * (x1 - x0), y1 - y0, rel_tol=0.01):
                return (y2 + slope * (x - x2)) * size**low
    power = max(0.0, exponent(list(points)) or 0.0)
    # Lower-order terms shift the exponent a little, which extrapolation would magnify.
    if abs(power - round(power)) < 0.1:
        power = round(power)
    return last * (size / last_size) ** power
