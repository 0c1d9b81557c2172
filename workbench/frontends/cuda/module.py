"""Compiling a source into a module of kernels and variables."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from workbench.core.card_choice import card_named
from workbench.core.errors import UsageError
from workbench.core.sources import SourceFile, normalise
from workbench.core.wording import closest, describe, listing, note
from workbench.frontends.cuda.compiled_unit import CompiledUnit, compile_unit
from workbench.frontends.cuda.families import CudaFamily, Overloads, Template, template_arguments
from workbench.frontends.cuda.flags import parse_flags
from workbench.frontends.cuda.includes import read_source
from workbench.frontends.cuda.unit import Unit, prepare
from workbench.runtime.entry import Entry
from workbench.runtime.kernel import Kernel
from workbench.runtime.variables import Variable

_FILE_NAME = re.compile(r"[^\n;{}#]+\.(cu|cuh|cpp|h)")
_MOST_LISTED = 8


class UnknownName(UsageError, AttributeError, KeyError):
    def __str__(self) -> str:  # KeyError's would quote the message.
        return str(self.args[0])


class Module:
    """A compiled source. Its only public attributes are the source's kernels and variables.

    `module["ns::name"]` reaches into a namespace, and `module["scale<float, 4>"]` instantiates a
    template. Assigning to a variable, `module.gain = 2.0`, sets it.
    """

    def __init__(self, compiled: CompiledUnit) -> None:
        self._compiled = compiled
        self._templates = {
            kernel.qualified_name: kernel
            for kernel in compiled.unit.split.kernels
            if kernel.template_parameters
        }
        self._instances: dict[str, Kernel] = {}
        code, entries = compiled.build.code, defaultdict(list)
        for signature in code.signatures:
            entries[signature.name].append(Entry(compiled, signature))
        families = [
            *(Template(compiled, kernel) for kernel in self._templates.values()),
            *(Overloads(compiled, namesakes) for namesakes in entries.values()),
        ]
        self._members: dict[str, Kernel | Variable] = {own.name: _kernel(own) for own in families}
        for info in code.variables:
            self._members[info.name] = Variable(info, compiled.variables, compiled.read_variable)

    def __getitem__(self, name: str) -> Any:
        if not isinstance(name, str):
            raise UsageError(
                "A module holds kernels, and is not one itself. Pick one, then launch it: "
                f"module.{next(iter(dir(self)), 'name')}[blocks, threads](...)."
            )
        if "<" not in name:
            return self._members[self._qualified(name.strip())]
        if name not in self._instances:
            self._instances[name] = self._instantiate(name)
        return self._instances[name]

    def _instantiate(self, name: str) -> Kernel:
        stem, given = name.partition("<")[0].strip(), template_arguments(name)
        if given is None:
            raise UsageError(f"{name!r} names no kernel. Write it like 'scale<float, 4>'.")
        # A template that a macro makes is not among the members, but the compiler knows it.
        is_known = stem in self or stem not in self._compiled.unit.split.device_names
        qualified = self._qualified(stem) if is_known else stem
        if qualified in self._templates:
            template = Template(self._compiled, self._templates[qualified], given)
            if template.needs_deduction:
                return _kernel(template)
        elif is_known:
            raise UsageError(f"{name!r} names no kernel: {qualified} is not a template.")
        entry = self._compiled.instantiate(f"{qualified}<{', '.join(given)}>")
        return _kernel(Overloads(self._compiled, [entry]))

    def _qualified(self, name: str) -> str:
        if name in self._members:
            return name
        matches = [known for known in self._members if known.endswith(f"::{name}")]
        if len(matches) == 1:
            return matches[0]
        split, advice = self._compiled.unit.split, f"It has {listing(self._members) or 'none'}."
        if matches:
            advice = f"Say which: {listing((f'module[{known!r}]' for known in matches), 'or')}."
        elif name in split.device_names or any(piece.name == name for piece in split.host):
            advice += " Only a __global__ function can be launched from Python; a template that a "
            advice += f'macro makes needs its arguments, as in module["{name}<float>"].'
        elif meant := closest(name, self._members):
            advice = f"Did you mean {meant!r}?"
        raise UnknownName(f"The module has no kernel or variable {name!r}. {advice}")

    def __getattr__(self, name: str) -> Any:
        if "_members" not in vars(self):  # As while it is being copied.
            raise AttributeError(name)
        return self[name]

    def __setattr__(self, name: str, value: object) -> None:
        if name in ("_compiled", "_templates", "_instances", "_members"):
            super().__setattr__(name, value)
        elif isinstance(member := self[name], Variable):
            member.set(value)
        else:
            raise UsageError(f"{name} is a kernel, and only a variable can be set.")

    __iter__ = None

    def __contains__(self, name: str) -> bool:
        return name in self._members or name in dir(self)

    def __dir__(self) -> list[str]:
        return [name.rpartition("::")[2] for name in self._members]

    def __repr__(self) -> str:
        rows = (getattr(member, "signature", member) for member in self._members.values())
        return "\n  ".join(map(str, ["module with" if self._members else "empty module", *rows]))


def _kernel(family: CudaFamily) -> Kernel:
    return Kernel(family, partial(Module, family.compiled))


def compile(
    source: str | os.PathLike[str],
    *,
    defines: Mapping[str, object] | None = None,
    options: str | Sequence[str] = (),
    target: str | None = None,
) -> Module:
    """Compiles CUDA C++, given as text or as the Path of a file.

    `defines={"TILE": 16}` sets macros. `options` are spelled as for nvcc: "-I include".
    `target` is the card that its kernels are simulated as: "T4", "L4", "A100" or "H100".
    Raises CompileError, and prints any warnings.
    """
    if isinstance(source, os.PathLike):
        main, folder = read_source(Path(source)), Path(source).parent
    elif not isinstance(source, str):
        raise UsageError(f"wb.compile takes CUDA source text or a Path, not {describe(source)}.")
    elif _FILE_NAME.fullmatch(source):
        raise UsageError(f"A str is source text. To compile a file: wb.compile(Path({source!r})).")
    else:
        main, folder = SourceFile("", normalise(source)), Path.cwd()
    flags = parse_flags(options, defines)
    if target is not None:
        flags = replace(flags, card=card_named(target))
    return compile_source(prepare(main, (), folder, flags))


def compile_source(unit: Unit, is_shared: bool = False) -> Module:
    """The host code of a source that `is_shared` may yet run, in a program that uses it."""
    compiled = compile_unit(unit)
    set_aside = [piece for piece in compiled.build.set_aside if piece.kind != "alias"]
    labels = list(dict.fromkeys(piece.label for piece in set_aside if piece.name))
    if labels and not is_shared:
        if len(labels) > _MOST_LISTED:
            labels[_MOST_LISTED - 1 :] = [f"{len(labels) - _MOST_LISTED + 1} more"]
        advice = " To run main(), use a %%cuda cell or `workbench run`."
        note(
            f"host code was set aside and will not run: {listing(labels)}. "
            "Launch kernels from Python, as in kernel[blocks, threads](...)."
            + (advice if "main()" in labels else "")
        )
    written = unit.split.kernels
    for name in {kernel.qualified_name for kernel in written if kernel.template_parameters}:
        namesakes = [kernel for kernel in written if kernel.qualified_name == name]
        if sum("<" not in kernel.head for kernel in namesakes) > 1:  # Specialisations aside.
            note(
                f"only one of the kernels called {name} can be launched. "
                "Give the template its own name."
            )
    return Module(compiled)


def own_kernels(module: Module, with_borrowed: bool = False) -> dict[str, Kernel]:
    """By short name, the kernels of the source and its headers. Those of helpers are borrowed."""
    unit = module._compiled.unit
    helpers = set(unit.helper_paths)
    borrowed = {name for name, paths in unit.split.kernel_paths.items() if paths <= helpers}
    short_names = dir(module)
    return {
        name if short_names.count(short := name.rpartition("::")[2]) > 1 else short: member
        for name, member in module._members.items()
        if isinstance(member, Kernel) and (with_borrowed or name not in borrowed)
    }
