"""Explains data races."""

from workbench.core.accesses import VERBS, RacingAccess
from workbench.core.editable import Editable, may_edit
from workbench.core.explanations.memory import stride_remark
from workbench.core.explanations.scene import Explanation, Scene
from workbench.core.outlines import Condition, SourceLoop, WrittenAccess
from workbench.core.races import MARK, Contention, Excuse, MarkFault, Race, Reach

_EXCUSES = {
    Excuse.SAME_VALUE: (
        "with the same value",
        "That does no harm while the values are equal, but one writer would be enough.",
    ),
    Excuse.STALE_READ: (
        "so the value that it reads may be out of date",
        "Several threads can all see the old value and go ahead. If only one may, let the "
        "atomic decide: it returns the value that it found.",
    ),
    Excuse.NO_FENCE: (
        "with a lock or a flag between them but no fence",
        "The GPU may make the flag visible before the data: call __threadfence() after "
        "taking the lock and before releasing it, or before setting the flag.",
    ),
}


def explain_race(race: Race, scene: Scene) -> Explanation:
    first, second = race.first, race.second
    other = scene.thread(first.thread, with_block=race.reach is Reach.GRID)
    element, alias = (scene.element(side.as_written or side.place) for side in (second, first))
    verb = f"also {VERBS[first.kind]}" if first.kind == second.kind else VERBS[first.kind]
    if race.landing:
        verb = "fills with an asynchronous copy"
    if alias != element:
        verb += f" as {alias}"
    where = "the same line" if first.location == second.location else scene.line(first.location)
    if race.excuse:
        ending, advice = _EXCUSES[race.excuse]
    else:
        ending, advice = "and nothing decides which comes first", _advice(race, scene)
    deed = f"{VERBS[second.kind]} {element}, which {other} {verb} on {where}, {ending}"
    parts = _on_aliasing(race), advice + stride_remark(second.place, scene), _on_marks(race, scene)
    return Explanation(deed, " ".join(filter(None, parts)), alias)


def note_intended_race(race: Race, scene: Scene) -> str:
    write, _ = race.write_and_other
    array, line = (write.as_written or write.place).array, scene.line(write.location)
    return f"{scene.kernel} has a race on {array} that is marked as intended ({line})."


def _on_aliasing(race: Race) -> str:
    if not race.aliasing:
        return ""
    one, other = race.aliasing.names
    relation = "are the same memory" if race.aliasing.is_whole else "overlap in memory"
    fact = f"In this launch `{one}` and `{other}` {relation}."
    # Between blocks, the advice that follows is to write elsewhere.
    if race.excuse or race.reach is Reach.GRID or not may_edit(Editable.CALLER):
        return fact
    return f"{fact} Pass separate arrays, unless the kernel is meant to work in place."


def _on_marks(race: Race, scene: Scene) -> str:
    mark = f"`{scene.language.comment} {MARK}`"
    write, _ = race.write_and_other
    if race.mark_fault is MarkFault.NOT_ALLOWED:
        return f"{mark} does not count in this exercise, which can be solved with no race."
    if race.mark_fault is MarkFault.ON_THE_READ:
        return f"{mark} counts only on the line of the write, {scene.line(write.location)}."
    if not (write.location and may_edit(Editable.RACE_MARKS)):
        return ""
    end = f"end line {write.line} with the comment {mark}."
    if race.excuse is Excuse.SAME_VALUE:
        return f"To keep it as it is, {end}"
    if not race.excuse and (claim := _claim(race, scene)) and _is_harmless(race, *claim):
        return f"Or, if it does no harm that several threads pass the test and write, {end}"
    return ""


def _in_source(side: RacingAccess, scene: Scene) -> list[WrittenAccess]:
    return scene.written(side.location, side.kind, side.as_written or side.place)


def _claim(race: Race, scene: Scene) -> tuple[WrittenAccess, Condition] | None:
    """A store under a test of its own element, if several threads can come to that element."""
    for store in _in_source(race.write_and_other[0], scene):
        if store.own_test and (race.writers_agree is not None or store.index.is_from_data):
            return store, store.own_test
    return None


def _is_harmless(race: Race, store: WrittenAccess, test: Condition) -> bool:
    """Whether all that pass the test write one value, so that their order leaves no trace."""
    assert store.value is not None
    is_one_value = not (store.value.loads or any(v.varies for v in store.value.variables))
    return is_one_value or (bool(race.writers_agree) and test.relation not in ("<", "<="))


def _on_claim(store: WrittenAccess, test: Condition, scene: Scene) -> str:
    assert store.value is not None
    language, new = scene.language, store.value.text
    fact = (
        f"Several threads can pass the test `{test.text}` before any of them writes, and no "
        "barrier can prevent that. Let one atomic both test and write"
    )
    element = f"&{store.array}"
    if store.index.text:
        element = language.address.format(array=store.array, index=store.index.text)
    if test.relation in ("<", "<="):
        extreme = language.atomic_min if test.greater.reads(store) else language.atomic_max
        return f"{fact}: for integers, `{extreme}({element}, {new})`."
    old = next((side.text for side in test.sides if not side.reads(store)), "")
    if test.relation == "==" and old:
        claim = language.claim.format(element=element, old=old, new=new)
        return f"{fact}: for integers, `{claim}` lets just one thread through."
    return (
        f"{fact}: `{language.atomic_exchange}({element}, {new})` returns the value that it found."
    )


def _advice(race: Race, scene: Scene) -> str:
    language = scene.language
    if race.is_scope_too_narrow:
        return (
            "An atomic with block scope, such as atomicAdd_block or cuda::thread_scope_block, is "
            "atomic only among one block's threads. Across blocks, use atomicAdd or "
            "cuda::thread_scope_device."
        )
    if race.landing and race.landing.by_barrier and not race.contention:
        return "Every thread that uses the copy must itself wait on the barrier that it signals."
    if race.landing and not race.contention:
        wait = scene.line(race.landing.location)
        return (
            f"The wait on {wait} covers only a thread's own copies. Put {language.block_barrier} "
            "after it, so that every thread has waited before any uses the data."
        )
    if claim := _claim(race, scene):
        return _on_claim(*claim, scene)
    if race.contention is Contention.LOST_UPDATES:
        return (
            "Several threads update one element, and some of the updates get lost. "
            f"Use {language.atomic_add} or another atomic, "
            "or give each thread an element of its own."
        )
    if race.contention:
        return "Several threads write one element, and any of them may win. Is the index right?"
    firsts, seconds = _in_source(race.first, scene), _in_source(race.second, scene)
    may_cross_blocks = race.first.place.space == "global" and scene.shape.blocks > 1
    is_from_data = any(found.index.is_from_data for found in (*firsts, *seconds))
    if may_cross_blocks and is_from_data and not race.kernel_signals:
        return _on_scattering(race, scene)
    if race.reach is Reach.GRID:
        return _across_blocks(race, scene)
    if firsts and seconds:
        loops = [loop for loop in firsts[0].loops if loop in seconds[0].loops]
        if any(loop.diverges for loop in loops):
            return _on_divergent_loop(loops, scene)
    advice = _where_barrier_belongs(race, scene)
    if race.barrier.is_for_one_warp:
        advice += (
            f" Even one warp's threads can drift apart; for them {language.warp_barrier} is enough."
        )
    return advice


def _on_scattering(race: Race, scene: Scene) -> str:
    advice = (
        "The data chooses the element, so the two threads can be in any blocks, and no barrier "
        "keeps them apart. "
    )
    if may_edit(Editable.CALLER):
        advice += "Read from one array and write to another. "
    advice += "If it does not matter which comes first, make both accesses atomic: "
    if "store" in (race.first.kind, race.second.kind):
        advice += f"{scene.language.atomic_exchange} writes, and "
    return f"{advice}{scene.language.atomic_add} of 0 reads."


def _on_divergent_loop(loops: list[SourceLoop], scene: Scene) -> str:
    """`loops` are around both accesses, the outermost first."""
    barrier = scene.language.block_barrier
    depth, loop = next(pair for pair in enumerate(loops) if pair[1].diverges)
    fact = (
        f"How often the loop on line {loop.line} runs depends on the thread, so a barrier inside "
        "it may never be reached by all."
    )
    if depth and not loops[depth - 1].has_barrier:
        return (
            f"{fact} Put {barrier} after that loop, inside the one on line "
            f"{loops[depth - 1].line}. If a race is left, read from one array and write to another."
        )
    return (
        f"{fact} Read from one array and write to another. Or, if the reads need what is written, "
        f"make it two loops, with {barrier} between them."
    )


def _across_blocks(race: Race, scene: Scene) -> str:
    barrier = scene.language.block_barrier
    advice = f"Blocks run in any order, and {barrier} does not reach across them. "
    if may_edit(Editable.CALLER):
        advice += "Write to another tensor, or do one of the two steps in a launch of its own."
    elif race.first.kind == race.second.kind:
        advice += "Does each element belong to one block only? Check the index."
    else:
        advice += "Should both of these threads use this element in the same launch?"
    if race.kernel_signals:
        advice += (
            " If an atomic says that the data is ready, __threadfence() must come before "
            "it, and the reader must wait for the last one."
        )
    return advice


def _where_barrier_belongs(race: Race, scene: Scene) -> str:
    missing, barrier = race.barrier, scene.language.block_barrier
    after, everyone = scene.line(missing.after), "where every thread of the block reaches it"
    if missing.after != race.second.location:
        again = " runs again" if missing.is_in_next_turn else ""
        before = f"{scene.line(race.second.location)}{again}"
        return f"Put {barrier} after {after} and before {before}, {everyone}."
    if missing.is_after_read and not missing.is_in_next_turn:
        return f"Read into a variable, call {barrier}, and only then write."
    return f"Put {barrier} after the write on {after}, inside any loop, {everyone}."
