"""In a real browser: JupyterLab's sliders, stepper and stop button, and a class's pages on a phone."""

import re

import nbformat
import pytest
from support.browser import MINUTE, TOKEN, command, wait_for_kernel
from support.classroom import SERIAL, answer, grade, notebook

pytestmark = pytest.mark.slow
# In ipywidgets 8, and in 7.
HANDLE = ".noUi-handle, .ui-slider-handle"


def opened(lab, page, folder, *cells):
    """The notebook's code cells, once its kernel is ready."""
    kernelspec = {"name": "python3", "display_name": "Python 3"}
    cells = [nbformat.v4.new_code_cell(text) for text in cells]
    book = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernelspec})
    nbformat.write(book, folder / "test.ipynb")
    page.goto(f"{lab}/lab/tree/test.ipynb?token={TOKEN}")
    wait_for_kernel(page)
    return page.locator(".jp-CodeCell")


def run(page, cell):
    cell.locator(".cm-content").click()
    page.keyboard.press("Control+Enter")


def on_the_session(page, call):
    page.evaluate(f"window.jupyterapp.shell.currentWidget.sessionContext.{call}.then(() => 0)")


def test_sliders_work_or_are_not_shown(lab, page, tmp_path):
    from playwright.sync_api import expect

    def expect_the_still_alone():
        expect(page.locator("img[alt^='20 elements']:visible")).to_have_count(1)
        expect(page.get_by_text("Run this cell to get its sliders.")).to_be_visible()
        expect(handle).to_be_hidden()

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    cell = opened(lab, page, tmp_path, 'import workbench as wb\nwb.explore("index")').first
    run(page, cell)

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

    on_the_session(page, "restartKernel()")
    expect_the_still_alone()
    wait_for_kernel(page)
    run(page, cell)
    expect(handle).to_be_visible()
    expect(page.get_by_text("Run this cell to get its sliders.")).to_be_hidden()

    command(page, "docmanager:save")
    page.reload()
    expect(handle).to_be_visible()
    on_the_session(page, "shutdown()")
    expect_the_still_alone()
    page.reload()
    complaint = page.get_by_text("model not found")
    expect(complaint).to_be_attached()
    expect(complaint).to_be_hidden()
    expect_the_still_alone()
    assert [url for url in requests if not url.startswith((lab, "data:", "blob:"))] == []


def test_the_stepper_follows_the_arrow_keys_and_stays_still(lab, page, tmp_path):
    from playwright.sync_api import expect

    padding = "".join(f"    y[t] += {k}; // {'a long line ' * (k % 3 * 5)}\n" for k in range(30))
    kernel = f"""%%cuda
__global__ void count(int* y) {{
    __shared__ int s[8];
    int t = threadIdx.x;
    for (int k = 0; k < 4; k++)
        s[t] = 10 * t + k;
{padding}    y[t + 1000 * (t == 5)] = s[t];
}}"""
    launch = "wb.debug(count[1, 8], torch.zeros(8, dtype=torch.int32))"
    cells = opened(lab, page, tmp_path, "import torch, workbench as wb", kernel, launch)
    command(page, "notebook:run-all-cells")
    stepper = page.locator(".wb-live .wb-stepper")
    here, heading = stepper.locator(".wb-here"), stepper.locator(".wb-head").first
    expect(here).to_contain_text("y[t + 1000", timeout=3 * MINUTE)
    expect(stepper).to_contain_text("thread 5 of block 0 writes y[1005]")
    expect(page.locator(".wb-still")).to_be_hidden()

    for width, key, last in ((1300, "ArrowLeft", 3), (760, "ArrowRight", 41)):
        page.set_viewport_size({"width": width, "height": 900})
        stepper.locator(HANDLE).focus()
        heights = set()
        for presses in (2, 18, 18):
            step = int(stepper.locator(".widget-readout").inner_text())
            for _ in range(presses):
                page.keyboard.down(key)
            page.keyboard.up(key)
            step += presses if key == "ArrowRight" else -presses
            expect(heading).to_contain_text(f"step {step} of 41")
            line, box = here.bounding_box(), stepper.locator(".wb-source").bounding_box()
            assert box["y"] <= line["y"] <= box["y"] + box["height"] - line["height"] + 1
            heights.add(stepper.bounding_box()["height"])
        assert step == last and len(heights) == 1
        assert stepper.evaluate("box => box.scrollWidth <= box.clientWidth")
        is_beside = stepper.locator(".wb-variables").bounding_box()["x"] > box["x"] + box["width"]
        assert is_beside == (width == 1300)

    stepper.locator("input[type=number]:visible").fill("2")
    page.keyboard.press("Enter")
    expect(stepper.locator("td.read")).to_have_text("23")
    expect(here).to_have_css("color", re.compile(r"rgba?\(0, 0, 0"))
    command(page, "apputils:change-theme", theme="JupyterLab Dark")
    expect(here).to_have_css("color", re.compile(r"rgba?\(255, 255, 255"))
    on_the_session(page, "shutdown()")
    expect(cells.nth(2).get_by_text("Run this cell to get its controls.")).to_be_visible()
    expect(stepper).to_be_hidden()


def test_the_stop_button_names_the_line(lab, page, tmp_path):
    from playwright.sync_api import expect

    kernel = """%%cuda
__global__ void spin(float* x, int n) {
    printf("thread %d starts\\n", threadIdx.x);
    for (int i = 0; i != 1; i += n) atomicAdd(x, 1.0f);
}"""
    mine = "def mine(x):\n    spin[1, 2](x, 2)\n    return x\n"
    check = "wb.check(mine, torch.clone, lambda n: (torch.rand(n, device='cpu'),))"
    launch = f"{mine}with wb.options(timeout=600):\n    {check}"
    cells = opened(lab, page, tmp_path, "import torch, workbench as wb", kernel, launch)
    for number in range(3):
        run(page, cells.nth(number))
    output = cells.nth(2).locator(".jp-OutputArea")
    expect(output).to_contain_text("Simulating spin", timeout=3 * MINUTE)
    page.locator("[data-command='notebook:interrupt-kernel']").click()
    expect(output).to_contain_text("line 4: thread 0 of block 0 was still running here")
    expect(output).to_contain_text("thread 1 starts")
    assert ".py" not in output.inner_text()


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
