"""Which of a student's answers count. That follows from their receipts, in any order."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from workbench.core.wording import listing
from workbench.grading.classes.receipts import Entry, Receipt

_MOST_CONTENDERS = 4
_MOST_NOTES = 30


@dataclass
class Standing:
    """`answers` has those that contend for each exercise: as a rule, one.

    If anything is `unreadable`, an exercise with no answer is ungraded.
    """

    answers: dict[str, list[Entry]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)


def _was_uploaded_later(one: Receipt, other: Receipt) -> bool:
    return one.attachment > other.attachment > 0 or one.time > other.time > 0


def _arrived_later(one: Receipt, other: Receipt) -> bool:
    """It first came in a later grading, which no longer had the other."""
    if one.is_undated or other.is_undated or not one.intakes:
        return False
    return one.intakes[0] > other.intakes[0] and one.intakes[0] not in other.intakes


def _is_a_later_copy(one: Receipt, other: Receipt) -> bool:
    return one.stem == other.stem and one.copy > other.copy


# From the surest evidence to the weakest. Each is applied to what the one before has left.
_EVIDENCE: tuple[Callable[[Receipt, Receipt], bool], ...] = (
    _was_uploaded_later,
    _arrived_later,
    _is_a_later_copy,
)


def _latest(receipts: list[Receipt]) -> list[Receipt]:
    for follows in _EVIDENCE:
        receipts = [one for one in receipts if not any(follows(other, one) for other in receipts)]
    return receipts


def standing(receipts: Iterable[Receipt]) -> Standing:
    receipts = sorted(receipts, key=lambda found: (found.path, found.digest))
    lost = [found for found in receipts if found.unreadable and not _was_redone(found, receipts)]
    result = Standing(unreadable=_few(found.unreadable for found in lost))
    for name in sorted({name for found in receipts for name in found.answers}):
        every = [found for found in receipts if name in found.answers]
        # The real answer may be in a file that could not be read, so a starter gets no zero then.
        attempts = [found for found in every if not found.answers[name].is_starter]
        latest = _latest([*attempts, *(found for found in lost if found.may_replace)])
        if kept := [found for found in latest if name in found.answers] if attempts else []:
            result.answers[name] = _contenders(name, kept, attempts, result.notes)
        elif not lost:
            result.answers[name] = [_latest(every)[-1].answers[name]]
    result.notes = _few([*result.notes, *(note for found in receipts for note in found.notes)])
    return result


def _was_redone(lost: Receipt, receipts: list[Receipt]) -> bool:
    """Whether a later file of the same name could be read."""
    namesakes = [found for found in receipts if found.answers and found.stem == lost.stem]
    return any(_latest([lost, found]) == [found] for found in namesakes)


def _contenders(
    name: str, latest: list[Receipt], attempts: list[Receipt], notes: list[str]
) -> list[Entry]:
    """One answer, unless several differ and nothing tells which came last."""
    distinct = {found.answers[name].gist: found.answers[name] for found in latest}
    entries = list(distinct.values())
    dropped, kept = entries[:-_MOST_CONTENDERS], entries[-_MOST_CONTENDERS:]
    if dropped:
        origins = listing(entry.origin for entry in dropped[:_MOST_CONTENDERS])
        notes.append(f"{name} has too many answers, so some were not graded: {origins}.")
    if kept[1:]:
        notes.append(
            f"{name} has different answers in {listing(entry.origin for entry in kept)}, "
            "and nothing tells which came last. The best counts."
        )
    elif any(found.answers[name].gist not in distinct for found in attempts):
        notes.append(f"{name} was handed in again; the last counts: {kept[0].origin}.")
    return kept


def _few(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))[:_MOST_NOTES]
