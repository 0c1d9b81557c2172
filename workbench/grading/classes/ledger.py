"""Adds what one grading has read to what a run already has. Reading a file again adds nothing."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from workbench.grading.classes.receipts import Receipt


def merged(
    known: list[Receipt], read: list[Receipt], place: Path, strays: Collection[tuple[str, ...]]
) -> list[Receipt]:
    """`read` is what `place` holds now. `strays` are the keys of owners who fit no one student."""
    stored, fresh = {found.key: found for found in known}, {found.key: found for found in read}
    absent = [found for key, found in stored.items() if key not in fresh]
    new = [found for key, found in fresh.items() if key not in stored]
    # A new folder with files that were last read from a zip is taken for that zip, unpacked.
    met_in = {stored[key].place for key in fresh.keys() & stored.keys()}
    is_new_folder = place.is_dir() and all(found.place != str(place) for found in known)
    here = {str(place), *(name for name in met_in if is_new_folder and not Path(name).is_dir())}
    owners = {found.owner.key for found in read}
    kept = []
    for old in absent:
        was_here = old.place in here
        if old.is_recovered and (heirs := _files_behind(old, read)):
            stored |= {heir.key: replace(heir, is_undated=True) for heir in heirs}
        elif was_here and old.owner.key in strays and (heir := _renamed(old, new)):
            stored[heir.key] = old
        elif not (was_here and old.owner.key in owners and _was_removed(old, place)):
            kept.append(old)
    number = 1 + max((n for found in known for n in found.intakes), default=0)
    is_intake = any(key not in stored for key in fresh)
    for key, found in fresh.items():
        before = stored.get(key, found)
        intakes = [*before.intakes, number] if is_intake else before.intakes
        kept.append(replace(found, place=str(place), intakes=intakes, is_undated=before.is_undated))
    return kept


def _files_behind(old: Receipt, read: list[Receipt]) -> list[Receipt]:
    """Of an answer, the file that holds it. Of a note, the file that it starts by naming."""
    if old.answers:
        return [found for found in read if found.path == old.path and old.sources <= found.sources]
    return [found for found in read if old.path.startswith((f"{found.path} ", f"{found.path},"))]


def _renamed(old: Receipt, new: list[Receipt]) -> Receipt | None:
    """A stray's note asks for its folder to be renamed."""
    for found in new:
        is_same = old.digest == found.digest and (old.answers or old.stem == found.stem)
        if old.is_recovered:
            is_same = bool(old.answers) and old.sources <= found.sources
        if is_same and found.owner.key != old.owner.key:
            return found
    return None


def _was_removed(old: Receipt, place: Path) -> bool:
    """Only a file with no answers is forgotten: one that was unpacked, or that holds no work."""
    is_ordered = bool(old.attachment or old.time)
    return not old.answers and place.is_dir() and (old.place == str(place) or not is_ordered)
