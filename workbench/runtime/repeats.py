"""A short cut for a loop of small native launches that differ only in their numbers.

Most of such a launch's time would go on deciding how to run it, which need be done only once.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from workbench.backends.native.results import NativeResult
from workbench.core.buffers import Packed
from workbench.core.devices import LaunchShape
from workbench.runtime.launch_options import LaunchOptions
from workbench.runtime.records import LaunchRecord, Outcome

_MOST_SHAPES = 64


class Repeat(NamedTuple):
    options: LaunchOptions
    record: LaunchRecord
    again: Callable[[Sequence[Packed]], NativeResult]


class KeptLaunches:
    """For one kernel and one set of pointers. It keeps their memory alive."""

    def __init__(self) -> None:
        self._kept: dict[LaunchShape, Repeat] = {}

    def keep(self, repeat: Repeat) -> None:
        if len(self._kept) < _MOST_SHAPES:
            self._kept[repeat.record.shape] = repeat

    def run(
        self, shape: LaunchShape, arguments: Sequence[Packed], options: LaunchOptions
    ) -> Outcome | None:
        """None if no launch like this one has been kept."""
        repeat = self._kept.get(shape)
        if repeat is None or repeat.options is not options:
            return None
        result = repeat.again(arguments)
        if result.again:
            return repeat.record, []
        del self._kept[shape]
        return replace(repeat.record, printed=result.printed), [*result.tallies.values()]
