"""How a result was made, which decides how strictly it is compared and what a failure means."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

from workbench.measure.operators import is_exact, is_polynomial
from workbench.runtime.calls import KernelCall


@dataclass(frozen=True)
class Provenance:
    """The kernels and torch operators of the learner's function.

    With `passes_otherwise`, it is known to be right for ordinary inputs of this size.
    """

    calls: Sequence[KernelCall]
    operators: Set[str] = frozenset()
    passes_otherwise: bool = False

    @property
    def may_round(self) -> bool:
        return not is_exact(self.operators) or any(call.may_round for call in set(self.calls))

    @property
    def is_polynomial(self) -> bool:
        """A function that launched no kernel may have computed out of sight."""
        calls = set(self.calls)
        are_plain = all(call.is_polynomial for call in calls)
        return bool(calls) and are_plain and is_polynomial(self.operators)
