"""How fast each part of a card is: all that the timing model knows of it besides its limits."""

from dataclasses import dataclass, replace
from typing import Any, Self


@dataclass(frozen=True, kw_only=True)
class Rates:
    """A card's file has these under [rates]. With `is_measured`, `workbench calibrate` made them.

    A line is 128 aligned bytes. A rate of lines is for accesses that each use little of theirs.
    Atomics are counted in sectors: all over L2, on one word, and in one slice of L2.
    """

    is_measured: bool
    clock_hz: float
    # What an empty kernel takes between two events, and what each further one adds.
    launch_seconds: float
    next_launch_seconds: float
    # What each further one adds in a graph.
    graph_node_seconds: float
    # For the whole card.
    blocks_per_second: float
    dram_bytes_per_second: float
    dram_lines_per_second: float
    l2_load_bytes_per_second: float
    l2_load_lines_per_second: float
    l2_store_bytes_per_second: float
    l2_store_lines_per_second: float
    atomics_per_second: float
    float_atomics_per_second_at_one_place: float
    integer_atomics_per_second_at_one_place: float
    atomics_per_second_in_one_slice: float
    pinned_bytes_per_second: float
    pageable_bytes_per_second: float
    # For one SM in one cycle. Tensor flops are of halves, and the atomics are all on one word.
    float_lanes: float
    integer_lanes: float
    double_lanes: float
    special_lanes: float
    conversion_lanes: float
    shuffle_lanes: float
    shared_lanes: float
    tensor_flops: float
    shared_integer_atomics: float
    shared_float_atomics: float
    # From the start of an instruction until its result can be used.
    float_cycles: float
    double_cycles: float
    special_cycles: float
    shuffle_cycles: float
    tensor_cycles: float
    shared_cycles: float
    barrier_cycles: float
    l1_cycles: float
    l2_cycles: float
    dram_cycles: float

    def carried_over(self, clock_hz: float, sms: float, memory: float, **known: float) -> Self:
        """For a card with so many times the `sms` and the `memory` bandwidth of this one.

        What is not `known` is assumed to be the same for an SM and a cycle.
        """
        faster = clock_hz / self.clock_hz
        factors = {
            **dict.fromkeys(_ONE_AT_A_TIME, faster),
            **dict.fromkeys(("dram_bytes_per_second", "dram_lines_per_second"), memory),
            **dict.fromkeys(_IN_L2, sms * faster),
        }
        scaled: dict[str, Any] = {name: getattr(self, name) * by for name, by in factors.items()}
        return replace(self, is_measured=False, clock_hz=clock_hz, **scaled | known)


_ONE_AT_A_TIME = (
    "blocks_per_second",
    "float_atomics_per_second_at_one_place",
    "integer_atomics_per_second_at_one_place",
    "atomics_per_second_in_one_slice",
)
_IN_L2 = (
    *("l2_load_bytes_per_second", "l2_load_lines_per_second", "atomics_per_second"),
    *("l2_store_bytes_per_second", "l2_store_lines_per_second"),
)
