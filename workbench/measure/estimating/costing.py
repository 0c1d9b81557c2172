"""Follows one call of a function, and collects an estimate for each kernel and operator in it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import wraps
from typing import Any

import torch

from workbench.analysis.timing.estimates import Estimate, Waste
from workbench.core.card_choice import rated_card
from workbench.core.errors import KernelFault, UsageError
from workbench.core.target import PublishedCard
from workbench.core.torch_private import Operator, OperatorHandler
from workbench.core.wording import listing
from workbench.measure.estimating.torch_work import TorchWork, may_be_compute_bound, work_of
from workbench.measure.estimating.unseen import ChangeWatch
from workbench.measure.trials import Function, tensors_in, with_tensors
from workbench.runtime.launch_options import Analyses, Mode
from workbench.runtime.overrides import Recorder, overriding
from workbench.runtime.records import LaunchRecord

ABOUT_TORCH = (
    "torch's own kernels cannot be seen. Each of its operators counts as an ideal kernel that "
    "moves its tensors once, so torch's real time is longer, and far longer for work of many "
    "passes, such as a sort."
)


class NoEstimate(UsageError):
    """The function's work is out of the model's sight."""


class TooLarge(NoEstimate):
    """A smaller size may do."""


class Costing:
    """The function that `following` gives must run with this `recorder`."""

    def __init__(self, subject: str) -> None:
        """`subject` names the function in messages."""
        self._subject = subject
        analyses = Analyses(estimates=True, may_be_cut=True)
        self._changes = ChangeWatch()
        self.recorder = Recorder(analyses, around_launch=self._changes.around_launch)
        self._operators: list[TorchWork] = []
        self._launches_before_skip = math.inf
        self._call: tuple[Function, tuple[Any, ...], dict[str, Any]] | None = None

    @property
    def is_cut(self) -> bool:
        """Whether some work was left unfinished, so that the results mean nothing."""
        return self._trusted_launches < math.inf

    @property
    def cards(self) -> set[PublishedCard]:
        return set(map(rated_card, self.recorder.cards))

    @property
    def largest_operator_bytes(self) -> int:
        return max((work.nbytes for work in self._operators), default=0)

    @property
    def notes(self) -> list[str]:
        # One operator beside a kernel is mostly a torch.zeros.
        uses_torch = len(self._operators) > bool(self.recorder.launches)
        return [*self.caveats, *([ABOUT_TORCH] if uses_torch else [])]

    @property
    def caveats(self) -> list[str]:
        """What this function's estimate may have wrong."""
        found = []
        if self._changes.has_seen_others:
            found.append(
                f"{self._subject} also changes a tensor by something that cannot be seen, such as "
                "cudaMemset, Triton or NumPy. That work is LEFT OUT of the estimate."
            )
        if any(one.estimate and one.estimate.uses_time for one in self.recorder.launches):
            found.append(
                f"{self._subject} has a kernel that reads a clock or sleeps. Any time that it "
                "waits is LEFT OUT of the estimate."
            )
        if len(self.recorder.launches) > self._trusted_launches:
            found.append(
                f"{self._subject} has work that would take too long to finish here, so the kernels "
                "after it met unfinished data. If their work depends on the values, as a "
                "histogram's does, their estimates are wrong. A smaller input would tell."
            )
        return found

    @property
    def _trusted_launches(self) -> float:
        """How many were made before any data was left unfinished."""
        cuts = (number for number, one in enumerate(self.recorder.launches, 1) if one.is_cut)
        return min(self._launches_before_skip, next(cuts, math.inf))

    def following(self, function: Function) -> Function:
        @wraps(function, assigned=(), updated=())
        def followed(*arguments: Any, **named: Any) -> Any:
            self._call = function, arguments, named
            with self._watching((arguments, named)):
                returned = function(*arguments, **named)
                self._changes.verify()
            return returned

        return followed

    def warmed_up(self) -> "Costing":
        """That of a second call, which changes the arguments again. A first call may make state,
        as an optimizer's does, and a GPU's time would leave that out.
        """
        if len(self._operators) < 2 or self.is_cut or not self._call:
            return self
        (function, arguments, named), again = self._call, Costing(self._subject)
        try:
            again.follow(function, arguments, named)
        except Exception:  # Nobody promised that it can be called on its own results.
            return self
        again._changes.has_seen_others |= self._changes.has_seen_others
        return again if again._operators or again.recorder.launches else self

    def follow(self, function: Function, arguments: Any, named: dict[str, Any]) -> None:
        try:
            with overriding(forced=Mode.SIMULATED, recorder=self.recorder):
                self.following(function)(*arguments, **named)
        finally:
            self.recorder.restore_variables()

    @contextmanager
    def _watching(self, arguments: Any) -> Iterator[None]:
        self._changes.note(self._changes.storages_of(tensors_in(arguments)))
        try:
            with OperatorHandler(self._operate, enters_custom_ops=True, decomposes=True):
                yield
        except Exception as error:
            is_own_fault = (
                isinstance(error, KernelFault)
                and len(self.recorder.launches) <= self._trusted_launches
            )
            if not self.is_cut or is_own_fault:
                raise
            raise TooLarge(
                f"No estimate: {self._subject} goes on from a result that would take too long to "
                "simulate. Try a smaller size."
            ) from error

    def estimates(self, card: PublishedCard) -> list[Estimate]:
        """The kernels', then the operators'. Raises NoEstimate if there is none to give."""
        launches: list[LaunchRecord] = self.recorder.launches
        opening = f"No estimate: {self._subject}"
        if self._changes.has_seen_others and not launches:
            raise NoEstimate(
                f"{opening} changes a tensor by something that is neither a workbench kernel nor "
                "one of torch's operators, such as Triton, Numba or NumPy. That work cannot be "
                "seen, so there is nothing to estimate from. A GPU can time it."
            )
        if not (launches or self._operators):
            raise NoEstimate(
                f"{opening} launched no kernel and used no torch operator, so there is nothing to "
                "estimate from."
            )
        if endless := [launch for launch in launches if launch.estimate is None]:
            raise TooLarge(
                f"{opening} launches {listing(endless[:1])}, whose blocks would take too long to "
                "simulate. Try a smaller size."
            )
        kernels = [
            launch.estimate if number < self._trusted_launches else _without_wastes(launch.estimate)
            for number, launch in enumerate(launches)
            if launch.estimate
        ]
        return [*kernels, *(work.estimate(card) for work in self._operators)]

    def _operate(self, operator: Operator) -> Any:
        if operator.is_view:
            return operator.run()
        changes, given = self._changes, tensors_in(operator.inputs)
        changes.verify(changes.storages_of(given))
        result = self._stand_in(operator, given)
        if result is None:
            result = operator.run()
        if work := work_of(operator, result):
            self._operators.append(work)
        changes.note(changes.storages_of([*given, *tensors_in(result)]))
        return result

    def _stand_in(self, operator: Operator, given: list[torch.Tensor]) -> Any:
        """Zeros in place of a product that the CPU would take long over."""
        is_plain = all(tensor.is_cpu and tensor.layout == torch.strided for tensor in given)
        if not (may_be_compute_bound(operator.name) and is_plain) or operator.written:
            return None
        shapes = operator.run(lambda tensor: torch.empty_like(tensor, device="meta"))
        if not ((work := work_of(operator, shapes)) and work.is_too_slow_here):
            return None
        self._launches_before_skip = min(self._launches_before_skip, len(self.recorder.launches))
        zeros = [torch.zeros_like(tensor, device="cpu") for tensor in tensors_in(shapes)]
        return with_tensors(shapes, zeros)


def _without_wastes(estimate: Estimate) -> Estimate:
    """What unfinished data made a kernel do is no ground for advice."""
    charges = tuple(replace(charge, waste=Waste.NONE) for charge in estimate.charges)
    return replace(estimate, charges=charges)
