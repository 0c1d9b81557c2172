"""A module's kernels as native code. They share their variables with the interpreter's image."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TYPE_CHECKING

from workbench.backends.interpreter.decoding import Unsupported
from workbench.backends.interpreter.image import DecodedKernel, SimulatedImage, SimulationJob
from workbench.backends.native.lane_shapes import BlockClass
from workbench.backends.native.results import NativeResult
from workbench.core.progress import Progress
from workbench.core.signatures import Signature
from workbench.ptx.program import Program

# LLVM takes a tenth of a second to import, and is often never needed.
if TYPE_CHECKING:
    from workbench.backends.native.kernel import NativeKernel

MAX_NATIVE_THREADS = 1 << 36
_PROGRESS_SECONDS = 0.2
# The code that all kernels share must be loaded only once.
_COMPILING = threading.Lock()


class NativeImage:
    def __init__(self, program: Program, interpreted: SimulatedImage) -> None:
        self._program, self._interpreted = program, interpreted
        self._kernels: dict[tuple[str, BlockClass], Future[NativeKernel | str]] = {}

    def compile(self, job: SimulationJob) -> "Future[NativeKernel | str]":
        """Gives the kernel, or else what in it must be left to the interpreter.

        LLVM cannot be interrupted, so it works in another thread.
        """
        signature, block = job.signature, BlockClass.of(job.shape.block)
        if (found := self._kernels.get((signature.symbol, block))) is None:
            decoded, pool = self._interpreted.decode(signature), ThreadPoolExecutor(1)
            found = pool.submit(_compile, self._program, decoded, signature, block)
            self._kernels[signature.symbol, block] = found
            pool.shutdown(wait=False)
        return found

    def launch(self, job: SimulationJob, is_repeatable: bool) -> NativeResult | str:
        """If the kernel cannot run natively, this does nothing and returns the reason."""
        if not (compiling := self.compile(job)).done():
            with Progress(f"Compiling {job.signature.name} for the CPU") as progress:
                while wait([compiling], _PROGRESS_SECONDS).not_done:
                    progress.show()
        if isinstance(kernel := compiling.result(), str):
            return kernel
        from workbench.backends.native.launching import NativeLaunch

        return NativeLaunch(kernel, self._interpreted, job, is_repeatable).run(job.arguments)


def _compile(
    program: Program, decoded: DecodedKernel, signature: Signature, block: BlockClass
) -> "NativeKernel | str":
    from workbench.backends.native.kernel import NativeKernel

    try:
        with _COMPILING:
            return NativeKernel(program, decoded, signature, block)
    except Unsupported as lack:
        return str(lack) or "an unusual instruction"
