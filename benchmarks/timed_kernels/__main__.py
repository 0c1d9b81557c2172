"""`python -m benchmarks.timed_kernels` times every case on this GPU, as `wb.bench` would."""

import json
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path

import torch
import typer

from benchmarks.timed_kernels import FITTED, HELD_OUT, TILINGS, Case
from benchmarks.timed_kernels.judging import TEST_DATA
from workbench.backends.gpu.timing import time_on_gpu
from workbench.measure.trials import draw_case
from workbench.runtime.copies import copy_arrays
from workbench.runtime.launch_options import Mode
from workbench.runtime.overrides import Recorder, overriding
from workbench.toolkit.discovery import find_toolkit


def timed(case: Case, arguments: tuple[torch.Tensor, ...]) -> dict[str, float]:
    work = partial(case.function, *copy_arrays(arguments))
    with overriding(forced=Mode.RAW, recorder=Recorder()):
        work()  # The first launch compiles and loads the kernel.
        spread = time_on_gpu(work)
    seconds = {"median": spread.median, "low": spread.low, "high": spread.high}
    rounded = {name: float(f"{value:.4g}") for name, value in seconds.items()}
    return {"size": case.size, **rounded, "registers": case.function.kernel.registers}


def record(cases: Sequence[Case], path: Path) -> None:
    times = {}
    for (job, size, inputs), versions in groupby(cases, attrgetter("job", "size", "inputs")):
        print(job, flush=True)
        (arguments,) = draw_case(inputs, size, seed=0).draws
        times |= {case.name: timed(case, arguments) for case in versions}
    recording = {
        "card": torch.cuda.get_device_name(),
        "nvrtc": ".".join(map(str, find_toolkit().version)),
        "torch": torch.__version__,
        "times": times,
    }
    path.write_text(json.dumps(recording, indent=1) + "\n")


def main(folder: Path = TEST_DATA, prefix: str = "h100") -> None:
    """Writes PREFIX_times_fitted.json and PREFIX_times_held_out.json in FOLDER."""
    if not torch.cuda.is_available():
        raise SystemExit("Recording times needs a GPU.")
    if prefix.lower() not in (card := torch.cuda.get_device_name()).lower():
        raise SystemExit(f"This GPU is {card}. Give --prefix a word of that name.")
    record(FITTED, folder / f"{prefix}_times_fitted.json")
    record([*HELD_OUT, *TILINGS], folder / f"{prefix}_times_held_out.json")


if __name__ == "__main__":
    typer.run(main)
