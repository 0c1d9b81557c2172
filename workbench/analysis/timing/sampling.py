"""A dry run of some blocks of the real launch, which logs what the timing model needs."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from workbench.analysis.counters import LINE_BYTES, SECTOR_BYTES
from workbench.analysis.timing.instructions import only_counts
from workbench.analysis.timing.layout import Layout, mergeable_accesses
from workbench.analysis.timing.requests import Addresses, RequestCounter, Requests
from workbench.backends.interpreter.flow import BasicBlock
from workbench.backends.interpreter.image import SimulatedImage, SimulationJob
from workbench.backends.interpreter.journal import Journal
from workbench.backends.interpreter.memory import Region
from workbench.backends.interpreter.observers import Observer
from workbench.backends.interpreter.rations import Ration
from workbench.backends.interpreter.state import Access, Batch, Group
from workbench.backends.interpreter.values import Value, pick, spread
from workbench.backends.interpreter.watchdog import OutOfWork
from workbench.core.accesses import AccessKind
from workbench.core.devices import LaunchShape
from workbench.core.sources import Location
from workbench.ptx.isa import uses_mbarrier
from workbench.ptx.program import Instruction

_THREADS_SAMPLED, _FEWEST_SPREAD, _MOST_SPREAD = 2048, 2, 24
_GOLDEN_RATIO = (5**0.5 - 1) / 2
# In the interpreter's units of work. The log has limits of its own, each worth about as much.
_BUDGET = 150_000
_MOST_LOGGED_SECTORS, _MOST_LANES_IN_PATTERNS, _LANES_FOR_A_PATTERN = 1 << 20, 1 << 22, 1 << 10


@dataclass(frozen=True)
class ChosenBlocks:
    """`numbers` ascend, and each stands for its `weight` of the launch's blocks.

    `neighbours` gives, for the axes x and y, the positions of two blocks that are side by side.
    """

    numbers: list[int]
    weights: Value
    neighbours: dict[int, tuple[int, int]]


def choose_blocks(shape: LaunchShape, are_independent: bool) -> ChosenBlocks:
    """The first and last blocks are often unlike the rest, so they stand only for themselves."""
    count = min(_MOST_SPREAD, max(_FEWEST_SPREAD, _THREADS_SAMPLED // shape.threads_per_block))
    total = shape.blocks
    if total <= count + 4 or not are_independent:
        numbers = list(range(min(total, count + 4)))
        return ChosenBlocks(numbers, np.full(len(numbers), total / len(numbers)), {})
    # An irrational step keeps the blocks out of one column of the grid.
    places = ((k + (k + 1) * _GOLDEN_RATIO % 1) / count for k in range(count))
    inner = sorted({1 + int(place * (total - 2)) for place in places})
    weights = {0: 1.0, total - 1: 1.0} | dict.fromkeys(inner, (total - 2) / len(inner))
    return _with_neighbours(shape, weights)


def _with_neighbours(shape: LaunchShape, weights: Mapping[int, float]) -> ChosenBlocks:
    middle, (width, height, _) = sorted(weights)[len(weights) // 2], shape.grid
    pairs = {
        axis: (middle, middle + (step if middle // step % extent == 0 else -step))
        for axis, (step, extent) in enumerate([(1, width), (width, height)])
        if extent > 1
    }
    numbers = sorted({*weights, *(other for _, other in pairs.values())})
    return ChosenBlocks(
        numbers,
        np.array([weights.get(number, 0.0) for number in numbers]),
        {axis: (numbers.index(a), numbers.index(b)) for axis, (a, b) in pairs.items()},
    )


class MemorySite(NamedTuple):
    instruction: Instruction
    kind: AccessKind
    region: Region


@dataclass
class Visits:
    """The runs of one basic block, by warp, and the lanes that took part."""

    runs: Value
    lanes: Value


@dataclass
class SampleLog:
    """`path` has each basic block that ran, with its warps. A step is one access to new sectors.

    Unless it `is_whole`, the run was cut short.
    """

    path: list[tuple[BasicBlock, Value]] = field(default_factory=list)
    visits: dict[BasicBlock, Visits] = field(default_factory=dict)
    sites: dict[MemorySite, dict[int, Requests]] = field(default_factory=lambda: defaultdict(dict))
    locations: dict[Instruction, tuple[Location, ...]] = field(default_factory=dict)
    layout: Layout = field(default_factory=Layout)
    steps: int = 0
    is_whole: bool = False


@dataclass(frozen=True)
class TimedSample:
    shape: LaunchShape
    blocks: ChosenBlocks
    log: SampleLog

    def by_block(self, by_warp: Value) -> Value:
        return by_warp.reshape(len(self.blocks.numbers), -1).sum(axis=1)

    @property
    def instructions_by_warp(self) -> Value:
        """Counted as the native backend does."""
        visits = self.log.visits.items()
        return sum(found.runs * (len(block.instructions) or 1) for block, found in visits)

    @property
    def least_instructions(self) -> float:
        """Of the whole launch."""
        return float(self.by_block(self.instructions_by_warp) @ self.blocks.weights)


class _Logger(Observer):
    wants_accesses = True

    def __init__(self, warps: int) -> None:
        self.log, self.warps = SampleLog(), warps
        self._counter = RequestCounter(warps)
        # A run of accesses that may be merged, by each of them.
        self._runs: dict[Instruction, list[Instruction]] = {}
        self._sizes: dict[Instruction, int] = {}
        self._latest: dict[tuple[Region, AccessKind], tuple[Requests, int]] = {}
        self._logged_sectors = self._lanes_in_patterns = 0

    def on_batch(self, batch: Batch) -> None:
        if batch.threads_before:  # The blocks have too much memory of their own for one batch.
            self.log.is_whole = False
            raise OutOfWork

    def on_batch_end(self, batch: Batch) -> None:
        self.log.is_whole = not batch.alive_count

    def on_instructions(self, group: Group, block: BasicBlock) -> None:
        log, warps = self.log, group.distinct_warps
        if (visits := log.visits.get(block)) is None:
            visits = log.visits[block] = Visits(*np.zeros((2, self.warps), np.int64))
            for found in block.instructions:
                log.locations[found] = tuple(group.frame.own_locations(found))
            for run in mergeable_accesses(block.instructions):
                self._runs |= dict.fromkeys(run, run)
            log.layout.add(block)
        visits.runs[warps] += 1
        visits.lanes += np.bincount(group.warps, minlength=self.warps)
        log.path.append((block, warps))

    def on_access(self, access: Access) -> None:
        site, region, log = access.site, access.region, self.log
        instruction = site.instruction
        if "param" in (region.space, site.space) or uses_mbarrier(instruction, site.kind):
            return
        if instruction in self._runs:
            self._decide_merging(access)
        if instruction in log.layout.merged:
            return
        offsets = access.offsets + region.start % LINE_BYTES
        # Most accesses repeat an earlier pattern at another place.
        shift = int(offsets.min()) // LINE_BYTES * LINE_BYTES
        offsets, patterns = offsets - shift, log.sites[MemorySite(instruction, site.kind, region)]
        lanes = b"" if len(access.lanes) == access.group.batch.size else access.lanes.tobytes()
        key = hash((offsets.tobytes(), lanes))
        if (requests := patterns.get(key)) is None:
            requests = patterns[key] = self._requests(access, offsets)
            requests.key = key
        requests.repeats += 1
        if requests.touched is not None:
            self._log_sectors(requests, (region, site.kind), shift)
        if self.is_full:
            raise OutOfWork

    def _log_sectors(
        self, requests: Requests, stream: tuple[Region, AccessKind], shift: int
    ) -> None:
        latest, latest_shift = self._latest.get(stream, (requests, None))
        if stream[1] != "atomic" and (latest.digest, latest_shift) == (requests.digest, shift):
            requests.rewrites += latest.key == requests.key
            requests.lines_between += sum(found.all_lines for found, _ in self._latest.values())
            return
        self._latest[stream] = requests, shift
        requests.steps.append(self.log.steps)
        requests.shifts.append(shift // SECTOR_BYTES)
        self.log.steps += 1
        self._logged_sectors += len(requests.touched)

    @property
    def is_full(self) -> bool:
        has_many_sectors = self._logged_sectors > _MOST_LOGGED_SECTORS
        return has_many_sectors or self._lanes_in_patterns > _MOST_LANES_IN_PATTERNS

    def _decide_merging(self, access: Access) -> None:
        """The first addresses stand in for the assembler's proof that all are aligned."""
        run, own = self._runs[access.site.instruction], access.site.size
        starts = access.offsets - own * run.index(access.site.instruction)
        for found in run:
            del self._runs[found]
        for width in (4, 2):
            if width <= len(run) and not np.any(starts % (own * width)):
                self._sizes |= dict.fromkeys(run[::width], own * width)
                self.log.layout.merged.update(found for at, found in enumerate(run) if at % width)
                return

    def _requests(self, access: Access, offsets: Value) -> Requests:
        group, site, count = access.group, access.site, len(access.lanes)
        self._lanes_in_patterns += max(count, _LANES_FOR_A_PATTERN)
        at = Addresses(
            pick(group.warps, access.selection),
            spread(pick(group.batch.special("%laneid"), access.lanes), count).astype(np.int64),
            spread(offsets, count).astype(np.int64),
            self._sizes.get(site.instruction, site.size),
        )
        if access.region.space == "global":
            return self._counter.in_global(at, site.kind == "atomic")
        if access.region.space == "shared":
            is_combined = group.batch.session.card.capability >= 80 and only_counts(
                site.instruction
            )
            return self._counter.in_shared(at, site.kind == "atomic" and not is_combined)
        return self._counter.one_word_at_a_time(at)


def sample_for_timing(image: SimulatedImage, job: SimulationJob) -> TimedSample:
    """Leaves memory as it was, and reports no bug: that is for the launch itself."""
    waits = job.is_cooperative or image.decode(job.signature).spins
    blocks = choose_blocks(job.shape, are_independent=not waits)
    if job.is_cooperative:  # None gets past a grid's barrier unless all run.
        blocks = ChosenBlocks(list(range(job.shape.blocks)), np.ones(job.shape.blocks), {})
    logger = _dry_run(image, job, blocks)
    # Fewer blocks get further, and so show the later loops of a long kernel.
    if logger.is_full and not waits and len(logger.log.path[-1][1]) == logger.warps:
        fewer = _with_neighbours(job.shape, {job.shape.blocks // 2: job.shape.blocks})
        if len(fewer.numbers) < len(blocks.numbers):
            blocks, logger = fewer, _dry_run(image, job, fewer)
    return TimedSample(job.shape, blocks, logger.log)


def _dry_run(image: SimulatedImage, job: SimulationJob, blocks: ChosenBlocks) -> _Logger:
    logger, journal = _Logger(len(blocks.numbers) * job.shape.warps_per_block), Journal()
    unlimited = replace(job, timeout=math.inf, step_limit=None)
    try:
        image.launch(unlimited, [logger], None, journal, Ration(blocks.numbers, _BUDGET))
    finally:
        journal.undo()
    return logger
