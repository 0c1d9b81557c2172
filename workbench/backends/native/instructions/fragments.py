"""What the matrix instructions share. Each is a helper, which finds its fragments in the worker."""

from workbench.backends.interpreter.values import unsigned
from workbench.backends.native.emitting import Emitter
from workbench.backends.native.helpers import Helper, call_helper, surcharge
from workbench.backends.native.ir import U32, U64, Fields, Term
from workbench.backends.native.layout import SiteState
from workbench.core.devices import WARP_SIZE
from workbench.ptx.matrices import Indices
from workbench.ptx.program import Operand, items

# It takes as long as about this many of a warp's ordinary instructions.
_FUEL = 64


def call_for_whole_warp(emitter: Emitter, name: str, body: Helper, site: Fields) -> None:
    """`name` must tell apart all that `body` depends on."""

    def checked(state: Fields, site_at: Term, mask: Term) -> Term:
        b = mask.builder
        with b.when(mask.ne(-1), rarely=True):
            with b.when(mask.ne(0)):
                b.store(state.at("addresses"), mask.intrinsic("ctpop").to(U64).repeat(WARP_SIZE))
                state["fault_detail"] = b.load(alive_of(state), U32) & ~state["strand_lanes"]
                call_helper("fail", state, Fields(SiteState, site_at).at("misused"), mask)
            b.leave(mask.like(0))
        surcharge(state, _FUEL)
        return body(state, site_at, mask)

    emitter.decoder.untaken.clear()
    emitter.warp.help_with(name, checked, site)


def alive_of(state: Fields) -> Term:
    return state.at("alive") + state["warpid"].to(U64) * 4


def put_registers(
    emitter: Emitter, area: str, operand: Operand, count: int, bits: int = 32
) -> None:
    start = emitter.warp.state.at(area)
    for place, register in enumerate(items(operand)[:count]):
        emitter.builder.store(
            start + place * WARP_SIZE * bits // 8, emitter.read(register, unsigned(bits))
        )


def take_registers(
    emitter: Emitter, area: str, operand: Operand, count: int, bits: int = 32
) -> None:
    """It repeats the values if there are more than `count` registers."""
    start, b = emitter.warp.state.at(area), emitter.builder
    values = [
        b.load(start + at * WARP_SIZE * bits // 8, unsigned(bits), WARP_SIZE) for at in range(count)
    ]
    for place, register in enumerate(items(operand)):
        emitter.write(register, values[place % count])


def in_area_order(by_lane: Indices, each: int) -> Indices:
    """Takes a row for each lane. An area goes register by register, of `each` entries."""
    return by_lane.reshape(WARP_SIZE, -1, each).transpose(1, 0, 2).ravel()
