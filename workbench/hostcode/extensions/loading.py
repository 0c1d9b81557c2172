"""Builds an extension by the quickest way that its source allows, and makes its module."""

import importlib.util
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from types import ModuleType
from typing import Any, NoReturn

import torch

from workbench.backends.targets import current_device
from workbench.core.announcements import warn
from workbench.core.errors import CompileError, SetupError
from workbench.core.sources import SourceFile
from workbench.core.wording import did_you_mean, note
from workbench.cpp.tokens import names_in
from workbench.frontends.cuda.compiled_unit import CompiledUnit
from workbench.frontends.cuda.failures import error_from
from workbench.frontends.cuda.module import Module, own_kernels
from workbench.hostcode.building.binaries import Binary
from workbench.hostcode.building.foreign import NeedsNvcc, refuse_what_needs_nvcc
from workbench.hostcode.building.host_compiler import Recipe, build_host
from workbench.hostcode.building.host_lint import device_variables_on_the_host
from workbench.hostcode.building.messages import warnings_in
from workbench.hostcode.building.nvcc import require_nvcc
from workbench.hostcode.building.toolchain import NoCompiler, find_compiler
from workbench.hostcode.device.context import Context
from workbench.hostcode.device.runners import ExtensionRunner
from workbench.hostcode.extensions import recipes
from workbench.hostcode.extensions.in_process import Library
from workbench.hostcode.extensions.recipes import ExtensionPlan
from workbench.hostcode.extensions.wrappers import checked_operator, outside_graphs
from workbench.runtime.kernel import Kernel

_OWN_OPERATORS = re.compile(r"\bTORCH_LIBRARY\s*\(\s*(\w+)")
_NO_RETURN = re.compile(r"no return statement|does not return a value$")
_CLASH = re.compile(r"redefinition|redeclar|conflict|ambiguous|default argument given|overloaded")

# By recipe. A library is never unloaded: torch keeps pointers into it.
_libraries: dict[str, Library] = {}
_imports: dict[str, tuple[ModuleType, Binary]] = {}
_operator_namespaces: set[str] = set()


def load(plan: ExtensionPlan) -> tuple[ModuleType, dict[str, Kernel]]:
    """The module has the functions, and the kernels under any names that those leave free."""
    kernels: dict[str, Kernel] = {}
    try:
        # With no CUDA source there is still a device, with nothing on it.
        cuda = replace(plan.cuda, files=plan.cuda.files or [SourceFile("", "")])
        compiled = cuda.compile_device_code(plan.options.device)
        kernels = own_kernels(Module(compiled), with_borrowed=True)
        module = _with_host_code(plan, compiled) if find_compiler() else _without_a_compiler(plan)
    except NeedsNvcc as reason:
        module = _imported(plan.name, recipes.build_all_with_nvcc(plan, require_nvcc(str(reason))))
    for name, kernel in kernels.items():
        vars(module).setdefault(name, kernel)
    return module, kernels


def _without_a_compiler(plan: ExtensionPlan) -> ModuleType:
    def refuse(*arguments: Any, **named: Any) -> NoReturn:
        raise NoCompiler

    note(str(NoCompiler()))
    module = ModuleType(plan.name)
    vars(module).update({name.rpartition("::")[2]: refuse for name in plan.functions})
    return module


def _with_host_code(plan: ExtensionPlan, compiled: CompiledUnit) -> ModuleType:
    _require_functions(plan)
    recipe = recipes.host_recipe(plan, keeps_apart=False)
    refuse_what_needs_nvcc(compiled.build, recipe.texts)
    apart = partial(recipes.host_recipe, plan, keeps_apart=True)
    if recipe.key not in _libraries and apart().key in _libraries:
        recipe = apart()
    try:
        library = _library(recipe, plan.is_verbose)
    except CompileError as error:
        cpp_names = {file.name for file in plan.cpp}
        may_be_a_clash = any(
            (found.file in cpp_names or found.line is None) and _CLASH.search(found.message)
            for found in error.diagnostics
        )
        if not (may_be_a_clash and plan.cuda.files):
            raise
        library = _library(recipe := apart(), plan.is_verbose)
    warnings = warnings_in(library.binary.log, recipe.texts)
    if missing := [found for found in warnings if _NO_RETURN.search(found.message)]:
        hint = "Calling it would crash Python. End it with `return` and its result."
        raise error_from([replace(found, severity="error", hint=hint) for found in missing])
    warn([*warnings, *device_variables_on_the_host(compiled.build)])
    context = Context(compiled, recipe.texts, library, ExtensionRunner(), current_device())
    served = library.attach(context)
    module = ModuleType(plan.name)
    module.__file__ = str(library.binary.path)
    if plan.needs_pybind:
        everything = vars(_imported(plan.name, library.binary))
        members = {name: value for name, value in everything.items() if not name.startswith("__")}
    else:
        members = _operators(plan, recipes.operator_namespace(recipe))
    for name, member in members.items():
        if callable(member) and not isinstance(member, type):
            doc = plan.functions.get(name) or member.__doc__ or name
            member = outside_graphs(served(member), name, doc)
        setattr(module, name, member)
    return module


def _require_functions(plan: ExtensionPlan) -> None:
    """Fails early on a wrong name, which the compiler would take many seconds to report."""
    mentioned = names_in(plan.unit.tokens)
    pastes = any("##" in file.source.text for file in plan.unit.files)
    for name in plan.functions:
        if name in plan.unit.split.kernel_paths and name not in plan.definitions:
            raise CompileError(
                f"`functions` names the kernel {name}, which cannot take tensors. Name the C++ "
                f"function that launches it. The module has the kernel anyway, as module.{name}."
            )
        if name.rpartition("::")[2] not in mentioned and not pastes:
            advice = did_you_mean(name, plan.definitions)
            raise CompileError(
                f"`functions` names {name}, but the sources have no such function. {advice}".strip()
            )


def _library(recipe: Recipe, is_verbose: bool) -> Library:
    if (key := recipe.key) not in _libraries:
        namespaces = set(_OWN_OPERATORS.findall(recipe.texts.code))
        if taken := namespaces & _operator_namespaces:
            raise SetupError(
                f"TORCH_LIBRARY({min(taken)}, ...) was loaded before, with other host code, and "
                "torch allows that once. Give the library a new name, or restart Python."
            )
        _libraries[key] = Library(build_host(recipe, is_verbose))
        _operator_namespaces.update(namespaces)
    elif is_verbose:
        print("The host code is as before, so only the kernels were compiled.")
    return _libraries[key]


def _operators(plan: ExtensionPlan, namespace: str) -> dict[str, Callable[..., Any]]:
    operators = getattr(torch.ops, namespace)
    return {
        (short := name.rpartition("::")[2]): checked_operator(
            getattr(operators, f"f{number}").default, short, plan.definitions.get(name)
        )
        for number, name in enumerate(plan.functions)
    }


def _imported(name: str, binary: Binary) -> ModuleType:
    """A library with no PYBIND11_MODULE, which only registers operators, gives an empty one."""
    if binary.key not in _imports:
        torch.ops.load_library(str(binary.path))
        module = ModuleType(name)
        if binary.offset_of(f"PyInit_{name}") is not None:
            # pybind11 remembers a module by its full name, and would hand back an earlier build.
            spec = importlib.util.spec_from_file_location(
                f"workbench_{binary.key}.{name}", binary.path
            )
            assert spec and spec.loader
            spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        module.__file__ = str(binary.path)
        _imports[binary.key] = module, binary
    return _imports[binary.key][0]
