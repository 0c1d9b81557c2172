"""Compares exactly where the reference only moves or picks data, and so has nothing to round.

Its operators must say so, and so must its values, since it may also compute out of torch's sight.
A function that gets there by arithmetic keeps its tolerance, unless it has picked other inputs.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from workbench.measure.comparison import Expected, flat, holds_floats
from workbench.measure.operators import is_exact
from workbench.measure.provenance import Provenance

_SLIGHT = 1e-2
_WHY = (
    "the reference only moves or picks values, so nothing is rounded and they must match exactly."
)
_OTHER_INPUTS = "Each is another input, close to the right one. Are all of a value's bits compared?"
_ALTERED = "Are a value's last bits lost on the way?"


@dataclass(frozen=True)
class Inexact:
    """`wrong` is a flat mask. `cause` is empty if the errors are too large for rounding."""

    wrong: torch.Tensor
    cause: str


def inexact_moves(
    actual: torch.Tensor, expected: Expected, inputs: Sequence[torch.Tensor], made: Provenance
) -> Inexact | None:
    """None if the values are equal, or need not be. A zero's sign and a NaN's bits may differ."""
    if not (actual.is_floating_point() and is_exact(expected.operators)):
        return None
    if torch.equal(actual, expected.native):
        return None
    got, right = flat(actual).double(), flat(expected.native).double()
    # Fast maths flushes a subnormal to zero, even in a maximum.
    is_flushed = (got == 0) & (right.abs() < torch.finfo(torch.float32).tiny)
    wrong = (got != right) & ~(got.isnan() & right.isnan()) & ~is_flushed
    sources = [
        flat(tensor.detach()).double().abs().to(got.device)
        for tensor in inputs
        if holds_floats(tensor)
    ]
    if not (sources and wrong.any()):
        return None
    values, mine, theirs = torch.cat(sources), got[wrong], right[wrong]
    if not (torch.isin(theirs.abs(), values) | (theirs == 0)).all():
        return None
    are_inputs = bool(torch.isin(mine.abs(), values).all())
    if are_inputs and actual.element_size() < 4:  # So few values exist that any may be an input.
        are_inputs = torch.equal(mine.sort().values, theirs.sort().values)
    if not are_inputs and made.may_round:
        return None
    scale = float(right.nan_to_num(0, 0, 0).abs().max())
    if not torch.allclose(mine, theirs, rtol=_SLIGHT, atol=_SLIGHT**2 * scale):
        return Inexact(wrong, "")
    return Inexact(wrong, f"{_WHY} {_OTHER_INPUTS if are_inputs else _ALTERED}")
