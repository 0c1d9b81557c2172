"""Runs one launch in the simulator, on the backend and with the analyses that suit it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from workbench.analysis.atomic_order import OrderEffect, order_dependence
from workbench.analysis.copy_following import CopyFollower
from workbench.analysis.counting import CountingObserver, WorkObserver
from workbench.analysis.examination import Examined, examine, examine_unoptimised, examine_within
from workbench.analysis.footprints import Footprint, find_footprint
from workbench.analysis.matrix_uses import MatrixObserver
from workbench.analysis.reruns import rewound
from workbench.analysis.sampling import Sample, examine_sample
from workbench.analysis.timing.clocks import uses_time
from workbench.analysis.timing.model import estimate_launch
from workbench.analysis.timing.sampling import sample_for_timing
from workbench.analysis.timing.scaling import LaunchExtent, scale_of
from workbench.analysis.trace import TraceObserver
from workbench.backends.gpu.mirror import mirrored
from workbench.backends.interpreter.image import SimulationJob, require_simulable
from workbench.backends.interpreter.observers import Observer
from workbench.backends.native.image import MAX_NATIVE_THREADS
from workbench.backends.native.results import NativeResult
from workbench.core.buffers import Buffer, HostBytes, Packed
from workbench.core.card_choice import rated_card
from workbench.core.datatypes import holds_pointers
from workbench.core.devices import WARP_SIZE, LaunchShape
from workbench.core.errors import CompileError, SimulatorLimit
from workbench.core.explanations import atomic_order
from workbench.core.tallies import Tallies, Tally
from workbench.core.target import Target
from workbench.debugger.keeper import Keeper
from workbench.debugger.launches import KeptLaunch
from workbench.ptx.atomics import order_sensitive_atomics
from workbench.ptx.code import DeviceCode
from workbench.runtime import async_check
from workbench.runtime.arguments import Arguments
from workbench.runtime.backend_choice import SMALL_LAUNCH, Route, native_limit, sample_budget
from workbench.runtime.compiled_module import CompiledModule
from workbench.runtime.entry import Entry
from workbench.runtime.keeping import KEPT_FOR_A_FINDING, Keeping
from workbench.runtime.launch_options import LaunchOptions, Mode
from workbench.runtime.records import SIMULATOR, Effort, LaunchRecord, Outcome
from workbench.runtime.repeats import Repeat

# A launch that did more than this is not run again unoptimised, which takes ten times the work.
_MOST_THREAD_INSTRUCTIONS_REPEATED = 8_000_000
_MOST_STEPS_REPEATED = 20_000


def job_of(
    entry: Entry,
    target: Target,
    shape: LaunchShape,
    arguments: Arguments,
    options: LaunchOptions,
    host_bytes: Callable[[Buffer], HostBytes],
) -> SimulationJob:
    return SimulationJob(
        card=target.card,
        signature=entry.signature,
        shape=shape,
        arguments=arguments.packed,
        host_bytes=host_bytes,
        timeout=options.timeout,
        step_limit=options.step_limit,
        is_patient=options.is_patient,
        is_cooperative=shape.is_cooperative,
        heap_bytes=entry.compiled.heap_bytes,
        registers=lambda: entry.resources(target).registers,
        textures=arguments.textures,
        reordered=options.analyses.reordered,
        marked_lines=entry.compiled.language.marked_lines,
    )


def footprint(entry: Entry, shape: LaunchShape, arguments: Arguments, budget: int) -> Footprint:
    """The launch is not made. Raises LaunchError if the simulator cannot run it."""
    target = entry.target(arguments.device, simulates=True)
    entry.bring_variables(target)
    job_with = partial(job_of, entry, target, shape, arguments, LaunchOptions(Mode.SIMULATED))
    image = entry.compiled.simulated(entry.code(target))
    if not target.device.is_gpu:
        return find_footprint(image, job_with(Buffer.host_bytes), budget)
    with mirrored(arguments.buffers, target.device.number) as host_bytes:
        return find_footprint(image, job_with(host_bytes), budget)


def simulate(
    entry: Entry, target: Target, shape: LaunchShape, arguments: Arguments, options: LaunchOptions
) -> Outcome:
    job_with = partial(job_of, entry, target, shape, arguments, options)
    if target.device.is_gpu:  # Beside a GPU, the simulator is only there for its checks.
        with mirrored(arguments.buffers, target.device.number) as host_bytes:
            simulation = _Simulation(entry, target, job_with(host_bytes), arguments, options)
            may_be_native = options.keeper or options.analyses.may_be_cut
            return simulation.run(Route.TRY if may_be_native else Route.INTERPRET)
    simulation = _Simulation(entry, target, job_with(Buffer.host_bytes), arguments, options)
    runs = entry.history.runs_like(shape, arguments)
    route = entry.history.route(runs, arguments, options)
    record, tallies = simulation.run(route)
    if route in (Route.TRY, Route.SAMPLE):
        entry.history.add_work(record.effort.work, simulation.instructions)
        entry.history.note(runs, arguments, tallies, simulation.is_large)
    elif arguments.repeats and simulation.again and runs.is_settled:
        arguments.repeats.keep(Repeat(options, record, simulation.again))
    return record, tallies


class _Simulation:
    def __init__(
        self,
        entry: Entry,
        target: Target,
        job: SimulationJob,
        arguments: Arguments,
        options: LaunchOptions,
    ) -> None:
        self._arguments = arguments
        self._entry, self._target, code = entry, target, entry.code(target)
        self._compiled, self._code, self._job, self._options = entry.compiled, code, job, options
        self._name, self._language = entry.name, entry.compiled.language
        self._image = entry.compiled.simulated(code)
        self.again: Callable[[Sequence[Packed]], NativeResult] | None = None
        self.is_large = False
        self._copies = CopyFollower()
        self._extent: LaunchExtent | None = None

    @property
    def instructions(self) -> int:
        routines = self._image.decode(self._job.signature).routines
        return sum(len(routine.function.instructions) for routine in routines)

    def run(self, route: Route) -> Outcome:
        if self._options.analyses.is_bare:
            return self._interpret_bare()
        if not self._options.analyses.estimates:
            return self._run_checked(route)
        sample = sample_for_timing(self._image, self._job)
        if self._options.analyses.may_be_cut:
            self._job = replace(self._job, native_limit=native_limit(sample))
        record, tallies = self._run_checked(route)
        if not (scale := scale_of(sample, self._extent, self._block_length)):
            return record, tallies
        card, resources = rated_card(self._target.card), self._entry.resources(self._target)
        estimate = estimate_launch(self._name, scale, card, resources, self._code)
        estimate = replace(estimate, uses_time=uses_time(self._code, self._job.signature.symbol))
        return replace(record, estimate=estimate), tallies

    def _block_length(self, block: int, limit: float) -> int | None:
        """Runs it again, so it is only for a launch that was cut, whose results mean nothing."""
        job = replace(self._job, only_block=block, native_limit=limit)
        result = self._compiled.native(self._code).launch(job, is_repeatable=True)
        return None if isinstance(result, str) or not result.blocks_done else result.executed

    def _run_checked(self, route: Route) -> Outcome:
        is_trusted = self._options.is_trusted and not self._options.analyses.is_thorough
        samples = route is not Route.NATIVE and not is_trusted
        early = self._early_uses(route) if samples else []
        if route is Route.INTERPRET:
            record, tallies = self._interpret()
        else:
            small = self._interpret_if_small() if route is Route.TRY else None
            self.is_large = small is None
            record, tallies = small or self._run_natively(samples)
        if not early:
            return record, tallies
        # A race in the T4's own code is most likely the same bug, told without the waits.
        others = [tally for tally in tallies if tally.defect.kind != "race"]
        notes = (async_check.NOTE,) if len(others) == len(tallies) else ()
        return replace(record, notes=(*record.notes, *notes)), [*others, *early]

    def _early_uses(self, route: Route) -> list[Tally]:
        """Where this card copies at once, a newer one's build is checked, and is what is drawn."""
        if not (newer := async_check.newer_build(self._entry, self._target, self._code)):
            return []
        self._copies.histories.card = async_check.CARD_NAME
        observers = [self._copies] if self._options.analyses.traces else []
        is_whole = route is Route.INTERPRET
        return async_check.early_uses(self._entry, newer, self._job, is_whole, observers)

    def _interpret_bare(self) -> Outcome:
        require_simulable(self._name, self._job.shape)
        result = self._image.launch(self._job, ())
        effort = Effort(steps=result.steps, work=result.work)
        return self._record(printed=result.printed, effort=effort), [*result.tallies.values()]

    def _work_observer(self) -> WorkObserver:
        return WorkObserver(counts_warps=self._options.analyses.estimates)

    def _interpret_if_small(self) -> Outcome | None:
        # A loop that is merely long must not time out here, since natively it may not.
        work, job = self._work_observer(), replace(self._job, is_patient=True)
        first = examine_within(self._image, job, self._language, [work], SMALL_LAUNCH)
        return self._conclude(first, Effort(work.thread_instructions), work) if first else None

    def _interpret(self) -> Outcome:
        wanted = self._options.analyses
        require_simulable(self._name, self._job.shape)
        work, counting = self._work_observer(), CountingObserver(wanted.counts_retries)
        tracing, matrices = TraceObserver(self._code.macros), MatrixObserver()
        observers: list[Observer] = [work, counting] if wanted.counts else [work]
        if wanted.traces:
            observers += [tracing, matrices]
            if self._image.decode(self._job.signature).copies_asynchronously:
                observers.append(self._copies)
        first = examine(self._image, self._job, self._language, observers)
        record, tallies = self._conclude(first, Effort(work.thread_instructions), work)
        counters = counting.counters if wanted.counts else None
        trace = None
        if wanted.traces:
            trace = replace(tracing.trace, matrices=matrices.uses, copies=self._copies.histories)
        return replace(record, counters=counters, trace=trace), tallies

    def _conclude(self, first: Examined, effort: Effort, work: WorkObserver) -> Outcome:
        tallies, notes = list(first.tallies.values()), []
        self._extent = LaunchExtent(self._job.shape.blocks, work.warp_instructions)
        if self._options.analyses.is_thorough:
            try:
                tallies = _with_erased_bugs(self._compiled, self._code, self._job, first, work)
            except (SimulatorLimit, CompileError) as reason:
                notes.append(
                    f"{self._name}{self._job.shape} was not also run unoptimised, so a bug that "
                    f"the optimiser erases would be missed: {str(reason).splitlines()[0]}"
                )
        if self._options.analyses.compares_orders and not first.tallies.has_errors:
            notes += self._notes_on_order(first)
        effort = effort._replace(steps=first.steps, work=first.work)
        kept = self._keep(first, tallies) if tallies else None
        record = self._record(printed=first.printed, notes=tuple(notes), effort=effort, kept=kept)
        return record, tallies

    def _keep(self, first: Examined, tallies: list[Tally]) -> KeptLaunch | None:
        """An ordinary call only prints its warnings, so nothing could open those."""
        has_errors = any(tally.defect.severity == "error" for tally in tallies)
        if self._options.keeper or not (has_errors or self._options.analyses.is_thorough):
            return None
        keeper, launch = Keeper(KEPT_FOR_A_FINDING), (self._entry, self._target, self._job)
        keeping = Keeping(keeper, *launch, self._arguments, is_mirrored=True)
        with rewound(first.journal):
            kept = keeping.start()
        if kept:
            keeping.finish(kept)
        return kept

    def _notes_on_order(self, first: Examined) -> list[str]:
        functions, _ = self._code.reachable_from(self._job.signature.symbol)
        lines = order_sensitive_atomics(self._name, functions, self._code.sources)
        if not (lines and (found := order_dependence(self._image, self._job, first, lines))):
            return []
        if found.effect is OrderEffect.LAST_DIGITS:
            return [atomic_order.last_digits(found.lines)]
        what, advice = atomic_order.other_results(found.lines), atomic_order.advice(found.lines)
        return [f"{what} That is fine if any order will do. {advice}"]

    def _run_natively(self, samples: bool) -> Outcome:
        """With `samples`, the first and last blocks are interpreted beforehand, and undone."""
        job, native = self._job, self._compiled.native(self._code)
        require_simulable(self._name, job.shape, MAX_NATIVE_THREADS)
        sample = None
        if samples:
            native.compile(job)
            sample = examine_sample(self._image, job, self._language, sample_budget(job.shape))
        result = native.launch(job, is_repeatable=self._options.is_repeatable)
        if isinstance(result, str):
            if job.native_limit < math.inf:
                return self._record(is_cut=True), sample.added_to(Tallies()) if sample else []
            record, tallies = self._interpret()
            note = f"{self._name} runs far more slowly than most kernels here, because of {result}."
            return replace(record, notes=(*record.notes, note)) if samples else record, tallies
        self.again, lanes = result.again, min(WARP_SIZE, job.shape.threads_per_block)
        self._extent = LaunchExtent(
            result.blocks_done, result.executed, result.is_cut, result.first_block
        )
        effort = Effort(
            result.warp_instructions * lanes, work=result.work + (sample.work if sample else 0)
        )
        record = self._record(printed=result.printed, effort=effort, is_cut=result.is_cut)
        if sample is None:
            return record, [*result.tallies.values()]
        notes = (self._what_was_not_checked(sample),)
        return replace(record, notes=notes, is_sampled=True), sample.added_to(result.tallies)

    def _what_was_not_checked(self, sample: Sample) -> str:
        """It has no figures, so that launches of other sizes do not repeat it."""
        has_middle = sample.blocks < self._job.shape.blocks
        where = ", from its first and last blocks," if has_middle else ""
        cut = ", and not to its end" if sample.is_cut else ""
        return (
            f"{self._name} had so much work that only a sample{where} was checked for races and "
            f"unset values{cut}. Every thread was checked for bad addresses and failed asserts. "
            f"To check everything, far more slowly, use `{self._options.caller.all_checks}`."
        )

    def _record(self, **fields: Any) -> LaunchRecord:
        return LaunchRecord(kernel=self._name, shape=self._job.shape, ran_on=SIMULATOR, **fields)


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
