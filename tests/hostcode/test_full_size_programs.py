"""Programs at the sizes of textbooks run with no GPU and no option, and their bugs are found."""

import pytest
from support.programs import PROGRAMS, changed, printed_by, run_program

pytestmark = pytest.mark.slow
NAMES = sorted(path.stem for path in (PROGRAMS / "full_size").glob("*.cu"))


@pytest.mark.parametrize("name", NAMES)
def test_a_program_runs_unchanged(capsys, tmp_path, name):
    text, expected = printed_by(f"full_size/{name}")
    ran = run_program(capsys, tmp_path, text)
    assert (ran.error, ran.out) == (None, expected)
    assert "warning" not in ran.notes


COPY_B = "CHECK(cudaMemcpy(d_b, h_b, bytes, cudaMemcpyHostToDevice));"
# The program, the edits, the finding's kind, some text of its line, and some of its words.
BUGS = {
    "no guard, for the last thread": (
        "vector_add", {"100000000": "99999999", "if (i < n) ": ""},
        "out-of-bounds", "c[i] = a[i] + b[i]", "thread 255 of block 390624 reads",
    ),
    "one wild thread in the middle": (
        "scan", {"data[i] = value;": "data[i == 9000001 ? n : i] = value;"},
        "out-of-bounds", "9000001", "thread 65 of block 17578 writes data[16777216]",
    ),
    "one turn too many": (
        "one_thread", {"i < n;": "i <= n;"},
        "out-of-bounds", "y[i] += factor", "[16777216]",
    ),
    "no barrier": (
        "tree_sum", {"__syncthreads();  // Before the next level.": ""},
        "race", "partial[t] +=", "partial",
    ),
    "no copy": (
        "vector_add", {COPY_B: ""},
        "uninitialized", "c[i] = a[i] + b[i]", "reads b[0]",
    ),
    "misaligned": (
        "transpose", {"(in + i)": "(in + i + (blockIdx.x == 9000))"},
        "misaligned", "(const float4*)", "block 9000",
    ),
    "assert": (
        "histogram", {"blockDim.x == BINS": "blockIdx.x != 4000"},
        "assert", "assert(blockIdx", "block 4000",
    ),
}  # fmt: skip


@pytest.mark.parametrize("bug", BUGS)
def test_a_bug_is_found_on_its_line(capsys, tmp_path, bug):
    name, edits, kind, on_its_line, words = BUGS[bug]
    text, _ = printed_by(f"full_size/{name}")
    for old, new in edits.items():
        text = changed(text, old, new)
    error = run_program(capsys, tmp_path, text).error
    (line,) = (k for k, row in enumerate(text.splitlines(), 1) if on_its_line in row)
    assert {(found.kind, found.line) for found in error.findings} == {(kind, line)}, error
    assert words in str(error)


LOOP = """\
__global__ void k(int* x, int turn, int bad_turn) {
    x[threadIdx.x + (turn == bad_turn)] += turn;
    if (turn == 2900 && threadIdx.x == 0) printf("turn %d\\n", turn);
}
int main() {
    int *x, last;
    cudaMalloc(&x, 32 * sizeof(int));
    cudaMemset(x, 0, 32 * sizeof(int));
    for (int turn = 0; turn < 3000; turn++) k<<<1, 32>>>(x, turn, BAD_TURN);
    cudaMemcpy(&last, x + 31, sizeof last, cudaMemcpyDeviceToHost);
    printf("%d\\n", last);
}"""


def test_a_long_loop_of_launches_gets_each_one_s_numbers_and_prints(capsys, tmp_path):
    ran = run_program(capsys, tmp_path, LOOP.replace("BAD_TURN", "-1"))
    assert (ran.error, ran.out) == (None, f"turn 2900\n{sum(range(3000))}\n")


def test_a_bug_late_in_a_long_loop_of_launches_is_found(capsys, tmp_path):
    (finding,) = run_program(capsys, tmp_path, LOOP.replace("BAD_TURN", "2800")).error.findings
    assert (finding.kind, finding.line, finding.thread) == ("out-of-bounds", 2, (31, 0, 0))
