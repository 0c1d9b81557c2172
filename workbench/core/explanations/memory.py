"""Explains bad accesses to memory."""

import re

from workbench.core.accesses import LOCAL_FRAME, PARAMETERS, VERBS, Place
from workbench.core.defects import (
    BadAccess,
    BadFree,
    BadHeapAccess,
    Misaligned,
    OutOfBounds,
    UnsetMemory,
    WildAccess,
)
from workbench.core.editable import Editable, may_edit
from workbench.core.explanations.guards import advise_on_guards
from workbench.core.explanations.indices import advise_on_negative, advise_on_wrapping, has_wrapped
from workbench.core.explanations.scene import Explanation, Scene
from workbench.core.guards import review_guards
from workbench.core.sources import Location
from workbench.core.textures import ARRAY_ELEMENT
from workbench.core.wording import count

_POINTER_CAST = re.compile(r"(\w+)\s*\*\s*[>)]")
_WIDE_BYTES = {"int2": 8, "uint2": 8, "float2": 8} | dict.fromkeys(
    ("int4", "uint4", "float4", "double2"), 16
)
_FRAGMENT_ADVICE = (
    "A fragment starts out holding garbage, not zeros. Start an accumulator with "
    "`wmma::fill_fragment(accumulator, 0)`, and a factor with `wmma::load_matrix_sync`."
)
_ARRAY_ADVICE = (
    "An array starts out holding garbage: fill all of it with cudaMemcpy2DToArray, "
    "whose width is in bytes."
)
_UNSET_ADVICE = {
    "shared": "Shared memory starts out holding garbage, not zeros: set each element that is read.",
    "local": "A local variable starts out holding garbage, not zeros: declare it with `= {}`.",
    "global": "Memory from cudaMalloc starts out holding garbage, not zeros: "
    "fill it first, with cudaMemcpy or cudaMemset.",
}


def explain_access(defect: BadAccess, location: Location | None, scene: Scene) -> Explanation:
    at, element = defect.place, scene.element(defect.place)
    match defect:
        case OutOfBounds():
            what, advice = _outside(defect, location, scene)
            if 0 <= at.offset < at.array_bytes and at.size > at.element_bytes and not at.is_dynamic:
                advice = (
                    "A wide type such as float4 needs all its elements to exist. "
                    "Do the last few singly."
                )
            advice += stride_remark(at, scene)
        case Misaligned():
            what, advice = _misaligned(at, location, scene)
        case UnsetMemory() if at.element_name.startswith("fragment<"):
            what, advice = f"the fragment {element}, which has never been filled", _FRAGMENT_ADVICE
        case UnsetMemory() if at.element_name == ARRAY_ELEMENT:
            what = f"texel {at.offset // at.element_bytes} of {at.array}, which was never filled"
            advice = _ARRAY_ADVICE
        case UnsetMemory():
            unset = f"part of {element}" if scene.is_part_of_element(at) else element
            what, advice = f"{unset}, which has not been given a value", _UNSET_ADVICE[at.space]
        case _ if (tensor := scene.tensor(at)) and not tensor.writable and defect.access != "load":
            what = f"{at.array}, which is read-only"
            advice = "Do not cast `const` away. To change the array, pass a .copy() of it."
        case _:
            what = f"{at.array}, which is in {at.space} memory and cannot be used that way"
            advice = _wrong_space_advice(defect)
    return Explanation(f"{VERBS[defect.access]} {what}", advice, element)


def stride_remark(at: Place, scene: Scene) -> str:
    if (tensor := scene.tensor(at)) is None or tensor.contiguous:
        return ""
    counted = f"counts the elements of {at.array} along its memory, gaps included"
    return f" ({scene.element(at)} {counted}.)"


def _misaligned(at: Place, location: Location | None, scene: Scene) -> tuple[str, str]:
    cause = "a slice or an offset" if may_edit(Editable.CALLER) else "an offset"
    line = scene.sources[location.path].line(location.line) if location else ""
    casts = set(_POINTER_CAST.findall(line.partition("//")[0]))
    # The compiler may split a wide access, and the size of a piece is nowhere in the source.
    if len(casts) == 1 and (size := _WIDE_BYTES.get(wide := casts.pop(), 0)) > at.size:
        return (
            f"part of a misaligned {wide}, at byte {at.offset} of {at.array}",
            f"Each {wide} must start at a multiple of {size} bytes; {cause} can break that.",
        )
    return (
        f"{at.size} bytes at once at byte {at.offset} of {at.array}, "
        f"an address that is not a multiple of {at.size}",
        f"A wide type such as float4 needs an aligned address; {cause} can break that.",
    )


def _outside(defect: OutOfBounds, location: Location | None, scene: Scene) -> tuple[str, str]:
    at = defect.place
    name, element = at.array, scene.element(at)
    if name in (LOCAL_FRAME, PARAMETERS):
        return (
            f"outside its {name} (byte {at.offset} of {at.array_bytes})",
            "Check the index of each array that the kernel declares.",
        )
    if other_name := scene.overrun_row(at):
        element += f" (the same address as {other_name})"
    written = scene.written(location, defect.access, at)
    if at.offset < 0:
        return f"{element}, before the start of {name}", advise_on_negative(at, written, scene)
    if has_wrapped(at):
        far = f"{scene.element(at, is_flat=True)}, far past the end of {name}"
        return far, advise_on_wrapping(scene)
    if at.is_dynamic:
        given = f"{element}, but the launch gave {name} {count(at.array_bytes, 'byte')}"
        return given, _dynamic_size_advice(scene)
    if at.space != "global":
        advice = f"Check the index, and what limits it. If those are right, `{name}` is too small."
    else:
        advice = advise_on_guards(review_guards(scene.outline(location), written), name, scene)
    length = count(at.array_bytes // at.element_bytes, "element")
    if extents := scene.extents(at):
        length = f"{' by '.join(map(str, extents))} elements"
    return f"{element}, but {name} has {length}", advice


def _dynamic_size_advice(scene: Scene) -> str:
    fact = f"{scene.language.dynamic_shared} gets its size from the launch"
    if may_edit(Editable.CALLER):
        return f"{fact}, in bytes, of which a float takes 4: {scene.caller.launch_with_bytes}."
    if may_edit(Editable.SHARED):
        return f"{fact}, in bytes, of which a float takes 4. Check the comment `// shared =`."
    return f"{fact}, which is fixed here. Check the index, or declare the array with a size."


def _wrong_space_advice(defect: BadAccess) -> str:
    if defect.access == "load":
        return "__ldg and its kin read only global memory. Or is an index far too large?"
    if defect.place.space == "local":
        return "A thread's own variables need no atomics. For all threads, use __shared__."
    return "Constants and parameters are read-only, and an index far too large can stray here."


def explain_wild_access(defect: WildAccess, scene: Scene) -> Explanation:
    verb, caller = VERBS[defect.access], scene.caller
    if defect.is_null:
        advice = caller.null_advice if may_edit(Editable.CALLER) else caller.stray_advice
        return Explanation(f"{verb} through a null pointer", advice)
    deed = f"{verb} the address {defect.address % (1 << 64):#x}, which is {caller.stray_address}"
    return Explanation(deed, caller.stray_advice)


def explain_heap(defect: BadHeapAccess | BadFree, scene: Scene) -> Explanation:
    if not (allocation := defect.allocation):
        return Explanation(
            "frees an address that malloc did not give",
            "Pass the very pointer that a kernel's malloc returned. Memory from cudaMalloc or "
            "from a tensor cannot be freed in a kernel.",
        )
    made, freed = scene.line(allocation.made_at), scene.line(allocation.freed_at)
    if isinstance(defect, BadFree):
        deed = f"frees the memory from {made} again, after {freed} has freed it"
        return Explanation(deed, "If threads share an allocation, let only one of them free it.")
    verb = VERBS[defect.access]
    if defect.is_after_free:
        return Explanation(
            f"{verb} the memory from {made}, which {freed} has already freed",
            "Free it after its last use. If other threads use it too, wait for them first.",
        )
    return Explanation(
        f"{verb} {count(defect.size, 'byte')} at byte {defect.offset} of the memory from {made}, "
        f"which has {count(allocation.size, 'byte')}",
        "malloc counts bytes, so n floats need `malloc(n * sizeof(float))`. "
        "If the size is right, check the index.",
    )
