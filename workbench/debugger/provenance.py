"""Who wrote an element, and what it was computed from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.backends.interpreter.values import Value
from workbench.core.findings import Index3
from workbench.core.sources import excerpt, place
from workbench.core.wording import coordinates, listing
from workbench.debugger.arrays import NamedArray
from workbench.debugger.slicing import Origin
from workbench.debugger.steps import LineStep
from workbench.debugger.values import spell

_MOST_LISTED = 5
_UNWRITTEN = "No kernel wrote it: it is as the host, or a copy, left it."
TOO_LONG = "some of the work behind it was too long to record. Try a smaller input."
COARSE = (
    "values that share a register, a matrix operation or a crowded atomic are followed together, "
    "so some of these may have gone only into its neighbours."
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Lineage:
    """The last write to an element. `line`, `block` and `thread` are None if no kernel wrote it.

    `inputs` gives, for each parameter, the flat indices that it was computed from. The fields
    after that are internal. `indexed_by` are the elements that only served as addresses.
    """

    value: Any
    kernel: str = ""
    line: int | None = None
    block: Index3 | None = None
    thread: Index3 | None = None
    variables: dict[str, Any]
    inputs: dict[str, list[int]]
    label: str
    step: LineStep | None = None
    origins: dict[str, Origin]
    indexed_by: dict[str, Origin]
    notes: tuple[str, ...] = ()
    opener: Callable[[], Any]

    def debug(self) -> Any:
        """The debugger, at the thread and the line of that write."""
        return self.opener()

    def __repr__(self) -> str:
        state = f"{self.label} is {spell(self.value)}."
        rows = [state if self.notes or self.kernel else f"{state} {_UNWRITTEN}"]
        if self.step and self.block and self.thread:
            where = place(self.step.source.name, self.step.line)
            writer = f"Thread {coordinates(self.thread)} of block {coordinates(self.block)}"
            rows = [
                f"{state} {writer} wrote it in {self.kernel}, {where}:",
                excerpt(self.step.line, self.step.text),
            ]
            if own := {k: v for k, v in self.variables.items() if k not in self.step.parameters}:
                rows.append(f"Its variables: {assignments(own)}")
            if self.origins:
                rows += ["It was computed from:", *_listed(self.origins)]
            elif not self.notes:
                rows.append("No element of a tensor went into its value.")
            if self.indexed_by:
                rows += ["These were used as indices on the way:", *_listed(self.indexed_by)]
        return "\n".join([*rows, *(f"Note: {note}" for note in self.notes)])


def assignments(variables: dict[str, Any]) -> str:
    return ", ".join(
        f"{name} is not set" if value is None else f"{name} = {spell(value)}"
        for name, value in variables.items()
    )


def _listed(origins: dict[str, Origin]) -> list[str]:
    rows = []
    for name, found in origins.items():
        suffix = name.removeprefix(found.array.name)
        rows.append(f"    {some_elements(found.array.label, found.indices)}{suffix}")
    return rows


def some_elements(label: Callable[[int], str], indices: Value) -> str:
    """As `x[0] to x[7]`, or `x[0], x[4], x[8], ..., x[60]`, with their number."""
    names = [label(int(index)) for index in indices[:_MOST_LISTED]]
    if len(indices) <= _MOST_LISTED:
        return listing(names)
    gaps, end = (
        np.unique(np.diff(indices)),
        f"{label(int(indices[-1]))} ({len(indices):,} elements)",
    )
    if len(gaps) > 1:
        return f"{', '.join(names[:-1])} and {len(indices) - _MOST_LISTED + 1:,} more"
    return f"{names[0]} to {end}" if gaps[0] == 1 else f"{', '.join(names[:3])}, ..., {end}"


def by_name(origins: Iterable[Origin], number_of: Callable[[Origin], int]) -> dict[str, Origin]:
    """Two tensors that had one name in different launches are told apart by those."""
    merged: dict[tuple[str, int], Origin] = {}
    for found in sorted(origins, key=number_of):
        if known := merged.get(key := (found.array.name, found.array.address)):
            found = known._replace(indices=np.union1d(known.indices, found.indices))
        merged[key] = found
    named: dict[str, Origin] = {}
    for (name, _), found in merged.items():
        named[f"{name} of launch {number_of(found)}" if name in named else name] = found
    return named


def last_write(steps: list[LineStep], array: NamedArray, index: int) -> tuple[LineStep, int] | None:
    """The step in which a thread last wrote any of an element, and the time of that."""
    size = array.element.size
    address = array.address + index * size
    for step in reversed(steps):
        for time, written, access in reversed(list(step.accesses(is_write=True))):
            start = written.address + access.index * written.element.size
            if written.bank is array.bank and -written.element.size < start - address < size:
                return step, time
    return None
