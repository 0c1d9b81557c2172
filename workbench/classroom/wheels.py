"""The students' wheel: this package, with a course's exercises and none of their answers."""

import base64
import hashlib
import io
import re
import zipfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from importlib import metadata
from pathlib import Path

from workbench.classroom.courses import Course
from workbench.core.course import PACKAGE_FOLDER, notebook_paths
from workbench.core.errors import SetupError
from workbench.core.files import csv_text, write_atomically
from workbench.core.version import __version__

_TIME = "%Y%m%d%H%M%S"
_TAGS = "Wheel-Version: 1.0\nGenerator: workbench\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def issue_wheel(course: Course, folder: Path) -> Path:
    """Writes a wheel with a new local version, and deletes the folder's earlier wheels.

    The set-up cell reads three parts of that version: a time, so that the later wheel wins; a
    course digest, since times compare only within a course; and a digest of the exercises.
    """
    earlier = list(folder.glob("cuda_workbench-*.whl"))
    stamps = (re.search(r"\+(\d{14})\.", path.name) for path in earlier)
    times = [datetime.strptime(found[1], _TIME).replace(tzinfo=UTC) for found in stamps if found]
    time = max(times, default=datetime.now(UTC))
    name, data = _issue(course, time)
    # An unchanged wheel keeps its version, so that nobody has to get it again.
    if times and not ((folder / name).is_file() and (folder / name).read_bytes() == data):
        name, data = _issue(course, max(datetime.now(UTC), time + timedelta(seconds=1)))
    write_atomically(path := folder / name, data)
    for stale in set(earlier) - {path}:
        stale.unlink()
    return path


def version_of(wheel: Path) -> str:
    return wheel.name.split("-")[1]


def add_to_zip(archive: zipfile.ZipFile, name: str, data: bytes, mode: int = 0o644) -> None:
    """Omits the date, so that the zip is reproducible."""
    member = zipfile.ZipInfo(name)
    member.external_attr = (0o100000 | mode) << 16
    archive.writestr(member, data, zipfile.ZIP_DEFLATED)


def _issue(course: Course, time: datetime) -> tuple[str, bytes]:
    # The set-up cell works out the same digest from the files of a copy that came from git.
    exercises = "".join(
        name + text
        for name in sorted(course.exercises)
        for _, text in sorted(course.exercises[name].public_files.items())
    )
    # The letters keep a digest from being read as a number, which would lose its leading zeros.
    version = f"{__version__}+{time:{_TIME}}.c{_hex(course.title)[:4]}.e{_hex(exercises)[:8]}"
    return build_wheel(course, version)


def build_wheel(course: Course, version: str = __version__) -> tuple[str, bytes]:
    """Its name and bytes. It packs the installed files, so no checkout or build tool is needed."""
    info = f"cuda_workbench-{version}.dist-info"
    files = dict(_files(course))
    # pip installs this second copy of the editor's bundle where JupyterLab looks.
    shared = f"cuda_workbench-{version}.data/data/share/jupyter"
    bundle = (name for name in files if name.startswith("workbench/labextensions/"))
    files |= {shared + name.removeprefix("workbench"): files[name] for name in bundle}
    files |= {f"{info}/{name}": text.encode() for name, text in _info(version)}
    record = [(name, _digest(data), len(data)) for name, data in files.items()]
    files[f"{info}/RECORD"] = csv_text([*record, (f"{info}/RECORD", "", "")]).encode()
    with zipfile.ZipFile(whole := io.BytesIO(), "w") as wheel:
        for name, data in files.items():
            add_to_zip(wheel, name, data)
    return f"cuda_workbench-{version}-py3-none-any.whl", whole.getvalue()


def _files(course: Course) -> Iterator[tuple[str, bytes]]:
    for path in sorted(PACKAGE_FOLDER.rglob("*")):
        parts = path.relative_to(PACKAGE_FOLDER).parts
        if path.is_file() and parts[0] != "course" and "__pycache__" not in parts:
            yield "/".join(("workbench", *parts)), path.read_bytes()
    for path in notebook_paths():
        yield f"workbench/course/notebooks/{path.name}", path.read_bytes()
    for name, exercise in course.exercises.items():
        for file, text in exercise.public_files.items():
            yield f"workbench/course/exercises/{name}/{file}", text.encode()


def _info(version: str) -> Iterator[tuple[str, str]]:
    try:
        installed = metadata.distribution("cuda-workbench")
    except metadata.PackageNotFoundError:
        raise SetupError("A wheel needs the package to be installed: pip install .") from None
    described = installed.read_text("METADATA") or ""
    yield "METADATA", re.sub(r"(?m)^Version: .*", f"Version: {version}", described, count=1)
    licenses = (f"licenses/{name}" for name in installed.metadata.get_all("License-File", []))
    for name in ("entry_points.txt", *licenses):
        yield name, installed.read_text(name) or ""
    yield "WHEEL", _TAGS


def _hex(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _digest(data: bytes) -> str:
    return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
