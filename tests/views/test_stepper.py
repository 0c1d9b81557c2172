"""The stepper's controls, and the truth of what it draws."""

import re
from html import unescape

import numpy as np
import pytest

import workbench as wb
from workbench.views import live
from workbench.views.source_window import MOST_LINES
from workbench.views.stepper import Stepper
from workbench.views.value_grids import brief

TREE = """\
__global__ void tree(const int* x, int* y) {
    __shared__ int s[256];
    int t = threadIdx.x;
    s[t] = x[blockIdx.x * blockDim.x + t];
    __syncthreads();
    for (int stride = blockDim.x / 2; stride > 0; stride /= 2) {
        if (t < stride)
            s[t] += s[t + stride];
        __syncthreads();
    }
    if (t == 0) y[blockIdx.x] = s[0];
}"""
TILE = """\
__global__ void flip(int* y) {
    __shared__ int tile[32][33];
    int own = 100 * threadIdx.y + threadIdx.x;
    tile[threadIdx.y][threadIdx.x] = own;
    __syncthreads();
    y[32 * threadIdx.y + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}"""


def zeros(n):
    return np.zeros(n, np.int32)


def stepper_of(source, shape, *arguments):
    name = re.search(r"__global__ void (\w+)", source)[1]
    return Stepper(wb.debug(wb.compile(source)[name][shape], *arguments))


def tree(threads=256):
    return stepper_of(TREE, (2, threads), np.arange(512, dtype=np.int32), zeros(2))


def words(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


def current_line(stepper):
    return int(re.search(r'class="wb-here[^>]*><div><span>(\d+)', stepper.line.value)[1])


def go_to_line(stepper, line):
    for _ in range(stepper.step.max):
        if current_line(stepper) == line:
            return
        stepper.forward.click()
    pytest.fail(f"never came to line {line}")


def facts(stepper, kind):
    panel = stepper.line.value.split(f"wb-{kind}")[1].split('class="wb-head"')[0]
    rows = re.findall(r'<div(?: class="(\w+)")?><span[^>]*>(.*?)</span><span>(.*?)</span>', panel)
    return [tuple(map(unescape, row)) for row in rows]


def variables(stepper):
    return {name: value for _, name, value in facts(stepper, "variables")}


def cells(panel):
    """The text and the classes of each cell, by the labels of its row and its column."""
    found = {}
    for table in re.findall(r"<table>(.*?)</table>", panel.value.replace("…", ""), re.S):
        heading, *rows = table.split("<tr>")[1:]
        for row in rows:
            label = "".join(re.findall(r"<th>([^<]*)", row))
            own = re.findall(r'<td(?: class="?([^">]*)"?)?>([^<\n]*)', row)
            columns = re.findall(r"<th>([^<\n]*)", heading)[bool(label) :]
            for column, (marks, text) in zip(columns, own, strict=False):
                found[f"{label} {column}".strip()] = unescape(text), marks
    return found


def marked(panel, mark):
    return {at: text for at, (text, marks) in cells(panel).items() if mark in marks.split()}


@pytest.fixture
def displayed(monkeypatch):
    shown = []
    monkeypatch.setattr(live, "display", lambda forms, raw: shown.append(forms))
    return shown


def test_a_step_shows_its_line_variables_and_accesses():
    stepper = tree()
    stepper.block.boxes[0].value, stepper.thread.boxes[0].value = 1, 5
    go_to_line(stepper, 6)
    assert [name for mark, name, _ in facts(stepper, "variables") if mark == "changed"] == [
        "stride"
    ]
    go_to_line(stepper, 8)
    assert variables(stepper) == {"x": "&x[0]", "y": "&y[0]", "t": "5", "stride": "128"}
    assert sorted(row[1:] for row in facts(stepper, "accesses")) == [
        ("read", "s[133] = 389"),
        ("read", "s[5] = 261"),
        ("wrote", "s[5] = 650"),
    ]
    assert marked(stepper.memory, "read") == {"5": "650", "133": "389"}
    assert marked(stepper.memory, "written") == {"5": "650"}
    assert len(cells(stepper.memory)) == 64 and "…" in stepper.memory.value
    stepper.shows_all.value = True
    expected = [*range(640, 896, 2), *range(384, 512)]
    assert [int(text) for text, _ in cells(stepper.memory).values()] == expected


def test_going_back_shows_what_going_forwards_did():
    stepper, seen = tree(16), []
    stepper.shows_all.value = True
    for _ in range(stepper.step.max):
        seen.append((stepper.line.value, stepper.memory.value, stepper.across.value))
        stepper.forward.click()
    assert len({line for line, _, _ in seen}) == stepper.step.max == stepper.step.value
    for panels in reversed(seen):
        assert (stepper.line.value, stepper.memory.value, stepper.across.value) == panels
        stepper.back.click()
    assert stepper.step.value == 1
    assert len(marked(stepper.memory, "unset")) == 256
    # The room that keeps the layout still is the same at every step.
    assert len({tuple(re.findall(r"--wb-rows: \d+", line)) for line, _, _ in seen}) == 1


def test_turns_of_a_line_and_changing_thread():
    stepper = tree()
    go_to_line(stepper, 8)
    stepper.earlier_turn.click()
    assert "first time on this line" in stepper.line.value
    stepper.later_turn.click()
    stepper.later_turn.click()
    assert (current_line(stepper), variables(stepper)["stride"]) == (8, "32")
    for thread, line, stride, notice in [
        (31, 8, "32", "Thread 31 of block 0"),
        (40, 8, "64", "This thread runs line 8 only 2 times."),
        (200, 7, "32", "This thread never runs line 8."),
        (3, 8, "32", "Thread 3 of block 0"),
    ]:
        stepper.thread.boxes[0].value = thread
        assert (current_line(stepper), variables(stepper)["stride"]) == (line, stride)
        assert notice in stepper.line.value
    stepper.block.boxes[0].value = 1
    assert (current_line(stepper), variables(stepper)["stride"]) == (8, "32")


def test_threads_that_ran_a_line_together_match():
    source = """__global__ void k(int* y) {
        for (int i = 0; i < 4; i++) {
            if (i >= threadIdx.x)
                y[threadIdx.x] += i;
        }
    }"""
    stepper = stepper_of(source, (1, 4), zeros(4))
    go_to_line(stepper, 4)
    stepper.later_turn.click()
    stepper.thread.boxes[0].value = 1
    assert (current_line(stepper), variables(stepper)["i"]) == (4, "1")


def test_a_tile_is_cropped_to_the_cell_in_use_and_a_block_is_laid_out_as_one():
    stepper = stepper_of(TILE, (1, (32, 32)), zeros(1024))
    boxes = [*stepper.block.boxes, *stepper.thread.boxes]
    assert [box.description for box in boxes if box.layout.display != "none"] == ["threadIdx.x", "threadIdx.y"]  # fmt: skip
    stepper.thread.choose((20, 9, 0))
    go_to_line(stepper, 4)
    assert marked(stepper.memory, "written") == {"[9] [20]": "920"}
    assert "tile[32][33] 32 not set, 64 of 1,056 cells shown" in words(stepper.memory.value)
    go_to_line(stepper, 6)
    assert marked(stepper.memory, "read") == {"[20] [9]": "2009"}
    for at, (text, _) in cells(stepper.memory).items():
        row, column = map(int, re.findall(r"\d+", at))
        assert int(text) == 100 * row + column
    assert sum(len(panel.value) for panel in (stepper.line, stepper.memory, stepper.across)) < 6000

    assert "own across warp 9" in stepper.across.value
    assert marked(stepper.across, "own") == {"20,9": "920"} and len(cells(stepper.across)) == 32
    stepper.threads.value = "block"
    shown = cells(stepper.across)
    assert {at: int(text) for at, (text, _) in shown.items()} == {
        f"{y} {x}": 100 * y + x for y in range(32) for x in range(32)
    }
    assert [shown[at][1] for at in ("0 0", "9 20", "31 31")] == ["", "own", "s5"]


@pytest.mark.parametrize(
    ("block", "last", "label"),
    [(40, (39, 0, 0), "39"), (100, (99, 0, 0), "96 +3"), ((3, 2, 2), (2, 1, 1), "1 2")],
)
def test_blocks_of_other_shapes(block, last, label):
    source = """__global__ void k(int* y) {
        int i = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
        y[i] = i;
    }"""
    stepper, total = stepper_of(source, (1, block), zeros(100)), int(np.prod(block))
    stepper.thread.choose(last)
    assert stepper.across.value.count("<td") == total % 32
    stepper.threads.value = "block"
    assert re.findall(r"<td[^>]*>(\d+)", stepper.across.value) == list(map(str, range(total)))
    assert marked(stepper.across, "own") == {label: str(total - 1)}


def test_structs_arrays_and_device_functions():
    source = """struct Pair { int a, b; };
    __device__ int total(Pair p) {
        int both = p.a + p.b;
        return both;
    }
    __global__ void k(int* y) {
        int held[2];
        held[1] = 3 * threadIdx.x;
        Pair mine = {held[1], 1};
        y[threadIdx.x] = total(mine);
    }"""
    stepper = stepper_of(source, (1, 2), zeros(2))
    stepper.thread.boxes[0].value, stepper.variable.value = 1, "mine.a"
    assert "mine.a does not exist on line 8" in words(stepper.across.value)
    go_to_line(stepper, 9)
    assert variables(stepper) == {"y": "&y[0]", "held": "{?, 3}", "mine": "{a = 3, b = 1}"}
    assert [text for text, _ in cells(stepper.across).values()] == ["0", "3"]
    assert stepper.memory.value == "" and stepper.shows_all.layout.display == "none"
    stepper.variable.value = "held[0]"
    assert len(marked(stepper.across, "unset")) == 2
    go_to_line(stepper, 3)
    assert "total, line 3" in stepper.line.value and variables(stepper)["both"] == "4"


def test_the_line_stays_in_view_in_a_long_source():
    body = "".join(f"    y[{k}] = {k};\n" for k in range(60))
    stepper = stepper_of(f"\n__global__ void k(int* y) {{\n{body}}}\n\n", (1, 1), zeros(60))
    for step in [*range(1, 61), 30, 29, 1]:
        stepper.step.value = step
        numbers = list(map(int, re.findall(r"<div><span>(\d+)", stepper.line.value)))
        assert current_line(stepper) == step + 2
        assert numbers == list(range(numbers[0], numbers[0] + MOST_LINES))
        assert numbers[0] >= 2 and numbers[-1] <= 63


def test_it_opens_at_a_finding_and_can_return_there(square, displayed):
    def twice(x):
        square[1, 4](x, x, 4)
        square[2, 4](x, x, 7)

    debugger = wb.debug(twice, np.ones(6, np.float32))
    stepper = Stepper(debugger)

    def place():
        boxes = stepper.launch, stepper.block.boxes[0], stepper.thread.boxes[0]
        return [box.value for box in boxes], current_line(stepper), "wb-stop" in stepper.line.value

    assert place() == ([1, 1, 2], 3, True)
    assert "The thread gets no further than this." in stepper.line.value
    stepper.show()
    widget, still = displayed
    assert "application/vnd.jupyter.widget-view+json" in widget
    assert debugger.findings[0].message in unescape(still["text/html"])
    assert stepper.line.value in still["text/html"] and still["text/plain"] == repr(debugger)
    stepper.launch.value = 0
    assert place() == ([0, 0, 2], 3, False)
    stepper.to_stop.click()
    assert place() == ([1, 1, 2], 3, True)


def test_a_users_text_stays_text(displayed):
    source = (
        '__global__ void k(int* y) {\n    y[0] = 1; /* <script>\n <b>x</b> */ y[1] = "<u>"[0];\n}'
    )
    debugger = wb.debug(wb.compile(source).k[1, 1], zeros(2))
    debugger.notes.append("<img src=x>")
    debugger.at(debugger.stop._replace(reason="<img src=y>"))._ipython_display_()
    html = displayed[1]["text/html"]
    assert not re.search("<script>|<b>x|<u>|<img", html)
    for text in ("/* <script>", "<b>x</b> */", '"<u>"', "<img src=x>", "<img src=y>"):
        assert text in words(html)


def test_what_cannot_be_stepped_says_why(displayed, capsys):
    source = "__device__ int* kept;\n__global__ void pointing(int* y) { kept = y; }"
    pointing, empty = wb.compile(source).pointing, wb.compile("__global__ void empty() {}").empty
    fine = wb.compile("__global__ void fine(int* y) { y[0] = 1; }").fine

    def three(y):
        pointing[1, 2](y)
        empty[1, 1]()
        fine[1, 1](y)

    stepper = Stepper(wb.debug(three, zeros(1)))
    stepper.show()
    assert all("cannot run pointing" in form for form in displayed[1].values())
    for launch, text in [(1, "runs no line"), (2, "y[0] = 1"), (0, "cannot run pointing")]:
        stepper.launch.value = launch
        for button in (stepper.forward, stepper.back, stepper.later_turn):
            button.click()
            assert text in stepper.line.value
    wb.debug(lambda: None)._ipython_display_()
    assert "No kernel was launched" in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore:cupyx.jit.rawkernel is experimental")
def test_a_kernel_in_python():
    jit = pytest.importorskip("cupyx.jit")

    @jit.rawkernel()
    def halve(y):
        i = jit.threadIdx.x
        y[i] = i // 2

    stepper = Stepper(wb.debug(wb.from_cupy(halve)[1, 8], zeros(8)))
    stepper.thread.boxes[0].value, stepper.step.value = 5, stepper.step.max
    assert ("", "wrote", "y[5] = 2") in facts(stepper, "accesses")
    assert re.search(r"wb-here.*y\[i\] = i // 2</span>", stepper.line.value)


def test_floats_are_shortened_and_integers_are_not():
    values = [0.46571, -0.046571, 1024.0, 1234567.0, -1.5e-20, float("nan"), 123456789, True]
    assert list(map(brief, values)) == ["0.466", "-0.047", "1024", "1.23e6", "-2e-20", "nan", "123456789", "true"]  # fmt: skip
    assert brief({"a": 0.12345, "b": [None, 2]}) == "{0.123, {?, 2}}"
