"""`wb.check`: tries a function against a reference, at the sizes where kernels go wrong."""

import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from numbers import Integral, Real
from typing import Any

from workbench.backends.gpu import driver
from workbench.core.announcements import announce
from workbench.core.errors import SimulatorLimit, UsageError, WorkbenchError
from workbench.core.findings import Finding
from workbench.core.interrupts import interruptible
from workbench.core.wording import describe, listing
from workbench.debugger.session import Debugger
from workbench.measure.attempts import Attempt, Task
from workbench.measure.comparison import Tolerance
from workbench.measure.default_sizes import USUAL_BUDGET, DefaultSizes
from workbench.measure.diagnosis.diagnosis import Diagnosis
from workbench.measure.diagnosis.failed_checks import kept_run
from workbench.measure.follow_ups import FollowUps
from workbench.measure.growth import SMALL, Cost, Growth, parse_multiple, parse_sizes, rounded_up
from workbench.measure.results import CheckResult
from workbench.measure.trials import Function, draw_case, require_callable
from workbench.measure.verdicts import CheckFailure
from workbench.runtime.kernel import Kernel
from workbench.runtime.launch_options import Mode
from workbench.runtime.records import SIMULATOR, counted_work, simulated_work

# A failure at n = 1 shows no pattern, so a failed check goes on to these.
_RETRY_SIZES = (33, 257, 1000)
# n = 1 is drawn several times, since only there are random inputs ever all negative.
_DRAWS_OF_ONE = 4
_LARGEST_SKIPPABLE = 257
# Below this, too many indices agree for a wrong one to stand out.
_LEAST_TRACED = 4
_BUDGET_SIMULATED_BESIDE_A_GPU = Cost(work=100_000, nbytes=USUAL_BUDGET.nbytes)
# The least multiple has no smaller size to predict its cost from, so its elements decide.
_MOST_FIRST = 1 << 17
# About how many times as fast as the interpreter a GPU is at worst, which is with one thread.
_GPU_SPEEDUP = 1000


@interruptible()
def check(
    mine: Function,
    reference: Function,
    inputs: Function,
    *,
    sizes: Iterable[int] | None = None,
    seed: int = 0,
    rtol: float | None = None,
    atol: float | None = None,
    inplace: bool | int | Iterable[int] = False,
    steps: int = 1,
    compare: Function | None = None,
    multiple_of: int = 1,
) -> CheckResult:
    """Calls both functions on copies of `inputs(n)` for several sizes, and compares the results.

    The result is true if they agree. A failure prints its smallest size and what was wrong.
    So does a match at default sizes that could not reach several blocks, which is not `complete`.

    `inplace` is True, or the positions of the arguments that are meant to change; these are then
    compared too. With `steps`, each function is called that many times: the arguments that change
    are kept, the others are drawn afresh, and it is the updates that must agree. A function with
    a further parameter named `step` gets 1, 2, 3 and so on.

    Where several answers are right, `compare(got, expected, *inputs)` says whether `got` is one.
    `inputs` is only called with multiples of `multiple_of`.
    """
    if isinstance(mine, Kernel):
        raise UsageError(
            "wb.check needs a Python function that makes the output, launches "
            f"{mine.name}[blocks, threads](...) and returns the output, not the kernel itself."
        )
    require_callable("wb.check", "the first argument", mine, "passed without calling it")
    require_callable("wb.check", "the reference", reference, "such as torch.square")
    require_callable("wb.check", "inputs", inputs, "such as lambda n: (torch.randn(n),)")
    for name, value, kind, least in (
        ("seed", seed, Integral, 0),
        ("steps", steps, Integral, 1),
        ("rtol", rtol or 0, Real, 0),
        ("atol", atol or 0, Real, 0),
    ):
        if not isinstance(value, kind) or not value >= least:
            noun = "whole number" if kind is Integral else "number"
            raise UsageError(
                f"wb.check: {name} must be a {noun}, {least} or more, not {describe(value)}."
            )
    updated = _parse_inplace(inplace) or steps > 1
    task = Task(mine, reference, inputs, seed, steps, updated, Tolerance(rtol, atol), compare)
    _require_usable_comparison(task)
    multiple = parse_multiple("wb.check", multiple_of)
    chosen = None if sizes is None else parse_sizes("wb.check", sizes, multiple)
    result = _Check(task, chosen, multiple).run()
    announce(result.findings)
    if not (result and result.complete):
        result._print()
    return result


def _require_usable_comparison(task: Task) -> None:
    if task.compare is None:
        return
    example = "such as lambda got, expected, x: torch.equal(got.sort()[0], expected.sort()[0])"
    require_callable("wb.check", "compare", task.compare, example)
    if task.tolerance != Tolerance():
        raise UsageError(
            "wb.check: compare decides by itself what is right, so rtol and atol would be "
            "ignored. Use them inside it, as in torch.allclose(got, expected, rtol=1e-3)."
        )


def _parse_inplace(inplace: Any) -> bool | frozenset[int]:
    if isinstance(inplace, bool):
        return inplace
    positions = list(inplace) if isinstance(inplace, Iterable) else [inplace]
    if not all(isinstance(position, Integral) for position in positions):
        raise UsageError(
            "wb.check: inplace is True, or the positions of the arguments that change, such as "
            f"[0, 2]. It was {describe(inplace)}."
        )
    return frozenset(positions)


class _Check:
    def __init__(self, task: Task, sizes: list[int] | None, multiple: int) -> None:
        self._task = task
        self._retry_sizes = [rounded_up(size, multiple) for size in _RETRY_SIZES]
        self._follow_ups = FollowUps(task, multiple)
        self._has_gpu = driver.gpu_count() > 0
        self._are_defaults = sizes is None
        self._growth = Growth(USUAL_BUDGET, multiple)
        self._defaults = DefaultSizes(self._growth, self._has_gpu)
        self._sizes = sizes or self._defaults
        self._simulation: Growth | None = Growth(
            _BUDGET_SIMULATED_BESIDE_A_GPU, multiple, max(SMALL, multiple)
        )
        self._outcomes: dict[int, CheckFailure | None] = {}
        # The size and the draw whose wrong values are to be traced, with their attempt.
        self._traced: tuple[int, int, Attempt] | None = None
        self._refused: dict[int, Exception] = {}
        self._ran_on: dict[str, None] = {}
        self._warnings: dict[object, Finding] = {}
        self._notes: list[str] = []
        self._sampled: set[str] = set()
        self._compared_numbers = False

    @property
    def _failures(self) -> dict[int, CheckFailure]:
        return {size: problem for size, problem in sorted(self._outcomes.items()) if problem}

    def run(self) -> CheckResult:
        for size in self._sizes:
            # A finding already names the line, and a larger size might hit the bug on the GPU.
            if any(problem.findings for problem in self._failures.values()):
                break
            retried = self._retry_sizes
            is_retried = size in retried if self._are_defaults else size <= retried[-1]
            if self._failures and not is_retried:
                continue
            # A clearer pattern is not worth the larger budget that a pass may need.
            if self._failures and self._are_defaults and self._growth.shortage(size):
                break
            for draw in range(_DRAWS_OF_ONE if size == 1 else 1):
                if not self._outcomes.get(size):
                    self._try(size, draw)
        if not any(problem.findings for problem in self._failures.values()):
            self._outcomes |= self._follow_ups.order_at_smaller_sizes(self._outcomes)
        if not self._failures and not self._compared_numbers:
            raise UsageError(
                "wb.check: the reference gave only NaN, so nothing could be compared. "
                "Give it inputs that it is defined for, such as torch.rand(n) for a square root."
            )
        return self._result()

    def _try(self, size: int, draw: int) -> None:
        if self._has_gpu and not self._are_defaults and self._pilots_fail(size):
            return
        started = time.thread_time()
        try:
            attempt = Attempt(self._task, size, draw)
        except WorkbenchError:
            raise
        except Exception as error:
            error.add_note(f"wb.check was calling `inputs` or the reference with n = {size}.")
            if self._are_defaults:
                error.add_note("If they work only for certain sizes, list those in sizes=.")
            # A reference may need a few elements, as a stencil does. Anything else is a mistake.
            if not self._are_defaults or self._outcomes or size > _LARGEST_SKIPPABLE:
                raise
            self._refused[size] = error
            return
        try:
            self._outcomes[size] = self._problem_of(attempt, size)
        except BaseException as error:
            error.add_note(f"wb.check was calling your function with n = {size}.")
            raise
        if self._are_defaults:
            self._record_cost(size, attempt, time.thread_time() - started)
        self._compared_numbers |= not attempt.is_all_nan
        is_wrong = (problem := self._outcomes[size]) and problem.mismatch
        if is_wrong and (self._traced is None or self._traced[0] < _LEAST_TRACED):
            self._traced = size, draw, attempt
        for launch in attempt.launches:
            self._ran_on[launch.ran_on] = None
            if launch.ran_on != SIMULATOR:
                self._notes += [note for note in launch.notes if note not in self._notes]
            elif launch.is_sampled and launch.notes and launch.kernel not in self._sampled:
                self._sampled.add(launch.kernel)
                self._notes += [f"at n = {size}, {note}" for note in launch.notes]
            else:
                self._notes += [note for note in launch.intended_races if note not in self._notes]
            for found in launch.findings:
                if found.severity == "warning":
                    self._warnings.setdefault((found.kind, found.file, found.line), found)

    def _problem_of(self, attempt: Attempt, size: int) -> CheckFailure | None:
        problem = self._simulate(attempt, size) if self._has_gpu else None
        # The second order comes before the GPU, where its failure could not be explained.
        if self._simulation and attempt.recorder.launches:
            problem = self._follow_ups.after_run(size, attempt, problem)
        return problem or self._follow_ups.after_run(size, attempt, attempt.run(Mode.GUARDED))

    def _record_cost(self, size: int, attempt: Attempt, seconds: float) -> None:
        """Of the CPU's `seconds`, only those are kept that no counted work stands for."""
        work: float = counted_work(attempt.launches)
        if self._simulation:
            seconds -= attempt.launching_seconds
            if self._has_gpu and self._simulation.has_samples:
                work = self._simulation.predict(size).work / _GPU_SPEEDUP
        cost = Cost(work=work + attempt.reference_work, seconds=seconds, nbytes=attempt.nbytes)
        self._growth.record(size, cost, simulated_work(attempt.launches))
        self._defaults.record(size, attempt)

    def _simulate(self, attempt: Attempt, size: int) -> CheckFailure | None:
        """The GPU's checks miss races and cannot end a deadlock, so the simulator runs first."""
        if self._simulation is None:
            return None
        is_first = not self._simulation.has_samples and size > SMALL
        if self._simulation.shortage(size) or (is_first and attempt.largest_input > _MOST_FIRST):
            if not self._are_defaults:
                self._notes.append(
                    f"n = {size} is too large to simulate, so races were not looked for there."
                )
            return None
        try:
            problem = attempt.run(Mode.SIMULATED)
        except SimulatorLimit as limit:
            self._simulation = None
            self._notes.append(f"races were not looked for, because of this:\n{limit}")
            return None
        cost = Cost(work=counted_work(attempt.launches), nbytes=attempt.nbytes)
        self._simulation.record(size, cost, simulated_work(attempt.launches))
        return problem

    def _pilots_fail(self, size: int) -> bool:
        """Learns from smaller sizes whether this one can be simulated, or is safe on the GPU."""
        growth, pilot, problem = self._simulation, 0, None
        for pilot in growth.pilots(size) if growth else ():
            problem = None
            with suppress(Exception):  # The function need not work at sizes that nobody asked for.
                problem = self._simulate(Attempt(self._task, pilot), pilot)
            if problem and any(found.kind == "timeout" for found in problem.findings):
                self._outcomes[pilot] = problem
                return True
        # A fault at the largest pilot counts if the size itself is too large to simulate.
        if growth and problem and problem.findings and growth.shortage(size):
            self._outcomes[pilot] = problem
            return True
        return False

    def _result(self) -> CheckResult:
        failures, notes = self._failures, self._notes
        if self._refused:
            error = next(iter(self._refused.values()))
            reason = f"{type(error).__name__}: {error}".partition("\n")[0]
            sizes = listing(self._refused)
            notes.insert(0, f"the reference or `inputs` fails at n = {sizes} ({reason}).")
        shortfall = "" if failures else self._defaults.shortfall
        if self._defaults.stop and not (failures or shortfall):
            size, shortage = self._defaults.stop
            notes.append(
                f"n = {size} and above would take too much {shortage}. To try them, pass sizes=."
            )
        if not self._ran_on and not failures:
            notes.append("your function launched no kernel.")
        if not failures:
            notes += self._follow_ups.notes()
        smallest = min(failures, default=None)
        errors = () if smallest is None else failures[smallest].findings
        traced, diagnosis = (None, None) if errors else self._diagnosis()
        return CheckResult(
            passed=not failures,
            complete=not shortfall,
            sizes=sorted(self._outcomes),
            seed=self._task.seed,
            ran_on=list(self._ran_on),
            failing_size=smallest,
            message=self._message(traced, diagnosis) if failures else shortfall,
            findings=[f for f in errors if f.severity == "error"] + list(self._warnings.values()),
            notes=notes,
            _diagnosis=diagnosis,
            _make_debugger=partial(_debugger, self._task, *self._debugged(smallest)),
            _mismatch=next((p.mismatch for p in reversed(failures.values()) if p.mismatch), None),
        )

    def _diagnosis(self) -> tuple[int | None, Diagnosis | None]:
        if self._traced:
            size, _, attempt = self._traced
            if (problem := self._outcomes[size]) and problem.mismatch:
                return size, attempt.diagnosis(problem.mismatch)
        return None, None

    def _debugged(self, failing: int | None) -> tuple[int, int]:
        """A size and a draw. Of a check that passed, the smallest size that is worth stepping."""
        if self._traced:
            return self._traced[:2]
        sizes = sorted(self._outcomes)
        return failing or next((size for size in sizes if size >= _LEAST_TRACED), sizes[-1]), 0

    def _message(self, traced: int | None, diagnosis: Diagnosis | None) -> str:
        failures = self._failures
        smallest, largest = min(failures), max(failures)
        first, last = failures[smallest], failures[largest]
        if diagnosis and diagnosis.facts.is_conclusive:
            first, last = first.without_guess(), last.without_guess()
        parts = [str(first)]
        # A finding needs no second example, but a larger size shows a pattern of wrong values.
        if largest > smallest and not first.findings and last.summary != first.summary:
            parts.append(f"At n = {largest}: {last}")
        in_doubt = {*failures, *self._follow_ups.not_reordered}
        if passing := [size for size in self._outcomes if size not in in_doubt]:
            parts.append(f"It passes at n = {listing(passing)}.")
        if diagnosis:
            parts.append(
                f"\nThe first wrong element at n = {traced}, traced back:\n{diagnosis.text}"
            )
        return "\n".join(parts)


def _debugger(task: Task, size: int, draw: int) -> Debugger:
    return kept_run(task.mine, draw_case(task.inputs, size, task.seed, task.steps, draw))[0]
