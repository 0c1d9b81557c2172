"""What a hand-out holds, and the script that builds the autograder's image."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from importlib import metadata
from pathlib import Path

import nbformat
import pytest
from markdown_it import MarkdownIt
from packaging.utils import parse_wheel_filename
from support.classroom import EXERCISES, invoke
from support.installs import assert_installs_the_editor, pip_folder
from support.lessons import LESSONS
from support.paths import ROOT

import workbench as wb

TESTED_TORCH = re.search(r"TESTED_TORCH := (torch==[\d.]+)", (ROOT / "Makefile").read_text())[1]


@pytest.fixture(autouse=True)
def course(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(EXERCISES / "square", "own/square")
    Path("course.toml").write_text(
        'format = 1\nexercises = "own"\n'
        '[[assignment]]\nname = "a"\nlessons = [1, 2]\nexercises = ["square"]\n'
        '[[assignment]]\nname = "b"\nlessons = [3, 12]\nexercises = ["square"]\n'
    )


def hand_out(*arguments):
    """Gives the folder's one wheel."""
    result = invoke("handout", *arguments)
    assert result.exit_code == 0, result.output
    (wheel,) = Path("handout").glob("*.whl")
    return wheel


def cells_of(path, kind):
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == kind]


def test_a_changed_wheel_has_a_later_version_and_replaces_the_others():
    Path("handout").mkdir()
    Path("handout/cuda_workbench-0.1.0-py3-none-any.whl").touch()
    versions, task = [], Path("own/square/task.md")
    for text in ("One.", "Two.", "One."):
        task.write_text(text)
        wheel = hand_out()
        version = parse_wheel_filename(wheel.name)[1]
        versions.append(version)
        info = zipfile.Path(wheel, f"cuda_workbench-{version}.dist-info/")
        assert metadata.PathDistribution(info).version == str(version)
        for notebook in Path("handout").rglob("*.ipynb"):
            assert f'\nMADE_WITH = "{version}"\n' in cells_of(notebook, "code")[0]
    assert versions[0] < versions[1] < versions[2]
    assert {version.public for version in versions} == {wb.__version__}


def test_an_unchanged_wheel_keeps_its_version():
    first = hand_out()
    content = first.read_bytes()
    assert (hand_out("--assignment", "b"), first.read_bytes()) == (first, content)


@pytest.mark.slow
def test_a_class_wheel_installs_the_editor(tmp_path):
    pip_folder()
    wheel = hand_out()
    with zipfile.ZipFile(wheel) as archive:
        (record,) = (name for name in archive.namelist() if name.endswith("/RECORD"))
        recorded = [row.partition(",")[0] for row in archive.read(record).decode().splitlines()]
        assert recorded == archive.namelist()
    assert_installs_the_editor(wheel, tmp_path / "prefix")


def links_in(notebook):
    blocks = [
        block for text in cells_of(notebook, "markdown") for block in MarkdownIt().parse(text)
    ]
    tokens = [token for block in blocks for token in block.children or ()]
    return [link for token in tokens if (link := token.attrGet("href") or token.attrGet("src"))]


def test_a_hand_out_links_only_to_what_is_in_it():
    hand_out()
    linked = {path.name: links_in(path) for path in Path("handout").rglob("*.ipynb")}
    assert {name: links for name, links in linked.items() if links} == {
        "01_first_kernel.ipynb": ["02_indexing.ipynb"]
    }
    assert "Next:" not in cells_of("handout/a/02_indexing.ipynb", "markdown")[-1]
    ending = cells_of("handout/b/12_optimizers.ipynb", "markdown")[-1]
    assert "*Into PyTorch* shows" in ending


def test_the_built_in_course_loses_its_links_and_no_other_words():
    Path("course.toml").unlink()
    hand_out()
    notebooks = list(Path("handout").rglob("*.ipynb"))
    assert [links_in(path) for path in notebooks] == [[]] * len(LESSONS)
    for path in notebooks:
        title, _, *cells = cells_of(path, "markdown")
        assert [title, *cells[:-1]] == cells_of(ROOT / "notebooks" / path.name, "markdown")[:-1]


def test_an_instructors_task_keeps_its_code_and_the_links_that_work():
    kept = (
        "[A guide](https://example.org/a.html), [the recap](02_indexing.ipynb#Recap), [below](#x), "
        "`k[1, 32](x)`, `[&](a.b)`.\n\n    square[grid, block](x.data)\n\n```\n[=](int)\n```\n\n"
    )
    lost = 'See [my notes](../notes.pdf "Week 1"), [these](<my notes.md>) and ![a grid](grid.png).'
    Path("own/square/task.md").write_text(kept + lost)
    hand_out()
    text = "".join(cells_of("handout/a/01_first_kernel.ipynb", "markdown"))
    assert f"{kept}See my notes, these and a grid." in text


def script(path, text):
    Path(path).write_text(f"#!/bin/bash\n{text}\n")
    Path(path).chmod(0o755)


def unpack_autograder():
    assert invoke("gradescope", "--assignment", "a").exit_code == 0
    shutil.unpack_archive("autograder.zip", "image/source")


@pytest.fixture
def build_image(tmp_path):
    """Runs setup.sh with stand-ins that note their calls, and fail if a call matches `failing`."""
    unpack_autograder()
    (tools := tmp_path / "bin").mkdir()
    for name in ("bash", "mktemp", "rm", "mkdir", "cp"):
        (tools / name).symlink_to(shutil.which(name))
    noted = f'echo "${{0##*/}} $*" >>{tmp_path}/calls\n[[ ! "$*" =~ $FAILING ]] || exit 1\n'
    script(tools / "apt-get", noted)
    script("python", noted)
    script("uv", noted + f'[ "$1" != venv ] || {{ echo "into $UV_PYTHON_INSTALL_DIR" >>calls; mkdir -p "${{@: -1}}/bin"; cp {tmp_path}/python "${{@: -1}}/bin"; }}')  # fmt: skip
    script(tools / "python3", noted + f'[ "$3" != install ] || {{ mkdir "$6/bin"; cp {tmp_path}/uv "$6/bin"; }}')  # fmt: skip

    def build(level, failing="^$", **more):
        pretend = f"import sys, types; sys.version_info = types.SimpleNamespace(releaselevel='{level}'); exec(sys.argv[2])"
        script(tools / "python3.11", f'exec {sys.executable} -c "{pretend}" "$@"')
        environment = {
            "PATH": str(tools),
            "AUTOGRADER_ROOT": f"{tmp_path}/image",
            "FAILING": failing,
        }
        done = subprocess.run(["bash", "image/source/setup.sh"], env=environment | more)
        return done.returncode, Path("calls").read_text().replace(f"{tmp_path}/", "").splitlines()

    return build


def test_a_release_candidate_is_passed_over_and_the_tested_torch_is_installed(build_image):
    status, calls = build_image("candidate")
    install = "uv pip install --python image/venv/bin/python"
    assert (status, calls[2:]) == (0, [
        "uv venv --clear --no-project --managed-python --python 3.11 image/venv",
        "into image/python",
        f"{install} --torch-backend=cpu {TESTED_TORCH}",
        f"{install} image/source/cuda_workbench-{wb.__version__}-py3-none-any.whl",
        "python -P -m workbench.classroom.scripts.trial image",
    ])  # fmt: skip


def test_a_sound_python_is_used_and_torch_can_be_named(build_image):
    status, calls = build_image("final", TORCH="torch==2.9.1")
    assert (status, f"--python {sys.executable} " in calls[2]) == (0, True)
    assert [call.split()[-1] for call in calls if "torch" in call] == ["torch==2.9.1"]


def test_the_build_goes_on_with_no_pip_and_no_cpu_build_of_torch(build_image):
    status, calls = build_image("candidate", failing="pip --version|torch-backend")
    assert (status, "apt-get install -y python3-pip" in calls) == (0, True)
    assert f"uv pip install --python image/venv/bin/python {TESTED_TORCH}" in calls


@pytest.mark.parametrize("failing", ["^venv", "torch==", r"\.whl", r"scripts\.trial"])
def test_a_step_that_fails_ends_the_build(build_image, failing):
    status, calls = build_image("candidate", failing=failing)
    assert (status, bool(re.search(failing, calls[-1].partition(" ")[2]))) == (1, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "text", "words"),
    [
        (None, "", "The autograder works"),
        ("own/square/reference.py", "import absent_library", "No module named 'absent_library'"),
        # As on Python 3.11.0rc1.
        ("path/sitecustomize.py", "import sys; del sys.get_int_max_str_digits", "torch.optim does not work"),
    ],
)  # fmt: skip
def test_the_trial_passes_only_an_image_that_can_grade(tmp_path, path, text, words):
    Path("path").mkdir()
    if path:
        Path(path).write_text(text)
    unpack_autograder()
    shutil.unpack_archive(next(Path("image/source").glob("*.whl")), "path", "zip")
    Path("image/venv").symlink_to(sys.prefix)
    done = subprocess.run(
        [sys.executable, "-P", "-m", "workbench.classroom.scripts.trial", "image"],
        env=os.environ | {"PYTHONPATH": str(tmp_path / "path")},
        capture_output=True,
        text=True,
    )
    said = done.stdout + done.stderr
    assert (done.returncode, words in said) == (int(bool(path)), True), said
