"""The observers that count what a launch does."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from workbench.analysis.counters import SECTOR_BYTES, Counters
from workbench.analysis.wavefronts import bank_conflicts, copy_traffic, distinct
from workbench.backends.interpreter.flow import BasicBlock
from workbench.backends.interpreter.memory import Region
from workbench.backends.interpreter.observers import Observer
from workbench.backends.interpreter.state import Access, Batch, Frame, Group
from workbench.backends.interpreter.values import Value, pick, spread
from workbench.ptx.isa import effects, float_count, uses_mbarrier
from workbench.ptx.matrices import product_of
from workbench.ptx.program import Instruction

_WARP_SHIFT = 40
_TOTAL = 0


@dataclass
class _Runs:
    """How often one basic block has run in a batch. `by_lane` is kept only if it has flops."""

    frame: Frame
    by_warp: Value
    by_lane: Value
    threads: int = 0


class WorkObserver(Observer):
    """Cheap enough to be always on. A step is one instruction of one group of threads."""

    def __init__(self, counts_warps: bool = False) -> None:
        self.thread_instructions = self.warp_instructions = self.steps = 0
        self._counts_warps = counts_warps

    def on_instructions(self, group: Group, block: BasicBlock) -> None:
        self.steps += (steps := len(block.instructions))
        self.thread_instructions += group.count * steps
        if self._counts_warps:
            self.warp_instructions += len(group.distinct_warps) * (steps or 1)


class CountingObserver(Observer):
    """Without `counts_retries`, an iteration whose compare-and-swap fails is not counted."""

    wants_accesses = True

    def __init__(self, counts_retries: bool) -> None:
        self._counts_retries = counts_retries
        self._latest_runs: _Runs | None = None
        self._by_line: dict[int | None, Any] = defaultdict(Counter)
        self._peaks: dict[int | None, Any] = defaultdict(Counter)
        self._runs: dict[tuple[int, BasicBlock], _Runs] = {}
        self._atomics: dict[tuple[Region, int, int | None], Value] = {}
        # For each `most_..._in_one_thread` and line, what each lane of the batch has done.
        self._by_lane: dict[tuple[str, int | None], Value] = {}
        self._latest_sectors = 0

    def on_batch(self, batch: Batch) -> None:
        self._groups_in_flight = np.zeros(batch.size, np.int64)

    @property
    def counters(self) -> Counters:
        total: Any = sum(self._by_line.values(), Counter())
        lines = sorted(line for line, counts in self._by_line.items() if line and counts.total())
        by_line = {line: Counters(**self._by_line[line], **self._peaks[line]) for line in lines}
        return Counters(**total, **self._peaks[_TOTAL], by_line=by_line)

    def on_instructions(self, group: Group, block: BasicBlock) -> None:
        if (runs := self._runs.get(key := (id(group.frame), block))) is None:
            has_flops = any(
                effects(found).flops and float_count(found) for found in block.instructions
            )
            runs = self._runs[key] = _Runs(
                group.frame,
                np.zeros(group.batch.warp_count, np.int64),
                np.zeros(group.batch.size, np.int64) if has_flops else None,
            )
        self._latest_runs = runs
        runs.by_warp[group.distinct_warps] += 1
        runs.threads += group.count
        if runs.by_lane is not None:
            runs.by_lane[group.selector] += 1

    def on_divergence(self, group: Group, block: BasicBlock, choice: Value) -> None:
        if _is_branch(block):
            warps = group.warps[1:]
            parting = warps[(choice[1:] != choice[:-1]) & (warps == group.warps[:-1])]
            counts = self._by_line[group.frame.main_line(block.instructions[-1])]
            counts["divergent_branches"] += len(np.unique(parting))

    def on_batch_end(self, batch: Batch) -> None:
        for (_, block), runs in self._runs.items():
            warps, each = int(runs.by_warp.sum()), Counter[tuple[str, int | None]]()
            for instruction in block.instructions:
                line = runs.frame.main_line(instruction)
                counts, row = self._by_line[line], effects(instruction)
                if row.is_issued:
                    counts["instructions"] += warps
                    counts["thread_instructions"] += runs.threads
                if row.sync == "matrix" and (product := product_of(instruction.form)):
                    counts["tensor_flops"] += warps * product.flops
                if row.flops and (floats := float_count(instruction)):
                    counts["flops"] += runs.threads * row.flops * floats
                    each["flops", line] += row.flops * floats
                    each["additions", line] += row.additions * floats
            if _is_branch(block):
                line = runs.frame.main_line(block.instructions[-1])
                self._by_line[line]["branches"] += warps
            for (what, line), amount in (+each).items():
                self._lane_counts(batch, what, line)[:] += runs.by_lane * amount
        self._note_lane_peaks()
        self._runs.clear()
        self._atomics = {k: v for k, v in self._atomics.items() if k[0].space == "global"}

    def _lane_counts(self, batch: Batch, what: str, line: int | None) -> Value:
        if (what, line) not in self._by_lane:
            self._by_lane[what, line] = np.zeros(batch.size, np.int64)
        return self._by_lane[what, line]

    def _note_lane_peaks(self) -> None:
        totals: dict[str, Value] = defaultdict(int)
        for (what, line), by_lane in self._by_lane.items():
            self._note_peak(line, f"most_{what}_in_one_thread", by_lane)
            totals[what] += by_lane
        for what, by_lane in totals.items():
            self._note_peak(_TOTAL, f"most_{what}_in_one_thread", by_lane)
        self._by_lane.clear()

    def on_barrier(self, group: Group, instruction: Instruction) -> None:
        blocks = distinct(spread(group.blocks, group.count))
        self._by_line[group.frame.main_line(instruction)]["barriers"] += len(blocks)

    def on_resumption(self, group: Group, keys: Value, instruction: Instruction) -> None:
        if effects(instruction).sync == "barrier":
            self._by_line[group.frame.main_line(instruction)]["barriers"] += len(distinct(keys))

    def on_access(self, access: Access) -> None:
        space, kind = access.region.space, access.site.kind
        if space not in ("global", "shared") or uses_mbarrier(access.site.instruction, kind):
            return
        group, site, selection = access.group, access.site, access.selection
        line = group.frame.main_line(site.instruction)
        counts, warps = self._by_line[line], pick(group.warps, selection)
        requests = len(group.distinct_warps if selection is None else distinct(warps))
        lanes = group.selector if selection is None else access.lanes
        self._lane_counts(group.batch, "accesses", line)[lanes] += site.size // site.word
        if kind == "atomic":
            self._count_atomics(access, line)
        else:
            counts[f"{space}_{kind}_requests"] += requests
        if space == "global":
            self._count_sectors(access, warps, requests, counts)
        elif access.offsets.ndim and not site.is_async:
            counts["shared_bank_conflicts"] += bank_conflicts(access)

    def on_copy(self, source: Access | None, destination: Access) -> None:
        """Its source's sectors have been counted as a load's, which they can exceed."""
        if source is None or "bulk" in (instruction := source.site.instruction).modifiers:
            return
        if len(source.lanes) < len(destination.lanes):  # The others only write zeros.
            among = np.searchsorted(destination.lanes, source.lanes)
            offsets = pick(destination.offsets, among)
            destination = replace(source, site=destination.site, offsets=offsets)
        sectors, conflicts = copy_traffic(source, destination)
        counts, more = (
            self._by_line[source.group.frame.main_line(instruction)],
            sectors - self._latest_sectors,
        )
        counts["global_load_sectors"] += max(0, more)
        counts["shared_bank_conflicts"] += conflicts

    def on_commit(self, group: Group, instruction: Instruction) -> None:
        self._groups_in_flight[group.lanes] += 1

    def on_copy_wait(self, group: Group, instruction: Instruction, allowed: int) -> None:
        left = np.minimum(self._groups_in_flight[group.lanes], allowed)
        self._groups_in_flight[group.lanes] = left
        counts = self._by_line[group.frame.main_line(instruction)]
        counts["pipelined_waits"] += len(np.unique(group.warps[left > 0]))

    def on_failed_swap(self, access: Access) -> None:
        """Takes back what was counted for the attempt, and the arithmetic that led to it."""
        if self._counts_retries or access.region.space not in ("global", "shared"):
            return
        line = access.group.frame.main_line(access.site.instruction)
        lanes = access.lanes
        self._lane_counts(access.group.batch, "accesses", line)[lanes] -= 1
        self._count_atomics(access, line, -1)
        if runs := self._latest_runs:
            runs.threads -= len(lanes)
            if runs.by_lane is not None:
                runs.by_lane[lanes] -= 1

    def _count_atomics(self, access: Access, line: int | None, each: int = 1) -> None:
        region, size, lanes = access.region, access.site.size, access.lanes
        self._by_line[line]["atomics"] += each * len(lanes)
        if region.space == "global":
            self._by_line[line]["global_atomics"] += each * len(lanes)
        if "add" in access.site.instruction.modifiers and float_count(access.site.instruction):
            self._lane_counts(access.group.batch, "additions", line)[lanes] += 1
        places, copies = spread(access.offsets, len(lanes)), 1
        if region.space == "shared":
            batch = access.group.batch
            places, copies = places + batch.block_of[lanes] * region.stride, batch.blocks
        words = places // size
        for scope in (line, _TOTAL):
            if (key := (region, size, scope)) not in self._atomics:
                self._atomics[key] = np.zeros(copies * region.stride // size, np.int64)
            np.add.at(self._atomics[key], words, each)
            self._note_peak(scope, "most_atomics_on_one_address", self._atomics[key][words])

    def _count_sectors(
        self, access: Access, warps: Value, requests: int, counts: Counter[str]
    ) -> None:
        region, kind = access.region, access.site.kind
        positions = access.offsets + region.start % SECTOR_BYTES
        places = sectors = requests
        if positions.ndim:
            keys = distinct(warps << _WARP_SHIFT | positions)
            places, sectors = len(keys), len(distinct(keys // SECTOR_BYTES))
        self._latest_sectors = sectors
        if kind != "atomic":
            counts[f"global_{kind}_sectors"] += sectors
            counts[f"global_{kind}_bytes"] += places * access.site.size

    def _note_peak(self, line: int | None, name: str, values: Value) -> None:
        self._peaks[line][name] = max(self._peaks[line][name], int(values.max()))


def _is_branch(block: BasicBlock) -> bool:
    """A predicated instruction gets a selector too, but is not a branch."""
    if not (block.selector and block.instructions):
        return False
    return effects(block.instructions[-1]).control in ("branch", "indexed branch")
