"""Small work with no GPU, beside the same work in earlier versions that did less.

The two run in processes of their own and take turns on one core, since a shared machine's speed
drifts by more than they differ.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from statistics import median

from benchmarks.common import FOLDER, Comparison

# These are taken from git: the last commit with no native backend, and the last in which a check
# tried neither hard inputs nor a second order of atomics.
INTERPRETER_ONLY, ONE_ORDER = "c1de9b0", "64cac00"
# Two sides that do the same work differ by this much.
NO_SLOWER = (0, 1.03)
HALF_AS_LONG_AGAIN = (0, 1.5)
SERVER = """
import os, runpy, sys, time, torch, workbench as wb
from benchmarks.exercise_checks import seconds_to_check
from workbench.grading.catalogue import find_exercise
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
add = wb.compile(open(sys.argv[1]).read()).add

def launch(n):
    a, b, c = torch.rand(3, n).unbind()
    started = time.perf_counter()
    add[8, 256](a, b, c, n)
    return time.perf_counter() - started

def check(name):
    return seconds_to_check(find_exercise(name, ""))

passing = runpy.run_path(sys.argv[2])["seconds_to_pass"]

for line in sys.stdin:
    print(eval(line), flush=True)
"""
CHECKED = ("square", "block_sum", "matmul_registers")
PASSING = (
    "an elementwise op",
    "a softmax",
    "a matmul",
    "a histogram by atomics",
    "a compaction by atomics",
)


def in_turns(servers: list[subprocess.Popen[str]], calls: Iterable[str]) -> list[float]:
    """Each server's median, after one call that warms it up."""

    def seconds(server: subprocess.Popen[str], call: str) -> float:
        assert server.stdin and server.stdout
        print(call, file=server.stdin, flush=True)
        return float(server.stdout.readline())

    rows = [[seconds(server, call) for server in servers] for call in calls][1:]
    return [median(column) for column in zip(*rows, strict=True)]


@contextmanager
def servers_of(commit: str) -> Iterator[list[subprocess.Popen[str]]]:
    """This version's, and that commit's."""
    with tempfile.TemporaryDirectory() as baseline, ExitStack() as stack:
        archive = subprocess.check_output(["git", "archive", commit], cwd=FOLDER.parent)
        subprocess.run(["tar", "-x", "-C", baseline], input=archive, check=True)
        files = (str(FOLDER / name) for name in ("textbook.cu", "passing_checks.py"))
        command = [sys.executable, "-c", SERVER, *files]
        pipe, environment = subprocess.PIPE, os.environ | {"OMP_NUM_THREADS": "1"}
        yield [
            stack.enter_context(
                subprocess.Popen(
                    command, stdin=pipe, stdout=pipe, text=True, cwd=root, env=environment
                )
            )
            for root in (FOLDER.parent, baseline)
        ]


def comparisons(quick: bool) -> Iterator[Comparison]:
    exercises = {f"checking `{name}`": [f"check({name!r})"] * 16 for name in CHECKED}
    launches = {
        "a small launch, of a new size": [f"launch({n})" for n in range(1000, 2000)],
        "a small launch, repeated": ["launch(1024)"] * 1000,
    }
    checks = {f"`wb.check` of {name}": [f"passing({name!r})"] * 16 for name in PASSING}
    one_size = {"the first of them, at n = 33 alone": [f"passing({PASSING[0]!r}, [33])"] * 64}
    for commit, works, target in (
        (INTERPRETER_ONLY, launches | exercises, NO_SLOWER),
        (ONE_ORDER, checks, HALF_AS_LONG_AGAIN),
        (ONE_ORDER, one_size, None),
    ):
        with servers_of(commit) as servers:
            for work, calls in works.items():
                ours, theirs = in_turns(servers, calls)
                yield Comparison(work, ours, f"commit {commit}", theirs, target)
