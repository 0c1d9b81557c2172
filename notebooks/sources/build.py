"""Writes each lesson's notebook from its Markdown source. `make notebooks` runs this.

A source's cell that holds only `# Set-up` becomes setup.py. One that holds only `%%exercise NAME`
becomes that exercise's task and starter. A last line `// Include: FILE` becomes that file of
benchmarks/last_rungs. Name sources to build only those.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

import jupytext
import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from workbench.grading.catalogue import find_exercise
from workbench.grading.tasks import answer_cell, task_cell

SOURCES = Path(__file__).parent
LAST_RUNGS = SOURCES.parents[1] / "benchmarks" / "last_rungs"
METADATA = {
    "accelerator": "GPU",
    "colab": {"gpuType": "T4"},
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
}


def expanded(cell: NotebookNode) -> Iterator[NotebookNode]:
    if cell.source == "# Set-up":
        # Folded away in both Colab and JupyterLab, since it is no part of the lesson.
        folded = {"cellView": "form", "jupyter": {"source_hidden": True}}
        yield new_code_cell((SOURCES / "setup.py").read_text().strip(), metadata=folded)
    elif named := re.fullmatch(r"%%exercise (\w+)", cell.source):
        exercise = find_exercise(named[1], "workbench list")
        yield new_markdown_cell(task_cell(exercise))
        yield new_code_cell(answer_cell(exercise))
    elif included := re.search(r"^// Include: (\S+)\Z", cell.source, re.MULTILINE):
        # A notebook has no files beside it, so the lesson gives the header a cell of its own.
        text = (LAST_RUNGS / included[1]).read_text().replace('#include "tiles.cuh"\n', "")
        yield new_code_cell(cell.source[: included.start()] + text.strip(), metadata=cell.metadata)
    else:
        yield cell


def link_to_next(source: Path) -> str:
    later = [path for path in sorted(SOURCES.glob("*.md")) if path.name > source.name]
    if not later:
        return ""
    title = later[0].read_text().partition("\n")[0].partition(". ")[2]
    return f"\nNext: [{title}]({later[0].stem}.ipynb).\n"


def spaced(markdown: str) -> str:
    """A closed fold has no margin, so the paragraph after it would look like its answer."""
    return re.sub(r"</details>\n\n(?=[^#<`]|`[^`])", "</details>\n<p></p>\n\n", markdown)


def notebook_text(source: Path) -> str:
    body = spaced(source.read_text()) + link_to_next(source)
    text = f"---\njupyter:\n  kernelspec: {METADATA['kernelspec']}\n---\n\n{body}"
    notebook = jupytext.reads(text, "md")
    notebook.metadata = nbformat.from_dict(METADATA)
    notebook.cells = [new for cell in notebook.cells for new in expanded(cell)]
    # Jupytext draws random ids, which would change the file at every build.
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
    return nbformat.writes(notebook) + "\n"


if __name__ == "__main__":
    for source in map(Path, sys.argv[1:] or sorted(SOURCES.glob("*.md"))):
        (SOURCES.parent / f"{source.stem}.ipynb").write_text(
            notebook_text(source), encoding="utf-8"
        )
