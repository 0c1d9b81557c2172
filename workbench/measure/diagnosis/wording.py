"""Puts the facts about a wrong element into words."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from workbench.backends.interpreter.values import Value
from workbench.core.devices import WARP_SIZE
from workbench.core.editable import Editable, may_edit
from workbench.core.sources import Location, excerpt, place
from workbench.core.wording import coordinates, listing
from workbench.debugger.launches import KeptLaunch
from workbench.debugger.provenance import assignments, some_elements
from workbench.debugger.recording import Executed
from workbench.debugger.steps import LineStep
from workbench.measure.diagnosis.evidence import PlacedTensor
from workbench.measure.diagnosis.facts import Facts, LackedAxis, Slip, Stray
from workbench.measure.diagnosis.gaps import AxisIndex

_MOST_VARIABLES, _MOST_LINES = 6, 5


def line_name(launch: KeptLaunch, location: Location | None) -> str:
    if location is None:
        return "a line of a library"
    return place(launch.code.sources[location.path].name, location.line)


def _line_of(event: Executed) -> str:
    return line_name(event.frame.cohort.launch, event.location)


def quoted(launch: KeptLaunch, location: Location) -> str:
    return excerpt(location.line, launch.code.sources[location.path].line(location.line))


def thread_name(launch: KeptLaunch, number: int) -> str:
    block, thread = map(coordinates, launch.shape.identify(number))
    return f"thread {thread} of block {block}"


def index_variables(step: LineStep, variables: dict[str, Any], array: str) -> str:
    """As ", with i = 3, n = 8": the integers in the array's index, and then the thread's own."""
    text = step.source.line(step.line).partition("//")[0]
    subscripts = re.findall(rf"\b{re.escape(array)}((?:\[(?:[^][]|\[[^][]*\])*\])+)", text)
    words = set(re.findall(r"\w+", " ".join(subscripts) or text))
    integers = [name for name, value in variables.items() if type(value) is int]
    own = [name for name in integers if name not in step.parameters]
    chosen = [*(n for n in own if n in words), *(n for n in integers if n in words), *reversed(own)]
    kept = list(dict.fromkeys(chosen))[:_MOST_VARIABLES]
    shown = [name for name in (*own, *integers) if name in kept]
    return f", with {assignments({name: variables[name] for name in shown})}" if shown else ""


def stray_sentences(element: str, stray: Stray) -> Iterator[str]:
    label, read = stray.tensor.label, stray.read
    line = _line_of(read.event) if read else ""
    missing, extra = (some_elements(label, found) for found in (stray.missing, stray.extra))
    if stray.slip is Slip.REPEATED:
        yield f"{element} came from the right elements, but counts some more than once: {extra}."
    elif stray.slip is Slip.SWAPPED:
        yield f"{element} should come from {missing}, but {line} read {extra} in its place."
    elif stray.slip is Slip.PART and read:
        through = line_name(read.event.frame.cohort.launch, stray.through)
        yield (
            f"{element} depends on {len(stray.wanted):,} elements of {stray.tensor.name}, but only "
            f"{len(stray.used):,} reach it by way of {through}. Those left out: {missing}."
        )
    else:
        yield _different(element, stray, line)
    if stray.unread_store:
        launch = stray.unread_store.event.frame.cohort.launch
        advice = " Is the later launch given the wrong tensor?" if may_edit(Editable.CALLER) else ""
        yield (
            f"The earlier launch, {launch}, did use {label(stray.missing[0])}. But what it wrote "
            f"to {stray.unread_store.array.name} is never read.{advice}"
        )
    elif stray.miss:
        yield _missed(stray, line)
    elif stray.dead_end and stray.dead_end.condition:
        yield (
            f"{label(stray.missing[0])} got as far as the shuffle on "
            f"{_line_of(stray.dead_end.shuffle)}, and no further. Does the condition on "
            f"{_line_of(stray.dead_end.condition)} leave it out?"
        )
    elif read and not stray.missing.size and not _reads_input(stray):
        yield f"{label(stray.extra[0])} came in by way of {line}."


def _reads_input(stray: Stray) -> bool:
    transfer = stray.read.transfer if stray.read else None
    return transfer is not None and transfer.array in stray.tensor.arrays and not stray.dead_end


def _different(element: str, stray: Stray, line: str) -> str:
    missing, extra, used = (
        some_elements(stray.tensor.label, found)
        for found in (stray.missing, stray.extra, stray.used)
    )
    source = f"{line} read" if _reads_input(stray) else "it came from"
    if not stray.missing.size:
        return f"{element} should not depend on {extra}. But {source} {'them' if stray.extra[1:].size else 'that'} too."
    if not stray.used.size:
        return (
            f"{element} should depend on {missing}, but nothing of {stray.tensor.name} reached it."
        )
    if not stray.extra.size:
        return f"{element} should also depend on {missing}, but {source} only {used}."
    if stray.wanted is None or 2 * len(stray.extra) < len(stray.used):
        return f"{element} should depend on {missing}, but {source} {extra} instead."
    wanted = some_elements(stray.tensor.label, stray.wanted)
    return f"{element} should come from {wanted}, but {source} {used}."


def _missed(stray: Stray, line: str) -> str:
    assert stray.miss is not None
    lost, (_, read, arrival, lane) = stray.tensor.label(stray.missing[0]), stray.miss
    cohort = read.event.frame.cohort
    if arrival is None:
        own = lane % cohort.width % WARP_SIZE
        return f"{lost} got as far as lane {own}, but the shuffle on {line} did not bring it in."
    array = arrival.array
    rested = array.label(int(array.indices(np.array(arrival.place))))
    is_near = read.places // (array.bank.stride or array.bank.size) == arrival.place // (
        array.bank.stride or array.bank.size
    )
    taken = some_elements(array.label, np.unique(array.indices(read.places[is_near])))
    return f"{lost} got as far as {rested}, on {_line_of(arrival.event)}. But {line} then read {taken}."


def arithmetic_sentence(element: str, facts: Facts) -> str:
    lines = sorted(facts.suspects[:_MOST_LINES], key=lambda found: found[1].line)
    names = [line_name(*found) for found in lines]
    if all(name.startswith("line") for name in names) and len(names) > 1:
        where = f"lines {listing(found.line for _, found in lines)}"
    else:
        where = listing(names)
    parts = []
    if facts.has_right_inputs:
        parts.append(
            f"{element} came from the same input elements as the reference's, so the indices look "
            "right and the arithmetic does not."
        )
    if right := facts.right_outputs:
        parts.append(f"{listing(right)} {'are' if len(right) > 1 else 'is'} right.")
    if where:
        alone = " alone" if right else ""
        parts.append(f"Look at what is computed for {element}{alone}, on {where}.")
    return " ".join(parts)


def unread_sentence(tensor: PlacedTensor, unread: Value) -> str:
    total, amount = tensor.values.numel(), len(unread)
    if amount == total:
        return f"{tensor.name} is never read."
    if amount > 1 and unread[0] == total - amount:
        which = (
            f"The last {amount:,} elements of {tensor.name}, from {tensor.label(unread[0])} on, are"
        )
        is_matrix = tensor.values.dim() > 1
        advice = f" A row of {tensor.name} has {tensor.values.shape[-1]:,}: is the row's length right in its index?"
        return (
            f"{which} never read.{advice if is_matrix and amount % tensor.values.shape[-1] else ''}"
        )
    verb = "are" if amount > 1 else "is"
    return f"{some_elements(tensor.label, unread)} {verb} never read, by any thread."


def unreached_sentence(launch: KeptLaunch, index: AxisIndex) -> str:
    values, variable = np.unique(index.values[index.values != -1]), index.variable
    line = line_name(launch, variable.instruction.locations[0])
    given = some_elements(str, values).partition(" (")[0]
    if len(np.unique(np.diff(values))) > 1:
        given = f"{len(values):,} different values, from {values[0]} to {values[-1]}"
    return f"No thread has {variable.name} = {index.wanted}. In {launch}, {line} gives it only {given}:"


def wanted_indices(indices: list[AxisIndex]) -> str:
    return listing(f"{found.variable.name} = {found.wanted}" for found in indices)


def axis_sentence(found: LackedAxis) -> str:
    launch, (kind, axis) = found.launch, found.name.split(".")
    part, editable = ("block", Editable.BLOCK) if kind == "threadIdx" else ("grid", Editable.GRID)
    example = "(16, 16)" if axis == "y" else "(8, 8, 4)"
    advice = (
        f" Give the {part} as a tuple, such as {example}."
        if may_edit(editable) and may_edit(Editable.CALLER)
        else ""
    )
    line = line_name(launch, found.location)
    return (
        f"{line[0].upper()}{line[1:]} uses {found.name}, which is always 0: in {launch} the {part} "
        f"has no {axis} axis.{advice}"
    )
