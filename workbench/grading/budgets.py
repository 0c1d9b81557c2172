"""Limits on the simulator's counters, by which an answer's technique is judged."""

from dataclasses import dataclass

from workbench.analysis.counters import Counters
from workbench.core.devices import WARP_SIZE

# The counters that a budget may limit, each with its label.
MEASURES = {
    "most_additions_in_one_thread": "floating-point additions in the busiest thread",
    "most_flops_in_one_thread": "floating-point operations in the busiest thread",
    "most_accesses_in_one_thread": "values read or written by the busiest thread",
    "most_atomics_on_one_address": "atomics on the busiest address",
    "atomics": "atomics",
    "global_atomics": "atomics on global memory",
    "global_load_efficiency": "share of the loaded sectors that is used",
    "global_store_efficiency": "share of the stored sectors that is used",
    "global_load_requests": "global load instructions, counted for each warp",
    "global_store_requests": "global store instructions, counted for each warp",
    "global_load_sectors": "32-byte sectors loaded from global memory",
    "global_store_sectors": "32-byte sectors stored to global memory",
    "global_load_bytes": "bytes loaded from global memory",
    "global_store_bytes": "bytes stored to global memory",
    "shared_load_requests": "shared load instructions, counted for each warp",
    "shared_store_requests": "shared store instructions, counted for each warp",
    "shared_bank_conflicts": "bank conflicts",
    "barriers": "barriers, counted for each block",
    "divergent_branches": "branches at which a warp's lanes part",
    "active_lanes_per_instruction": "lanes active in the average instruction",
    "instructions": "instructions, counted for each warp",
    "flops": "ordinary floating-point operations",
    "tensor_flops": "floating-point operations on tensor cores",
    "pipelined_waits": "waits that leave later copies in flight, counted for each warp",
}
_MOST_LINES = 3


@dataclass(frozen=True)
class Limit:
    counter: str
    bound: float
    is_floor: bool
    advice: str

    @property
    def label(self) -> str:
        return MEASURES[self.counter]

    def cost(self, counters: Counters | None) -> float:
        """The counter's value or, for a ratio, the wasted lanes or sectors."""
        counters = counters or Counters()
        value = getattr(counters, self.counter)
        if self.counter == "active_lanes_per_instruction":
            return counters.instructions * (WARP_SIZE - value)
        if self.counter.endswith("_efficiency"):
            return getattr(counters, self.counter.replace("efficiency", "sectors")) * (1 - value)
        return value

    def spelled(self, value: float) -> str:
        if self.counter.endswith("_efficiency"):
            return f"{value:.0%}"
        return f"{value:,.0f}" if value == int(value) else f"{value:,.1f}"

    def __str__(self) -> str:
        if not self.bound and not self.is_floor:
            return "none allowed"
        return f"at {'least' if self.is_floor else 'most'} {self.spelled(self.bound)}"


@dataclass(frozen=True)
class Reading:
    """A counter's value and its limit. `lines` are the source lines that add most to it."""

    limit: Limit
    value: float
    lines: tuple[int, ...]

    @property
    def is_met(self) -> bool:
        limit = self.limit
        return self.value >= limit.bound if limit.is_floor else self.value <= limit.bound

    def __str__(self) -> str:
        return f"{self.limit.label}: {self.limit.spelled(self.value)} ({self.limit})"


def read(limit: Limit, counters: Counters) -> Reading:
    blame = {line: limit.cost(found) for line, found in counters.by_line.items()}
    worst = max(blame.values(), default=0)
    heavy = sorted((line for line in blame if 2 * blame[line] > worst > 0), key=lambda n: -blame[n])
    return Reading(limit, getattr(counters, limit.counter), tuple(sorted(heavy[:_MOST_LINES])))
