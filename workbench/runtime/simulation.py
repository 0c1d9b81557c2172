"""Runs one launch in the simulator, with the analyses that its options ask for."""

from contextlib import nullcontext

from workbench.analysis.counting import CountingObserver, WorkObserver
from workbench.analysis.examination import Examined, examine, examine_unoptimised
from workbench.analysis.trace import TraceObserver
from workbench.backends.gpu.mirror import mirrored
from workbench.backends.interpreter.image import SimulationJob, require_simulable
from workbench.core.buffers import Buffer
from workbench.core.datatypes import holds_pointers
from workbench.core.devices import LaunchShape
from workbench.core.errors import CompileError, SimulatorLimit
from workbench.core.tallies import Tally
from workbench.core.target import Target
from workbench.ptx.code import DeviceCode
from workbench.runtime.arguments import Arguments
from workbench.runtime.compiled_module import CompiledModule
from workbench.runtime.entry import Entry
from workbench.runtime.launch_options import LaunchOptions
from workbench.runtime.records import SIMULATOR, Effort, LaunchRecord

# A launch that did more than this is not run again unoptimised, which takes ten times the work.
_MOST_THREAD_INSTRUCTIONS_REPEATED = 8_000_000
_MOST_STEPS_REPEATED = 20_000


def simulate(
    entry: Entry, target: Target, shape: LaunchShape, arguments: Arguments, options: LaunchOptions
) -> tuple[LaunchRecord, list[Tally]]:
    """The record has no findings yet: they are made from the tallies."""
    code, signature, wanted = entry.code(target), entry.signature, options.analyses
    require_simulable(signature.name, shape)
    image = entry.compiled.simulated(code)
    work, counting = WorkObserver(), CountingObserver(wanted.counts_retries)
    tracing = TraceObserver(code.macros)
    candidates = (work, True), (counting, wanted.counts), (tracing, wanted.traces)
    observers = [observer for observer, is_wanted in candidates if is_wanted]
    with (
        mirrored(arguments.buffers, target.device.number)
        if target.device.is_gpu
        else nullcontext(Buffer.host_bytes)
    ) as host_bytes:
        job = SimulationJob(
            card=target.card,
            signature=signature,
            shape=shape,
            arguments=arguments.packed,
            host_bytes=host_bytes,
            timeout=options.timeout,
            step_limit=options.step_limit,
        )
        first = examine(image, job, entry.compiled.language, observers)
        tallies, notes = list(first.tallies.values()), []
        if wanted.is_thorough:
            try:
                tallies = _with_erased_bugs(entry.compiled, code, job, first, work)
            except (SimulatorLimit, CompileError) as reason:
                notes.append(
                    f"{signature.name}{shape} was not also run unoptimised, so a bug that the "
                    f"optimiser erases would be missed: {str(reason).splitlines()[0]}"
                )
    record = LaunchRecord(
        kernel=signature.name,
        shape=shape,
        ran_on=SIMULATOR,
        printed=first.printed,
        notes=tuple(notes),
        counters=counting.counters if wanted.counts else None,
        trace=tracing.trace if wanted.traces else None,
        effort=Effort(
            work.thread_instructions,
            counting.footprint_bytes,
            counting.cache_sectors,
            counting.busiest_block,
            counting.busiest_warp,
            counting.atomics_at_one_place,
            first.steps,
            first.work,
        ),
    )
    return record, tallies


def _with_erased_bugs(
    compiled: CompiledModule,
    code: DeviceCode,
    job: SimulationJob,
    first: Examined,
    work: WorkObserver,
) -> list[Tally]:
    is_small = (
        work.thread_instructions <= _MOST_THREAD_INSTRUCTIONS_REPEATED
        and work.steps <= _MOST_STEPS_REPEATED
    )
    if not is_small and not first.tallies.has_timed_out:
        raise SimulatorLimit("it is too large; try a smaller input.")
    if any(holds_pointers(found.type) for found in code.variables):
        raise SimulatorLimit("a variable holds a pointer, which means nothing in another build.")
    images = compiled.simulated(code), compiled.unoptimised(code)
    return examine_unoptimised(*images, job, compiled.language, first)
