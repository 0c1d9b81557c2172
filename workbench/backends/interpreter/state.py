"""The state of the threads being simulated: batches, call frames and groups."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from workbench.backends.interpreter.memory import AccessSite, Region
from workbench.backends.interpreter.session import Session
from workbench.backends.interpreter.values import (
    Lanes,
    Value,
    choose,
    pick,
    poison,
    repeated_byte,
    spread,
)
from workbench.core.accesses import Place
from workbench.core.defects import Defect
from workbench.core.devices import WARP_SIZE, LaunchShape, unflatten
from workbench.core.findings import Index3
from workbench.core.sources import Location
from workbench.core.tallies import Tally, bug_key
from workbench.ptx.program import Function, Instruction
from workbench.toolkit.nvrtc import MAIN_PATH

_AXES = "xyz"
FULL_MASK = np.uint32(0xFFFFFFFF)
SPECIAL_REGISTERS = frozenset(
    {f"%{name}.{axis}" for name in ("tid", "ntid", "ctaid", "nctaid") for axis in _AXES}
    | {f"%lanemask_{relation}" for relation in ("eq", "lt", "le", "gt", "ge")}
    | {"%laneid", "%warpid", "%nwarpid", "%smid", "%nsmid", "%dynamic_smem_size", "WARP_SZ"}
    | {"%envreg1", "%envreg2"}
)


@dataclass
class NumberedBarriers:
    """By a barrier's key, the warps that have come to it. Some are `held` until it opens."""

    arrived: dict[int, list[int]] = field(default_factory=dict)
    held: set[int] = field(default_factory=set)
    released: set[int] = field(default_factory=set)


class Batch:
    """Blocks that run together. Lane `k` is the `k`th of their threads.

    Their `numbers` in the launch are consecutive, except in a sample.
    """

    def __init__(
        self,
        session: Session,
        observers: Sequence["InstructionObserver"],
        numbers: Sequence[int],
        blocks_before: int,
    ) -> None:
        self.session = session
        self.observers = observers
        self.access_observers = [found for found in observers if found.wants_accesses]
        self.shape: LaunchShape = session.shape
        self.numbers, self.first_block, blocks = numbers, numbers[0], len(numbers)
        self.first_thread = self.first_block * self.shape.threads_per_block
        # The threads that ran before it: fewer than `first_thread` where blocks are left out.
        self.threads_before = blocks_before * self.shape.threads_per_block
        self.blocks = blocks
        self.size = blocks * self.shape.threads_per_block
        self.warp_count = blocks * self.shape.warps_per_block
        self.all_lanes: Lanes = np.arange(self.size)
        self.alive = np.ones(self.size, bool)
        self.alive_count = self.size
        # How often a barrier for part of a block has let threads go.
        self.openings = 0
        self._specials: dict[str, Value] = {}

    def thread(self, lane: int) -> int:
        """A lane's number in the whole launch."""
        block, thread = divmod(lane, self.shape.threads_per_block)
        return self.numbers[block] * self.shape.threads_per_block + thread

    @cached_property
    def numbered_barriers(self) -> NumberedBarriers:
        return NumberedBarriers()

    @cached_property
    def block_of(self) -> Value:
        return np.repeat(np.arange(self.blocks), self.shape.threads_per_block)

    @cached_property
    def warp_of(self) -> Value:
        return self.block_of * self.shape.warps_per_block + self.special("%warpid")

    def special(self, name: str) -> Value:
        if name not in self._specials:
            values = np.asarray(self._compute_special(name), np.uint32)
            if values.size == 1 or (values[0] == values[1] and (values == values[0]).all()):
                self._specials[name] = values.flat[0]
            elif values.ndim == 1:
                self._specials[name] = values[None].repeat(self.blocks, axis=0).ravel()
            else:
                self._specials[name] = values.repeat(self.shape.threads_per_block)
        return self._specials[name]

    def _compute_special(self, name: str) -> Value:
        """Gives a constant, a row with a value for each thread, or a column for the blocks."""
        shape, card = self.shape, self.session.card
        register, _, axis = name.partition(".")
        if register in ("%ntid", "%nctaid"):
            return (shape.block if register == "%ntid" else shape.grid)[_AXES.index(axis)]
        if register in ("%ctaid", "%smid"):
            blocks = np.array(self.numbers)[:, None]
            if register == "%smid":
                return blocks % card.multiprocessors
            return _coordinate(blocks, shape.grid, axis)
        threads = np.arange(shape.threads_per_block, dtype=np.uint32)
        if register == "%tid":
            return _coordinate(threads, shape.block, axis)
        own_bit = np.uint32(1) << threads % WARP_SIZE
        below = own_bit - np.uint32(1)
        return {
            "%laneid": threads % WARP_SIZE,
            "%warpid": threads // WARP_SIZE,
            "%lanemask_eq": own_bit,
            "%lanemask_lt": below,
            "%lanemask_le": below | own_bit,
            "%lanemask_gt": ~(below | own_bit),
            "%lanemask_ge": ~below,
            "%nwarpid": card.threads_per_sm // WARP_SIZE,
            "%nsmid": card.multiprocessors,
            "%dynamic_smem_size": shape.shared_bytes,
            "WARP_SZ": WARP_SIZE,
            "%envreg1": self.session.grid_workspace >> 32,
            "%envreg2": self.session.grid_workspace & int(FULL_MASK),
        }[name]

    def warp_masks(self, lanes: Lanes) -> Value:
        """For each warp of the batch, which of its lanes are among `lanes`."""
        bits = spread(pick(self.special("%lanemask_eq"), lanes), len(lanes))
        return np.bincount(self.warp_of[lanes], bits, self.warp_count).astype(np.uint32)


def _coordinate(numbers: Value, extent: Index3, axis: str) -> Value:
    if extent[1:] == (1, 1):
        return numbers if axis == "x" else 0
    return unflatten(numbers, extent)[_AXES.index(axis)]


class Frame(dict[str, Value]):
    """The registers of one function at one place in the call tree, as wide as the batch.

    Variables' addresses are held here too, under their names. `order` sorts this frame's basic
    blocks directly after the call that leads to them. `call_sites` has the innermost call first,
    and `callers` the function that each is in.
    """

    def __init__(
        self,
        batch: Batch,
        function: Function,
        call_sites: tuple[Instruction, ...] = (),
        order: tuple[int, ...] = (),
        callers: tuple[Function, ...] = (),
    ) -> None:
        self.batch = batch
        self.function = function
        self.call_sites = call_sites
        self.order = order
        self.callers = callers
        self._lines: dict[Instruction, int | None] = {}

    def __missing__(self, name: str) -> Value:
        if name in self.function.registers:
            return poison(self.function.registers[name])
        if name in SPECIAL_REGISTERS:
            return self.batch.special(name)
        return np.uint64(self.batch.session.addresses[name])

    def call_stack(self, instruction: Instruction) -> list[tuple[Function, Instruction]]:
        return [(self.function, instruction), *zip(self.callers, self.call_sites, strict=True)]

    def _locations(self, instruction: Instruction) -> Iterator[Location]:
        return (at for found in (instruction, *self.call_sites) for at in found.locations)

    def own_locations(self, instruction: Instruction) -> Iterator[Location]:
        """The lines of the call stack that are in the learner's own files, innermost first."""
        sources = self.batch.session.sources
        return (at for at in self._locations(instruction) if at.path in sources)

    def locate(self, instruction: Instruction) -> Location | None:
        return next(self.own_locations(instruction), None)

    def main_line(self, instruction: Instruction) -> int | None:
        """The innermost line of the call stack that is in the cell or file being compiled."""
        if instruction not in self._lines:
            lines = (at.line for at in self._locations(instruction) if at.path == MAIN_PATH)
            self._lines[instruction] = next(lines, None)
        return self._lines[instruction]


@dataclass(frozen=True)
class Guests:
    """Lanes that take part in a group's warp operation from another branch, and their operands."""

    lanes: Lanes
    values: Value
    location: Location | None


class Group(dict[str, Value]):
    """Lanes that are at the same instruction, with their registers packed side by side.

    An instruction thus never needs a mask. Registers are fetched from the frame when first read,
    and those still needed go back when the group splits or waits.
    """

    def __init__(self, frame: Frame, lanes: Lanes) -> None:
        self.frame = frame
        self.batch = frame.batch
        self.lanes = lanes
        self.count = len(lanes)
        self.written: set[str] = set()
        self.guests: Guests | None = None
        first, last = int(lanes[0]), int(lanes[-1])
        # One lane gets scalars and a run of lanes gets views: both far cheaper than a gather.
        self.selector: Value = lanes
        if self.count == 1:
            self.selector = first
        elif last - first + 1 == self.count:
            self.selector = slice(first, last + 1)

    def __missing__(self, name: str) -> Value:
        value = self[name] = pick(self.frame[name], self.selector)
        return value

    @property
    def is_everyone(self) -> bool:
        return self.count == self.batch.alive_count

    @cached_property
    def blocks(self) -> Value:
        """Each lane's block within the batch."""
        return self.batch.block_of[self.selector] if self.batch.blocks > 1 else np.intp(0)

    @cached_property
    def warps(self) -> Value:
        """Each lane's warp within the batch."""
        return self.batch.warp_of[self.lanes]

    @cached_property
    def distinct_warps(self) -> Value:
        return self.warps[np.concatenate(([True], self.warps[1:] != self.warps[:-1]))]

    @cached_property
    def active_mask(self) -> Value:
        """For each lane, which lanes of its warp are in this group."""
        if self.count == len(self.distinct_warps) * WARP_SIZE:
            return FULL_MASK
        return self.batch.warp_masks(self.lanes)[self.warps]

    def save(self, needed: frozenset[str]) -> None:
        frame = self.frame
        for name in self.written & needed:
            value, old = self[name], frame.get(name)
            others_need_it = old is not None and not self.is_everyone
            if self.count == self.batch.size or not (value.ndim or others_need_it):
                frame[name] = value
                continue
            if old is None or not others_need_it:
                merged = np.full(self.batch.size, poison(8 * value.itemsize).view(value.dtype))
            elif old.ndim:
                merged = old.view(value.dtype).copy()
            elif not value.ndim and old.tobytes() == value.tobytes():
                continue
            else:
                merged = np.full(self.batch.size, old.view(value.dtype))
            # A warp operation gives even a lone lane an array.
            merged[self.selector if self.count > 1 else self.lanes] = value
            frame[name] = merged
        self.written = set()

    def keeping(self, mask: Value) -> "Group":
        kept = Group(self.frame, self.lanes[mask])
        selection = int(np.argmax(mask)) if kept.count == 1 else mask
        kept.update({name: pick(value, selection) for name, value in self.items()})
        kept.written = self.written
        return kept

    def part(self, positions: Value) -> "Group":
        """Some of its lanes, in order and perhaps repeated, to make an access of their own."""
        part = Group(self.frame, self.lanes[positions])
        part.selector = part.lanes if part.count > 1 else part.selector
        return part

    def report(self, defect: Defect, instruction: Instruction, mask: Value = np.True_) -> None:
        """Records a defect of the lanes in `mask`. Its facts are those of the first of them."""
        session, lanes = self.batch.session, self.lanes[np.broadcast_to(mask, self.count)]
        # A thread that is not stopped may be reported again, so it is not counted.
        stops = defect.severity == "error" and defect.kind != "timeout"
        session.has_stopped_threads |= stops
        first = self.batch.thread(int(lanes[0]))
        location = self.frame.locate(instruction)
        session.tallies.add(Tally(defect, location, first, len(np.unique(lanes)) if stops else 0))

    def place(self, site: AccessSite, region: Region, offset: int, size: int) -> Place:
        """Named by the argument that the access goes through."""
        at, stack = region.place(offset, site.word, size), self.frame.call_stack(site.instruction)
        return self.batch.session.aliases.named(at, region, stack, site.kind)

    def read_undefined(
        self, defect: Defect, instruction: Instruction, mask: Value, value: Value
    ) -> Value:
        """Records that `value` is undefined in the lanes of `mask`, and returns the one to use."""
        session, location = self.batch.session, self.frame.locate(instruction)
        if session.substitute and bug_key(defect, location) in session.substitute.reads:
            return choose(mask, repeated_byte(session.substitute.byte, value.dtype), value)
        if not session.has_stopped_threads:
            first = self.batch.thread(int(self.lanes[np.argmax(mask)]))
            session.undefined_reads.add(Tally(defect, location, first))
        return value


@dataclass(slots=True)
class Access:
    """Lanes of a group touch memory at `offsets` from the start of one region.

    `selection` says which of the group's lanes; None means all. `stored` has a store's words for
    the whole group. Those and `offsets` may be uniform. An access that is in bounds touches
    `words[index]`, which allows for each block or thread having its own copy of the region.
    """

    site: AccessSite
    group: Group
    selection: Value
    region: Region
    offsets: Value
    stored: Sequence[Value] = ()
    words: Value = None
    index: Value = None

    @property
    def positions(self) -> Value:
        """Indexes an array that has a value for each lane of the group."""
        return slice(None) if self.selection is None else self.selection

    @property
    def lanes(self) -> Value:
        return pick(self.group.lanes, self.selection)


class InstructionObserver:
    """The events that instructions raise. `Observer` adds those of the scheduler."""

    # Reporting accesses is much of what a one-thread loop costs, so it is done only on request.
    wants_accesses = False

    def on_attempt(self, group: Group, instruction: Instruction) -> None:
        """In a stepped image, lanes come to an instruction that may stop them or make them wait."""

    def on_executed(self, group: Group, instruction: Instruction) -> None:
        """In a stepped image, lanes have run an instruction, or are about to take its jump."""

    def on_access(self, access: Access) -> None:
        """An access is in bounds and about to happen."""

    def on_failed_swap(self, access: Access) -> None:
        """These lanes of the latest access, a compare-and-swap, found another value."""

    def on_bad_access(self, access: Access) -> None:
        """An access is outside its region or misaligned, and its lanes will be stopped."""

    def on_barrier(self, group: Group, instruction: Instruction) -> None:
        """Whole thread blocks pass a barrier."""

    def on_warp_sync(self, group: Group, members: Value) -> None:
        """Lanes pass a __syncwarp, each with the lanes in its mask."""

    def on_warp_exchange(self, group: Group, members: Value) -> None:
        """Lanes shuffle, vote or match, each with the lanes in its mask."""

    def on_shuffle(self, group: Group, sources: Value) -> None:
        """Each lane takes the value of this lane of its warp."""

    def on_tile_move(self, group: Group) -> None:
        """Whole warps are about to load or store a matrix, or have just done so."""

    def on_matrix_operation(self, group: Group, instruction: Instruction) -> None:
        """Whole warps have loaded, stored, transposed or multiplied matrices."""

    def on_arrival(self, group: Group, keys: Value) -> None:
        """Each lane arrives at a numbered barrier or an mbarrier, which has a key in the batch."""

    def on_opening(self, keys: Value) -> None:
        """All have arrived at these barriers."""

    def on_resumption(self, group: Group, keys: Value, instruction: Instruction) -> None:
        """Each lane has seen its barrier open."""

    def on_copy(self, source: Access | None, destination: Access) -> None:
        """The latest two accesses are an asynchronous copy, which may only write zeros."""

    def on_commit(self, group: Group, instruction: Instruction) -> None:
        """Each lane makes a group of the asynchronous copies that it has started."""

    def on_copy_wait(self, group: Group, instruction: Instruction, allowed: int) -> None:
        """Each lane waits for all but the latest `allowed` of its groups of copies."""

    def on_copies_tied(
        self, group: Group, instruction: Instruction, keys: Value, only_latest: bool
    ) -> None:
        """Each lane's mbarrier is not to open until the lane's copies have landed."""

    def on_landing(self, destination: Access, lanes: Lanes) -> None:
        """The latest wait has covered these lanes' part of a copy."""

    def on_fence(self, group: Group, scope: str) -> None:
        """Lanes pass a fence. `scope` is "cta" for one that reaches only their block."""
