"""Launches a guarded kernel, waits for it, and reads back what it recorded."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np

from workbench.backends.gpu import driver
from workbench.backends.gpu.driver import call
from workbench.backends.gpu.function import GpuFunction, Placement
from workbench.backends.gpu.guard import records
from workbench.backends.gpu.guard.faults import GuardedLaunch, slot_reference, stopped_at
from workbench.backends.gpu.guard.helpers import assemble
from workbench.backends.gpu.guard.plan import FetchCheck, GuardPlan, Unguardable
from workbench.backends.gpu.guard.textures import key_extents
from workbench.backends.gpu.image import GpuImage
from workbench.backends.gpu.tables import upload
from workbench.backends.gpu.tunings import capped_for, is_small
from workbench.core.buffers import Packed
from workbench.core.devices import ALWAYS_FITTING_THREADS, LaunchShape
from workbench.core.errors import SetupError
from workbench.core.interrupts import Interrupted
from workbench.core.progress import Progress
from workbench.core.signatures import Signature
from workbench.core.tallies import Tally
from workbench.core.textures import TextureTable
from workbench.ptx.code import DeviceCode
from workbench.ptx.induction import LaunchValues
from workbench.toolkit.linker import AssemblerOptions

# The guard makes stack frames larger, so the stack limit is raised for a recursive kernel, by the
# first of these factors that fits in memory.
_STACK_GROWTHS = (8, 4, 2, 1)
# For helpers and printf, which run below the deepest frame.
_SPARE_STACK_BYTES = 1024
_MIN_FRAME_BYTES = 16
_SPIN_SECONDS = 0.02
_POLL_SECONDS = 0.001
_FRAME = re.compile(r"Function properties for (\S+)\n.*?(\d+) bytes stack frame")
_EXPIRED = (1).to_bytes(8, "little")


class GuardedFunction:
    """A module of its own. Variables are copied from and back to `home`, the original module."""

    def __init__(
        self,
        plan: GuardPlan,
        code: DeviceCode,
        signature: Signature,
        gpu: int,
        home: GpuImage | None,
        tuning: AssemblerOptions,
    ) -> None:
        import torch

        try:
            linked = assemble(plan.ptx, code.architecture, tuning)
        except SetupError as error:
            raise Unguardable(f"{error}; run `workbench doctor`") from error
        binary = linked.cubin if code.cubin_runs else plan.ptx.encode() + b"\0"
        image = GpuImage(binary, code.symbols, gpu)
        self.plan, self.tuning = plan, tuning
        self.function = GpuFunction(image, signature)
        # Launches are serialised, since they share the guard's state and the module's variables.
        self.lock = home.lock if home else image.lock
        self._home = home  # Keeps the variables loaded.
        self.sources = code.sources
        self._state, _ = image.variable(records.STATE)
        self._records = image.variable(records.RECORDS)
        # The destination, source and size of each copy of a variable, before and after a launch.
        self._copies_in, self._copies_out = [], []
        for name, extent in plan.module_variables.items():
            assert home is not None
            (own, size), (original, _) = image.variable(name), home.variable(name)
            self._copies_in.append((own, original, size))
            if name in plan.written_variables and extent.space == "global":
                self._copies_out.append((original, own, size))
        self._pinned = torch.zeros(1, dtype=torch.int32, device="cpu", pin_memory=True)
        self._fault_flag = self._pinned.numpy()
        self._is_state_written = self._is_outgrown = False
        self._max_depth = 0
        self._frame_bytes = {name: int(size) for name, size in _FRAME.findall(linked.log)}

    @property
    def is_simple(self) -> bool:
        """Whether the fast path can launch it, between `prepare` and `finish`."""
        return not (self.plan.searches or self.plan.recursive or self._copies_in)

    def tuning_for(self, shape: LaunchShape) -> AssemblerOptions:
        """Its own, unless it must be assembled again for this launch."""
        threads = shape.threads_per_block
        fits = threads <= ALWAYS_FITTING_THREADS or threads <= self.function.thread_limit
        if not self.tuning.is_optimised:
            still_suits = fits and is_small(shape) and not self._is_outgrown
            return self.tuning if still_suits else AssemblerOptions()
        return self.tuning if fits else capped_for(threads)

    def run(
        self,
        shape: LaunchShape,
        arguments: Sequence[Packed],
        textures: TextureTable | None,
        stream: int,
        timeout: float,
    ) -> list[Tally]:
        function, plan, gpu = self.function, self.plan, self.function.image.gpu
        sizes = np.array([slot_reference(arguments, slot).nbytes for slot in plan.slots], np.uint64)
        stack = self._larger_stack() if plan.recursive else nullcontext()
        with self.lock, driver.activated(gpu), stack:
            placement = function.place(arguments, stream)
            if plan.slots:
                placement.values.append(sizes)
            table = upload(self._table(placement, textures), gpu, stream) if plan.searches else None
            self.prepare(stream, timeout, table)
            for copy in self._copies_in:
                call("cuMemcpyDtoDAsync", *copy, stream)
            function.launch(shape, placement, stream)
            for copy in self._copies_out:
                call("cuMemcpyDtoDAsync", *copy, stream)
            data = self.finish(stream, shape, lambda: arguments)
            return (
                self.tallies(data, shape, arguments, timeout, placement, textures) if data else []
            )

    def prepare(self, stream: int, timeout: float, table: Any = None) -> None:
        if self._fault_flag[0]:  # The previous launch was interrupted.
            self._take_records(stream)
        if self._is_state_written and not self.plan.has_loops and table is None:
            return
        tensors = (0, 0) if table is None else (table.data_ptr(), len(table))
        state = records.state_bytes(self._pinned.data_ptr(), tensors, timeout, self._max_depth)
        call("cuMemcpyHtoDAsync", self._state, state, len(state), stream)
        self._is_state_written = True

    def finish(
        self, stream: int, shape: LaunchShape, arguments: Callable[[], Sequence[Packed]]
    ) -> bytes:
        """Waits for the kernel, and returns the fault records if any thread was stopped."""
        if not (self.tuning.is_optimised or is_small(shape)):
            # The fast path then declines, and the general route assembles it again.
            self._is_outgrown, self.function.most_threads = True, 0
        try:
            if self.plan.has_loops:
                self._wait_interruptibly(stream)
            self.function.wait(stream)
        except KeyboardInterrupt:
            self._cancel(stream)
            interrupted = Interrupted(f"{self.function.signature.name}{shape}")
            values = LaunchValues.of(self.function.signature, shape, arguments())
            interrupted.tallies = stopped_at(self.plan, self._take_records(stream), values)
            raise interrupted from None
        return self._take_records(stream) if self._fault_flag[0] else b""

    def tallies(
        self,
        data: bytes,
        shape: LaunchShape,
        arguments: Sequence[Packed],
        timeout: float,
        placement: Placement | None = None,
        textures: TextureTable | None = None,
    ) -> list[Tally]:
        return GuardedLaunch(
            plan=self.plan,
            signature=self.function.signature,
            shape=shape,
            arguments=arguments,
            placed=placement.references if placement else (),
            timeout=timeout,
            most_depth=self._max_depth,
            textures=textures,
        ).tallies(data)

    def _wait_interruptibly(self, stream: int) -> None:
        started = time.monotonic()
        with Progress(f"Waiting for {self.function.signature.name} on the GPU") as progress:
            while _is_busy(stream):
                if time.monotonic() - started > _SPIN_SECONDS:
                    time.sleep(_POLL_SECONDS)
                    progress.show()

    def _cancel(self, stream: int) -> None:
        """Moves the deadline into the past, from a stream that does not wait for the kernel."""
        side = call("cuStreamCreate", driver.api().CUstream_flags.CU_STREAM_NON_BLOCKING.value)
        deadline = self._state + records.DEADLINE_OFFSET
        try:
            # Repeated, because the deadline is reset when a kernel that is still queued starts.
            while _is_busy(stream):
                call("cuMemcpyHtoDAsync", deadline, _EXPIRED, len(_EXPIRED), side)
                call("cuStreamSynchronize", side)
                time.sleep(_POLL_SECONDS)
        finally:
            driver.api().cuStreamDestroy(side)

    def _take_records(self, stream: int) -> bytes:
        address, size = self._records
        data = bytearray(size)
        call("cuMemcpyDtoHAsync", data, address, size, stream)
        call("cuMemsetD8Async", address, 0, size, stream)
        call("cuStreamSynchronize", stream)
        self._fault_flag[0] = 0
        return bytes(data)

    def _table(self, placement: Placement, textures: TextureTable | None) -> Any:
        extents = [(address, reference.nbytes) for address, reference in placement.references]
        if any(isinstance(site.check, FetchCheck) for site in self.plan.sites):
            extents += key_extents(textures)
        if self.plan.takes_any_tensor:
            extents += _live_tensors(self.function.image.gpu)
        return np.frombuffer(records.table_bytes(extents), np.uint8)

    @contextmanager
    def _larger_stack(self) -> Iterator[None]:
        limit = driver.api().CUlimit.CU_LIMIT_STACK_SIZE
        usual = call("cuCtxGetLimit", limit)
        frames = self._frame_bytes
        repeated = max(_MIN_FRAME_BYTES, *(frames.get(name, 0) for name in self.plan.recursive))
        for growth in _STACK_GROWTHS:
            self._max_depth = len(frames) + growth * usual // repeated
            needed = self._max_depth * repeated + sum(frames.values()) + _SPARE_STACK_BYTES
            try:
                call("cuCtxSetLimit", limit, needed)
                break
            except driver.DriverError:  # The driver reserves it for every resident thread.
                if growth == _STACK_GROWTHS[-1]:
                    raise
        try:
            yield
        finally:
            driver.api().cuCtxSetLimit(limit, usual)


def _is_busy(stream: int) -> bool:
    api = driver.api()
    return api.cuStreamQuery(stream)[0] == api.CUresult.CUDA_ERROR_NOT_READY


def _live_tensors(gpu: int) -> list[tuple[int, int]]:
    import torch

    return [
        (block["address"], block["requested_size"])
        for segment in torch.cuda.memory_snapshot()
        for block in segment["blocks"]
        if segment["device"] == gpu and block["state"] == "active_allocated"
    ]
