"""Chooses between the simulator's two backends, by counted work and never by a clock."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from workbench.analysis.sampling import ONLY_INTERPRETED
from workbench.analysis.timing.sampling import TimedSample
from workbench.core.devices import LaunchShape
from workbench.core.tallies import Tally
from workbench.runtime.arguments import Arguments
from workbench.runtime.launch_options import LaunchOptions, Mode

# In the interpreter's units of work, of which it does about 200,000 in a second.
SMALL_LAUNCH = 130_000
_SAMPLE, _SAMPLE_OF_ONE_THREAD = 80_000, 10_000
# What a kernel must have cost before it is compiled: about as much as that will.
_WORTH_COMPILING, _FOR_EACH_INSTRUCTION = 20_000, 200

# In instructions of warps, of which the native backend does about 300 million in a second.
_MOST_FOR_AN_ESTIMATE, _ENOUGH_TO_SCALE = 1e9, 1e8

_CLEAN_RUNS = 2
# Other numbers can bring out a bug, but a loop's counter must not keep a kernel slow for ever.
_MOST_SETS_OF_NUMBERS, _MOST_RUNS_WITH_OWN_NUMBERS = 8, 64
_MOST_REMEMBERED = 1024


class Route(Enum):
    INTERPRET = auto()
    # Interpret it if it proves small. Otherwise go on as for SAMPLE.
    TRY = auto()
    # Interpret a sample of it, and then run it natively.
    SAMPLE = auto()
    NATIVE = auto()


def sample_budget(shape: LaunchShape) -> int:
    """A race may come at the end of a block's work, but one thread has nobody to race with."""
    return _SAMPLE if shape.threads > 1 else _SAMPLE_OF_ONE_THREAD


def native_limit(sample: TimedSample) -> float:
    """For a launch that is only estimated. If it cannot end, it need only show a block's length."""
    if sample.least_instructions > _MOST_FOR_AN_ESTIMATE:
        return 0 if sample.log.is_whole else _ENOUGH_TO_SCALE
    return _MOST_FOR_AN_ESTIMATE


@dataclass
class CleanRuns:
    """Of launches with one grid and block, and tensors of one size that alias in one way."""

    count: int = 0
    numbers: set[Hashable] = field(default_factory=set)
    is_large: bool = False

    @property
    def is_settled(self) -> bool:
        """Whether any numbers are now taken on trust."""
        has_seen_many = len(self.numbers) >= _MOST_SETS_OF_NUMBERS
        return has_seen_many or self.count >= _MOST_RUNS_WITH_OWN_NUMBERS

    def prove(self, arguments: Arguments) -> bool:
        has_enough = self.count >= (1 if self.is_large else _CLEAN_RUNS)
        return has_enough and (self.is_settled or _numbers(arguments) in self.numbers)


def _numbers(arguments: Arguments) -> Hashable:
    return b"".join([packed.data for packed in arguments.packed if not packed.references])


class LaunchHistory:
    """What one kernel's checked launches have cost, and which of them were clean."""

    def __init__(self) -> None:
        self._work, self._is_worth_compiling = 0, False
        # A race or an unset value that has come once can come again, with other data.
        self._needs_watching = False
        self._runs: dict[Hashable, CleanRuns] = {}

    def runs_like(self, shape: LaunchShape, arguments: Arguments) -> CleanRuns:
        addresses = [buffer.address for buffer in arguments.buffers]
        sizes = [buffer.nbytes for buffer in arguments.buffers]
        key = shape.grid, shape.block, shape.shared_bytes, *sizes, *map(addresses.index, addresses)
        if key not in self._runs:
            if len(self._runs) >= _MOST_REMEMBERED:
                self._runs.clear()
            self._runs[key] = CleanRuns()
        return self._runs[key]

    def route(self, runs: CleanRuns, arguments: Arguments, options: LaunchOptions) -> Route:
        wanted = options.analyses
        if options.checks_all or options.step_limit or wanted.counts or wanted.traces:
            return Route.INTERPRET
        # Neither a verdict nor an estimate may depend on what was launched before.
        if wanted.is_thorough or wanted.may_be_cut:
            return Route.TRY
        if options.mode is Mode.RAW and not options.is_trusted:
            return Route.NATIVE
        if self._is_worth_compiling and not self._needs_watching and runs.prove(arguments):
            runs.count += 1
            return Route.NATIVE
        return Route.SAMPLE if runs.is_large else Route.TRY

    def add_work(self, work: int, instructions: int) -> None:
        self._work += work
        cost = _WORTH_COMPILING + _FOR_EACH_INSTRUCTION * instructions
        self._is_worth_compiling |= self._work >= cost

    def note(
        self, runs: CleanRuns, arguments: Arguments, tallies: Sequence[Tally], is_large: bool
    ) -> None:
        errors = [tally.defect for tally in tallies if tally.defect.severity == "error"]
        self._needs_watching |= any(isinstance(error, ONLY_INTERPRETED) for error in errors)
        self._is_worth_compiling |= is_large
        if errors:
            runs.count, runs.numbers, runs.is_large = 0, set(), False
            return
        runs.count, runs.is_large = runs.count + 1, is_large
        if not runs.is_settled:
            runs.numbers.add(_numbers(arguments))
