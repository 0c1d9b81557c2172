"""Integer values as sums of unknowns, each times a constant."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Linear:
    constant: int = 0
    terms: Mapping[Hashable, int] = field(default_factory=dict)

    def __add__(self, other: "Linear") -> "Linear":
        terms = dict(self.terms)
        for name, factor in other.terms.items():
            terms[name] = terms.get(name, 0) + factor
        kept = {name: factor for name, factor in terms.items() if factor}
        return Linear(self.constant + other.constant, kept)

    def __mul__(self, scale: int) -> "Linear":
        terms = {name: factor * scale for name, factor in self.terms.items() if scale}
        return Linear(self.constant * scale, terms)

    def __sub__(self, other: "Linear") -> "Linear":
        return self + other * -1

    def without(self, name: Hashable) -> "Linear":
        return self - unknown(name) * self.terms.get(name, 0)

    @property
    def divisor(self) -> int:
        """The greatest number that it is always a multiple of."""
        return math.gcd(self.constant, *self.terms.values())


def unknown(name: Hashable) -> Linear:
    return Linear(0, {name: 1})
