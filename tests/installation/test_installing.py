"""What make installs and checks, and what each way of installing says on macOS and Windows."""

import os
import shutil
import socket
import subprocess
import sys
import threading
import tomllib
import venv
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from packaging.requirements import Requirement
from support.installs import pip_folder
from support.paths import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PAGE = "docs/mac-and-windows.md"

pytestmark = pytest.mark.slow


def run(*command, cwd=ROOT, **environment):
    """With none of the settings of this machine's pip, or of the make that runs these tests."""
    environment = {"PATH": os.environ["PATH"], "PIP_CONFIG_FILE": os.devnull} | environment
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


def run_on(system, code, before="pass"):
    """`before` imports what would itself be misled by the pretence."""
    return run(
        sys.executable, "-c", f"import sys, runpy; {before}; sys.platform = {system!r}; {code}"
    )


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(("system", "name"), [("darwin", "macOS"), ("win32", "Windows")])
def test_importing_on_another_system_gives_the_steps_that_the_page_has(system, name):
    said = run_on(system, "import workbench", before="import pathlib").stderr
    assert f"SetupError: CUDA Workbench needs Linux, and this is {name}." in said
    assert (PAGE in said, "WSL" in said) == (True, name == "Windows")
    commands = [line.strip() for line in said.splitlines() if line.startswith(" " * 8)]
    assert len(commands) == 3
    assert set(commands) <= set((ROOT / PAGE).read_text().splitlines())


@pytest.mark.parametrize(
    ("before", "code"),
    [
        ("sys.argv = ['bin/workbench', 'lab']", "import workbench.cli.commands"),
        ("sys.argv = ['-m', 'lab']", "runpy.run_module('workbench')"),
        (
            f"import hatchling.build; sys.path += {PROJECT['build-system']['backend-path']}",
            f"import {PROJECT['build-system']['build-backend']}",
        ),
    ],
    ids=["command", "module", "pip"],
)
def test_commands_on_another_system_print_the_advice_and_no_traceback(before, code):
    done = run_on("darwin", code, before)
    assert (done.returncode, done.stderr[:26]) == (1, "CUDA Workbench needs Linux")


def test_make_on_another_system_stops_before_it_installs_anything(tmp_path):
    pretend = "import sys, runpy; sys.platform = 'darwin'; runpy.run_path(sys.argv[1], run_name='__main__')"
    python = script(tmp_path / "python", f'exec {sys.executable} -c "{pretend}" "$@"')
    done = run("make", "lab", f"PYTHON={python}", f"VENV={tmp_path}/venv")
    assert (done.returncode, PAGE in done.stderr) == (2, True)
    assert not (tmp_path / "venv").exists()


@pytest.mark.parametrize("system", ["darwin", "win32", "linux"])
def test_only_linux_asks_for_torch_and_the_cuda_binaries(system):
    project = PROJECT["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    requirements = [Requirement(text) for group in groups for text in group]
    binaries = ("torch", "cuda-bindings", "cuda-toolkit", "nvidia-", "cupy-", "llvmlite")
    for each in requirements:
        is_asked_for = not each.marker or each.marker.evaluate({"sys_platform": system})
        assert is_asked_for == (system == "linux" or not each.name.startswith(binaries)), each


@pytest.mark.parametrize(
    ("driver", "options", "tries_cpu_build", "torch"),
    [
        ("", [], True, "torch==2.13.0"),
        ("", ["TORCH=torch==2.9.1"], False, "torch==2.9.1"),
        ("550.54.15", [], False, "torch==2.10.0"),
        ("580.82.07", [], False, "torch==2.13.0"),
    ],
)
def test_make_picks_torch_by_the_driver(tmp_path, driver, options, tries_cpu_build, torch):
    script(tmp_path / "nvidia-smi", f"echo {driver}")
    path = f"{tmp_path}:{os.environ['PATH']}"
    plan = run("make", "--dry-run", "lab", f"VENV={tmp_path}/venv", *options, PATH=path).stdout
    assert (f"install_cpu_torch.py {torch} " in plan) == tries_cpu_build
    assert f'pip install "{torch}" --editable' in plan


def torch_wheel(folder, version):
    """It depends on a package that no index here has."""
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"torch-{version}-py3-none-any.whl", "w") as wheel:
        info = f"torch-{version}.dist-info"
        described = f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\nRequires-Dist: sympy"
        wheel.writestr(f"{info}/METADATA", described)
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr(f"{info}/RECORD", "")


@pytest.fixture
def install_cpu_torch(tmp_path):
    """Gives what was printed, and the versions of torch that an empty environment then has."""
    venv.create(tmp_path / "venv", symlinks=True)
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "pip").symlink_to(pip_folder())

    def install(port, **settings):
        command = ["tools/install_cpu_torch.py", "torch==2.13.0", f"http://127.0.0.1:{port}"]
        settings |= {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_NO_CACHE_DIR": "1"}
        done = run(tmp_path / "venv/bin/python", *command, **settings)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout, [path.stem for path in packages.glob("torch-*")]

    return install


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_the_cpu_build_alone_comes_from_its_index(tmp_path, install_cpu_torch):
    torch_wheel(tmp_path / "index/torch", "2.13.0+cpu")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "index")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        said, installed = install_cpu_torch(server.server_port)
        server.shutdown()
    assert (installed, "could not" in said) == (["torch-2.13.0+cpu"], False)


def test_an_index_out_of_reach_is_named_and_no_other_supplies_torch(
    tmp_path, install_cpu_torch, closed_port
):
    torch_wheel(tmp_path / "other/torch", "2.13.0")
    (tmp_path / "other/torch/index.html").write_text('<a href="torch-2.13.0-py3-none-any.whl">')
    said, installed = install_cpu_torch(
        closed_port, PIP_EXTRA_INDEX_URL=(tmp_path / "other").as_uri()
    )
    assert f"could not be installed from http://127.0.0.1:{closed_port}. Going on" in said
    assert installed == []


def test_a_build_on_disk_needs_no_index(tmp_path, install_cpu_torch, closed_port):
    torch_wheel(tmp_path / "wheels", "2.13.0+cpu")
    found = install_cpu_torch(closed_port, PIP_FIND_LINKS=str(tmp_path / "wheels"))
    assert found == ("", ["torch-2.13.0+cpu"])


def test_a_checkout_on_windows_keeps_its_line_endings(tmp_path):
    shutil.copy(ROOT / ".gitattributes", tmp_path)
    (starter := tmp_path / "starter.cu").write_bytes(b"one\ntwo\n")
    git = ["git", "-c", "core.autocrlf=true"]
    run(*git, "init", cwd=tmp_path)
    run(*git, "add", ".", cwd=tmp_path)
    starter.unlink()
    run(*git, "checkout-index", "--all", cwd=tmp_path)
    assert starter.read_bytes() == b"one\ntwo\n"


@pytest.mark.parametrize(
    ("committed", "matches"),
    [
        ({"a.js": "built"}, True),
        ({"a.js": "edited"}, False),
        ({"a.js": "built", "b.js": ""}, False),
        ({}, False),
    ],
    ids=["same", "changed", "added", "removed"],
)
def test_the_editors_bundle_must_be_what_its_source_builds(tmp_path, committed, matches):
    bundle = "workbench/labextensions/cuda-workbench"
    for folder in ("bin", "tools", "editor", bundle):
        (tmp_path / folder).mkdir(parents=True)
    for name, text in committed.items():
        (tmp_path / bundle / name).write_text(text)
    script(tmp_path / "bin/npm", f"mkdir -p ../{bundle}; printf built >../{bundle}/a.js")
    check = shutil.copy(ROOT / "tools/check-editor", tmp_path / "tools")
    done = run(check, PATH=f"{tmp_path}/bin:{os.environ['PATH']}")
    assert (done.returncode, "make editor" in done.stderr) == ((0, False) if matches else (1, True))
