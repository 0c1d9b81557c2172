"""`report.show`: the marks in the picture are the kernel's accesses."""

import pytest
import torch
from matplotlib import pyplot

import workbench as wb

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def marks(axes):
    """For each kind of mark, its pairs of element and thread."""
    lines = (line for line in axes.lines if not line.get_label().startswith("_"))
    return {line.get_label(): sorted(map(tuple, line.get_xydata().tolist())) for line in lines}


def test_threads_shows_reads_writes_faults_and_idle_threads():
    kernel = wb.compile("""__global__ void k(const float* x, float* y, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) y[n - 1 - i] = x[2 * i]; }""").k
    figure = wb.inspect(kernel[2, 4], torch.ones(7), torch.ones(5), 5).show("threads")
    x, y = figure.axes
    assert marks(x) == {"reads": [(2 * i, i) for i in range(4)], "bad access": [(8, 4)]}
    assert marks(y) == {"writes": [(1, 3), (2, 2), (3, 1), (4, 0)]}
    assert "4 at work, 3 idle, 1 stopped by a bad access" in figure.get_suptitle()
    figure.canvas.draw()


def test_a_large_launch_shows_its_first_and_last_blocks(square):
    n = 300_000
    x = torch.ones(n)
    figure = wb.inspect(square[wb.blocks(n, 256), 256], x, x.clone(), n).show("threads")
    first, _, last, _ = figure.axes
    assert marks(first)["reads"] == [(i, i) for i in range(512)]
    assert marks(last)["reads"] == [(i, i) for i in range(1170 * 256, n)]


def test_the_launch_with_an_error_is_the_one_shown(square):
    def both(x):
        square[1, 2](x, x, 2)
        square[1, 8](x, x, 8)

    report = wb.inspect(both, torch.ones(4))
    assert report.show("threads").get_suptitle().startswith("square[1, 8]")
    assert report.show("threads", launch=0).get_suptitle().startswith("square[1, 2]")
    with pytest.raises(wb.WorkbenchError, match="launch must be from 0 to 1"):
        report.show("threads", launch=2)
    with pytest.raises(wb.WorkbenchError, match="can draw 'threads'"):
        report.show("thread")
    with pytest.raises(wb.WorkbenchError, match="nothing to draw"):
        wb.inspect(torch.square, torch.ones(4)).show("threads")


TREE = """__global__ void tree(const float* x, float* y) {
    __shared__ float s[8];
    int t = threadIdx.x;
    s[t] = x[t];
    for (int h = 4; h; h /= 2) {
        __syncthreads();
        if (t < h) s[t] += s[t + h];
    }
    if (t == 0) *y = s[0];
}"""
TILE = """#define SIDE 32
constexpr int WIDTH = SIDE + PAD;
__global__ void turn(const float* x, float* y) {
    __shared__ float unused[2], tile[SIDE][WIDTH];
    tile[threadIdx.y][threadIdx.x] = x[threadIdx.y * 32 + threadIdx.x];
    __syncthreads();
    y[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}"""


def tree_report(source=TREE):
    return wb.inspect(wb.compile(source).tree[1, 8], torch.arange(1.0, 9), torch.zeros(1))


def tile_report(pad):
    kernel = wb.compile(TILE, defines={"PAD": pad}).turn
    return wb.inspect(kernel[1, (32, 32)], torch.rand(32, 32), torch.rand(32, 32))


def report_of(body, threads=32):
    source = f"__global__ void k(float* x, float* y) {{ int t = threadIdx.x;\n{body}\n}}"
    return wb.inspect(wb.compile(source).k[1, threads], torch.ones(4096), torch.ones(4096))


def words(figure):
    return " ".join(figure.get_suptitle().split())


def titles(figure):
    return [axes.get_title("left") or axes.get_title() for axes in figure.axes]


def test_a_matrix_shows_its_threads_and_those_that_overrun():
    kernel = wb.compile("""__global__ void k(float* y, int cols) {
        if (threadIdx.x < cols) y[threadIdx.y * cols + threadIdx.x] = 1; }""").k
    figure = wb.inspect(kernel[1, (4, 3)], torch.ones(2, 3), 3).show("threads")
    threads, y = figure.axes
    assert {text.get_position(): text.get_text() for text in y.texts} == {
        (x, row): f"{x},{row}" for x in range(3) for row in range(2)
    }
    assert marks(y)["bad"] == marks(threads)["bad"] == [(0, 2), (1, 2), (2, 2)]
    assert "6 at work, 3 idle, 3 stopped" in words(figure)


@pytest.mark.parametrize("read", ["x[t]", "x[t + 1]", "x[3 * t]", "x[0]", "((float4*)x)[t].x", "((char*)x)[5 * t]"])  # fmt: skip
def test_sectors_agree_with_the_counters(read):
    report = report_of(f"y[t] = {read};")
    counters, (title,) = report.counters, titles(report.show("sectors", array="x"))
    assert title.startswith(f"line 2 reads x: {counters.global_load_sectors} sector")
    assert f"{counters.global_load_efficiency:.0%} used" in title


@pytest.mark.parametrize(("ctype", "stride"), [("float", 1), ("float", 2), ("float", 0), ("float", 32), ("double", 1), ("double", 2), ("char", 8)])  # fmt: skip
def test_banks_agree_with_the_counters(ctype, stride):
    report = report_of(f"__shared__ volatile {ctype} s[1024]; s[t * {stride}] = x[0];")
    (title,) = titles(report.show("banks"))
    assert f", {report.counters.shared_bank_conflicts} conflict" in title


def test_a_race_shows_its_two_accesses():
    assert "A race on y[0]" in words(report_of("y[0] = t;").show("threads"))


def test_a_tile_is_drawn_in_its_declared_shape():
    first, second = tile_report(1).show("shared").axes
    assert first.images[0].get_array().shape[:2] == (32, 33)
    assert second.lines[0].get_xydata().tolist() == [[0, row] for row in range(32)]


def test_lanes_agree_with_the_counters():
    report = report_of("if (t % 4 == 0)\n  y[t] = sinf(x[t]);")
    figure, counters = report.show("lanes"), report.counters
    assert f"{counters.instructions} instructions have {counters.active_lanes_per_instruction:.3g}" in words(figure)  # fmt: skip
    is_active = (figure.axes[0].images[0].get_array() != 1).any(axis=2)
    assert {tuple(column.nonzero()[0]) for column in is_active.T} >= {
        tuple(range(32)),
        tuple(range(0, 32, 4)),
    }


def test_the_source_has_its_counters_and_stays_text():
    table = report_of("y[t] = x[32 * t];  // <script>").show("source")
    assert "▲ 32 (12%)" in repr(table)
    assert "Look at line 2" in repr(table)
    assert "// &lt;script&gt;" in table._repr_html_()


def test_two_kernels_side_by_side():
    both = wb.compare({"<i>plain": tile_report(0), "padded": tile_report(1)}, "banks")
    assert '"<i>plain". It saves most on shared memory: 0 bank conflicts against 992' in repr(both)
    assert (both._repr_html_().count("<img"), "<i>" in both._repr_html_()) == (2, False)
    with pytest.raises(wb.WorkbenchError, match="a dict of reports"):
        wb.compare([tile_report(0)])


@pytest.mark.parametrize("shape", [(), (1,), (100,), (20, 5), (2, 3, 4), (3_000_000,), (2000, 900)], ids=str)  # fmt: skip
def test_a_lone_wrong_element_is_in_sight(shape):
    def mine(x):
        y = x.clone()
        y.view(-1)[-1] += 1
        return y

    figure = wb.check(mine, torch.clone, lambda n: (torch.rand(shape),), sizes=[2]).show()
    pixels = figure.axes[0].images[0].get_array().reshape(-1, 4)
    assert len(pixels) <= 80_000
    assert (pixels[:, 2] == 0).nonzero()[0].tolist() == [len(pixels) - 1]
    assert figure.forms()


def test_a_check_with_no_wrong_values_says_so():
    assert "The check passed" in repr(wb.check(torch.neg, torch.neg, torch.rand, sizes=[2]).show())


def test_a_roofline():
    def timings(**more):
        return wb.bench({"add": lambda x: x + 1}, torch.rand, sizes=[1 << 10, 1 << 20], **more)

    figure = timings(flops=lambda n: n).roofline()
    name = "add (ideal)" if wb.device.type == "cpu" else "add"
    assert marks(figure.axes[0])[f"{name}, n = 1,048,576"][0][0] == 1 / 8
    assert "set by memory" in words(figure)
    assert ("ESTIMATE" in words(figure)) == (wb.device.type == "cpu")
    with pytest.raises(wb.WorkbenchError, match="flops="):
        timings().roofline()


AWKWARD = {
    "empty": "",
    "wild": "y[t * 100000000ll] = x[-t];",
    "stuck": "if (t < 16) __syncthreads(); else { y[t] = 1; __syncthreads(); }",
    "unset": "__shared__ int s[4][4]; y[t] = s[t % 4][0];",
    "structs": "__shared__ float2 s[64]; __shared__ bool f; if (!t) f = 1; s[t] = {x[t], 1}; __syncthreads(); y[t] = s[63 - t].x * f;",
    "atomics": "__shared__ unsigned s[3]; if (t < 3) s[t] = 0; __syncthreads(); atomicAdd(s + t % 3, 1); __syncwarp(); atomicAdd(y, 1);",
    "long": "__shared__ double s[5000]; for (int k = 0; k < 100; ++k) { s[k * 49 + t % 49] = k; __syncthreads(); } y[t] = s[0];",
}  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize("body", AWKWARD.values(), ids=AWKWARD)
@pytest.mark.parametrize("launch", [(1, 33), ((40, 30), (8, 8))], ids=str)
def test_every_picture_of_any_kernel_is_small_and_has_a_legend(body, launch):
    index = "int t = threadIdx.y * blockDim.x + threadIdx.x;"
    kernel = wb.compile(f"__global__ void k(float* x, float* y) {{ {index}\n{body} }}").k
    report = wb.inspect(kernel[launch], torch.ones(8, 8), torch.ones(8, 8))
    for name in ("threads", "sectors", "banks", "shared", "lanes", "source"):
        picture = report.show(name)
        forms = picture.forms()
        assert len(forms["text/html"]) < 200_000
        assert "http" not in forms["text/html"].partition("base64")[0]
        assert "\n" in forms["text/plain"]
        assert "image/png" not in forms or picture.legends


@pytest.mark.parametrize(
    ("picture", "options", "message"),
    [
        ("lanes", {"warp": 1}, "warp must be from 0 to 0"),
        ("shared", {"block": (0, 1)}, "block's y must be from 0 to 0"),
        ("banks", {"array": "z"}, "'x', 's' or 'y'"),
        ("source", {"line": 2}, "takes launch, not line"),
    ],
)
def test_an_option_that_cannot_be_met(picture, options, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        tree_report().show(picture, **options)


def test_explorers_follow_their_controls():
    index = wb.explore("index")
    index.controls["chosen"].value = 23
    assert "2 * 8 + 7 = 23, so the guard" in " ".join(repr(index).split())
    index.controls["n"].value = 3
    assert "0 * 8 + 7 = 7" in repr(index)
    stride = wb.explore("stride")
    stride.controls["stride"].value = 32
    assert "moves 1,024 bytes" in " ".join(repr(stride).split())
    stride.controls["memory"].value = "shared"
    assert "32 passes" in repr(stride)
    barriers = wb.explore("barriers", tree_report())
    before, barriers.controls["thread"].value = barriers.picture.value, 1
    assert "thread 1 reads s[1] and s[5], and writes s[1]" in repr(barriers)
    assert barriers.picture.value != before
    assert "thread 0 reads tile[0][0]" in repr(wb.explore("barriers", tile_report(1)))
    assert "no shared memory" in repr(wb.explore("barriers", report_of("")))
    occupancy = wb.explore("occupancy")
    occupancy.controls["registers"].value = 128
    assert "2 blocks of 256, limited by registers" in repr(occupancy)
    assert pyplot.get_fignums() == []
    with pytest.raises(wb.WorkbenchError, match=r"Write wb.explore\('barriers', wb.inspect"):
        wb.explore("barriers")
