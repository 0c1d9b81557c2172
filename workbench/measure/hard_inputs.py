"""Makes harder inputs from the learner's own: large values, negative ones, ties and zeros.

Each keeps the order of a tensor's values, so sorted inputs stay sorted.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto

import torch

from workbench.measure.comparison import holds_floats
from workbench.measure.trials import Transform, TrialCase, tensors_in
from workbench.runtime.copies import copy_arrays

# exp overflows and underflows well inside these, and a half can still hold them.
_LARGE, _LARGE_DOUBLE = 300.0, 3000.0
_DISTINCT_VALUES = 4
_SPARSE_SHARE = 1 / 8


class Hardship(Enum):
    LARGE = auto()
    NEGATIVE = auto()
    TIES = auto()
    ZEROS = auto()


@dataclass(frozen=True)
class Alterable:
    """A case, and the positions of the tensors that hold data and may be given other values."""

    case: TrialCase
    positions: list[int]

    @property
    def tensors(self) -> list[torch.Tensor]:
        tensors = self.case.tensors
        return [tensors[position].detach() for position in self.positions]

    def altered(self, transform: Transform) -> "Alterable":
        """The values change in place in a copy, which keeps strides and aliases."""
        draws = copy_arrays(self.case.draws)
        for old, new in zip(map(tensors_in, self.case.draws), map(tensors_in, draws), strict=True):
            for position in self.positions:
                new[position].detach().copy_(transform(old[position].detach()))
        return replace(self, case=TrialCase(self.case.size, self.case.seed, draws))

    def harder(self, hardship: Hardship) -> "Alterable":
        return self.altered(_TRANSFORMS[hardship])

    def slightly_changed(self) -> "Alterable":
        """No harder than they were, but no longer related, as a saved mean is to its row."""
        return self.altered(lambda tensor: 0.7 * tensor + 0.1 * tensor.abs())

    def jittered(self, sign: int) -> "Alterable":
        """Breaks every tie. The other `sign` breaks each the other way."""
        generator = torch.Generator().manual_seed(0)

        def transform(tensor: torch.Tensor) -> torch.Tensor:
            noise = torch.randn(tensor.shape, generator=generator).to(tensor.device)
            return tensor + sign * noise * 8 * torch.finfo(tensor.dtype).eps * (tensor.abs() + 1)

        return self.altered(transform)


def alterable(case: TrialCase) -> Alterable:
    return Alterable(case, [k for k, tensor in enumerate(case.tensors) if _is_data(tensor)])


def _is_data(tensor: torch.Tensor) -> bool:
    """Whole numbers may be indices, masks or a starting state, and shares must add up to 1."""
    if not holds_floats(tensor) or tensor.element_size() == 1 or 0 in tensor.stride():
        return False
    values = tensor.detach().double()
    if not values.isfinite().all() or torch.equal(values, values.round()):
        return False
    return not bool(((values.sum(-1) - 1).abs() < 1e-3).all())


def _large_for(tensor: torch.Tensor) -> float:
    return _LARGE_DOUBLE if tensor.dtype == torch.float64 else _LARGE


def _large(tensor: torch.Tensor) -> torch.Tensor:
    values = tensor.double()
    return values * (_large_for(tensor) / values.abs().max()).clamp(min=1)


def _negative(tensor: torch.Tensor) -> torch.Tensor:
    """They are spread out too, or this would test cancellation instead. Sparse ones stay sparse."""
    values = tensor.double()
    depth = ((values.max() - values) / (values.max() - values.min())).nan_to_num(0)
    lowered = -_large_for(tensor) * (0.5 + depth)
    is_sparse = (values == 0).double().mean() > _SPARSE_SHARE
    return lowered * (values != 0) if is_sparse else lowered


def _ties(tensor: torch.Tensor) -> torch.Tensor:
    """Each value drops to one of a few of the tensor's own, so none leaves their range."""
    values = tensor.double().contiguous()
    ordered = values.reshape(-1).sort().values
    kept = ordered[:: max(2, -(-len(ordered) // _DISTINCT_VALUES))].contiguous()
    return kept[torch.bucketize(values, kept, right=True) - 1] * (values != 0)


_TRANSFORMS: dict[Hardship, Transform] = {
    Hardship.LARGE: _large,
    Hardship.NEGATIVE: _negative,
    Hardship.TIES: _ties,
    Hardship.ZEROS: torch.zeros_like,
}
