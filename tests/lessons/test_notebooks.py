"""The lessons, and plots, in a real Jupyter kernel."""

import base64
import io
import os
import re
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat
import pytest
import torch
from nbclient import NotebookClient
from PIL import Image
from support.lesson_runs import NOTE_TIMES, LessonRun, cell_with, text_of
from support.lessons import LESSONS, expected_of
from support.paths import ROOT
from traitlets.config import Config

from workbench.core.sources import SourceFile
from workbench.frontends.cuda.builds import Build
from workbench.frontends.cuda.flags import parse_flags
from workbench.frontends.cuda.unit import prepare
from workbench.grading.catalogue import all_exercises
from workbench.notebook.magic_line import parse_line

MAP = ROOT / "notebooks/00_the_course.ipynb"


def execute(notebook, folder):
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as sockets:
        patch.delenv("MPLBACKEND", raising=False)
        # Over TCP, kernels that start together can pick the same port.
        config = Config({"KernelManager": {"transport": "ipc", "ip": f"{sockets}/kernel"}})
        resources = {"metadata": {"path": folder}}
        NotebookClient(notebook, timeout=600, resources=resources, config=config).execute()
    return [cell.outputs for cell in notebook.cells if cell.cell_type == "code"]


def pictures_in(outputs):
    return sum("image/png" in output.get("data", {}) for output in outputs)


each_lesson = pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)


def code_of(lesson):
    return [c.source for c in nbformat.read(lesson, as_version=4).cells if c.cell_type == "code"]


def exercises_in(lesson):
    return [code.split()[1] for code in code_of(lesson) if code.startswith("%%exercise ")]


@pytest.mark.parametrize("lesson", [MAP, *LESSONS], ids=lambda path: path.stem)
def test_a_notebook_matches_its_source(lesson):
    pytest.importorskip("jupytext")
    sources = lesson.parent / "sources"
    notebook_text = runpy.run_path(str(sources / "build.py"))["notebook_text"]
    assert lesson.read_text() == notebook_text(sources / f"{lesson.stem}.md"), "run: make notebooks"


def test_the_map_has_every_lesson_and_its_paths_skip_nothing_that_is_needed():
    page = (MAP.parent / "sources" / f"{MAP.stem}.md").read_text()
    rows = re.findall(r"^\| (\d+) \| \[.*?\]\((.*?)\) \|.*\|(.*)\|.*\|$", page, re.MULTILINE)
    assert [name for _, name, _ in rows] == [lesson.name for lesson in LESSONS]
    needs = {number: set(re.findall(r"\d+", needed)) for number, _, needed in rows}
    paths = re.findall(r"lessons ([\d, ]+ and \d+)", page)
    assert paths
    for path in (re.findall(r"\d+", text) for text in paths):
        assert all(needs[number] <= set(path[:k]) for k, number in enumerate(path)), path


@pytest.mark.slow
def test_the_map_shows_ones_progress(tmp_path):
    outputs = execute(nbformat.read(MAP, as_version=4), tmp_path)
    assert f"of {len(all_exercises())} exercises passed" in text_of(outputs[-1])


def test_every_exercise_is_in_its_lesson():
    assert len(LESSONS) >= 12
    placed = [(name, int(lesson.name[:2])) for lesson in LESSONS for name in exercises_in(lesson)]
    assert sorted(placed) == sorted((e.name, e.settings.lesson) for e in all_exercises())


@each_lesson
def test_a_lesson_has_its_parts(lesson):
    notebook = nbformat.read(lesson, as_version=4)
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    for part in ("In this lesson you will", "**Predict", "**Fix it", "## Recap"):
        assert part in prose
    for prediction in prose.split("**Predict")[1:]:
        assert "<details>" in prediction.partition("\n## ")[0], prediction[:80]
    for link in re.findall(r"\]\(([^)#\s]+\.\w+)\)", prose):
        assert (lesson.parent / link).exists(), link
    assert notebook.metadata.colab.gpuType == "T4"
    assert code_of(lesson)[0].endswith("set_up(SOURCE)")


@each_lesson
def test_every_fix_that_a_lesson_asks_for_is_tried(lesson):
    fixed_cells = {words for words, _, _ in expected_of(lesson).FIXES if "inspect(" not in words}
    assert len(re.findall(r"\*\*(?:Fix|Finish) it", lesson.read_text())) == len(fixed_cells)


@each_lesson
def test_a_lessons_python_passes_ruff(lesson):
    pytest.importorskip("ruff")
    bound = re.findall(
        r"(?:void|Tensor)(?: __launch_bounds__\([^)]*\))? (\w+)\(", lesson.read_text()
    )
    settings = ["--config", f"builtins={[*bound, 'verdict']}", "--ignore", "ANN,E402,C408"]
    command = [sys.executable, "-m", "ruff", "check", *settings, lesson]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.slow
@each_lesson
def test_a_lessons_kernels_assemble_for_a_t4_or_the_card_that_they_name(lesson):
    named, cubins = {}, []
    for code in code_of(lesson):
        first, _, text = code.partition("\n")
        if first.startswith(("%%cuda", "%%exercise")):
            line = parse_line(first.partition(" ")[2] if first.startswith("%%cuda") else "")
            helpers = [source for name in line.uses for source in named[name]]
            named[line.name] = [*helpers, SourceFile(line.name, text)]
            helpers = list(dict.fromkeys(helpers))
            flags = parse_flags(line.options)
            unit = prepare(SourceFile("", text), helpers, ROOT, flags)
            cubins.append(Build(unit, flags.card.capability if flags.card else 75).code.cubin)
    assert cubins
    assert all(cubin.startswith(b"\x7fELF") for cubin in cubins)


def check_own_plot(output):
    """A plot that a lesson draws itself fits a narrow window, and takes the theme's background."""
    image = Image.open(io.BytesIO(base64.b64decode(output.data["image/png"])))
    assert image.width <= 580
    assert image.convert("RGBA").getpixel((0, 0))[3] == 0
    assert "needs_background" not in output.metadata


@pytest.mark.slow
@each_lesson
@pytest.mark.parametrize("solved", [False, True], ids=["as shipped", "solved"])
def test_a_lesson_runs_top_to_bottom_and_shows_what_its_prose_says(
    lesson, solved, tmp_path, monkeypatch
):
    monkeypatch.setenv("WORKBENCH_PROGRESS_DIR", str(tmp_path / "progress"))
    notebook, names = nbformat.read(lesson, as_version=4), exercises_in(lesson)
    expected = expected_of(lesson)
    for words, bug, fix in expected.FIXES if solved else ():
        cell = cell_with(notebook, words)
        assert cell.source.count(bug) == 1, bug
        cell.source = cell.source.replace(bug, fix)
    set_up = notebook.cells.index(cell_with(notebook, "set_up(SOURCE)"))
    earlier = [f"%%exercise {name}" for name in getattr(expected, "EARLIER", []) if solved]
    notebook.cells[set_up + 1 : set_up + 1] = map(nbformat.v4.new_code_cell, [NOTE_TIMES, *earlier])
    for cell in notebook.cells if solved else ():
        if named := re.match(r"%%exercise (\w+)", cell.source):
            cell.source = (
                f"{named[0]}\n{(ROOT / 'exercises' / named[1] / 'solution.cu').read_text()}"
            )
    again = [cell_with(notebook, words).source for words in getattr(expected, "AGAIN", [])]
    notebook.cells += map(nbformat.v4.new_code_cell, again)
    cells = execute(notebook, tmp_path)
    if folder := os.environ.get("KEEP_LESSONS_IN"):
        nbformat.write(
            notebook, Path(folder, f"{lesson.stem}_solved.ipynb" if solved else lesson.name)
        )
    outputs = [output for cell in cells for output in cell]
    text = text_of(outputs)
    for name in names:
        assert f"{name}: {'passed, 100' if solved else 'not yet, 0'} of 100" in text
    assert f"{len(names) if solved else 0} of {len(names)} exercises passed" in text
    assert pictures_in(outputs) >= 1
    assert "something went wrong" not in text
    assert "nothing to draw" not in text
    assert not solved or "nothing to time" not in text
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            # A cell with the tag raises-exception may fail, but only until it is fixed.
            assert not (solved and output.output_type == "error"), output.evalue
            if output.get("name") == "stderr":
                assert "int main(" in cell.source, output.text
                assert all(line.startswith("Note: ") for line in output.text.strip().splitlines())
    for output in outputs:
        if "image/png" in output.get("data", {}) and "text/html" not in output.data:
            check_own_plot(output)
    run = LessonRun(notebook, solved)
    expected.claims(run)
    # A measured time depends on what else the GPU is doing.
    if hasattr(expected, "estimates") and not torch.cuda.is_available():
        expected.estimates(run)


@pytest.mark.slow
def test_a_progress_bar_is_shown_and_then_leaves_nothing(tmp_path):
    code = """import time
from workbench.core.progress import with_progress
for turn in with_progress(range(4), "Working", 4):
    time.sleep(0.3)
    {}"""
    stop = "if turn == 3: get_ipython().display_pub.publish = lambda *a, **k: None"
    cells = [nbformat.v4.new_code_cell(code.format(last)) for last in ("pass", stop)]
    finished, frozen = execute(nbformat.v4.new_notebook(cells=cells), tmp_path)
    assert text_of(finished) == ""
    assert re.fullmatch(r"Working \|.*\| 3/4, \d+ s, about \d+ s left", text_of(frozen))


@pytest.mark.slow
def test_a_plot_is_shown_exactly_once(tmp_path):
    setup = "import torch, workbench as wb\nt = wb.bench(torch.neg, torch.randn, sizes=[8, 16])"
    plots = ["t.plot()", "t.plot();", "figure = t.plot()\nprint(1)", "figure", "display(t.plot())"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, [setup, *plots])))
    assert [pictures_in(outputs) for outputs in execute(notebook, tmp_path)] == [0, 1, 1, 1, 1, 1]
