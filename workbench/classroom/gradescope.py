"""An autograder for Gradescope: the zip to upload, and what its `run_autograder` starts."""

import json
import sys
import time
import zipfile
from pathlib import Path
from typing import Any

from workbench.classroom.courses import Assignment, Course
from workbench.classroom.extraction import read_files
from workbench.classroom.jobs import Caps, GradingJob, Result
from workbench.classroom.layouts import Tag
from workbench.classroom.marks import Mark, spelled
from workbench.classroom.people import Person
from workbench.classroom.pools import local_pool
from workbench.classroom.precedence import Contenders, counting_answers
from workbench.classroom.runs import source_digest
from workbench.classroom.submissions import StudentFile
from workbench.classroom.uploads import uploads_in
from workbench.classroom.wheels import add_to_zip, build_wheel
from workbench.core.files import write_atomically

FORMAT = 1
_SCRIPTS = Path(__file__).parent / "scripts"
_SETTINGS = "assignment.json"
# Gradescope's defaults are 768 MB and ten minutes on half a CPU, and to overrun either scores 0.
# So here the wall clock must count too. It can only leave an answer ungraded, never lower a score.
_CAPS = Caps(seconds=75, mebibytes=320, deadline=120)
_LAST_START_SECONDS = 420


def write_autograder(course: Course, assignment: Assignment, seed: int, path: Path) -> None:
    settings = {"format": FORMAT, "points": assignment.points, "seed": seed}
    with zipfile.ZipFile(path, "w") as archive:
        for name in ("setup.sh", "run_autograder"):
            add_to_zip(archive, name, (_SCRIPTS / name).read_bytes(), 0o755)
        add_to_zip(archive, _SETTINGS, json.dumps(settings, indent=1).encode())
        add_to_zip(archive, *build_wheel(course))


def run_autograder(root: Path) -> None:
    started = time.monotonic()
    settings = json.loads((root / "source" / _SETTINGS).read_text(encoding="utf-8"))
    exercises = Course().exercises
    sources: dict[str, str] = {}

    def keep(text: str) -> str:
        sources[digest := source_digest(text)] = text
        return digest

    with uploads_in(root / "submission") as uploads:
        handed = [StudentFile(upload, Tag(Person(""), upload.name)) for upload in uploads]
        found = counting_answers(read_files(handed, exercises, keep))
    marks = []
    with local_pool(1, _CAPS) as outcomes:
        for name, possible in settings["points"].items():
            results = []
            if found.unreadable and name not in found.answers:
                results.append(Result(ungraded=" ".join(found.unreadable)))
            for entry in found.answers.get(name, ()):
                if time.monotonic() - started > _LAST_START_SECONDS:
                    results.append(Result(ungraded="The autograder's time ran out first."))
                else:
                    files, source = exercises[name].public_files, sources[entry.source]
                    job = GradingJob(name, files, source, settings["seed"])
                    results += [result for _, result in outcomes([job])]
            best = max(results, key=lambda result: result.rank, default=None)
            marks.append(Mark(name, possible, None, best, None))
    # Gradescope shows what is printed to the instructor alone.
    for mark in marks:
        if mark.result and mark.result.advice:
            print(f"{mark.exercise}: {mark.result.ungraded} {mark.result.advice}")
    write_atomically(root / "results/results.json", json.dumps(_results(marks, found), indent=1))


def _results(marks: list[Mark], found: Contenders) -> dict[str, Any]:
    notes = [*found.unreadable, *found.notes]
    if ungraded := [mark.exercise for mark in marks if mark.result and mark.result.ungraded]:
        names = ", ".join(ungraded)
        notes.insert(0, f"UNGRADED: {names}. The total leaves them out; tell your instructor.")
    tests = list(map(_test, marks))
    score = round(sum(test.get("score", 0) for test in tests), 2)
    return {"score": score, "output": "\n".join(notes), "output_format": "text", "tests": tests}


def _test(mark: Mark) -> dict[str, Any]:
    test: dict[str, Any] = {"name": mark.exercise, "status": "failed", "visibility": "visible"}
    result = mark.result
    if result and result.ungraded:  # Give no score, since a zero would mislead.
        name = f"{mark.exercise}: UNGRADED, worth {spelled(mark.possible)}"
        return test | {"name": name, "output": result.ungraded}
    test |= {"score": 0, "max_score": mark.possible, "output_format": "text"}
    if result is None:
        output = f"Missing: no %%exercise {mark.exercise} cell, or {mark.exercise}.cu."
        return test | {"output": output}
    steps = [f"{name}: {state} ({tally})" for name, state, tally in mark.steps]
    readings = [f"{label}: {value} ({limit})" for label, value, limit, _ in result.readings]
    lines = [*steps, result.message, *readings, *result.notes, result.versions]
    output = "\n".join(filter(None, lines))
    status = "passed" if result.points == 100 else "failed"
    return test | {"score": mark.earned, "status": status, "output": output}


if __name__ == "__main__":
    run_autograder(Path(sys.argv[1]))
