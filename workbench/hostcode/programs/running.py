"""Builds a source that has a main(), and runs it."""

import re

from workbench.backends.targets import current_device
from workbench.core.errors import CompileError, Diagnostic, KernelFault, ProgramError
from workbench.core.findings import one_for_each_bug
from workbench.core.target import CPU, Device
from workbench.core.wording import note
from workbench.frontends.cuda.compiled_unit import CompiledUnit
from workbench.hostcode.building import toolchain
from workbench.hostcode.building.binaries import Binary
from workbench.hostcode.building.foreign import NeedsNvcc, template_library_in
from workbench.hostcode.building.host_compiler import including
from workbench.hostcode.building.nvcc import build_with_nvcc, require_nvcc
from workbench.hostcode.building.nvcc_discovery import find_matching_nvcc, missing_nvcc
from workbench.hostcode.building.options import BuildOptions
from workbench.hostcode.building.sources import Sources
from workbench.hostcode.building.texts import Texts
from workbench.hostcode.device.chart import ChartRecorder
from workbench.hostcode.device.context import Context
from workbench.hostcode.device.problems import FatalError
from workbench.hostcode.device.runners import ProgramRunner
from workbench.hostcode.device.schedule import Schedule
from workbench.hostcode.programs import crashes
from workbench.hostcode.programs.builds import (
    PROGRAM_NAME,
    CheckedProgram,
    build_checked_with_nvcc,
    build_with_host_compiler,
)
from workbench.hostcode.programs.child import Child
from workbench.hostcode.programs.process import Ended, Flood, Process, ProgramSettings, TimeIsUp
from workbench.hostcode.programs.reporting import report
from workbench.hostcode.programs.serving import Server
from workbench.runtime.overrides import options

_INPUT = re.compile(r"\b(cin|stdin|scanf)\b")


class HostProgram:
    """`compiled` has its kernels, unless only nvcc can compile them."""

    def __init__(self, sources: Sources, options: BuildOptions, settings: ProgramSettings) -> None:
        self._sources, self._options, self._settings = sources, options, settings
        self.compiled: CompiledUnit | None = None
        self._need: NeedsNvcc | None = None
        if settings.uses_nvcc:
            return
        # Seeing this in the source saves a host compile that would fail, and so is never cached.
        library = template_library_in(unit := sources.unit(options.device))
        if library and find_matching_nvcc():
            self._need = NeedsNvcc(library)
            if not unit.split.kernels:
                return
        try:
            self.compiled = sources.compile_device_code(options.device, _device(settings))
        except NeedsNvcc as need:
            self._need = self._need or need
        except CompileError:
            if not library:
                raise
            self._need = NeedsNvcc(library)  # NVRTC cannot read all of its headers.

    def run(self) -> None:
        """Raises KernelFault or ProgramError, once all of the program's output has been shown."""
        if program := self._build_checked():
            if not self._settings.is_command and _INPUT.search(program.texts.code):
                note(
                    "a program in a cell gets no input, so what it reads is left unset. Write the "
                    "values into the code, or pass them as arguments, as in `%%cuda -- 1000`."
                )
            _run_checked(program, self._settings)
            return
        nvcc = require_nvcc(str(self._need) if self._need else None)
        texts = Texts(self._sources.unit(self._options.device))
        roots = {"program.cu": including(*self._sources.paths(texts))}
        binary = build_with_nvcc(nvcc, PROGRAM_NAME, texts, roots, self._options)
        _run_unchecked(binary, self._settings)

    def _build_checked(self) -> CheckedProgram | None:
        """None if it needs CUDA's own runtime."""
        sources, options = self._sources, self._options
        try:
            if self.compiled and not self._need:
                return build_with_host_compiler(sources, options, self.compiled)
        except NeedsNvcc as need:
            self._need = need
        if not (self._need and self._need.suits_our_runtime):
            return None
        device = _device(self._settings)
        if not (nvcc := find_matching_nvcc()):
            if device.is_gpu and toolchain.find_nvcc():
                return None
            raise missing_nvcc(str(self._need))
        try:
            return build_checked_with_nvcc(nvcc, sources, options, device, self.compiled)
        except NeedsNvcc as need:
            self._need = need
        return None


def _device(settings: ProgramSettings) -> Device:
    return CPU if settings.simulates else current_device()


def _run_unchecked(binary: Binary, settings: ProgramSettings) -> None:
    process = Process(binary, settings)
    try:
        with process.running():
            process.wait()
    except Ended:
        error = _exit_error(process.popen.returncode)
    except (TimeIsUp, Flood) as limit:
        error = limit
    if error:
        raise ProgramError(str(Diagnostic("error", error.message, hint=error.hint)))


def _exit_error(status: int) -> FatalError | None:
    if status < 0:
        return crashes.unexplained(-status)
    return FatalError(f"the program ended with exit status {status}") if status else None


def _run_checked(program: CheckedProgram, settings: ProgramSettings) -> None:
    with options(timeout=settings.timeout, checks=settings.checks):
        runner = ProgramRunner()
    child = Child(program.binary, settings)
    context = Context(program.compiled, program.texts, child, runner, _device(settings))
    chart = ChartRecorder() if settings.on_chart else None
    if chart or not context.device.is_gpu:
        context.timeline.schedule = Schedule(context.rated_card.rates, chart)
    server, has_ended = Server(context, child), False
    try:
        with child.process.running():
            has_ended = server.run()
            was_not_waited_for = has_ended and bool(context.timeline.printed)
            context.timeline.show_printed()
        if was_not_waited_for:
            note(
                "the program ended without waiting for its last kernel. Plain CUDA can then lose "
                "what that printed: call cudaDeviceSynchronize() before the end."
            )
    except TimeIsUp as timeout:
        context.problems.add(context.frames, timeout)
    except Flood as flood:
        context.problems.add((), flood)
    except KernelFault as fault:
        context.findings = one_for_each_bug([context.findings, fault.findings])
    except KeyboardInterrupt:
        context.timeline.show_printed()
        raise
    finally:
        child.close()
        context.textures.drop_all()
        context.memory.drop_all()
    if has_ended and (error := _exit_error(child.process.popen.returncode)):
        context.problems.add((), error)
    if settings.on_chart and chart and context.timeline.schedule:
        context.timeline.schedule.finish()
        settings.on_chart(chart.drawn(context.rated_card, context.lines))
    report(context)
