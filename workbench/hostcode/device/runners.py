"""Runs a launch from host code.

An extension's launch is like one from Python. A program's gets the checks of `wb.inspect` too,
since nobody can call that on a program.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from workbench.analysis.timing.estimates import Estimate
from workbench.core.defects import WildAccess
from workbench.core.devices import LaunchShape
from workbench.core.dialects import EXTENSION, PROGRAM
from workbench.core.errors import CompileError, KernelFault, LaunchError
from workbench.core.findings import one_for_each_bug
from workbench.core.target import Device, Target
from workbench.frontends.cuda.compiled_unit import compile_entries
from workbench.hostcode.device.binding import ArgumentBinding
from workbench.hostcode.device.context import Context
from workbench.hostcode.device.costs import UnknownCost
from workbench.hostcode.device.kernel_uses import KernelUses
from workbench.hostcode.device.launch_costs import LaunchCost, LaunchCosts
from workbench.hostcode.device.library_calls import as_bugs_of_the_call, without_library_idioms
from workbench.hostcode.device.memory import MemoryKind
from workbench.hostcode.device.problems import Code
from workbench.hostcode.device.work import Touched
from workbench.ptx.mangling import is_library_kernel
from workbench.runtime.dispatch import dispatch
from workbench.runtime.entry import Entry
from workbench.runtime.launch import launch, target_of
from workbench.runtime.launch_options import Analyses, LaunchOptions, Mode
from workbench.runtime.overrides import OVERRIDES
from workbench.runtime.records import LaunchRecord, has_errors, has_timed_out

# On a GPU, a kernel's first launch is simulated beforehand if it is no larger than this.
_MOST_PREVIEWED_THREADS = 1 << 16
_MOST_PREVIEWED_BYTES = 64 << 20
_MOST_PREVIEWED_STEPS = 300_000
_HEAD_START_CYCLES = 2_000_000  # About a millisecond.
_TOO_EARLY = UnknownCost("it was launched before the first cudaEventRecord")
_FAULT_CODES = {
    "out-of-bounds": Code.ILLEGAL_ADDRESS,
    "misaligned": Code.MISALIGNED_ADDRESS,
    "assert": Code.ASSERT,
    "barrier": Code.LAUNCH_FAILURE,
}


class ExtensionRunner:
    """`launched` has each kernel with each device whose memory it has run on."""

    checks_streams = False

    def __init__(self) -> None:
        self.launched: set[tuple[Entry, Device]] = set()

    def run(self, context: Context, shape: LaunchShape, binding: ArgumentBinding) -> Touched:
        # Until it has made one, a handle can only have come from Python, as from CuPy.
        if context.textures.are_used:
            _lend_textures(context, binding)
        target = target_of(
            binding.entry, binding.arguments, OVERRIDES.get().launch_options(raw=False)
        )
        with binding.staged(), binding.relocated(target.is_simulated):
            dispatch(binding.entry, shape, binding.arguments, raw=False, caller=EXTENSION)
        self.launched.add((binding.entry, target.device))
        return ()

    def clock_note(self, context: Context, spans_copies: bool) -> str:
        return "event times here include the workbench's checks. Time the wrapper with wb.bench."


class Stopwatch:
    """Times one launch by the GPU's own clock, without the time that Python takes to make it."""

    def __init__(self, gpu: int) -> None:
        import torch

        from workbench.runtime.planned import PlannedLaunch

        entry = compile_entries(Path(__file__).with_name("hold.cu").read_text())["hold"]
        self._hold = PlannedLaunch(entry, 1, (1, 1), torch.device("cuda", gpu), {})
        self._start, self._end = (torch.cuda.Event(enable_timing=True) for _ in range(2))

    def seconds(self, work: Callable[[], object]) -> float:
        self._hold(_HEAD_START_CYCLES)
        self._start.record()
        work()
        self._end.record()
        self._end.synchronize()
        return self._start.elapsed_time(self._end) / 1e3


class ProgramRunner:
    """It keeps the options that are in force when it is made."""

    checks_streams = True

    def __init__(self) -> None:
        self._uses, self._costs = KernelUses(), LaunchCosts()
        self._guarded = replace(OVERRIDES.get(), forced=Mode.GUARDED, recorder=None).launch_options(
            False, PROGRAM
        )
        self._later = replace(self._guarded, mode=Mode.SIMULATED, analyses=Analyses())
        self._first = replace(self._later, analyses=Analyses(is_thorough=True))
        self._seen: set[Entry] = set()
        self._stopwatch: Stopwatch | None = None

    def run(self, context: Context, shape: LaunchShape, binding: ArgumentBinding) -> Touched:
        _lend_textures(context, binding)
        touched = self._uses.find(context, shape, binding)
        entry, timeline = binding.entry, context.timeline
        is_first = entry not in self._seen
        is_thorough = is_first and not is_library_kernel(entry.signature.symbol)
        self._seen.add(entry)
        entry.compiled.status.note_launch(entry.name)
        priced = None
        if timeline.is_charting or (timeline.is_timing and not context.device.is_gpu):
            priced = self._costs.find(shape, binding, context.frames, timeline.uploads)
        with binding.staged():
            if context.device.is_gpu:
                if priced and priced.needs_estimate:
                    priced.learn(self._estimate_beside_gpu(context, shape, binding))
                record = self._on_gpu(context, shape, binding, is_first)
            else:
                record = self._simulated(shape, binding, is_thorough, priced)
        timeline.cost = priced.in_program(context) if priced else _TOO_EARLY
        _deliver(context, record, binding)
        return touched

    def _simulated(
        self,
        shape: LaunchShape,
        binding: ArgumentBinding,
        is_thorough: bool,
        priced: LaunchCost | None,
    ) -> LaunchRecord:
        options = self._first if is_thorough else self._later
        if not (priced and priced.needs_estimate):
            return _launch(shape, binding, options)
        # These options are new each time, so that no kept launch answers with its old estimate.
        analyses = replace(options.analyses, estimates=True)
        record = _launch(shape, binding, replace(options, analyses=analyses))
        priced.learn(_sound_estimate(record))
        return record

    def _estimate_beside_gpu(
        self, context: Context, shape: LaunchShape, binding: ArgumentBinding
    ) -> Estimate | None:
        """The launch is simulated as far as its estimate needs, and undone."""
        undo, analyses = (
            binding.checkpoint(context.target),
            Analyses(estimates=True, may_be_cut=True),
        )
        try:
            return _sound_estimate(_launch(shape, binding, replace(self._later, analyses=analyses)))
        except (LaunchError, CompileError):
            return None
        finally:
            undo()

    def _on_gpu(
        self, context: Context, shape: LaunchShape, binding: ArgumentBinding, is_first: bool
    ) -> LaunchRecord:
        entry, target, guarded = binding.entry, context.target, self._guarded
        preview = _preview(shape, binding, target) if is_first else None
        if preview and has_errors(preview):
            return preview
        if preview:
            context.findings = one_for_each_bug([context.findings, preview.findings])
        elif not context.has_errors:
            _warn_of_unfilled_inputs(context, binding)
        if not context.timeline.is_timing:
            return _launch(shape, binding, guarded)
        # The guard would distort the time, so the launch is checked, undone, and run again raw.
        undo, started = binding.checkpoint(target), time.perf_counter()
        record = _launch(shape, binding, guarded)
        # A kernel that cannot be guarded may have changed what cannot be undone, like the heap.
        if has_errors(record) or record.lacked_guard:
            context.timeline.seconds += time.perf_counter() - started
            return record
        undo()
        self._stopwatch = self._stopwatch or Stopwatch(target.device.number)
        entry.loaded(target).function  # noqa: B018 (loads it now, outside the time)
        with binding.relocated(is_simulated=False):
            context.timeline.seconds += self._stopwatch.seconds(
                lambda: launch(entry, shape, binding.arguments, LaunchOptions(Mode.RAW))
            )
        return record

    def clock_note(self, context: Context, spans_copies: bool) -> str:
        if spans_copies or context.timeline.has_concurrency:
            return (
                "events here time kernels as the GPU runs them, but copies pass through the "
                "workbench and streams do not overlap. To time those, run with --nvcc."
            )
        return ""


def _lend_textures(context: Context, binding: ArgumentBinding) -> None:
    if context.kernels.fetches(binding.entry, context.target):
        binding.arguments = context.textures.lend(binding.arguments)


def _launch(shape: LaunchShape, binding: ArgumentBinding, options: LaunchOptions) -> LaunchRecord:
    with binding.relocated(options.mode is Mode.SIMULATED):
        record = launch(binding.entry, shape, binding.arguments, options)
    is_librarys = is_library_kernel(binding.entry.signature.symbol)
    return without_library_idioms(record, binding) if is_librarys else record


def _sound_estimate(record: LaunchRecord) -> Estimate | None:
    """Threads that were stopped have not done their work."""
    was_stopped = any(found.kind in (*_FAULT_CODES, "timeout") for found in record.findings)
    return None if was_stopped else record.estimate


def _preview(shape: LaunchShape, binding: ArgumentBinding, target: Target) -> LaunchRecord | None:
    """Simulates a small launch, for the races and unset values that the guard cannot see.

    The launch is undone unless it meets an error.
    """
    nbytes = sum({buffer.address: buffer.nbytes for buffer in binding.arguments.buffers}.values())
    if shape.threads > _MOST_PREVIEWED_THREADS or nbytes > _MOST_PREVIEWED_BYTES:
        return None
    undo, record = binding.checkpoint(target), None
    thorough = Analyses(is_thorough=not is_library_kernel(binding.entry.signature.symbol))
    options = LaunchOptions(
        Mode.SIMULATED, step_limit=_MOST_PREVIEWED_STEPS, analyses=thorough, caller=PROGRAM
    )
    # A chosen target may be unable to run what the GPU can.
    with suppress(LaunchError, CompileError):
        record = _launch(shape, binding, options)
    if record and has_timed_out(record):
        record = None
    if not (record and has_errors(record)):
        undo()
    return record


def _warn_of_unfilled_inputs(context: Context, binding: ArgumentBinding) -> None:
    entry = binding.entry
    for _, reference, allocation in binding.named:
        if allocation.kind is not MemoryKind.DEVICE or allocation.is_touched:
            continue
        if allocation not in binding.written(context.kernels.writes(entry, context.target)):
            context.warn(
                f"{entry.name} can only read `{reference.name}`, and "
                f"{context.memory.describe(allocation)} was never written",
                "Memory from cudaMalloc starts out holding garbage. Is a cudaMemcpy missing?",
            )


def _deliver(context: Context, record: LaunchRecord, binding: ArgumentBinding) -> None:
    context.timeline.printed += record.printed
    for text in record.notes if record.lacked_guard or record.is_sampled else record.intended_races:
        context.problems.say_once(f"Note: {text}")
    if record.findings:
        _deliver_findings(context, record, binding)


def _deliver_findings(context: Context, record: LaunchRecord, binding: ArgumentBinding) -> None:
    findings = [
        found
        for found in record.findings
        if not (found.kind == "uninitialized" and context.has_errors)
    ]
    defects = (found.defect for found in record.findings)
    if binding.suspects and any(isinstance(bad, WildAccess) and bad.is_null for bad in defects):
        raise binding.suspects[0]
    if is_library_kernel(binding.entry.signature.symbol):
        findings = as_bugs_of_the_call(findings, context, binding)
    context.findings = one_for_each_bug([context.findings, findings])
    for found in findings:
        if found.kind == "timeout":
            raise KernelFault.from_findings([found])
        if found.severity == "error" and not context.timeline.fault:
            context.timeline.fault = _FAULT_CODES.get(found.kind, Code.SUCCESS)
