"""A compiled module loaded into the simulator: its variables, and launching its kernels."""

import struct
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from workbench.backends.interpreter.arguments import ArgumentMapper, Writes, find_writes
from workbench.backends.interpreter.flow import Routine
from workbench.backends.interpreter.frames import Frames
from workbench.backends.interpreter.memory import AddressSpace, Region
from workbench.backends.interpreter.observers import Observer
from workbench.backends.interpreter.scheduler import Scheduler
from workbench.backends.interpreter.session import Session, Substitute
from workbench.backends.interpreter.state import Batch
from workbench.backends.interpreter.translation import translate
from workbench.backends.interpreter.watchdog import Abandoned, StepWatchdog, Watchdog
from workbench.core.accesses import PARAMETERS
from workbench.core.buffers import Buffer, HostBytes, Packed
from workbench.core.datatypes import Pointer
from workbench.core.devices import LaunchShape
from workbench.core.errors import SimulatorLimit
from workbench.core.interrupts import Interrupted
from workbench.core.progress import Progress
from workbench.core.signatures import Signature
from workbench.core.sources import SourceFile
from workbench.core.tallies import Tallies
from workbench.core.target import Card
from workbench.ptx.dataflow import reachable
from workbench.ptx.mangling import is_compilers_own, stable_symbol, variable_name
from workbench.ptx.origins import Slot, pointer_slots
from workbench.ptx.program import Program, PtxVariable

MAX_THREADS = 1 << 28
# Enough lanes to hide Python's cost for each instruction, and few enough to stay in cache.
_BATCH_LANES = 1 << 16
_BATCH_BYTES = 1 << 28
_FIRST_FUNCTION_ADDRESS = 16


@dataclass(frozen=True, kw_only=True)
class SimulationJob:
    """`timeout` bounds the wait for any thread to finish, unless there is a `step_limit`."""

    card: Card
    signature: Signature
    shape: LaunchShape
    arguments: Sequence[Packed]
    host_bytes: Callable[[Buffer], HostBytes]
    timeout: float
    step_limit: int | None = None


@dataclass(frozen=True)
class SimulationResult:
    tallies: Tallies
    undefined_reads: Tallies
    printed: str
    steps: int


@dataclass(frozen=True)
class DecodedKernel:
    """`routines` has the kernel first, and then every function that it can call."""

    routines: list[Routine]
    shared: list[PtxVariable]
    writes: Writes


class SimulatedImage:
    def __init__(self, program: Program, sources: Mapping[str, SourceFile]) -> None:
        self._program = program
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
        for variable in lasting:
            region = self._memory.add(variable_name(variable.name), variable.space, variable.size)
            region.symbol, region.data = variable.name, np.zeros(variable.size, np.uint8)
            region.data[: len(variable.initial)] = np.frombuffer(variable.initial, np.uint8)
            self.variables[stable_symbol(variable.name)] = region.data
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

    def adopt_variables(self, other: "SimulatedImage") -> None:
        """Takes the values from another build of the same source."""
        for symbol in self.variables.keys() & other.variables.keys():
            if not is_compilers_own(symbol):
                self.variables[symbol][:] = other.variables[symbol]

    def may_read_undefined(self, signature: Signature) -> bool:
        """Whether the kernel has anything that could hold an undefined value."""
        decoded = self.decode(signature)
        return bool(decoded.shared) or any(
            routine.watches_registers
            or any(found.space == "local" for found in routine.function.variables)
            or any(found.opcode == "shfl" for found in routine.function.instructions)
            for routine in decoded.routines
        )

    def open_session(
        self, job: SimulationJob, substitute: Substitute | None = None
    ) -> tuple[Session, list[Region]]:
        """Lays out a launch's memory. Also returns its shared arrays, which have no bytes yet."""
        decoded, memory = self.decode(job.signature), AddressSpace(self._memory)
        addresses = dict(self._addresses)
        session = Session(job.card, job.shape, memory, self._sources, substitute, addresses)
        mapper = ArgumentMapper(memory, job.host_bytes, decoded.writes)
        pairs = zip(decoded.routines[0].function.parameters, job.arguments, strict=True)
        for position, (parameter, packed) in enumerate(pairs):
            addresses[parameter.name] = mapper.place(packed, PARAMETERS, "param", position).start
        return session, _add_shared(session, decoded.shared)

    def launch(
        self,
        job: SimulationJob,
        observers: Sequence[Observer],
        substitute: Substitute | None = None,
    ) -> SimulationResult:
        shape, decoded = job.shape, self.decode(job.signature)
        session, shared = self.open_session(job, substitute)
        for observer in observers:
            observer.on_launch(session, decoded.routines)
        label = f"Simulating {job.signature.name}, threads finished"
        with np.errstate(all="ignore"), Progress(label, shape.threads) as progress:
            limit = job.step_limit
            watchdog = StepWatchdog(limit) if limit else Watchdog(job.timeout, progress.show)
            try:
                self._run_batches(session, decoded.routines, shared, watchdog, observers)
            except KeyboardInterrupt:
                interrupted = Interrupted(f"{job.signature.name}{shape}")
                interrupted.printed = session.printed_text()
                watchdog.locate(interrupted)
                raise interrupted from None
        for observer in observers:
            observer.on_launch_end()
        return SimulationResult(
            session.tallies, session.undefined_reads, session.printed_text(), watchdog.steps
        )

    def _run_batches(
        self,
        session: Session,
        routines: list[Routine],
        shared: list[Region],
        watchdog: Watchdog,
        observers: Sequence[Observer],
    ) -> None:
        shape, frames = session.shape, Frames(session, self._routine)
        step = _blocks_per_batch(shape, routines, shared)
        for first_block in range(0, shape.blocks, step):
            batch = Batch(session, observers, first_block, min(step, shape.blocks - first_block))
            for region in shared:
                region.make_copies(batch.blocks)
            for observer in observers:
                observer.on_batch(batch)
            with suppress(Abandoned):
                scheduler = Scheduler(frames, self.function_at, watchdog, observers)
                scheduler.run(*frames.first(batch, routines[0]))
            for observer in observers:
                observer.on_batch_end(batch)
            if batch.alive_count:  # It was abandoned.
                return

    def _routine(self, name: str, slots: Mapping[Slot, Pointer] | None = None) -> Routine:
        if name not in self._routines:
            function = self._program.functions[name]
            self._routines[name] = translate(function, self._program, self._sources, slots)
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
            writes = find_writes(functions, signature)
            self._decoded[signature.symbol] = DecodedKernel(routines, shared, writes)
        return self._decoded[signature.symbol]


def require_simulable(name: str, shape: LaunchShape) -> None:
    if shape.threads > MAX_THREADS:
        raise SimulatorLimit(
            f"{name}{shape} is {shape.threads:,} threads, and the simulator's limit is "
            f"{MAX_THREADS:,}. Use a smaller input, or a GPU."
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


def _blocks_per_batch(shape: LaunchShape, routines: list[Routine], shared: list[Region]) -> int:
    per_thread = sum(
        sum(routine.function.registers.values()) // 8
        + 2 * sum(found.size for found in routine.function.variables if found.space == "local")
        for routine in routines
    )
    # Looking for races takes several times the shared memory itself.
    per_block = per_thread * shape.threads_per_block + 8 * sum(region.size for region in shared)
    return max(1, min(_BATCH_LANES // shape.threads_per_block, _BATCH_BYTES // (per_block + 1)))
