"""Resolves an instruction's addresses to regions of memory, and reports those that are bad."""

from collections.abc import Iterator, Sequence

import numpy as np

from workbench.backends.interpreter.memory import AccessSite, Region, window_of, windows_of
from workbench.backends.interpreter.session import LanesStopped
from workbench.backends.interpreter.state import Access, Group
from workbench.backends.interpreter.values import Value, pick, spread, unsigned
from workbench.core.accesses import NULL_RANGE
from workbench.core.defects import Defect, WildAccess, WrongSpace, outside_or_misaligned


def resolve(
    group: Group, site: AccessSite, base: Value, stored: Sequence[Value] = ()
) -> list[Access]:
    """Raises LanesStopped, after reporting why, if any lane's access is not allowed.

    `base` may be of any integer type.
    """
    session = group.batch.session
    first = int(base[0] if base.ndim else base) + site.displacement
    # An instruction nearly always goes back to the region that it used last.
    region = session.recent_regions.get(site)
    if region is None or not 0 <= first - region.start < region.size:
        region = session.memory.region_at(first)
        region = session.recent_regions[site] = (
            region
            if region and not region.is_heap and site.allows(region.space, region.is_read_only)
            else None
        )
    if region is not None and first % site.size == 0:
        if not base.ndim:
            if 0 <= (offset := first - region.start) <= region.size - site.size:
                return [_access(site, group, None, region, np.intp(offset), stored)]
        elif region.start % site.size == 0:
            signed = base.view(np.int64) if base.itemsize == 8 else base.astype(np.int64)
            offsets = signed + (site.displacement - region.start)
            # As unsigned, a negative offset is too large as well.
            inside = int(offsets.view(np.uint64).max()) <= region.size - site.size
            if inside and not np.bitwise_or.reduce(offsets) % site.size:
                return [_access(site, group, None, region, offsets, stored)]
    parts = _checked_parts(group, site, base.view(unsigned(8 * base.itemsize)))
    if group.count == 1:
        parts = [(None, region, offsets[0]) for _, region, offsets in parts]
    return [_access(site, group, *part, stored) for part in parts]


def resolve_part(
    group: Group, positions: Value, site: AccessSite, addresses: Value, stored: Sequence[Value] = ()
) -> list[Access]:
    """As `resolve`, for `group.part(positions)`. The values are those of that part."""
    try:
        return resolve(group.part(positions), site, addresses, stored)
    except LanesStopped as stopped:
        mask = np.zeros(group.count, bool)
        mask[positions[spread(stopped.mask, len(positions))]] = True
        raise LanesStopped(mask) from None


def _access(
    site: AccessSite,
    group: Group,
    selection: Value,
    region: Region,
    offsets: Value,
    stored: Sequence[Value],
) -> Access:
    places = offsets
    if region.space == "shared":
        places = offsets + pick(group.blocks, selection) * region.stride
    elif region.space == "local":
        owners = group.batch.all_lanes[group.selector]
        places = offsets + pick(owners, selection) * region.stride
    elif site.kind != "load" and (journal := group.batch.session.journal):
        journal.save(region, offsets)
    if region.ready_pages:
        region.prepare(places)
    words = region.words(site.dtype)
    access = Access(site, group, selection, region, offsets, stored, words, places >> site.shift)
    for observer in group.batch.access_observers:
        observer.on_access(access)
    return access


def _by_region(group: Group, addresses: Value) -> Iterator[tuple[Value, Region | None]]:
    windows = windows_of(addresses)
    memory = group.batch.session.memory
    regions = memory.regions
    # The first lane's defect stands for all, so only its address is traced further.
    if (is_far := addresses >> np.uint64(32) != 0).any():
        first = int(addresses[np.argmax(is_far)])
        if (meant := memory.meant_region(first)) is not memory.region_at(first) and meant:
            windows = np.where(is_far, window_of(meant.start), windows)
    known = [window for window in np.unique(windows).tolist() if window in regions]
    is_wild = ~np.isin(windows, known)
    if len(known) == 1:  # Stray addresses are taken to be overruns of the only region in use.
        windows = np.where(is_wild & (addresses >= NULL_RANGE), known[0], windows)
        is_wild = windows != known[0]
    for window in known:
        yield np.flatnonzero(windows == window), regions[window]
    if is_wild.any():
        yield np.flatnonzero(is_wild), None


def _checked_parts(
    group: Group, site: AccessSite, base: Value
) -> list[tuple[Value, Region, Value]]:
    wrapped = base + base.dtype.type(site.displacement % (1 << 8 * base.itemsize))
    addresses = spread(wrapped, group.count).astype(np.uint64)
    stopped = np.zeros(group.count, bool)
    parts = []
    problems: list[tuple[Value, Defect]] = []
    for selection, region in _by_region(group, addresses):
        if region is None:
            problems.append((selection, WildAccess(site.kind, int(addresses[selection[0]]))))
        elif not site.allows(region.space, region.is_read_only):
            place = group.place(site, region, 0, site.size)
            problems.append((selection, WrongSpace(site.kind, place)))
        else:
            offsets = addresses[selection].view(np.int64) - region.start
            outside = (offsets < 0) | (offsets > region.size - site.size)
            misaligned = ~outside & ((offsets + region.start) % site.size != 0)
            if region.is_heap and (heap := group.batch.session.heap):
                if (outside := heap.refuses(offsets, site.size)).any():
                    address = int(addresses[selection][np.argmax(outside)])
                    problems.append((selection[outside], heap.defect(site, address)))
                misaligned, outside = misaligned & ~outside, np.False_
            for faulty in filter(np.any, (outside, misaligned)):
                access = Access(site, group, selection[faulty], region, offsets[faulty])
                for observer in group.batch.observers:
                    observer.on_bad_access(access)
                place = group.place(site, region, int(access.offsets[0]), site.size)
                problems.append((access.selection, outside_or_misaligned(site.kind, place)))
            parts.append((selection, region, offsets))
    # One bad index can reach several regions, so all lanes share the first defect of each kind.
    first_of_kind: dict[str, Defect] = {}
    for selection, defect in sorted(problems, key=lambda problem: problem[0][0]):
        mask = np.zeros(group.count, bool)
        mask[selection] = True
        defect = first_of_kind.setdefault(defect.kind, defect)
        group.report(defect, site.instruction, mask)
        stopped |= mask
    if problems:
        raise LanesStopped(stopped)
    return parts


def peek(group: Group, position: int, address: int, most: int) -> bytes:
    """Reads up to `most` bytes for one lane, unobserved. A bad address gives no bytes."""
    region = group.batch.session.memory.region_at(address)
    if region is None or not 0 <= address - region.start < region.size:
        return b""
    lane = int(group.lanes[position])
    owner = {"local": lane, "shared": lane // group.batch.shape.threads_per_block}
    start = owner.get(region.space, 0) * region.stride
    offset = address - region.start
    return region.data[start + offset : start + min(region.size, offset + most)].tobytes()
