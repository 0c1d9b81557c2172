"""`workbench doctor`: checks the installation, and gives the command that fixes each problem."""

import os
import platform
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from workbench.backends.gpu import driver
from workbench.backends.gpu.support import lack_of_code
from workbench.core.cache import BUILD_CACHE, FOLDER_VARIABLE
from workbench.core.errors import SetupError, WorkbenchError
from workbench.core.version import __version__
from workbench.hostcode.building.toolchain import COMPILER_FIX, find_compiler
from workbench.runtime.launch_options import Mode
from workbench.toolkit import discovery

Status = Literal["ok", "absent", "problem"]

_PROBE = Path(__file__).with_name("probe.cu")
# The newest torch whose ordinary wheel is for CUDA 12.
_TORCH_FOR_CUDA_12 = "torch==2.10.0"
_DRIVER_FOR_UBUNTU = "on Ubuntu: sudo ubuntu-drivers install"


@dataclass(frozen=True)
class Item:
    """Something `absent` is optional. A `problem` keeps kernels from compiling or running."""

    status: Status
    subject: str
    found: str
    fix: str = ""

    def __str__(self) -> str:
        line = f"{self.status:<8} {self.subject:<13} {self.found}"
        return f"{line}\n{'':<22} -> {self.fix}" if self.fix else line


def examine() -> Iterator[Item]:
    yield Item("ok", "workbench", f"{__version__}, on Python {platform.python_version()}")
    if find_spec("torch") is None:
        yield Item("problem", "torch", "not installed", "pip install torch")
        return
    yield from _gpu()
    try:
        found = discovery.find_toolkit()
    except SetupError:
        yield Item("problem", "NVRTC", "could not be loaded", discovery.nvrtc_fix())
        found = None
    if found:
        yield from _compiler(found)
    yield from _extras()
    if found:
        with_headers = found.runtime_headers is not None
        yield _run_kernel("cpu", Mode.GUARDED, with_headers, "in the simulator")
        yield _run_kernel("cpu", Mode.RAW, with_headers, "as native code, for large launches")
        if driver.gpu_count():
            yield _run_kernel("cuda", Mode.GUARDED, with_headers, "on the GPU")


def _gpu() -> Iterator[Item]:
    import torch

    built_for = f"for CUDA {torch.version.cuda}" if torch.version.cuda else "for the CPU only"
    yield Item("ok", "torch", f"{torch.__version__}, built {built_for}")
    supported = driver.driver_version()
    if supported is None:
        # WSL uses the driver of Windows, and a Linux driver would hide it.
        is_wsl = "microsoft" in platform.release().lower()
        how = "install its driver in Windows, not in WSL" if is_wsl else _DRIVER_FOR_UBUNTU
        fix = f"only if this machine has an NVIDIA GPU; {how}"
        yield Item("absent", "driver", "no NVIDIA driver", fix)
    else:
        yield Item("ok", "driver", f"runs CUDA up to {supported[0]}.{supported[1]}")
    cards = [driver.card_of(gpu) for gpu in range(driver.gpus_seen())]
    usable = [number for number, card in enumerate(cards) if not lack_of_code(card)]
    for card in cards:
        if lack := lack_of_code(card):
            yield Item("absent", "GPU", lack.reason, lack.fix)
        else:
            yield Item(
                "ok", "GPU", f"{card.name}, sm_{card.capability}, {card.multiprocessors} SMs"
            )
    if driver.gpu_count():
        return
    fix = ""
    if supported and int((torch.version.cuda or "99").partition(".")[0]) > supported[0]:
        wanted = _TORCH_FOR_CUDA_12 if supported[0] == 12 else "torch"
        fix = f"this torch cannot use the driver: pip install --force-reinstall {wanted}"
    elif usable:
        fix = f"to use another GPU: export CUDA_VISIBLE_DEVICES={usable[0]}"
    elif supported and not cards and "CUDA_VISIBLE_DEVICES" in os.environ:
        fix = "unset CUDA_VISIBLE_DEVICES"
    yield Item("absent", "GPU", "none in use, so kernels run in the simulator", fix)


def _compiler(found: discovery.Toolkit) -> Iterator[Item]:
    major, minor = found.version
    supported = driver.driver_version()
    if driver.gpu_count() and supported and major > supported[0]:
        fix = discovery.nvrtc_fix(supported[0])
        yield Item("problem", "NVRTC", f"{major}.{minor}, newer than the driver", fix)
    else:
        yield Item("ok", "NVRTC", f"{major}.{minor}, {found.library}")
    for subject, folder in (
        ("CUDA headers", found.runtime_headers),
        ("crt headers", found.crt_headers),
        ("CUB headers", found.cccl_headers),
    ):
        if folder:
            yield Item("ok", subject, str(folder))
        else:
            # Only tensor cores' mma.h needs crt.
            status: Status = "absent" if subject == "crt headers" else "problem"
            yield Item(status, subject, f"none for CUDA {major}", found.header_fix)


def _extras() -> Iterator[Item]:
    nvdisasm = discovery.find_disassembler()
    lab = find_spec("jupyterlab") and "installed"
    for subject, found, consequence, fix in (
        ("C++ compiler", find_compiler(), "kernels run, but no host code does", COMPILER_FIX),
        ("disassembler", nvdisasm, "no kernel.sass", discovery.DISASSEMBLER_FIX),
        ("JupyterLab", lab, "no `workbench lab`", "pip install jupyterlab"),
    ):
        if found:
            yield Item("ok", subject, str(found))
        else:
            yield Item("absent", subject, f"not found; {consequence}", fix)
    folder = BUILD_CACHE.folder
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if nearest.is_dir() and os.access(nearest, os.W_OK):
        yield Item("ok", "cache", str(folder))
    else:
        yield Item(
            "absent", "cache", f"cannot write to {folder}", f"export {FOLDER_VARIABLE}=FOLDER"
        )


def _run_kernel(device: str, mode: Mode, with_headers: bool, place: str) -> Item:
    import torch

    from workbench.frontends.cuda.module import compile
    from workbench.runtime.overrides import Recorder, overriding

    try:
        x = torch.arange(1000.0, device=device)
        y = torch.zeros_like(x)
        recorder = Recorder()
        with overriding(forced=mode, recorder=recorder):
            compile(_PROBE, defines={"WITH_HEADERS": int(with_headers)}).probe[4, 256](x, y, 1000)
        if notes := recorder.launches[0].notes:
            fix = discovery.nvrtc_fix(discovery.find_toolkit().version[0])
            return Item("problem", "guard", notes[0], fix)
        if mode is Mode.RAW and recorder.launches[0].effort.steps:
            return Item("absent", "kernel", "has no native code here, so large launches are slow")
        if torch.equal(y, x * x):
            return Item("ok", "kernel", f"compiled, and gave the right answer {place}")
        return Item("problem", "kernel", f"gave a wrong answer {place}")
    except (WorkbenchError, RuntimeError, ImportError, OSError) as error:
        return Item("problem", "kernel", f"failed {place}: {error}")
