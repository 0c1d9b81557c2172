"""Predicts what the next size will cost from those so far. A size may be a matrix's side."""

import math
import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from workbench.core.errors import UsageError
from workbench.core.wording import describe, listing

# Sizes up to this are assumed to be cheap, even as the side of a matrix.
SMALL = 40
_FIRST_PILOT = 16
_LONGEST_STRIDE = 4
_STEEPEST = 4.0


def rounded_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def parse_multiple(tool: str, multiple: Any) -> int:
    if isinstance(multiple, bool) or not isinstance(multiple, Integral) or int(multiple) < 1:
        raise UsageError(
            f"{tool}: multiple_of must be a whole number, 1 or more, such as the 128 of a kernel "
            f"that only takes whole tiles. It was {describe(multiple)}."
        )
    return int(multiple)


def parse_sizes(tool: str, sizes: Any, multiple: int = 1) -> list[int]:
    try:
        parsed = {operator.index(n) for n in (sizes if isinstance(sizes, Iterable) else [sizes])}
    except TypeError:
        parsed = set()
    if not parsed or min(parsed) < 0:
        raise UsageError(
            f"{tool}: sizes must be a list of whole numbers, such as [1, 1000], but it was "
            f"{describe(sizes)}. For a matrix, work both sides out from n inside `inputs`."
        )
    if odd := sorted(size for size in parsed if size % multiple):
        raise UsageError(
            f"{tool}: sizes has {listing(odd)}, but multiple_of={multiple} allows only multiples "
            f"of {multiple}, such as {rounded_up(odd[0], multiple)}."
        )
    return sorted(parsed)


def exponent(points: list[tuple[int, float]]) -> float | None:
    """The power of the size that an amount grows with, between the last point and a distant one."""
    known = [(size, amount) for size, amount in points if size > 0 and amount > 0]
    for size, amount in reversed(known):
        if 1.9 * size <= known[-1][0]:
            return math.log(known[-1][1] / amount) / math.log(known[-1][0] / size)
    return None


@dataclass(frozen=True, kw_only=True)
class Cost:
    """What one size takes, or may take. `work` is in the units of `counted_work`."""

    work: float = 0
    seconds: float = 0
    nbytes: float = 0


@dataclass(frozen=True)
class _Sample:
    size: int
    cost: Cost
    volume: float


@dataclass
class Growth:
    """Pilots are multiples of `multiple`. Sizes up to `small` are taken to be within budget."""

    budget: Cost
    multiple: int = 1
    small: int = SMALL
    _samples: list[_Sample] = field(default_factory=list)

    def record(self, size: int, cost: Cost, volume: float) -> None:
        """`volume` is an amount that grows smoothly with the job, whichever backend does it."""
        if size:
            self._samples.append(_Sample(size, cost, volume))

    @property
    def has_samples(self) -> bool:
        return bool(self._samples)

    def predict(self, size: int) -> Cost:
        """Something must have been recorded."""
        last = self._samples[-1]
        memory_power = exponent([(found.size, found.cost.nbytes) for found in self._samples])
        memory_power = 2.0 if memory_power is None else memory_power
        volume_power = exponent([(found.size, found.volume) for found in self._samples]) or 0.0
        power = min(_STEEPEST, max(1.0, memory_power, volume_power))
        # Fixed costs only add, and larger launches may run natively, so the least is the best.
        recent = [found for found in self._samples if 8 * found.size >= last.size][-4:]
        scaled = [(found.cost, (size / found.size) ** power) for found in recent]
        return Cost(
            work=min(cost.work * factor for cost, factor in scaled),
            seconds=min(cost.seconds * factor for cost, factor in scaled),
            nbytes=last.cost.nbytes * (size / last.size) ** memory_power,
        )

    def shortage(self, size: int, budget: Cost | None = None) -> str | None:
        """What this size would take too much of, "time" or "memory", if anything."""
        if size <= self.small:
            return None
        if not self.has_samples:
            return "time"
        cost, budget = self.predict(size), budget or self.budget
        if cost.nbytes > budget.nbytes:
            return "memory"
        return "time" if cost.work > budget.work or cost.seconds > budget.seconds else None

    def pilots(self, size: int) -> Iterator[int]:
        """Smaller sizes to run and record first, so that the cost of `size` can be predicted."""
        last = self._samples[-1].size if self._samples else 0
        while size > self.small and (size > _LONGEST_STRIDE * last or self.shortage(size)):
            stride = _LONGEST_STRIDE if last >= 8 * SMALL else 2
            last = max(_FIRST_PILOT, last * (2 if self.shortage(last * stride) else stride))
            last = rounded_up(last, self.multiple)
            if last >= size or self.shortage(last):
                return
            yield last
