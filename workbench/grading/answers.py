"""Compiles an answer by itself, and launches its kernels as the exercise says."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

from workbench.core.announcements import announce
from workbench.core.errors import CompileError, LaunchError, UsageError
from workbench.core.sources import SourceFile
from workbench.core.target import SIMULATED_CARD
from workbench.core.wording import listing
from workbench.frontends.cuda.compiled_unit import CompiledUnit
from workbench.frontends.cuda.failures import warnings_in
from workbench.frontends.cuda.module import Module, own_kernels
from workbench.frontends.cuda.unit import Unit, prepare_untrusted
from workbench.grading.cases import Arguments, Case
from workbench.grading.driving import drive
from workbench.grading.exercises import Exercise, Heading
from workbench.grading.launches import Choice, listed_launches, read_choices, require_small
from workbench.runtime.kernel import Kernel
from workbench.runtime.variables import Variable


@dataclass(frozen=True)
class Answer:
    exercise: Exercise
    unit: Unit
    module: Module
    choices: dict[str, Choice]
    warnings: list[str]

    @cached_property
    def kernels(self) -> dict[str, Kernel]:
        """All that the source defines, and not only those that are launched."""
        return own_kernels(self.module)

    def run(self, case: Case, arguments: Arguments) -> None:
        self.prepared(case, arguments)()

    def set_constants(self, arguments: Arguments) -> None:
        for name, declaration in self.exercise.constants.items():
            try:
                if not isinstance(variable := self.module[name], Variable):
                    raise UsageError
                variable.set(arguments[name])
            except (UsageError, LaunchError):
                raise LaunchError(
                    f"The exercise sets {name} before it launches anything, and could not set the "
                    f"answer's. Declare it as the starter does:\n    {declaration}"
                ) from None

    def prepared(self, case: Case, arguments: Arguments) -> Callable[[], None]:
        """Sets the constants, and gives what is left to do: the launches."""
        self.set_constants(arguments)
        if self.exercise.is_driven:
            return partial(drive, case, self.kernels, arguments)
        calls = []
        for found in listed_launches(self.exercise, self.choices, case.sizes):
            name, shape, known = found.heading.name, found.shape, arguments | found.turn
            if case.is_simulated:
                require_small(name, shape)
            launch = self.kernels[name][shape.grid, shape.block, shape.shared_bytes]
            calls.append(partial(launch, *(known[name] for name in found.heading.parameters)))
        return partial(_call_each, calls)

    def for_this_machine(self) -> "Answer":
        """The same, compiled first for the GPU that is present, and with its variables fresh."""
        card = None if self.exercise.card is SIMULATED_CARD else self.exercise.card
        return replace(self, module=Module(CompiledUnit(self.unit, card)))


def _call_each(calls: list[partial[None]]) -> None:
    for call in calls:
        call()


def compile_answer(exercise: Exercise, source: SourceFile) -> Answer:
    """Compiles for the simulator, whatever GPU is present. Raises CompileError or LaunchError."""
    compiled = CompiledUnit(prepare_untrusted(source), exercise.card)
    module, build = Module(compiled), compiled.build
    kernels = own_kernels(module)
    for heading in exercise.headings:
        _require_kernel(heading, kernels)
        for signature in build.code.signatures:
            if signature.name == heading.name:
                _require_parameters(heading, [found.name for found in signature.parameters])
    announce(diagnostics := warnings_in(build.log, compiled.unit))
    warnings = list(map(str, diagnostics))
    return Answer(exercise, compiled.unit, module, read_choices(exercise, source), warnings)


def _require_kernel(heading: Heading, kernels: Mapping[str, Kernel]) -> None:
    if heading.name not in kernels:
        found = f"only {listing(kernels)}" if kernels else "none"
        raise CompileError(
            f"The exercise launches a kernel called {heading.name}, and the answer has {found}. "
            f"Declare it as the starter does:\n    __global__ void {heading.text}"
        )


def _require_parameters(heading: Heading, names: list[str]) -> None:
    """Parameters may be renamed, since they are passed by position."""
    wanted = list(heading.parameters)
    if len(names) != len(wanted) or (names != wanted and sorted(names) == sorted(wanted)):
        raise LaunchError(
            f"The answer's {heading.name} takes ({', '.join(names)}). Keep the starter's "
            f"parameters, in their order:\n    __global__ void {heading.text}"
        )
