"""Turns a launch's tallies into the findings that a learner reads."""

from collections.abc import Iterable

from workbench.core import defects, races
from workbench.core.editable import Editable, may_edit
from workbench.core.explanations.copies import explain_copy
from workbench.core.explanations.indices import explain_row_overrun
from workbench.core.explanations.memory import explain_access, explain_heap, explain_wild_access
from workbench.core.explanations.races import explain_race, note_intended_race
from workbench.core.explanations.scene import Explanation, Scene
from workbench.core.explanations.synchronisation import explain_synchronisation
from workbench.core.explanations.textures import explain_missing_texture, explain_wrong_fetch
from workbench.core.explanations.tiles import explain_tile
from workbench.core.findings import Finding
from workbench.core.sources import Location
from workbench.core.tallies import Tally

_ENDLESS = "Does the loop's condition ever become false?"
_SERIAL = "one thread doing work that many should share?"
_ENDLESS_OR_SERIAL = f"{_ENDLESS} If it does, is {_SERIAL}"
_JUST_LONG = "The loop counts towards a limit, so it does end: the work is just long."
_LONG_OR_SERIAL = f"{_JUST_LONG} Is the limit what you meant, and is {_SERIAL}"


def findings_of(tallies: Iterable[Tally], scene: Scene) -> list[Finding]:
    return [_finding(tally, scene) for tally in tallies if not _is_intended(tally.defect)]


def notes_on_intended_races(tallies: Iterable[Tally], scene: Scene) -> tuple[str, ...]:
    found = (tally.defect for tally in tallies if _is_intended(tally.defect))
    notes = (note_intended_race(race, scene) for race in found if isinstance(race, races.Race))
    return tuple(dict.fromkeys(notes))


def _is_intended(defect: defects.Defect) -> bool:
    return isinstance(defect, races.Race) and defect.excuse is races.Excuse.INTENDED


def _finding(tally: Tally, scene: Scene) -> Finding:
    defect, location, sources = tally.defect, tally.location, scene.sources
    deed, advice, element = _explain(defect, location, scene)
    summary = f"{scene.thread(tally.thread)} {deed}"
    if tally.threads > 1:
        summary += f"; {tally.threads} threads do this"
    if location:
        where = scene.line(location)
        if location.is_approximate:
            where = f"near {where} (the compiler kept no exact line)"
        summary = f"{where}: {summary}"
    shown = {found for found in (defect.other_line, location) if found}
    block, thread = scene.shape.identify(tally.thread)
    return Finding(
        kind=defect.kind,
        severity=defect.severity,
        message=f"{summary}. {advice}".strip(),
        kernel=scene.kernel,
        file=sources[location.path].name if location else "",
        line=location.line if location else None,
        block=block,
        thread=thread,
        excerpts=tuple(sorted((at.line, sources[at.path].line(at.line)) for at in shown)),
        source=sources[location.path] if location else None,
        defect=defect,
        summary=summary,
        element=element,
    )


def _explain(defect: defects.Defect, location: Location | None, scene: Scene) -> Explanation:
    match defect:
        case defects.BadTile():
            return explain_tile(defect, scene)
        case defects.CopyInFlight():
            return explain_copy(defect, scene)
        case defects.BadHeapAccess() | defects.BadFree():
            return explain_heap(defect, scene)
        case defects.BadAccess():
            return explain_access(defect, location, scene)
        case defects.WildAccess():
            return explain_wild_access(defect, scene)
        case defects.RowOverrun():
            return explain_row_overrun(defect, scene)
        case races.Race():
            return explain_race(defect, scene)
        case defects.MissingTexture():
            return explain_missing_texture(defect)
        case defects.WrongFetch():
            return explain_wrong_fetch(defect)
        case defects.WildCall():
            return Explanation("calls through a pointer that is not a function's")
        case defects.StackOverflow(depth):
            deed = f"overflows its stack, {depth} calls deep"
            return Explanation(deed, "Does the recursion have a base case?")
        case defects.UnsetVariable(name):
            return Explanation(
                f"uses {f'`{name}`' if name else 'a variable'} before it has been given a value",
                "A variable starts out holding garbage, not zero: "
                f"give it a value {scene.language.where_to_initialise}.",
            )
        case defects.UnsetAccumulator(is_wmma):
            cure = "call `wmma::fill_fragment(accumulator, 0)`" if is_wmma else "set it to 0"
            return Explanation(
                "adds a product to an accumulator that has never been filled",
                f"An accumulator starts out holding garbage, not zeros: {cure} first.",
            )
        case defects.FailedAssert(condition):
            return Explanation(f"fails `assert({condition})`")
        case defects.Trap():
            return Explanation("stops the kernel with a trap")
        case defects.Timeout():
            return _explain_timeout(defect, scene)
        case defects.OutOfSteps(limit, is_counted):
            deed = f"is still running here after {limit:,} simulator steps"
            return Explanation(deed, _LONG_OR_SERIAL if is_counted else _ENDLESS_OR_SERIAL)
        # An optimised loop may have no instruction left on the line of its `for` or `while`.
        case defects.Stopped(is_counted=True):
            advice = f"{_JUST_LONG} Use a smaller input, or share the work among more threads."
            return Explanation("was still running here, in a loop", advice)
        case defects.Stopped(is_in_loop=True):
            return Explanation(
                "was still running here, in a loop",
                "Does that loop ever end, and every loop around it? If the work is just long, "
                "use a smaller input.",
            )
        case defects.Stopped():
            return Explanation("had got as far as here")
    return explain_synchronisation(defect, scene)


def _explain_timeout(defect: defects.Timeout, scene: Scene) -> Explanation:
    where = "on the GPU" if defect.is_on_gpu else "in the simulator"
    advice = _LONG_OR_SERIAL if defect.is_counted else _ENDLESS_OR_SERIAL
    if may_edit(Editable.CALLER):
        longer = scene.caller.longer_timeout.format(max(120, 10 * defect.seconds))
        if defect.is_counted:
            advice = (
                f"{_JUST_LONG} If the limit is what you meant, use a smaller input, share the "
                f"work among more threads, or allow more time: `{longer}`."
            )
        else:
            advice = f"{_ENDLESS} If the work is just long, use a smaller input, or `{longer}`."
    return Explanation(f"is still running here after {defect.seconds:g} s {where}", advice)
