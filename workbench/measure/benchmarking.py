"""`wb.bench`: times functions against each other on a GPU, or estimates it with none."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from typing import Any

from workbench.backends.gpu import timing
from workbench.backends.targets import current_target
from workbench.core.errors import UsageError
from workbench.core.interrupts import interruptible
from workbench.core.progress import with_progress
from workbench.core.wording import describe, listing
from workbench.measure.growth import (
    Cost,
    Growth,
    parse_multiple,
    parse_sizes,
    rounded_up,
)
from workbench.measure.rounds import Round
from workbench.measure.size_estimates import SizeEstimator
from workbench.measure.timings import Timing, Timings
from workbench.measure.trials import Function, draw_case, require_callable
from workbench.runtime.copies import copy_arrays
from workbench.runtime.launch_options import Mode
from workbench.runtime.overrides import Recorder, overriding

Amount = Callable[[int], float] | float | None

# The default sizes give between 2**10 and 2**26 elements, four times as many at each step.
_ELEMENT_POWERS = range(10, 27, 2)
_PROBE_SIZE = 32
_MOST_SECONDS_ON_GPU = 0.5
_MOST_BYTES_ON_GPU = 1 << 30


@interruptible()
def bench(
    contestants: Mapping[str, Function] | Function,
    inputs: Function,
    *,
    sizes: Iterable[int] | None = None,
    bytes: Amount = None,
    flops: Amount = None,
    check: bool = True,
    multiple_of: int = 1,
) -> Timings:
    """Times each contestant on `inputs(n)` for several sizes, after checking that they agree.

    `bytes` and `flops` are functions of n. By default the bytes are those of the inputs and the
    outputs. With no GPU, the result is an estimate for the simulated card, and says so. `inputs` is
    only called with multiples of `multiple_of`.
    """
    contestants = named_contestants("wb.bench", contestants)
    require_callable("wb.bench", "inputs", inputs, "such as lambda n: (torch.randn(n),)")
    for name, amount in (("bytes", bytes), ("flops", flops)):
        if not isinstance(amount, Real | None):
            require_callable("wb.bench", name, amount, "such as lambda n: 8 * n")
    multiple = parse_multiple("wb.bench", multiple_of)
    benchmark = _Benchmark(contestants, inputs, check, multiple)
    chosen = (
        benchmark.default_sizes() if sizes is None else parse_sizes("wb.bench", sizes, multiple)
    )
    if chosen[0] == 0:
        raise UsageError("wb.bench: sizes must be 1 or more, since there is nothing to time at 0.")
    target = current_target()
    estimator = SizeEstimator(contestants, inputs, check, multiple)
    run = partial(benchmark.estimate, estimator) if target.is_simulated else benchmark.measure
    found = run(chosen, may_stop=sizes is None)
    rows = [
        replace(row, bytes=_at(bytes, row.size) or row.bytes, flops=_at(flops, row.size))
        for row in with_progress(found, "Benchmarking", len(chosen) * len(contestants))
    ]
    card = estimator.card if target.is_simulated else None
    if card:
        rows = [replace(row, is_ideal=row.name not in estimator.launchers) for row in rows]
    ceiling = card.bytes_per_second if card else timing.copy_bandwidth(target.device.number)
    return Timings(
        rows=rows,
        device=(card or target.card).name,
        card=card,
        estimated=target.is_simulated,
        ceiling_gb_per_second=ceiling / 1e9,
        notes=list(dict.fromkeys(benchmark.notes)),
    )


def named_contestants(
    tool: str, contestants: Mapping[str, Function] | Function
) -> dict[str, Function]:
    if callable(contestants):
        contestants = {getattr(contestants, "__name__", "mine"): contestants}
    if not isinstance(contestants, Mapping) or not contestants:
        raise UsageError(
            f'{tool} takes a dict of functions, such as {{"mine": mine, "torch": torch.square}}. '
            f"It got {describe(contestants)}."
        )
    for name, function in contestants.items():
        require_callable(tool, repr(name), function, "passed without calling it")
    return {str(name): function for name, function in contestants.items()}


def _at(amount: Any, size: int) -> float | None:
    return amount(size) if callable(amount) else amount


@dataclass
class _Benchmark:
    contestants: dict[str, Function]
    inputs: Function
    check: bool
    multiple: int
    notes: list[str] = field(default_factory=list)

    def default_sizes(self) -> list[int]:
        """Powers of two, fewer and smaller if the size is a side of something or counts rows."""
        dimensions, each, probe = 1, 1.0, rounded_up(_PROBE_SIZE, self.multiple)
        with suppress(Exception):  # If `inputs` is at fault, the first real size will say so.
            small, large = (draw_case(self.inputs, size, 0).tensors for size in (probe, 2 * probe))
            pairs = ((b.numel(), a.numel()) for a, b in zip(small, large, strict=True))
            elements, fewer = max(pair for pair in pairs if pair[0] > pair[1])
            dimensions = max(1, round(math.log2(elements / fewer)))
            each = max(1.0, elements / (2 * probe) ** dimensions)
        spent = round(math.log2(each))
        sizes = (2 ** (max(0, power - spent) // dimensions) for power in _ELEMENT_POWERS)
        return sorted({rounded_up(size, self.multiple) for size in sizes})

    def measure(self, sizes: list[int], may_stop: bool) -> Iterator[Timing]:
        most_bytes = min(_MOST_BYTES_ON_GPU, timing.free_bytes() // 12)
        growth = Growth(Cost(seconds=_MOST_SECONDS_ON_GPU, nbytes=most_bytes))
        for size in sizes:
            if may_stop and size != sizes[0] and (shortage := growth.shortage(size)):
                self.notes.append(f"n = {size} and above would take too much {shortage}.")
                return
            found = Round(self.contestants, draw_case(self.inputs, size, seed=0))
            if self.check:
                found.require_agreement()
            arguments, nbytes, slowest = found.case.draws[0], found.nbytes, 0.0
            if any(launch.printed for run in found.runs.values() for launch in run.launches):
                self.notes.append("a kernel calls printf, and the times include its printing.")
            del found  # Its results take as much memory as the timed runs will.
            for name, function in self.contestants.items():
                recorder = Recorder()
                with overriding(forced=Mode.RAW, recorder=recorder):
                    spread = timing.time_on_gpu(partial(function, *copy_arrays(arguments)))
                recorder.restore_variables()
                slowest = max(slowest, spread.median)
                yield Timing(
                    name=name,
                    size=size,
                    seconds=spread.median,
                    low_seconds=spread.low,
                    high_seconds=spread.high,
                    bytes=nbytes,
                )
            growth.record(size, Cost(seconds=slowest, nbytes=nbytes), volume=slowest)

    def estimate(
        self, estimator: SizeEstimator, sizes: list[int], may_stop: bool
    ) -> Iterator[Timing]:
        unchecked = []
        for size in sizes:
            if may_stop and size != sizes[0] and estimator.moved_bytes(size) > _MOST_BYTES_ON_GPU:
                self.notes.append(f"n = {size} and above would take too much memory.")
                break
            found = estimator.at(size)
            if not (found.is_compared or found.is_extrapolated):
                unchecked.append(f"{size:,}")
            for name, seconds in found.seconds.items():
                yield Timing(
                    name=name,
                    size=size,
                    seconds=seconds,
                    bytes=found.nbytes,
                    extrapolated=found.is_extrapolated,
                )
        if unchecked and self.check and len(self.contestants) > 1:
            self.notes.append(
                f"n = {listing(unchecked)} is too large to simulate in full, so the results there "
                "were not checked against each other."
            )
        self.notes += estimator.notes
