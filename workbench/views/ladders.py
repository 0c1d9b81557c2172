"""`wb.ladder`: versions of one kernel in a table, with their counters beside their times."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from workbench.analysis.counters import COUNTER_NAMES
from workbench.backends.targets import current_target
from workbench.core.card_choice import estimate_for
from workbench.core.errors import KernelFault, UsageError
from workbench.core.wording import describe, duration, listing, rounded
from workbench.measure.benchmarking import Amount, bench, named_contestants
from workbench.measure.estimating.costing import ABOUT_TORCH
from workbench.measure.growth import parse_sizes
from workbench.measure.rounds import Round
from workbench.measure.timings import Timing, Timings, real_ones
from workbench.measure.trials import Function, draw_case, require_callable
from workbench.runtime.copies import copy_arrays
from workbench.runtime.inspection import Report, report_on
from workbench.views.counter_columns import COLUMNS, EFFICIENCIES, LEGEND, Column, counter_columns
from workbench.views.tables import Table, TableCell

_LEAST_GAIN = 1.05


def ladder(
    contestants: Mapping[str, Function],
    inputs: Function,
    *,
    counted: int,
    timed: int,
    counters: Sequence[str] | None = None,
    bytes: Amount = None,
    check: bool = True,
) -> Table:
    """Counts each contestant in the simulator at one size, and benchmarks it at another.

    `counters` names the columns; the rest is as for `wb.bench`.
    """
    contestants = named_contestants("wb.ladder", contestants)
    require_callable("wb.ladder", "inputs", inputs, "such as lambda n: (torch.randn(n),)")
    parse_sizes("wb.ladder", [counted, timed])
    chosen = () if counters is None else [_column(name) for name in counters] or COLUMNS
    case = draw_case(inputs, counted, seed=0)
    reports = {name: _counted(name, run, case.draws[0]) for name, run in contestants.items()}
    if check and current_target().is_simulated:  # The timed size may be too large to compare.
        Round(contestants, case).require_agreement()
    timings = bench(contestants, inputs, sizes=[timed], bytes=bytes, check=check)
    return _table(reports, timings, chosen, counted)


def _column(name: str) -> Column:
    known = {found: Column(found.replace("_", " "), found) for found in COUNTER_NAMES}
    known |= {column.counter: column for column in (*COLUMNS, *EFFICIENCIES)}
    if name not in known:
        raise UsageError(
            f"wb.ladder: {describe(name)} is not a counter. Use {listing(known, 'or')}."
        )
    return known[name]


def _counted(name: str, function: Function, arguments: tuple[object, ...]) -> Report:
    report = report_on(function, copy_arrays(arguments), {})
    if errors := [found for found in report.findings if found.severity == "error"]:
        fault = KernelFault.from_findings(errors)
        fault.add_note(f"wb.ladder was calling {name!r}.")
        raise fault
    return report


def _table(
    reports: Mapping[str, Report], timings: Timings, chosen: Sequence[Column], counted: int
) -> Table:
    rows, card = timings.rows, timings.card
    source = f"an {estimate_for(card)}" if card else f"measured on {timings.device}"
    title = f"Counted in the simulator at n = {counted:,}. Times at n = {rows[0].size:,}: {source}"
    fastest = min(rows, key=lambda row: row.seconds)
    columns = {
        "": [TableCell(row.label, is_code=True) for row in rows],
        "estimated time" if card else "time": [TableCell(duration(row.seconds)) for row in rows],
        "step": [TableCell(), *(TableCell(_gain(*pair)) for pair in pairwise(rows))],
        "GB/s": [TableCell(rounded(r.gb_per_second), fastest.seconds / r.seconds) for r in rows],
    }
    counts = [report.counters if report.launches else None for report in reports.values()]
    columns |= {c.heading: c.cells(counts) for c in chosen} if chosen else counter_columns(counts)
    legend = f"{LEGEND} A step is from the row above."
    if None in counts:
        ideal = ", and their time is what an ideal kernel would take" if card else ""
        legend += f" torch's own kernels are not counted{ideal}."
    legend += "".join(f" Note: {note}" for note in timings.notes if note != ABOUT_TORCH)
    return Table(title=title, reading=_reading(rows), columns=columns, legend=legend)


def _gain(before: Timing, after: Timing) -> str:
    ratio = before.seconds / after.seconds
    if 1 / _LEAST_GAIN < ratio < _LEAST_GAIN:
        return "the same"
    return f"{rounded(ratio)}x faster" if ratio > 1 else f"{rounded(1 / ratio)}x slower"


def _reading(every: Sequence[Timing]) -> str:
    rows, ideals = real_ones(every), [row for row in every if row.is_ideal]
    if len(rows) == 1 and len(every) > 1:
        times = rounded(rows[0].seconds / min(row.seconds for row in ideals))
        return f'"{rows[0].name}" takes {times} times as long as an ideal kernel.'
    fastest, slowest = (pick(rows, key=lambda row: row.seconds) for pick in (min, max))
    if (ratio := slowest.seconds / fastest.seconds) < _LEAST_GAIN:
        subject = "Each" if len(rows) > 1 else f'"{fastest.name}"'
        return f"{subject} takes about {duration(fastest.seconds)}."
    gain = f"{rounded(ratio)} times as fast"
    is_beaten = any(row.seconds < fastest.seconds for row in ideals)
    subject = "Ideal rows aside, the fastest" if is_beaten else "The fastest"
    return f'{subject} is "{fastest.name}", {gain} as "{slowest.name}".'
