"""Further runs of a function that has been checked once: with no analysis, and bounded by steps."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import torch

from workbench.measure.comparison import flat
from workbench.ptx.atomics import AtomicSites
from workbench.runtime.launch_options import Analyses
from workbench.runtime.overrides import Recorder, overriding
from workbench.runtime.records import SIMULATOR, LaunchRecord

_LEAST_STEPS, _SLOWDOWN = 50_000, 16
_SHARE_OF_ITSELF, _SHARE_OF_THE_LARGEST = 1e-2, 1e-3
_LEAST_NORMAL = torch.finfo(torch.float32).tiny


def were_interpreted(launches: Iterable[LaunchRecord]) -> bool:
    """If so, they are small enough to run again, and their steps are known."""
    return all(launch.ran_on == SIMULATOR and not launch.is_sampled for launch in launches)


@contextmanager
def rerunning(
    like: Iterable[LaunchRecord], reordered: AtomicSites = frozenset()
) -> Iterator[Recorder]:
    """A launch that takes far more steps than those it is `like` times out, by no clock."""
    steps = max((launch.effort.steps for launch in like), default=0)
    with overriding(step_limit=_LEAST_STEPS + _SLOWDOWN * steps):
        yield Recorder(Analyses(is_bare=True, reordered=reordered))


def far_apart(a: torch.Tensor, b: torch.Tensor, least: float = _LEAST_NORMAL) -> torch.Tensor:
    """A flat mask of where two tensors of one shape differ by far more than any rounding."""
    a, b = flat(a).cpu(), flat(b).cpu()
    if not (b.is_floating_point() and b.numel()):
        return a != b
    a, b = a.double(), b.double()
    largest = float(b.nan_to_num(0, 0, 0).abs().max())
    allowed = _SHARE_OF_THE_LARGEST * largest + least
    return ~torch.isclose(a, b, rtol=_SHARE_OF_ITSELF, atol=allowed, equal_nan=True)


def are_far_apart(
    ours: list[torch.Tensor], theirs: list[torch.Tensor], least: float = _LEAST_NORMAL
) -> bool:
    if [tensor.shape for tensor in ours] != [tensor.shape for tensor in theirs]:
        return True
    return any(far_apart(a, b, least).any() for a, b in zip(ours, theirs, strict=True))
