"""Collects what a launch prints, in the order of its blocks, whichever cores ran them."""

import threading
from collections import defaultdict
from functools import partial

from workbench.backends.interpreter.instructions.library import printed_by
from workbench.backends.interpreter.session import MAX_PRINTED
from workbench.backends.native.binding import LaunchMemory
from workbench.backends.native.workers import Worker
from workbench.core.devices import WARP_SIZE


class Printer:
    """Blocks from `first_silent_block` on can add nothing that would be shown."""

    def __init__(self, memory: LaunchMemory, blocks: int) -> None:
        self._memory = memory
        self._by_block: dict[int, list[str]] = defaultdict(list)
        self._lengths: dict[int, int] = defaultdict(int)
        self._uncounted = 0
        self._lock = threading.Lock()
        self.first_silent_block = blocks

    @property
    def texts(self) -> list[str]:
        return [text for block in sorted(self._by_block) for text in self._by_block[block]]

    def print(self, worker: Worker) -> None:
        """Serves a warp's printf."""
        state = worker.state
        text = "".join(
            printed_by(
                partial(self._peek, worker, lane), state.addresses[lane], state.pointers[lane]
            )
            for lane in range(WARP_SIZE)
            if state.request_lanes >> lane & 1
        )
        with self._lock:
            if text:
                self._by_block[state.block].append(text)
                self._lengths[state.block] += len(text)
                self._uncounted += len(text)
            if self._uncounted > MAX_PRINTED // 8:
                self._find_first_silent_block()
        state.first_silent_block = self.first_silent_block

    def _find_first_silent_block(self) -> None:
        total = self._uncounted = 0
        for block in sorted(self._lengths):
            if (total := total + self._lengths[block]) > MAX_PRINTED:
                self.first_silent_block = block
                return

    def _peek(self, worker: Worker, lane: int, address: int, most: int) -> bytes:
        region = self._memory.session.memory.region_at(address)
        if region is None or not 0 <= (start := address - region.start) < region.size:
            return b""
        stop = min(region.size, start + most)
        if region.space in ("shared", "local"):
            return worker.own_bytes(self._memory.regions.index(region), lane, start, stop)
        return region.data[start:stop].tobytes()
