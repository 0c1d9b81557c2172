"""Everything made from one source: its code for each card, where that is loaded, and variables."""

from collections.abc import Callable

from workbench.backends.gpu.image import GpuImage
from workbench.backends.interpreter.image import SimulatedImage
from workbench.backends.interpreter.unoptimised import parse_unoptimised
from workbench.backends.native.image import NativeImage
from workbench.core.dialects import Language
from workbench.core.target import SIMULATED, Card, Device, Target
from workbench.ptx.code import DeviceCode
from workbench.runtime.cell_status import CellStatus
from workbench.runtime.variables import VariableStore


class CompiledModule:
    """`compile` is the front end. It takes a card and a template instance, or "" for none.

    `home` is the target that is compiled for at once, and that a kernel's figures describe.
    """

    def __init__(
        self, compile: Callable[[Card, str], DeviceCode], language: Language, home: Target
    ) -> None:
        self.language, self.home = language, home
        self.status = CellStatus()
        self._compile = compile
        self._codes: dict[tuple[int, str], DeviceCode] = {}
        self._simulated: dict[DeviceCode, SimulatedImage] = {}
        self._unoptimised: dict[DeviceCode, SimulatedImage] = {}
        self._native: dict[DeviceCode, NativeImage] = {}
        self._loaded: dict[tuple[DeviceCode, Device], GpuImage] = {}
        self.variables = VariableStore(self.code(home).variables)

    def code(self, target: Target, instance: str = "") -> DeviceCode:
        key = (target.card.capability, instance)
        if key not in self._codes:
            self._codes[key] = self._compile(target.card, instance)
        return self._codes[key]

    def simulated(self, code: DeviceCode) -> SimulatedImage:
        if code not in self._simulated:
            self._simulated[code] = SimulatedImage(code.program, code.sources)
        return self._simulated[code]

    def native(self, code: DeviceCode) -> NativeImage:
        if code not in self._native:
            self._native[code] = NativeImage(code.program, self.simulated(code))
        return self._native[code]

    def unoptimised(self, code: DeviceCode) -> SimulatedImage:
        if code not in self._unoptimised:
            program = parse_unoptimised(code.unoptimised_ptx(), code.sources)
            self._unoptimised[code] = SimulatedImage(program, code.sources)
        return self._unoptimised[code]

    def loaded(self, code: DeviceCode, device: Device) -> GpuImage:
        if (code, device) not in self._loaded:
            self._loaded[code, device] = GpuImage(code.image, code.symbols, device.number)
        return self._loaded[code, device]

    def read_variable(self, symbol: str) -> bytes:
        """One that was never set or launched with is as the source initialised it."""
        stored = self.variables.read(symbol)
        return stored or self.simulated(self.code(SIMULATED)).read_variable(symbol)
