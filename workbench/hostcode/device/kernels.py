"""Finds the kernel that an address in host code stands for."""

import difflib
import re
from collections.abc import Sequence
from functools import cache

from workbench.analysis.timing.clocks import uses_time
from workbench.backends.interpreter.arguments import Writes, find_writes
from workbench.core.target import Target
from workbench.cpp.tokens import before_group, lex
from workbench.frontends.cuda.compiled_unit import CompiledUnit
from workbench.hostcode.building.stubs import MARKER
from workbench.hostcode.building.toolchain import read_binutil
from workbench.hostcode.device.channel import Host
from workbench.hostcode.device.problems import ApiError, Code, FatalError
from workbench.ptx.fetches import first_fetch
from workbench.ptx.program import Function
from workbench.runtime.compiled_module import CompiledModule
from workbench.runtime.entry import Entry

# A function as a template's argument, which a symbol spells as &(relu(float)).
_FUNCTION_ARGUMENT = re.compile(r"&\(([\w:]+)\([^()]*\)\)")


class Kernels:
    """`registered` has the symbol of each stub's kernel, in a program that nvcc built."""

    def __init__(self, compiled: CompiledModule, host: Host) -> None:
        self.registered: dict[int, str] = {}
        self._compiled, self._host = compiled, host
        self._entry = cache(self._find_entry)
        self.entry_at = cache(self._entry_at)
        self.writes = cache(_writes)
        self.fetches = cache(_fetches)
        self.uses_time = cache(_uses_time)

    def _entry_at(self, address: int) -> Entry:
        """The address is that of a stub, or of its marker."""
        if registered := self.registered.get(address):
            known = self._compiled.code(self._compiled.first_target).signatures
            return Entry(self._compiled, next(s for s in known if s.symbol == registered))
        symbol, _ = self._host.binary.symbol_at(address - self._host.base)
        return self._entry(symbol.removesuffix(f"::{MARKER}").removeprefix("void "))

    def _find_entry(self, symbol: str) -> Entry:
        name = _without_parameters(symbol)
        if not isinstance(self._compiled, CompiledUnit):
            raise _no_kernel(name)
        if name.endswith(">"):
            return self._compiled.instantiate(_FUNCTION_ARGUMENT.sub(r"\1", name))
        # A kernel that is extern "C" has no namespace in its symbol.
        known = self._compiled.build.code.signatures
        signatures = [s for s in known if name in (s.name, s.name.split("::")[-1])]
        if not signatures:
            if name in self._compiled.unit.split.kernel_paths:
                raise FatalError(
                    f"the kernel {name} does not exist on the device",
                    "Use `#if __CUDA_ARCH__` inside a kernel, not around it.",
                )
            raise _no_kernel(name)
        if signatures[1:]:  # The two compilers spell a few types differently, such as int64_t.
            spelled = read_binutil("c++filt", *(s.symbol for s in signatures)).splitlines()
            spelled = [text.replace("long long", "long") for text in spelled]
            (best,) = difflib.get_close_matches(symbol.replace("long long", "long"), spelled, 1, 0)
            signatures = [signatures[spelled.index(best)]]
        return Entry(self._compiled, signatures[0])


def _no_kernel(name: str) -> ApiError:
    return ApiError(Code.INVALID_DEVICE_FUNCTION, f"{name or 'that address'} is no kernel")


def _writes(entry: Entry, target: Target) -> Writes:
    """The pointers that a kernel stores through."""
    return find_writes(_functions(entry, target), entry.signature)


def _fetches(entry: Entry, target: Target) -> bool:
    """Whether a kernel reads a texture."""
    return first_fetch(_functions(entry, target)) is not None


def _uses_time(entry: Entry, target: Target) -> bool:
    return uses_time(entry.code(target), entry.signature.symbol)


def _functions(entry: Entry, target: Target) -> Sequence[Function]:
    return entry.code(target).reachable_from(entry.signature.symbol)[0]


def _without_parameters(symbol: str) -> str:
    if not symbol.endswith(")"):
        return symbol
    tokens = lex(symbol).code
    return symbol[: tokens[before_group(tokens, len(tokens) - 1) + 1].start]
