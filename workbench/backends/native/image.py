"""A module's kernels as native code. They share their variables with the interpreter's image."""

from typing import TYPE_CHECKING

from workbench.backends.interpreter.decoding import Unsupported
from workbench.backends.interpreter.image import SimulatedImage, SimulationJob
from workbench.backends.native.lane_shapes import BlockClass
from workbench.ptx.program import Program

# LLVM takes a tenth of a second to import, and is often never needed.
if TYPE_CHECKING:
    from workbench.backends.native.kernel import NativeKernel
    from workbench.backends.native.launching import NativeResult

MAX_NATIVE_THREADS = 1 << 36


class NativeImage:
    def __init__(self, program: Program, interpreted: SimulatedImage) -> None:
        self._program, self._interpreted = program, interpreted
        self._kernels: dict[tuple[str, BlockClass], NativeKernel | str] = {}

    def _kernel(self, job: SimulationJob) -> "NativeKernel | str":
        signature, block = job.signature, BlockClass.of(job.shape.block)
        if (found := self._kernels.get((signature.symbol, block))) is None:
            from workbench.backends.native.kernel import NativeKernel

            decoded = self._interpreted.decode(signature)
            try:
                found = NativeKernel(self._program, decoded, signature, block)
            except Unsupported as lack:
                found = str(lack) or "an unusual instruction"
            self._kernels[signature.symbol, block] = found
        return found

    def lack(self, job: SimulationJob) -> str:
        """Compiles the kernel. Returns what in it must be left to the interpreter, or ""."""
        return found if isinstance(found := self._kernel(job), str) else ""

    def launch(self, job: SimulationJob, is_repeatable: bool) -> "NativeResult":
        from workbench.backends.native.launching import NativeLaunch

        kernel = self._kernel(job)
        assert not isinstance(kernel, str)
        return NativeLaunch(kernel, self._interpreted, job, is_repeatable).run()
