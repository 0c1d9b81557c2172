"""Asks the `compare` of a reference.py, for outputs that have more than one right value."""

from collections.abc import Callable
from typing import Any

from workbench.core.errors import ExerciseError
from workbench.core.wording import describe, listing
from workbench.measure.own_comparison import is_truth_value, side_by_side
from workbench.measure.verdicts import CheckFailure

Outputs = dict[str, Any]


def own_problem(
    compare: Callable[[Outputs], Any],
    got: Outputs,
    expected: Outputs,
    names: list[str],
    fault: Callable[[str], ExerciseError],
) -> CheckFailure | None:
    """`compare` judges outputs. `names` are those that nothing else has judged."""
    try:
        said = _said(compare(got), fault)
    except ExerciseError:
        raise
    except Exception as error:  # A wrong answer's indices, for one, may be out of range.
        said = f"{listing(names)} could not be checked, since a value there is impossible: {error}"
    if said is True:
        return None
    try:
        of_reference = _said(compare(expected), fault)
    except Exception as error:
        raise fault(f"raised {type(error).__name__} in compare(): {error}") from error
    if of_reference is not True:
        raise fault("has a compare() that does not accept the results of its own reference()")
    rows = ((name, side_by_side(got[name], expected[name])) for name in names)
    shown = tuple(f"{name}, {row}" for name, both in rows for row in both)
    return CheckFailure(said or f"{listing(names)}: that is not one of the right answers.", shown)


def _said(answer: Any, fault: Callable[[str], ExerciseError]) -> bool | str:
    if is_truth_value(answer):
        return bool(answer)
    if not isinstance(answer, str):
        wanted = "True, False or a sentence that says what is wrong"
        raise fault(f"must return {wanted} from compare(), not {describe(answer)}")
    return answer
