"""Recognises the failures of a maximum that starts at FLT_MIN or 0, and not at the lowest value."""

from collections.abc import Callable, Collection, Iterator, Sequence

import torch

from workbench.core.sources import SourceFile, place
from workbench.cpp.maxima import MaximumStart, least_positives, maximum_starts
from workbench.measure.comparison import Expected, flat, holds_floats
from workbench.measure.operators import has_softmax, only_picks_the_largest
from workbench.measure.poison import is_poison
from workbench.measure.provenance import Provenance

_LEAST_POSITIVE = {
    "FLT_MIN": torch.finfo(torch.float32).tiny,
    "DBL_MIN": torch.finfo(torch.float64).tiny,
}
# Below this, the exponential of a float is subnormal or 0.
_UNDERFLOW = {torch.float64: -708.0}
_FLOAT_UNDERFLOW = -87.0
_NOT_THE_LOWEST = "is the least POSITIVE float, not the most negative"

_Finder = Callable[[SourceFile, Collection[int]], Iterator[MaximumStart]]


def maximum_hint(
    actual: torch.Tensor,
    expected: Expected,
    wrong: torch.Tensor,
    inputs: Sequence[torch.Tensor],
    made: Provenance,
) -> str:
    """The cause of these wrong elements, or "" unless the values themselves point to it."""
    if actual.is_complex() or is_poison(flat(actual))[wrong].any():
        return ""
    got, right = flat(actual).double(), flat(expected.native).double()
    mine, theirs = got[wrong], right[wrong]
    for name, least in _LEAST_POSITIVE.items():
        if (mine.abs() == least).all() and (theirs < mine).all():
            return _for_least_positive(name, made)
    floats = list(filter(holds_floats, inputs))
    if has_softmax(expected.operators):
        if not theirs.isfinite().all() or not any(map(_has_a_row_that_underflows, floats)):
            return ""
        effect = "In a row far below zero it stays there, and every exponential comes to 0."
    elif not only_picks_the_largest(expected.operators):
        return ""
    elif actual.is_floating_point() or not floats:
        if not ((mine == 0).all() and (theirs < 0).all()):
            return ""
        effect = "No negative value can raise it."
    elif any(_has_a_row_below(0, tensor) for tensor in floats):  # The position of the largest.
        effect = "No negative value can raise it."
    else:
        return ""
    if starts := _found(maximum_starts, made):
        start = starts[0]
        fact = "" if start.value == "0" else f", which {_NOT_THE_LOWEST}"
        return f"{_starting(start)}{fact}. {effect} {_advice(start.value, floats)}"
    # A kernel that stores nothing into zeros would look the same, if nothing were right.
    is_only_there = made.passes_otherwise or (torch.equal(wrong, right < 0) and not wrong.all())
    if is_only_there and (mine == 0).all() and (theirs < 0).all():
        return f"does a maximum start at 0? {effect} {_advice('0', floats)}"
    return ""


def _for_least_positive(name: str, made: Provenance) -> str:
    starts = [start for start in _found(maximum_starts, made) if start.value != "0"]
    mentions = _found(least_positives, made)
    where = "Does a maximum start there?"
    if starts:
        where = f"T{_starting(starts[0])[1:]}."
    elif len(mentions) == 1:
        where = f"Is the {mentions[0].value} on {_place(mentions[0])} the start of a maximum?"
    lowest = "-DBL_MAX" if name == "DBL_MIN" else "-FLT_MAX"
    return f"that is {name}, which {_NOT_THE_LOWEST}. {where} Start it at {lowest} or -INFINITY."


def _starting(start: MaximumStart) -> str:
    return f"the maximum on {_place(start)} starts at {start.value}"


def _place(start: MaximumStart) -> str:
    return place(start.source.name, start.line)


def _advice(value: str, floats: Sequence[torch.Tensor]) -> str:
    if not floats:
        return "Start it at the type's lowest value, such as INT_MIN."
    is_double = value == "DBL_MIN" or all(tensor.dtype == torch.float64 for tensor in floats)
    return f"Start it at {'-DBL_MAX' if is_double else '-FLT_MAX'} or -INFINITY."


def _has_a_row_that_underflows(tensor: torch.Tensor) -> bool:
    return _has_a_row_below(_UNDERFLOW.get(tensor.dtype, _FLOAT_UNDERFLOW), tensor)


def _has_a_row_below(limit: float, tensor: torch.Tensor) -> bool:
    return bool((tensor.double().amax(-1) < limit).any())


def _found(finder: _Finder, made: Provenance) -> list[MaximumStart]:
    """In the learner's own kernels, and the functions that went into them."""
    found: dict[MaximumStart, None] = {}
    for call in (call for call in dict.fromkeys(made.calls) if not call.is_trusted):
        used = {location for instruction in call.instructions for location in instruction.locations}
        for path, source in call.code.sources.items():
            found |= dict.fromkeys(finder(source, {at.line for at in used if at.path == path}))
    return list(found)
