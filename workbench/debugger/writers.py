"""Finds the blocks of a launch that write some elements, so that only those need be recorded."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from workbench.backends.interpreter.flow import Routine
from workbench.backends.interpreter.memory import Region
from workbench.backends.interpreter.observers import Observer
from workbench.backends.interpreter.paging import lazy_zeros
from workbench.backends.interpreter.session import Session
from workbench.backends.interpreter.state import Access
from workbench.backends.interpreter.values import Value
from workbench.debugger.arrays import Bank, NamedArray
from workbench.debugger.launches import KeptLaunch, Replay

# The threads in the first window of the search, and in the widest.
_FIRST_THREADS, _MOST_THREADS = 1 << 14, 1 << 21
_WANTED, _FOUND = 1, 2


def find_writers(
    launch: KeptLaunch, wanted: list[tuple[NamedArray, Value]], budget: float
) -> Sequence[int] | None:
    """With no race, only atomics let two blocks write one element. So the search can stop early.

    None if it takes more work than the `budget`.
    """
    wanted = [
        (array, indices)
        for array, indices in wanted
        if any(_overlaps(span, array) for span in launch.before)
    ]
    if not wanted:
        return []
    if launch.blocks_communicate:
        return range(launch.shape.blocks)
    search, (array, indices) = _WriterSearch(wanted), wanted[0]
    timeout = launch.job.timeout if math.isinf(budget) else math.inf
    for blocks in _windows(launch, int(indices[0]) * launch.shape.blocks // array.length):
        search.replay = Replay(launch)
        result = search.replay.run(launch.optimised_image, search, blocks, timeout, budget)
        if result.is_cut:
            return None
        budget -= result.work
        if result.tallies.has_timed_out or search.is_done(launch.has_atomics):
            break
    return sorted(search.blocks)


def _overlaps(span: range, array: NamedArray) -> bool:
    return span.start < array.address + array.nbytes and array.address < span.stop


def _windows(launch: KeptLaunch, guess: int) -> Iterator[list[int]]:
    """Blocks mostly write in their own order, so the search spreads out from a guess."""
    width, total = launch.shape.threads_per_block, launch.shape.blocks
    low, high, reach = guess, guess, _FIRST_THREADS
    while low > 0 or high < total:
        first, last = max(0, low - reach // width), min(total, high + reach // width)
        yield [*range(first, low), *range(high, last)]
        low, high, reach = first, last, min(2 * reach, _MOST_THREADS)


class _WriterSearch(Observer):
    wants_accesses = True
    replay: Replay

    def __init__(self, wanted: list[tuple[NamedArray, Value]]) -> None:
        self.blocks: set[int] = set()
        self._wanted = wanted
        self._marks = {array.bank: lazy_zeros(array.bank.size) for array, _ in wanted}
        for array, indices in wanted:
            self._marks[array.bank][array.places(indices)] = _WANTED

    def on_launch(self, session: Session, routines: Sequence[Routine]) -> None:
        self._places: dict[Region, tuple[Bank, int]] = {}
        self._writable: list[range] = []
        for region in session.memory.regions.values():
            address = self.replay.address_of(region)
            for bank in self._marks if address is not None else ():
                if address is not None and 0 <= address - bank.address < bank.size:
                    self._places[region] = bank, address - bank.address
                    if region.is_written:
                        self._writable.append(range(address, address + region.size))

    def on_access(self, access: Access) -> None:
        if access.site.kind != "load" and access.region in self._places:
            (bank, start), lanes = self._places[access.region], access.lanes
            marks, first = self._marks[bank], np.broadcast_to(access.offsets, len(lanes)) + start
            places = first[:, None] + np.arange(access.site.size)
            if (hits := marks[places] != 0).any():
                marks[places[hits]] = _FOUND
                batch = access.group.batch
                found = np.unique(lanes[hits.any(axis=1)] // batch.shape.threads_per_block)
                self.blocks.update(batch.numbers[block] for block in found.tolist())

    def is_done(self, has_atomics: bool) -> bool:
        return not any(
            has_atomics or (self._marks[array.bank][array.places(indices)] == _WANTED).any()
            for array, indices in self._wanted
            if any(_overlaps(span, array) for span in self._writable)
        )
