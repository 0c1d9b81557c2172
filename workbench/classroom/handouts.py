"""`workbench handout`: each assignment's notebooks, and the wheel that they install."""

import json
import re
from collections.abc import Container
from pathlib import Path
from typing import Any

from workbench.classroom.courses import Assignment, Course
from workbench.classroom.marks import spelled
from workbench.classroom.wheels import issue_wheel, version_of
from workbench.core.course import lesson_paths
from workbench.core.files import write_atomically
from workbench.core.wording import listing
from workbench.grading.cells import exercise_named
from workbench.grading.exercises import Exercise
from workbench.grading.tasks import answer_cell, task_cell

NotebookCell = dict[str, Any]
_NEXT = re.compile(r"\s*^Next: \[[^]]*\]\((?P<target>[^)]*)\)\.$", re.MULTILINE)
# Code is matched so that it is passed over: `kernel[grid, block](x)` looks like a link.
_CODE_OR_LINK = re.compile(
    r"(?P<ticks>`+|~~~+)[\s\S]*?(?P=ticks)"
    r"|(?<![\w\]>)])!?\[(?P<text>[^][]*)\]\((?P<target><[^>]*>|[^\s()]+)(\s+\"[^\"]*\")?\)"
)
_NO_FILE = re.compile(r"<?(#|//|[a-zA-Z][\w+.-]*:)")


def write_handout(course: Course, assignments: list[Assignment], folder: Path) -> list[Path]:
    written = [wheel := issue_wheel(course, folder)]
    settings = {"SOURCE": course.source, "MADE_WITH": version_of(wheel)}
    for assignment in assignments:
        (folder / assignment.name / f"{assignment.name}_exercises.ipynb").unlink(missing_ok=True)
        notebooks = _notebooks(course, assignment)
        for name, notebook in notebooks.items():
            set_up = _set_up_cell(notebook)
            for key, value in settings.items():
                empty, filled = f'{key} = ""', f'{key} = "{value}"'
                set_up["source"] = [line.replace(empty, filled) for line in set_up["source"]]
            for number, cell in enumerate(notebook["cells"]):
                cell["id"] = f"cell-{number}"
                if cell["cell_type"] == "markdown":
                    text = _linking_only_to(notebooks, "".join(cell["source"]))
                    cell["source"] = text.splitlines(keepends=True)
            written.append(folder / assignment.name / name)
            write_atomically(written[-1], json.dumps(notebook, indent=1, ensure_ascii=False) + "\n")
    return written


def _notebooks(course: Course, assignment: Assignment) -> dict[str, Any]:
    notebooks, lessons, left = {}, lesson_paths(), dict(assignment.points)
    for number in assignment.lessons:
        notebook = notebooks[lessons[number].name] = _lesson(lessons[number])
        cells, graded = notebook["cells"], dict[str, float]()
        for place, cell in enumerate(cells):
            if cell["cell_type"] == "code" and (name := exercise_named("".join(cell["source"]))):
                # The instructor may have put an exercise of their own in a built-in one's place.
                cells[place - 1 : place + 1] = _exercise_cells(course.exercises[name])
                graded |= {name: left.pop(name)} if name in left else {}
        cells.insert(1, _instructions(course, assignment, graded))
    if left:
        notebook = notebooks[f"{assignment.name}_exercises.ipynb"] = _lesson(lessons[1])
        notebook["cells"] = [
            _cell("markdown", f"# {assignment.title}: exercises"),
            _instructions(course, assignment, left),
            _set_up_cell(notebook),
            *(cell for name in left for cell in _exercise_cells(course.exercises[name])),
        ]
    return notebooks


def _lesson(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def _set_up_cell(notebook: Any) -> NotebookCell:
    return next(cell for cell in notebook["cells"] if cell["cell_type"] == "code")


def _linking_only_to(files: Container[str], markdown: str) -> str:
    """Removes links to files outside `files`, since each folder is handed out alone."""

    def is_there(link: re.Match[str]) -> bool:
        target = link["target"]
        return bool(_NO_FILE.match(target)) or target.strip("<>").partition("#")[0] in files

    def kept_or_plain(found: re.Match[str]) -> str:
        if found["ticks"] or is_there(found):
            return found[0]
        # Italics set a lesson's title apart from its sentence.
        return f"*{found['text']}*" if found["target"].endswith(".ipynb") else found["text"]

    # Drop the whole "Next:" line, since the course may skip that lesson.
    markdown = _NEXT.sub(lambda found: found[0] if is_there(found) else "", markdown)
    return _CODE_OR_LINK.sub(kept_or_plain, markdown)


def _instructions(course: Course, assignment: Assignment, graded: dict[str, float]) -> NotebookCell:
    heading = f"**{course.title}, {assignment.title}.**"
    if not graded:
        return _cell("markdown", f"{heading} Nothing in this notebook is graded.")
    exercises = listing(f"`{name}` ({spelled(points)} points)" for name, points in graded.items())
    return _cell(
        "markdown",
        f"{heading} Graded here: {exercises}.\n\n"
        "Hand in this notebook as an `.ipynb` file; on Colab, use File, Download. Only the cells "
        "that start with `%%exercise` are read, and they are judged again from their source. "
        "If you answer one twice, the lower cell counts.",
    )


def _exercise_cells(exercise: Exercise) -> list[NotebookCell]:
    return [_cell("markdown", task_cell(exercise)), _cell("code", answer_cell(exercise))]


def _cell(kind: str, text: str) -> NotebookCell:
    cell = {"cell_type": kind, "metadata": {}, "source": text.splitlines(keepends=True)}
    return cell | ({"execution_count": None, "outputs": []} if kind == "code" else {})
