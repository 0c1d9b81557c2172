"""The whole way of docs/teaching.md, and the autograder for Gradescope."""

import json
import os
import re
import resource
import shutil
import subprocess
import sys
import sysconfig
import time
import zipfile
from contextlib import suppress
from pathlib import Path

import nbformat
import psutil
import pytest
from support.classroom import (
    EXERCISES,
    MACRO_BOMB,
    RIGHT,
    UNGUARDED,
    answer,
    grades_in,
    invoke,
    notebook,
    rows_of,
    write,
)
from support.lessons import LESSONS
from support.paths import ROOT, python_path_without_checkout

pytestmark = pytest.mark.slow
DOC = (ROOT / "docs/teaching.md").read_text()
PLAIN_COURSE, OWN_COURSE = re.findall(r"```toml\n(.*?)```", DOC, re.DOTALL)
CUBE = RIGHT.replace("square", "cube").replace("x[i] * x[i]", "x[i] * x[i] * x[i]")
RUN_NOTEBOOK = """import sys, nbformat, nbclient
notebook = nbformat.read(sys.argv[1], 4)
nbclient.NotebookClient(notebook, timeout=300).execute()
nbformat.write(notebook, sys.argv[1])"""


@pytest.fixture(autouse=True)
def course(tmp_path, monkeypatch):
    """The manual's own course file, with one exercise of the instructor's."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(python_path_without_checkout()))
    week2 = PLAIN_COURSE[PLAIN_COURSE.rindex("[[assignment]]") :]
    Path("course.toml").write_text(OWN_COURSE + week2)
    shutil.copytree(EXERCISES / "square", cube := Path("my-exercises/cube"))
    for name in ("starter.cu", "exercise.toml"):
        text = (cube / name).read_text().replace("void square", "void cube")
        (cube / name).write_text(text.replace("lesson = 1\n", ""))
    (cube / "reference.py").write_text(
        (cube / "reference.py").read_text().replace("torch.square(x)", "x**3")
    )
    (cube / "solution.cu").write_text(f"// The instructor's secret.\n{CUBE}")


def succeed(*arguments):
    result = invoke(*arguments)
    assert result.exit_code == 0, result.output
    return result.output


def environment_with(wheel, folder):
    """A new Python, which has the wheel's workbench and borrows only its dependencies from here."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    python = Path(folder, "bin/python").absolute()
    pip = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "-q",
        "--no-index",
        "--no-deps",
    ]
    subprocess.run([*pip, wheel], check=True)
    (packages,) = Path(folder).glob("lib/*/site-packages")
    for found in Path(sysconfig.get_path("purelib")).iterdir():
        if "workbench" not in found.name and not (packages / found.name).exists():
            (packages / found.name).symlink_to(found)
    where = subprocess.check_output(
        [python, "-c", "import workbench; print(workbench.__file__)"], text=True
    )
    assert where.startswith(str(packages.absolute()))
    return python


def answered(python, path, answers):
    """The hand-out with answers typed in, run, and saved."""
    work = nbformat.read(path, 4)
    nbformat.validate(work)
    for cell in work.cells:
        if (named := re.match(r"%%exercise (\w+)", cell.source)) and named[1] in answers:
            cell.source = answer(answers[named[1]], named[1])
    nbformat.write(work, "work.ipynb")
    environment = os.environ | {"PATH": f"{python.parent}:{os.environ['PATH']}"}
    subprocess.run([python, "-c", RUN_NOTEBOOK, "work.ipynb"], check=True, env=environment)
    return Path("work.ipynb").read_text()


def test_from_the_handout_to_the_final_grades():
    succeed("handout")
    (wheel,) = Path("handout").glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        handed_out = [archive.read(name).decode() for name in archive.namelist()]
        cuda = {
            Path(name).name for name in archive.namelist() if re.search(r"course/.*\.cu$", name)
        }
    handed_out += [path.read_text() for path in Path("handout").rglob("*.ipynb")]
    assert cuda == {"starter.cu"}
    assert not any(
        "The instructor's secret" in text or "// Fails: results" in text for text in handed_out
    )

    python = environment_with(wheel, "student")
    lesson = answered(python, "handout/week1/01_first_kernel.ipynb", {"square": RIGHT})
    own = answered(python, "handout/week1/week1_exercises.ipynb", {"cube": CUBE})
    assert "square: passed" in lesson
    assert "cube: passed" in own
    # A forged verdict: the output says that it passed, and the source is another.
    forged = own.replace("x[i] * x[i] * x[i]", "x[i]")

    canvas = 'Student,ID,SIS User ID,SIS Login ID,Section,Week 1 (55)\n    Points Possible,,,,,40\n"Lima, Ana",101,S1,al1,A,\n"Strom, Bo",102,S2,bs2,A,\n"Ito, Cy",103,S3,ci3,B,\n'
    write(Path(), {"canvas-roster.csv": canvas})
    export = {
        "limaana_101_9001_01_first_kernel.ipynb": lesson,
        "limaana_101_9002_week1_exercises.ipynb": own,
        "strombo_LATE_102_9003_week1_exercises-1.ipynb": forged,
        "strombo_LATE_102_9004_square.cu": UNGUARDED,
    }
    week1 = [
        "grade",
        write(Path("canvas.zip"), export),
        "--assignment",
        "week1",
        "--out",
        "graded/week1",
    ]
    succeed(*week1, "--roster", "canvas-roster.csv", "--seed", "a secret")
    assert grades_in(Path("graded/week1")) == {
        "Ito, Cy": {"square": "missing", "relu": "missing", "cube": "missing", "total": "missing", "late": ""},
        "Lima, Ana": {"square": "10", "relu": "0", "cube": "20", "total": "30", "late": ""},
        "Strom, Bo": {"square": "5", "relu": "missing", "cube": "0", "total": "5", "late": "late"},
    }  # fmt: skip
    replay = re.findall(
        r"<pre>workbench (check .*cube.*)</pre>",
        Path("graded/week1/feedback/lima_ana.html").read_text(),
    )
    subprocess.run(
        [python.with_name("workbench"), *replay[0].split()], cwd="graded/week1", check=True
    )

    with Path("graded/week1/overrides.csv").open("a") as file:
        file.write(re.search(r"```csv\n.*\n(.*\n)", DOC)[1])
    succeed("grade", "--out", "graded/week1")
    assert rows_of(Path("graded/week1/canvas.csv")) == [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Week 1 (55)"],
        ["Points Possible", "", "", "", "", "40"],
        ["Lima, Ana", "101", "S1", "al1", "A", "30"],
        ["Strom, Bo", "102", "S2", "bs2", "A", "8"],
    ]

    solved = {
        name: (EXERCISES / name / "solution.cu").read_text() for name in ("matrix_add", "grayscale")
    }
    worksheet = "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Last modified (grade)\nParticipant 7,Ana Lima,al1@example.org,Submitted,,100.00,-\nParticipant 8,Cy Ito,ci3@example.org,Submitted,,100.00,-\n"
    write(Path(), {"worksheet.csv": worksheet})
    export = {
        "Ana Lima_7_assignsubmission_file_/02.ipynb": answered(
            python, "handout/week2/02_indexing.ipynb", solved
        ),
        "Cy Ito_8_assignsubmission_file_/grayscale.cu": solved["grayscale"],
    }
    succeed("grade", write(Path("moodle.zip"), export), "--assignment", "week2", "--roster", "worksheet.csv", "--out", "graded/week2")  # fmt: skip
    assert rows_of(Path("graded/week2/moodle.csv"))[1:] == [
        ["Participant 7", "Ana Lima", "15.38", "100", "-"],
        ["Participant 8", "Cy Ito", "7.69", "100", "-"],
    ]

    succeed("gradebook", "graded/week2", "graded/week1", "--out", "final.csv")
    assert rows_of(Path("final.csv")) == [
        ["student", "week1", "week2", "total", "late"],
        ["Ito, Cy", "missing", "5", "5", ""],
        ["Lima, Ana", "30", "10", "40", ""],
        ["Strom, Bo", "8", "missing", "8", "week1"],
    ]


def test_the_manuals_first_course_file_works_as_printed():
    shutil.rmtree("my-exercises")
    Path("course.toml").write_text(PLAIN_COURSE)
    assert succeed("handout").count(".ipynb") == 3
    succeed(
        "grade",
        write(Path("in"), {"ana/square.cu": RIGHT}),
        "--assignment",
        "week1",
        "--out",
        "out",
    )
    assert grades_in(Path("out")) == {"ana": {"square": "10", "relu": "missing", "total": "10"}}


def test_the_built_in_course_needs_no_file():
    Path("course.toml").unlink()
    assert succeed("handout").count(".ipynb") == len(LESSONS)


def test_the_install_source_goes_into_the_set_up_cell():
    Path("course.toml").write_text('format = 1\nsource = "file:///course.whl"\n[[assignment]]\nname = "a"\nlessons = [3]')  # fmt: skip
    succeed("handout")
    cells = nbformat.read("handout/a/03_guards.ipynb", 4).cells
    assert "Graded here: `differences` (10 points)" in cells[1].source
    assert sum('SOURCE = "file:///course.whl"' in cell.source for cell in cells) == 1


def private_bytes(process):
    """What a container's limit cannot take back: pages that no file holds, shared ones once."""
    total = 0
    for member in (process, *process.children(recursive=True)):
        with suppress(OSError, TypeError):
            total += (
                int(
                    re.search(
                        r"Pss_Anon:\s*(\d+)", Path(f"/proc/{member.pid}/smaps_rollup").read_text()
                    )[1]
                )
                << 10
            )
    return total


def test_the_autograder_runs_within_gradescopes_memory(tmp_path):
    succeed("gradescope", "--assignment", "week1")
    with zipfile.ZipFile("autograder.zip") as archive:
        assert archive.getinfo("setup.sh").external_attr >> 16 & 0o111
        archive.extractall("autograder/source")
    environment_with(next(Path("autograder/source").glob("*.whl")), "autograder/venv")
    subprocess.run(["bash", "-n", "autograder/source/setup.sh"], check=True)
    cells = (answer(UNGUARDED), answer(MACRO_BOMB, "relu"), answer(CUBE, "cube"))
    write(Path("autograder/submission"), {"work.ipynb": notebook(*cells)})
    cap, peak = 768_000_000, 0
    process = psutil.Popen(
        ["bash", "autograder/source/run_autograder"],
        env=os.environ | {"AUTOGRADER_ROOT": str(tmp_path / "autograder")},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap)),
    )
    while process.poll() is None:
        peak = max(peak, private_bytes(process))
        time.sleep(0.02)
    print(f"The autograder's peak: {peak / 1e6:.0f} MB")
    assert (process.returncode, 100e6 < peak < cap) == (0, True)
    results = json.loads(Path("autograder/results/results.json").read_text())
    assert [(test["name"], test.get("score"), test["status"]) for test in results["tests"]] == [
        ("square", 5, "failed"),
        ("relu: UNGRADED, worth 10", None, "failed"),
        ("cube", 20, "passed"),
    ]
    assert "Right results: passed (5 of 5)" in results["tests"][0]["output"]
    assert "-limit" not in json.dumps(results)
    assert (results["score"], "UNGRADED: relu" in results["output"]) == (25, True)
