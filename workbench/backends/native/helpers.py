"""The IR of the functions that all kernels call: checking any addresses, and calling Python."""

import ctypes
from collections.abc import Callable
from functools import partial

from workbench.backends.interpreter.heap import FREED, GRANULE, LEDGER_ENTRY
from workbench.backends.interpreter.memory import FAR_BITS, NEAR_BITS, NEAR_WINDOWS, WIDEST_ACCESS
from workbench.backends.interpreter.values import unsigned
from workbench.backends.native.ir import (
    BOOL,
    S64,
    U8,
    U32,
    U64,
    Builder,
    Fields,
    IrModule,
    Term,
    concatenate,
)
from workbench.backends.native.layout import (
    LAST_SEED,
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

Helper = Callable[[Fields, Term, Term], Term]

_ENTRY_BYTES = ctypes.sizeof(RegionEntry)
_WARP_BITS = WARP_SIZE.bit_length() - 1
_UNROLLED = 8
# An access through the helpers takes as long as about this many instructions.
_FUEL_FOR_AN_ACCESS = 16
_TRAITS = ("local_lanes", "global_lanes", "contended_lanes")


def call_helper(name: str, state: Fields, *arguments: Term) -> Term:
    return state.address.builder.call(EXTERNAL + name, [state.address, *arguments], U32)


def surcharge(state: Fields, fuel: int) -> None:
    state["fuel"], state["surcharges"] = state["fuel"] - fuel, state["surcharges"] + fuel


def has_lane(mask: Term, lane: Term) -> Term:
    return (mask >> lane.to(U32) & 1).ne(0)


def _fail(state: Fields, record_at: Term, lanes: Term) -> Term:
    """Ends some lanes. The first one's entry in `addresses` is kept if it is the first so far."""
    b, record, lane = lanes.builder, Fields(FaultCount, record_at), lanes.trailing_zeros().to(U64)
    warp = state["warpid"].to(U64)
    thread = state["block"] * state["threads"].to(U64) + warp * WARP_SIZE + lane
    with b.when(record["threads"].eq(0) | (thread < record["thread"])):
        record["thread"], record["value"] = thread, b.load(state.at("addresses") + lane * 8, U64)
        record["detail"] = state["fault_detail"]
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


def _room(region: Fields, span: Term) -> Term:
    """How many offsets a span can start at."""
    return (region["size"] >= span).select(region["size"] - span + 1, 0)


def _locate(state: Fields, site_at: Term, mask: Term) -> Term:
    """Fills in `pointers`, and returns the lanes that may use theirs. The others have failed."""
    b, site = mask.builder, Fields(SiteState, site_at)
    surcharge(state, _FUEL_FOR_AN_ACCESS)
    is_worthwhile = (mask.intrinsic("ctpop") > SHORTEST_ROW) & site["room"].ne(0)
    with b.when(is_worthwhile), b.when(_locate_together(state, site)):
        for name, applies in _traits(Fields(RegionEntry, site["region"])).items():
            state[name] = applies.select(mask, 0)
        b.leave(mask)
    passed, lanes_with = b.mutable(mask), {name: b.mutable(mask.like(0)) for name in _TRAITS}
    with b.each_lane(mask) as lane, b.skippable() as next_lane:
        address, own = _lane_address(state, site, lane), mask.like(1) << lane.to(U32)

        def require(condition: Term, record: str = "failed") -> None:
            with b.when(~condition, rarely=True):
                b.store(state.at("addresses") + lane * 8, address)
                call_helper("fail", state, site.at(record), own)
                passed.set(passed.get() & ~own)
                b.jump(next_lane)

        with b.when(address - site["start"] >= site["extent"], rarely=True):
            region = Fields(RegionEntry, _region_at(state, address))
            require(region.address.ne(0))
            require((region["space"] & site["spaces"]).ne(0))
            require((region["is_read_only"] & site["writes"]).eq(0))
            _remember(site, region)
            require(address - site["start"] < site["extent"])
        with b.when(site["ledger"].ne(0), rarely=True):
            require(_is_allocated(site, address, site["size"]))
        require((address & site["size"] - 1).eq(0), "misaligned")
        traits = _traits(Fields(RegionEntry, site["region"]))
        for name, applies in traits.items():
            lanes_with[name].set(lanes_with[name].get() | applies.select(own, 0))
        offset = address - site["start"]
        within_word = offset & LOCAL_WORD - 1
        interleaved = (offset - within_word) * WARP_SIZE + lane * LOCAL_WORD + within_word
        place = traits["local_lanes"].select(state["warp_locals"] + interleaved, address)
        b.store(state.at("pointers") + lane * 8, place + site["delta"])
    for name, lanes in lanes_with.items():
        state[name] = lanes.get()
    return passed.get()


def _is_allocated(site: Fields, address: Term, size: Term) -> Term:
    """For an address in the heap's arena."""
    b, offset = address.builder, address - site["start"]
    entry = site["ledger"] + offset / GRANULE * LEDGER_ENTRY
    start, end = (b.load(entry + at, U32).to(U64) for at in (0, 4))
    return (offset >= start) & (offset + size <= end) & (end < FREED)


def _locate_span(state: Fields, site_at: Term, mask: Term) -> Term:
    """For the address and the bytes in `bases`. Sets the first of `pointers`, or else returns 0."""
    b, site = mask.builder, Fields(SiteState, site_at)
    address, span = (b.load(state.at("bases") + at, U64) for at in (0, 8))
    with b.skippable() as refused:
        with b.when(address - site["start"] >= site["extent"], rarely=True):
            region = Fields(RegionEntry, _region_at(state, address))
            b.jump_if(region.address.eq(0), refused)
            b.jump_if((region["space"] & site["spaces"] & ~SPACE_BITS["local"]).eq(0), refused)
            b.jump_if((region["is_read_only"] & site["writes"]).ne(0), refused)
            _remember(site, region)
        room = _room(Fields(RegionEntry, site["region"]), span)
        b.jump_if(address - site["start"] >= room, refused)
        with b.when(site["ledger"].ne(0), rarely=True):
            b.jump_if(~_is_allocated(site, address, span), refused)
        b.store(state.at("pointers"), address + site["delta"])
        b.leave(mask)
    return mask.like(0)


def _gather_parts(state: Fields, site_at: Term, mask: Term) -> Term:
    """As `gather`, for as many bytes as each lane has in `transposed`. The site is for one byte."""
    b, site = mask.builder, Fields(SiteState, site_at)
    displacement, passed = site["displacement"], b.mutable(mask)
    with b.counting(lambda: site["lane_step"]) as place:
        wanted = (b.load(state.at("transposed"), U32, WARP_SIZE) > place.to(U32)).view(U32)
        site["displacement"], wanted = displacement + place, wanted & passed.get()
        found = call_helper("locate", state, site_at, wanted)
        passed.set(passed.get() & ~wanted | found)
        with b.each_lane(found) as lane:
            own = state.at("values") + lane * site["lane_step"] + place
            _copy(b.load(state.at("pointers") + lane * 8, U64), own, 1)
    site["displacement"] = displacement
    return passed.get()


def _traits(region: Fields) -> dict[str, Term]:
    is_local, is_global = (region["space"].eq(SPACE_BITS[name]) for name in ("local", "global"))
    return dict(zip(_TRAITS, (is_local, is_global, region["is_contended"].ne(0)), strict=True))


def _lane_address(state: Fields, site: Fields, lane: Term) -> Term:
    b, row = lane.builder, site["count"] * lane >> _WARP_BITS
    steps, seeds = b.mutable(lane & site["row"] - 1), state.at("seeds")
    with b.when(site["seed_stride"].ne(0)):
        seed = b.load(seeds + row * 4, U32).to(U64)
        steps.set((seed + steps.get() * site["seed_stride"] & LAST_SEED) - seed)
    first = b.load(state.at("bases") + row * 8, U64) + site["displacement"]
    return (first + steps.get() * site["scale"] & site["address_mask"]).frozen()


def _locate_together(state: Fields, site: Fields) -> Term:
    """Whether all 32 addresses are good ones in the site's region. If so, fills in `pointers`."""
    b, bases = state.address.builder, state.at("bases")
    firsts, wraps = b.mutable(b.load(bases, U64, WARP_SIZE)), b.mutable(b.number(0, BOOL))
    with b.when(site["count"].ne(WARP_SIZE)):
        parts, steps = [], b.load(site.at("steps"), U64, SHORTEST_ROW)
        for lane in range(0, WARP_SIZE, SHORTEST_ROW):
            row, column = site["count"] * lane >> _WARP_BITS, site["row"] - 1 & lane
            parts.append(steps + (b.load(bases + row * 8, U64) + column * steps[1]))
            seed = b.load(state.at("seeds") + row * 4, U32).to(U64)
            wraps.set(wraps.get() | (seed + (site["row"] - 1) * site["seed_stride"] > LAST_SEED))
        firsts.set(concatenate(parts))
    addresses = (firsts.get() + site["displacement"]).frozen()
    b.store(state.at("pointers"), addresses + site["delta"])
    # One of the two is negative for an address on either side of the region.
    margins = addresses - site["start"] | -addresses + (site["start"] + site["room"] - 1)
    is_inside = margins.reduce_or().view(S64) >= 0
    return is_inside & (addresses.reduce_or() & site["size"] - 1).eq(0) & ~wraps.get()


def _remember(site: Fields, region: Fields) -> None:
    is_local = region["space"].eq(SPACE_BITS["local"])
    site["region"], site["start"] = region.address, region["start"]
    site["delta"] = is_local.select(region["host"], region["host"] - region["start"])
    site["extent"] = _room(region, site["size"])
    # Every access to the heap takes the slow path, which looks in its ledger.
    site["ledger"], is_fast = region["ledger"], region["ledger"].eq(0)
    site["room"] = (is_fast & ~is_local).select(site["extent"], 0)
    # The site's fast path was written for local memory or for the rest, but not for both.
    is_fast = is_fast & is_local.eq(site["is_local"].ne(0))
    site["limit"] = is_fast.select(_room(region, site["span"]), 0)


def _store_part_of_a_row(size: int, state: Fields, site: Fields, mask: Term) -> None:
    """Returns at once if only the mask kept the store off its fast path."""
    b = mask.builder
    address = (b.load(state.at("bases"), U64) + site["displacement"]).frozen()
    is_one_row = site["span"].eq(size * WARP_SIZE) & site["seed_stride"].eq(0)
    with b.when(
        is_one_row & (address - site["start"] < site["limit"]) & (address & size - 1).eq(0)
    ):
        start = address + site["delta"]
        with b.each_lane(mask) as lane:
            _copy(state.at("values") + lane * size, start + lane * size, size)
        b.leave(mask)


def _copy(source: Term, destination: Term, size: int) -> None:
    dtype, lanes = (U8, size) if size > 8 else (unsigned(8 * size), 1)
    source.builder.store(destination, source.builder.load(source, dtype, lanes))


def _move(size: int, is_load: bool, state: Fields, site_at: Term, mask: Term) -> Term:
    """Moves each lane's bytes between memory and `values`, and returns the lanes that passed."""
    b, site = mask.builder, Fields(SiteState, site_at)
    if not is_load:
        _store_part_of_a_row(size, state, site, mask)
    passed = call_helper("locate", state, site_at, mask)
    lane_bits, lane_step = site["lane_bits"] & WARP_SIZE - 1, site["lane_step"]

    def places(lane: Term) -> tuple[Term, Term]:
        own = state.at("values") + (lane & lane_bits) * lane_step
        return b.load(state.at("pointers") + lane * 8, U64), own

    def copy(memory: Term, own: Term, nbytes: int) -> None:
        _copy(*((memory, own) if is_load else (own, memory)), nbytes)

    if size > LOCAL_WORD:
        with b.when(state["local_lanes"].ne(0) | site["word_step"].ne(LOCAL_WORD)):
            with b.each_lane(passed) as lane:
                memory, own = places(lane)
                step = has_lane(state["local_lanes"], lane).select(b.number(LOCAL_ROW), LOCAL_WORD)
                for word in range(size // LOCAL_WORD):
                    copy(memory + step * word, own + site["word_step"] * word, LOCAL_WORD)
            b.leave(passed)
    with b.when(passed.eq(-1) & lane_bits.eq(WARP_SIZE - 1)):
        with b.counting(lambda: b.number(WARP_SIZE // _UNROLLED)) as turn:
            for lane in (turn * _UNROLLED + step for step in range(_UNROLLED)):
                memory = b.load(state.at("pointers") + lane * 8, U64)
                copy(memory, state.at("values") + lane * size, size)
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
    helpers: dict[str, Helper] = {
        "fail": _fail,
        "call_python": _call_python,
        "locate": _locate,
        "locate_span": _locate_span,
        "gather_parts": _gather_parts,
        "lanes_in_spaces": _lanes_in_spaces,
        **{f"gather.{size}": partial(_move, size, True) for size in sizes},
        **{f"scatter.{size}": partial(_move, size, False) for size in sizes},
    }
    for name, body in helpers.items():
        add_helper(module, name, body)
    return list(helpers)


def add_helper(module: IrModule, name: str, body: Helper) -> None:
    b = Builder(module, EXTERNAL + name, [(U64, 1), (U64, 1), (U32, 1)], is_exported=True)
    state, argument, mask = b.arguments
    b.leave(body(Fields(WorkerState, state), argument, mask))
