"""Warp collectives. The scheduler holds threads until all participants arrive."""

import numpy as np

from workbench.backends.interpreter.decoding import (
    Decoder,
    Definition,
    Reader,
    Rendezvous,
    Step,
    Unsupported,
    Writer,
)
from workbench.backends.interpreter.session import LanesStopped
from workbench.backends.interpreter.state import FULL_MASK, Group
from workbench.backends.interpreter.values import DTYPES, Dtype, Value, choose, pick, poison, spread
from workbench.core.defects import (
    ActiveMaskAsFull,
    BadShuffleWidth,
    Defect,
    InactiveSourceLane,
    LaneOutsideMask,
    UnequalMasks,
)
from workbench.core.devices import WARP_SIZE
from workbench.core.sources import Location
from workbench.ptx.mangling import is_library_kernel
from workbench.ptx.program import Literal, Name, items

_PREDICATE, _U32, _S32 = DTYPES["pred"], DTYPES["u32"], DTYPES["s32"]
_SOURCE_LANES = {"up": np.subtract, "down": np.add, "bfly": np.bitwise_xor}
_REDUCTIONS: dict[str, np.ufunc] = {
    **{"add": np.add, "min": np.minimum, "max": np.maximum},
    **{"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor},
}


def sync_warp(decoder: Decoder) -> Step:
    members = _members(decoder)

    def step(group: Group) -> None:
        masks = members(group)
        for observer in group.batch.observers:
            observer.on_warp_sync(group, masks)

    return step


def _members(decoder: Decoder, offer: Reader | None = None) -> Reader:
    """Reads each lane's mask, stops lanes that are not in their own, and tells the observers."""
    if not decoder.take("sync"):
        raise Unsupported
    read = decoder.reader(decoder.operands[-1], _U32)
    decoder.rendezvous = Rendezvous(read, offer=offer)

    def read_checked(group: Group) -> Value:
        masks = read(group)
        if masks.ndim or masks != FULL_MASK:
            left_out = masks & group["%lanemask_eq"] == 0
            if left_out.any():
                first = np.argmax(left_out)
                lane, mask = int(pick(group["%laneid"], first)), int(pick(masks, first))
                group.report(LaneOutsideMask(lane, mask), decoder.instruction, left_out)
                raise LanesStopped(left_out)
        if masks.ndim and (unequal := _have_unequal_masks(group, masks)).any():
            defect = UnequalMasks(int(masks[np.argmax(unequal)]))
            group.report(defect, decoder.instruction, unequal)
            raise LanesStopped(unequal)
        if offer:
            for observer in group.batch.observers:
                observer.on_warp_exchange(group, masks)
        return masks

    return read_checked


def _have_unequal_masks(group: Group, masks: Value) -> Value:
    """For each lane, whether its mask names a lane of the group that has another."""
    if (masks == masks[0]).all():
        return np.False_
    table = np.zeros((group.batch.warp_count, WARP_SIZE), _U32)
    table[group.warps, group["%laneid"]] = masks
    return masks & group.active_mask & ~_as_mask(table[group.warps] == masks[:, None]) != 0


def _value_and_flag(decoder: Decoder, dtype: Dtype) -> tuple[Writer, Writer]:
    value, flag = (*items(decoder.operands[0]), Name("_"))[:2]
    return decoder.writer(value, dtype), decoder.writer(flag, _PREDICATE)


def _by_warp(group: Group, value: Value) -> Value:
    """A row for each warp of the batch and a column for each lane. Absent lanes hold poison."""
    table = np.full((group.batch.warp_count, WARP_SIZE), poison(8 * value.itemsize))
    table[group.warps, group["%laneid"]] = value
    if guests := group.guests:
        lanes = group.batch.special("%laneid")[guests.lanes]
        table[group.batch.warp_of[guests.lanes], lanes] = guests.values
    return table


def _present(group: Group) -> Value:
    """For each lane, which lanes of its warp have come to this operation."""
    if group.guests:
        return group.active_mask | group.batch.warp_masks(group.guests.lanes)[group.warps]
    return group.active_mask


def _as_mask(rows: Value) -> Value:
    return np.packbits(rows, axis=1, bitorder="little").view(_U32)[:, 0]


def has_width(decoder: Decoder) -> bool:
    """CUB makes a shuffle's bounds from its last valid lane, which is negative in an idle warp."""
    is_in_header = any("/cub/" in at.path for at in decoder.instruction.locations[:1])
    return not (is_in_header or is_library_kernel(decoder.function.name))


def _shuffle(decoder: Decoder) -> Step:
    read_value = decoder.reader(decoder.operands[1], _U32)
    members = _members(decoder, read_value)
    mode = decoder.take("up", "down", "bfly", "idx")
    read_lane, read_bounds = (decoder.reader(operand, _S32) for operand in decoder.operands[2:4])
    write, write_flag = _value_and_flag(decoder, _U32)
    polled, is_checked = _active_masks_behind(decoder), has_width(decoder)

    def step(group: Group) -> None:
        lane = group["%laneid"].view(_S32)
        operand, bounds = read_lane(group) & 31, read_bounds(group)
        width = WARP_SIZE - (bounds >> 8)
        is_bad = (width < 1) | (width > WARP_SIZE) | (width & width - 1 != 0)
        if is_checked and is_bad.any():
            defect: Defect = BadShuffleWidth(int(pick(width, np.argmax(is_bad))))
            group.report(defect, decoder.instruction, is_bad)
            raise LanesStopped(is_bad)
        if any(at.path in group.batch.session.sources for at in polled):
            group.report(ActiveMaskAsFull(), decoder.instruction)
        segment = bounds >> 8 & 31
        limit = lane & segment | bounds & 31 & ~segment
        if mode == "idx":
            source = lane & segment | operand & ~segment
        else:
            source = _SOURCE_LANES[mode](lane, operand)
        in_range = source >= limit if mode == "up" else source <= limit
        source = choose(in_range, source, lane)
        idle = (members(group) & _present(group)) >> source.view(_U32) & 1 == 0
        value = _by_warp(group, read_value(group))[group.warps, source]
        if idle.any():
            defect = InactiveSourceLane(int(pick(source, np.argmax(idle))))
            undefined = choose(idle, poison(32), value)
            value = group.read_undefined(defect, decoder.instruction, idle, undefined)
        for observer in group.batch.observers:
            observer.on_shuffle(group, source)
        write(group, value)
        write_flag(group, in_range)

    return step


def _active_masks_behind(decoder: Decoder) -> list[Location]:
    """If a shuffle is from fixed lanes, the calls of __activemask() that give it its mask."""
    if "idx" in decoder.instruction.modifiers and not isinstance(decoder.operands[2], Literal):
        return []
    found = decoder.function.active_masks.get(decoder.operands[-1])
    return list(found.locations[:2]) if found else []


def _vote(decoder: Decoder) -> Step:
    read = decoder.reader(decoder.operands[1], _PREDICATE)
    members = _members(decoder, read)
    mode = decoder.take("all", "any", "uni", "ballot")
    write = decoder.writer(decoder.operands[0], decoder.dtype)

    def step(group: Group) -> None:
        voters = members(group) & _present(group)
        ballot = _as_mask(_by_warp(group, read(group)))[group.warps] & voters
        unanimous = ballot == voters
        outcomes = {"all": unanimous, "any": ballot != 0, "uni": unanimous | (ballot == 0)}
        write(group, outcomes.get(mode, ballot))

    return step


def _match(decoder: Decoder) -> Step:
    read = decoder.reader(decoder.operands[1], decoder.dtype)
    members = _members(decoder, read)
    needs_all = decoder.take("all", "any") == "all"
    write, write_flag = _value_and_flag(decoder, _U32)

    def step(group: Group) -> None:
        value = spread(read(group), group.count)
        voters = members(group) & _present(group)
        equal = _by_warp(group, value)[group.warps] == value[:, None]
        peers = _as_mask(equal) & voters
        write(group, peers * (peers == voters) if needs_all else peers)
        write_flag(group, peers == voters)

    return step


def _reduce(decoder: Decoder) -> Step:
    dtype, combine = decoder.dtype, decoder.required(_REDUCTIONS)
    read = decoder.reader(decoder.operands[1], dtype)
    members = _members(decoder, decoder.reader(decoder.operands[1], _U32))
    write, limits = decoder.writer(decoder.operands[0], dtype), np.iinfo(dtype)
    neutral: dict[np.ufunc, Value] = {
        np.minimum: limits.max,
        np.maximum: limits.min,
        np.bitwise_and: ~dtype.type(0),
    }

    def step(group: Group) -> None:
        voters = spread(members(group) & _present(group), group.count)
        takes_part = voters[:, None] >> np.arange(WARP_SIZE, dtype=_U32) & 1 == 1
        values = _by_warp(group, read(group).view(_U32)).view(dtype)[group.warps]
        initial = neutral.get(combine, 0)
        write(group, combine.reduce(values, 1, dtype, where=takes_part, initial=initial))

    return step


def _elect(decoder: Decoder) -> Step:
    members = _members(decoder)
    write, write_flag = _value_and_flag(decoder, _U32)

    def step(group: Group) -> None:
        voters = members(group) & _present(group)
        leader = np.bitwise_count((voters & -voters) - np.uint32(1)).astype(_U32)
        write(group, leader)
        write_flag(group, leader == group["%laneid"])

    return step


def _active_mask(decoder: Decoder) -> Step:
    write = decoder.writer(decoder.operands[0], _U32)
    return lambda group: write(group, group.active_mask)


DEFINITIONS: dict[str, Definition] = {
    "redux": _reduce,
    "elect": _elect,
    "shfl": _shuffle,
    "vote": _vote,
    "match": _match,
    "activemask": _active_mask,
}
