"""Which limit holds some launches back, and which line asks the most of it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from workbench.analysis.timing.estimates import Charge, Estimate, Limiter, Waste, launching_seconds
from workbench.core.sources import Location

# A waste is named only if it accounts for this much of its line's time.
_LEAST_WASTED_SHARE = 0.4


@dataclass(frozen=True)
class Blame:
    """In `estimate`, the line at `location` takes this `share` of one limit.

    If it is in a helper, `call` is the line of the kernel that led to the most of that.
    """

    limiter: Limiter
    estimate: Estimate
    location: Location | None = None
    share: float = 0.0
    waste: Waste = Waste.NONE
    excess: float = 1.0
    call: Location | None = None


def summed(limits: Iterable[Iterable[tuple[Limiter, float]]]) -> dict[Limiter, float]:
    """The greatest comes first."""
    totals: dict[Limiter, float] = defaultdict(float)
    for pairs in limits:
        for limiter, seconds in pairs:
            totals[limiter] += seconds
    return dict(sorted(totals.items(), key=lambda pair: -pair[1]))


def limits_of(estimates: Sequence[Estimate]) -> dict[Limiter, float]:
    launching = Limiter.LAUNCH, launching_seconds(estimates[0].card, len(estimates))
    return summed([[launching], *(estimate.limits.items() for estimate in estimates)])


def blame(estimates: Sequence[Estimate], limiter: Limiter) -> Blame:
    """Within the kernel whose launches together ask the most of it."""
    by_name: dict[str, list[Estimate]] = defaultdict(list)
    for estimate in estimates:
        by_name[estimate.name].append(estimate)

    def seconds(estimate: Estimate) -> float:
        return estimate.limits.get(limiter, 0.0)

    launches = max(by_name.values(), key=lambda own: sum(map(seconds, own)))
    worst = max(launches, key=seconds)
    by_line: dict[Location | None, list[Charge]] = defaultdict(list)
    for charge in worst.charges:
        if charge.limiter is limiter:
            by_line[charge.location].append(charge)
    if not by_line:
        return Blame(limiter, worst)
    # A line that wastes is to blame before one that only does its share.
    wasteful = {at: [one for one in own if one.waste] for at, own in by_line.items()}
    has_waste = sum(map(_seconds, wasteful.values())) >= _LEAST_WASTED_SHARE * worst.spread[limiter]
    ranked = wasteful if has_waste else by_line
    charges = by_line[location := max(ranked, key=lambda at: _seconds(ranked[at]))]
    of_kernel = sum(map(seconds, launches)) / sum(map(seconds, estimates))
    share = of_kernel * _seconds(charges) / worst.spread[limiter]
    by_waste = ([one for one in charges if one.waste is waste] for waste in Waste if waste)
    wasted = max(by_waste, key=_seconds)
    if _seconds(wasted) < _LEAST_WASTED_SHARE * _seconds(charges):
        return Blame(limiter, worst, location, share, call=_dearest_call(charges))
    main = max(wasted, key=lambda charge: charge.seconds)
    return Blame(limiter, worst, location, share, main.waste, main.excess, _dearest_call(wasted))


def _dearest_call(charges: Iterable[Charge]) -> Location | None:
    by_call: dict[Location | None, float] = defaultdict(float)
    for charge in charges:
        is_called = charge.stack and charge.stack[-1] != charge.location
        by_call[charge.stack[-1] if is_called else None] += charge.seconds
    return max(by_call, key=by_call.__getitem__)


def _seconds(charges: Iterable[Charge]) -> float:
    return sum(charge.seconds for charge in charges)
