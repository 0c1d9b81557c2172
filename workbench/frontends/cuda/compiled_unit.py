"""A compiled module that was made from CUDA C++."""

from functools import partial
from pathlib import Path

from workbench.backends.targets import current_target
from workbench.core.announcements import warn
from workbench.core.sources import SourceFile
from workbench.core.target import Card, Target
from workbench.frontends.cuda.builds import Build
from workbench.frontends.cuda.failures import warnings_in
from workbench.frontends.cuda.flags import parse_flags
from workbench.frontends.cuda.language import cuda_language
from workbench.frontends.cuda.unit import Unit, prepare
from workbench.ptx.code import DeviceCode
from workbench.runtime.compiled_module import CompiledModule
from workbench.runtime.entry import Entry
from workbench.runtime.memory_limits import require_variables_fit


class CompiledUnit(CompiledModule):
    """`build` is the one for the home target."""

    def __init__(self, unit: Unit, home: Target) -> None:
        self.unit, self.build = unit, Build(unit, home.card.capability)
        require_variables_fit(self.build.code, home)
        super().__init__(partial(_code_for, self.build), cuda_language(self.build.code), home)

    def instantiate(self, instance: str) -> Entry:
        (signature,) = self.code(self.home, instance).signatures
        return Entry(self, signature, instance)


def _code_for(home: Build, card: Card, instance: str) -> DeviceCode:
    is_home = card.capability == home.code.job.capability and not instance
    return (home if is_home else Build(home.unit, card.capability, instance)).code


def compile_unit(unit: Unit) -> CompiledUnit:
    """Raises CompileError, and prints any warnings."""
    compiled = CompiledUnit(unit, current_target())
    warn(warnings_in(compiled.build.log, unit))
    return compiled


def compile_entries(source: str, options: tuple[str, ...] = ()) -> dict[str, Entry]:
    """The kernels of a source that has no templates or overloads among them."""
    compiled = compile_unit(prepare(SourceFile("", source), (), Path.cwd(), parse_flags(options)))
    return {found.name: Entry(compiled, found) for found in compiled.build.code.signatures}
