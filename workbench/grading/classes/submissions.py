"""Sorts uploads by student, however they are laid out."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from workbench.core.course import lesson_paths
from workbench.core.errors import UsageError
from workbench.grading.classes.layouts import Tag, count_owners, is_brightspace_index, tags_of
from workbench.grading.classes.people import Person
from workbench.grading.classes.uploads import Upload

_COPY_NUMBER = re.compile(r"(?:-| ?\()(\d{1,3})\)?$")
# Only known ones, since ana.lee and ana.ruiz are two people.
_SUFFIXES = re.compile(
    r"(\.(ipynb|cuh?|py|txt|md|json|[ch]pp|c|zip|tar|t?gz|bz2|xz|rar|7z"
    r"|pdf|docx?|odt|rtf|pages|html?|png|jpe?g|heic))+$",
    re.IGNORECASE,
)
_DATE = re.compile(
    r"[-_ .]+(?:(20\d\d)[-_.](\d\d?)[-_.](\d\d?)|\d\d?[-_.]\d\d?[-_.]20\d\d)(?!\d)",
)
_INSTRUCTORS_OWN = (".csv", ".toml", ".xlsx")
_CLONED = "-submissions"


@dataclass(frozen=True)
class Handed:
    """A student's file. `tag.file` is their own name for it."""

    upload: Upload
    tag: Tag

    @property
    def stem(self) -> str:
        """Without the number that a copy is given."""
        return _COPY_NUMBER.sub("", self._bare).casefold()

    @property
    def copy(self) -> int:
        return int(found[1]) if (found := _COPY_NUMBER.search(self._bare)) else 0

    @property
    def _bare(self) -> str:
        return _SUFFIXES.sub("", self.tag.file).strip()

    def holding(self, member: Upload) -> "Handed":
        """A file inside this archive."""
        whole = replace(member, parts=(*self.upload.parts, *member.parts))
        return Handed(whole, replace(self.tag, file=member.name))


def by_student(
    uploads: list[Upload], exercises: Collection[str], is_zip: bool, folder: str = ""
) -> list[list[Handed]]:
    """`folder` is the name of what holds the uploads."""
    students = defaultdict(list)
    uploads = [upload for upload in uploads if not _is_the_instructors(upload)]
    for file in _handed(*_unwrapped(uploads, exercises, is_zip, folder), exercises):
        students[file.tag.owner.key].append(file)
    return list(students.values())


def _is_the_instructors(upload: Upload) -> bool:
    return not upload.parts[1:] and upload.name.endswith(_INSTRUCTORS_OWN) and not tags_of([upload])


def _inside(uploads: list[Upload]) -> list[Upload]:
    return [replace(upload, parts=upload.parts[1:]) for upload in uploads]


def _lesson_names() -> set[str]:
    return {f"{copy}{path.stem}" for path in lesson_paths().values() for copy in ("", "copy of ")}


def _unwrapped(
    uploads: list[Upload], exercises: Collection[str], is_zip: bool, folder: str
) -> tuple[list[Upload], str]:
    """Without the folder around everything that zipping or unzipping often adds."""
    while len({upload.parts[0] for upload in uploads}) == 1 and all(u.parts[1:] for u in uploads):
        if tags_of(uploads):
            break
        inner = [upload for upload in _inside(uploads) if not _is_the_instructors(upload)]
        tops = {upload.parts[0] for upload in inner}
        stems = [Handed(u, Tag(Person(""), u.name)).stem for u in inner if not u.parts[1:]]
        is_one_student = not {*exercises, *_lesson_names()}.isdisjoint(stems)
        is_an_export = tags_of(inner) or uploads[0].parts[0].endswith(_CLONED)
        if not is_an_export and (is_one_student or not is_zip or len(tops) == len(stems) <= 1):
            break
        uploads, folder = inner, uploads[0].parts[0]
    return uploads, folder


def _handed(uploads: list[Upload], folder: str, exercises: Collection[str]) -> Iterator[Handed]:
    tags, folders = tags_of(uploads), defaultdict(list)
    for upload in uploads:
        if tag := tags.get(upload.parts[0]):
            yield Handed(upload, replace(tag, file=upload.name) if upload.parts[1:] else tag)
        elif upload.parts[1:]:
            folders[upload.parts[0]].append(upload)
        elif not is_brightspace_index(upload.name, tags):
            yield Handed(upload, _loose(upload.name, exercises))
    # GitHub Classroom clones each student's ASSIGNMENT-LOGIN into ASSIGNMENT-submissions.
    prefix = f"{folder.removesuffix(_CLONED)}-" if folder.endswith(_CLONED) else ""
    for name, inside in folders.items():
        if count_owners(tags_of(_inside(inside))) > 1:  # A download, such as one section's.
            yield from _handed(_inside(inside), name, exercises)
        else:
            owner = Person(name.removeprefix(prefix) or name)
            yield from (Handed(upload, Tag(owner, upload.name)) for upload in inside)


def _loose(file: str, exercises: Collection[str]) -> Tag:
    """A file that is named after its student."""
    name = _SUFFIXES.sub("", file)
    if _COPY_NUMBER.sub("", name).casefold() in exercises and file.casefold().endswith(".cu"):
        raise UsageError(
            f"{file} does not say whose it is. Put it in a folder named after the student, "
            f"as in alice/{file}, and grade the folder around that one."
        )
    # Only a number in brackets is surely a copy's: student-2 may be someone else than student-1.
    copy = found[0] if (found := re.search(r" ?\(\d{1,3}\)$", name)) else ""
    name, time = name.removesuffix(copy), 0
    if name.casefold() in {*exercises, *_lesson_names()}:  # Each copy may be another student's.
        return Tag(Person(name + copy), file)
    if (date := _DATE.search(name)) and date.start():
        name = name[: date.start()] + name[date.end() :]
        time = int(f"{date[1]}{date[2]:0>2}{date[3]:0>2}000000") if date[1] else 0
    for exercise in sorted(exercises, key=len, reverse=True):
        if owner := re.fullmatch(rf"(.+?)[-_ .]+{exercise}", name, re.IGNORECASE):
            return Tag(Person(owner[1]), exercise + copy, time=time)
    return Tag(Person(name or file), file, time=time)
