"""The options in force for launches from Python.

`check`, `bench` and `inspect` are given a function that launches kernels, and cannot pass it
options. They set them here instead, as `wb.options` does.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path
from typing import Any

from workbench.core.buffers import Buffer
from workbench.core.card_choice import card_named, choosing
from workbench.core.dialects import PYTHON, Caller
from workbench.core.errors import UsageError
from workbench.core.target import Card, PublishedCard
from workbench.core.wording import describe
from workbench.debugger.keeper import Keeper
from workbench.runtime.calls import KernelCall
from workbench.runtime.launch_options import DEFAULT_TIMEOUT, Analyses, LaunchOptions, Mode
from workbench.runtime.records import LaunchRecord
from workbench.runtime.variables import VariableStore

_MOST_TRACED_LAUNCHES = 16


@dataclass
class Recorder:
    """Collects launches, with their findings and printed text, in place of showing them."""

    analyses: Analyses = field(default_factory=Analyses)
    raises: bool = True
    # Gives a context for each launch, from the memory that it is passed.
    around_launch: Callable[[Sequence[Buffer]], AbstractContextManager[object]] = nullcontext
    launches: list[LaunchRecord] = field(default_factory=list)
    calls: list[KernelCall] = field(default_factory=list)
    # The cards that they ran on, or as.
    cards: set[Card] = field(default_factory=set)
    variables_before: dict[VariableStore, dict[str, bytes]] = field(default_factory=dict)

    @property
    def notes(self) -> list[str]:
        """Each once, however many launches gave it."""
        return list(dict.fromkeys(note for launch in self.launches for note in launch.notes))

    def restore_variables(self) -> None:
        for store, values in self.variables_before.items():
            store.restore(values)


@dataclass(frozen=True)
class Overrides:
    """`forced` is set by the measuring tools, and overrules both `.raw` and the `raw` option."""

    forced: Mode | None = None
    recorder: Recorder | None = None
    raw: bool = False
    timeout: float = DEFAULT_TIMEOUT
    is_timeout_chosen: bool = False
    step_limit: int | None = None
    checks_all: bool = False
    keeper: Keeper | None = None

    def launch_options(
        self, raw: bool, caller: Caller = PYTHON, is_trusted: bool = False
    ) -> LaunchOptions:
        mode = self.forced or (Mode.RAW if raw or self.raw else Mode.GUARDED)
        analyses = self.recorder.analyses if self.recorder else LaunchOptions.analyses
        if self.recorder and len(self.recorder.launches) >= _MOST_TRACED_LAUNCHES:
            analyses = replace(analyses, traces=False, estimates=analyses.may_be_cut)
        return LaunchOptions(
            mode,
            self.timeout,
            self.step_limit,
            analyses,
            caller,
            checks_all=self.checks_all,
            is_patient=self.checks_all and not self.is_timeout_chosen,
            is_trusted=is_trusted,
            keeper=self.keeper,
            is_repeatable=self.recorder is not None and bool(self.forced),
        )


OVERRIDES = ContextVar("overrides", default=Overrides())  # noqa: B039 (it is frozen)


@contextmanager
def overriding(**changes: Any) -> Iterator[None]:
    token, torch = OVERRIDES.set(replace(OVERRIDES.get(), **changes)), sys.modules.get("torch")
    try:
        # On a GPU autograd would run a backward pass in a thread of its own, with no overrides.
        with torch.autograd.set_multithreading_enabled(False) if torch else nullcontext():
            yield
    finally:
        OVERRIDES.reset(token)


def options(
    *,
    timeout: float | None = None,
    raw: bool | None = None,
    checks: str | None = None,
    target: str | Path | None = None,
) -> AbstractContextManager[None]:
    """Changes how the launches inside a `with` block run.

    `timeout` is how many seconds a kernel may loop on the GPU, and how long the simulator waits
    for any thread to finish (10 by default).
    `raw=True` makes every launch behave like `.raw`.
    `checks="all"` has the simulator look for races and unset values in every block of every
    launch, however long that takes. With "auto", the default, it does so for small launches.
    `target` is the card that is compiled for, simulated and estimated: "T4", "L4", "A100",
    "H100", or a file from `workbench calibrate`.
    CUDA tensors still run on the GPU that they are on.
    """
    changes: dict[str, object] = {}
    if timeout is not None:
        if not isinstance(timeout, Real) or not float(timeout) > 0:
            raise UsageError(
                f"timeout must be a positive number of seconds, not {describe(timeout)}."
            )
        changes |= {"timeout": float(timeout), "is_timeout_chosen": True}
    if checks is not None:
        if checks not in ("all", "auto"):
            raise UsageError(f'checks must be "all" or "auto", not {describe(checks)}.')
        changes["checks_all"] = checks == "all"
    if raw is not None:
        changes["raw"] = bool(raw)
    return _with_card(None if target is None else card_named(target), changes)


@contextmanager
def _with_card(card: PublishedCard | None, changes: dict[str, object]) -> Iterator[None]:
    with choosing(card), overriding(**changes):
        yield
