"""Where the lessons and the exercises are."""

from pathlib import Path

PACKAGE_FOLDER = Path(__file__).parent.parent


def course_folder() -> Path:
    """The course is inside the package in a wheel, and beside it in a checkout."""
    packaged = PACKAGE_FOLDER / "course"
    return packaged if packaged.is_dir() else PACKAGE_FOLDER.parent


def notebook_paths() -> list[Path]:
    """The map of the course, which has the number 0, and then the lessons."""
    return sorted((course_folder() / "notebooks").glob("[0-9][0-9]_*.ipynb"))


def lesson_paths() -> dict[int, Path]:
    return {number: path for path in notebook_paths() if (number := int(path.name[:2]))}
