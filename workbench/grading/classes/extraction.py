"""Finds the answers in one student's files. They are read as text, and nothing in them is run."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from workbench.compiler.sealing import MAX_SEALED_BYTES
from workbench.compiler.tokens import lex
from workbench.core.decoding import decode_source
from workbench.core.sources import normalise
from workbench.core.wording import closest, listing
from workbench.grading.cells import exercise_named, without_magic
from workbench.grading.classes.submissions import Handed, handed
from workbench.grading.classes.uploads import MOST_FILE_BYTES, Unreadable, inside_zip
from workbench.grading.exercises import Exercise

# Editors add or change one, and a notebook from Google Drive has none.
_SUFFIXES = (".ipynb", ".cu", ".zip", ".txt", ".json", ".cpp", ".c")
_MOST_BYTES = 128 << 20
# However small a file is, so that their number is bounded too.
_LEAST_COST = 128 << 10
_MOST_CELLS = 5000
_MOST_CANDIDATES = 4
_MOST_NOTES = 30
_MOST_ZIP_DEPTH = 2


@dataclass(frozen=True)
class Candidate:
    """`text` is what will be compiled."""

    text: str
    origin: str
    file: Handed


@dataclass
class Findings:
    """`unreadable` says why each file that might have held answers could not be read."""

    answers: dict[str, list[Candidate]] = field(default_factory=lambda: defaultdict(list))
    notes: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)


def find_answers(files: list[Handed], exercises: Mapping[str, Exercise]) -> Findings:
    reader = _Reader(exercises)
    for file in files:
        reader.read(file, 0)
    found = reader.found
    for name, candidates in list(found.answers.items()):
        # The real answer may be in a file that could not be read, and so must not be given a zero.
        trusted = [
            one
            for one in candidates
            if not any(
                is_starter(exercises[name], one.text) or f.follows(one.file) for f in reader.lost
            )
        ]
        if trusted:
            found.answers[name] = _contenders(exercises[name], trusted, found.notes)
        else:
            del found.answers[name]
    found.notes = list(dict.fromkeys(found.notes))[:_MOST_NOTES]
    return found


def is_starter(exercise: Exercise, text: str) -> bool:
    """Comments count, since one may hold the launch."""
    return text.split() == exercise.starter.split()


class _Reader:
    def __init__(self, exercises: Mapping[str, Exercise]) -> None:
        self._exercises = exercises
        self._bytes_left = _MOST_BYTES
        self.found = Findings()
        self.lost: list[Handed] = []

    def read(self, file: Handed, depth: int) -> None:
        upload = file.upload
        suffix = Path(upload.name.casefold()).suffix
        try:
            if suffix not in _SUFFIXES and re.fullmatch(r"\.\w{1,5}", suffix):
                self._note(f"{upload} was not read: hand in .ipynb, .cu or .zip files.")
            elif self._bytes_left <= 0:
                raise Unreadable(
                    f"was not read: a student's files may total {_MOST_BYTES >> 20} MiB"
                )
            elif suffix == ".zip":
                self._read_zip(file, depth)
            else:
                text = decode_source(self._counted(file)).text
                is_notebook = suffix == ".ipynb" or (text.lstrip()[:1] == "{" and '"cells"' in text)
                (self._read_notebook if is_notebook else self._read_source)(file, text)
        except Unreadable as reason:
            if len(self.lost) < _MOST_NOTES:
                self.lost.append(file)
                self.found.unreadable.append(f"{upload} {reason}.")

    def _counted(self, file: Handed) -> bytes:
        """A file that is too large has cost the reading of it all the same."""
        self._bytes_left -= MOST_FILE_BYTES
        data = file.upload.read()
        self._bytes_left += MOST_FILE_BYTES - max(len(data), _LEAST_COST)
        return data

    def _read_zip(self, file: Handed, depth: int) -> None:
        if depth >= _MOST_ZIP_DEPTH:
            raise Unreadable("is a zip inside too many others")
        for upload in inside_zip(file.upload, self._counted(file)):
            self.read(handed(upload, upload.name, file.attachment), depth + 1)

    def _read_notebook(self, file: Handed, text: str) -> None:
        answers, times = {}, Counter[str]()
        for number, (kind, source) in enumerate(_cells(text), 1):
            where = f"{file.upload}, cell {number}"
            if "%%exercise" not in source:
                continue
            if (written := exercise_named(source)) is None:
                if kind == "code" and re.search(r"^[ \t]*%%exercise", source, re.MULTILINE):
                    self._note(f"{where} was not graded: there is code above its %%exercise.")
            elif kind != "code":
                self._note(f"{where} was not graded: it is a {kind} cell, not a code cell.")
            elif name := self._known(written, where):
                answers[name] = Candidate(_compiled(source), where, file)
                times[name] += 1
        for name, candidate in answers.items():
            self.found.answers[name].append(candidate)
            if times[name] > 1:
                self._note(
                    f"{name} is answered {times[name]} times; the last counts: {candidate.origin}."
                )
        if not answers:
            self._note(f"{file.upload} has no cell that starts with %%exercise and a name.")

    def _read_source(self, file: Handed, text: str) -> None:
        name = self._known(written, str(file.upload)) if (written := exercise_named(text)) else None
        stem = re.sub(r"[- ]", "_", file.stem)
        name = name or (stem if stem in self._exercises else self._by_kernels(file, text))
        if name:
            self.found.answers[name].append(Candidate(_compiled(text), str(file.upload), file))

    def _by_kernels(self, file: Handed, text: str) -> str | None:
        words = [token.text for token in lex(text[:MAX_SEALED_BYTES]).code]
        kernels = {b for a, b in pairwise(words) if a == "void"}
        fitting = [
            name
            for name, exercise in self._exercises.items()
            if all(heading.name in kernels for heading in exercise.headings)
        ]
        if len(fitting) == 1:
            self._note(f"{file.upload} was taken to answer {fitting[0]}, from its kernel's name.")
            return fitting[0]
        cause = f"it could answer {listing(fitting, 'or')}" if fitting else "it names no exercise"
        self._note(f"{file.upload} was not graded: {cause}. Name it after one, as in square.cu.")
        return None

    def _known(self, written: str, where: str) -> str | None:
        if (name := written.casefold()) in self._exercises:
            return name
        meant = closest(name[:100], self._exercises)
        advice = f" Was {meant} meant?" if meant else ""
        self._note(f"{where} was not graded: there is no exercise {written[:60]!r}.{advice}")
        return None

    def _note(self, text: str) -> None:
        if len(self.found.notes) < _MOST_NOTES:
            self.found.notes.append(text)


def _compiled(text: str) -> str:
    """Cut just past the compiler's limit, which then says so."""
    return without_magic(text[: 2 * MAX_SEALED_BYTES]).text


def _cells(text: str) -> Iterator[tuple[str, str]]:
    """The type and the text of each, in any version of the format."""
    try:
        notebook: Any = json.loads(text, strict=False)
        sheets = notebook.get("worksheets") or [notebook]
        cells = [cell for sheet in sheets for cell in sheet["cells"]]
        if len(cells) > _MOST_CELLS:
            raise Unreadable(f"has more than {_MOST_CELLS:,} cells, which is the limit")
        for cell in cells:
            source = cell.get("source") or cell.get("input") or ""
            yield str(cell.get("cell_type", "code"))[:20], normalise("".join(source))
    except json.JSONDecodeError as error:
        raise Unreadable(f"is damaged: it is not JSON, at line {error.lineno}") from None
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
        raise Unreadable("is damaged: it is not laid out as a notebook is") from None


def _contenders(
    exercise: Exercise, candidates: list[Candidate], notes: list[str]
) -> list[Candidate]:
    """One answer, unless several differ and nothing tells which came last."""
    attempts = [found for found in candidates if not is_starter(exercise, found.text)] or candidates
    latest = (
        one for one in attempts if not any(other.file.follows(one.file) for other in attempts)
    )
    distinct = {" ".join(found.text.split()): found for found in latest}
    kept = list(distinct.values())[-_MOST_CANDIDATES:]
    if dropped := list(distinct.values())[:-_MOST_CANDIDATES]:
        origins = listing(found.origin for found in dropped[:_MOST_CANDIDATES])
        notes.append(f"{exercise.name} has too many answers, so some were not graded: {origins}.")
    if kept[1:]:
        notes.append(
            f"{exercise.name} has different answers in {listing(found.origin for found in kept)}, "
            "and nothing tells which came last. The best counts."
        )
    elif any(" ".join(found.text.split()) not in distinct for found in attempts):
        notes.append(f"{exercise.name} was handed in again; the last counts: {kept[0].origin}.")
    return kept
