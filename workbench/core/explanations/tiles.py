"""Explains bad loads and stores of whole tiles."""

from dataclasses import replace

from workbench.core.defects import BadLeadingDimension, BadTile, MisalignedTile
from workbench.core.explanations.indices import advise_on_negative
from workbench.core.explanations.scene import Explanation, Scene
from workbench.core.wording import count

_ALIGNMENT_BITS = 128


def explain_tile(defect: BadTile, scene: Scene) -> Explanation:
    at, line = defect.place, "row" if defect.is_row_major else "column"
    verb, element = "loads" if defect.access == "load" else "stores", scene.element(at)
    tile = f"{verb} a tile of {defect.lines} {line}s of {defect.length} at {element}"
    multiple = _ALIGNMENT_BITS // defect.element_bits
    if isinstance(defect, MisalignedTile):
        return Explanation(
            f"{tile}, an address that is not a multiple of 16 bytes",
            f"Start each tile at a multiple of {2 * multiple} elements: CUDA asks for 32 bytes.",
            element,
        )
    if isinstance(defect, BadLeadingDimension):
        meaning = f"That is the number of elements from one {line} to the next"
        if defect.stride < defect.length:
            advice = f"{meaning} in the whole matrix, so it is at least {defect.length}."
        else:
            advice = f"{meaning}, and must be a multiple of {multiple} (16 bytes): pad the matrix."
        return Explanation(f"{tile}, with a leading dimension of {defect.stride}", advice, element)
    if at.offset < 0:
        deed = f"{tile}, before the start of {at.array}"
        return Explanation(deed, advise_on_negative(at, (), scene), element)
    span = ((defect.lines - 1) * defect.stride + defect.length) * defect.element_bits // 8
    last = scene.element(replace(at, offset=at.offset + span - at.size))
    size = count(at.array_bytes // at.element_bytes, "element")
    if extents := scene.extents(at):
        size = f"{' by '.join(map(str, extents))} elements"
    elif at.is_dynamic:
        size = f"the {count(at.array_bytes, 'byte')} that the launch gave it"
    return Explanation(
        f"{tile}, which with a leading dimension of {defect.stride} ends at {last}, "
        f"but {at.array} has {size}",
        "A tile is always moved whole. Check its first element and the leading dimension. If the "
        "matrix does not divide into whole tiles, pad it, or pass its edge through shared memory.",
        element,
    )
