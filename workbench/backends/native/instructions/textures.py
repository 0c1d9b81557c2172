"""`tex`. A handle is known only at run time, so its entry in a table has the code that samples."""

import ctypes
from functools import partial

from workbench.backends.interpreter.decoding import Unsupported
from workbench.backends.native.emitting import Definition, Emitter
from workbench.backends.native.helpers import call_helper, surcharge
from workbench.backends.native.ir import U32, U64, Fields, Term
from workbench.backends.native.layout import TEXTURE_PLANE, SiteState, TextureEntry
from workbench.core.devices import WARP_SIZE
from workbench.core.textures import FETCHES
from workbench.ptx.fetches import fetch_of
from workbench.ptx.program import Address, items

# A warp's fetch takes as long as about this many instructions.
_FUEL_FOR_A_FETCH = 200


def _tex(emitter: Emitter) -> None:
    fetch, (result, address) = fetch_of(emitter.instruction), emitter.operands
    if not (fetch and isinstance(address, Address)):
        raise Unsupported
    emitter.take("v4", "1d", "2d")
    b, state, (handle, position) = emitter.builder, emitter.warp.state, items(address.base)
    x = emitter.read(items(position)[0], emitter.dtype)
    y = emitter.read(items(position)[1], emitter.dtype) if fetch.function == "tex2D" else x.like(0)
    b.store(state.at("addresses"), emitter.read(handle, U64).frozen())
    b.store(state.at("bases"), x.frozen())
    b.store(state.at("bases") + TEXTURE_PLANE, y.frozen())
    number = FETCHES.index(fetch)
    emitter.warp.help_with(f"tex.{number}", partial(_fetch, number), emitter.add_site("texture"))
    for channel, operand in enumerate(items(result)):
        emitter.write(operand, b.load(state.at("values") + channel * TEXTURE_PLANE, U32, WARP_SIZE))


def _fetch(number: int, state: Fields, site_at: Term, mask: Term) -> Term:
    """The lanes' handles are in `addresses`. `number` is the fetch's place in FETCHES."""
    b = mask.builder
    surcharge(state, _FUEL_FOR_A_FETCH)
    handles, left = b.load(state.at("addresses"), U64, WARP_SIZE), b.mutable(mask)
    with b.skippable() as done, b.counting(lambda: state["texture_count"]) as index:
        entry = Fields(TextureEntry, state["textures"] + index * ctypes.sizeof(TextureEntry))
        lanes = handles.eq(entry["handle"]).view(U32) & left.get()
        with b.when(lanes.ne(0) & (entry["fetches"] >> number & 1).ne(0)):
            b.call_address(entry["code"], [state.address, entry.address, lanes])
            left.set(left.get() & ~lanes)
            b.jump_if(left.get().eq(0), done)
    with b.when(left.get().ne(0), rarely=True):
        call_helper("fail", state, Fields(SiteState, site_at).at("failed"), left.get())
    return mask & ~left.get()


DEFINITIONS: dict[str, Definition] = {"tex": _tex}
