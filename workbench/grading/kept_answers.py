"""Keeps the source of each exercise's latest full pass, beside its progress file.

The file's last line has digests of the answer and of the exercise, so a change to either is seen.
"""

import hashlib
import re
import uuid
from dataclasses import dataclass
from pathlib import Path

from workbench.core.decoding import decode_source
from workbench.core.files import read_bounded, write_atomically
from workbench.core.sources import SourceFile, normalise
from workbench.core.wording import note
from workbench.grading.exercises import Exercise
from workbench.grading.progress import FOLDER_VARIABLE, progress_folder

_MOST_BYTES = 1 << 20
_STAMP = re.compile(r"\n// Passed: answer (\w+), exercise (\w+)\n\Z")


@dataclass(frozen=True)
class KeptAnswer:
    """`passed` is the digest of the exercise that this very text passed, or else empty."""

    source: SourceFile
    passed: str

    def has_passed(self, exercise: Exercise) -> bool:
        return self.passed == _digest_of(exercise)


# The latest passes of this process, by the exercises' folders.
_PASSES: dict[Path, KeptAnswer] = {}
_UNSAVED: dict[Path, KeptAnswer] = {}


def path_of(exercise: Exercise) -> Path:
    return progress_folder() / f"{exercise.name}.passed.cu"


def latest_pass(exercise: Exercise) -> KeptAnswer | None:
    """Knows only of this process, and so reads no file."""
    return _PASSES.get(exercise.folder)


def kept_answer(exercise: Exercise) -> KeptAnswer | None:
    return _UNSAVED.get(path := path_of(exercise)) or _read(path)


def keep(exercise: Exercise, text: str) -> None:
    path, text = path_of(exercise), _STAMP.sub("", normalise(text))
    kept = _PASSES[exercise.folder] = KeptAnswer(SourceFile(path.name, text), _digest_of(exercise))
    stamp = f"\n// Passed: answer {_digest(text)}, exercise {kept.passed}\n"
    try:
        if path.exists() and not _may_replace(_read(path), kept):
            aside = path.rename(path.with_suffix(f".{uuid.uuid4().hex[:8]}.unread"))
            note(f"{path} was edited or damaged. It was kept as {aside.name}.")
        write_atomically(path, text + stamp)
        _UNSAVED.pop(path, None)
    except OSError as error:
        if not _UNSAVED:
            note(
                f"your answer could not be saved in {path.parent} ({error.strerror}), so it lasts "
                f"only until Python stops. Set {FOLDER_VARIABLE} to a folder that you can write to."
            )
        _UNSAVED[path] = kept


def _may_replace(old: KeptAnswer | None, new: KeptAnswer) -> bool:
    return old is not None and (bool(old.passed) or old.source == new.source)


def _read(path: Path) -> KeptAnswer | None:
    try:
        stored = decode_source(read_bounded(path, _MOST_BYTES, ValueError())).text
    except (OSError, ValueError):
        return None
    text, stamp = _STAMP.sub("", stored), _STAMP.search(stored)
    passed = stamp[2] if stamp and stamp[1] == _digest(text) else ""
    return KeptAnswer(SourceFile(path.name, text), passed)


def _digest_of(exercise: Exercise) -> str:
    return _digest("\0".join(exercise.public_files.values()))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
