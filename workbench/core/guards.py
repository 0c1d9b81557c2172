"""Why the source's tests did not stop an index past the end of a tensor, as facts."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

from workbench.core.outlines import Condition, Outline, Phrase, SourceVariable, WrittenAccess


class Lapse(IntEnum):
    """Of the accesses that a line makes to one tensor, that with the lowest is blamed."""

    NO_GUARD = auto()
    # A guard would do, but the access is not under it.
    OUTSIDE_GUARD = auto()
    EITHER_PASSES = auto()
    EDGE_TEST = auto()
    NO_UPPER_LIMIT = auto()
    INCLUDES_LIMIT = auto()
    OTHER_INDEX = auto()
    WRONG_LIMIT_OR_INDEX = auto()
    # The guard tests this very index, so another access is the likelier to have strayed.
    WRONG_LENGTH = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class GuardReview:
    """`unlimited` is the part of the `index` that none of the `guards` keeps small."""

    lapse: Lapse
    guards: Sequence[Condition] = ()
    index: str = ""
    unlimited: str = ""


def review_guards(outline: Outline | None, accesses: Sequence[WrittenAccess]) -> GuardReview:
    """One of the `accesses` went past the end. With none, the source does not show which did."""
    if outline is None:
        return GuardReview(Lapse.UNKNOWN)
    if not accesses:
        has_none = outline.is_kernel and not outline.conditions
        return GuardReview(Lapse.NO_GUARD if has_none else Lapse.UNKNOWN)
    return min((_review(outline, found) for found in accesses), key=lambda review: review.lapse)


def _review(outline: Outline, access: WrittenAccess) -> GuardReview:
    index, used = access.index, _varying(access.index)
    edges = _edge_tests(access)
    guards = [
        found for found in access.conditions if found not in edges and used & _limited_by(found)
    ]
    for guard in guards:
        if guard.either and sum(other.either == guard.either for other in guards) > 1:
            return GuardReview(Lapse.EITHER_PASSES, [guard])
    limited = {variable for guard in guards for variable in _limited_by(guard)}
    loose = _unlimited(index, limited, set())
    if loose or not guards:
        return _review_untested(outline, access, loose, edges)
    for guard in guards:
        has_length = guard.greater.is_plain and guard.greater.variables
        if guard.relation == "<=" and has_length and not _is_window(guard):
            return GuardReview(Lapse.INCLUDES_LIMIT, [guard])
    only, *others = guards
    if not others and only.relation == "<":
        if _is_same(only.lesser, index):
            return GuardReview(Lapse.WRONG_LENGTH, guards)
        if only.greater.is_plain and only.lesser.is_plain and not index.is_plain:
            return GuardReview(Lapse.OTHER_INDEX, guards, index.text)
    # In p[0], what varies is the pointer, and the number is not worth checking.
    spelling = "" if index.text.isdecimal() else index.text
    return GuardReview(Lapse.WRONG_LIMIT_OR_INDEX, guards, spelling)


def _edge_tests(access: WrittenAccess) -> list[Condition]:
    """The parts of each test that is meant to pass either way, as `row == 0 || col == 0` is."""
    tests = {found.either for found in access.conditions if found.either and _is_at_an_edge(found)}
    return [found for found in access.conditions if found.either in tests]


def _is_at_an_edge(condition: Condition) -> bool:
    """Whether an index is at a value, at 0 or below, or up at a length."""
    lesser, greater = condition.sides
    is_at_length = bool(lesser.variables and _varying(greater) and not _varying(lesser))
    return condition.relation == "==" or greater.text == "0" or is_at_length


def _is_window(guard: Condition) -> bool:
    """Whether it ends a loop from -r to r, which is meant to include both."""
    values = (value for variable in guard.lesser.variables for value in variable.values)
    return any(value.text.replace(" ", "") == f"-{guard.greater.text}" for value in values)


def _review_untested(
    outline: Outline, access: WrittenAccess, loose: list[Phrase], edges: list[Condition]
) -> GuardReview:
    used = _varying(access.index)
    # A helper's or a lambda's caller may have the guard, and a clamp does a guard's work.
    is_passed = any(found.is_passed for found in access.index.ancestors())
    if is_passed or not outline.is_kernel or (used and not loose):
        return GuardReview(Lapse.UNKNOWN)
    for edge in edges:
        if any(used & _varying(side) for side in edge.sides):
            return GuardReview(Lapse.EDGE_TEST, [edge])
    names = {variable for phrase in loose for variable in phrase.variables}
    for other in outline.conditions:
        has_length = other.greater.variables and not _varying(other.greater)
        if other.relation in ("<", "<=") and has_length and names & set(other.lesser.variables):
            return GuardReview(Lapse.OUTSIDE_GUARD, [other])
    guards = [
        found
        for found in access.conditions
        if any(_is_a_position(side) or used & _varying(side) for side in found.sides)
    ]
    if not guards:
        return GuardReview(Lapse.NO_GUARD)
    index = access.index.text
    return GuardReview(Lapse.NO_UPPER_LIMIT, guards, index, loose[0].text if loose else index)


def _is_a_position(phrase: Phrase) -> bool:
    """As opposed to a value that the kernel computes with."""
    return phrase.differs_in_block and not phrase.is_loaded


def _varying(phrase: Phrase) -> set[SourceVariable]:
    return {found for found in phrase.ancestors() if found.varies}


def _limited_by(condition: Condition) -> set[SourceVariable]:
    """The variables that it may keep from growing, with those that they are made from."""
    is_ordered = condition.relation in ("<", "<=")
    may_be_reversed = any("-" in found.text for found in condition.greater.behind())
    sides = condition.sides if may_be_reversed or not is_ordered else [condition.lesser]
    waiting, limited = list(sides), set()
    for phrase in waiting:
        for variable in () if phrase.is_remainder else phrase.variables:
            if variable.varies and variable not in limited:
                limited.add(variable)
                waiting += variable.values
    return limited


def _unlimited(
    phrase: Phrase, limited: set[SourceVariable], seen: set[SourceVariable]
) -> list[Phrase]:
    """The largest parts of an expression that vary, and have nothing limited in them."""
    if phrase.is_clamped:
        return []
    loose = [Phrase(f"{array}[{index.text}]") for array, index in phrase.loads]
    for variable in phrase.variables:
        if variable in limited or variable in seen or not variable.varies:
            continue
        seen.add(variable)
        if limited & _varying(variable.phrase) or any(v.is_clamped for v in variable.values):
            loose += [
                part for value in variable.values for part in _unlimited(value, limited, seen)
            ]
        else:
            loose.append(variable.phrase)
    return loose


def _is_same(tested: Phrase, index: Phrase) -> bool:
    """Not if the index is of a pointer that has been moved."""
    is_spelled_alike = tested.text.replace(" ", "") == index.text.replace(" ", "")
    return is_spelled_alike and tested.variables == index.variables
