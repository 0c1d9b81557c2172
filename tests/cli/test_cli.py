"""The command line, and the package as it is installed."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tarfile
import time
import urllib.error
import urllib.request
import zipfile
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from support.installs import BUNDLE, assert_installs_the_editor
from support.paths import ROOT, python_path_without_checkout
from typer.testing import CliRunner

import workbench as wb
from workbench.backends.gpu import driver
from workbench.cli import doctor, lessons
from workbench.cli.commands import app
from workbench.core.errors import SetupError
from workbench.toolkit import discovery as toolkit

LESSON = "01_first_kernel.ipynb"
fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open


def invoke(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


def test_importing_the_package_loads_nothing_heavy():
    heavy = ("torch", "cupy", "matplotlib", "cuda.bindings", "numpy", "IPython")
    code = f"import sys, workbench; print([name for name in {heavy} if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_every_public_name_exists_and_is_documented():
    reference = (ROOT / "docs/reference.md").read_text()
    for name in wb.__all__:
        assert getattr(wb, name) is not None
        assert f"wb.{name}" in reference


def test_exit_codes():
    assert invoke("--version").output == f"cuda-workbench {wb.__version__}\n"
    assert invoke("nonsense").exit_code == invoke().exit_code == 2


def test_doctor_reports_and_runs_a_kernel():
    result = invoke("doctor")
    assert result.exit_code == 0, result.output
    for subject in ("GPU", "driver", "NVRTC", "CUDA headers", "C++ compiler"):
        assert f" {subject} " in result.output
    assert "gave the right answer in the simulator" in result.output
    assert "gave the right answer as native code" in result.output
    assert ("right answer on the GPU" in result.output) == (wb.device.type == "cuda")


def test_doctor_gives_the_fix_for_what_is_missing(monkeypatch):
    bare = replace(toolkit.find_toolkit(), runtime_headers=None, cccl_headers=None)
    monkeypatch.setattr(toolkit, "find_toolkit", lambda: bare)
    monkeypatch.setattr(shutil, "which", lambda *arguments, **named: None)
    monkeypatch.setattr(driver, "driver_version", lambda: (12, 4))
    monkeypatch.setattr(driver, "gpu_count", lambda: 0)
    monkeypatch.setattr("torch.version.cuda", "13.0")
    result = invoke("doctor")
    assert result.exit_code == 1
    for fix in ("cuda-toolkit[cudart,crt]", "apt install g++", "nvdisasm", "torch==2.10"):
        assert fix in result.output


def test_doctor_without_nvrtc(monkeypatch):
    def absent():
        raise SetupError("absent")

    monkeypatch.setattr(toolkit, "find_toolkit", absent)
    (problem,) = (item for item in doctor.examine() if item.status == "problem")
    assert problem.fix == 'pip install "cuda-bindings[all]"'


@pytest.mark.parametrize(
    ("release", "words"),
    [("6.8.0-generic", "ubuntu-drivers"), ("6.6.87.2-microsoft-standard-WSL2", "in Windows")],
)
def test_doctor_never_advises_a_linux_driver_under_wsl(monkeypatch, release, words):
    monkeypatch.setattr(driver, "driver_version", lambda: None)
    monkeypatch.setattr("platform.release", lambda: release)
    assert words in next(item for item in doctor.examine() if item.subject == "driver").fix


def test_lab_never_overwrites_the_learners_work(tmp_path):
    folder = tmp_path / "my lessons"
    assert invoke("lab", folder, "--copy-only").exit_code == 0
    (folder / LESSON).write_text("my work")
    (folder / "solutions/relu.cu").unlink()
    assert "1 new file," in invoke("lab", folder, "--copy-only").output
    assert (folder / LESSON).read_text() == "my work"
    assert (folder / "solutions/relu.cu").is_file()


def test_lab_explains_what_stops_it(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    result = invoke("lab", tmp_path / "file")
    assert (result.exit_code, "could not be copied" in result.output) == (1, True)
    monkeypatch.setattr(lessons, "find_spec", lambda name: None)
    assert "pip install jupyterlab" in invoke("lab", tmp_path).output


@contextmanager
def serving(home, *options, **environment):
    """Runs `workbench lab`, and gives its port and what it printed."""
    pytest.importorskip("jupyterlab")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "workbench", "lab", "--no-browser", f"--port={port}", *options]
    # Our address must overrule the learner's own. The second line keeps JupyterLab offline.
    (home / "jupyter_server_config.py").write_text(
        "c.ServerApp.ip = '127.0.0.2'\nc.LabApp.extension_manager = 'readonly'"
    )
    environment = {**os.environ, "HOME": str(home), "JUPYTER_CONFIG_DIR": str(home), **environment}
    log = home / "log"
    with log.open("w") as file:
        server = subprocess.Popen(command, cwd=home, env=environment, stdout=file, stderr=file)
    try:
        deadline = time.monotonic() + 90
        # The server prints its banner before it listens.
        while "these URLs" not in log.read_text() or not listeners(port):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield port, log.read_text()
    finally:
        server.terminate()
        server.wait(30)


def listeners(port):
    found = re.findall(rf"(\w{{8}}):{port:04X} 00000000:0000 0A", Path("/proc/net/tcp").read_text())
    return [socket.inet_ntoa(bytes.fromhex(address)[::-1]) for address in found]


@pytest.mark.slow
@pytest.mark.parametrize(("options", "ip"), [((), "127.0.0.1"), (("--ip=127.0.0.3",), "127.0.0.3")])
def test_lab_serves_the_first_lesson_and_the_current_editor_at_one_address_behind_a_token(
    tmp_path, options, ip
):
    (stale := tmp_path / "data/labextensions/cuda-workbench").mkdir(parents=True)
    package = json.loads((BUNDLE / "package.json").read_text())
    entry = package["jupyterlab"]["_build"]["load"]
    (stale / "package.json").write_text(json.dumps(package).replace(entry, "static/stale.js"))
    with serving(tmp_path, *options, JUPYTER_PATH=str(tmp_path / "data")) as (port, printed):
        token = re.search(r"token=(\w{40,})", printed)[1]
        assert fetch(f"http://{ip}:{port}/?token={token}").url.count(f"/lab/tree/{LESSON}")
        assert entry in fetch(f"http://{ip}:{port}/lab?token={token}").read().decode()
        address = f"http://{ip}:{port}/api/contents/{LESSON}"
        assert b"%%cuda" in fetch(f"{address}?token={token}").read()
        with pytest.raises(urllib.error.HTTPError, match="403"):
            fetch(address)
        assert listeners(port) == [ip]


@pytest.mark.slow
def test_lab_in_a_codespace_answers_to_its_forwarded_name_and_no_other(tmp_path):
    codespace = {
        "JUPYTER_CONFIG_PATH": str(ROOT / ".devcontainer"),
        "CODESPACE_NAME": "mine",
        "GITHUB_CODESPACES_PORT_FORWARDING_DOMAIN": "example.test",
    }
    name = "mine-8888.example.test"
    with serving(tmp_path, **codespace) as (port, printed):
        token = re.search(rf"https://{name}/lab\S*token=(\w+)", printed)[1]

        def status(host, origin):
            """With the cookie, as a browser's websocket has it: a token excuses any origin."""
            address = f"http://127.0.0.1:{port}/api/status"
            reply = fetch(urllib.request.Request(f"{address}?token={token}", None, {"Host": host}))
            cookie = reply.headers["Set-Cookie"].partition(";")[0]
            headers = {"Host": host, "Origin": origin, "Cookie": cookie}
            return fetch(urllib.request.Request(address, None, headers)).status

        assert status(name, "http://localhost:8888") == 200
        assert status("localhost:8888", f"https://{name}") == 200
        with pytest.raises(urllib.error.HTTPError, match="404"):
            status(name, f"https://{name}.other.test")
        with pytest.raises(urllib.error.HTTPError, match="403"):
            status("other.test", "https://other.test")


@pytest.mark.slow
def test_the_wheel_carries_the_course_the_editor_and_the_license_and_works_on_its_own(tmp_path):
    pytest.importorskip("hatchling")
    # By way of the sdist and our own backend, as pip goes, and with no Node.js on the path.
    others = python_path_without_checkout()
    modules = os.pathsep.join(["tools", *others])
    build = partial(subprocess.run, check=True, env={"PATH": "", "PYTHONPATH": modules})
    call = "import sys, build_backend; getattr(build_backend, sys.argv[1])(sys.argv[2])"
    build([sys.executable, "-c", call, "build_sdist", tmp_path], cwd=ROOT)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as sdist:
        assert not [name for name in sdist.getnames() if "node_modules" in name]
        sdist.extractall(tmp_path / "source", filter="data")
    (source,) = (tmp_path / "source").iterdir()
    build([sys.executable, "-c", call, "build_wheel", tmp_path], cwd=source)
    (wheel,) = tmp_path.glob("cuda_workbench-*.whl")
    assert_installs_the_editor(wheel, tmp_path / "prefix")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    code = f"""
import sys, workbench as wb
from workbench.cli.commands import app
assert wb.__file__.startswith({str(tmp_path)!r})
app(["lab", "--copy-only"], standalone_mode=False)
app(["handout", "--assignment", "lesson1"], standalone_mode=False)
assert "registers" in wb.compile("__global__ void k() {{}}").k._repr_html_()
app(["doctor"])
"""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), *others])}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "cuda-lessons" / LESSON).read_bytes() == (
        ROOT / "notebooks" / LESSON
    ).read_bytes()
    assert (tmp_path / "cuda-lessons/solutions/polynomial.cu").is_file()
    (handed_out,) = tmp_path.glob("handout/*.whl")
    for built in (wheel, handed_out):
        info = zipfile.Path(built, "-".join(built.name.split("-")[:2]) + ".dist-info/")
        assert "\nLicense-Expression: MIT\n" in (info / "METADATA").read_text()
        assert (info / "licenses/LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()
