"""`wb.load_inline` beside torch's, and a whole program beside nvcc."""

import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import torch
from torch.utils import cpp_extension

import workbench as wb
from benchmarks.common import FOLDER, Comparison, number_printed_by, seconds_per_call, square_source
from benchmarks.edit_to_result import SIZE, seconds, with_workbench

DECLARED = "torch::Tensor run(torch::Tensor x);"


class Extension:
    """Called with an edit, it builds in the same folder as before and gives the answer."""

    def __init__(self, load_inline: Callable[..., Any], folder: str) -> None:
        self._load = partial(load_inline, functions=["run"], build_directory=folder)

    def __call__(self, edit: int) -> float:
        self.module = self._load("square", DECLARED, square_source(edit, "square_extension.cu"))
        return self.module.run(torch.zeros(SIZE, device="cuda"))[0].item()


def by_nvcc(text: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.cu").write_text(text)
        subprocess.run(["nvcc", "-arch=native", "main.cu", "-o", "main"], cwd=folder, check=True)
        return float(subprocess.check_output([Path(folder, "main")]))


def programs() -> Iterator[Comparison]:
    def edited(run: Callable[[str], float]) -> float:
        return seconds(lambda edit: run(square_source(edit, "square_main.cu")))

    peer, theirs = "nvcc", median(edited(by_nvcc) for _ in range(3))
    yield Comparison(
        "a program, with nothing in the cache", edited(number_printed_by), peer, theirs
    )
    ours = median(edited(number_printed_by) for _ in range(5))
    yield Comparison("a program, after an edit inside its kernel", ours, peer, theirs)
    text = "".join((FOLDER / name).read_text() for name in ("matmul.cu", "matmul_main.cu"))
    for side in (256, 2048):
        sized = text.replace("SIDE", str(side))
        yield Comparison(
            f"events around a matmul of {side}", number_printed_by(sized), peer, by_nvcc(sized)
        )


def extensions() -> Iterator[Comparison]:
    peer = "torch's"
    with tempfile.TemporaryDirectory() as folder:
        ours, torchs = (
            Extension(wb.load_inline, folder),
            Extension(cpp_extension.load_inline, folder),
        )
        yield Comparison(
            "`load_inline`, first build", seconds(ours), peer, seconds(torchs), (0, 0.6)
        )
        edit = median(seconds(ours) for _ in range(9))
        yield Comparison(
            "`load_inline`, an edit inside the kernel", edit, peer, seconds(torchs), (0, 0.01)
        )
    x = torch.zeros(SIZE, device="cuda")
    with wb.options(raw=True):
        calls = seconds_per_call(partial(ours.module.run, x), partial(torchs.module.run, x))
    yield Comparison("a call of the wrapper, raw", calls[0], peer, calls[1], (0, 3))


def comparisons(quick: bool) -> Iterator[Comparison]:
    seconds(with_workbench)  # Loads the tools.
    yield from programs()
    if not quick:
        yield from extensions()
