"""Turns what generated code has recorded into the interpreter's defects."""

from collections.abc import Iterator, Sequence
from ctypes import c_int64
from dataclasses import replace
from functools import partial
from itertools import product

from workbench.backends.interpreter.instructions.barriers import (
    BARRIERS,
    BarrierWait,
    numbered_deadlock,
)
from workbench.backends.interpreter.instructions.library import read_string
from workbench.backends.interpreter.instructions.tiles import tile_defect
from workbench.backends.interpreter.memory import AccessSite, Region
from workbench.backends.interpreter.session import Session
from workbench.backends.native.binding import LaunchMemory
from workbench.backends.native.graph import Activation, FlowNode
from workbench.backends.native.layout import FaultCount, StrandState, Wait
from workbench.backends.native.warp import Site
from workbench.backends.native.workers import Worker
from workbench.core import defects
from workbench.core.accesses import NULL_RANGE
from workbench.core.defects import Defect
from workbench.core.devices import WARP_SIZE
from workbench.core.errors import SimulatorLimit
from workbench.core.sources import Location
from workbench.core.tallies import Tally
from workbench.ptx.fetches import fetch_of
from workbench.ptx.isa import effects, memory_uses
from workbench.ptx.program import Instruction


def locate(session: Session, activation: Activation, instruction: Instruction) -> Location | None:
    """The innermost line of the call stack that is in the learner's own files."""
    stack = (at for found in (instruction, *activation.call_sites) for at in found.locations)
    return next((at for at in stack if at.path in session.sources), None)


def failures(memory: LaunchMemory) -> list[Tally]:
    """In the order of the code. A warp that lacks lanes is no further bug if others have failed."""
    found = list(_failures(memory))
    others = [tally for tally in found if not isinstance(tally.defect, defects.PartialWarp)]
    return others or found[:1]


def _failures(memory: LaunchMemory) -> Iterator[Tally]:
    session, workers = memory.session, memory.workers
    for site, record in product(workers[0].plan.sites, ("failed", "misaligned", "misused")):
        counts = [getattr(worker.site(site), record) for worker in workers]
        if threads := sum(found.threads for found in counts):
            first = min((found for found in counts if found.threads), key=lambda c: c.thread)
            usual = _usual_region(memory, site) if threads < session.shape.threads else None
            is_misuse = record == "misused"
            defect = _misuse(site, first) if is_misuse else _defect(session, site, first, usual)
            location = locate(session, site.activation, site.instruction)
            yield Tally(defect, location, first.thread, threads)


def _misuse(site: Site, first: FaultCount) -> Defect:
    if effects(site.instruction).sync != "matrix":
        return defects.UnsetBarrier()
    if first.detail:
        raise SimulatorLimit(
            "The lanes of a warp waited for each other in different places before a matrix "
            'operation, which the simulator can follow only under `wb.options(checks="all")`.'
        )
    return defects.PartialWarp(first.value)


def _usual_region(memory: LaunchMemory, site: Site) -> Region | None:
    """A stray address is taken for an overrun of the region that the other threads used there."""
    for worker in memory.workers:
        if (state := worker.site(site)).region and (state.count > 1 or state.scale):
            return memory.regions[worker.entry_index(state.region)]
    return None


def _defect(session: Session, site: Site, first: FaultCount, usual: Region | None) -> Defect:
    match site.check:
        case AccessSite() if tile := next(
            (use.tile for use in memory_uses(site.instruction)), None
        ):
            stride = c_int64(first.detail).value
            defect = tile_defect(session.memory, site.check, tile, first.value, stride)
            last = first.value + (tile.lines - 1) * stride * tile.fragment.bits // 8
            return defect or _bad_access(session, site.check, site.activation, last, None)
        case AccessSite():
            return _bad_access(session, site.check, site.activation, first.value, usual)
        case "assert":
            return defects.FailedAssert(read_string(partial(_peek, session), first.value))
        case "mask":
            lane = first.thread % session.shape.threads_per_block % WARP_SIZE
            return defects.LaneOutsideMask(lane, first.value)
        case "masks":
            return defects.UnequalMasks(first.value)
        case "width":
            return defects.BadShuffleWidth(c_int64(first.value).value)
        case "tile":
            return defects.TileOfEachLane()
        case "barrier":
            return defects.BadBarrierOperands(*divmod(first.value, 1 << 32))
        case "heap":
            assert session.heap is not None
            return session.heap.bad_free(first.value)
        case "texture":
            fetch = fetch_of(site.instruction)
            assert fetch is not None
            return defects.bad_fetch(session.textures, first.value, fetch)
        case "call":
            return defects.WildCall()
        case "trap":
            return defects.Trap()


def _peek(session: Session, address: int, most: int) -> bytes:
    region = session.memory.region_at(address)
    offset = address - region.start if region else -1
    return region.data[offset : offset + most].tobytes() if region and offset >= 0 else b""


def _bad_access(
    session: Session, site: AccessSite, activation: Activation, address: int, usual: Region | None
) -> Defect:
    region = session.memory.meant_region(address) or (usual if address >= NULL_RANGE else None)
    if region is None:
        return defects.WildAccess(site.kind, address)
    calls = zip(activation.callers, activation.call_sites, strict=True)
    stack = [(activation.function, site.instruction), *calls]
    start = session.aliases.named(region.place(0, site.word, site.size), region, stack, site.kind)
    if not site.allows(region.space, region.is_read_only):
        return defects.WrongSpace(site.kind, start)
    if region.is_heap and session.heap and not address % site.size:
        return session.heap.defect(site, address)
    offset = (address - region.start + (1 << 63)) % (1 << 64) - (1 << 63)
    return defects.outside_or_misaligned(site.kind, replace(start, offset=offset))


def short_barrier(session: Session, worker: Worker, nodes: Sequence[FlowNode]) -> Tally:
    state, node = worker.state, nodes[worker.state.short_node]
    location = locate(session, node.activation, node.instructions[0])
    return Tally(defects.BarrierAfterExit(state.short_by), location, state.short_thread)


def deadlock(session: Session, worker: Worker, nodes: Sequence[FlowNode]) -> Tally:
    def place(strand: StrandState) -> Location | None:
        return locate(session, nodes[strand.node].activation, nodes[strand.node].instructions[0])

    stuck = [found for found in worker.strands if found.lanes]
    stuck.sort(key=lambda found: (found.node, worker.thread(found.warp, found.mask)))
    # A warp operation that waits for lanes at a barrier is the culprit, not that barrier.
    culprit = next((found for found in stuck if found.wait == Wait.WARP), stuck[0])
    thread = worker.thread(culprit.warp, culprit.mask)
    if culprit.wait != Wait.WARP:
        waits = [BarrierWait(found.number, found.expected, place(found)) for found in stuck]
        if numbered := numbered_deadlock(waits, worker.state.arrived[culprit.number % BARRIERS]):
            return Tally(numbered, place(culprit), thread, 1)
    others = (place(found) for found in stuck if found.node != culprit.node)
    kind = defects.WarpDeadlock if culprit.wait == Wait.WARP else defects.BarrierDeadlock
    threads = sum(found.mask.bit_count() for found in stuck if found.node == culprit.node)
    return Tally(kind(next(others, None)), place(culprit), thread, threads)
