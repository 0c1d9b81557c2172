"""The explanation of a wrong element that a failed check or exercise gives."""

import warnings
from dataclasses import dataclass

from workbench.core.editable import Editable, may_edit
from workbench.core.errors import CompileError, SimulatorLimit
from workbench.core.wording import listing
from workbench.debugger.arrays import NamedArray
from workbench.debugger.session import Debugger
from workbench.debugger.slicing import SliceEvent
from workbench.measure.diagnosis.account import Account, line_name
from workbench.measure.diagnosis.astray import tell_strays
from workbench.measure.diagnosis.evidence import WrongRun, element_label, place_element
from workbench.measure.diagnosis.facts import Facts, LackedAxis, Stray
from workbench.measure.diagnosis.inquiry import Inquiry
from workbench.measure.diagnosis.unwritten import tell_stalled, tell_unwritten

_MOST_STRAYS, _MOST_LINES = 2, 8


class UntracedWarning(RuntimeWarning):
    """A fault of the workbench's own kept it from explaining a wrong value."""


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """`line` is the one most to blame, and `debugger` opens there. `strays` can be drawn."""

    element: str
    text: str
    line: int | None
    facts: Facts
    debugger: Debugger

    @property
    def strays(self) -> list[Stray]:
        return [] if self.facts.is_stored_amiss else self.facts.strays[:_MOST_STRAYS]


def diagnose(run: WrongRun) -> Diagnosis | None:
    """None if the first wrong element cannot be traced to a kernel."""
    assert run.failing.wrong is not None
    if run.failing.actual.is_complex():
        return None
    index = int(run.failing.wrong.nonzero()[0])
    try:
        element = place_element(run.debugger, run.failing, index)
        return _diagnosis(Inquiry(run, index, element)) if element else None
    except (SimulatorLimit, CompileError):  # The -G build may need what the other does not.
        return None
    except Exception as error:  # The verdict stands without its explanation.
        warnings.warn(f"The wrong element could not be traced: {error!r}", UntracedWarning, 2)
        return None


def _diagnosis(inquiry: Inquiry) -> Diagnosis | None:
    debugger, failing, facts = inquiry.run.debugger, inquiry.run.failing, inquiry.facts()
    account, axes = Account(debugger), frozenset("xyz")
    element = element_label(failing.name, failing.actual.shape, inquiry.index)
    if inquiry.traced.events:
        account.tell_store(inquiry.traced.events[0], element)
        if facts.unset_read:
            _tell_unset(account, facts.unset_read, inquiry.element[0])
        elif facts.right_elsewhere:
            launch, array = facts.right_elsewhere
            account.say(
                f"The last launch, {launch}, left the right values in another tensor: the one that "
                f"it got as {array.name}. Is the wrong one taken as the result?"
            )
        elif facts.ungiven:
            account.say(f"It should depend on {listing(facts.ungiven)}, which no kernel was given.")
        elif facts.is_stored_amiss and facts.belongs_to is not None:
            owner = element_label(failing.name, failing.actual.shape, facts.belongs_to)
            account.say(f"That is the right value for {owner}. Is it stored in the wrong place?")
        elif facts.strays:
            tell_strays(account, element, facts.strays[:_MOST_STRAYS])
        else:
            _tell_arithmetic(account, element, facts)
    elif facts.stalled:
        tell_stalled(account, facts.stalled, element, inquiry.element[0])
    elif inquiry.tracer.has_everything:
        axes = tell_unwritten(account, inquiry.tracer.logs, element, *inquiry.element)
    lacking = [found for found in facts.axes if found.name[-1] in axes]
    if inquiry.traced.events:
        # A thread did reach the element, so one row of blocks may be all that the matrix needs.
        lacking = [found for found in lacking if not found.is_in_block]
    for lacked in lacking[:1]:
        account.say(_lacked(lacked))
        account.line = lacked.location.line
    if not account.rows:
        return None
    stop = account.stop._replace(reason=" ".join(account.sentences))
    return Diagnosis(element, "\n".join(account.rows), account.line, facts, debugger.at(stop))


def _tell_unset(account: Account, read: SliceEvent, output: NamedArray) -> None:
    launch, location, array = read.event.frame.cohort.launch, read.event.location, read.array
    assert array is not None
    sentence = (
        f"It is garbage, since {line_name(launch, location)} reads "
        f"{array.label(int(array.indices(read.places[0])))} before anything has set that."
    )
    if array.bank is output.bank:
        can_zero = may_edit(Editable.CALLER)
        sentence += (
            " Make it with torch.zeros, not torch.empty." if can_zero else " Store with `=`."
        )
    account.visit(read)
    if location and location.line == account.line:
        account.say(sentence)
    else:
        account.blame(launch, location, sentence)


def _tell_arithmetic(account: Account, element: str, facts: Facts) -> None:
    sentences = []
    if facts.crossed:
        given = listing(f"{found.given_name} as its {found.name}" for found in facts.crossed)
        sentences.append(f"The kernel got {given}. Are they swapped in the launch?")
    elif facts.has_right_inputs:
        sentences.append(
            f"{element} came from the same input elements as the reference's, so the arithmetic "
            "is likelier to be wrong than an index."
        )
    for names, state in ((facts.right_outputs, "right"), (facts.wrong_outputs, "wrong too")):
        if names:
            shown = [*names[:3], f"{len(names) - 3} more"] if names[4:] else names
            sentences.append(f"{listing(shown)} {'are' if names[1:] else 'is'} {state}.")
    if facts.suspects:
        lines = sorted(facts.suspects[:_MOST_LINES], key=lambda found: found[1].line)
        names = [line_name(*found) for found in lines]
        if names[1:] and all(name.startswith("line") for name in names):
            names = [f"lines {listing(location.line for _, location in lines)}"]
        start = "Start with" if facts.suspects[_MOST_LINES:] else "Look at"
        sentences.append(f"{start} what is computed on {listing(names)}.")
        if facts.untraced:
            sentences.append(
                "What it read was prepared by host code, which cannot be traced. So the mistake "
                f"may also be before that, in {listing(facts.untraced, 'or')}."
            )
        elif not (facts.has_right_inputs or facts.crossed):
            sentences.append("If that is right, check each index and condition on the way there.")
        account.line = facts.suspects[0][1].line
    if sentences:
        account.say(" ".join(sentences))


def _lacked(found: LackedAxis) -> str:
    launch, (kind, axis) = found.launch, found.name.split(".")
    part, editable = ("block", Editable.BLOCK) if kind == "threadIdx" else ("grid", Editable.GRID)
    line = line_name(launch, found.location)
    sentence = (
        f"{'L' + line[1:] if line.startswith('line') else line} uses {found.name}, which is always "
        f"0: in {launch} the {part} has no {axis} axis."
    )
    if may_edit(editable | Editable.CALLER):
        example = "(x, y)" if axis == "y" else "(x, y, z)"
        sentence += f" Is the {part} meant to be a tuple, as in {example}?"
    return sentence
