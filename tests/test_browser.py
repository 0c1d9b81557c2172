"""In a real browser: JupyterLab's sliders and stills, and a class's pages on a phone."""

import os
import shutil
import socket
import subprocess
import sys
import time

import nbformat
import pytest
from classroom import SERIAL, answer, grade, notebook

pytestmark = pytest.mark.slow
TOKEN = "only-for-this-test"
MINUTE = 60_000
# In ipywidgets 8, and in 7.
HANDLE = ".noUi-handle, .ui-slider-handle"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


@pytest.fixture
def lab(tmp_path):
    """The address of a server whose folder is tmp_path."""
    pytest.importorskip("jupyterlab")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = os.environ | {name: str(tmp_path / f".{name}") for name in folders}
    environment.pop("MPLBACKEND", None)
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    command += [f"--port={port}", f"--IdentityProvider.token={TOKEN}", "--expose-app-in-browser"]
    command += ["--LabApp.news_url=", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment) as server:
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()  # A kernel ends by itself when its server has gone.


@pytest.fixture
def page():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    playwright.expect.set_options(timeout=MINUTE)
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(viewport={"width": 1300, "height": 900})
        page.set_default_timeout(MINUTE)
        yield page
        browser.close()


def command(page, name, **arguments):
    page.evaluate(
        "([n, a]) => window.jupyterapp.commands.execute(n, a).then(() => 0)", [name, arguments]
    )


def wait_for_kernel(page):
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'"
    )


def test_a_slider_redraws_its_picture(lab, page, tmp_path):
    from playwright.sync_api import expect

    notebook = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_code_cell('import workbench as wb\nwb.explore("index")')],
        metadata={"kernelspec": {"name": "python3", "display_name": "Python 3"}},
    )
    nbformat.write(notebook, tmp_path / "sliders.ipynb")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(f"{lab}/lab/tree/sliders.ipynb?token={TOKEN}")
    wait_for_kernel(page)
    page.locator(".jp-CodeCell .cm-content").first.click()
    page.keyboard.press("Control+Enter")

    handle, picture = page.locator(HANDLE).first, page.locator("img.wb-figure:visible")
    expect(handle).to_be_visible()
    expect(page.locator("img.wb-figure")).to_have_count(2)
    expect(picture).to_have_count(1)
    assert picture.get_attribute("alt").startswith("20 elements: 3 blocks of 8")
    before = picture.screenshot()
    handle.drag_to(page.locator(".widget-readout").first)
    expect(page.locator("img[alt^='64 elements: 8 blocks of 8']")).to_be_visible()
    assert picture.screenshot() != before

    expect(picture).to_have_css("filter", "none")
    command(page, "apputils:change-theme", theme="JupyterLab Dark")
    expect(picture).to_have_css("filter", "invert(0.93) hue-rotate(180deg)")

    command(page, "docmanager:save")
    command(page, "notebook:shutdown-kernel")
    page.reload()
    expect(page.locator("img[alt^='20 elements']")).to_be_visible()
    assert page.locator(HANDLE).count() == 0
    assert [url for url in requests if not url.startswith((lab, "data:", "blob:"))] == []


def test_feedback_and_the_summary_fit_a_phone(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name, source = "a_name_that_has_no_place_to_break_" * 2, f"// {'wide ' * 40}\n{SERIAL}"
    grade({f"ana/{name}.ipynb": notebook(answer(source)), f"ana/{name}.pdf": ""}, "--assignment", "lesson1")  # fmt: skip
    page.set_viewport_size({"width": 360, "height": 700})
    for file in ("summary.html", "feedback/ana.html"):
        page.goto((tmp_path / "out" / file).as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    # A narrow column must not break its words.
    lines = page.get_by_role("cell", name="missed").evaluate(
        "cell => { const r = new Range(); r.selectNodeContents(cell); return r.getClientRects().length }"
    )
    assert lines == 1
