"""Advice on an index past the end of a tensor, which fits the guards that the source has."""

from collections.abc import Sequence

from workbench.core.editable import Editable, may_edit
from workbench.core.explanations.scene import Scene
from workbench.core.guards import GuardReview, Lapse
from workbench.core.outlines import Condition
from workbench.core.wording import listing

_STRICTER = {"<=": "<", ">=": ">", ">": ">=", "<": "<="}
_MOST_QUOTED = 3


def advise_on_guards(review: GuardReview, array: str, scene: Scene) -> str:
    if review.lapse is Lapse.NO_GUARD:
        check = scene.language.bounds_check
        if may_edit(Editable.CALLER):
            return f"Is `{check}` missing?"
        # The tensor is known to be right, and the kernel may have no `n`.
        return (
            f"Is a guard such as `{check}` missing? If this thread has work to do, check its index."
        )
    if review.lapse is Lapse.UNKNOWN:
        return "Check the index, and whatever should keep it inside."
    first, guards = review.guards[0], _quoted(review.guards)
    tested, limit, index = first.lesser.text, first.greater.text, review.index
    ending = "" if len(review.guards) > 1 else "s"
    match review.lapse:
        case Lapse.OUTSIDE_GUARD:
            return f"{guards} does not cover this access. Does the access belong under it?"
        case Lapse.EITHER_PASSES:
            return (
                f"The guard `{first.either}` on line {first.line} lets a thread through if just "
                f"one index is in range. Are {scene.language.and_and_or} mixed up?"
            )
        case Lapse.EDGE_TEST:
            return (
                f"The test `{first.either}` on line {first.line} tells the edges from the inside, "
                "and lets threads that are past the end come here. Do they need a guard of their "
                "own, or is the index wrong?"
            )
        case Lapse.NO_UPPER_LIMIT:
            part = "" if review.unlimited == index else f", which the index `{index}` depends on"
            return (
                f"{guards} put{ending} no upper limit on `{review.unlimited}`{part}. "
                "Does that need a test of its own, or is the index wrong?"
            )
        case Lapse.INCLUDES_LIMIT:
            return (
                f"{guards} lets `{tested}` equal `{limit}`, but indices start at 0, so the last is "
                f"one less. Should `{first.operator}` be `{_STRICTER[first.operator]}`?"
            )
        case Lapse.OTHER_INDEX:
            return (
                f"{guards} tests `{tested}`, but the index is `{index}`. "
                f"Is that the right index, and is it inside `{array}` for every `{tested}`?"
            )
        case Lapse.WRONG_LENGTH:
            return f"{guards} lets this index through. Is `{limit}` really the length of `{array}`?"
    named = f" `{index}`" if index else ""
    return (
        f"{guards} let{ending} this thread through. Check the index{named}, and that each "
        f"limit fits the size of `{array}`."
    )


def _quoted(guards: Sequence[Condition]) -> str:
    shown = guards[-_MOST_QUOTED:]
    lines = list(dict.fromkeys(guard.line for guard in shown))
    where = f"lines {listing(lines)}" if lines[1:] else f"line {lines[0]}"
    noun = "guards" if shown[1:] else "guard"
    return f"The {noun} {listing(f'`{guard.text}`' for guard in shown)} on {where}"
