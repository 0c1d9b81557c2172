"""The IR of the scheduler, which takes blocks from the grid and gives their strands turns.

A warp starts as one strand. If some of its lanes must wait while others can go on, the scheduler
copies the strand and divides the lanes between the two.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from workbench.backends.interpreter.instructions.barriers import BARRIERS
from workbench.backends.interpreter.values import POISON_BYTE
from workbench.backends.native.helpers import call_helper
from workbench.backends.native.ir import BOOL, S32, S64, U32, U64, Builder, Fields, IrModule, Term
from workbench.backends.native.layout import Outcome, Request, StrandState, Wait, WorkerState
from workbench.backends.native.machine import EXTERNAL
from workbench.core.devices import WARP_SIZE

SCHEDULER = "schedule"


def add_scheduler(module: IrModule) -> None:
    """It gives a turn to each worker in an array of addresses, and leaves each its `outcome`.

    It is called with the GIL, and lets go of it as a C extension would.
    """

    def turn(address: Term) -> Term:
        return _SchedulerCode(address.builder, Fields(WorkerState, address)).write()

    b = Builder(module, SCHEDULER, [(U64, 1)] * 2, is_exported=True)
    (workers, count), thread = b.arguments, b.call(EXTERNAL + "PyEval_SaveThread", [], U64)
    with b.skippable() as stopped, b.counting(lambda: count) as index:
        state = Fields(WorkerState, b.load(workers + index * 8, U64))
        state["python_thread"] = thread
        state["outcome"] = b.outlined("turn", turn, state.address)
        b.jump_if(state["is_stopping"].ne(0), stopped)
    b.call(EXTERNAL + "PyEval_RestoreThread", [thread])
    b.leave()


class _SchedulerCode:
    def __init__(self, builder: Builder, state: Fields) -> None:
        self._b, self._state = builder, state
        self._outcome = builder.mutable(builder.number(0, U32))
        self._exit = builder.label()

    def write(self) -> Term:
        b, state = self._b, self._state
        state["idle_rounds"] = 0
        with b.loop():
            with b.when(state["strand_count"].eq(0)):
                self._take_block()
                self._start_block()
            with b.when(state["fuel"].view(S64) < 0, rarely=True):
                stops = call_helper(
                    "call_python", state, b.number(Request.REFUEL), b.number(0, U32)
                )
                self._leave_if(stops.ne(0), Outcome.STOPPED)
            self._round()
        b.place(self._exit)
        return self._outcome.get()

    def _leave_if(self, condition: Term, outcome: Outcome) -> None:
        self._outcome.set(outcome)
        self._b.jump_if(condition, self._exit)

    def _strand(self, index: Term) -> Fields:
        state = self._state
        return Fields(StrandState, state["strands"] + index.to(U64) * state["strand_bytes"])

    @contextmanager
    def _each_strand(self) -> Iterator[Fields]:
        with self._b.counting(lambda: self._state["strand_count"]) as index:
            yield self._strand(index)

    @contextmanager
    def _each_waiting(self, wait: Wait) -> Iterator[Fields]:
        with self._each_strand() as strand, self._b.when(strand["wait"].eq(wait)):
            yield strand

    def _alive(self, warp: Term) -> Term:
        return self._state.at("alive") + warp.to(U64) * 4

    def _take_block(self) -> None:
        b, state = self._b, self._state
        state["block"] = state["block"] + 1
        with b.when(state["block"] >= state["chunk_end"]):
            state["block"] = b.fetch_and_add(state["next_block"], state["chunk"])
            state["chunk_end"] = state["block"] + state["chunk"]
        self._leave_if(state["block"] >= state["blocks"], Outcome.FINISHED)

    def _start_block(self) -> None:
        b, state = self._b, self._state
        rest = state["block"]
        for axis in range(3):
            extent = b.load(state.at("nctaid") + 4 * axis, U32).to(U64)
            b.store(state.at("ctaid") + 4 * axis, (rest % extent).to(U32))
            rest = rest / extent
        for start, size in (("shared", "shared_bytes"), ("locals", "poisoned_local_bytes")):
            with b.when(state[size].ne(0)):
                b.call(EXTERNAL + "memset", [state[start], b.number(POISON_BYTE, U32), state[size]])
        state["strand_count"], state["votes"] = state["warps"], 0
        b.store(state.at("arrived"), b.constant([0] * BARRIERS, U32))
        state["idle_rounds"] = 0
        with b.counting(lambda: state["warps"]) as warp:
            absent = (warp.to(U32) + 1) * WARP_SIZE - state["threads"]
            lanes = b.number(-1, U32) >> absent.view(S32).max(0)
            strand = self._strand(warp)
            strand["node"], strand["wait"], strand["warp"] = 0, Wait.READY, warp
            strand["lanes"] = strand["mask"] = lanes
            b.store(self._alive(warp), lanes)

    def _round(self) -> None:
        """Runs every strand that can run, and then decides which may run next."""
        b, state, zero = self._b, self._state, self._b.number(0, U32)
        is_released, state["is_released"] = state["is_released"].ne(0), 0
        waits, arrived, some_key, all_keys = map(b.mutable, (zero, zero, zero, ~zero))
        with self._each_strand() as strand:
            wait = strand["wait"]
            with b.when(wait.eq(Wait.READY) | wait.eq(Wait.BARRIER) & is_released):
                self._run(strand)
            waits.set(waits.get() | zero.like(1) << strand["wait"])
            with b.when(strand["wait"].eq(Wait.BARRIER)):
                arrived.set(arrived.get() + strand["mask"].intrinsic("ctpop"))
                key = strand["key"] * BARRIERS + strand["number"]
                some_key.set(some_key.get() | key)
                all_keys.set(all_keys.get() & key)

        def any_is(wait: Wait) -> Term:
            return (waits.get() & 1 << wait).ne(0)

        with b.skippable() as decided:
            with b.when(any_is(Wait.WARP), rarely=True):
                b.jump_if(self._release_warps(), decided)
            with b.when(any_is(Wait.SYNCING) | any_is(Wait.ARRIVING), rarely=True):
                b.jump_if(self._count_warps_in(), decided)
            with b.when(any_is(Wait.READY), rarely=True):
                state["idle_rounds"] = state["idle_rounds"] + 1
                self._leave_if(state["idle_rounds"] > state["patience"], Outcome.WAITING)
                b.jump(decided)
            self._leave_if(waits.get() >= 1 << Wait.WARP, Outcome.DEADLOCKED)
            with b.when(any_is(Wait.BARRIER)):
                self._leave_if(some_key.get().ne(all_keys.get()), Outcome.DEADLOCKED)
                self._release_barrier(arrived.get())
                b.jump(decided)
            state["strand_count"], state["blocks_done"] = 0, state["blocks_done"] + 1
            with b.when(state["block"].eq(0), rarely=True):
                state["first_block"] = state["fuel_given"] - state["fuel"] - state["surcharges"]

    def _run(self, strand: Fields) -> None:
        b, state = self._b, self._state
        state["warpid"], state["strand_lanes"] = strand["warp"], strand["lanes"]
        state["warp_locals"] = state["locals"] + strand["warp"].to(U64) * state["local_bytes"]
        b.call_address(state["code"], [state.address, strand.address])
        self._leave_if(state["is_stopping"].ne(0), Outcome.STOPPED)
        lanes, mask = strand["lanes"], strand["mask"]
        with b.when(lanes.eq(0)):
            state["idle_rounds"] = 0
        # Every strand keeps a lane, so a block never has more strands than threads.
        with b.when(lanes.ne(mask) & mask.ne(0) & strand["stays_whole"].eq(0), rarely=True):
            copy = self._strand(state["strand_count"])
            state["strand_count"] = state["strand_count"] + 1
            b.call(EXTERNAL + "memcpy", [copy.address, strand.address, state["strand_bytes"]])
            copy["wait"], copy["lanes"], copy["mask"] = Wait.READY, lanes & ~mask, 0
            strand["lanes"] = mask

    def _release_barrier(self, arrived: Term) -> None:
        b, state = self._b, self._state
        state["barrier_threads"], state["barrier_votes"] = arrived, state["votes"]
        state["is_released"], state["votes"] = 1, 0
        with b.when(arrived.ne(state["threads"]) & state["short_by"].eq(0), rarely=True):
            state["short_by"], state["short_thread"] = state["threads"] - arrived, -1
            with self._each_waiting(Wait.BARRIER) as strand:
                within = strand["warp"] * WARP_SIZE + strand["mask"].trailing_zeros()
                thread = state["block"] * state["threads"].to(U64) + within.to(U64)
                state["short_thread"] = state["short_thread"].min(thread)
                state["short_node"] = strand["node"]

    def _count_warps_in(self) -> Term:
        """At a barrier for part of the block, once all of a warp has come. Whether any was."""
        b, counted = self._b, self._b.mutable(self._b.number(0, BOOL))

        def is_coming(strand: Fields) -> Term:
            return strand["wait"].eq(Wait.SYNCING) | strand["wait"].eq(Wait.ARRIVING)

        def is_mate(strand: Fields, other: Fields) -> Term:
            is_alike = other["warp"].eq(strand["warp"]) & other["key"].eq(strand["key"])
            return is_coming(other) & is_alike

        with self._each_strand() as strand, b.when(is_coming(strand)):
            absent = b.mutable(b.load(self._alive(strand["warp"]), U32))
            with self._each_strand() as other, b.when(is_mate(strand, other)):
                absent.set(absent.get() & ~other["mask"])
            with b.when(absent.get().eq(0)):
                with self._each_strand() as other, b.when(is_mate(strand, other)):
                    waits = other["wait"].eq(Wait.SYNCING)
                    other["wait"] = waits.select(b.number(Wait.HELD, U32), Wait.READY)
                self._count_in(strand["number"], strand["expected"])
                counted.set(1)
        return counted.get()

    def _count_in(self, number: Term, expected: Term) -> None:
        b, place = self._b, self._state.at("arrived") + (number % BARRIERS).to(U64) * 4
        b.store(place, arrived := b.load(place, U32) + WARP_SIZE)
        with b.when(arrived >= expected):
            b.store(place, arrived.like(0))
            with self._each_waiting(Wait.HELD) as strand, b.when(strand["number"].eq(number)):
                strand["wait"] = Wait.READY

    def _release_warps(self) -> Term:
        """Lets strands into a warp operation if all its members have come to one of that form."""
        b = self._b
        with self._each_waiting(Wait.WARP) as strand:
            present, size = b.mutable(strand["mask"]), strand["offer_bytes"].to(U64)
            with self._each_waiting(Wait.WARP) as other:
                is_alike = other["warp"].eq(strand["warp"]) & other["key"].eq(strand["key"])
                is_guest = is_alike & other.address.ne(strand.address)
                with b.when(is_guest), b.each_lane(other["mask"]) as lane:
                    present.set(present.get() | other["mask"])
                    places = [found.at("offers") + lane * size for found in (strand, other)]
                    b.call(EXTERNAL + "memcpy", [*places, size])
            absent = strand["members"] & b.load(self._alive(strand["warp"]), U32) & ~present.get()
            strand["present"] = absent.eq(0).select(present.get(), 0)
        released = b.mutable(b.number(0, U32))
        with self._each_waiting(Wait.WARP) as strand, b.when(strand["present"].ne(0)):
            strand["wait"] = Wait.READY
            released.set(1)
        return released.get().ne(0)
