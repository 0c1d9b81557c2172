"""Finds the difference between two reports that explains their times."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from operator import attrgetter

from workbench.analysis.counters import Counters
from workbench.analysis.timing.blame import summed
from workbench.analysis.timing.estimates import Estimate, Limiter, combined
from workbench.core.card_choice import with_article
from workbench.core.target import Card
from workbench.core.wording import count, rounded
from workbench.runtime.inspection import Report
from workbench.runtime.records import has_errors

_LEAST_GAIN, _LEAST_GAP, _CLEARLY = 1.05, 1.15, 1.5
_SECTORS = ("global_load_sectors", "global_store_sectors")
_NOUNS = {
    "instructions": "instructions",
    "global_load_sectors": "sectors loaded",
    "global_store_sectors": "sectors stored",
    "global_load_requests": "load requests",
    "shared_load_requests": "shared loads",
    "shared_bank_conflicts": "bank conflicts",
    "most_atomics_on_one_address": "atomics on one address",
    "barriers": "barriers",
    "tensor_flops": "tensor flops",
}
# The counters that show each limit. The others show in the instructions, or in no counter.
_COUNTERS = {
    Limiter.MEMORY: _SECTORS,
    Limiter.L2: _SECTORS,
    Limiter.L1: (*_SECTORS, "global_load_requests"),
    Limiter.SHARED: ("shared_load_requests", "shared_bank_conflicts"),
    Limiter.ATOMICS: ("most_atomics_on_one_address",),
    Limiter.TENSOR: ("tensor_flops",),
    **dict.fromkeys(
        (Limiter.INSTRUCTIONS, Limiter.FLOAT, Limiter.INTEGER, Limiter.LATENCY), ("instructions",)
    ),
}


@dataclass(frozen=True)
class _Side:
    name: str
    counters: Counters
    estimates: list[Estimate]

    @property
    def limits(self) -> dict[Limiter, float]:
        return summed(found.spread.items() for found in self.estimates)

    @property
    def seconds(self) -> float:
        """With the grid that it had, which may leave most of the card idle."""
        return sum(found.running_seconds for found in self.estimates)

    @property
    def blocks(self) -> int:
        return max(found.shape.blocks for found in self.estimates if found.shape)


def explain_difference(reports: Mapping[str, Report]) -> tuple[str, str]:
    """The counter to lead with, if any, and a sentence about the slowest and the fastest.

    A report's input is small, so its work is priced as if it filled the card.
    """
    estimates = [[one.estimate for one in report.launches] for report in reports.values()]
    cards = {found.card if found else None for own in estimates for found in own}
    sides = [
        _Side(str(name), report.counters, list(filter(None, own)))
        for (name, report), own in zip(reports.items(), estimates, strict=True)
    ]
    are_whole = all(estimates) and not any(
        has_errors(one) for r in reports.values() for one in r.launches
    )
    if len(cards) != 1 or not (card := cards.pop()) or not are_whole or len(sides) == 1:
        return _widest_gap(sides[0], sides[-1])
    fast, *_, slow = sorted(sides, key=lambda side: combined(side.limits))
    counter, reading = _on_a_full_card(fast, slow, card)
    if fast.seconds < _CLEARLY * slow.seconds or fast.blocks >= min(
        slow.blocks, card.multiprocessors
    ):
        return counter, reading
    grid = (
        f'At this size "{fast.name}" is the slower, since its grid has only '
        f"{count(fast.blocks, 'block')} for {card.multiprocessors} SMs."
    )
    is_only_the_grid = combined(slow.limits) < _CLEARLY * combined(fast.limits)
    return ("", grid) if is_only_the_grid else (counter, f"{reading} {grid}")


def _on_a_full_card(fast: _Side, slow: _Side, card: Card) -> tuple[str, str]:
    gain, opening = combined(slow.limits) / combined(fast.limits), f"On {with_article(card.name)}"
    if gain < _LEAST_GAIN:
        counter, gap = _widest_gap(slow, fast)
        same = (
            f"they are estimated to take about the same time, limited by {next(iter(slow.limits))}"
        )
        return counter, f"{opening} that is kept full, {same}. {gap}"
    limiter = max(slow.limits, key=lambda one: slow.limits[one] - fast.limits.get(one, 0))
    verdict = (
        f'{opening} that is kept full, "{fast.name}" is an estimated {rounded(gain)} times as fast '
        f'as "{slow.name}".'
    )

    def saving(counter: str) -> int:
        return int(getattr(slow.counters, counter) - getattr(fast.counters, counter))

    counter = max(_COUNTERS.get(limiter, ()), key=saving, default="")
    less, more = (getattr(side.counters, counter, 0) for side in (fast, slow))
    if not counter or more <= _LEAST_GAP * less:
        return "", f"{verdict} It saves most on {limiter}."
    if counter != "instructions":
        gap = f"{less:,} {_NOUNS[counter]} against {more:,}"
        return counter, f"{verdict} It saves most on {limiter}: {gap}."
    busy, idle = (side.counters.active_lanes_per_instruction for side in (fast, slow))
    lanes = f", with {busy:.0f} lanes active against {idle:.0f}" if busy > _LEAST_GAP * idle else ""
    return counter, f"{verdict} It runs {less:,} instructions against {more:,}{lanes}."


def _widest_gap(first: _Side, last: _Side) -> tuple[str, str]:
    def ratio(read: Callable[[Counters], int]) -> float:
        low, high = sorted(read(side.counters) for side in (first, last))
        return (high + 1) / (low + 1)

    counter = max(_NOUNS, key=lambda name: ratio(attrgetter(name)))
    before, after = (getattr(side.counters, counter) for side in (first, last))
    if before == after:
        return counter, f'"{first.name}" and "{last.name}" count much the same.'
    gap = f'{before:,} for "{first.name}", and {after:,} for "{last.name}"'
    return counter, f"The widest gap is in {_NOUNS[counter]}: {gap}."
