"""Compiles a unit for one card, through the cache, and reads its kernels' and variables' types."""

import base64
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from functools import cached_property, partial
from typing import Any

from workbench.core.cache import cache_key, cached_text
from workbench.core.signatures import Parameter, Signature, VariableInfo
from workbench.cpp.declarations import parameter_name
from workbench.frontends.cuda.failures import compile_error, require_kernel_keywords
from workbench.frontends.cuda.newer_cards import FailedBuild, explain, suspects_in
from workbench.frontends.cuda.passes import Compilation, PassSettings
from workbench.frontends.cuda.unit import Unit
from workbench.ptx.code import KERNEL, VARIABLE, DeviceCode
from workbench.ptx.debug_info import DebugInfo
from workbench.ptx.dwarf import debug_sections
from workbench.ptx.mangling import plain_parameter_types, qualified_name, stable_symbol
from workbench.toolkit.jobs import NvrtcFailure
from workbench.toolkit.nvrtc import Output


@dataclass(frozen=True)
class _CacheEntry:
    """The debug sections are in base64."""

    output: str
    settings: dict[str, Any]
    debug: dict[str, str]


class Build:
    """A unit compiled for one card, with one template `instance` if that is given.

    `set_aside` is the host code that NVRTC was not shown.
    """

    def __init__(self, unit: Unit, capability: int, instance: str = "") -> None:
        self.unit, self._instance = unit, instance
        self._plain: dict[str, list[Parameter] | None] = {}
        compilation = Compilation(unit, capability, instance)
        layout = [found.name for found in (*fields(_CacheEntry), *fields(PassSettings))]
        key = cache_key(layout, compilation.job().key, [file.source.text for file in unit.files])
        text = cached_text(
            key, lambda: json.dumps(vars(self._compile(compilation))), is_counted=True
        )
        self._stored = _CacheEntry(**json.loads(text))
        compilation.settings = PassSettings(**self._stored.settings)
        output = Output.from_json(self._stored.output)
        self.log, self.set_aside = output.log, compilation.set_aside
        self.code = DeviceCode(
            job=compilation.job(),
            output=output,
            sources=unit.sources,
            signatures=list(map(self._signature, self._kernel_symbols(output))),
            variables=declared_variables(unit, output.ptx, lambda: self._debug),
            macros=unit.flags.macros,
            is_relocatable=compilation.settings.is_relocatable,
        )

    def _compile(self, compilation: Compilation) -> _CacheEntry:
        require_kernel_keywords(self.unit)
        try:
            output = compilation.run()
            needs_types = self.unit.split.may_have_variables and VARIABLE.search(output.ptx)
            plain = map(self._plain_parameters, self._kernel_symbols(output))
            sections = {}
            if needs_types or None in plain:
                sections = debug_sections(compilation.job().unoptimised_ptx())
        except NvrtcFailure as failure:
            error = compile_error(failure.log, self.unit, compilation.set_aside, self._instance)
            raise FailedBuild(error, suspects_in(compilation.failed_logs, self.unit)) from None
        debug = {name: base64.b64encode(data).decode() for name, data in sections.items()}
        return _CacheEntry(output.to_json(), asdict(compilation.settings), debug)

    @cached_property
    def _debug(self) -> DebugInfo:
        return DebugInfo(
            {name: base64.b64decode(data) for name, data in self._stored.debug.items()}
        )

    def _kernel_symbols(self, output: Output) -> list[str]:
        if self._instance:
            return [output.symbol]
        # Template instances are reached by their own names, and CUB's kernel not at all.
        return [symbol for symbol in KERNEL.findall(output.ptx) if not _is_instance(symbol)]

    def _plain_parameters(self, symbol: str) -> list[Parameter] | None:
        """Remembered in a dict, since a `functools.cache` could not be pickled with a kernel."""
        if symbol not in self._plain:
            self._plain[symbol] = _plain_parameters(self.unit, symbol)
        return self._plain[symbol]

    def _signature(self, symbol: str) -> Signature:
        parameters = self._plain_parameters(symbol)
        if parameters is None:
            parameters = self._debug.parameters(stable_symbol(symbol))
        name = self._instance or qualified_name(symbol)
        return Signature(name, stable_symbol(symbol), tuple(parameters))


def declared_variables(unit: Unit, ptx: str, debug: Callable[[], DebugInfo]) -> list[VariableInfo]:
    split = unit.split
    # NVRTC also emits the source's plain constants, and those of its libraries.
    declared = split.device_names - split.neutral_names if split.may_have_variables else set()
    return [
        VariableInfo(name, stable_symbol(symbol), ctype, short_name in split.const_names)
        for symbol in VARIABLE.findall(ptx)
        if (short_name := (name := qualified_name(symbol)).rpartition("::")[2]) in declared
        and not name.startswith(("cuda::", "cub::", "thrust::"))
        and (ctype := debug().variable_type(stable_symbol(symbol)))
    ]


def build_for(unit: Unit, capability: int, instance: str = "") -> Build:
    """Raises CompileError, which is a NeedsNewerCard if another card would do better."""
    try:
        return Build(unit, capability, instance)
    except FailedBuild as failed:
        newer = partial(Build, unit, instance=instance)
        raise explain(failed, capability, instance, newer) from None


def _is_instance(symbol: str) -> bool:
    name = qualified_name(symbol).rpartition("::")[2]
    return symbol.startswith("_Z") and symbol.partition(f"{len(name)}{name}")[2].startswith("I")


def _plain_parameters(unit: Unit, symbol: str) -> list[Parameter] | None:
    """Takes types from the symbol and names from the source. None if either is uncertain."""
    types = plain_parameter_types(symbol)
    name = qualified_name(symbol)
    written = [kernel for kernel in unit.split.kernels if kernel.qualified_name == name]
    if types is None or len(written) != 1 or len(written[0].parameters) != len(types):
        return None
    names = [found for tokens in written[0].parameters if (found := parameter_name(tokens))]
    return list(map(Parameter, names, types)) if len(names) == len(types) else None
