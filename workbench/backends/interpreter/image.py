"""A compiled module loaded into the simulator: its variables, and launching its kernels."""

import math
import struct
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from workbench.backends.interpreter import costs
from workbench.backends.interpreter.aliases import Aliases
from workbench.backends.interpreter.arguments import ArgumentMapper, Writes, find_writes
from workbench.backends.interpreter.batches import BatchRunner
from workbench.backends.interpreter.flow import Routine
from workbench.backends.interpreter.frames import Frames
from workbench.backends.interpreter.heap import Heap
from workbench.backends.interpreter.instructions.library import HEAP_FUNCTIONS
from workbench.backends.interpreter.journal import Journal
from workbench.backends.interpreter.memory import AddressSpace, Region
from workbench.backends.interpreter.observers import Observer
from workbench.backends.interpreter.paging import lazy_zeros
from workbench.backends.interpreter.rations import Ration
from workbench.backends.interpreter.session import Session, Substitute
from workbench.backends.interpreter.translation import limit_at, translate
from workbench.backends.interpreter.watchdog import (
    StepWatchdog,
    TimeWatchdog,
    Watchdog,
)
from workbench.core.accesses import PARAMETERS
from workbench.core.buffers import Buffer, HostBytes, Packed, passed
from workbench.core.datatypes import Pointer
from workbench.core.devices import DEFAULT_HEAP_BYTES, LaunchShape, occupancy
from workbench.core.errors import SimulatorLimit
from workbench.core.interrupts import Interrupted
from workbench.core.progress import Progress
from workbench.core.signatures import Signature
from workbench.core.sources import SourceFile
from workbench.core.tallies import Tallies
from workbench.core.target import Card
from workbench.core.textures import TextureTable
from workbench.ptx.atomics import AtomicSites
from workbench.ptx.dataflow import call_parts, reachable
from workbench.ptx.fetches import first_fetch
from workbench.ptx.induction import LaunchValues
from workbench.ptx.mangling import is_compilers_own, stable_symbol, variable_name
from workbench.ptx.origins import Slot, pointer_slots
from workbench.ptx.program import Instruction, Program, PtxVariable

MAX_THREADS = 1 << 28
_FIRST_FUNCTION_ADDRESS = 16
_GRID_WORKSPACE_BYTES = 16
_NO_TEXTURES = (
    "the simulator cannot run textures in a kernel that is launched from Python. Make the texture "
    "with cudaCreateTextureObject and launch the kernel in C++, as from a main(), or use a GPU."
)
# From compute capability 8.0, cooperative groups work in shared memory kept for the driver.
_RESERVED = {name: PtxVariable(name, "shared", 1024, 16) for name in ["%reserved_smem_offset_1"]}


@dataclass(frozen=True, kw_only=True)
class SimulationJob:
    """`timeout` bounds the wait for any thread to finish, unless there is a limit on steps.

    `step_limit` is an exercise's, and `rerun_limit` follows from a first run. With `is_patient`,
    `timeout` does not apply to counted loops.
    """

    card: Card
    signature: Signature
    shape: LaunchShape
    arguments: Sequence[Packed]
    host_bytes: Callable[[Buffer], HostBytes]
    timeout: float
    step_limit: int | None = None
    rerun_limit: int | None = None
    is_patient: bool = False
    # The instructions of warps after which a native run stops, with its results unfinished.
    native_limit: float = math.inf
    # The one block that a native run takes, to learn its length.
    only_block: int | None = None
    # All its blocks are resident at once, and a grid group can synchronise them.
    is_cooperative: bool = False
    heap_bytes: int = DEFAULT_HEAP_BYTES
    # Gives a thread's registers, which takes assembling the code.
    registers: Callable[[], int] = lambda: 0
    # None unless host code launches it, since only then are the objects behind handles known.
    textures: TextureTable | None = None
    # The atomics that are to run in the second order, which only the interpreter has.
    reordered: AtomicSites = frozenset()
    # Gives the lines of a source whose races are marked as intended.
    marked_lines: Callable[[SourceFile], Collection[int]] = lambda source: ()


@dataclass(frozen=True)
class SimulationResult:
    """`work` is in `costs.UNIT`. `blocks` were started, and with `is_cut` a ration ran out."""

    tallies: Tallies
    undefined_reads: Tallies
    printed: str
    steps: int
    work: int
    blocks: int
    is_cut: bool


@dataclass(frozen=True)
class DecodedKernel:
    """`routines` has the kernel first, and then every function that it can call.

    If it `spins`, its blocks may wait for each other.
    """

    routines: list[Routine]
    shared: list[PtxVariable]
    writes: Writes
    spins: bool
    uses_heap: bool
    copies_asynchronously: bool
    first_fetch: Instruction | None


class SimulatedImage:
    def __init__(
        self,
        program: Program,
        sources: Mapping[str, SourceFile],
        heap: Heap | None = None,
        is_stepped: bool = False,
    ) -> None:
        """Builds of one source share a `heap`, so that their kernels can pass pointers.

        With `is_stepped`, observers are told of every instruction.
        """
        self._is_stepped = is_stepped
        self._program = replace(program, variables=program.variables | _RESERVED)
        self.heap = heap or Heap()
        self._sources = sources
        self._kernel_names = {stable_symbol(name): name for name in program.functions}
        self._routines: dict[str, Routine] = {}
        self._decoded: dict[str, DecodedKernel] = {}
        self._memory = AddressSpace()
        self.function_at = dict(enumerate(program.functions, _FIRST_FUNCTION_ADDRESS))
        self._addresses = {name: address for address, name in self.function_at.items()}
        # The bytes of each variable, by its stable symbol.
        self.variables: dict[str, HostBytes] = {}
        self._load_variables()

    def _load_variables(self) -> None:
        lasting = [found for found in self._program.variables.values() if found.space != "shared"]
        # libcu++ declares hundreds that nothing uses, and each region costs every launch some time.
        used = {name for found in self._program.functions.values() for name in found.operand_names}
        used |= {target.text for variable in lasting for _, target in variable.pointers}
        for variable in lasting:
            data = self.variables[stable_symbol(variable.name)] = _zeros_for(variable)
            data[: len(variable.initial)] = np.frombuffer(variable.initial, np.uint8)
            if variable.name in used:
                name = variable_name(variable.name)
                region = self._memory.add(name, variable.space, variable.size)
                region.symbol, region.data = variable.name, data
                self._addresses[variable.name] = region.start
        for variable in lasting:
            data = self.variables[stable_symbol(variable.name)]
            for offset, target in variable.pointers:
                address = self._addresses.get(target.text, 0) + target.offset
                struct.pack_into("<Q", data.data, offset, address)

    def has_variable(self, symbol: str) -> bool:
        return symbol in self.variables

    def read_variable(self, symbol: str) -> bytes:
        return self.variables[symbol].tobytes()

    def write_variable(self, symbol: str, data: bytes) -> None:
        self.variables[symbol][:] = np.frombuffer(data, np.uint8)

    def share_variables(self, other: "SimulatedImage") -> None:
        """From now on, uses the very bytes of another build of the same source."""
        for region in self._memory.regions.values():
            symbol = stable_symbol(region.symbol)
            if symbol in other.variables and not is_compilers_own(symbol):
                self.variables[symbol] = other.variables[symbol]
                region.hold(other.variables[symbol])

    def least_work(self, job: SimulationJob) -> float:
        """What the launch costs even if every thread leaves at its first branch."""
        entry = self.decode(job.signature).routines[0].entry
        return job.shape.threads * (costs.THREAD + entry.cost.lane) / costs.UNIT

    def open_session(
        self, job: SimulationJob, substitute: Substitute | None = None
    ) -> tuple[Session, list[Region]]:
        """Lays out a launch's memory. Also returns its shared arrays, which have no bytes yet."""
        decoded, memory = self.decode(job.signature), AddressSpace(self._memory)
        addresses = dict(self._addresses)
        values = LaunchValues.of(job.signature, job.shape, job.arguments)
        aliases = Aliases(job.signature)
        session = Session(
            job.card, job.shape, memory, self._sources, substitute, addresses, values, aliases
        )
        mapper = ArgumentMapper(memory, job.host_bytes, decoded.writes, aliases)
        pairs = zip(decoded.routines[0].function.parameters, passed(job.arguments), strict=True)
        for position, (parameter, packed) in enumerate(pairs):
            addresses[parameter.name] = mapper.place(packed, PARAMETERS, "param", position).start
        for behind_variables in job.arguments[len(passed(job.arguments)) :]:
            mapper.place(behind_variables, PARAMETERS, "param")
        if decoded.first_fetch:
            if job.textures is None:
                raise limit_at(decoded.first_fetch, _NO_TEXTURES, self._sources)
            session.textures = job.textures
            for handle, texture in job.textures.live.items():
                session.texture_starts[handle] = mapper.place_texture(texture)
        shared = _add_shared(session, decoded.shared)
        if decoded.uses_heap or self.heap.is_open:
            memory.include(self.heap.open(job.heap_bytes))
            session.heap = self.heap
        if job.is_cooperative:
            workspace = memory.add("the grid's barrier", "global", _GRID_WORKSPACE_BYTES)
            workspace.data, workspace.is_table = np.zeros(workspace.size, np.uint8), True
            session.grid_workspace, session.resident_blocks = workspace.start, job.shape.blocks
        elif decoded.spins and job.shape.blocks > job.card.multiprocessors:
            threads, nbytes = job.shape.threads_per_block, sum(found.size for found in shared)
            each = occupancy(job.card, threads, job.registers(), nbytes).blocks_per_sm
            session.resident_blocks = max(1, each) * job.card.multiprocessors
        return session, shared

    def launch(
        self,
        job: SimulationJob,
        observers: Sequence[Observer],
        substitute: Substitute | None = None,
        journal: Journal | None = None,
        ration: Ration | None = None,
    ) -> SimulationResult:
        """Runs the blocks of the `ration`, which must ascend, or else all blocks."""
        shape, decoded = job.shape, self.decode(job.signature)
        session, shared = self.open_session(job, substitute)
        ration = ration or Ration(range(shape.blocks))
        threads = len(ration.blocks) * shape.threads_per_block
        session.journal, session.threads_to_run = journal, threads
        session.reordered = job.reordered
        for observer in observers:
            observer.on_launch(session, decoded.routines)
        part = "" if threads == shape.threads else "a sample of "
        label = f"Simulating {part}{job.signature.name}, threads finished"
        with np.errstate(all="ignore"), Progress(label, threads) as progress:
            watchdog = _watchdog(job, progress)
            frames = Frames(session, self._routine)
            run = BatchRunner(session, shared, frames, self.function_at, watchdog, observers)
            try:
                run.take(decoded.routines, ration)
            except KeyboardInterrupt:
                interrupted = Interrupted(f"{job.signature.name}{shape}")
                interrupted.printed = session.printed_text()
                watchdog.locate(interrupted)
                raise interrupted from None
        for observer in observers:
            observer.on_launch_end()
        # A run's objects refer to each other, and would keep the tensors until they are collected.
        session.journal = None
        for window in session.memory.regions.keys() - self._memory.regions.keys():
            session.memory.regions[window].release()
        return SimulationResult(
            tallies=session.tallies,
            undefined_reads=session.undefined_reads,
            printed=session.printed_text(),
            steps=watchdog.steps,
            work=watchdog.work,
            blocks=run.blocks,
            is_cut=run.is_cut,
        )

    def _routine(self, name: str, slots: Mapping[Slot, Pointer] | None = None) -> Routine:
        if name not in self._routines:
            function = self._program.functions[name]
            self._routines[name] = translate(
                function, self._program, self._sources, slots, self._is_stepped
            )
        return self._routines[name]

    def decode(self, signature: Signature) -> DecodedKernel:
        """Decodes callees too, so that an unsupported instruction is refused before any run."""
        if signature.symbol not in self._decoded:
            kernel = self._program.functions[self._kernel_names[signature.symbol]]
            functions, names = reachable(self._program, kernel)
            variables = [self._program.variables[name] for name in names]
            variables += [found for function in functions for found in function.variables]
            shared = [found for found in variables if found.space == "shared"]
            shared.sort(key=lambda variable: variable.name)
            routines = [self._routine(kernel.name, pointer_slots(signature))]
            routines += [self._routine(found.name) for found in functions[1:]]
            instructions = [found for function in functions for found in function.instructions]
            calls = (found.operands for found in instructions if found.opcode == "call")
            self._decoded[signature.symbol] = DecodedKernel(
                routines,
                shared,
                find_writes(functions, signature),
                spins=any(routine.spins_on_memory for routine in routines)
                and any(routine.signals for routine in routines),
                uses_heap=any(call_parts(call)[1].text in HEAP_FUNCTIONS for call in calls),
                copies_asynchronously=any(found.opcode == "cp" for found in instructions),
                first_fetch=first_fetch(functions),
            )
        return self._decoded[signature.symbol]


def _zeros_for(variable: PtxVariable) -> HostBytes:
    try:
        return lazy_zeros(variable.size)
    except MemoryError:
        raise SimulatorLimit(
            f"`{variable_name(variable.name)}` takes {variable.size:,} bytes, which is more "
            "memory than this computer lets the simulator have. Make it smaller, or use a GPU."
        ) from None


def _watchdog(job: SimulationJob, progress: Progress) -> Watchdog:
    if job.step_limit:
        return StepWatchdog(lambda _: None, job.step_limit)
    if job.rerun_limit:
        return StepWatchdog(progress.show, job.rerun_limit)
    return TimeWatchdog(progress.show, job.timeout, job.is_patient)


def require_simulable(name: str, shape: LaunchShape, limit: int = MAX_THREADS) -> None:
    if shape.threads > limit:
        raise SimulatorLimit(
            f"{name}{shape} is {shape.threads:,} threads, and the simulator's limit is "
            f"{limit:,}. Use a smaller input, or a GPU."
        )


def _add_shared(session: Session, variables: list[PtxVariable]) -> list[Region]:
    regions, dynamic = [], None
    for variable in variables:
        if variable.size or dynamic is None:
            size = variable.size or session.shape.shared_bytes
            regions.append(session.memory.add(variable_name(variable.name), "shared", size))
            regions[-1].symbol = variable.name
        region = regions[-1]
        if not variable.size:  # Every extern array starts at the same place.
            region = dynamic = dynamic or region
            region.is_dynamic = True
        region.tracks_unset = True
        session.addresses[variable.name] = region.start
    return regions
