"""Chooses the picture that explains a verdict."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.core.accesses import AccessKind
from workbench.core.defects import PartialWarp, TileOfEachLane, UnsetMemory
from workbench.core.devices import WARP_SIZE
from workbench.core.findings import Finding
from workbench.grading.budgets import Reading
from workbench.runtime.inspection import Report
from workbench.views.faults import Fault, fault_of, is_followed, summary_of, thread_of
from workbench.views.focus import Focus
from workbench.views.lane_plot import plot_lanes
from workbench.views.line_tables import line_table
from workbench.views.pictures import Picture, draw_threads, focus_of
from workbench.views.pipeline_steps import copy_bug
from workbench.views.tables import TableCell
from workbench.views.thread_map import plot_thread_map, suits_a_map
from workbench.views.thread_plot import plot_fault
from workbench.views.workload_plot import (
    accesses_by_thread,
    plot_by_element,
    plot_by_thread,
    repeats_in,
)

_MOST_SIDE_MAPPED = 48
_FEW_LANES = 24
# The share of the accesses that must be repeats, for those to be the explanation.
_MANY_REPEATS = 0.25


def illustrate(report: Report, readings: Sequence[Reading], findings: Sequence[Finding]) -> Picture:
    if missed := [reading for reading in readings if not reading.is_met]:
        return _of_a_budget(report, missed[0])
    if errors := [finding for finding in findings if finding.severity == "error"]:
        return _of_an_error(report, errors[0])
    return report.show("source")


def _of_an_error(report: Report, finding: Finding) -> Picture:
    focus = focus_of(report, None)
    if copy_bug(focus, finding):
        return report.show("pipeline")
    shared = [array.name for array in focus.arrays("shared")]
    if finding.kind == "race" and all(side.array in shared for side in finding.accesses):
        return report.show("shared")
    if isinstance(finding.defect, UnsetMemory) and finding.defect.place.array in shared:
        return report.show("shared")
    if fault := fault_of(focus, finding):
        narrowed = replace(focus, array=fault.array.name)
        if _fits_a_map(narrowed, fault):
            return plot_thread_map(narrowed, fault=fault)
        return plot_fault(narrowed, fault)
    thread, lead = thread_of(finding, focus.launch.shape), summary_of(finding)
    # A matrix instruction stops its warp at once, which leaves no lanes to be seen waiting.
    is_matrix = isinstance(finding.defect, PartialWarp | TileOfEachLane)
    if finding.kind in ("warp-mask", "timeout") and is_followed(focus, thread) and not is_matrix:
        block, within = divmod(thread, focus.width)
        line = finding.line if finding.kind == "warp-mask" else None
        warp = replace(focus, block=block, warp=within // WARP_SIZE, line=line)
        return plot_lanes(warp, lead)
    own = other = str(finding.kind)
    if finding.kind == "barrier":
        own, other = f"{focus.name_thread(thread)} waits", "others wait"
    cells = {
        line: TableCell(own if line == finding.line else other, is_costly=True)
        for line, _ in finding.excerpts
    }
    return line_table(focus, "where the error is", lead, "error", cells, context=6)


def _sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."


def _fits_a_map(focus: Focus, fault: Fault) -> bool:
    shape = fault.array.shape
    is_small_matrix = len(shape) == 2 and all(1 < side <= _MOST_SIDE_MAPPED for side in shape)
    return is_small_matrix and suits_a_map(focus) and len(focus.trace.spans) == 1


def _of_a_budget(report: Report, reading: Reading) -> Picture:
    limit = reading.limit
    costs = [limit.cost(launch.counters) for launch in report.launches if launch.trace]
    launch = costs.index(max(costs))
    if limit.counter.endswith(("_efficiency", "_sectors")):
        return report.show("sectors", launch=launch)
    if limit.counter == "shared_bank_conflicts":
        return report.show("banks", launch=launch)
    focus, lead = focus_of(report, launch), _sentence(str(reading))
    return _plot_of_a_budget(focus, reading, lead) or _counter_by_line(focus, reading, lead)


def _plot_of_a_budget(focus: Focus, reading: Reading, lead: str) -> Picture | None:
    """None if the traced blocks do not show what is wrong."""
    limit, counters, spans = reading.limit, focus.launch.counters, focus.trace.spans
    match limit.counter:
        case "divergent_branches" | "active_lanes_per_instruction":
            return plot_lanes(focus, lead)
        case "most_additions_in_one_thread" | "most_flops_in_one_thread":
            if counters and counters.active_lanes_per_instruction < _FEW_LANES:
                return plot_lanes(focus, lead)
            counts = np.concatenate([accesses_by_thread(focus, span) for span in spans])
            if 2 * np.count_nonzero(counts) <= len(counts):
                return plot_by_thread(focus, lead, None)
        case "instructions":
            if 2 * sum(len(focus.idle_threads(span)) for span in spans) >= sum(map(len, spans)):
                launched = f"The launch has {focus.launch.shape.threads:,} threads."
                return draw_threads(focus, f"{lead} {launched}")
        case "most_accesses_in_one_thread":
            if any(accesses_by_thread(focus, span).max() > limit.bound for span in spans):
                return plot_by_thread(focus, lead, limit.bound)
        case "most_atomics_on_one_address":
            found = [repeats_in(focus, array, "atomic") for array in focus.arrays()]
            worst = max(found, key=lambda repeats: repeats.counts.max(initial=0), default=None)
            if worst and worst.counts.max(initial=0) > limit.bound:
                return plot_by_element(focus, lead, worst, limit.bound)
        case "global_load_bytes":
            return _repeated(focus, lead, "load")
        case "global_store_bytes":
            return _repeated(focus, lead, "store")
    return None


def _repeated(focus: Focus, lead: str, kind: AccessKind) -> Picture | None:
    found = [repeats_in(focus, array, kind) for array in focus.arrays("global")]
    wasted = [int((repeats.counts - 1).sum()) for repeats in found]
    if sum(wasted) <= _MANY_REPEATS * sum(repeats.counts.sum() for repeats in found):
        return None
    return plot_by_element(focus, lead, found[wasted.index(max(wasted))], None)


def _counter_by_line(focus: Focus, reading: Reading, lead: str) -> Picture:
    limit, counters = reading.limit, focus.launch.counters
    by_line = counters.by_line if counters else {}
    counter, heading, advice = limit.counter, "count", "The marked lines add most to that."
    if limit.is_floor and counter == "shared_load_requests":  # No line has a load to mark.
        counter, heading = "global_load_requests", "global loads"
        advice = "The marked lines load from global memory."
    elif limit.is_floor and counter == "tensor_flops":
        counter, heading = "flops", "ordinary flops"
        advice = "The marked lines do their arithmetic without tensor cores."
    elif limit.is_floor and counter == "pipelined_waits":
        counter, heading = "global_load_requests", "copies"
        advice = "The marked lines start the copies."
    values = {line: getattr(found, counter) for line, found in by_line.items()}
    most = max(values.values(), default=0)
    cells = {
        line: TableCell(limit.spelled(value), bar=value / most, is_costly=2 * value > most)
        for line, value in values.items()
        if value
    }
    return line_table(focus, "line by line", f"{lead} {advice}", heading, cells, context=3)
