"""Puts a wrong result into words: which elements, in what pattern, and the likely cause."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from workbench.core.editable import Editable, may_edit
from workbench.measure.comparison import flat
from workbench.measure.poison import is_near_poison, is_poison
from workbench.runtime.records import LaunchRecord

_MOST_SHOWN = 4
_SLIGHT, _ROUNDING = 1e-2, 1e-5
_LEAST_IN_PATTERN = 3
# Fewer could be evenly spaced by chance, unless they go from end to end.
_LEAST_IN_PART = 6
# Fewer could lie on the border by chance.
_LEAST_ON_BORDER, _LEAST_INSIDE = 6, 12
_UNWRITTEN = "never written"
_NO_STORE = "does the kernel store into this tensor?"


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
    name: str,
    actual: torch.Tensor,
    right: torch.Tensor,
    wrong: torch.Tensor,
    inputs: Sequence[torch.Tensor],
    launch: LaunchRecord | None,
    before: torch.Tensor | None,
    is_exact: bool,
    known_cause: str,
) -> tuple[str, str]:
    """One sentence, such as "only the last 232 were never written: is the grid rounded down?".

    It is given twice: the second has no guess that rests only on where the wrong elements are.

    `before` is what the result held beforehand, if it is updated in place. With `is_exact`, the
    tolerance allows no rounding at all. A `known_cause` takes the place of any guess.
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
    is_as_before = before is not None and torch.equal(flat(before).cpu(), got)
    # The elements that are right are so only because they should be zero, or stay as they were.
    has_no_store = is_untouched and (is_as_before or not got.any())
    if has_no_store:
        where, guess = _everything(len(wrong)), _NO_STORE
    else:
        where, guess = _where(name, wrong, actual.shape, launch, is_untouched)
    singular, plural = ("was", "were") if skipped else ("is", "are")
    verb = singular if (len(wrong) if has_no_store else len(positions)) == 1 else plural
    # A regular pattern that comes from the data says nothing about the index.
    cause = "" if has_no_store else _zeros_cause(wrong, inputs)
    if known_cause:
        cause = known_cause
    elif state == "NaN":
        cause = _nan_cause(inputs)
    elif not skipped and is_near_poison(bad):
        cause = f"does it add to {name}, which starts out holding garbage? Store with `=` first."
        if may_edit(Editable.CALLER):
            cause = "does it add to a tensor from torch.empty? Make that one with torch.zeros."
    elif not skipped and state != "unchanged":
        cause = _value_cause(got.double(), wanted, wrong, actual.shape, inputs, is_exact) or cause
    ends = (f": {found}" if found else "." for found in (cause or guess, cause))
    return f"{where} {verb} {state}{next(ends)}", f"{where} {verb} {state}{next(ends)}"


def _zeros_cause(wrong: torch.Tensor, inputs: Sequence[torch.Tensor]) -> str:
    if min(int(wrong.sum()), int((~wrong).sum())) < _LEAST_IN_PATTERN:
        return ""
    for tensor in (tensor for tensor in inputs if tensor.numel() == len(wrong)):
        is_zero = (tensor == 0).cpu().reshape(-1)
        if torch.equal(is_zero, wrong):
            return "it is exactly where an input is 0."
        if torch.equal(is_zero, ~wrong):
            return "it is right only where an input is 0."
    return ""


def _nan_cause(inputs: Sequence[torch.Tensor]) -> str:
    if any((flat(tensor).isnan() & ~is_poison(flat(tensor))).any() for tensor in inputs):
        return "does it use a NaN from an input that it should pass over? Even 0 times NaN is NaN."
    if may_edit(Editable.CALLER):
        return (
            "does it read memory that was never set, such as torch.empty's, divide 0 by 0, "
            "or overflow to infinity?"
        )
    # Tensor cores take halves, and their loads of a tile may take in unset elements unreported.
    if any(tensor.dtype in (torch.float16, torch.bfloat16) for tensor in inputs):
        return (
            "does it read memory that was never set, such as the edge of a tile in shared memory? "
            "Or does it overflow to infinity, or divide 0 by 0?"
        )
    cause = "does it divide 0 by 0, or overflow to infinity?"
    if any(is_poison(flat(tensor)).any() for tensor in inputs):
        cause += " Or does it read or add to an output that starts unset?"
    return cause


def _where(
    name: str, wrong: torch.Tensor, shape: torch.Size, launch: LaunchRecord | None, untouched: bool
) -> tuple[str, str]:
    positions = wrong.nonzero()[:, 0]
    total, amount, first, last = len(wrong), len(positions), int(positions[0]), int(positions[-1])
    if amount == total:
        return _everything(total), _NO_STORE if untouched else ""
    misplaced = ""
    if untouched and _has_colliding_stores(name, launch):
        misplaced = "others were written by two threads, so check the index."
    if len(shape) >= 2 and math.prod(shape) == total and min(shape[-2:]) > 1:
        grid = wrong.reshape(-1, *shape[-2:]).any(0)
        if found := _where_in_matrix(grid, amount, untouched):
            return found[0], misplaced or found[1]
    if last - first + 1 == amount and last == total - 1:
        cause = _tail_cause(first, total, launch, untouched, misplaced) if launch else ""
        if 2 * amount > total and not untouched:
            return f"all but the first {_amount(first)}", cause
        return f"only the last {_amount(amount)}", cause
    if last - first + 1 == amount and first == 0:
        cause = (misplaced or "does the index start at 0?") if untouched else ""
        if 2 * amount > total and not untouched:
            return f"all but the last {_amount(total - amount)}", cause
        return f"only the first {_amount(amount)}", cause
    for subset, wording in (
        (positions, "one in every"),
        ((~wrong).nonzero()[:, 0], "all but one in every"),
    ):
        gaps = subset.diff().unique()
        if len(subset) >= _LEAST_IN_PATTERN and len(gaps) == 1 and gaps[0] > 1:
            stride = int(gaps[0])
            if len(subset) >= min(total // stride, _LEAST_IN_PART):
                return f"{amount} elements, {wording} {stride},", "check the stride of the index."
    return f"{amount} of {total} elements", misplaced


def _everything(total: int) -> str:
    return {1: "the only element", 2: "both elements"}.get(total, f"all {total} elements")


def _amount(number: int) -> str:
    return str(number) if number > 1 else "one"


def _has_colliding_stores(name: str, launch: LaunchRecord | None) -> bool:
    races = (found.accesses for found in launch.findings) if launch else ()
    return any({(side.array, side.kind) for side in race} == {(name, "store")} for race in races)


def _where_in_matrix(grid: torch.Tensor, amount: int, untouched: bool) -> tuple[str, str] | None:
    """`grid` says where the last two axes have a wrong element."""
    height, width = grid.shape
    if not untouched:
        for axis, noun in ((0, "column"), (1, "row")):
            places = grid.any(axis).nonzero()[:, 0].tolist()
            is_along_it = amount >= max(3, grid.shape[axis] / 2)
            if is_along_it and places in ([0], [grid.shape[1 - axis] - 1]):
                edge = "last" if places[0] else "first"
                return f"{amount} elements of the {edge} {noun}", "check what happens at that edge."
        inside = grid[1:-1, 1:-1]
        is_along_it = amount >= max(_LEAST_ON_BORDER, (height + width) / 2)
        if is_along_it and inside.numel() >= _LEAST_INSIDE and not inside.any():
            return f"{amount} elements, all on the border,", "check what happens at the edges."
        off_diagonal = torch.ones_like(grid).fill_diagonal_(False)
        if min(height, width) > 2 and torch.equal(grid, off_diagonal):
            return f"the {amount} elements off the diagonal", "are a row and a column swapped?"
    rows, columns = int((~grid).any(1).sum()), int((~grid).any(0).sum())
    if rows * columns < 2 or grid[:rows, :columns].any():
        return None
    if not untouched:
        cause = "check the row's length in each index, and the guard."
    elif may_edit(Editable.GRID):
        cause = "does the grid cover every row and column? Its x usually runs along a row."
    else:
        cause = (
            "the launch has enough threads, so check the guard, and which of x and y the kernel "
            "takes for the row."
        )
    return f"the {amount} elements outside the first {rows} x {columns}", cause


def _tail_cause(
    covered: int, total: int, launch: LaunchRecord, untouched: bool, misplaced: str
) -> str:
    threads = launch.shape.threads
    if untouched and not may_edit(Editable.KERNEL):
        return f"{launch} has only {threads} threads. Does the grid grow with the size, rounded up?"
    # If there is one result for each block, this count is a coincidence.
    if covered == launch.shape.threads_per_block and launch.shape.blocks not in (1, total):
        return "only one block's worth is right. Is blockIdx.x * blockDim.x, or a loop, missing?"
    if misplaced or not untouched:
        return misplaced
    if covered % threads:
        return "does the guard or the loop stop too early?"
    if may_edit(Editable.GRID):
        has_only = f"{launch} has only {threads} threads"
        if covered == threads and total - covered < launch.shape.threads_per_block:
            return f"is the grid rounded down? {has_only}, and one more block would cover the rest."
        return (
            f"is the grid too small? {has_only}. Launch enough blocks for every element, "
            "rounding up, or let each thread loop over several."
        )
    if covered == threads:
        return (
            f"{launch} has only {threads} threads, so some must do more than one element. "
            "Is a loop missing, or does it step too far?"
        )
    return (
        f"those before them come to {covered // threads} for each of the {threads} threads. "
        "Does a loop stop too early, or is the remainder left out?"
    )


def _value_cause(
    got: torch.Tensor,
    wanted: torch.Tensor,
    wrong: torch.Tensor,
    shape: torch.Size,
    inputs: Sequence[torch.Tensor],
    is_exact: bool,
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
                every = tensor.detach().cpu().reshape(-1).double().sign()
                signs = every[wrong].unique().tolist()
                if len(mine) >= 10 and signs in ([-1], [1]) and len(every.unique()) > 1:
                    side = "negative" if signs[0] < 0 else "positive"
                    return f"it is always where the input is {side}."
    if error < _ROUNDING and is_exact:
        return (
            f"off by only about {error:.1g} of the value, but the result must be exact. "
            "Is there arithmetic, or a narrower type, that rounds it?"
        )
    if error < _SLIGHT:
        return (
            f"off by about {error:.1g} of the value, more than rounding explains. "
            "Check constants, terms left out, and the type that sums are kept in."
        )
    return ""


def _alike(a: torch.Tensor, b: torch.Tensor) -> bool:
    return bool(a.isfinite().all()) and torch.allclose(a, b, rtol=1e-3, atol=0)
