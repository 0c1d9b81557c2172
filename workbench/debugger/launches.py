"""A launch that has been kept with its memory, and running it again."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from weakref import WeakKeyDictionary

from workbench.backends.interpreter.heap import Heap
from workbench.backends.interpreter.image import SimulatedImage, SimulationJob, SimulationResult
from workbench.backends.interpreter.memory import Region
from workbench.backends.interpreter.observers import Observer
from workbench.backends.interpreter.rations import Ration
from workbench.backends.interpreter.unoptimised import unoptimised_program
from workbench.core.buffers import Buffer, HostBytes
from workbench.core.datatypes import holds_pointers
from workbench.core.devices import LaunchShape
from workbench.core.dialects import Language
from workbench.core.errors import SimulatorLimit
from workbench.core.findings import Finding
from workbench.core.sources import Location
from workbench.debugger.shelf import Shelf
from workbench.ptx.code import DeviceCode
from workbench.ptx.folded_variables import correct
from workbench.ptx.isa import is_fence, memory_uses, results, sources
from workbench.ptx.mangling import stable_symbol
from workbench.ptx.own_lines import own_lines
from workbench.ptx.program import Instruction
from workbench.ptx.scopes import DebugVariable, SourceFunction, source_functions
from workbench.ptx.thread_indices import ThreadIndex, thread_indices


class DebugBuild:
    """The -G build of some code, in an image that tells observers of every instruction."""

    def __init__(self, code: DeviceCode, language: Language) -> None:
        self._ptx, self._sources = code.unoptimised_ptx(), code.sources
        self._program = unoptimised_program(code, language)
        self.image = SimulatedImage(self._program, code.sources, is_stepped=True)

    @cached_property
    def functions(self) -> dict[str, list[SourceFunction]]:
        found = source_functions(self._ptx, self._program, self._sources)
        for name, functions in found.items():
            correct(functions[0], self._program.functions[name], self._sources)
        return found

    @cached_property
    def assignments(self) -> dict[Instruction, list[tuple[DebugVariable, str]]]:
        """The variables that take a register's value after each instruction."""
        found = defaultdict(list)
        for name, functions in self.functions.items():
            instructions = self._program.functions[name].instructions
            for variable in (one for function in functions for one in function.variables):
                for position, register in dict.fromkeys(variable.assignments):
                    found[instructions[position]].append((variable, register))
        return dict(found)

    @cached_property
    def own_lines(self) -> dict[Instruction, Location]:
        functions = self._program.functions
        return {
            instruction: location
            for name, (source, *_) in self.functions.items()
            for instruction, location in own_lines(functions[name], source.body, self._sources)
        }

    @cached_property
    def thread_indices(self) -> dict[Instruction, ThreadIndex]:
        """Those of kernels themselves, by the instruction that sets each."""
        functions = self._program.functions
        return {
            found.instruction: found
            for name, (source, *_) in self.functions.items()
            if ".entry" in functions[name].heading
            for found in thread_indices(functions[name], source)
        }

    @cached_property
    def positions(self) -> dict[Instruction, int]:
        functions = self._program.functions.values()
        return {found: at for one in functions for at, found in enumerate(one.instructions)}


_BUILDS: WeakKeyDictionary[DeviceCode, DebugBuild] = WeakKeyDictionary()


@dataclass(eq=False, kw_only=True)
class KeptLaunch:
    """`before` and `after` give the shelf's offset for each span of addresses that it can reach.

    `variables` has a span for each of the module's, at made-up addresses. A launch that `is_late`
    was kept only once it had run, so `before` is the memory that it left.
    """

    code: DeviceCode
    language: Language
    job: SimulationJob
    shelf: Shelf
    variables: Mapping[str, range]
    before: Mapping[range, int]
    after: Mapping[range, int] = field(default_factory=dict)
    findings: Sequence[Finding] = ()
    is_late: bool = False
    # What interpreting it took. None if it ran in another way.
    work: int | None = None

    @property
    def name(self) -> str:
        return self.job.signature.name

    @property
    def shape(self) -> LaunchShape:
        return self.job.shape

    def __repr__(self) -> str:
        return f"{self.name}{self.shape}"

    @property
    def build(self) -> DebugBuild:
        if any(holds_pointers(found.type) for found in self.code.variables):
            raise SimulatorLimit(
                f"The debugger cannot run {self.name}, because a __device__ or __constant__ "
                "variable holds a pointer. Pass that pointer to the kernel as an argument."
            )
        if self.code not in _BUILDS:
            _BUILDS[self.code] = DebugBuild(self.code, self.language)
        return _BUILDS[self.code]

    @cached_property
    def optimised_image(self) -> SimulatedImage:
        return SimulatedImage(self.code.program, self.code.sources)

    @cached_property
    def instructions(self) -> list[Instruction]:
        """Those of the optimised kernel, and of all that it can call."""
        functions, _ = self.code.reachable_from(self.job.signature.symbol)
        return [found for function in functions for found in function.instructions]

    @cached_property
    def _global_atomics(self) -> list[Instruction]:
        return [
            found
            for found in self.instructions
            if any(use.kind == "atomic" and use.may_write_global for use in memory_uses(found))
        ]

    @property
    def has_atomics(self) -> bool:
        """Whether several blocks may rightly write one element."""
        return bool(self._global_atomics)

    @cached_property
    def blocks_communicate(self) -> bool:
        """Whether what a block does may rightly depend on the others."""
        read = {name for found in self.instructions for name in sources(found)}
        return (
            self.shape.is_cooperative
            or any(map(is_fence, self.instructions))
            or any(not read.isdisjoint(results(found)) for found in self._global_atomics)
        )


def bytes_at(stored: HostBytes, spans: Mapping[range, int], address: int, size: int) -> HostBytes:
    """Part of an open shelf, by a launch's `before` or `after`."""
    span = next(span for span in spans if address in span)
    return stored[spans[span] + address - span.start :][:size]


class Replay:
    """One run of a kept launch, on a private copy of its memory."""

    def __init__(self, launch: KeptLaunch) -> None:
        self._launch, self._stored = launch, launch.shelf.open()
        self._addresses: dict[int, int] = {}

    def _host_bytes(self, buffer: Buffer) -> HostBytes:
        data = bytes_at(self._stored, self._launch.before, buffer.address, buffer.nbytes)
        self._addresses[data.ctypes.data] = buffer.address
        return data

    def address_of(self, region: Region) -> int | None:
        """Where a tensor or a variable was when it was kept. None for any other memory."""
        if span := self._launch.variables.get(stable_symbol(region.symbol)):
            return span.start
        return self._addresses.get(region.data.ctypes.data) if region.space == "global" else None

    def run(
        self,
        image: SimulatedImage,
        observer: Observer,
        blocks: Sequence[int],
        timeout: float,
        work: float = math.inf,
    ) -> SimulationResult:
        launch, image.heap = self._launch, Heap()
        for symbol, span in launch.variables.items():
            if image.has_variable(symbol):
                kept = bytes_at(self._stored, launch.before, span.start, len(span))
                image.variables[symbol][:] = kept
        job = replace(launch.job, host_bytes=self._host_bytes, timeout=timeout, step_limit=None)
        return image.launch(replace(job, is_patient=True), [observer], ration=Ration(blocks, work))
