"""How one launch is to run."""

from dataclasses import dataclass
from enum import Enum, auto

from workbench.core.dialects import PYTHON, Caller
from workbench.debugger.keeper import Keeper
from workbench.ptx.atomics import AtomicSites

DEFAULT_TIMEOUT = 10.0


class Mode(Enum):
    """What happens to CUDA tensors. CPU tensors are simulated in every mode."""

    GUARDED = auto()
    RAW = auto()
    SIMULATED = auto()


@dataclass(frozen=True, kw_only=True)
class Analyses:
    """What the simulator does besides finding bugs.

    With `is_thorough`, a small launch is also run unoptimised, for the bugs that optimising erases.
    With `compares_orders`, one that has atomics is also run in a second order, for a note.
    A run that `is_bare` repeats a checked one, and is interpreted with no analysis at all. Its
    `reordered` atomics run in the second order.
    With `estimates`, the timing model prices it. One that `may_be_cut` is run only for that, so it
    is left unfinished if it would take long.
    """

    counts: bool = False
    counts_retries: bool = True
    traces: bool = False
    is_thorough: bool = False
    compares_orders: bool = False
    is_bare: bool = False
    estimates: bool = False
    may_be_cut: bool = False
    reordered: AtomicSites = frozenset()


@dataclass(frozen=True)
class LaunchOptions:
    """A `step_limit` takes the place of `timeout` in the simulator. Advice suits the `caller`.

    With `checks_all` every block is interpreted, and with `is_patient` a loop that is sure to end
    may take any time. A kernel that `is_trusted` is the library's own, and has no races to find.
    A launch that `is_repeatable` leads to a verdict, which must not depend on the order of blocks.
    A `keeper` keeps it for the debugger.
    """

    mode: Mode
    timeout: float = DEFAULT_TIMEOUT
    step_limit: int | None = None
    analyses: Analyses = Analyses()
    caller: Caller = PYTHON
    checks_all: bool = False
    is_patient: bool = False
    is_trusted: bool = False
    is_repeatable: bool = False
    keeper: Keeper | None = None
