"""What comes of a native launch."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from workbench.backends.interpreter.costs import UNIT
from workbench.core.buffers import Packed
from workbench.core.tallies import Tallies

# In nanoseconds, roughly.
_LAUNCH_COST, _INSTRUCTION_COST = 100_000, 3


class NativeResult(NamedTuple):
    """A brief launch with nothing to report can be run `again`, with the same pointers.

    One that `is_cut` reached its job's limit. `blocks_done` had ended by then.
    `warp_instructions` includes the `surcharges` of those that are slow here, and
    `first_block` has the instructions of block 0 alone.
    """

    tallies: Tallies
    printed: str
    warp_instructions: int
    again: "Callable[[Sequence[Packed]], NativeResult] | None"
    blocks_done: int
    surcharges: int
    is_cut: bool
    first_block: int

    @property
    def executed(self) -> int:
        """The instructions of warps, each counted once."""
        return self.warp_instructions - self.surcharges

    @property
    def work(self) -> int:
        """In the interpreter's units."""
        return (_LAUNCH_COST + _INSTRUCTION_COST * self.warp_instructions) // UNIT
