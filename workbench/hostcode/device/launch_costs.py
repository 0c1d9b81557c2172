"""Decides which of a program's launches are estimated, and which take an earlier one's cost.

An estimate can take a thousand times as long as a small launch, so a loop gets only a few.
"""

import math
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

from workbench.analysis.timing.estimates import Estimate
from workbench.core.datatypes import Scalar
from workbench.core.devices import LaunchShape
from workbench.hostcode.device.binding import ArgumentBinding
from workbench.hostcode.device.channel import Frames
from workbench.hostcode.device.context import Context
from workbench.hostcode.device.costs import UnknownCost, WorkCost, kernel_cost
from workbench.hostcode.device.memory import MemoryKind
from workbench.runtime.entry import Entry

# Once so many estimates in a row agree this well, the arguments are taken to matter little.
_STEADY_RUN, _TOLERANCE = 8, 0.02
# Even then, an integer that has grown or shrunk by this factor gets an estimate of its own.
_MAGNITUDE = 1.5
_MOST_FOR_A_LOOP, _MOST_LOOPS_FOR_A_KERNEL = 64, 256
_MANAGED = (
    "the estimate takes a kernel's managed memory to be on the card already. On a GPU, the first "
    "launch to use it also has to fetch it, which can take far longer."
)
_AVERAGED = (
    f"a loop's launches vary in time. The first {_MOST_FOR_A_LOOP} that differ were estimated, and "
    "each later one counts as their mean."
)


@dataclass
class Loop:
    """The launches of one kernel, with one shape, from one place. A cost of None is unknown.

    `run` counts the latest estimates that are close to `first_of_run`.
    """

    exact: dict[Hashable, WorkCost | None] = field(default_factory=dict)
    rough: dict[Hashable, WorkCost | None] = field(default_factory=dict)
    run: int = 0
    first_of_run: float = 0.0
    mean: WorkCost | None = None

    def add(self, exact: Hashable, rough: Hashable, cost: WorkCost | None) -> None:
        self.exact[exact] = self.rough[rough] = cost
        seconds = cost.seconds if cost else math.inf
        if not math.isclose(seconds, self.first_of_run, rel_tol=_TOLERANCE):
            self.run, self.first_of_run = 0, seconds
        self.run += 1
        known = [found for found in self.exact.values() if found]
        if len(known) == _MOST_FOR_A_LOOP:
            mean = sum(found.seconds for found in known) / len(known)
            self.mean = WorkCost(mean, max(found.share for found in known), caveat=_AVERAGED)


class LaunchCost:
    """One launch's `cost`. If it `needs_estimate`, that is None until `learn` is given one."""

    def __init__(self, loop: Loop | None, binding: ArgumentBinding, uploads: int) -> None:
        self._loop, self._binding = loop, binding
        self.cost: WorkCost | None = None
        self.needs_estimate = False
        if loop is None:
            return
        # A copy or a fill may have brought other data, on which the time can depend.
        self._exact = uploads, b"".join([packed.data for packed in binding.arguments.packed])
        if self._exact in loop.exact:
            self.cost = loop.exact[self._exact]
        elif loop.run >= _STEADY_RUN and (rough := _magnitudes(binding)) in loop.rough:
            self.cost = loop.rough[rough]
        elif len(loop.exact) >= _MOST_FOR_A_LOOP:
            self.cost = loop.mean
        else:
            self.needs_estimate = True

    def in_program(self, context: Context) -> WorkCost | UnknownCost:
        """Its cost, unless the time depends on something that the model leaves out."""
        binding, rates = self._binding, context.rated_card.rates
        if context.kernels.uses_time(binding.entry, context.target):
            return UnknownCost("it reads a clock or sleeps, and the model cannot tell how long for")
        if self.cost is None:
            return UnknownCost("the timing model could not follow it")
        if not binding.has_mapped:
            return self.cost
        reached = {allocation for allocation, _ in binding.reached.values()}
        # A flag or a result is too small to matter, however much of it is used.
        pinned = sum(found.nbytes for found in reached if found.kind is MemoryKind.PINNED)
        if pinned / rates.pinned_bytes_per_second > self.cost.seconds + rates.launch_seconds:
            return UnknownCost("it uses the host's pinned memory, and the model is of the card's")
        if any(found.kind is MemoryKind.MANAGED for found in reached):
            return self.cost._replace(caveat=self.cost.caveat or _MANAGED)
        return self.cost

    def learn(self, estimate: Estimate | None) -> None:
        assert self._loop
        if estimate:
            self.cost = kernel_cost(estimate)
        self._loop.add(self._exact, _magnitudes(self._binding), self.cost)


class LaunchCosts:
    def __init__(self) -> None:
        self._loops: dict[Entry, dict[tuple[LaunchShape, Frames], Loop]] = defaultdict(dict)

    def find(
        self, shape: LaunchShape, binding: ArgumentBinding, frames: Frames, uploads: int
    ) -> LaunchCost:
        """`uploads` counts the program's copies to the device and its fills so far."""
        loops = self._loops[binding.entry]
        loop = loops.get((shape, frames))
        if loop is None and len(loops) < _MOST_LOOPS_FOR_A_KERNEL:
            loop = loops[shape, frames] = Loop()
        return LaunchCost(loop, binding, uploads)


def _magnitudes(binding: ArgumentBinding) -> tuple[int, ...]:
    """Of the integers among the arguments. Each word of a struct may be one, unless it points."""
    numbers: list[int] = []
    for parameter, packed in zip(
        binding.entry.signature.parameters, binding.arguments.packed, strict=False
    ):
        if isinstance(ctype := parameter.type, Scalar):
            if not ctype.is_float:
                numbers.append(int.from_bytes(packed.data, "little", signed=True))
        elif len(packed.data) > 8 * len(packed.references):
            words = bytearray(packed.data[: len(packed.data) // 4 * 4])
            for offset in (to.offset for to in packed.references if to.offset is not None):
                words[offset : offset + 8] = bytes(8)
            numbers += memoryview(words).cast("i")
    return tuple([int(math.log(1 + abs(number), _MAGNITUDE)) for number in numbers])
