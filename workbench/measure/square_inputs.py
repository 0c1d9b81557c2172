"""Notices that every matrix was square, where that could hide a mix-up of rows and columns."""

from collections.abc import Iterable, Sequence

import torch

from workbench.runtime.calls import KernelCall

SQUARE_NOTE = (
    "every matrix was square, so mixing up the numbers of rows and columns would not show. "
    "Also try sides that differ, as in torch.randn(n, n + {step})."
)


def hides_a_swap(inputs: Sequence[torch.Tensor], calls: Iterable[KernelCall]) -> bool | None:
    """Whether all matrices are square, and a kernel is given their side more than once.

    A kernel that is given it once has no two lengths to swap. None if there is no matrix.
    """
    shapes = [[side for side in tensor.shape if side > 1] for tensor in inputs]
    if not (matrices := [shape for shape in shapes if len(shape) > 1]):
        return None
    # Other dimensions are a batch before the matrix, or channels after it.
    sides = {shape[-2] if shape[-2] in (shape[-1], *shape[-3:-2]) else 0 for shape in matrices}
    own = [call for call in calls if not call.is_trusted]
    return 0 not in sides and any(call.times_given(side) > 1 for call in own for side in sides)
