"""Calls the function that the learner gave as `compare`."""

from typing import Any

import numpy as np
import torch

from workbench.core.errors import UsageError
from workbench.core.torch_private import tree_leaves
from workbench.core.wording import describe
from workbench.measure.poison import is_poison
from workbench.measure.trials import Function
from workbench.runtime.copies import copy_arrays

_MOST_SHOWN = 6


def is_truth_value(answer: Any) -> bool:
    if isinstance(answer, torch.Tensor):
        return answer.dtype == torch.bool and answer.numel() == 1
    return isinstance(answer, bool | np.bool_)


def accepts(compare: Function, got: Any, expected: Any, inputs: tuple[Any, ...]) -> bool:
    """It gets copies, so it may sort them in place."""
    try:
        answer = compare(copy_arrays(got), copy_arrays(expected), *copy_arrays(inputs))
    except Exception as error:
        error.add_note("It came from compare, which is called as compare(got, expected, *inputs).")
        raise
    if is_truth_value(answer):
        return bool(answer)
    raise UsageError(
        f"wb.check: compare must return True or False, but it returned {describe(answer)}. "
        "Use torch.equal or torch.allclose, or end a comparison with .all()."
    )


def side_by_side(got: Any, expected: Any) -> tuple[str, ...]:
    """The start of each, since any element may be rightly different."""
    rows = (("your result", got), ("the reference's", expected))
    return tuple(f"{label}: {'; '.join(map(_start, tree_leaves(tree)))}" for label, tree in rows)


def _start(value: Any) -> str:
    if not isinstance(value, torch.Tensor):
        return str(value)
    first = value.reshape(-1)[:_MOST_SHOWN]
    shown = [f"{item:.6g}" if isinstance(item, float) else str(item) for item in first.tolist()]
    more = ", ..." if value.numel() > _MOST_SHOWN else ""
    unwritten = int(is_poison(value).sum()) if value.element_size() > 1 else 0
    remark = f", with {unwritten} never written" if unwritten else ""
    return f"[{', '.join(shown)}{more}] of shape {tuple(value.shape)}{remark}"
