"""Mistakes in host code that show only later, and correct programs that look like them."""

import re
from functools import partial

import pytest
from support.programs import changed, run_program

pytestmark = pytest.mark.slow


@pytest.fixture
def said(capsys, tmp_path, device):
    """All that is reported about a program, once it has been edited."""
    run = partial(run_program, capsys, tmp_path)

    def said(text, *edits):
        for old, new in zip(edits[::2], edits[1::2], strict=True):
            text = changed(text, old, new)
        ran = run(text, device)
        notes = [line for line in ran.notes.splitlines() if not line.startswith("Note:")]
        return "\n".join([*notes, str(ran.error or "")]).strip()

    return said


ROWS = """\
__global__ void negate(int* grid, int columns, int rows, size_t pitch) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
    if (x < columns && y < rows) ((int*)((char*)grid + y * pitch))[x] *= -1;
}
int main() {
    const int columns = 70, rows = 9, line = columns * sizeof(int);
    static int host[rows][columns]; int* d; size_t pitch;
    cudaMallocPitch(&d, &pitch, line, rows);
    cudaMemcpy2D(d, pitch, host, line, line, rows, cudaMemcpyHostToDevice);
    negate<<<dim3(columns / 32 + 1, rows), 32>>>(d, columns, rows, pitch);
    cudaMemcpy2D(host, line, d, pitch, line, rows, cudaMemcpyDeviceToHost);
}
"""
ELEMENT = "((int*)((char*)grid + y * pitch))[x]"
BY_WIDTH = (", size_t pitch)", ")", ELEMENT, "grid[y * columns + x]", "rows, pitch);", "rows);")
COPY_IN = "cudaMemcpy2D(d, pitch, host, line, line, rows, cudaMemcpyHostToDevice);"
FLAT_IN = (COPY_IN, "cudaMemcpy(d, host, sizeof host, cudaMemcpyHostToDevice);")
FLAT_OUT = ("cudaMemcpy2D(host, line, d, pitch, line, rows,", "cudaMemcpy(host, d, sizeof host,")
ZEROED = ("line, rows);", "line, rows); cudaMemset(d, 0, pitch * rows);")
LARGE = ("columns = 70, rows = 9", "columns = 300, rows = 250")
PITCH_MISTAKES = {
    "indexed by width": (BY_WIDTH, r"line 3: .*grid\[70\].*padding after row 0.*Pass the pitch"),
    "and zeroed first": ((*BY_WIDTH, *ZEROED), "line 10: warning: the kernel negate on line 10 ignores the pitch of d.*280 bytes are 512"),
    "and large": ((*BY_WIDTH, *ZEROED, *LARGE), "negate on line 10 ignores the pitch"),
    "and only written": ((*BY_WIDTH, "*= -1", "= 1", COPY_IN, ""), "line 11: error: the kernel negate on line 10 ignores"),
    "one column too many": (("x < columns", "x <= columns"), "padding after row 0.*column below 70"),
    "bytes as an index": ((ELEMENT, "grid[y * pitch + x]"), "pitch of 512 counts bytes"),
    "copied in flat": (FLAT_IN, "cudaMemcpy on line 9 ignores the pitch.*Use cudaMemcpy2D"),
    "copied out flat": ((*FLAT_OUT, *ZEROED), "cudaMemcpy on line 11 ignores the pitch"),
}  # fmt: skip


@pytest.mark.parametrize("name", PITCH_MISTAKES)
def test_a_mistake_with_a_pitch_is_named(said, name):
    edits, words = PITCH_MISTAKES[name]
    text = said(ROWS, *edits)
    assert re.search(words, text, re.DOTALL), text
    assert not re.search(r"fill it first|never written|\(i < n\)", text), text


RIGHT_PITCHES = {
    "in bytes": (),
    "in elements": (ELEMENT, "grid[y * pitch + x]", "rows, pitch);", "rows, pitch / 4);"),
    "ignored throughout": (*BY_WIDTH, *FLAT_IN, *FLAT_OUT),
    "ignored, with as many rows": (*BY_WIDTH, *FLAT_IN, *FLAT_OUT, "rows = 9", "rows = 128"),
    "fixed in the kernel": (*BY_WIDTH, "y * columns", "y * 128"),
    "only the first row": (*BY_WIDTH, "y < rows", "y < 1"),
    "padding and all": (*BY_WIDTH, *ZEROED, "dim3(columns / 32 + 1, rows), 32>>>(d, columns, rows)", "36, 32>>>(d, pitch / 4 * rows, 1)"),
}  # fmt: skip


@pytest.mark.parametrize("name", RIGHT_PITCHES)
def test_a_right_use_of_pitched_memory_is_left_alone(said, name):
    assert said(ROWS, *RIGHT_PITCHES[name]) == ""


def test_other_faults_in_pitched_memory_keep_their_own_advice(said):
    text = said(ROWS, " && y < rows", "", "+ 1, rows)", "+ 1, rows + 7)")
    assert "puts no upper limit on `y`" in text
    assert "counts bytes" not in text
    assert "fill it first" in said(ROWS, COPY_IN, "")


SIZES = """\
#define N 600
__global__ void halve(double* x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] /= 2;
}
int main() {
    static double host[N]; double* d;
    size_t bytes = N * sizeof(double);
    cudaMalloc(&d, bytes);
    cudaMemcpy(d, host, bytes, cudaMemcpyHostToDevice);
    halve<<<(N + 127) / 128, 128>>>(d, N);
    cudaMemcpy(host, d, bytes, cudaMemcpyDeviceToHost);
}
"""
NO_SIZEOF = ("N * sizeof(double)", "N")
SIZE_MISTAKES = {
    "no sizeof": (NO_SIZEOF, r"cudaMalloc on line 9 is for 600 bytes, and 600 elements of type double take 4,800.*`sizeof\(double\)`"),
    "large": ((*NO_SIZEOF, "600", "80000"), "cudaMalloc on line 9 is for 80,000 bytes"),
    "managed": ((*NO_SIZEOF, "cudaMalloc", "cudaMallocManaged"), "cudaMallocManaged on line 9 is for 600 bytes"),
    "a constant in the kernel": ((*NO_SIZEOF, "i < n", "i < N", "(d, N)", "(d, 0)"), "line 9 is for 600 bytes"),
    "a count from sizeof": (("N * sizeof(double)", "sizeof host / sizeof host[0]"), "line 9 is for 600 bytes"),
    "a product": ((*NO_SIZEOF, "int n)", "int n, int m)", "i < n", "i < n * m", "(N + 127) / 128, 128>>>(d, N)", "9, 128>>>(d, 20, 30)"), "line 9 is for 600 bytes"),
    "another type": (("sizeof(double)", "sizeof(float)"), r"`sizeof\(double\)` there, not `sizeof\(float\)`"),
    "bytes as the count": (("(d, N)", "(d, bytes)"), "`n` is 4,800, which is that array's size in bytes"),
    "copy in": (("host, bytes", "host, N"), "line 10: warning: the cudaMemcpy on line 10 is for 600 bytes"),
    "copy out": (("d, bytes, cuda", "d, N, cuda"), "line 12: warning: the cudaMemcpy on line 12 is for 600 bytes"),
    "fill": (("cudaMemcpy(d, host, bytes, cudaMemcpyHostToDevice)", "cudaMemset(d, 0, N)"), "cudaMemset on line 10 is for 600 bytes"),
}  # fmt: skip


@pytest.mark.parametrize("name", SIZE_MISTAKES)
def test_a_size_that_is_not_in_bytes_is_named(said, name):
    edits, words = SIZE_MISTAKES[name]
    text = said(SIZES, *edits)
    assert re.search(words, text), text
    assert not re.search("missing\\?|fill it first", text), text


@pytest.mark.parametrize("size", ["N * sizeof(double)", "8 * N", "4800", "sizeof host"])
def test_a_missing_guard_is_not_blamed_on_the_size(said, size):
    assert "`if (i < n)` missing?" in said(SIZES, "if (i < n) ", "", "N * sizeof(double)", size)


def test_a_size_that_a_helper_is_given_is_not_blamed_for_a_coincidence(said):
    helper = "void get(double** to, size_t size) { cudaMalloc(to, size); }\nint main"
    edits = "int main", helper, "cudaMalloc(&d, bytes)", "get(&d, bytes)", "if (i < n) ", ""
    assert "missing?" in said(SIZES, *edits, "(N + 127) / 128, 128>>>(d, N)", "38, 128>>>(d, 0)")


@pytest.mark.parametrize("part", ["bytes / 8", "75 * 8", "N / 8 * sizeof(double)"])
def test_a_copy_of_a_part_is_left_alone(said, part):
    assert said(SIZES, "d, bytes, cuda", f"d, {part}, cuda") == ""


LISTS = """\
struct List { int length; int* items; };
__global__ void clear(List* lists, int which) { lists[which].items[threadIdx.x] = 0; }
int main() {
    int own[4]; List host[2], *d;
    for (List& one : host) cudaMalloc(&one.items, sizeof own);
    cudaMalloc(&d, sizeof host);
    cudaMemcpy(d, host, sizeof host, cudaMemcpyHostToDevice);
    clear<<<1, 4>>>(d, 1);
}
"""
ON_THE_HOST = ("cudaMalloc(&d,", "host[1].items = own; cudaMalloc(&d,")
POINTER_MISTAKES = {
    "copied": (ON_THE_HOST, r"`lists\[1\].items` is a host pointer: the cudaMemcpy on line 7 copied the pointer"),
    "alone": (("host[2]", "host[1]", "(d, 1)", "(d, 0)", "cudaMalloc(&d,", "host[0].items = new int[4]; cudaMalloc(&d,"), "`lists->items` is a host pointer"),
    "managed": (("cudaMalloc(&d,", "cudaMallocManaged(&d,", "clear<<<", "d[1].items = own; clear<<<"), r"`lists\[1\].items` is a host pointer\. "),
    "freed": (("clear<<<", "cudaFree(host[1].items); clear<<<"), r"`lists\[1\].items` points to .*freed on line 8"),
    "in a variable": ((*ON_THE_HOST, "__global__ void clear(List* lists,", "__device__ List lists[2]; __global__ void clear(List*,", "cudaMemcpy(d, host, sizeof host,", "cudaMemcpyToSymbol(lists, host, sizeof host, 0,"), r"`lists\[1\].items` is a host pointer"),
}  # fmt: skip


@pytest.mark.parametrize("name", POINTER_MISTAKES)
def test_a_bad_pointer_in_device_memory_is_named(said, name):
    edits, words = POINTER_MISTAKES[name]
    text = said(LISTS, *edits)
    assert re.search(f"line 2: .*{words}", text), text
    assert "index far too large" not in text


def test_a_host_pointer_that_is_not_used_is_not_blamed(said):
    assert said(LISTS, *ON_THE_HOST, "(d, 1)", "(d, 0)") == ""
    wild = "items[threadIdx.x]", "items[threadIdx.x + (1L << 50)]"
    text = said(LISTS, *ON_THE_HOST, "(d, 1)", "(d, 0)", *wild)
    assert "index far too large" in text


def filling(element, value, size="64", launch="use<<<1, 1>>>(x);"):
    return f"""#define START 5
        __global__ void use({element}* x) {{ x[0] = x[1]; }}
        int main() {{ {element}* x; cudaMalloc(&x, 64);
            cudaMemset(x, {value}, {size});
            {launch} }}"""


WRONG_FILLS = [
    (filling("int", "1"), "each int becomes 16,843,009, and not 1"),
    (filling("int", "START"), "each int becomes 84,215,045, and not 5"),
    (filling("short", "-2"), "each short becomes -258, and not -2"),
    (filling("float", "1", "16 * sizeof(float)", ""), "each float becomes 2.37e-38, and not 1"),
    (filling("float", "0.5f"), "each float becomes 0, and not 0.5f"),
    (filling("double", "-1.0"), "each double becomes nan, and not -1.0"),
    (filling("int", "1000"), "of 1000 it keeps only 232"),
]


@pytest.mark.parametrize(("text", "words"), WRONG_FILLS, ids=range(len(WRONG_FILLS)))
def test_a_fill_with_an_elements_value_gets_a_warning(said, text, words):
    assert f"line 4: warning: cudaMemset sets single bytes, so {words}" in said(text)


def test_a_fill_that_is_meant_for_bytes_is_left_alone(said):
    values = ["0", "0.0f", "-1", "255", "0x3f", "63", "127", "0x7f7f7f7f", "0xCD", "0x01", "'a'"]
    fills = "\n".join(f"cudaMemset(x, {value}, 16 * sizeof(int));" for value in values)
    assert said(filling("int", "0", launch=f"\n{fills}")) == ""
    assert "single bytes" not in said(filling("int", "1", "1"))
    assert said(filling("unsigned char", "7")) == ""
    assert said(filling("bool", "1", "64 * sizeof(bool)")) == ""


def test_bytes_that_a_kernel_loads_four_at_a_time_are_still_bytes(said):
    text = filling("int", "1", "16 * sizeof(int)", "use<<<1, 1>>>((int*)x);")
    assert said(text, "{ int* x;", "{ unsigned char* x;") == ""


IN_PLACE = """\
__global__ void shift(const int* in, int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i + 2] + 1;
}
int main() {
    int* d;
    cudaMalloc(&d, 80 * sizeof(int));
    cudaMemset(d, 0, 80 * sizeof(int));
    for (int k = 0; k < 3; k++) shift<<<2, 32>>>(d, d);
    cudaDeviceSynchronize();
    cudaFree(d);
}"""


def test_one_allocation_for_two_arguments(said):
    text = said(IN_PLACE)
    assert re.search(r"writes out\[32\], which thread 30 of block 0 reads as in\[32\]", text)
    assert "`in` and `out` are the same memory" in text
    text = said(IN_PLACE, "(d, d)", "(d, d + 1)")
    assert re.search(r"writes out\[32\], which thread 31 of block 0 reads as in\[33\]", text)
    assert "`in` and `out` overlap in memory" in text


def test_a_programs_mark_counts_and_is_not_cached(said, capsys, tmp_path):
    assert "race error" in said(IN_PLACE)
    ran = run_program(capsys, tmp_path, changed(IN_PLACE, "+ 1;", "+ 1; // intended race"))
    assert ran.error is None
    assert ran.notes.strip() == "Note: shift has a race on out that is marked as intended (line 3)."
    assert "race error" in said(IN_PLACE)
