"""Everything made from one source: its code for each card, where that is loaded, and variables."""

from collections.abc import Callable
from dataclasses import replace

from workbench.backends.gpu.image import GpuImage
from workbench.backends.interpreter.heap import Heap
from workbench.backends.interpreter.image import SimulatedImage
from workbench.backends.interpreter.unoptimised import unoptimised_program
from workbench.backends.native.image import NativeImage
from workbench.backends.targets import current_device, target_for
from workbench.core.card_choice import NeedsNewerCard, card_with_shared, choosing, with_article
from workbench.core.devices import DEFAULT_HEAP_BYTES
from workbench.core.dialects import Language
from workbench.core.sources import place
from workbench.core.target import (
    CHOSEN_CARD,
    CPU,
    SIMULATED_CARD,
    Card,
    Device,
    PublishedCard,
    Target,
)
from workbench.core.wording import note
from workbench.ptx.code import DeviceCode
from workbench.runtime.cell_status import CellStatus
from workbench.runtime.variables import VariableStore


class CompiledModule:
    """`compile` is the front end. It takes a card and a template instance, or "" for none.

    `card` is the one to simulate, if the learner chose one. Without one, the module moves from the
    T4 to a newer card when it needs to, and stays there. `device` is where a program will run it.
    """

    def __init__(
        self,
        compile: Callable[[Card, str], DeviceCode],
        language: Language,
        card: PublishedCard | None = None,
        device: Device | None = None,
    ) -> None:
        self.language = language
        self.status = CellStatus()
        self.heap_bytes = DEFAULT_HEAP_BYTES
        self._compile, self._heap = compile, Heap()
        self._card, self._is_card_chosen, self._device = card, card is not None, device
        self._codes: dict[tuple[int, str], DeviceCode] = {}
        self._simulated: dict[DeviceCode, SimulatedImage] = {}
        self._unoptimised: dict[DeviceCode, SimulatedImage] = {}
        self._native: dict[DeviceCode, NativeImage] = {}
        self._loaded: dict[tuple[DeviceCode, Device], GpuImage] = {}
        with choosing(card):
            self.first_target = self.home()
        self.variables = VariableStore(self.code(self.first_target).variables)

    def home(self, instance: str = "") -> Target:
        """The target that is compiled for at once, and that a kernel's figures describe."""
        device = self._device or (CPU if self._has_choice else current_device())
        return self.target(device, instance=instance)

    def target(self, device: Device, *, simulates: bool = False, instance: str = "") -> Target:
        """Where a launch on this device's memory runs. Raises CompileError if it has no code."""
        target = target_for(device, simulates=simulates, card=self._card)
        try:
            self.code(target, instance)
        except NeedsNewerCard as too_old:
            if not self._may_move_from(target):
                raise
            if too_old.remaining:
                raise too_old.remaining from None
            (cause,) = too_old.diagnostics
            subject = place(cause.file, cause.line) if cause.line else "this code"
            return self._move(target, too_old.card, f"{subject} needs a newer GPU")
        return target

    def with_room(self, target: Target, kernel: str, shared_bytes: int) -> Target:
        """Moves to a card where a block can have this much shared memory, if it must and may."""
        if shared_bytes <= target.card.shared_per_block or not self._may_move_from(target):
            return target
        card = card_with_shared(shared_bytes, target.card)
        reason = f"{kernel} needs {shared_bytes:,} bytes of shared memory in a block"
        return self._move(target, card, reason) if card else target

    @property
    def _has_choice(self) -> bool:
        return self._is_card_chosen or CHOSEN_CARD.get() is not None

    def _may_move_from(self, target: Target) -> bool:
        """What a real GPU cannot run must fail in its simulation too."""
        return isinstance(target.card, PublishedCard) and not self._has_choice

    def _move(self, target: Target, card: PublishedCard, reason: str) -> Target:
        self._card = card
        note(
            f"{reason}, so it is simulated as {with_article(card.name)}. "
            f"Colab's {SIMULATED_CARD.name} could not run it."
        )
        return replace(target, card=card)

    def code(self, target: Target, instance: str = "") -> DeviceCode:
        key = (target.card.capability, instance)
        if key not in self._codes:
            self._codes[key] = self._compile(target.card, instance)
        return self._codes[key]

    def simulated(self, code: DeviceCode) -> SimulatedImage:
        if code not in self._simulated:
            self._simulated[code] = SimulatedImage(code.program, code.sources, self._heap)
        return self._simulated[code]

    def native(self, code: DeviceCode) -> NativeImage:
        if code not in self._native:
            self._native[code] = NativeImage(code.program, self.simulated(code))
        return self._native[code]

    def unoptimised(self, code: DeviceCode) -> SimulatedImage:
        if code not in self._unoptimised:
            program = unoptimised_program(code, self.language)
            self._unoptimised[code] = SimulatedImage(program, code.sources, self._heap)
        return self._unoptimised[code]

    def loaded(self, code: DeviceCode, device: Device) -> GpuImage:
        if (code, device) not in self._loaded:
            self._loaded[code, device] = GpuImage(code.image, code.symbols, device.number)
        return self._loaded[code, device]

    def read_variable(self, symbol: str) -> bytes:
        """One that was never set or launched with is as the source initialised it."""
        stored = self.variables.read(symbol)
        return stored or self.simulated(self.code(self.first_target)).read_variable(symbol)
