"""Gives each file to a student: one on the roster, all of a group, or someone in a row apart."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from workbench.core.wording import listing
from workbench.grading.classes.matching import Match, match
from workbench.grading.classes.people import Person, folded, names_agree, shared_starts, squashed
from workbench.grading.classes.receipts import Receipt
from workbench.grading.classes.rosters import Roster

Key = tuple[str, ...]


@dataclass(eq=False)
class Entrant:
    """`notes` are for the instructor. A stray is not on the roster, or could be several who are."""

    person: Person
    receipts: list[Receipt] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_stray: bool = False
    fits_nobody: bool = False


@dataclass
class _Work:
    """All the files under one name and number."""

    owner: Person
    receipts: list[Receipt]
    notes: list[str] = field(default_factory=list)


def suited(roster: Roster | None, receipts: Sequence[Receipt]) -> Roster | None:
    """The roster, as far as it is of use for this work."""
    if roster is None or (receipts and all(found.owner.is_anonymous for found in receipts)):
        return None
    listed = {person.moodle_id: person for person in roster.people if person.moodle_id}
    groups = _groups(roster.people)
    owners = {found.owner for found in receipts if squashed(found.owner.name) not in groups}
    numbered = [owner for owner in owners if owner.moodle_id]
    agreeing = [
        o for o in numbered if o.moodle_id in listed and names_agree(o, listed[o.moodle_id])
    ]
    if not listed or 2 * len(agreeing) >= len(numbered):
        return roster
    # Another assignment's worksheet has the right names, but its numbers are other people's.
    people = [replace(p, moodle_id="", moodle_modified="", is_late=False) for p in roster.people]
    note = "The worksheet's numbers are not those of this work. Is it another assignment's?"
    worksheet = roster.moodle and replace(roster.moodle, maximum=None, grades={})
    return replace(roster, people=people, notes=[*roster.notes, note], moodle=worksheet)


def enrol(receipts: Sequence[Receipt], roster: Roster | None) -> list[Entrant]:
    """Everyone on the roster, and everyone else who has handed something in."""
    people = roster.people if roster else []
    listed, others = [Entrant(person) for person in people], list[Entrant]()
    works, homes = _works(receipts, people), dict[Key, list[Entrant]]()
    # Two names in one download are rivals for a student. In two downloads, both may be theirs.
    for batch in _batches(works):
        matches = _on_the_roster(people, [work.owner for work in batch])
        unlisted = []
        for work, (found, is_group) in zip(batch, matches, strict=True):
            if (key := work.receipts[0].owner.key) in homes:
                continue
            if is_group or len(found.places) == 1:
                homes[key] = [listed[place] for place in found.places]
                _give(work, homes[key], found, is_group)
            else:
                unlisted.append((work, found))
        taken = [home for work in batch for home in homes.get(work.receipts[0].owner.key, ())]
        free = [entrant for entrant in others if entrant not in taken]
        again = match([e.person for e in free], [w.owner for w, _ in unlisted], may_be_loose=False)
        claims = Counter(found.places for found in again)
        for (work, found), met in zip(unlisted, again, strict=True):
            if len(met.places) == 1 == claims[met.places]:
                entrant = free[met.places[0]]
            else:
                others.append(entrant := _apart(work.owner, found, roster))
            homes[work.receipts[0].owner.key] = [entrant]
            _give(work, [entrant], Match(), False)
    return [*listed, *others]


def _works(receipts: Sequence[Receipt], people: Sequence[Person]) -> list[_Work]:
    by_owner: dict[Key, _Work] = {}
    for receipt in sorted(receipts, key=lambda found: (found.owner.key, found.path)):
        work = by_owner.setdefault(receipt.owner.key, _Work(receipt.owner, []))
        work.owner = work.owner.completed_by(receipt.owner)
        work.receipts.append(receipt)
    sharing = defaultdict(list)
    for work in by_owner.values():
        if work.owner.canvas_id and not work.owner.is_nameless:
            sharing[work.owner.canvas_id].append(work)
    listed = {person.canvas_id: person for person in people}
    for number, works in sharing.items():
        # Under two names, a number is Canvas's only for a name that agrees with the roster.
        holder = listed.get(number, works[0].owner)
        doubtful = [work for work in works if not names_agree(work.owner, holder)]
        for work in (doubtful if number in listed else works) if doubtful and works[1:] else ():
            work.owner = replace(work.owner, canvas_id="")
            work.notes.append(
                f"The number {number} is in the files of {listing(w.owner.name for w in works[:4])}"
                ", so it was not taken as a Canvas ID."
            )
    return list(by_owner.values())


def _batches(works: list[_Work]) -> list[list[_Work]]:
    """Those of each intake, the latest first."""
    batches = defaultdict(list)
    for work in works:
        for intake in {number for found in work.receipts for number in found.intakes} or {0}:
            batches[intake].append(work)
    return [batches[intake] for intake in sorted(batches, reverse=True)]


def _groups(people: Sequence[Person]) -> dict[str, tuple[int, ...]]:
    groups = defaultdict[str, tuple[int, ...]](tuple)
    for place, person in enumerate(people):
        if squashed(person.group):
            groups[squashed(person.group)] += (place,)
    return dict(groups)


def _on_the_roster(people: Sequence[Person], owners: list[Person]) -> list[tuple[Match, bool]]:
    """Each with whether it is a group. GitHub Classroom puts the assignment before each name."""
    groups = _groups(people)

    def attempt(cut: int) -> list[tuple[Match, bool]]:
        names = [replace(o, name=o.name[cut:]) if not o.any_id else o for o in owners]
        # A group's number is no participant's.
        single = [Person("") if squashed(o.name) in groups and o.moodle_id else o for o in names]
        return [
            (Match(groups[squashed(owner.name)]), True)
            if squashed(owner.name) in groups and (found.is_loose or not found.places)
            else (replace(found, is_loose=found.is_loose or (cut > 0 and not owners[1:])), False)
            for owner, found in zip(names, match(people, single), strict=True)
        ]

    cuts = map(len, shared_starts([owner.name for owner in owners], "-"))
    best = max(map(attempt, cuts), key=lambda pairs: sum(bool(m.places) for m, _ in pairs))
    return [
        (found if found.places else _by_number_alone(people, owner), is_group)
        for owner, (found, is_group) in zip(owners, best, strict=True)
    ]


def _by_number_alone(people: Sequence[Person], owner: Person) -> Match:
    """Canvas names a group's work after the group, with the ID of one member."""
    places = [n for n, p in enumerate(people) if owner.canvas_id and p.canvas_id == owner.canvas_id]
    is_someone_else = places and match(people, [Person(owner.name)])[0].places not in (
        (),
        (*places,),
    )
    return Match() if is_someone_else else Match(tuple(places), is_loose=True)


def _give(work: _Work, entrants: list[Entrant], found: Match, is_group: bool) -> None:
    owner = work.owner
    for entrant in entrants:
        person = entrant.person
        entrant.receipts += work.receipts
        entrant.notes += work.notes
        entrant.person = person if is_group else person.completed_by(owner)
        is_respelt = owner.any_id and names_agree(owner, person)
        if found.is_loose and not is_respelt and folded(owner.name) != folded(person.name):
            entrant.notes.append(f"The work under the name {owner.name} was taken as theirs.")


def _apart(owner: Person, found: Match, roster: Roster | None) -> Entrant:
    if roster is None:
        return Entrant(owner)
    if found.places:
        people = (roster.people[place] for place in found.places)
        names = listing((f"{other.name} {other.any_id}".strip() for other in people), "or")
        note = f"This could be {names}. Rename the folder to their ID or login."
    else:
        note = "This name is not on the roster. If they are, rename their folder."
    note += " Until then the files to import leave them out."
    return Entrant(owner, notes=[note], is_stray=True, fits_nobody=not found.places)
