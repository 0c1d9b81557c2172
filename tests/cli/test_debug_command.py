"""`workbench debug`."""

import shlex

import pytest
from support.paths import ROOT

from workbench.cli.commands import app

PROGRAM = ROOT / "tests/data/programs/stepped.cu"


@pytest.fixture
def debug(capfd):
    """Gives the status, and the output with each run of spaces as one. A program needs real files."""

    def run(words, file=PROGRAM):
        with pytest.raises(SystemExit) as ended:
            app(["debug", str(file), *shlex.split(words)])
        rows = "".join(capfd.readouterr()).splitlines()
        return ended.value.code, "\n".join(" ".join(row.split()) for row in rows) + "\n"

    return run


def test_with_no_bug_it_starts_at_the_first_thread_and_lists_the_launches(debug):
    status, text = debug("")
    assert status == 0
    assert text.startswith("p[1].x is 43\n\nThread 0 of block 0 in fill[2, 8] (launch 0), 2 steps:")
    assert "-> wrote x[0] = 0" in text
    assert "0: fill[2, 8], 1: blur[2, 8] and 2: move[1, (4, 2)]." in text


def test_it_opens_at_a_fault_and_another_thread_keeps_the_line(debug):
    status, text = debug("-- overrun")
    assert status == 1 and text.count("out-of-bounds error in move") == 1
    assert "> 4 29 | p[i + shift] = mine;\n| -> The thread gets no further than this." in text
    _, text = debug("--thread 1,1 --across mine.x -- overrun")
    assert "Thread (1, 1) of block 0 in move" in text and "after step 4, on line 29" in text
    assert "mine {x = 135, v = 2}" in text
    assert "0 1 2 3\n0 20 43 66 89\n1 112 135* 158 21\n" in text


def test_a_lines_turns_with_shared_memory(debug):
    _, text = debug("--launch 1 --block 1 --thread 2 --line 20 --across sum")
    assert "-> read taps[0] = 1, s[2] = 10\n| -> sum = 10\n> 8 20 |" in text
    assert "s[128]: 120 not set, 64 of 128 cells shown\n0 to 7: 8 9 10 100(r) 12 13 14 15\n8 to 15: ? ?" in text  # fmt: skip
    assert "0 to 7: 98 109 1010* 220 142 153 164 95" in text


def test_chosen_steps(debug):
    _, text = debug("--launch 1 --step 2-3 --shared")
    assert "step line\n2 16 | s[t] = x[i];" in text and "> 3 17 | __syncthreads();\n\n" in text
    assert "120 to 127: ?" in text
    _, text = debug("--launch 1 --across k")
    assert "k across the block" in text and "after step 9, on line 19" in text


def test_explain_sees_a_copy_between_launches(debug):
    status, text = debug("--explain y[10]")
    assert status == 0
    assert "y[10] is 1010. Thread 2 of block 1 wrote it in blur" in text
    assert "computed from:\nx[11]\ntaps[0] and taps[1]\n" in text
    assert "> 10 21 | y[i] = sum;" in text
    assert "visits is 16." in debug("--explain visits")[1]
    assert debug("--explain taps[1]")[1].endswith(
        "taps[1] is 10. No kernel wrote it: it is as the host, or a copy, left it.\n"
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--thread x", "--thread needs threadIdx.x"),
        ("--block=-1", "--block needs blockIdx.x"),
        ("--thread 8", "threads go from 0 to 7"),
        ("--launch 3", "launch must be from 0 to 2"),
        ("--step 0", "Steps are counted from 1"),
        ("--step 5-2", "--step needs a step's number"),
        ("--step 3", "has 2 steps, so there is no step 3"),
        ("--line 20", "has no step on line 20. Try line 9 or 10."),
        ("--line 9 --step 1", "Pick one of --step and --line"),
        ("--explain y[i]", "--explain needs a kernel's parameter and a number"),
        ("--explain y[16]", "y has 16 elements"),
        ("--explain y[1] --thread 1", "--explain finds the thread itself"),
        ("--launch 1 --across summ", "Did you mean sum?"),
        ("--launch 2 --across mine", "Pick one, as in `--across 'mine.x'`"),
        ("--exercise square --target A100", "An exercise decides how"),
        ("--exercise sqare", "square"),
    ],
)
def test_bad_values_are_explained(debug, words, message):
    status, text = debug(words)
    assert status == 2 and message in text


def test_programs_that_fail_in_other_ways(debug, tmp_path):
    file = tmp_path / "mine.cu"
    kernel = "__global__ void k() { int i = threadIdx.x + 7; }\n"
    for source, expected in [
        (kernel + "int main() { k<<<1, 1>>>(); return 3; }", ["exit status 3", "-> i = 7"]),
        ("int main() {}", ["No kernel was launched"]),
        (kernel, ["has no main()"]),
    ]:
        file.write_text(source)
        status, text = debug("", file)
        assert status == 1 and all(part in text for part in expected)


def test_an_answer(debug, tmp_path):
    file, solution = tmp_path / "answer.cu", (ROOT / "exercises/square/solution.cu").read_text()
    file.write_text(solution)
    status, text = debug("--exercise square", file)
    assert status == 0 and "Thread 0 of block 0 in square" in text
    file.write_text(solution.replace("i < n", "i <= n"))
    status, text = debug("--exercise square", file)
    assert status == 1 and "out-of-bounds" in text and "gets no further" in text
    file.write_text("not CUDA")
    status, text = debug("--exercise square", file)
    assert status == 1 and "1 | not CUDA" in text and "nothing to step" in text
