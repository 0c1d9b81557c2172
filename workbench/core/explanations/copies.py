"""Explains uses of memory that an asynchronous copy has not finished with."""

from workbench.core.accesses import VERBS
from workbench.core.defects import CopyInFlight
from workbench.core.explanations.scene import Explanation, Scene
from workbench.core.wording import count


def explain_copy(defect: CopyInFlight, scene: Scene) -> Explanation:
    element, doing = scene.element(defect.place), "reading" if defect.is_source else "writing"
    deed = (
        f"{VERBS[defect.access]} {element}, which the asynchronous copy that "
        f"{scene.thread(defect.copier, with_block=defect.is_source)} started on "
        f"{scene.line(defect.copied_at)} may still be {doing}"
    )
    return Explanation(deed, _advice(defect, scene), element)


def _advice(defect: CopyInFlight, scene: Scene) -> str:
    if defect.signals_barrier:
        return "Wait on the barrier or pipeline that the copy signals, for this very stage, first."
    if (wait := defect.wait) is None:
        return (
            "A copy is finished only once its thread has waited for it. Commit it and wait, as "
            "with __pipeline_commit() and __pipeline_wait_prior(0). If other threads use the data, "
            f"put {scene.language.block_barrier} after that."
        )
    where = scene.line(wait.location)
    if wait.needed is None:
        return (
            f"The wait on {where} covers only copies that have been committed. Commit this one "
            "first, as with __pipeline_commit()."
        )
    leaves = f"The wait on {where} leaves the latest {count(wait.allowed, 'group')} of copies in"
    if wait.is_stale:
        return (
            f"{leaves} flight. Nothing has been committed since the wait before it, so this time "
            "it waits for nothing new. Has a loop run out of copies to start? Then its last turns "
            "must still commit a group, which may be empty, or else leave fewer in flight."
        )
    if not wait.needed:
        later = "this copy is in the latest. To cover it, the wait must leave none"
    else:
        later = f"only {wait.needed} came after this copy's. To cover it, leave {wait.needed}"
    return f"{leaves} flight, and {later}. If this is the wrong stage's buffer, check its index."
