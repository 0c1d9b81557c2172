"""Puts a wrong result into words: which elements, in what pattern, and the likely cause."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from workbench.measure.comparison import flat
from workbench.measure.poison import is_near_poison, is_poison
from workbench.runtime.steering import LaunchRecord

_MOST_SHOWN = 4
_SLIGHT = 1e-2
_UNWRITTEN = "never written"


def first_wrong(
    name: str, actual: torch.Tensor, right: torch.Tensor, wrong: torch.Tensor
) -> list[str]:
    """A line for each of the first few wrong elements."""
    shape = (*actual.shape, 2) if actual.is_complex() else actual.shape
    got, wanted = flat(actual), flat(right)
    rows = []
    for position in wrong.nonzero()[:_MOST_SHOWN, 0].tolist():
        index = ", ".join(map(str, np.unravel_index(position, shape))) if shape else ""
        mine, theirs = _spelled_apart(got[position].item(), wanted[position].item())
        state = f"was {_UNWRITTEN}" if is_poison(got[position]) else f"is {mine}"
        rows.append(f"{name}{f'[{index}]' if index else ''} {state}, and should be {theirs}")
    return rows


def _spelled_apart(a: float, b: float) -> tuple[str, str]:
    if not isinstance(a, float):
        return str(a), str(b)
    digits = next((digits for digits in (6, 9) if f"{a:.{digits}g}" != f"{b:.{digits}g}"), 17)
    return f"{a:.{digits}g}", f"{b:.{digits}g}"


def pattern(
    actual: torch.Tensor,
    right: torch.Tensor,
    wrong: torch.Tensor,
    inputs: Sequence[torch.Tensor],
    launch: LaunchRecord | None,
    before: torch.Tensor | None = None,
) -> str:
    """One sentence, such as "only the last 232 were never written: is the grid rounded down?".

    `before` is what the result held beforehand, if it is updated in place.
    """
    got, wanted, wrong = flat(actual).cpu(), flat(right).cpu().double(), wrong.cpu()
    positions = wrong.nonzero()[:, 0]
    bad = got[positions]
    skipped = bool(is_poison(flat(actual)).cpu()[positions].all())
    state = "wrong"
    if skipped:
        state = _UNWRITTEN
    elif bad.isnan().all():
        state = "NaN"
    elif (bad == 0).all():
        state = "zero"
    elif before is not None and torch.equal(flat(before).cpu()[positions], bad):
        state = "unchanged"
    # A zero may be what the tensor started with, unless it is known to have held something else.
    was_zero = before is None or not flat(before).cpu()[positions].any()
    is_untouched = state in (_UNWRITTEN, "unchanged") or (state == "zero" and was_zero)
    where, place_cause = _where(positions, wrong, tuple(actual.shape), launch, is_untouched)
    singular = len(positions) == 1
    verb = (("were", "was") if skipped else ("are", "is"))[singular]
    cause = place_cause
    if state == "NaN":
        cause = (
            "does it read memory that was never set, such as torch.empty's, divide 0 by 0, "
            "or overflow to infinity?"
        )
    elif not skipped and is_near_poison(bad):
        cause = "does it add to a tensor from torch.empty? Make that one with torch.zeros."
    elif not skipped and state != "unchanged":
        cause = _value_cause(got.double(), wanted, wrong, actual.shape, inputs) or cause
    return f"{where} {verb} {state}" + (f": {cause}" if cause else ".")


def _where(
    positions: torch.Tensor,
    wrong: torch.Tensor,
    shape: tuple[int, ...],
    launch: LaunchRecord | None,
    untouched: bool,
) -> tuple[str, str]:
    total, amount, first, last = len(wrong), len(positions), int(positions[0]), int(positions[-1])
    if amount == total:
        cause = "does the kernel store into this tensor?" if untouched else ""
        return ("the only element" if total == 1 else f"all {total} elements"), cause
    if len(shape) >= 2 and math.prod(shape) == total and min(shape[-2:]) > 1:
        grid = wrong.reshape(-1, *shape[-2:]).any(0)
        rows, columns = int((~grid).any(1).sum()), int((~grid).any(0).sum())
        for axis, noun in ((0, "column"), (1, "row")):
            places = grid.any(axis).nonzero()[:, 0].tolist()
            if amount >= 3 and places in ([0], [grid.shape[1 - axis] - 1]) and not untouched:
                edge = "last" if places[0] else "first"
                return f"{amount} elements of the {edge} {noun}", "check what happens at that edge."
        if rows and columns and not grid[:rows, :columns].any():
            cause = "check the row's length in each index, and the guard."
            if untouched:
                cause = "does the grid cover every row and column? Its x usually runs along a row."
            return f"the {amount} elements outside the first {rows} x {columns}", cause
    if last - first + 1 == amount and last == total - 1:
        return f"only the last {amount if amount > 1 else 'one'}", _tail_cause(
            first, launch, untouched
        )
    if last - first + 1 == amount and first == 0:
        return f"only the first {amount if amount > 1 else 'one'}", "does the index start at 0?"
    for subset, wording in (
        (positions, "one in every"),
        ((~wrong).nonzero()[:, 0], "all but one in every"),
    ):
        gaps = subset.diff().unique()
        if len(subset) >= 3 and len(gaps) == 1 and gaps[0] > 1:
            stride = int(gaps[0])
            return f"{amount} elements, {wording} {stride},", "check the stride of the index."
    return f"{amount} of {total} elements", ""


def _tail_cause(covered: int, launch: LaunchRecord | None, untouched: bool) -> str:
    if launch is None:
        return ""
    blocks, threads = launch.shape.blocks, launch.shape.threads_per_block
    if covered == threads and blocks > 1:
        return "only one block's worth is right. Is blockIdx.x * blockDim.x, or a loop, missing?"
    if covered % (blocks * threads) == 0 and untouched:
        return (
            f"is the grid rounded down? {launch} has only {blocks * threads} threads. "
            "With fewer threads than elements, each must loop over several."
        )
    return "does the guard or the loop stop too early?" if untouched else ""


def _value_cause(
    got: torch.Tensor,
    wanted: torch.Tensor,
    wrong: torch.Tensor,
    shape: torch.Size,
    inputs: Sequence[torch.Tensor],
) -> str:
    mine, theirs = got[wrong], wanted[wrong]
    error = float(((mine - theirs).abs() / theirs.abs().clamp(min=1e-300)).median())
    if len(mine) >= 4 and error >= _SLIGHT:
        if len(shape) == 2 and math.prod(shape) == len(got):
            transposed = wanted.reshape(shape).T.reshape(-1)
            if _alike(got, transposed):
                return "it is the transpose of the right answer. Are row and column swapped?"
        for shift in (1, -1):
            if _alike(got[1:-1], wanted.roll(shift)[1:-1]):
                return "each holds its neighbour's answer. Is an index off by one?"
        difference, ratio = mine - theirs, mine / theirs
        if _alike(difference, difference.median()):
            return f"each is off by {float(difference.median()):+.4g}."
        if ratio.median() != 0 and _alike(ratio, ratio.median()):
            return f"each is {float(ratio.median()):.4g} times what it should be."
        for tensor in inputs:
            if tensor.shape == shape and tensor.is_floating_point():
                signs = tensor.cpu().reshape(-1)[wrong].sign().unique().tolist()
                if len(mine) >= 10 and signs in ([-1], [1]) and len(tensor.sign().unique()) > 1:
                    side = "negative" if signs[0] < 0 else "positive"
                    return f"it is always where the input is {side}."
    if error < _SLIGHT:
        return (
            f"off by about {error:.1g} of the value, more than rounding explains. "
            "Check constants, terms left out, and the type that sums are kept in."
        )
    return ""


def _alike(a: torch.Tensor, b: torch.Tensor) -> bool:
    return bool(a.isfinite().all()) and torch.allclose(a, b, rtol=1e-3, atol=0)
