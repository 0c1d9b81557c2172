"""Explains indices that overflow their type, or overrun a row."""

from collections.abc import Sequence

from workbench.core.accesses import VERBS, Place
from workbench.core.defects import RowOverrun
from workbench.core.explanations.scene import Explanation, Scene
from workbench.core.outlines import WrittenAccess
from workbench.core.wording import count

_UNSIGNED_RANGE, _INT_RANGE = 1 << 32, 1 << 31
# A slip in an index, such as a row too few, takes it less far below 0 than this.
_MOST_SLIP = 1 << 24
_NEGATIVE = "An index must not be negative."
_LARGEST_INT = f"an int holds at most {_INT_RANGE - 1:,}"


def has_wrapped(at: Place) -> bool:
    """Whether an unsigned index went just below 0, which adds 2**32 of its steps to the address."""
    step, rest = divmod(at.offset + _INT_RANGE, _UNSIGNED_RANGE)
    meant = rest - _INT_RANGE
    is_far = at.offset - at.array_bytes > _MOST_SLIP
    return is_far and step > 0 and -step * _MOST_SLIP <= meant < min(at.array_bytes, _MOST_SLIP)


def advise_on_wrapping(scene: Scene) -> str:
    return (
        f"An unsigned index wraps round when it goes below 0, so 0 - 1 is {_UNSIGNED_RANGE - 1}, "
        f"and {scene.language.thread_index} is unsigned. Test before you subtract: afterwards, "
        "`>= 0` is always true."
    )


def advise_on_negative(at: Place, written: Sequence[WrittenAccess], scene: Scene) -> str:
    index, length = at.offset // at.element_bytes, at.array_bytes // at.element_bytes
    cure = f"Work it out in 64 bits: {scene.language.wide_index}."
    if index < -_MOST_SLIP and length > _INT_RANGE:
        return (
            f"The index has overflowed: {_LARGEST_INT}, and {at.array} has {length:,} elements. "
            f"{cure}"
        )
    if -_INT_RANGE <= at.offset < -_MOST_SLIP and at.array_bytes > _INT_RANGE:
        return (
            f"Has an offset in bytes overflowed? {at.array} has {at.array_bytes:,} bytes, and "
            f"{_LARGEST_INT}. {cure}"
        )
    if index < -_MOST_SLIP:
        return f"{_NEGATIVE} Has a product in it overflowed? It can, as {_LARGEST_INT}."
    # An address in shared memory has 32 bits, and a size_t has 64, so these wrap all the way.
    if written and all(found.index.subtracts_unsigned for found in written):
        return advise_on_wrapping(scene)
    return _NEGATIVE


def explain_row_overrun(defect: RowOverrun, scene: Scene) -> Explanation:
    name, (_, *inner) = defect.array, defect.indices
    subscripts = "".join(f"[{index}]" for index in defect.indices)
    element = name + subscripts if name else f"element {subscripts} of an array"
    pairs = list(zip(inner, defect.extents, strict=True))
    axis, (index, extent) = next(
        (axis, pair) for axis, pair in enumerate(pairs, 2) if not 0 <= pair[0] < pair[1]
    )
    if axis == len(defect.indices):
        limit, stray = f"a row has {count(extent, 'element')}", "row"
    else:
        limit, stray = f"dimension {axis} has a size of {extent}", "part of the array"
    if 0 < _UNSIGNED_RANGE - index <= _MOST_SLIP:
        advice = advise_on_wrapping(scene)
    elif index < 0:
        advice = f"{_NEGATIVE} This one runs back into another {stray}, or out of the array."
    elif defect.is_flat:
        advice = (
            f"That index must be from 0 to {extent - 1}. To go through the whole array with one "
            f"index, use a pointer to its first element, `&{name}{'[0]' * len(defect.indices)}`."
        )
    else:
        advice = (
            f"That index must be from 0 to {extent - 1}, or it runs on into the next {stray}. "
            "Is the index right, and are the array's sizes large enough and in the right order?"
        )
    verb = VERBS[defect.access] if defect.access else "uses"
    return Explanation(f"{verb} {element}, but {limit}", advice, element)
