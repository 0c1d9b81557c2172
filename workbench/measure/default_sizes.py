"""Which of its default sizes `wb.check` tries, and whether they got far enough for a pass."""

from collections.abc import Iterator

from workbench.measure.attempts import Attempt
from workbench.measure.growth import Cost, Growth, rounded_up

# One; around a warp, a block and the largest block; primes; and more than 256 blocks of 256.
_SIZES = (1, 31, 32, 33, 67, 127, 255, 256, 257, 1000, 1025, 4099, 70001)
_SIZE_ON_A_GPU = 1_048_583
# Bugs between blocks and tiles show only from here on. The last is past the largest tile.
_MILESTONES = (257, 1025, 4099)
_SEVERAL_BLOCKS = 3
# A matrix of this many elements is past the largest tile too, though its side is not.
_ELEMENTS_PAST_ANY_TILE = 1 << 16

# The seconds are a backstop for what cannot be counted, so they are far more than the work takes.
USUAL_BUDGET = Cost(work=400_000, seconds=10, nbytes=128 << 20)
_BUDGET_FOR_A_MILESTONE = Cost(work=12_000_000, seconds=120, nbytes=256 << 20)


class DefaultSizes:
    """Yields each size in the light of those that were recorded before it.

    `growth` predicts their costs. Once the iteration has ended, `stop` has the first size that was
    too costly, and what it would take too much of. All are multiples of `growth.multiple`.
    """

    def __init__(self, growth: Growth, has_gpu: bool) -> None:
        self._growth = growth
        multiple, sizes = growth.multiple, (*_SIZES, _SIZE_ON_A_GPU) if has_gpu else _SIZES
        # The multiple is most likely a tile, so a pass needs several of those.
        several = _SEVERAL_BLOCKS * multiple
        self._milestones = sorted({max(rounded_up(n, multiple), several) for n in _MILESTONES})
        first_few = (2 * multiple, several) if multiple > 1 else ()
        self._sizes = sorted({*first_few, *(rounded_up(size, multiple) for size in sizes)})
        self._elements: dict[int, int] = {}
        self._most_blocks = 0
        self.stop: tuple[int, str] | None = None

    def __iter__(self) -> Iterator[int]:
        for size in self._sizes:
            shortage = self._growth.shortage(size) if self._elements else None
            if shortage and (milestone := self._next_milestone):
                is_in_reach = not self._growth.shortage(milestone, _BUDGET_FOR_A_MILESTONE)
                if is_in_reach and size != milestone:
                    continue
                # A step towards it may run natively, and show that it is cheaper than predicted.
                shortage = self._growth.shortage(size, _BUDGET_FOR_A_MILESTONE)
            if shortage:
                self.stop = size, shortage
                return
            yield size

    def record(self, size: int, attempt: Attempt) -> None:
        self._elements[size] = attempt.largest_input
        blocks = (launch.shape.blocks for launch in attempt.launches)
        self._most_blocks = max([self._most_blocks, *blocks])

    @property
    def _next_milestone(self) -> int | None:
        """None once several blocks and tiles have been reached."""
        largest = max(self._elements)
        gained = self._elements[largest] - min(self._elements.values())
        has_few_blocks = 0 < self._most_blocks < _SEVERAL_BLOCKS
        needs_more = has_few_blocks and gained < _ELEMENTS_PAST_ANY_TILE
        wanted = self._milestones if needs_more else self._milestones[:1]
        return next((size for size in wanted if size > largest), None)

    @property
    def shortfall(self) -> str:
        """What was not reached and what to do about it, or "" if nothing is missing."""
        if not (self.stop and (milestone := self._next_milestone)):
            return ""
        size, shortage = self.stop
        return (
            "The sizes did not reach several blocks and tiles, so a bug between those would be "
            f"missed: n = {size} and above would take too much {shortage}.\n"
            f"Make the other dimensions in `inputs` smaller, or pass sizes=[{milestone}] to try "
            "that size whatever it takes."
        )
