"""Finds the kernel or the device variable that an address in host code stands for."""

import difflib
import re

from workbench.bridge.building.binaries import Binary
from workbench.bridge.building.stubs import MARKER
from workbench.bridge.building.toolchain import read_binutil
from workbench.bridge.device.channel import Host, as_bytes
from workbench.bridge.device.problems import Code, Failure, Stop
from workbench.core.signatures import VariableInfo
from workbench.runtime.assembly import Assembly
from workbench.runtime.entry import Entry
from workbench.runtime.families import instance_entry

_MANAGED = re.compile(r"\.attribute\(\.managed\)[^=;]*?([\w$]+)(?:\[\d*\])* ?[=;]")
_ANONYMOUS = "(anonymous namespace)::"


class Kernels:
    def __init__(self, assembly: Assembly, binary: Binary, host: Host) -> None:
        self.assembly = assembly
        self._binary, self._host = binary, host
        self._build = build = assembly.build(assembly.home)
        self._by_symbol: dict[str, Entry] = {}
        managed = set(_MANAGED.findall(build.ptx))
        # Each __managed__ variable, with the offset of its copy in host code.
        self.managed = {
            found: offset
            for found in build.variables
            if build.symbols[found.symbol] in managed
            and (offset := binary.offset_of(found.name)) is not None
        }

    def _symbol(self, address: int) -> tuple[str, int]:
        name, inside = self._binary.symbol_at(address - self._host.base) or ("", 0)
        return name.replace(_ANONYMOUS, ""), inside

    def entry_at(self, address: int) -> Entry:
        """The address is that of a stub, or of its marker."""
        symbol = self._symbol(address)[0].removesuffix(f"::{MARKER}").removeprefix("void ")
        if symbol not in self._by_symbol:
            self._by_symbol[symbol] = self._entry(symbol)
        return self._by_symbol[symbol]

    def _entry(self, symbol: str) -> Entry:
        name = _without_parameters(symbol)
        if name.endswith(">"):
            return instance_entry(self.assembly, name)
        # A kernel that is extern "C" has no namespace in its symbol.
        signatures = [s for s in self._build.signatures if name in (s.name, s.name.split("::")[-1])]
        if not signatures:
            if any(kernel.qualified_name == name for _, kernel in self.assembly.unit.split.kernels):
                raise Stop(
                    f"the kernel {name} does not exist on the device",
                    "Use `#if __CUDA_ARCH__` inside a kernel, not around it.",
                )
            raise Failure(Code.INVALID_DEVICE_FUNCTION, f"{name or 'that address'} is no kernel")
        if signatures[1:]:  # The two compilers spell a few types differently, such as int64_t.
            spelled = read_binutil("c++filt", *(own.symbol for own in signatures)).splitlines()
            spelled = [text.replace("long long", "long") for text in spelled]
            (best,) = difflib.get_close_matches(symbol.replace("long long", "long"), spelled, 1, 0)
            signatures = [signatures[spelled.index(best)]]
        return Entry(self.assembly, signatures[0])

    def variable_at(self, address: int) -> tuple[VariableInfo, int] | None:
        """With how far into it the address is."""
        name, inside = self._symbol(address)
        return next(((own, inside) for own in self._build.variables if own.name == name), None)

    def read(self, variable: VariableInfo) -> bytes:
        if variable in self.managed:
            return self._host.read(self._address(variable), variable.type.size).tobytes()
        return self._read_on_device(variable)

    def _read_on_device(self, variable: VariableInfo) -> bytes:
        stored = self.assembly.variables.read(variable.symbol)
        return stored or self.assembly.simulated().read_variable(variable.symbol)

    def write(self, variable: VariableInfo, data: bytes) -> None:
        self.assembly.variables.write(variable.symbol, data)
        if variable in self.managed:
            self._host.write(self._address(variable), as_bytes(data))

    def send_managed(self) -> None:
        for variable in self.managed:
            self.assembly.variables.write(variable.symbol, self.read(variable))

    def fetch_managed(self) -> None:
        for variable in self.managed:
            self._host.write(self._address(variable), as_bytes(self._read_on_device(variable)))

    def _address(self, variable: VariableInfo) -> int:
        return self._host.base + self.managed[variable]


def _without_parameters(symbol: str) -> str:
    depth = 0
    for index in reversed(range(len(symbol) * symbol.endswith(")"))):
        depth += (symbol[index] == ")") - (symbol[index] == "(")
        if depth == 0:
            return symbol[:index]
    return symbol
