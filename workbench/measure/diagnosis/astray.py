"""The account of an element that came from other inputs than the reference's."""

import numpy as np

from workbench.backends.interpreter.values import Value
from workbench.core.devices import WARP_SIZE
from workbench.core.editable import Editable, may_edit
from workbench.debugger.discarding import Discard
from workbench.debugger.following import Miss
from workbench.debugger.provenance import some_elements
from workbench.debugger.recording import Executed
from workbench.debugger.slicing import SliceEvent
from workbench.measure.diagnosis.account import Account, line_name
from workbench.measure.diagnosis.evidence import PlacedTensor
from workbench.measure.diagnosis.facts import Slip, Stray
from workbench.measure.diagnosis.gaps import line_that_touches


def _line_of(event: Executed) -> str:
    return line_name(event.frame.cohort.launch, event.location)


def tell_strays(account: Account, element: str, strays: list[Stray]) -> None:
    """The first is followed to its line."""
    stray = strays[0]
    account.say(_difference(element, stray))
    if (given := stray.tensor.given_name) != stray.tensor.name and "[" not in given:
        owner = "your function's" if may_edit(Editable.CALLER) else "the task's"
        account.say(f"The kernel's {stray.tensor.name} is {owner} {given}.")
    if stray.discard and not stray.unread_store:
        _tell_discard(account, stray.tensor.label(stray.missing[0]), stray.discard)
    elif stray.unread_store:
        launch, array = stray.unread_store.event.frame.cohort.launch, stray.unread_store.array
        advice = " Is the later launch given the wrong tensor?" if may_edit(Editable.CALLER) else ""
        account.say(
            f"The earlier launch, {launch}, did use {stray.tensor.label(stray.missing[0])}. But "
            f"what it wrote to {array.name} is never read.{advice}"
        )
    elif (end := stray.dead_end) and end.condition and end.is_left_out:
        account.visit(SliceEvent(end.condition, end.lanes, None, None))
        sentence = (
            f"{stray.tensor.label(stray.missing[0])} got as far as the shuffle on "
            f"{_line_of(end.shuffle)}, and no further. Does the condition on "
            f"{_line_of(end.condition)} leave it out?"
        )
        account.blame(end.condition.frame.cohort.launch, end.condition.location, sentence)
    elif end:
        lost = stray.tensor.label(stray.missing[0])
        account.say(f"{lost} did get as far as the shuffle on {_line_of(end.shuffle)}.")
    elif stray.read:
        _tell_read(account, stray, stray.read)
    elif not stray.used.size and (
        load := line_that_touches(account.debugger, stray.tensor.arrays[0], "load")
    ):
        account.blame(*load, f"{stray.tensor.name} is meant to be read on {line_name(*load)}")
    if stray.unread.size:
        account.say(_unread(stray.tensor, stray.unread))
    account.say(*(_difference(element, found) for found in strays[1:]))


def _tell_discard(account: Account, lost: str, discard: Discard) -> None:
    last, read = discard.last, f"{lost} did get to {_line_of(discard.read)}"
    if discard.variable:
        sentence = f"{read}, and into {discard.variable}. But {_line_of(last)} then overwrote that"
    elif last is discard.read:
        account.say(f"{read}, but nothing used it after that.")
        return
    else:
        is_there = last.location == discard.read.location
        sentence = f"{read}, but went no further{'' if is_there else f' than {_line_of(last)}'}"
    account.visit(SliceEvent(last, np.array([discard.lane]), None, None))
    account.blame(last.frame.cohort.launch, last.location, sentence)


def _tell_read(account: Account, stray: Stray, read: SliceEvent) -> None:
    label, line = stray.tensor.label, _line_of(read.event)
    is_named = True
    if stray.miss:
        account.say(_missed(label(stray.missing[0]), stray.miss))
    elif not stray.missing.size:
        account.say(f"{label(stray.extra[0])} came in by way of {line}.")
    elif stray.read_there is not None and len(stray.read_there) < len(stray.used):
        account.say(f"Of those, {line} read {some_elements(label, stray.read_there)}.")
    else:
        is_named = _is_one_line(stray) or stray.slip is Slip.PART
    writer, thread = (account.stop[:2], account.line), account.visit(read)
    if (location := read.event.location) and writer != (account.stop[:2], location.line):
        noun = "read" if read.transfer else "shuffle"
        lead = f"That {noun} was made"
        if not is_named:
            lead = f"One {noun} on the way was made on {line},"
        account.blame(read.event.frame.cohort.launch, location, f"{lead} by {thread}")


def _is_one_line(stray: Stray) -> bool:
    """Whether the line of its read took in all that was used."""
    there = stray.read_there
    return there is not None and 0 < len(there) == len(stray.used)


def _difference(element: str, stray: Stray) -> str:
    name, label = stray.tensor.name, stray.tensor.label
    missing, extra, used = (
        some_elements(label, s) for s in (stray.missing, stray.extra, stray.used)
    )
    if stray.has_more_missing:
        missing += ", among others"
    source = "it came from"
    if stray.read and _is_one_line(stray):
        source = f"{_line_of(stray.read.event)} read"
    if stray.slip is Slip.REPEATED:
        return f"{element} came from the right elements, but counts some more than once: {extra}."
    if stray.slip is Slip.PART and stray.read:
        through = line_name(stray.read.event.frame.cohort.launch, stray.through)
        return (
            f"{element} depends on {len(stray.wanted):,} elements of {name}, but only "
            f"{len(stray.used):,} reach it by way of {through}. It leaves out {missing}."
        )
    if not stray.missing.size:
        return f"{element} should not depend on {extra}, but does."
    if not stray.used.size:
        return f"{element} should depend on {missing}, but nothing of {name} reached it."
    if not stray.extra.size:
        return f"{element} should also depend on {missing}, but {source} only {used}."
    if stray.wanted is None or 2 * len(stray.extra) < len(stray.used):
        return f"{element} should depend on {missing}, but {source} {extra} instead."
    return f"{element} should come from {some_elements(label, stray.wanted)}, but {source} {used}."


def _missed(lost: str, miss: Miss) -> str:
    read, arrival = miss.reads[0], miss.arrival
    line = _line_of(read.event)
    if arrival is None:
        lane = miss.lane % read.event.frame.cohort.width % WARP_SIZE
        return f"{lost} got as far as lane {lane}, but the shuffle on {line} did not bring it in."
    array, place = arrival.array, np.array(arrival.place)
    places = np.concatenate([found.places for found in miss.reads])
    near = places[array.bank.copies(places) == array.bank.copies(place)]
    own = read.array or array  # A later launch may have another name for it.
    taken = some_elements(own.label, np.unique(own.indices(near)))
    sentence = (
        f"{lost} got as far as {own.label(int(own.indices(place)))}, on "
        f"{_line_of(arrival.event)}. But {line} then read {taken}."
    )
    if miss.earlier:
        earlier = line_name(read.event.frame.cohort.launch, miss.earlier)
        sentence += f" Is that index right, or should {earlier} have moved it on?"
    return sentence


def _unread(tensor: PlacedTensor, unread: Value) -> str:
    total, amount, name = tensor.values.numel(), len(unread), tensor.name
    if amount == total:
        return f"{name} is never read."
    if amount == 1 or unread[0] != total - amount:
        verb = "are" if amount > 1 else "is"
        return f"{some_elements(tensor.label, unread)} {verb} never read, by any thread."
    first = tensor.label(unread[0])
    sentence = f"The last {amount:,} elements of {name}, from {first} on, are never read."
    if tensor.values.dim() > 1 and amount % (width := tensor.values.shape[-1]):
        sentence += f" A row of {name} has {width:,}: is the row's length right in its index?"
    return sentence
