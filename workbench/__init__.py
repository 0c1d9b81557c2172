"""Write CUDA C++ in a notebook, check it against torch and time it, with or without a GPU.

The names in `__all__` are the public interface; every other subpackage is internal. Each name loads
on first use, so importing this loads neither torch, matplotlib nor CUDA.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

from workbench.core import systems as _systems
from workbench.core.shell import current_shell as _current_shell
from workbench.core.version import __version__

if _TYPE_CHECKING:
    import torch

    from workbench import optim
    from workbench.core.cache import cache_info, clear_cache
    from workbench.core.errors import CompileError, KernelFault, LaunchError, WorkbenchError
    from workbench.core.findings import Finding
    from workbench.frontends.cuda.module import Module, compile
    from workbench.frontends.cupy.kernels import from_cupy
    from workbench.grading.functions import answer
    from workbench.hostcode.extensions.inline import load_inline
    from workbench.measure.benchmarking import bench
    from workbench.measure.checking import check
    from workbench.measure.profiling import profile
    from workbench.measure.tuning import tune
    from workbench.ops.fusion import fuse
    from workbench.ops.reduction import Reduction, reduce
    from workbench.runtime.debugging import debug
    from workbench.runtime.inspection import inspect
    from workbench.runtime.kernel import Kernel
    from workbench.runtime.overrides import options
    from workbench.runtime.shapes import blocks
    from workbench.views.explorers import explore
    from workbench.views.ladders import ladder
    from workbench.views.side_by_side import compare

    device: torch.device

__all__ = [
    "CompileError",
    "Finding",
    "Kernel",
    "KernelFault",
    "LaunchError",
    "Module",
    "Reduction",
    "WorkbenchError",
    "__version__",
    "answer",
    "bench",
    "blocks",
    "cache_info",
    "check",
    "clear_cache",
    "compare",
    "compile",
    "debug",
    "device",
    "explore",
    "from_cupy",
    "fuse",
    "inspect",
    "ladder",
    "load_inline",
    "optim",
    "options",
    "profile",
    "reduce",
    "tune",
]

_HOMES = {
    "frontends.cupy.kernels": ("from_cupy",),
    "grading.functions": ("answer",),
    "hostcode.extensions.inline": ("load_inline",),
    "core.cache": ("cache_info", "clear_cache"),
    "core.errors": ("CompileError", "KernelFault", "LaunchError", "WorkbenchError"),
    "core.findings": ("Finding",),
    "measure.benchmarking": ("bench",),
    "measure.checking": ("check",),
    "measure.profiling": ("profile",),
    "measure.tuning": ("tune",),
    "ops.fusion": ("fuse",),
    "ops.reduction": ("Reduction", "reduce"),
    "runtime.debugging": ("debug",),
    "runtime.inspection": ("inspect",),
    "runtime.kernel": ("Kernel",),
    "frontends.cuda.module": ("Module", "compile"),
    "runtime.shapes": ("blocks",),
    "runtime.overrides": ("options",),
    "views.explorers": ("explore",),
    "views.ladders": ("ladder",),
    "views.side_by_side": ("compare",),
}


def __getattr__(name: str) -> _Any:
    if name == "device":
        value = _import_module("workbench.backends.targets").default_torch_device()
    elif name == "optim":
        value = _import_module("workbench.optim")
    elif home := next((home for home, names in _HOMES.items() if name in names), None):
        value = getattr(_import_module(f"workbench.{home}"), name)
    else:
        raise AttributeError(f"module 'workbench' has no attribute {name!r}")
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: _Any) -> None:
    """Registers the magics. `%load_ext workbench` calls this, and so does importing the package."""
    from workbench.notebook.magics import register

    register(shell)


if _refusal := _systems.refusal():
    from workbench.core.errors import SetupError

    raise SystemExit(_refusal) if _systems.is_command() else SetupError(_refusal)
if _shell := _current_shell():
    load_ipython_extension(_shell)
