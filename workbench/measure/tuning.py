"""`wb.tune`: finds the fastest of the combinations of some parameters that give right results."""

import inspect
import io
import math
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice, product
from numbers import Integral, Real
from typing import Any

from workbench.backends.targets import current_target
from workbench.core.card_choice import card_named, choosing, with_article
from workbench.core.errors import (
    CompileError,
    KernelFault,
    LaunchError,
    SimulatorLimit,
    UsageError,
    WorkbenchError,
)
from workbench.core.findings import Finding
from workbench.core.interrupts import Interrupted, interruptible
from workbench.core.progress import Progress
from workbench.core.sources import place
from workbench.core.wording import describe, duration, listing
from workbench.measure.attempts import Attempt, Task
from workbench.measure.benchmarking import bench
from workbench.measure.comparison import Tolerance
from workbench.measure.growth import Cost, Growth, parse_multiple
from workbench.measure.trials import Function, require_callable
from workbench.measure.tuning_results import Combination, Tuning, skipped_lines, spelled
from workbench.measure.verdicts import CheckFailure
from workbench.runtime.kernel import Kernel, Launch
from workbench.runtime.launch_options import Mode
from workbench.runtime.records import LaunchRecord, counted_work, simulated_work

_MOST_COMBINATIONS = 1000
_EXAMPLE = '{"TILE": [16, 32], "block": [128, 256]}'
_LEAST_CHECKED, _LONGEST_STRIDE, _MOST_ODD_FACTOR = 16, 8, 32
_SEVERAL_BLOCKS = 3
# For one size of one combination. The second applies while a larger size might change the verdict.
_USUAL_BUDGET = Cost(work=40_000, nbytes=4 << 20)
_BUDGET_IN_DOUBT = Cost(work=1_500_000, nbytes=32 << 20)
# These do not come from a size that is too small for a kernel's tiles.
_CONCLUSIVE_KINDS = {"race", "timeout"}
# How a learner's own Python refuses a combination, or a size.
_REFUSALS = (AssertionError, ValueError)
_STAND_IN_NOTE = (
    "n = {size:,} is too large to simulate, so smaller sizes stood in for it. If the kernel only "
    "takes multiples of some number, pass that as multiple_of."
)


@interruptible()
def tune(
    make: Function,
    choices: Mapping[str, Iterable[Any]],
    inputs: Function,
    *,
    reference: Function,
    size: int,
    multiple_of: int = 1,
    rtol: float | None = None,
    atol: float | None = None,
    inplace: bool = False,
) -> Tuning:
    """Checks `make(**choice)` for each combination of `choices`, and times it on `inputs(size)`.

    Those that do not compile, cannot be launched or disagree with `reference` are skipped, each
    with its reason. `make(**result.best)` is the fastest of the rest. With no GPU, the times are
    estimates for the simulated card. The last four arguments are as for `wb.check`.
    """
    values = _parse_choices(choices)
    _require_maker(make, list(values))
    require_callable("wb.tune", "inputs", inputs, "such as lambda n: (torch.randn(n),)")
    require_callable("wb.tune", "reference", reference, "such as torch.square")
    for name, value in (("rtol", rtol), ("atol", atol)):
        if value is not None and not (isinstance(value, Real) and float(value) >= 0):
            raise UsageError(f"wb.tune: {name} must be a number, 0 or more, not {describe(value)}.")
    if not isinstance(inplace, bool):
        raise UsageError(f"wb.tune: inplace is True or False, not {describe(inplace)}.")
    multiple = parse_multiple("wb.tune", multiple_of)
    # Inputs are seeded by their size and copied for each call, so one draw serves all combinations.
    task = Task(reference, reference, cache(inputs), 0, 1, inplace, Tolerance(rtol, atol))
    return _Tuner(make, task, _parse_size(size, multiple), multiple).run(values)


def _parse_choices(choices: Any) -> dict[str, list[Any]]:
    if not (isinstance(choices, Mapping) and choices and all(isinstance(n, str) for n in choices)):
        raise UsageError(
            "wb.tune: the second argument gives each parameter's name and the values to try, as in "
            f"{_EXAMPLE}. It was {describe(choices)}."
        )
    values = {name: _parse_values(name, given) for name, given in choices.items()}
    if (total := math.prod(map(len, values.values()))) > _MOST_COMBINATIONS:
        factors = " x ".join(str(len(own)) for own in values.values())
        raise UsageError(
            f"wb.tune tries at most {_MOST_COMBINATIONS:,} combinations, since each takes a second "
            f"or so, but these are {factors} = {total:,}. Give fewer values, such as the powers of "
            "two, or tune a few parameters at a time."
        )
    return values


def _parse_values(name: str, given: Any) -> list[Any]:
    try:
        items = () if isinstance(given, str | bytes | Mapping) else iter(given)
    except TypeError:
        items = ()
    # An array's elements become Python's numbers, which any macro or template accepts.
    values = [
        value.item() if getattr(value, "ndim", None) == 0 else value
        for value in islice(items, _MOST_COMBINATIONS + 1)
    ]
    if not values:
        raise UsageError(
            f"wb.tune: {name!r} needs a list of one or more values to try, such as [16, 32]. "
            f"It was {describe(given)}."
        )
    if len(values) > _MOST_COMBINATIONS:
        raise UsageError(
            f"wb.tune tries at most {_MOST_COMBINATIONS:,} combinations, but {name!r} alone has "
            "more values than that. Give fewer, such as the powers of two."
        )
    return list({repr(value): value for value in values}.values())


def _require_maker(make: Any, names: list[str]) -> None:
    example = f"def make({', '.join(names)}), which returns the function to time"
    if isinstance(make, Kernel | Launch):
        raise UsageError(f"wb.tune: the first argument is not the kernel itself, but {example}.")
    require_callable("wb.tune", "the first argument", make, f"such as {example}")
    try:
        inspect.signature(make).bind(**dict.fromkeys(names))
    except TypeError as error:
        raise UsageError(
            f"wb.tune calls its first argument with {listing(names)} by name, which does not fit "
            f"its parameters ({error}). Write {example}."
        ) from None
    except ValueError:  # It has no signature to look at.
        pass


def _parse_size(size: Any, multiple: int) -> int:
    if isinstance(size, bool) or not isinstance(size, Integral) or int(size) < 1:
        raise UsageError(
            "wb.tune: size is the one n to tune for, a whole number such as 1024. "
            f"It was {describe(size)}."
        )
    if int(size) % multiple:
        raise UsageError(f"wb.tune: size={size} is not a multiple of multiple_of={multiple}.")
    return int(size)


def _stand_ins(size: int, multiple: int, choice: Mapping[str, Any]) -> list[int]:
    """Sizes that about double up to `size`, and that a tile divides only if it divides `size`.

    That holds for every whole number in the choice, and for each power of two below the size.
    """
    parts = (part for v in choice.values() for part in (v if isinstance(v, tuple) else (v,)))
    numbers = [number for number in parts if isinstance(number, int) and number > 0]
    # A power of two may as well count threads as a tile's side, so it is not imposed.
    factors = [odd for odd in map(_odd_part, numbers) if size % odd == 0]
    if _odd_part(size) <= _MOST_ODD_FACTOR:  # A size such as 768 may suit a fixed tile of 96.
        factors.append(_odd_part(size))
    step, sizes = math.lcm(multiple, *factors), {size}
    while step < size:
        smaller = step + size % step
        if step >= _LEAST_CHECKED and all(smaller % n for n in numbers if size % n):
            sizes.add(smaller)
        step *= 2
    return sorted(sizes)


def _odd_part(number: int) -> int:
    return number // (number & -number)


def _covers_the_kernel(size: int, attempt: Attempt, earlier: Sequence[LaunchRecord]) -> bool:
    """Whether there were several blocks, work for all of a block, and a second turn of any loop."""
    if not (shapes := [launch.shape for launch in attempt.launches]):
        return True
    widest = max(shapes, key=lambda shape: shape.threads)
    has_grown = bool(earlier) and widest.blocks > max(launch.shape.blocks for launch in earlier)
    has_looped = attempt.largest_input > 2 * widest.threads
    has_several = widest.blocks >= _SEVERAL_BLOCKS
    return has_several and size > max(widest.block) and (has_grown or has_looped)


@dataclass
class _Tuner:
    """Each combination's function takes the place of `task.mine`."""

    make: Function
    task: Task
    size: int
    multiple: int
    _has_gpu: bool = field(default_factory=lambda: not current_target().is_simulated)
    _notes: list[str] = field(default_factory=list)
    _said: set[str] = field(default_factory=set)

    def run(self, values: dict[str, list[Any]]) -> Tuning:
        choices = [dict(zip(values, own, strict=True)) for own in product(*values.values())]
        rows: list[Combination] = []
        try:
            with interruptible(), Progress("Tuning", len(choices), delay=0) as progress:
                for choice in choices:
                    progress.show(len(rows))
                    rows.append(self._try(choice))
                rows = rows if self._has_gpu else self._for_one_card(rows)
        except Interrupted as stop:
            if timed := [(row.seconds, spelled(row.choice)) for row in rows if row.seconds]:
                seconds, fastest = min(timed)
                kind = "" if self._has_gpu else "an estimated "
                stop.add_note(
                    f"wb.tune had tried {len(rows)} of {len(choices)} combinations. The fastest "
                    f"was {fastest}, at {kind}{duration(seconds)}."
                )
            raise
        notes = list(dict.fromkeys(self._notes))
        if all(row.reason for row in rows):
            lines = ["wb.tune had to skip every combination:", *skipped_lines(rows)]
            raise UsageError("\n".join([*lines, *(f"Note: {note}" for note in notes)]))
        return Tuning(
            size=self.size, estimated=not self._has_gpu, notes=notes, _values=values, _tried=rows
        )

    def _for_one_card(self, rows: list[Combination]) -> list[Combination]:
        """A kernel that needs a newer card is simulated as one, and times compare only on one."""
        devices = {row._device for row in rows if row.seconds}
        if len(devices) < 2:
            return rows
        newest = max(map(card_named, devices), key=lambda card: card.capability)
        self._notes.append(
            f"some combinations need {with_article(newest.name)}, so all are estimated for that. "
            "To tune for another card, choose it with wb.options(target=...)."
        )
        older = devices - {newest.name}
        with choosing(newest):
            return [self._try(row.choice) if row._device in older else row for row in rows]

    def _try(self, choice: dict[str, Any]) -> Combination:
        row = Combination(choice=choice)
        try:
            try:
                with self._each_warning_once():
                    function = self.make(**choice)
            except _REFUSALS as refusal:
                return replace(row, reason=f"refused by make: {_refusal(refusal)}")
            if not callable(function) or isinstance(function, Kernel):
                raise UsageError(
                    "wb.tune: its first argument must return a Python function that takes the "
                    "inputs, launches the kernel and returns the result. It returned "
                    f"{'the kernel itself' if callable(function) else describe(function)}."
                )
            size, problem = self._check(replace(self.task, mine=function), choice)
            if not problem:
                return self._time(function, replace(row, _checked_at=size))
            has_run = problem.mismatch or problem.findings
            if size < self.size and has_run and not _is_conclusive(problem.findings):
                self._notes.append(_STAND_IN_NOTE.format(size=self.size))
            return replace(row, reason=_failure(problem, size))
        except CompileError as error:
            return replace(row, reason=_compile_failure(error))
        except KernelFault as fault:
            problem = CheckFailure(str(fault), findings=tuple(fault.findings))
            return replace(row, reason=_failure(problem, self.size))
        except LaunchError as error:
            return replace(row, reason=_first_sentence(str(error)))
        except Exception as error:
            error.add_note(f"wb.tune was trying {spelled(choice)}.")
            raise

    def _time(self, function: Function, row: Combination) -> Combination:
        named, inputs = {spelled(row.choice): function}, self.task.inputs
        timings = bench(named, inputs, sizes=[self.size], check=False, multiple_of=self.multiple)
        (timing,) = timings.rows
        if timing.is_ideal:  # A lower bound would beat the kernels' estimates unfairly.
            return replace(row, reason="launches no kernel, so only a GPU can time it")
        self._notes += timings.notes
        if timing.extrapolated:
            self._notes.append("the times are extended from smaller sizes, to save memory.")
        return replace(
            row,
            seconds=timing.seconds,
            low_seconds=timing.low_seconds,
            high_seconds=timing.high_seconds,
            _device=timings.device,
        )

    @contextmanager
    def _each_warning_once(self) -> Iterator[None]:
        """The compiler would repeat a warning for every combination."""
        printed = io.StringIO()
        try:
            with redirect_stderr(printed):
                yield
        finally:
            if (text := printed.getvalue()) not in self._said:
                self._said.add(text)
                print(text, end="", file=sys.stderr)

    def _check(self, task: Task, choice: dict[str, Any]) -> tuple[int, CheckFailure | None]:
        """The largest size that was checked, and what went wrong there."""
        try:
            size, problem = self._simulate(task, _stand_ins(self.size, self.multiple, choice))
        except SimulatorLimit as limit:
            if not self._has_gpu:
                raise
            self._notes.append(f"races were not looked for: {_first_sentence(str(limit))}.")
            size, problem = 0, None
        # The GPU's checks miss races and cannot end a deadlock, so a finding keeps a kernel off it.
        if not self._has_gpu or (problem and problem.findings):
            return size, problem
        return self.size, _problem_of(_attempt(task, self.size), Mode.GUARDED)

    def _simulate(self, task: Task, sizes: list[int]) -> tuple[int, CheckFailure | None]:
        """The last size decides, since an earlier one may have been less than a tile."""
        growth, checked, problem = Growth(_USUAL_BUDGET), 0, None
        launches: list[LaunchRecord] = []
        is_in_doubt = True
        for size, following in zip(sizes, [*sizes[1:], 0], strict=True):
            if checked and growth.shortage(size, _BUDGET_IN_DOUBT if is_in_doubt else None):
                break
            if 0 < following < _LONGEST_STRIDE * checked and not growth.shortage(following):
                continue
            try:
                attempt = _attempt(task, size)
            except Exception:  # `inputs` and the reference need only work at the size asked for.
                if following:
                    continue
                raise
            checked, problem = size, _problem_of(attempt, Mode.SIMULATED)
            if problem and _is_conclusive(problem.findings):
                break
            cost = Cost(
                work=counted_work(attempt.launches) + attempt.reference_work, nbytes=attempt.nbytes
            )
            growth.record(size, cost, simulated_work(attempt.launches))
            is_in_doubt = bool(problem) or not _covers_the_kernel(size, attempt, launches)
            launches = attempt.launches
        return checked, problem


def _attempt(task: Task, size: int) -> Attempt:
    try:
        attempt = Attempt(task, size)
    except Exception as error:
        error.add_note(f"wb.tune was calling `inputs` or the reference with n = {size}.")
        raise
    if attempt.is_all_nan:
        raise UsageError(
            "wb.tune: the reference gave only NaN, so nothing could be compared. "
            "Give it inputs that it is defined for, such as torch.rand(n) for a square root."
        )
    return attempt


def _problem_of(attempt: Attempt, mode: Mode) -> CheckFailure | None:
    try:
        return attempt.run(mode)
    except _REFUSALS as refusal:
        return CheckFailure(f"refused by the function: {_refusal(refusal)}")


def _errors(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]


def _is_conclusive(findings: Iterable[Finding]) -> bool:
    kinds = {finding.kind for finding in _errors(findings)}
    return bool(kinds) and kinds <= _CONCLUSIVE_KINDS


def _refusal(error: Exception) -> str:
    if isinstance(error, WorkbenchError):  # A mistake in calling this package is no refusal.
        raise error
    return _first_sentence(str(error)) or type(error).__name__


def _failure(problem: CheckFailure, size: int) -> str:
    if errors := _errors(problem.findings):
        first = errors[0]
        words = _first_sentence(first.message).partition("; ")[0]
        return f"{first.kind} error at n = {size:,}, {words}"
    words = _first_sentence(problem.without_guess().summary)
    return f"wrong at n = {size:,}: {words}" if problem.mismatch else words


def _compile_failure(error: CompileError) -> str:
    first = next((found for found in error.diagnostics if found.severity == "error"), None)
    where = f"{place(first.file, first.line)}: " if first and first.line else ""
    return f"does not compile: {where}{_first_sentence(first.message if first else str(error))}"


def _first_sentence(text: str) -> str:
    return text.strip().partition("\n")[0].partition(". ")[0].rstrip(".:")
