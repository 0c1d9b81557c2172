"""What is said of a bug inside a call of Thrust or CUB, whose kernels the learner never wrote."""

import re
from dataclasses import replace

from workbench.core.accesses import VERBS, Place
from workbench.core.defects import (
    ActiveMaskAsFull,
    BadAccess,
    BarrierAfterExit,
    InactiveSourceLane,
    OutOfBounds,
    UnsetMemory,
    UnsetVariable,
)
from workbench.core.findings import Finding, one_for_each_bug
from workbench.core.races import Race
from workbench.core.sources import place
from workbench.core.wording import count
from workbench.hostcode.device.binding import ArgumentBinding
from workbench.hostcode.device.context import Context
from workbench.hostcode.device.memory import Allocation
from workbench.runtime.records import LaunchRecord

_CALL = re.compile(r"(?:\w+::)*\w+(?=\s*(?:<[^;()]*>)?\s*\()")
_NAMESPACES = ("thrust::", "cub::")
# These make an argument of the call, and launch nothing.
_HELPERS = re.compile(r"make_\w+|\w+_cast|\w+_(ptr|iterator)|plus|minus|multiplies|less|greater")
_RANGE_ADVICE = (
    "Does each range end where its array does, and has the output room for every result? "
    "Lengths count elements, not bytes."
)
# None of these stops a thread. Any defect that does must be told, or a result would be wrong.
_IDIOMS = UnsetVariable, InactiveSourceLane, ActiveMaskAsFull, BarrierAfterExit


def without_library_idioms(record: LaunchRecord, binding: ArgumentBinding) -> LaunchRecord:
    """The libraries race on flags and compute with unset values on purpose, and do no harm."""
    kept = tuple(found for found in record.findings if _is_learners(found, binding))
    return replace(record, findings=kept, is_sampled=False)


def _is_learners(found: Finding, binding: ArgumentBinding) -> bool:
    match found.defect:
        case Race(first=first, second=second):
            return first.place.space == "global" and bool(first.location or second.location)
        case UnsetMemory(place=at):
            allocation = _allocation(at, binding)
            return allocation is not None and (bool(found.line) or not allocation.is_touched)
    return found.severity == "error" and not isinstance(found.defect, _IDIOMS)


def _allocation(at: Place, binding: ArgumentBinding) -> Allocation | None:
    named = (allocation for _, to, allocation in binding.named if to.name == at.array)
    return next(named, None) if at.space == "global" else None


def as_bugs_of_the_call(
    findings: list[Finding], context: Context, binding: ArgumentBinding
) -> list[Finding]:
    """A range that is too long is one bug, however many arrays it overruns."""
    return one_for_each_bug([_reworded(found, context, binding)] for found in findings)


def _reworded(found: Finding, context: Context, binding: ArgumentBinding) -> Finding:
    """It keeps its line and thread if it is in the learner's own lambda or functor."""
    call = context.lines.diagnostic(context.frames)
    if call.line is None:
        return found
    where = place(call.file, call.line)
    found = replace(found, kernel=_called_in(call.source_line))
    access = _bad_access(found, context, binding)
    if found.line is not None:
        message = found.message
        if access and isinstance(found.defect, OutOfBounds):  # Its advice was a kernel's guard.
            message = f"{found.summary}. Check the index, and the ranges of the call."
        if (found.file, found.line) != (call.file, call.line):
            message += f" The call is on {where}."
        return replace(found, message=message)
    summary, advice = access or (found.summary, "")
    summary = f"{where}: {summary}"
    sources = context.texts.unit.sources.values()
    return replace(
        found,
        message=f"{summary}. {advice}".strip() if access else f"{where}: {found.message}",
        summary=summary,
        file=call.file,
        line=call.line,
        excerpts=(*found.excerpts, (call.line, call.source_line)),
        source=next(source for source in sources if source.name == call.file),
    )


def _called_in(line: str) -> str:
    """The library's function, if the line names just one."""
    calls = (name for name in _CALL.findall(line) if name.startswith(_NAMESPACES))
    names = {name for name in calls if not _HELPERS.fullmatch(name.rpartition("::")[2])}
    return names.pop() if len(names) == 1 else "a library call"


def _bad_access(
    found: Finding, context: Context, binding: ArgumentBinding
) -> tuple[str, str] | None:
    """What the call did to one of the program's allocations, and advice."""
    defect = found.defect
    if not isinstance(defect, BadAccess) or not (owner := _allocation(defect.place, binding)):
        return None
    at, what = defect.place, context.memory.describe(owner)
    deed, index = f"this call {VERBS[defect.access]}", at.offset // at.element_bytes
    if isinstance(defect, UnsetMemory):
        return (
            f"{deed} element {index} of {what}, which was never written",
            "Memory from cudaMalloc starts out holding garbage. Is a cudaMemcpy missing?",
        )
    if not isinstance(defect, OutOfBounds):
        return None
    length = at.array_bytes // at.element_bytes
    # The libraries move several elements at once, and the first of them may be inside.
    index = index if index < 0 else max(index, length)
    return f"{deed} element {index} of {what}, which has {count(length, 'element')}", _RANGE_ADVICE
