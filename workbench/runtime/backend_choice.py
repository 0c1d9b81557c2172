"""Chooses between the simulator's two backends, by counted work and never by a clock."""

from collections.abc import Hashable, Sequence
from enum import Enum, auto

from workbench.analysis.sampling import ONLY_INTERPRETED
from workbench.core.devices import LaunchShape
from workbench.core.tallies import Tally
from workbench.runtime.arguments import Arguments
from workbench.runtime.launch_options import LaunchOptions, Mode

# In the interpreter's units of work, of which it does about 200,000 in a second.
SMALL_LAUNCH = 130_000
_SAMPLE, _SAMPLE_OF_ONE_THREAD = 80_000, 10_000
# What a kernel must have cost before it is compiled: about as much as that will.
_WORTH_COMPILING, _FOR_EACH_INSTRUCTION = 20_000, 200

_CLEAN_RUNS = 2
_MOST_REMEMBERED = 1024


class Route(Enum):
    INTERPRET = auto()
    # Interpret it if it proves small. Otherwise sample it, and then run it natively.
    TRY = auto()
    NATIVE = auto()


def sample_budget(shape: LaunchShape) -> int:
    """A race may come at the end of a block's work, but one thread has nobody to race with."""
    return _SAMPLE if shape.threads > 1 else _SAMPLE_OF_ONE_THREAD


def launch_key(shape: LaunchShape, arguments: Arguments) -> Hashable:
    """Launches are alike if their grids, their tensors' sizes and their aliasing are."""
    addresses = [buffer.address for buffer in arguments.buffers]
    sizes = [buffer.nbytes for buffer in arguments.buffers]
    return shape.grid, shape.block, shape.shared_bytes, *sizes, *map(addresses.index, addresses)


class LaunchHistory:
    """What one kernel's checked launches have cost, and which of them were clean."""

    def __init__(self) -> None:
        self._work, self._is_worth_compiling = 0, False
        # A race or an unset value that has come once can come again, with other data.
        self._needs_watching = False
        self._clean_runs: dict[Hashable, int] = {}

    def route(self, key: Hashable, options: LaunchOptions) -> Route:
        wanted = options.analyses
        if options.checks_all or options.step_limit or wanted.counts or wanted.traces:
            return Route.INTERPRET
        if wanted.is_thorough:  # A verdict must not depend on what was launched before.
            return Route.TRY
        is_clean = self._clean_runs.get(key, 0) >= _CLEAN_RUNS and not self._needs_watching
        is_proven = is_clean and self._is_worth_compiling
        is_raw = options.mode is Mode.RAW and not options.is_trusted
        return Route.NATIVE if is_raw or is_proven else Route.TRY

    def add_work(self, work: int, instructions: int) -> None:
        self._work += work
        cost = _WORTH_COMPILING + _FOR_EACH_INSTRUCTION * instructions
        self._is_worth_compiling |= self._work >= cost

    def note(self, key: Hashable, tallies: Sequence[Tally], is_large: bool) -> None:
        """One clean run of a large launch is enough, since finding that it is large is slow."""
        if len(self._clean_runs) >= _MOST_REMEMBERED:
            self._clean_runs.clear()
        errors = [tally.defect for tally in tallies if tally.defect.severity == "error"]
        self._needs_watching |= any(isinstance(error, ONLY_INTERPRETED) for error in errors)
        self._is_worth_compiling |= is_large
        runs = self._clean_runs.get(key, 0) + (_CLEAN_RUNS if is_large else 1)
        self._clean_runs[key] = 0 if errors else runs
