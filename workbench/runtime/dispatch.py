"""A launch from Python: it takes the options in force, and its record is shown or collected."""

import sys
from typing import Any

from workbench.backends.gpu import driver
from workbench.core.announcements import announce
from workbench.core.devices import LaunchShape
from workbench.core.dialects import PYTHON, Caller
from workbench.core.errors import KernelFault
from workbench.core.interrupts import interruptible
from workbench.runtime.arguments import Arguments
from workbench.runtime.calls import KernelCall
from workbench.runtime.entry import Entry
from workbench.runtime.launch import kept_late, launch, target_of
from workbench.runtime.launch_options import Mode
from workbench.runtime.overrides import OVERRIDES, Recorder
from workbench.runtime.records import LaunchRecord, has_errors, has_timed_out


def call(entry: Entry, shape: LaunchShape, values: tuple[Any, ...], *, raw: bool) -> None:
    """Launches with Python values, and prepares the fast path for more calls like this one."""
    arguments = entry.convention.bind(entry.signature, values)
    dispatch(entry, shape, arguments, raw=raw)
    if not arguments.device.is_gpu:
        return
    options = OVERRIDES.get().launch_options(raw)
    if not (target := target_of(entry, arguments, options)).is_simulated:
        entry.fast_path.prepare(entry.loaded(target), values, raw=options.mode is Mode.RAW)


def keep_for_debugging(
    fault: KernelFault, entry: Entry, shape: LaunchShape, values: tuple[Any, ...]
) -> None:
    """For a fault on the fast path. One with no thread has broken the GPU, memory and all."""
    if all(found.thread for found in fault.findings):
        arguments = entry.convention.bind(entry.signature, values)
        options = OVERRIDES.get().launch_options(raw=False)
        fault.findings[:] = kept_late(fault.findings, entry, shape, arguments, options)


@interruptible()
def dispatch(
    entry: Entry,
    shape: LaunchShape,
    arguments: Arguments,
    *,
    raw: bool,
    caller: Caller = PYTHON,
    is_trusted: bool = False,
) -> None:
    entry.compiled.status.note_launch(entry.name)
    overrides, store = OVERRIDES.get(), entry.compiled.variables
    options, recorder = overrides.launch_options(raw, caller, is_trusted), overrides.recorder
    if recorder and store.symbols and store not in recorder.variables_before:
        entry.bring_variables(target_of(entry, arguments, options))
        recorder.variables_before[store] = store.snapshot()
    if not recorder:
        record = launch(entry, shape, arguments, options)
    else:
        with recorder.around_launch(arguments.buffers):
            record = launch(entry, shape, arguments, options)
        target = target_of(entry, arguments, options)
        code, symbol = entry.code(target), entry.signature.symbol
        numbers = [packed for packed in arguments.packed if not packed.references]
        recorder.calls.append(KernelCall(entry.name, code, symbol, is_trusted, numbers))
        recorder.cards.add(target.card)
    if overrides.forced is None and not arguments.device.is_gpu and driver.gpu_count():
        _say_once(
            entry,
            "idle GPU",
            f"Note: {entry.name} ran in the simulator because its tensors are on the CPU. "
            "To use the GPU, make them with device=wb.device or move them with .cuda().",
        )
    _deliver(entry, record, recorder)


def _deliver(entry: Entry, record: LaunchRecord, recorder: Recorder | None) -> None:
    if recorder:
        recorder.launches.append(record)
    else:
        sys.stdout.write(record.printed)
        for text in record.notes:
            _say_once(entry, text, f"Note: {text}")
    # Going on after a timeout could mean waiting out another at every launch of a loop.
    if has_errors(record) and (recorder is None or recorder.raises or has_timed_out(record)):
        raise KernelFault.from_findings(sorted(record.findings, key=lambda found: found.severity))
    if recorder is None:
        announce(record.findings)
        for warning in record.findings:
            _say_once(entry, (warning.kind, warning.file, warning.line), str(warning))


def _say_once(entry: Entry, key: object, text: str) -> None:
    if key not in entry.said:
        entry.said.add(key)
        print(text, file=sys.stderr)
