"""The account of an element that no thread wrote."""

import re

import numpy as np

from workbench.core.sources import Location
from workbench.core.wording import listing
from workbench.debugger.arrays import NamedArray
from workbench.debugger.launches import KeptLaunch
from workbench.debugger.provenance import some_elements
from workbench.debugger.recording import Log
from workbench.debugger.steps import LineStep
from workbench.measure.diagnosis.account import Account, line_name
from workbench.measure.diagnosis.gaps import AxisIndex, Gap, find_gap, line_that_touches

_LOOP = re.compile(r"\b(for|while)\b")


def tell_unwritten(
    account: Account, logs: list[Log], element: str, array: NamedArray, index: int
) -> frozenset[str]:
    """Gives the axes of the launch that may be to blame."""
    if not (gap := find_gap(logs, array, index)):
        output, sentence = element.partition("[")[0], f"No thread wrote to {array.name} at all."
        if output != array.name and not output.startswith("result"):
            sentence += f" That is the kernel's name for {output}."
        account.say(sentence)
        store = line_that_touches(account.debugger, array, "store")
        if store and not _tell_guard(account, *store, 0, "Take"):
            account.blame(*store, f"Why does none get to {line_name(*store)}?")
        return frozenset("xyz")
    account.say(f"No thread wrote {element}.")
    launch, line = gap.nearest.event.frame.cohort.launch, gap.nearest.event.location
    if gap.thread is not None and _tell_guard(account, launch, line, gap.thread, "It falls to"):
        return frozenset()
    if gap.is_for_a_loop and not gap.has_overlap and _tell_loop(account, launch, gap, array):
        return frozenset()
    if gap.culprit and not gap.is_for_a_loop:
        _tell_index(account, launch, gap, gap.culprit)
        return gap.culprit.variable.axes
    account.tell_store(gap.nearest, f"The nearest, {_nearest(gap, array)},")
    return frozenset("xyz")


def tell_stalled(
    account: Account, launches: list[KeptLaunch], element: str, array: NamedArray
) -> None:
    sentence = (
        f"No thread wrote {element}. Of the {len(launches)} launches of {launches[0].name}, only "
        f"the first wrote to {array.name}. What is different for the second: its arguments, or "
        "something that the first left in memory?"
    )
    store = line_that_touches(account.debugger, array, "store")
    account.blame(launches[0], store[1] if store else None, sentence)


def _nearest(gap: Gap, array: NamedArray) -> str:
    return array.label(int(array.indices(gap.nearest.places[0])))


def _is_below(launch: KeptLaunch, step: LineStep, store: Location | None) -> bool:
    """Whether it comes after the store in the same function, and so cannot be its guard."""
    if store is None or step.location.path != store.path or step.line <= store.line:
        return False
    outline_at = launch.language.outline_at
    outline = outline_at(step.source, store.line)
    return outline is not None and outline is outline_at(step.source, step.line)


def _tell_guard(
    account: Account, launch: KeptLaunch, store: Location | None, thread: int, lead: str
) -> bool:
    steps = account.steps(launch, thread)
    tests = [
        k for k, step in enumerate(steps) if step.is_test and not _is_below(launch, step, store)
    ]
    if not tests or any(step.writes for step in steps[tests[-1] :]):
        return False
    location, name = steps[tests[-1]].location, account.visit_step(launch, thread, tests[-1])
    sentence = f"{lead} {name}. The condition on {line_name(launch, location)} stops it"
    account.blame(launch, location, sentence)
    return True


def _tell_loop(account: Account, launch: KeptLaunch, gap: Gap, array: NamedArray) -> bool:
    thread = int(gap.nearest.event.frame.cohort.threads(gap.nearest.lanes[0]))
    steps = account.steps(launch, thread)
    store = gap.nearest.event.location
    start = next((k for k, step in enumerate(steps) if step.location == store), len(steps))
    # Those that the store is in have their tests above it, and come to them again afterwards.
    loops: dict[Location, int] = {}
    for position, step in enumerate(steps[start:], start):
        # Each is above the one before. Any other loop is only beside the store.
        is_around = store and step.line <= min(found.line for found in (store, *loops))
        if is_around and step.is_test and _LOOP.search(step.text):
            loops[step.location] = position
    if not loops:
        return False
    account.tell_store(gap.nearest, f"The nearest, {_nearest(gap, array)},")
    innermost = next(iter(loops))
    account.visit_step(launch, thread, loops[innermost])
    lines = listing((line_name(launch, location) for location in loops), "or")
    account.blame(launch, innermost, f"Does the loop on {lines} stop too early, or step too far?")
    return True


def _tell_index(account: Account, launch: KeptLaunch, gap: Gap, culprit: AxisIndex) -> None:
    variable, location = culprit.variable, culprit.variable.instruction.locations[0]
    line = line_name(launch, location)
    if culprit.is_reached:
        wanted = listing(f"{found.variable.name} = {found.wanted}" for found in gap.indices)
        sentence = f"No thread has both {wanted}, and {line} mixes two axes"
    else:
        values = culprit.distinct
        given = some_elements(str, values).partition(" (")[0]
        if len(np.unique(np.diff(values))) > 1:
            given = f"{len(values):,} different values, from {values[0]} to {values[-1]}"
        sentence = (
            f"No thread has {variable.name} = {culprit.wanted}. In {launch}, {line} gives it "
            f"only {given}"
        )
    thread = int(gap.nearest.event.frame.cohort.threads(gap.nearest.lanes[0]))
    steps = account.steps(launch, thread)
    position = next((k for k, step in enumerate(steps) if step.location == location), 0)
    account.visit_step(launch, thread, position, "")
    account.blame(launch, location, sentence)
