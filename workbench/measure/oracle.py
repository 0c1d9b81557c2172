"""The reference's results for one case: as given, in float64, and with perturbed inputs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import torch

from workbench.core.torch_private import OperatorObserver
from workbench.measure.comparison import Conditioning, Expected, flat
from workbench.measure.operators import is_exact
from workbench.measure.poison import is_inexact
from workbench.measure.trials import Function, StepSnapshot, Transform, TrialCase, run_steps

_DIRECTIONS = 3
_SMALLEST_NUDGE = 2.0**-10
# On this scale a softmax of inputs in the thousands is smooth, and a float32 still changes.
_ROUNDING_NUDGE = 2.0**-19
_SPARSE_SHARE = 1 / 8

_ProbePair = tuple[list[StepSnapshot], list[StepSnapshot]]


def as_tensor(value: Any, like: Any = None) -> torch.Tensor:
    """A Python number has no dtype of its own, and takes that of what it is compared with."""
    if isinstance(value, torch.Tensor):
        return value
    own = torch.tensor(value)
    fits = isinstance(like, torch.Tensor) and like.is_floating_point() == own.is_floating_point()
    if fits and own.is_floating_point():
        return torch.tensor(value, dtype=like.dtype)
    return own.to(like.dtype) if fits and own.to(like.dtype) == own else own


def _widen(tensor: torch.Tensor) -> torch.Tensor:
    wide = torch.complex128 if tensor.is_complex() else torch.float64
    return tensor.to(wide) if is_inexact(tensor) else tensor


def _rounding_otherwise(amount: float, seed: int) -> OperatorObserver:
    """Nudges the result of each operator that rounds."""
    generator = torch.Generator().manual_seed(seed)

    def observe(name: str, is_view: bool, inputs: list[Any], result: Any) -> None:
        # One that writes into its argument may be changing state that outlasts the call.
        if (
            is_view
            or is_exact({name})
            or not is_inexact(result)
            or any(result is x for x in inputs)
        ):
            return
        scale = result.abs()
        if name == "_log_softmax":  # It hides the subtraction of a logsumexp, which can cancel.
            scale = scale + inputs[0].amax(inputs[1], keepdim=True).abs() + 1
        noise = torch.rand(result.shape, generator=generator).to(result.device) * 2 - 1
        noise += noise.sign() / 2  # Never near 0, since one result may hang on one of these.
        result += amount * noise * scale.nan_to_num(0, 0, 0)

    return OperatorObserver(observe)


def _slope(
    base: torch.Tensor, probes: Iterable[Iterable[torch.Tensor]], nudge: float
) -> torch.Tensor:
    """The steepest of several. Each probe has the answers for the nudge and a quarter of it."""
    slope = torch.zeros_like(base)
    for answers in probes:
        far, near = (answer - base for answer in answers)
        # A jump, as in floor() or a comparison, does not shrink with the nudge, and is ignored.
        is_smooth = ((far - 4 * near).abs() <= far.abs() / 2) & far.isfinite()
        slope = slope.maximum(torch.where(is_smooth, far.abs() / nudge, 0))
    return slope


@dataclass
class Oracle:
    reference: Function
    case: TrialCase
    native: list[StepSnapshot]
    widen: bool

    def __post_init__(self) -> None:
        self._inexact = list(filter(is_inexact, self.case.tensors))

    @cached_property
    def _wide(self) -> list[StepSnapshot] | None:
        return self._attempt(_widen) if self.widen else None

    def _prepare(self, tensor: torch.Tensor) -> torch.Tensor:
        return _widen(tensor) if self._wide else tensor

    def expected(self, step: int, index: int, like: Any, origin: int | None = None) -> Expected:
        """`index` is a position in a snapshot's `values`, and `like` is the value to be judged.

        `origin` numbers the input that the result is an update of.
        """
        native = as_tensor(self.native[step].values[index], like)

        def answer(snapshots: list[StepSnapshot]) -> torch.Tensor:
            found = as_tensor(snapshots[step].values[index], torch.empty(0, dtype=torch.float64))
            return found.to(native.device) if found.shape == native.shape else native

        def update(snapshots: list[StepSnapshot]) -> torch.Tensor:
            value = flat(answer(snapshots)).double()
            if origin is None:
                return value
            return value - flat(snapshots[step].origins[origin]).double().nan_to_num(0, 0, 0)

        return Expected(
            native,
            lambda: answer(self._wide or self.native),
            cache(lambda: self._conditioning(update, native.dtype if origin is None else None)),
            cache(lambda: self._rounding(update)),
            None if origin is None else self.native[step].origins[origin],
            step + 1,
            self.native[step].operators,
        )

    def _attempt(self, transform: Transform, watch: Any = None) -> list[StepSnapshot] | None:
        """None if the reference cannot take such inputs: it may be a kernel, or hold weights."""
        try:
            snapshots = run_steps(self.reference, self.case, transform=transform, watch=watch)
        except Exception:
            return None
        pairs = zip(snapshots, self.native, strict=True)
        return snapshots if all(len(a.returned) == len(b.returned) for a, b in pairs) else None

    @cached_property
    def _fine_nudge(self) -> float:
        dtypes = {self._prepare(t.reshape(-1)[:0]).dtype for t in self._inexact}
        return max([_ROUNDING_NUDGE, *(16 * torch.finfo(dtype).eps for dtype in dtypes)])

    @property
    def _nudge(self) -> float:
        return max(_SMALLEST_NUDGE, self._fine_nudge)

    def _nudged(
        self, direction: int, amount: float, share: float = 1.0, throughout: bool = False
    ) -> list[StepSnapshot] | None:
        generator = torch.Generator().manual_seed(self.case.seed ^ direction + 1)

        def transform(tensor: torch.Tensor) -> torch.Tensor:
            tensor = self._prepare(tensor)
            if not is_inexact(tensor):
                return tensor
            noise = torch.randn(tensor.shape, generator=generator)
            if share < 1:  # The same places in every input of one shape.
                places = torch.Generator().manual_seed(0)
                noise *= torch.rand(tensor.shape, generator=places) < share
            return (tensor * (1 + amount * noise.to(tensor.device))).to(tensor.dtype)

        return self._attempt(
            transform, _rounding_otherwise(amount, direction) if throughout else None
        )

    def _probed(self, nudge: float, throughout: bool) -> list[_ProbePair]:
        pairs = (
            [
                self._nudged(direction, amount, throughout=throughout)
                for amount in (nudge, nudge / 4)
            ]
            for direction in range(_DIRECTIONS)
        )
        return [(far, near) for far, near in pairs if far and near]

    @cached_property
    def _probes(self) -> list[_ProbePair]:
        return self._probed(self._nudge, throughout=False)

    @cached_property
    def _rounding_probes(self) -> list[_ProbePair]:
        return self._probed(self._fine_nudge, throughout=True)

    def _rounding(self, answer: Callable[[list[StepSnapshot]], torch.Tensor]) -> torch.Tensor:
        base = answer(self._wide or self.native)
        probes = (map(answer, pair) for pair in self._rounding_probes)
        slope, size = _slope(base, probes, self._fine_nudge), base.abs().nan_to_num(0, 0, 0)
        # Among many elements, some hardly move in any of the directions, by chance.
        usual = (slope / size)[size > 0].median().nan_to_num(0, 0)
        return slope.maximum(usual * size)

    @cached_property
    def _sparse_probe(self) -> list[StepSnapshot] | None:
        return self._nudged(_DIRECTIONS, self._nudge, _SPARSE_SHARE)

    def _conditioning(
        self, answer: Callable[[list[StepSnapshot]], torch.Tensor], dtype: torch.dtype | None
    ) -> Conditioning:
        """With a `dtype`, the reference's own rounding error in it counts as sensitivity too."""
        base = answer(self._wide or self.native)
        sensitivity = _slope(base, (map(answer, pair) for pair in self._probes), self._nudge)
        if dtype and dtype.is_floating_point:
            # A result that is mathematically zero has no sensitivity, and is all rounding error.
            noise = (answer(self.native) - base).abs().nan_to_num(0, 0, 0) / torch.finfo(dtype).eps
            norms = (t.detach().abs().double().norm().nan_to_num(0, 0) for t in self._inexact)
            sensitivity = sensitivity.maximum(noise.clamp(max=max(map(float, norms), default=0)))
        tensors = self.case.tensors
        longest = max((max(tensor.shape, default=1) for tensor in tensors), default=1)
        terms = max(1, longest, sum(tensor.numel() for tensor in tensors) // len(base))
        # If nudging a few inputs leaves most results untouched, each has only a few terms.
        if len(base) >= 32 and self._sparse_probe:
            moved = answer(self._sparse_probe) != base
            if moved.double().mean() < 0.5 * (sensitivity > 0).double().mean():
                terms = 1
        return Conditioning(sensitivity, terms)
