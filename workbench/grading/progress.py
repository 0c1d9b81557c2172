"""Stores a learner's best score and the hints seen.

Each exercise has its own JSON file, written atomically, so notebooks can share the folder.
"""

import json
import os
import uuid
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import platformdirs

from workbench.core.files import read_bounded, write_atomically
from workbench.core.wording import note
from workbench.grading.exercises import Exercise

FOLDER_VARIABLE = "WORKBENCH_PROGRESS_DIR"
FORMAT = 1
_MOST_BYTES = 4096


@dataclass(frozen=True)
class ExerciseProgress:
    """`best` is in points out of 100."""

    best: int = 0
    checks: int = 0
    hints: int = 0

    @property
    def state(self) -> str:
        if self.best == 100:
            return "passed"
        return f"{self.best} of 100" if self.checks else "not tried"


# Progress that could not be saved stays here, so hints still advance on a read-only disk.
_UNSAVED: dict[Path, ExerciseProgress] = {}


def progress_folder() -> Path:
    given = os.environ.get(FOLDER_VARIABLE)
    return Path(given or platformdirs.user_data_path("cuda-workbench") / "progress")


def _path_of(name: str) -> Path:
    return progress_folder() / f"{name}.json"


def record_of(name: str) -> ExerciseProgress:
    return _UNSAVED.get(path := _path_of(name)) or _read(path) or ExerciseProgress()


def note_check(name: str, points: int) -> None:
    known = record_of(name)
    _save(name, replace(known, best=max(known.best, points), checks=known.checks + 1))


def next_hints(exercise: Exercise) -> list[str]:
    """Returns the hints seen so far, and one more."""
    known, hints = record_of(exercise.name), exercise.settings.hints
    seen = min(known.hints + 1, len(hints))
    _save(exercise.name, replace(known, hints=seen))
    return hints[:seen]


def _read(path: Path) -> ExerciseProgress | None:
    try:
        stored = json.loads(read_bounded(path, _MOST_BYTES, ValueError()))
        values = {name: stored[name] for name in asdict(ExerciseProgress())}
        is_sound = all(type(value) is int and value >= 0 for value in values.values())
        is_sound = is_sound and stored["format"] == FORMAT and values["best"] <= 100
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None
    return ExerciseProgress(**values) if is_sound else None


def _save(name: str, record: ExerciseProgress) -> None:
    path, unique = _path_of(name), uuid.uuid4().hex[:8]
    try:
        if path.exists() and _read(path) is None:
            kept = path.rename(path.with_suffix(f".{unique}.unread"))
            note(f"{path} is damaged, or is from a newer version. It was kept as {kept.name}.")
        write_atomically(path, json.dumps({"format": FORMAT, **asdict(record)}) + "\n")
        _UNSAVED.pop(path, None)
    except OSError as error:
        if not _UNSAVED:
            note(
                f"progress could not be saved in {path.parent} ({error.strerror}). "
                f"Set {FOLDER_VARIABLE} to a folder that you can write to."
            )
        _UNSAVED[path] = record
