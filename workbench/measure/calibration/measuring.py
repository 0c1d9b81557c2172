"""Runs the microbenchmarks on the current GPU."""

from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import cache, cached_property, partial
from pathlib import Path
from statistics import median
from typing import Any

import torch

from workbench.analysis.counters import LINE_BYTES, SECTOR_BYTES
from workbench.backends.gpu import timing
from workbench.core.devices import WARP_SIZE
from workbench.core.target import Target
from workbench.frontends.cuda.module import compile
from workbench.runtime.launch_options import Mode
from workbench.runtime.overrides import overriding

_UNROLLED, _CHAINS, _THREADS, _BLOCKS_FOR_AN_SM = 16, 8, 256, 8
_TILE_FLOPS = 2 * 16 * 8 * 16
_LEAST_SECONDS, _MOST_TURNS = 4e-4, 1 << 22
_MOST_BYTES, _HOST_BYTES, _LAUNCHES = 1 << 29, 1 << 26, 16
_GRAPHS, _NODES = 9, 128
_OPERATIONS = ("float", "integer", "double", "special", "conversion", "shuffle")


class _Access(IntEnum):
    LOAD = 0
    STORE = 1
    ATOMIC = 2


def _seconds(work: Callable[[], object]) -> float:
    with overriding(forced=Mode.RAW):
        return timing.time_on_gpu(work).median


def _seconds_for_a_turn(launch: Callable[[int], object], turns: int = 8) -> float:
    while (shorter := _seconds(partial(launch, turns))) < _LEAST_SECONDS and turns < _MOST_TURNS:
        turns *= min(64, 1 + int(_LEAST_SECONDS / shorter * 1.5))
    return (_seconds(partial(launch, 2 * turns)) - shorter) / turns


def _seconds_for_a_replay(launch: Callable[[], object]) -> float:
    graph = torch.cuda.CUDAGraph()
    with overriding(forced=Mode.RAW), torch.cuda.graph(graph):
        for _ in range(_NODES):
            launch()
    return _seconds(graph.replay)


def _power_of_two_within(limit: int) -> int:
    return 1 << limit.bit_length() - 1


class Microbenchmarks:
    """The names that it gives are the fields of `Rates`."""

    def __init__(self, target: Target) -> None:
        self._card = card = target.card
        self._kernels: Any = compile(Path(__file__).with_name("microbenchmarks.cu"))
        self._blocks = _BLOCKS_FOR_AN_SM * card.multiprocessors
        self._threads = self._blocks * _THREADS
        self._sink = torch.empty(self._threads, dtype=torch.float32, device="cuda")
        self._large = _power_of_two_within(min(_MOST_BYTES, timing.free_bytes() // 4))
        self._cached = _power_of_two_within(card.l2_bytes // 4)

    @cached_property
    def _memory(self) -> torch.Tensor:
        return torch.zeros(self._large // 4, dtype=torch.float32, device="cuda")

    def all(self) -> Iterator[tuple[str, float]]:
        self.peak_flops()  # An idle GPU's clock takes a moment to rise.
        clock = 1 / _seconds_for_a_turn(self._kernels.count_cycles[1, 1], 1 << 20)
        yield "clock_hz", clock
        yield from self._launches()
        yield from self._traffic()
        yield from self._copies()
        for name, rate in self._units():
            yield name, rate / clock / self._card.multiprocessors
        for name, seconds in self._latencies():
            yield name, seconds * clock

    def peak_flops(self) -> float:
        return 2 * self._lanes_per_second(f"operate<0, {_CHAINS}>", 0.5)

    def _turn(self, kernel: str, blocks: int, threads: int, *arguments: object) -> float:
        return _seconds_for_a_turn(partial(self._kernels[kernel][blocks, threads], *arguments))

    def _lanes_per_second(self, kernel: str, *arguments: object) -> float:
        turn = self._turn(kernel, self._blocks, _THREADS, self._sink, *arguments)
        return self._threads * _UNROLLED * _CHAINS / turn

    def _launches(self) -> Iterator[tuple[str, float]]:
        idle = self._kernels.do_nothing
        yield "launch_seconds", (one := _seconds(idle[1, 1]))
        several = _seconds(lambda: [idle[1, 1]() for _ in range(_LAUNCHES)])
        yield "next_launch_seconds", (several - one) / (_LAUNCHES - 1)
        # Like graphs can differ in speed, so one is not enough.
        replay = median(_seconds_for_a_replay(idle[1, 1]) for _ in range(_GRAPHS))
        yield "graph_node_seconds", (replay - one) / (_NODES - 1)
        yield "blocks_per_second", 1 / _seconds_for_a_turn(lambda n: idle[n, WARP_SIZE](), 1 << 16)

    def _traffic(self) -> Iterator[tuple[str, float]]:
        halves = self._memory.view(2, -1, 4)
        copy = partial(self._kernels.copy[halves.shape[1] // _THREADS, _THREADS], *halves)
        idle = _seconds(self._kernels.do_nothing[1, 1])
        yield "dram_bytes_per_second", self._large / (_seconds(copy) - idle)
        yield "dram_lines_per_second", self._scattered(_Access.LOAD, "float", 1, self._large)
        for access in (_Access.LOAD, _Access.STORE):
            name = f"l2_{access.name.lower()}"
            whole = self._scattered(access, "float4", WARP_SIZE, self._cached)
            yield f"{name}_bytes_per_second", 16 * whole
            yield f"{name}_lines_per_second", self._scattered(access, "float", 1, self._cached)
        yield "atomics_per_second", self._scattered(_Access.ATOMIC, "float", 1, self._cached)
        for name, item in (("float", "float"), ("integer", "int")):
            rate = self._scattered(_Access.ATOMIC, item, 1, 4)
            yield f"{name}_atomics_per_second_at_one_place", rate
        lanes = self._scattered(_Access.ATOMIC, "float", WARP_SIZE, LINE_BYTES)
        yield "atomics_per_second_in_one_slice", lanes * 4 / SECTOR_BYTES

    def _copies(self) -> Iterator[tuple[str, float]]:
        """Between the host and the card, as the mean of the two directions."""
        on_card = torch.zeros(_HOST_BYTES, dtype=torch.uint8, device="cuda")
        for name, host in (("pinned", on_card.cpu().pin_memory()), ("pageable", on_card.cpu())):
            pairs = ((on_card, host), (host, on_card))
            seconds = sum(_seconds(partial(to.copy_, one, non_blocking=True)) for to, one in pairs)
            yield f"{name}_bytes_per_second", 2 * _HOST_BYTES / seconds

    def _scattered(self, access: _Access, item: str, lanes: int, nbytes: int) -> float:
        """The lanes' accesses in a second."""
        items = self._memory.view(-1, 4) if item == "float4" else self._memory
        items = items.view(torch.int32) if item == "int" else items
        kernel = self._kernels[f"scatter<{item}, {access:d}, {lanes}>"][self._blocks, _THREADS]
        mask = nbytes // items[0].nbytes - 1
        return self._threads / _seconds_for_a_turn(partial(kernel, items, self._sink, mask))

    def _units(self) -> Iterator[tuple[str, float]]:
        """For the whole card and a second."""
        for number, name in enumerate(_OPERATIONS):
            yield f"{name}_lanes", self._lanes_per_second(f"operate<{number}, {_CHAINS}>", 0.5)
        yield "shared_lanes", self._lanes_per_second(f"load_shared<{_CHAINS}>")
        tiles = self._lanes_per_second(f"multiply_tiles<{_CHAINS}>", 0x1C001C00) / WARP_SIZE
        yield "tensor_flops", tiles * _TILE_FLOPS
        for name, kind in (("integer", "int"), ("float", "float")):
            turn = self._turn(f"add_shared<{kind}>", self._blocks, _THREADS, self._sink)
            yield f"shared_{name}_atomics", self._threads / turn

    def _latencies(self) -> Iterator[tuple[str, float]]:
        """In seconds."""

        def chain(kernel: str, *arguments: object) -> float:
            return self._turn(kernel, 1, WARP_SIZE, self._sink, *arguments) / _UNROLLED

        for name in ("float", "double", "special", "shuffle"):
            yield f"{name}_cycles", chain(f"operate<{_OPERATIONS.index(name)}, 1>", 0.5)
        yield "tensor_cycles", chain("multiply_tiles<1>", 0x1C001C00)
        yield "shared_cycles", chain("load_shared<1>")
        yield "barrier_cycles", self._turn("wait_at_barriers", 1, _THREADS) / _UNROLLED
        for name, nbytes in (("l1", 1 << 13), ("l2", 1 << 20), ("dram", self._large)):
            yield f"{name}_cycles", self._chase(nbytes) / _UNROLLED

    def _chase(self, nbytes: int) -> float:
        """Goes round all the lines in a scattered order. A small ring is timed once cached."""
        lines, words = nbytes // LINE_BYTES, LINE_BYTES // 4
        ring = self._memory.view(torch.int32)
        following = (torch.arange(lines, device="cuda") * 5 + 1) % lines
        ring[: lines * words : words] = following * words
        turns = lines // _UNROLLED if nbytes < self._large else 64
        return _seconds_for_a_turn(partial(self._kernels.chase[1, 1], ring, self._sink), turns)


@cache
def peak_flops(target: Target) -> float:
    """In float32: the flat part of a roofline."""
    with torch.cuda.device(target.device.number):
        return Microbenchmarks(target).peak_flops()
