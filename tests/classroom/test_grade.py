"""`workbench grade` and `gradebook`, with real worker processes."""

import json
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest
from support.classroom import (
    MACRO_BOMB,
    RELU,
    RIGHT,
    SERIAL,
    STARTER,
    UNGUARDED,
    answer,
    grade,
    grades_in,
    invoke,
    notebook,
    page,
    rows_of,
    totals,
    write,
)
from support.paths import ROOT

pytestmark = pytest.mark.slow
CLASS = {
    "ana/a.ipynb": notebook(answer(RIGHT)),
    "ana/relu.cu": RELU,
    "bo/square.cu": UNGUARDED,
    "cy/square.cu": SERIAL,
    "di/a.ipynb": notebook(answer(STARTER)),
    "ed/a.ipynb": "{",
}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def test_grades_feedback_and_a_summary():
    write(Path(), {"roster.csv": "name\nAna\nBo\nCy\nDi\nEd\nFlo\n"})
    grade(CLASS, "--roster", "roster.csv")
    assert rows_of(Path("out/grades.csv")) == [
        ["student", "square", "relu", "total"],
        ["Ana", "10", "10", "20"],
        ["Bo", "5", "missing", "5"],
        ["Cy", "8", "missing", "8"],
        ["Di", "0", "missing", "0"],
        ["Ed", "ungraded", "ungraded", "ungraded"],
        ["Flo", "missing", "missing", "missing"],
    ]
    assert [row[-1] for row in rows_of(Path("out/canvas.csv"))[1:]] == [
        "20",
        "20",
        "5",
        "8",
        "0",
    ]
    for words in ("y[i] = x[i] * x[i];", "At n = 33, threads = 32", "reads x[33]", "NVRTC"):
        assert words in page("feedback/bo")
    assert "<td>8,198</td><td>at most 64</td><td>missed</td>" in page("feedback/cy")
    assert "<th>Right results</th><td>passed</td><td>5 of 5</td>" in page("feedback/bo")
    assert "<th>No errors</th><td>failed</td><td>0 of 3</td>" in page("feedback/bo")
    assert "ed/a.ipynb is damaged" in page("feedback/ed")
    for words in ("reaches outside an array", "left the starter unchanged", "<h2>Missing"):
        assert words in page("summary")
    for name, total in totals().items():
        link = f'<a href="feedback/{name.lower()}.html">{name}</a>'
        assert f"<td>{link}</td><th>{total}</th>" in page("summary")


def test_a_dispute_is_replayed_and_overridden(monkeypatch):
    grade(
        {"bo/a.ipynb": notebook(answer(RIGHT.replace("* x[i]", ""))), "cy/square.cu": RIGHT},
        "--seed",
        "hush",
    )
    feedback = page("feedback/bo")
    assert "hush" not in feedback + Path("out/records/run.json").read_text()
    command = shlex.split(re.search(r"<pre>(workbench check .*)</pre>", feedback)[1])
    with monkeypatch.context() as patch:
        patch.chdir("out")
        values = re.search(r"y\[0\] is .*", feedback)[0]
        assert values in invoke(*command[1:]).output
        assert values not in invoke(*command[1:-2]).output

    with Path("out/overrides.csv").open("a") as file:
        file.write("BO,square,7.5,Right idea, wrong line\n")
    assert "0 answers judged" in grade({})
    assert grades_in(Path("out"))["bo"] == {"square": "7.5", "total": "7.5"}
    assert "changed this from 0:</b> Right idea, wrong line" in page("feedback/bo")

    assert "1 answer judged" in grade({"cy/square.cu": SERIAL}, "--student", "Cy", into="again")
    assert {name: row["total"] for name, row in grades_in(Path("out")).items()} == {
        "bo": "7.5",
        "cy": "8",
    }
    assert command[-1] in page("feedback/cy")


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("anna,square,1,why", "Did you mean ana?"),
        ("ana,cube,1,why", "must be square or total"),
        ("ana,square,nan,why", "must be a number"),
        ("ana,square,7,5,half", "as in 7.5"),
        ("ana,square,1,", "give a reason"),
    ],
)
def test_a_faulty_override_changes_nothing(row, words):
    grade({"ana/square.cu": RIGHT})
    Path("out/overrides.csv").write_text(text := f"student,exercise,points,reason\n\n{row}\n")
    result = invoke("grade", "class", "--out", "out")
    assert (result.exit_code, "row 3" in result.output, words in result.output) == (2, True, True)
    assert (Path("out/overrides.csv").read_text(), grades_in(Path("out"))["ana"]["total"]) == (
        text,
        "10",
    )


def test_a_hostile_answer_costs_only_itself(tmp_path):
    secret, trace = write(tmp_path, {"secret.h": "the_secret @"}) / "secret.h", tmp_path / "trace"
    body = "int i = blockIdx.x * blockDim.x + threadIdx.x;"
    answers = {
        "bomb": MACRO_BOMB,
        "endless": RIGHT.replace(body, f"{body} while (*(volatile float*)x != 1e9f) {{}}"),
        "flood": RIGHT.replace(body, f'{body} for (;;) printf("%999d\\n", i);'),
        "reader": f'%:include "{secret}"\n{RIGHT}',
        "host": f'{RIGHT}\nint main() {{ fopen("{trace}", "w"); }}',
        "texture": RIGHT.replace("x[i] * x[i]", "tex1Dfetch<float>(n, i)"),
    }
    files = {f"{name}/square.cu": text for name, text in answers.items()}
    files |= {
        f"{name}/a.ipynb": notebook(f"open('{trace}', 'w')", answer(RELU, "relu"))
        for name in answers
    }
    grade(files, "--memory-limit", 300)
    grades = grades_in(Path("out"))
    assert {row["relu"] for row in grades.values()} == {"10"}
    assert {name: row["square"] for name, row in grades.items()} == {
        "bomb": "ungraded", "endless": "0", "flood": "0", "reader": "0", "host": "10", "texture": "ungraded",
    }  # fmt: skip
    assert re.search("--(memory|time)-limit raises", page("summary"))
    assert "-limit" not in page("feedback/bomb")
    assert "simulator steps" in page("feedback/endless")
    assert len(page("feedback/flood")) < 20_000
    assert ("the_secret" in page("feedback/reader"), trace.exists()) == (False, False)


def test_a_cap_on_time_is_not_a_zero_and_is_tried_again():
    slow = RIGHT.replace("if (i < n)", "for (int k = 0; k < 99999; ++k) y[0] += 1;")
    grade({"ana/square.cu": f"#include <cub/cub.cuh>\n{slow}"}, "--time-limit", 1)
    assert grades_in(Path("out"))["ana"]["total"] == "ungraded"
    assert "stopped after 1 s of CPU time" in page("feedback/ana")
    assert "1 answer judged" in grade({})
    assert grades_in(Path("out"))["ana"]["total"] == "0"


def test_a_fault_of_the_exercises_is_ungraded():
    shutil.copytree(ROOT / "exercises/square", "own/square")
    Path("own/square/reference.py").write_text("1 / 0")
    Path("course.toml").write_text(
        'format = 1\nexercises = "own"\n[[assignment]]\nname = "a"\nlessons = [1]'
    )
    grade({"ana/square.cu": RIGHT, "ana/relu.cu": RELU})
    assert list(grades_in(Path("out"))["ana"].values()) == ["ungraded", "10", "missing", "ungraded"]
    assert "square/reference.py raised ZeroDivisionError" in page("summary")
    assert "reference.py" not in page("feedback/ana")


def many(count):
    return {f"s{n}/square.cu": f"// {n}\n{RIGHT}" for n in range(count)}


def results():
    return list(Path("out/records/results").glob("*.json"))


def test_a_worker_that_dies_is_replaced():
    def kill_the_workers():
        wait_until(results)
        for server in psutil.Process().children():
            for worker in server.children() if "forkserver" in " ".join(server.cmdline()) else ():
                killed.append(worker.kill())

    killed, killer = [], threading.Thread(target=kill_the_workers)
    killer.start()
    grade(many(12))
    killer.join()
    assert killed
    assert {row["total"] for row in grades_in(Path("out")).values()} == {"10"}


def test_a_killed_run_resumes_and_leaves_no_process():
    write(Path("class"), many(24) | {"a/square.cu": MACRO_BOMB})
    command = [
        sys.executable,
        "-m",
        "workbench",
        "grade",
        "class",
        "--out",
        "out",
        "--workers",
        "2",
    ]
    with subprocess.Popen(command) as process:
        wait_until(lambda: len(results()) >= 4)
        assert "Another run" in invoke("grade", "class", "--out", "out").output
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGKILL)
    wait_until(lambda: not any(p.is_running() and p.status() != "zombie" for p in family), 30)
    write(Path("class"), {"a/square.cu": RIGHT})
    done = sum(not json.loads(path.read_text())["ungraded"] for path in results())
    assert f" {25 - done} answers judged" in grade({})
    assert [row["total"] for row in grades_in(Path("out")).values()] == ["10"] * 25


def test_students_text_stays_text():
    name = "=HYPERLINK(<img src=x>)"
    grade(
        {
            f"{name}/<b>.ipynb": notebook(
                answer(f"{UNGUARDED}// </pre><script>\n#pragma <i>"), answer("", "<u>")
            )
        }
    )
    for table in ("grades", "canvas", "moodle"):
        assert f"'{name}" in rows_of(Path(f"out/{table}.csv"))[-1]
    for path in Path("out").rglob("*.html"):
        assert not re.search("<(img|script|i>|u>|b>.ipynb)", path.read_text(encoding="utf-8"))
    Path("out/overrides.csv").write_text(
        f"student;exercise;points;reason\n'{name};total;1,5;<script>\n"
    )
    assert invoke("gradebook", "out").output.splitlines()[1] == f"'{name},1.5,1.5"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('name = "a"\nexercises = ["sqare"]', "Did you mean square?"),
        ('name = "a"\nlessons = [99]', "no lesson 99"),
        ('name = "a"', "has no exercises"),
        ('name = "../a"\nlessons = [1]', "assignment[1].name"),
        ('name = "a"\nlessons = [1]\npoints = { adam = 1 }', "not among its exercises"),
        (
            'name = "a"\nlessons = [1]\n[[assignment]]\nname = "b"\nlessons = [2]',
            "--assignment with a or b",
        ),
    ],
)
def test_a_faulty_course_file(text, words):
    write(
        Path(), {"course.toml": f"format = 1\n[[assignment]]\n{text}", "class/ana/square.cu": RIGHT}
    )
    result = invoke("grade", "class", "--out", "out")
    assert (result.exit_code, words in result.output) == (2, True), result.output


def test_a_folder_holds_one_assignment():
    grade({"ana/square.cu": RIGHT}, "--assignment", "lesson1", out="class/graded")
    grade({}, out="class/graded")
    assert grades_in(Path("class/graded")) == {
        "ana": {"square": "10", "relu": "missing", "polynomial": "missing", "total": "10"}
    }
    result = invoke("grade", "class", "--out", "class/graded", "--assignment", "lesson2")
    assert (result.exit_code, "holds the grades of lesson1" in result.output) == (2, True)


def test_a_dask_cluster_gives_the_same_grades():
    pytest.importorskip("distributed")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    scheduler = subprocess.Popen([*dask, "scheduler", "--port", str(port), *local])
    worker = subprocess.Popen([*dask, "worker", address, "--nthreads", "2", *local])
    try:
        files = CLASS | {"flo/square.cu": MACRO_BOMB}
        grade(files, "--memory-limit", 300)
        grade(files, "--memory-limit", 300, "--scheduler", address, out="far")
        family = psutil.Process(worker.pid).children(recursive=True)
        assert any("forkserver" in " ".join(found.cmdline()) for found in family)
    finally:
        for found in (*psutil.Process(worker.pid).children(), worker, scheduler):
            found.kill()
        worker.wait(), scheduler.wait()
    assert grades_in(Path("far")) == grades_in(Path("out"))
    assert grades_in(Path("far"))["ana"]["total"] == "20"


@pytest.mark.parametrize("roster", [[], ["--roster", "roster.csv"]])
def test_late_work_adds_to_the_classs(roster):
    write(Path(), {"roster.csv": "name\nana\nbo\ncy\n"})
    grade({"ana/square.cu": RIGHT, "bo/square.cu": SERIAL}, *roster)
    grade({"bo/relu.cu": RELU, "cy/square.cu": UNGUARDED}, into="late")
    assert totals() == {"ana": "10", "bo": "18", "cy": "5"}
    assert "4 answers judged" in grade({}, "--seed", "new", into="late")
    assert totals() == {"ana": "10", "bo": "18", "cy": "5"}


def test_a_namesake_takes_nobodys_place():
    grade({"leejo_11_100_square.cu": RIGHT})
    Path("out/overrides.csv").write_text("student,exercise,points,reason\nleejo,square,9,why\n")
    grade({"leejo_LATE_12_200_square.cu": UNGUARDED}, "--student", 12, into="late")
    assert totals() == {"leejo": "9", "leejo (12)": "5"}
    grade({"leejo_12_200_square.cu": UNGUARDED})
    assert totals() == {"leejo": "9", "leejo (12)": "5"}


def test_a_stray_that_is_renamed_leaves_no_row():
    write(Path(), {"roster.csv": "name\nana\n"})
    grade({"annie/square.cu": RIGHT}, "--roster", "roster.csv")
    assert totals() == {"ana": "missing", "annie": "10"}
    Path("class/annie").rename("class/ana")
    grade({})
    assert (totals(), Path("out/feedback/annie.html").exists()) == ({"ana": "10"}, False)


def test_one_student_is_not_judged_by_other_rules_than_the_class():
    course = 'format = 1\n[[assignment]]\nname = "a"\nexercises = [{}]'
    Path("course.toml").write_text(course.format('"square"'))
    grade({"ana/square.cu": RIGHT, "ana/relu.cu": RELU, "bo/square.cu": RIGHT})
    Path("course.toml").write_text(course.format('"square", "relu"'))
    assert "without --student" in invoke("grade", "class", "--out", "out", "--student", "bo").output
    grade({"bo/relu.cu": RELU}, into="late")
    assert totals() == {"ana": "20", "bo": "20"}


def test_a_gradebook_tells_namesakes_apart_by_email():
    listed = "Identifier,Full name,Email address\n"
    rosters = {
        "1.csv": f"{listed}1,Jo Lee,j1@example.org",
        "2.csv": f"{listed}1,Jo Lee,j0@example.org\n2,Jo Lee,j1@example.org",
    }
    write(Path(), rosters)
    file = "Jo Lee_{}_assignsubmission_file_/square.cu".format
    grade({file(1): RIGHT}, "--roster", "1.csv", out="one", into="first")
    grade({file(1): UNGUARDED, file(2): SERIAL}, "--roster", "2.csv", out="two", into="second")
    rows = invoke("gradebook", "one", "two").output.splitlines()
    assert rows[1:] == ["Jo Lee,10,8,18", "Jo Lee (j0@example.org),missing,5,5"]


def test_ctrl_c_ends_a_run_that_is_stuck_in_the_compiler():
    write(Path("class"), {"a/square.cu": RIGHT, "b/square.cu": MACRO_BOMB})
    start = "import signal; signal.signal(2, signal.default_int_handler); import workbench.__main__"
    command = [sys.executable, "-c", start, "grade", "class", "--out", "out", "--workers", "1"]
    with subprocess.Popen(command) as process:
        wait_until(results)
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
