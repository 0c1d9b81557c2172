"""Turns what generated code has recorded into the interpreter's defects."""

from collections.abc import Iterator, Sequence
from functools import partial

from workbench.backends.interpreter.instructions.library import read_string
from workbench.backends.interpreter.memory import AccessSite, Region
from workbench.backends.interpreter.session import Session
from workbench.backends.native.binding import LaunchMemory
from workbench.backends.native.graph import Activation, FlowNode
from workbench.backends.native.layout import FaultCount, Wait
from workbench.backends.native.warp import Site
from workbench.backends.native.workers import Worker
from workbench.core import defects
from workbench.core.accesses import NULL_RANGE
from workbench.core.defects import Defect
from workbench.core.devices import WARP_SIZE
from workbench.core.sources import Location
from workbench.core.tallies import Tally
from workbench.ptx.program import Instruction


def locate(session: Session, activation: Activation, instruction: Instruction) -> Location | None:
    """The innermost line of the call stack that is in the learner's own files."""
    stack = (at for found in (instruction, *activation.call_sites) for at in found.locations)
    return next((at for at in stack if at.path in session.sources), None)


def failures(memory: LaunchMemory) -> Iterator[Tally]:
    """In the order of the code."""
    session, workers = memory.session, memory.workers
    for site in workers[0].plan.sites:
        states = [worker.site(site) for worker in workers]
        for counts in ([found.failed for found in states], [found.misaligned for found in states]):
            if threads := sum(found.threads for found in counts):
                first = min((found for found in counts if found.threads), key=lambda c: c.thread)
                usual = _usual_region(memory, site) if threads < session.shape.threads else None
                location = locate(session, site.activation, site.instruction)
                yield Tally(_defect(session, site, first, usual), location, first.thread, threads)


def _usual_region(memory: LaunchMemory, site: Site) -> Region | None:
    """A stray address is taken for an overrun of the region that the other threads used there."""
    for worker in memory.workers:
        if (state := worker.site(site)).region and (state.count > 1 or state.scale):
            return memory.regions[worker.entry_index(state.region)]
    return None


def _defect(session: Session, site: Site, first: FaultCount, usual: Region | None) -> Defect:
    match site.check:
        case AccessSite():
            return _bad_access(session, site.check, first.value, usual)
        case "assert":
            return defects.FailedAssert(read_string(partial(_peek, session), first.value))
        case "mask":
            lane = first.thread % session.shape.threads_per_block % WARP_SIZE
            return defects.LaneOutsideMask(lane, first.value)
        case "call":
            return defects.WildCall()
        case "trap":
            return defects.Trap()


def _peek(session: Session, address: int, most: int) -> bytes:
    region = session.memory.region_at(address)
    offset = address - region.start if region else -1
    return region.data[offset : offset + most].tobytes() if region and offset >= 0 else b""


def _bad_access(session: Session, site: AccessSite, address: int, usual: Region | None) -> Defect:
    region = session.memory.region_at(address) or (usual if address >= NULL_RANGE else None)
    if region is None:
        return defects.WildAccess(site.kind, address)
    if not site.allows(region.space, region.is_read_only):
        return defects.WrongSpace(site.kind, region.place(0, site.word, site.size))
    offset = (address - region.start + (1 << 63)) % (1 << 64) - (1 << 63)
    return defects.outside_or_misaligned(site.kind, region.place(offset, site.word, site.size))


def short_barrier(session: Session, worker: Worker, nodes: Sequence[FlowNode]) -> Tally:
    state, node = worker.state, nodes[worker.state.short_node]
    location = locate(session, node.activation, node.instructions[0])
    return Tally(defects.BarrierAfterExit(state.short_by), location, state.short_thread)


def deadlock(session: Session, worker: Worker, nodes: Sequence[FlowNode]) -> Tally:
    stuck = sorted((found for found in worker.strands if found.lanes), key=lambda s: s.node)
    # A warp operation that waits for lanes at a barrier is the culprit, not that barrier.
    culprit = next((found for found in stuck if found.wait == Wait.WARP), stuck[0])
    here = [found for found in stuck if found.node == culprit.node]
    elsewhere = [nodes[found.node] for found in stuck if found.node != culprit.node]
    location, *others = (
        locate(session, node.activation, node.instructions[0])
        for node in (nodes[culprit.node], *elsewhere[:1])
    )
    kind = defects.WarpDeadlock if culprit.wait == Wait.WARP else defects.BarrierDeadlock
    thread = min(worker.thread(found.warp, found.mask) for found in here)
    threads = sum(found.mask.bit_count() for found in here)
    return Tally(kind(next(iter(others), None)), location, thread, threads)
