"""Runs one kernel on one GPU, guarded or raw."""

import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cached_property
from typing import NamedTuple

from workbench.backends.gpu import driver
from workbench.backends.gpu.function import GpuFunction
from workbench.backends.gpu.guard.plan import GuardPlan, Unguardable
from workbench.backends.gpu.guard.rewriting import guard_kernel
from workbench.backends.gpu.guarded import GuardedFunction
from workbench.backends.gpu.image import GpuImage
from workbench.backends.gpu.printing import captured_stdout
from workbench.backends.gpu.tunings import first_tuning
from workbench.backends.grid_groups import uses_grid_group
from workbench.core.buffers import Packed, Reference
from workbench.core.datatypes import Scalar, holds_pointers
from workbench.core.devices import LaunchShape
from workbench.core.errors import KernelFault
from workbench.core.interrupts import Interrupted
from workbench.core.signatures import Signature
from workbench.core.tallies import Tally
from workbench.core.textures import TextureTable
from workbench.ptx.code import DeviceCode
from workbench.ptx.origins import stores_address_of
from workbench.toolkit.linker import AssemblerOptions


class GpuResult(NamedTuple):
    """`unguardable` says why the guard could not be used, if it was asked for."""

    tallies: list[Tally]
    printed: str
    unguardable: str


class LoadedKernel:
    """`load` loads the unguarded module, which most guarded launches never need."""

    def __init__(
        self, code: DeviceCode, signature: Signature, gpu: int, load: Callable[[], GpuImage]
    ) -> None:
        self.gpu = gpu
        self._code, self._signature, self._load = code, signature, load
        self._prints = "vprintf" in code.ptx and "vprintf" in code.kernel_ptx(signature.symbol)
        has_variables = any(not holds_pointers(found.type) for found in code.variables)
        # Whether a launch is one plain driver call, with no printf to capture or variables to copy.
        is_cooperative = uses_grid_group(code, signature.symbol)
        self.is_self_contained = not (self._prints or has_variables or is_cooperative)
        # Keyed by whether any pointer argument needs a search, and whether the launch lists all
        # that the module's variables point to.
        self._guards: dict[tuple[bool, bool], GuardedFunction | str] = {}

    @cached_property
    def function(self) -> GpuFunction:
        """The unguarded kernel."""
        return GpuFunction(self._load(), self._signature)

    @property
    def simple_guard(self) -> GuardedFunction | None:
        """The guarded kernel, if it has been built and the fast path can launch it."""
        guard = self._guards.get((False, False))
        return guard if isinstance(guard, GuardedFunction) and guard.is_simple else None

    def run(
        self,
        shape: LaunchShape,
        arguments: Sequence[Packed],
        textures: TextureTable | None,
        *,
        is_guarded: bool,
        timeout: float,
    ) -> GpuResult:
        stream = driver.current_stream(self.gpu)
        # printf is flushed only by synchronising, so a kernel that prints waits even when raw.
        waits = (is_guarded or self._prints) and not driver.is_capturing(stream)
        guard = self._guard_for(shape, arguments) if waits and is_guarded else ""
        printed: list[str] = []
        tallies: list[Tally] = []
        try:
            with captured_stdout(printed) if self._prints and waits else nullcontext():
                if isinstance(guard, GuardedFunction):
                    try:
                        tallies = guard.run(shape, arguments, textures, stream, timeout)
                    except driver.DriverError as error:
                        if error.code != "COOPERATIVE_LAUNCH_TOO_LARGE":
                            raise
                        guard = "with the guard's registers its blocks would not all fit at once"
                if isinstance(guard, str):
                    self._run_raw(shape, arguments, stream, waits)
        except KernelFault:
            sys.stdout.write("".join(printed))
            raise
        except Interrupted as interrupted:
            interrupted.printed = "".join(printed)
            raise
        return GpuResult(tallies, "".join(printed), guard if isinstance(guard, str) else "")

    def _run_raw(
        self, shape: LaunchShape, arguments: Sequence[Packed], stream: int, waits: bool
    ) -> None:
        with driver.activated(self.gpu):
            self.function.launch(shape, self.function.place(arguments, stream), stream)
            if waits:
                self.function.wait(stream)

    def _guard_for(self, shape: LaunchShape, arguments: Sequence[Packed]) -> GuardedFunction | str:
        """Returns the guarded kernel, or the reason why there can be none."""
        searches = any(_needs_search(to) for own in arguments for to in own.references)
        key = searches, any(own.lists_all for own in arguments)
        try:
            if key not in self._guards:
                plan = self._plan(*key)
                self._guards[key] = self._assembled(plan, first_tuning(plan, shape))
            while isinstance(guard := self._guards[key], GuardedFunction):
                if (tuning := guard.tuning_for(shape)) == guard.tuning:
                    break
                self._guards[key] = self._assembled(guard.plan, tuning)
        except Unguardable as reason:
            self._guards[key] = str(reason)
        return self._guards[key]

    def _assembled(self, plan: GuardPlan, tuning: AssemblerOptions) -> GuardedFunction:
        home = self._load() if plan.module_variables else None
        return GuardedFunction(plan, self._code, self._signature, self.gpu, home, tuning)

    def _plan(self, always_searches: bool, knows_pointers: bool) -> GuardPlan:
        code, signature = self._code, self._signature
        name = code.symbols[signature.symbol]
        plan = guard_kernel(
            code.program, name, signature, code.architecture, code.sources, always_searches
        )
        for found in code.variables:
            symbol = code.symbols[found.symbol]
            is_used = holds_pointers(found.type) and symbol in plan.module_variables
            if is_used and not (knows_pointers and self._points_only_to_tensors(plan, symbol)):
                raise Unguardable(f"the variable {found.name} holds a pointer")
        return plan

    def _points_only_to_tensors(self, plan: GuardPlan, variable: str) -> bool:
        """The heap's bounds are not known, and the guard's copies of variables do not last."""
        if "malloc" in self._code.program.declarations:
            return False
        if variable not in plan.written_variables:
            return True
        functions, _ = self._code.reachable_from(self._signature.symbol)
        return not stores_address_of(plan.module_variables, functions)


def _needs_search(reference: Reference) -> bool:
    """A traced check assumes a pointer to the start of whole elements. Host code's may not be."""
    element = reference.pointer.target
    is_ragged = isinstance(element, Scalar) and reference.nbytes % element.size != 0
    return is_ragged or reference.displacement != 0
