"""Runs the `drive` of a reference.py: host code that launches an answer's kernels."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

from workbench.core.errors import LaunchError, WorkbenchError
from workbench.grading.cases import Arguments, Case, torch_defaults
from workbench.grading.launches import MOST_LAUNCHES_SIMULATED, MOST_THREADS_SIMULATED
from workbench.measure.poison import poisoning_empty_tensors
from workbench.runtime.kernel import Kernel
from workbench.runtime.shapes import parse_shape

_MOST_LAUNCHES_ON_A_GPU = 100_000


class HostCodeStopped(WorkbenchError):
    """The answer's results have led the host code astray. That counts as a wrong result."""


class _Drive:
    """Once a kernel has run, the host code may depend on its results, and so is not to blame."""

    def __init__(self, is_simulated: bool) -> None:
        self.launches = 0
        self.from_kernel: WorkbenchError | None = None
        self._is_simulated = is_simulated

    def launch(self, kernel: Kernel, key: Any, arguments: tuple[Any, ...]) -> None:
        shape = parse_shape(kernel.name, key)
        if self._is_simulated and shape.threads > MOST_THREADS_SIMULATED:
            raise LaunchError(f"{kernel.name}{shape} is too many threads to simulate.")
        most = MOST_LAUNCHES_SIMULATED if self._is_simulated else _MOST_LAUNCHES_ON_A_GPU
        if self.launches == most:
            raise HostCodeStopped(
                f"The host code has made {most:,} launches, and its loop has not ended. "
                "Look in the task at what ends that loop, and at what your kernels write there."
            )
        self.launches += 1
        try:
            kernel[key](*arguments)
        except WorkbenchError as error:
            self.from_kernel = error
            raise


class _DrivenKernel:
    def __init__(self, run: _Drive, kernel: Kernel) -> None:
        self._run, self._kernel = run, kernel

    def __getitem__(self, key: Any) -> Callable[..., None]:
        return lambda *arguments: self._run.launch(self._kernel, key, arguments)


def drive(case: Case, kernels: Mapping[str, Kernel], arguments: Arguments) -> None:
    exercise, run = case.exercise, _Drive(case.is_simulated)
    driven = {one.name: _DrivenKernel(run, kernels[one.name]) for one in exercise.headings}
    function = exercise.with_known("drive", {**case.passed_sizes, **arguments, **driven})
    # On a GPU the fills would be timed too.
    poisoning = poisoning_empty_tensors() if case.is_simulated else nullcontext()
    try:
        with torch_defaults(case.device), poisoning:
            function()
    except Exception as error:
        if error is run.from_kernel or isinstance(error, HostCodeStopped):
            raise
        first_line = str(error).partition("\n")[0]
        said = f"{type(error).__name__}: {first_line}"
        if not run.launches:
            raise case.fault(f"could not run drive(): {said}") from error
        raise HostCodeStopped(
            f"After launch number {run.launches}, the host code could not go on from what your "
            f"kernels had written. Look in the task at what it reads back.\n    {said}"
        ) from error
