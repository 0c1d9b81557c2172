"""The IR of the functions that all kernels call: checking any addresses, and calling Python."""

import ctypes
from collections.abc import Callable
from functools import partial

from workbench.backends.interpreter.memory import FAR_BITS, NEAR_BITS, NEAR_WINDOWS, WIDEST_ACCESS
from workbench.backends.interpreter.values import unsigned
from workbench.backends.native.ir import U8, U32, U64, Builder, Fields, IrModule, Term, concatenate
from workbench.backends.native.layout import (
    LOCAL_ROW,
    LOCAL_WORD,
    SHORTEST_ROW,
    SPACE_BITS,
    FaultCount,
    RegionEntry,
    SiteState,
    WorkerState,
)
from workbench.backends.native.machine import EXTERNAL
from workbench.core.devices import WARP_SIZE

_ENTRY_BYTES = ctypes.sizeof(RegionEntry)
_LANES = range(WARP_SIZE)


def call_helper(name: str, state: Fields, *arguments: Term) -> Term:
    return state.address.builder.call(EXTERNAL + name, [state.address, *arguments], U32)


def has_lane(mask: Term, lane: Term) -> Term:
    return (mask >> lane.to(U32) & 1).ne(0)


def _fail(state: Fields, record_at: Term, lanes: Term) -> Term:
    """Ends some lanes. The first one's entry in `addresses` is kept if it is the first so far."""
    b, record, lane = lanes.builder, Fields(FaultCount, record_at), lanes.trailing_zeros().to(U64)
    warp = state["warpid"].to(U64)
    thread = state["block"] * state["threads"].to(U64) + warp * WARP_SIZE + lane
    with b.when(record["threads"].eq(0) | (thread < record["thread"])):
        record["thread"], record["value"] = thread, b.load(state.at("addresses") + lane * 8, U64)
    record["threads"] = record["threads"] + lanes.intrinsic("ctpop").to(U64)
    alive = state.at("alive") + warp * 4
    b.store(alive, b.load(alive, U32) & ~lanes)
    state["has_faults"] = 1
    return lanes


def _call_python(state: Fields, request: Term, lanes: Term) -> Term:
    """Returns whether to stop. An exception stays set, and is raised when the scheduler returns."""
    b = request.builder
    state["request"], state["request_lanes"] = request, lanes
    b.call(EXTERNAL + "PyEval_RestoreThread", [state["python_thread"]])
    returned = b.call(EXTERNAL + "PyObject_CallNoArgs", [state["callback"]], U64)
    b.call(EXTERNAL + "Py_DecRef", [returned])
    b.call(EXTERNAL + "PyEval_SaveThread", [], U64)
    state["is_stopping"] = state["is_stopping"] | returned.eq(0).to(U32)
    return state["is_stopping"]


def _region_at(state: Fields, address: Term) -> Term:
    """The address of the entry for the window that an address is in, or 0."""

    def search(regions: Term, count: Term, window: Term) -> Term:
        b = window.builder
        low, high = b.mutable(b.number(0)), b.mutable(count)
        with b.loop() as end:
            b.jump_if(low.get() >= high.get(), end)
            middle = low.get() + high.get() >> 1
            entry = Fields(RegionEntry, regions + middle * _ENTRY_BYTES)
            with b.when(entry["window"].eq(window)):
                b.leave(entry.address)
            is_later = entry["window"] < window
            low.set(is_later.select(middle + 1, low.get()))
            high.set(is_later.select(high.get(), middle))
        return b.number(0)

    window = (address < 1 << 32).select(address >> NEAR_BITS, (address >> FAR_BITS) + NEAR_WINDOWS)
    arguments = state["regions"], state["region_count"], window
    return address.builder.outlined("search", search, *arguments)


def _lane_addresses(state: Fields, site: Fields) -> Term:
    b, bases = state.address.builder, state.at("bases")
    firsts = b.mutable(b.load(bases, U64, WARP_SIZE))
    with b.when(site["count"].eq(WARP_SIZE) & (site["address_mask"] < 1 << 32)):
        firsts.set(b.load(bases, U32, WARP_SIZE).to(U64))
    with b.when(site["count"].ne(WARP_SIZE)):
        parts, is_seeded = [], site["seed_stride"].ne(0)
        step = is_seeded.select(site["seed_stride"], 1).to(U32)
        for lane in range(0, WARP_SIZE, SHORTEST_ROW):
            row = site["count"] * lane >> 5
            first_column = (site["row"] - 1 & lane).to(U32)
            columns = b.constant(range(SHORTEST_ROW), U32) + first_column
            seed = is_seeded.select(b.load(state.at("seeds") + row * 4, U32), 0)
            start = b.load(bases + row * 8, U64) - seed.to(U64) * site["scale"]
            parts.append((columns * step + seed).to(U64) * site["scale"] + start)
        firsts.set(concatenate(parts))
    addresses = firsts.get() + site["displacement"] & site["address_mask"]
    return addresses.derive(f"freeze {addresses}")


def _room(region: Fields, span: Term) -> Term:
    """How many offsets a span can start at."""
    return (region["size"] >= span).select(region["size"] - span + 1, 0)


def _locate(state: Fields, site_at: Term, mask: Term) -> Term:
    """Fills in `pointers`, and returns the lanes that may use theirs. The others have failed."""
    b, site = mask.builder, Fields(SiteState, site_at)
    b.store(state.at("addresses"), _lane_addresses(state, site))
    for name in ("local_lanes", "global_lanes", "contended_lanes"):
        state[name] = 0
    passed, unplaced = b.mutable(mask), b.mutable(mask)
    with b.loop() as done:
        with b.when(site["region"].ne(0)):
            unplaced.set(unplaced.get() & ~_place_lanes(state, site))
        with b.loop() as found_region:
            b.jump_if(unplaced.get().eq(0), done)
            lane = unplaced.get().trailing_zeros()
            own, address = (
                lane.like(1) << lane,
                b.load(state.at("addresses") + lane.to(U64) * 8, U64),
            )
            record, region = b.mutable(site.at("failed")), _region_at(state, address)
            with b.when(region.ne(0)):
                entry = Fields(RegionEntry, region)
                with b.when((entry["space"] & site["spaces"]).ne(0)):
                    _remember(site, entry)
                    with b.when(address - entry["start"] < _room(entry, site["size"])):
                        b.jump_if((address & site["size"] - 1).eq(0), found_region)
                        record.set(site.at("misaligned"))
            call_helper("fail", state, record.get(), own)
            passed.set(passed.get() & ~own)
            unplaced.set(unplaced.get() & ~own)
    return passed.get()


def _remember(site: Fields, region: Fields) -> None:
    is_local = region["space"].eq(SPACE_BITS["local"])
    site["region"], site["start"] = region.address, region["start"]
    site["delta"] = is_local.select(region["host"], region["host"] - region["start"])
    # The site's fast path was written for local memory or for the rest, but not for both.
    site["limit"] = is_local.eq(site["is_local"].ne(0)).select(_room(region, site["span"]), 0)


def _place_lanes(state: Fields, site: Fields) -> Term:
    """Gives pointers to the lanes that may use the site's region, and returns those."""
    b, region = state.address.builder, Fields(RegionEntry, site["region"])
    addresses = b.load(state.at("addresses"), U64, WARP_SIZE)
    offsets = addresses - region["start"]
    is_good = (offsets < _room(region, site["size"])) & (addresses & site["size"] - 1).eq(0)
    good, pointers = is_good.view(U32), b.mutable(offsets + region["host"])
    with b.when(region["space"].eq(SPACE_BITS["local"])):
        within_word = offsets & LOCAL_WORD - 1
        columns = b.constant([LOCAL_WORD * lane for lane in _LANES], U64) + within_word
        start = state["warp_locals"] + region["host"]
        pointers.set((offsets - within_word) * WARP_SIZE + columns + start)
        state["local_lanes"] = state["local_lanes"] | good
    before = b.load(state.at("pointers"), U64, WARP_SIZE)
    b.store(state.at("pointers"), is_good.select(pointers.get(), before))
    for name, applies in (
        ("global_lanes", region["space"].eq(SPACE_BITS["global"])),
        ("contended_lanes", region["is_contended"].ne(0)),
    ):
        state[name] = state[name] | applies.select(good, 0)
    return good


def _move(size: int, is_load: bool, state: Fields, site_at: Term, mask: Term) -> Term:
    """Moves each lane's bytes between memory and `values`, and returns the lanes that passed."""
    b, site = mask.builder, Fields(SiteState, site_at)
    passed = call_helper("locate", state, site_at, mask)
    lane_bits, lane_step = site["lane_bits"] & WARP_SIZE - 1, site["lane_step"]

    def places(lane: Term) -> tuple[Term, Term]:
        own = state.at("values") + (lane & lane_bits) * lane_step
        return b.load(state.at("pointers") + lane * 8, U64), own

    def copy(memory: Term, own: Term, nbytes: int) -> None:
        source, destination = (memory, own) if is_load else (own, memory)
        dtype, lanes = (U8, nbytes) if nbytes > 8 else (unsigned(8 * nbytes), 1)
        b.store(destination, b.load(source, dtype, lanes))

    if size > LOCAL_WORD:
        with b.when(state["local_lanes"].ne(0) | site["word_step"].ne(LOCAL_WORD)):
            with b.each_lane(passed) as lane:
                memory, own = places(lane)
                step = has_lane(state["local_lanes"], lane).select(b.number(LOCAL_ROW), LOCAL_WORD)
                for word in range(size // LOCAL_WORD):
                    copy(memory + step * word, own + site["word_step"] * word, LOCAL_WORD)
            b.leave(passed)
    with b.each_lane(passed) as lane:
        copy(*places(lane), size)
    return passed


def _lanes_in_spaces(state: Fields, spaces: Term, mask: Term) -> Term:
    """The lanes whose entries in `addresses` point into one of these spaces."""
    b = mask.builder
    found = b.mutable(mask.like(0))
    with b.each_lane(mask) as lane:
        region = _region_at(state, b.load(state.at("addresses") + lane * 8, U64))
        with b.when(region.ne(0)):
            is_inside = (Fields(RegionEntry, region)["space"] & spaces).ne(0)
            found.set(found.get() | is_inside.to(U32) << lane.to(U32))
    return found.get()


def add_helpers(module: IrModule) -> list[str]:
    """Returns their names. Each takes the worker, one more argument, and a mask."""
    sizes = [1 << power for power in range(WIDEST_ACCESS.bit_length())]
    helpers: dict[str, Callable[[Fields, Term, Term], Term]] = {
        "fail": _fail,
        "call_python": _call_python,
        "locate": _locate,
        "lanes_in_spaces": _lanes_in_spaces,
        **{f"gather.{size}": partial(_move, size, True) for size in sizes},
        **{f"scatter.{size}": partial(_move, size, False) for size in sizes},
    }
    for name, body in helpers.items():
        b = Builder(module, EXTERNAL + name, [(U64, 1), (U64, 1), (U32, 1)], is_exported=True)
        state, argument, mask = b.arguments
        b.leave(body(Fields(WorkerState, state), argument, mask))
    return list(helpers)
