"""What a simulated launch did, in total and for each source line."""

from dataclasses import dataclass, field, fields
from typing import Any

from workbench.core.devices import WARP_SIZE

SECTOR_BYTES = 32
LINE_BYTES = 128
BANKS = 32
BANK_BYTES = 4


@dataclass(frozen=True, kw_only=True)
class Counters:
    """A request is one warp's memory instruction; a sector is 32 aligned bytes that it touches.

    `instructions` and `branches` count once for each warp, `flops` and `atomics` for each thread.
    `tensor_flops` are those of matrix products, which `flops` leaves out.
    `pipelined_waits` are a warp's waits for copies that leave a later group in flight.
    `by_line` holds the counters of each line of the source that was compiled.
    """

    instructions: int = 0
    thread_instructions: int = 0
    branches: int = 0
    divergent_branches: int = 0
    flops: int = 0
    most_flops_in_one_thread: int = 0
    most_additions_in_one_thread: int = 0
    most_accesses_in_one_thread: int = 0
    global_load_requests: int = 0
    global_load_sectors: int = 0
    global_load_bytes: int = 0
    global_store_requests: int = 0
    global_store_sectors: int = 0
    global_store_bytes: int = 0
    shared_load_requests: int = 0
    shared_store_requests: int = 0
    shared_bank_conflicts: int = 0
    atomics: int = 0
    global_atomics: int = 0
    most_atomics_on_one_address: int = 0
    barriers: int = 0
    tensor_flops: int = 0
    pipelined_waits: int = 0
    by_line: dict[int, "Counters"] = field(default_factory=dict, repr=False)

    @property
    def global_load_efficiency(self) -> float:
        """The share of the bytes in the sectors that was asked for; 1 if there were none."""
        return _efficiency(self.global_load_bytes, self.global_load_sectors)

    @property
    def global_store_efficiency(self) -> float:
        return _efficiency(self.global_store_bytes, self.global_store_sectors)

    @property
    def active_lanes_per_instruction(self) -> float:
        return self.thread_instructions / self.instructions if self.instructions else 0.0

    def __add__(self, other: "Counters") -> "Counters":
        totals: dict[str, Any] = {}
        for name in COUNTER_NAMES:
            both = getattr(self, name), getattr(other, name)
            totals[name] = max(both) if name.startswith("most_") else sum(both)
        by_line = {
            line: self.by_line.get(line, Counters()) + other.by_line.get(line, Counters())
            for line in sorted({*self.by_line, *other.by_line})
        }
        return Counters(**totals, by_line=by_line)


COUNTER_NAMES = tuple(found.name for found in fields(Counters) if found.name != "by_line")


def _efficiency(wanted: int, sectors: int) -> float:
    return wanted / (SECTOR_BYTES * sectors) if sectors else 1.0


def summary(counters: Counters) -> dict[str, str]:
    """A row for each thing that the kernel did at all."""
    rows = {
        "instructions": f"{counters.instructions:,} by warps, with "
        f"{counters.active_lanes_per_instruction:.3g} of {WARP_SIZE} lanes active"
    }
    if counters.branches:
        rows["branches"] = f"{counters.branches:,}, {counters.divergent_branches:,} divergent"
    if counters.flops:
        most = counters.most_flops_in_one_thread
        rows["flops"] = f"{counters.flops:,}, at most {most:,} in one thread"
    if counters.tensor_flops:
        rows["tensor flops"] = f"{counters.tensor_flops:,}"
    for kind in ("load", "store"):
        requests, sectors, efficiency = (
            getattr(counters, f"global_{kind}_{name}")
            for name in ("requests", "sectors", "efficiency")
        )
        if requests:
            rows[f"global {kind}s"] = (
                f"requests {requests:,}, sectors {sectors:,}, {efficiency:.0%} of their bytes used"
            )
    if requests := counters.shared_load_requests + counters.shared_store_requests:
        conflicts = counters.shared_bank_conflicts
        rows["shared memory"] = f"requests {requests:,}, bank conflicts {conflicts:,}"
    if counters.atomics:
        most = counters.most_atomics_on_one_address
        rows["atomics"] = f"{counters.atomics:,}, at most {most:,} on one address"
    if counters.barriers:
        rows["barriers"] = f"{counters.barriers:,}"
    return rows
