"""The general route of every launch: from cells, ops, optimizers, CuPy and host code."""

from collections.abc import Sequence
from dataclasses import replace

from workbench.core.buffers import Buffer
from workbench.core.devices import LaunchShape
from workbench.core.explanations.findings import findings_of, notes_on_intended_races
from workbench.core.explanations.scene import Scene
from workbench.core.findings import Finding
from workbench.core.interrupts import Interrupted, interruptible
from workbench.core.target import Target
from workbench.debugger.keeper import Keeper
from workbench.runtime.arguments import Arguments
from workbench.runtime.entry import Entry
from workbench.runtime.keeping import KEPT_FOR_A_FINDING, Keeping, with_debugger
from workbench.runtime.launch_options import LaunchOptions, Mode
from workbench.runtime.memory_limits import require_frames_fit
from workbench.runtime.records import LaunchRecord, Outcome
from workbench.runtime.shapes import require_fit, require_resident
from workbench.runtime.simulation import job_of, simulate
from workbench.toolkit.resources import MAX_LOCAL_BYTES


def target_of(entry: Entry, arguments: Arguments, options: LaunchOptions) -> Target:
    return entry.target(arguments.device, simulates=options.mode is Mode.SIMULATED)


def launch(
    entry: Entry, shape: LaunchShape, arguments: Arguments, options: LaunchOptions
) -> LaunchRecord:
    """Runs a kernel. Its bugs and its printed text are in the record, and nothing is shown.

    Raises LaunchError if it cannot run, and KernelFault only if it broke the GPU's context.
    """
    try:
        repeated = None
        if arguments.repeats and not (arguments.device.is_gpu or options.keeper):
            if entry.compiled.variables.symbols:
                entry.bring_variables(target_of(entry, arguments, options))
            repeated = arguments.repeats.run(shape, arguments.packed, options)
        record, tallies = repeated or _run(entry, shape, arguments, options)
    except Interrupted as interrupted:
        if interrupted.tallies:
            scene = _scene(entry, shape, arguments, options)
            interrupted.findings = findings_of(interrupted.tallies, scene)
        raise
    if not tallies:
        return record
    scene = _scene(entry, shape, arguments, options)
    findings, intended = findings_of(tallies, scene), notes_on_intended_races(tallies, scene)
    if record.kept:
        opening = with_debugger(findings, record.kept)
    else:
        opening = kept_late(findings, entry, record.shape, arguments, options)
    notes = *record.notes, *intended
    return replace(record, findings=opening, notes=notes, intended_races=intended, kept=None)


def kept_late(
    findings: Sequence[Finding],
    entry: Entry,
    shape: LaunchShape,
    arguments: Arguments,
    options: LaunchOptions,
) -> tuple[Finding, ...]:
    """The same findings, able to open the debugger on the memory that their launch left."""
    kept = None
    if not options.keeper and any(found.severity == "error" for found in findings):
        kept = _keeping(Keeper(KEPT_FOR_A_FINDING), entry, shape, arguments, options).late()
    return with_debugger(findings, kept)


def _keeping(
    keeper: Keeper, entry: Entry, shape: LaunchShape, arguments: Arguments, options: LaunchOptions
) -> Keeping:
    target = target_of(entry, arguments, options)
    job = job_of(entry, target, shape, arguments, options, Buffer.host_bytes)
    return Keeping(keeper, entry, target, job, arguments)


@interruptible()
def _run(entry: Entry, shape: LaunchShape, arguments: Arguments, options: LaunchOptions) -> Outcome:
    target = target_of(entry, arguments, options)
    if not entry.code(target).surely_fits(shape):
        target = entry.with_room(target, shape.shared_bytes)
        resources = entry.resources(target)
        require_fit(entry.name, shape, target.card, resources)
        if resources.largest_frame > MAX_LOCAL_BYTES:
            require_frames_fit(entry.code(target), entry.signature)
    if shape.is_cooperative or entry.uses_grid_group(target):
        shape = replace(shape, is_cooperative=True)
        require_resident(entry.name, shape, target.card, entry.resources(target))
    entry.bring_variables(target)
    run = simulate if target.is_simulated else _run_on_gpu
    keeping = options.keeper and _keeping(options.keeper, entry, shape, arguments, options)
    if not (keeping and (kept := keeping.start())):
        return run(entry, target, shape, arguments, options)
    try:
        record, tallies = run(entry, target, shape, arguments, options)
    finally:
        keeping.finish(kept)
    kept.work = record.effort.work if record.effort.steps else None
    return replace(record, kept=kept), tallies


def _scene(entry: Entry, shape: LaunchShape, arguments: Arguments, options: LaunchOptions) -> Scene:
    sources = entry.code(target_of(entry, arguments, options)).sources
    language = entry.compiled.language
    return Scene(entry.name, shape, arguments.packed, sources, language, options.caller)


def _run_on_gpu(
    entry: Entry, target: Target, shape: LaunchShape, arguments: Arguments, options: LaunchOptions
) -> Outcome:
    tallies, printed, unguardable = entry.loaded(target).run(
        shape,
        arguments.packed,
        arguments.textures,
        is_guarded=options.mode is Mode.GUARDED,
        timeout=options.timeout,
    )
    record = LaunchRecord(kernel=entry.name, shape=shape, ran_on=target.card.name, printed=printed)
    if unguardable:
        note = (
            f"{entry.name} runs unguarded on the GPU, because {unguardable}. "
            "A bad access or an endless loop in it can mean restarting Python."
        )
        record = replace(record, notes=(note,), lacked_guard=True)
    return record, tallies
