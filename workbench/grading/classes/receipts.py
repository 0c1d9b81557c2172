"""What a run remembers of each file that was ever handed in. Grades follow from these alone."""

from dataclasses import dataclass, field

from workbench.core.cache import cache_key
from workbench.grading.classes.people import Person


@dataclass(frozen=True)
class Entry:
    """One answer. Its text is kept under the digest `source`; `gist` ignores the indenting."""

    source: str
    origin: str
    is_starter: bool = False
    gist: str = ""


def gist_of(text: str) -> str:
    return cache_key([words for line in text.split("\n") if (words := line.split())])[:32]


@dataclass(frozen=True, kw_only=True)
class Receipt:
    """`notes` are for the student. `unreadable` says why a file's answers, if any, are not known;
    such a file `may_replace` older answers if it is of a kind that work is handed in as.

    `place` is the folder or zip that it was last read from. Each grading that brings a new file is
    an intake, and `intakes` are the numbers of those that had this one. A file that `is_undated`
    was first read before intakes were counted. A receipt that `is_recovered` was made from a
    student's record, and gives way when its file is read again.
    """

    owner: Person
    path: str
    digest: str = ""
    stem: str = ""
    copy: int = 0
    attachment: int = 0
    time: int = 0
    answers: dict[str, Entry] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    unreadable: str = ""
    may_replace: bool = False
    place: str = ""
    intakes: list[int] = field(default_factory=list)
    is_undated: bool = False
    is_recovered: bool = False

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for one upload, whichever folder or download it is met in."""
        return self.owner.key, self.attachment, self.time, self.stem, self.copy, self.digest

    @property
    def sources(self) -> set[str]:
        return {entry.source for entry in self.answers.values()}
