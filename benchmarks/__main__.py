"""`python -m benchmarks` prints the tables of docs/performance.md. A missed target fails it."""

import os
import platform
import tempfile
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from typing import Annotated

import torch
import typer

from workbench.toolkit.discovery import find_toolkit

ON_THE_CPU = (
    "simulator_speed",
    "native_speed",
    "small_work",
    "stepper_redraw",
    "exercise_checks",
    "class_sizes",
    "wrong_values",
    "timing_model",
)
ON_A_GPU = (
    "guard_cost",
    "edit_to_result",
    "host_code",
    "launch_overhead",
    "timing_accuracy",
    "library_ops",
    "reduction_sweep",
    "optimizers",
    "last_rungs",
    "tuning",
)


def heading(names: Sequence[str]) -> str:
    nvrtc = ".".join(map(str, find_toolkit().version))
    facts = [f"Python {platform.python_version()}", f"NVRTC {nvrtc}", f"torch {torch.__version__}"]
    if "simulator_speed" in names:
        facts += [f"{name} {version(name)}" for name in ("numpy", "numba")]
    if "native_speed" in names:
        facts.append(f"llvmlite {version('llvmlite')}")
    if set(names) & set(ON_A_GPU):
        facts.insert(0, torch.cuda.get_device_name())
        facts += [f"{name} {import_module(name).__version__}" for name in ("cupy", "triton")]
    return ", ".join(facts)


def main(
    names: Annotated[list[str] | None, typer.Argument(help="By default, all that can run.")] = None,
    quick: Annotated[bool, typer.Option(help="Leave out the slow compilers.")] = False,
) -> None:
    possible = [*ON_THE_CPU, *ON_A_GPU] if torch.cuda.is_available() else ON_THE_CPU
    if set(names or ()) - set(possible):
        raise typer.BadParameter(f"this machine can run {', '.join(possible)}")
    all_met = True
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(
            WORKBENCH_CACHE_DIR=folder, CUPY_CACHE_DIR=folder, WORKBENCH_PROGRESS_DIR=folder
        )
        print(f"{heading(names or possible)}\n")
        print("| work | workbench | peer | ratio | target |\n|---|---|---|---|---|")
        for name in names or possible:
            for comparison in import_module(f"benchmarks.{name}").comparisons(quick):
                print(comparison, flush=True)
                all_met &= comparison.is_met
    raise typer.Exit(0 if all_met else 1)


typer.run(main)
