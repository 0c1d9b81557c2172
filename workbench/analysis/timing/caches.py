"""Which of a launch's accesses to global memory get past L1, and which past L2.

Both caches start cold. A sector is still in one if the blocks that share it have touched less than
it holds since the sector's last use. Any sector takes up a whole line there.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workbench.analysis.counters import LINE_BYTES, SECTOR_BYTES
from workbench.analysis.timing.requests import PLACE_BITS, PLACE_MASK, Requests
from workbench.analysis.timing.sampling import MemorySite
from workbench.analysis.timing.scaling import Scale
from workbench.backends.interpreter.memory import Region
from workbench.backends.interpreter.values import Value

# DRAM moves two sectors at a time.
BURST_BYTES = 64
_SECTORS_IN_A_LINE = LINE_BYTES // SECTOR_BYTES


class Room(NamedTuple):
    """The bytes of an SM's L1 and of L2, and the blocks that share each."""

    l1_bytes: float
    l2_bytes: float
    blocks_on_an_sm: int
    blocks_on_the_card: int


@dataclass
class Traffic:
    """Of one site in the whole launch. `l1_misses` is the share of its steps that wait for L2.

    `dram_waits` are the bytes asked of L2 that must wait for DRAM. The blocks of a wave keep in
    step, so all that want a sector wait for its one fetch.
    """

    l2_sectors: float = 0
    l2_lines: float = 0
    dram_bytes: float = 0
    dram_lines: float = 0
    dram_waits: float = 0
    # What all sites of its kind move between its array and DRAM, and the least that they could.
    array_bytes: float = 0
    footprint_bytes: float = 1
    l1_misses: float = 0


class _Touches(NamedTuple):
    """A row for each step, block and sector."""

    sites: Value
    steps: Value
    blocks: Value
    sectors: Value

    def where(self, chosen: Value) -> "_Touches":
        return _Touches(*(column[chosen] for column in self))


class _Footprint(NamedTuple):
    """In bytes: all that a launch touches of an array, and what its waves of blocks each fetch.

    A wave touches as much as so many `sharers` would, if no two blocks had a sector in common.
    """

    whole: float
    by_waves: float
    lines_for_a_byte: float
    sharers: float


def global_traffic(scale: Scale, room: Room) -> dict[MemorySite, Traffic]:
    sites = [site for site in scale.sample.log.sites if site.region.space == "global"]
    return _Caches(scale, room, sites).traffic()


class _Caches:
    def __init__(self, scale: Scale, room: Room, sites: list[MemorySite]) -> None:
        self._scale, self._room, self._sites = scale, room, sites
        self._sample, self._blocks = scale.sample, len(scale.weights)
        self._traffic = [Traffic() for _ in sites]
        # How often blocks come to each site.
        self._accesses = np.zeros(len(sites))

    def traffic(self) -> dict[MemorySite, Traffic]:
        streams: dict[tuple[Region, bool], list[int]] = defaultdict(list)
        for number, site in enumerate(self._sites):
            streams[site.region, site.kind == "load"].append(number)
        touches = {key: self._touches(numbers) for key, numbers in streams.items()}
        lines = [
            self._each_once(one, one.sectors // _SECTORS_IN_A_LINE) for one in touches.values()
        ]
        by_step = sum(np.bincount(one.steps, minlength=self._sample.log.steps) for one in lines)
        firsts = {key: _first_uses(found) for key, found in touches.items()}
        # How much a block has touched by each step, and the most that can lie between two uses.
        elapsed = np.cumsum(by_step) * LINE_BYTES / self._blocks
        farthest = sum(map(_distinct_lines, lines)) * LINE_BYTES / self._blocks
        footprints = {
            key: self._footprint(found.where(firsts[key]), key[0]) for key, found in touches.items()
        }
        reused = sum(found.whole for found in footprints.values() if found.by_waves > found.whole)
        evicted = lost_share(self._room.l2_bytes, reused)
        for key, found in touches.items():
            (_, is_load), is_first, footprint = key, firsts[key], footprints[key]
            distances = np.minimum(np.diff(elapsed[found.steps], prepend=0), farthest)
            if is_load:
                leaves_l1 = distances * self._room.blocks_on_an_sm > self._room.l1_bytes
                self._miss_l1(found, is_first | leaves_l1, footprint)
            leaves_l2 = distances * footprint.sharers > self._room.l2_bytes
            again = ~is_first & leaves_l2
            self._miss_l2(found, is_first, again, footprint, evicted)
            for number in streams[key]:
                self._miss_repeats(number, footprint)
            own = [self._traffic[number] for number in streams[key]]
            for traffic in own:
                traffic.array_bytes = sum(one.dram_bytes for one in own)
                traffic.footprint_bytes = max(1, footprint.whole)
        return dict(zip(self._sites, self._traffic, strict=True))

    def _touches(self, numbers: list[int]) -> _Touches:
        """Sorted by block, sector and step. What is written goes straight on to L2."""
        parts, warps = [], self._sample.shape.warps_per_block
        for number in numbers:
            site, traffic = self._sites[number], self._traffic[number]
            for found in self._sample.log.sites[site].values():
                blocks, repeats = (found.touched >> PLACE_BITS) // warps, found.repeats
                if site.kind != "load":
                    traffic.l2_sectors += repeats * self._scale.by_block[blocks].sum()
                    traffic.l2_lines += repeats * self._scale.total(found.lines)
                keys = np.unique(blocks << PLACE_BITS | found.touched & PLACE_MASK)
                self._accesses[number] += repeats * self._present(found)
                steps = np.repeat(np.array(found.steps, np.int64), len(keys))
                keys = (np.array(found.shifts, np.int64)[:, None] + keys).ravel()
                parts.append((np.full(len(keys), number), steps, keys))
        sites, steps, keys = map(np.concatenate, zip(*parts, strict=True))
        touches = _Touches(sites, steps, keys >> PLACE_BITS, keys & PLACE_MASK)
        return touches.where(np.lexsort((steps, keys)))

    def _by_site(self, touches: _Touches) -> Value:
        return np.bincount(touches.sites, self._scale.by_block[touches.blocks], len(self._sites))

    def _each_once(self, touches: _Touches, places: Value) -> _Touches:
        keys = (touches.steps * self._blocks + touches.blocks) << 32 | places
        return touches.where(np.unique(keys, return_index=True)[1])

    def _miss_l1(self, touches: _Touches, is_miss: Value, footprint: _Footprint) -> None:
        missed = touches.where(is_miss)
        sectors = self._by_site(missed)
        lines = self._by_site(self._each_once(missed, missed.sectors // _SECTORS_IN_A_LINE))
        waits = self._by_site(self._each_once(missed, 0))
        kept = 1.0
        if 2 * footprint.whole <= self._room.l1_bytes:  # Later blocks find a small array there.
            sms = self._room.blocks_on_the_card / self._room.blocks_on_an_sm
            kept = min(1.0, sms * footprint.whole / SECTOR_BYTES / max(1.0, sectors.sum()))
        for number in np.flatnonzero(waits):
            traffic = self._traffic[number]
            traffic.l2_sectors, traffic.l2_lines = kept * sectors[number], kept * lines[number]
            traffic.l1_misses = kept * waits[number] / self._accesses[number]

    def _miss_l2(
        self,
        touches: _Touches,
        is_first: Value,
        again: Value,
        footprint: _Footprint,
        evicted: float,
    ) -> None:
        firsts, agains = self._by_site(touches.where(is_first)), self._by_site(touches.where(again))
        fetched = footprint.whole + evicted * max(0.0, footprint.by_waves - footprint.whole)
        missing = fetched / max(fetched, footprint.by_waves, 1.0)
        by_site = fetched * (firsts + agains) / max(1.0, firsts.sum())
        for number in np.flatnonzero(by_site):
            traffic = self._traffic[number]
            traffic.dram_bytes = by_site[number]
            traffic.dram_waits = SECTOR_BYTES * (missing * firsts[number] + agains[number])
            traffic.dram_lines = by_site[number] * footprint.lines_for_a_byte

    def _miss_repeats(self, number: int, footprint: _Footprint) -> None:
        """A thread that walks along a line of its own can lose it from one element to the next."""
        site, traffic, room = self._sites[number], self._traffic[number], self._room
        for found in self._sample.log.sites[site].values():
            if not (repeats := found.repeats - len(found.steps)):
                continue
            distance = found.lines_between / repeats * LINE_BYTES / self._blocks
            lines = repeats * self._scale.total(found.lines)
            past_l1 = 1.0
            if site.kind == "load":
                past_l1 = lost_share(room.l1_bytes, distance * room.blocks_on_an_sm)
                traffic.l2_lines += past_l1 * lines
                traffic.l2_sectors += past_l1 * lines
                traffic.l1_misses += (
                    past_l1 * repeats * self._present(found) / self._accesses[number]
                )
            in_l2 = distance * footprint.sharers
            past_l2 = min(past_l1, lost_share(room.l2_bytes, in_l2))
            traffic.dram_lines += past_l2 * lines
            traffic.dram_waits += past_l2 * lines * SECTOR_BYTES
            traffic.dram_bytes += past_l2 * lines * BURST_BYTES

    def _present(self, requests: Requests) -> float:
        """The blocks that take part, in the whole launch."""
        return float(self._scale.by_block[self._sample.by_block(requests.requests) > 0].sum())

    def _footprint(self, touches: _Touches, region: Region) -> _Footprint:
        shape, scale = self._sample.shape, self._scale
        keys = touches.blocks << PLACE_BITS | touches.sectors // (BURST_BYTES // SECTOR_BYTES)
        keys = np.unique(keys)
        blocks, bursts = keys >> PLACE_BITS, keys & PLACE_MASK
        # A burst that several distant blocks touch is one of a kind. Others each stand for many.
        is_distant = scale.weights[blocks] > 0
        _, own, sharers = np.unique(bursts[is_distant], return_inverse=True, return_counts=True)
        distant = blocks[is_distant]
        counts = np.where(sharers[own] > 1, 1 / sharers[own], scale.weights[distant])
        whole = min(region.size, BURST_BYTES * float(counts @ scale.stretches[distant]))
        each = BURST_BYTES * float(scale.by_block[blocks].sum()) / shape.blocks
        # A wave is a run of blocks along x, and perhaps several such rows.
        resident = self._room.blocks_on_the_card
        across = min(resident, shape.grid[0])
        wave, nearby = each, bursts[:0]
        for axis, extent in enumerate([across, resident / across]):
            fresh = 1.0
            if pair := self._sample.blocks.neighbours.get(axis):
                one, other = (bursts[blocks == position] for position in pair)
                fresh -= len(np.intersect1d(one, other)) / max(1, len(one))
                nearby = np.concatenate([nearby, one, other])
            wave *= 1 + (extent - 1) * fresh
        nearby = np.unique(nearby if len(nearby) else bursts)
        lines = len(np.unique(nearby // (LINE_BYTES // BURST_BYTES)))
        waves = math.ceil(shape.blocks / resident)
        by_waves = min(each * shape.blocks, min(wave, whole) * waves)
        return _Footprint(
            whole, by_waves, lines / (len(nearby) * BURST_BYTES), min(wave, whole) / max(each, 1)
        )


def lost_share(capacity: float, needed: float) -> float:
    """The share of some bytes that a cache cannot keep."""
    return 1 - capacity / max(capacity, needed)


def _distinct_lines(touches: _Touches) -> int:
    return len(np.unique(touches.blocks << PLACE_BITS | touches.sectors // _SECTORS_IN_A_LINE))


def _first_uses(touches: _Touches) -> Value:
    differs = (np.diff(touches.sectors) != 0) | (np.diff(touches.blocks) != 0)
    return np.concatenate(([True], differs))
