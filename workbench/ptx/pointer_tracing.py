"""Follows an access's address back through the calls that led to it, to a kernel's argument."""

from collections.abc import Sequence

from workbench.core.accesses import AccessKind
from workbench.core.datatypes import VOID, Pointer
from workbench.core.signatures import Signature
from workbench.ptx.dataflow import call_parts
from workbench.ptx.isa import memory_uses
from workbench.ptx.origins import Origins, Slot, pointer_slots
from workbench.ptx.program import Address, Function, Instruction, Operand

# An instruction and then each call that led to it, with the function that each is in.
CallStack = Sequence[tuple[Function, Instruction]]


class PointerTracer:
    def __init__(self, signature: Signature) -> None:
        self._kernel_slots = pointer_slots(signature)
        self._origins: dict[str, Origins] = {}

    def slot_behind(self, stack: CallStack, kind: AccessKind) -> Slot | None:
        """None unless the address is certainly derived from one of the kernel's pointers."""
        (function, access), *calls = stack
        address = next((use.base for use in memory_uses(access) if use.kind == kind), None)
        for caller, call in calls:
            if not (slot := self._slot(function, address, is_kernel=False)):
                return None
            function, address = caller, _argument(caller, call, slot.position)
        return self._slot(function, address, is_kernel=True)

    def _slot(self, function: Function, address: Operand | None, is_kernel: bool) -> Slot | None:
        if function.name not in self._origins:
            # PTX does not say which of a function's 64-bit parameters are pointers.
            wide = (at for at, found in enumerate(function.parameters) if found.size == 8)
            slots = self._kernel_slots if is_kernel else {Slot(at, 0): Pointer(VOID) for at in wide}
            self._origins[function.name] = Origins(function, slots)
        origin = self._origins[function.name].only(address) if address else None
        return origin if isinstance(origin, Slot) else None


def _argument(caller: Function, call: Instruction, position: int) -> Operand | None:
    parameter = Address(call_parts(call.operands)[2][position])
    stores = (found for found in caller.instructions if found.opcode == "st")
    return next((found.operands[1] for found in stores if found.operands[0] == parameter), None)
