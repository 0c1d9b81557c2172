"""Atomic operations. Lanes that update the same address do so in lane order."""

import operator

from workbench.backends.interpreter.decoding import Unsupported
from workbench.backends.interpreter.instructions.movement import access_site
from workbench.backends.interpreter.values import Dtype
from workbench.backends.native.accesses import WarpAccess
from workbench.backends.native.emitting import Definition, Emitter, Operation
from workbench.backends.native.helpers import call_helper, has_lane
from workbench.backends.native.instructions.floats import on_both_halves, through_wider
from workbench.backends.native.instructions.rounding import canonical, flush_subnormal
from workbench.backends.native.ir import F32, U32, U64, Fields, Term
from workbench.backends.native.layout import WorkerState
from workbench.core.devices import WARP_SIZE

_UPDATES: dict[str, Operation] = {
    "add": operator.add,
    "min": Term.min,
    "max": Term.max,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "exch": lambda old, new: new,
    "cas": lambda old, expected, new: old.eq(expected).select(new, old),
    "inc": lambda old, limit: (old < limit).select(old + 1, 0),
    "dec": lambda old, limit: (old.eq(0) | (old > limit)).select(limit, old - 1),
}
# The operands are in `WorkerState.values`, a warp's worth of 64 bits apart.
_OPERAND_BYTES = 8 * WARP_SIZE


def _float_sum(old: Term, addend: Term) -> Term:
    return canonical(through_wider(operator.add)(old, addend))


def _flushing_sum(old: Term, addend: Term) -> Term:
    return flush_subnormal(_float_sum(flush_subnormal(old), flush_subnormal(addend)))


def _atomic(emitter: Emitter) -> None:
    returns, dtype = emitter.instruction.opcode == "atom", emitter.dtype
    if not (operation := emitter.take(*_UPDATES)):
        raise Unsupported
    update = in_global = _UPDATES[operation]
    if emitter.take("noftz") and "f16x2" in emitter.types:
        update = in_global = on_both_halves(_float_sum)
    elif operation == "add" and dtype.kind == "f":
        # The hardware flushes subnormals in global memory, but not in shared.
        update, in_global = _float_sum, _flushing_sum if dtype == F32 else _float_sum
    b, warp, operands = emitter.builder, emitter.warp, emitter.operands[returns + 1 :]
    access = WarpAccess(emitter, *access_site(emitter.decoder))
    for place, operand in enumerate(operands):
        b.store(warp.state.at("values") + place * _OPERAND_BYTES, emitter.read(operand, dtype))
    access.describe_addresses()

    def apply(state_at: Term, site: Term, mask: Term) -> Term:
        state = Fields(WorkerState, state_at)
        passed = call_helper("locate", state, site, mask)
        _WarpUpdate(state, dtype, len(operands), update, in_global).write(passed)
        return passed

    warp.mask.set(emitter.outlined(apply)(warp.state.address, access.site.address, warp.mask.get()))
    if returns:
        emitter.write(emitter.operands[0], b.load(warp.state.at("transposed"), dtype, WARP_SIZE))


class _WarpUpdate:
    """Updates memory at `pointers`, and leaves what each lane found there in `transposed`."""

    def __init__(
        self, state: Fields, dtype: Dtype, operands: int, update: Operation, in_global: Operation
    ) -> None:
        self._b, self._state, self._dtype = state.address.builder, state, dtype
        self._operands, self._update, self._in_global = operands, update, in_global

    def write(self, mask: Term) -> None:
        b, contended = self._b, self._state["contended_lanes"]
        with b.each_lane(mask & ~contended) as lane:
            pointer = self._pointer(lane)
            b.store(pointer, self._updated(lane, b.load(pointer, self._dtype)))
        remaining = b.mutable(mask & contended)
        with b.loop() as done:
            b.jump_if(remaining.get().eq(0), done)
            pointer = self._pointer(remaining.get().trailing_zeros().to(U64))
            peers = b.load(self._state.at("pointers"), U64, WARP_SIZE).eq(pointer).view(U32)
            self._swap_in(pointer, peers & remaining.get())
            remaining.set(remaining.get() & ~peers)

    def _swap_in(self, pointer: Term, lanes: Term) -> None:
        """All these lanes' updates take one compare-and-swap, which other cores cannot divide."""
        b = self._b
        with b.loop() as done:
            first = b.load(pointer, self._dtype, volatile=True)
            current = b.mutable(first)
            with b.each_lane(lanes) as lane:
                current.set(self._updated(lane, current.get()))
            b.jump_if(b.compare_and_swap(pointer, first.bits, current.get().bits), done)

    def _pointer(self, lane: Term) -> Term:
        return self._b.load(self._state.at("pointers") + lane * 8, U64)

    def _updated(self, lane: Term, old: Term) -> Term:
        state, own = self._state, lane * self._dtype.itemsize
        self._b.store(state.at("transposed") + own, old)
        places = (state.at("values") + own + k * _OPERAND_BYTES for k in range(self._operands))
        operands = [self._b.load(place, self._dtype) for place in places]
        new = self._update(old, *operands)
        if self._in_global is self._update:
            return new
        return has_lane(state["global_lanes"], lane).select(self._in_global(old, *operands), new)


DEFINITIONS: dict[str, Definition] = {"atom": _atomic, "red": _atomic}
