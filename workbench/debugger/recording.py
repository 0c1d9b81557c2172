"""Every instruction that some blocks of a launch ran, with the memory that each touched."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from workbench.backends.interpreter.flow import Routine
from workbench.backends.interpreter.memory import Region
from workbench.backends.interpreter.observers import Observer
from workbench.backends.interpreter.session import Abandoned, Session
from workbench.backends.interpreter.state import Access, Batch, Frame, Group
from workbench.backends.interpreter.unoptimised import own_array_name
from workbench.backends.interpreter.values import Lanes, Value, spread
from workbench.core.accesses import AccessKind
from workbench.core.datatypes import Array, element_and_shape
from workbench.core.devices import WARP_SIZE
from workbench.core.sources import Location
from workbench.debugger.arrays import Bank, LastingMemory, NamedArray, shared_array
from workbench.debugger.launches import KeptLaunch, Replay
from workbench.ptx.dataflow import looped_positions
from workbench.ptx.program import Function, Instruction, Name
from workbench.ptx.scopes import DebugVariable
from workbench.ptx.thread_indices import ThreadIndex

MOST_EVENTS = 300_000
MOST_BYTES = 256 << 20
# A launch of more threads than this would soon fill a log.
MOST_IN_WHOLE = 1 << 17
_EVENT_BYTES, _TRANSFER_BYTES = 100, 400


@dataclass(eq=False)
class Cohort:
    """Blocks of one launch that ran together. Lane `k` is the `k`th of their threads."""

    launch: KeptLaunch
    blocks: Sequence[int]
    # The bank of each shared array and stack frame, and the names of those that have been used.
    banks: dict[Region, Bank] = field(default_factory=dict)
    arrays: dict[Bank, NamedArray] = field(default_factory=dict)

    @cached_property
    def width(self) -> int:
        return self.launch.shape.threads_per_block

    @property
    def size(self) -> int:
        return len(self.blocks) * self.width

    def threads(self, lanes: Value) -> Value:
        """Each lane's number in the whole launch."""
        return np.asarray(self.blocks)[lanes // self.width] * self.width + lanes % self.width

    def warps(self, lanes: Lanes) -> Value:
        """The first lane of each one's warp."""
        return lanes - lanes % self.width % WARP_SIZE

    def bank(self, region: Region) -> Bank:
        if region not in self.banks:
            copies = {"shared": len(self.blocks), "local": self.size}.get(region.space, 1)
            self.banks[region] = Bank(copies * region.stride, region.space, region.stride)
        return self.banks[region]


@dataclass(eq=False)
class CallFrame:
    """One function at one place in the call tree. `homes` has the banks of its local variables.

    `site` is the learner's innermost line among the calls that lead to it.
    """

    cohort: Cohort
    function: Function
    site: Location | None
    homes: dict[str, Bank]

    def locate(self, instruction: Instruction) -> Location | None:
        sources = self.cohort.launch.code.sources
        return next((at for at in instruction.locations if at.path in sources), self.site)

    def home_of(self, variable: DebugVariable) -> tuple[Bank | None, int]:
        """The bank that holds a variable, and its offset in a thread's copy of that."""
        if own := self.homes.get(own_array_name(variable.name, variable.offset)):
            return own, 0
        return self.homes.get(variable.home), variable.offset


@dataclass(slots=True, eq=False)
class Transfer:
    """Each lane touches `size` bytes of a bank from its place, in words of `word` bytes.

    In a detailed recording, `data` has a row for each lane, of what those bytes then held.
    """

    kind: AccessKind
    bank: Bank
    array: NamedArray | None
    lanes: Lanes
    places: Value
    size: int
    word: int
    data: Value = None

    @property
    def bytes(self) -> Value:
        return self.places[:, None] + np.arange(self.size)


@dataclass(slots=True, eq=False)
class Executed:
    """Lanes run an instruction together, or with `is_attempt` only come to it.

    `choice` is each lane's condition in a `selp`, or its source lane in a shuffle. In a detailed
    recording, `values` has the results that are variables' registers.
    """

    frame: CallFrame
    instruction: Instruction
    lanes: Lanes
    transfers: Sequence[Transfer] = ()
    choice: Value = None
    values: dict[str, Value] | None = None
    is_attempt: bool = False

    @property
    def location(self) -> Location | None:
        return self.frame.locate(self.instruction)

    @property
    def is_in_a_loop(self) -> bool:
        """In one of its own function's."""
        position = self.frame.cohort.launch.build.positions[self.instruction]
        return position in looped_positions(self.frame.function)


@dataclass
class Log:
    """With `is_cut`, the events stop short of the launch's end.

    With `has_gaps`, lanes shuffled with others in another branch, which events cannot express.
    `regions` are what the addresses of this run pointed to, with their elements' sizes if known.
    A log of a whole launch has the values of its `thread_indices`, with -1 where unset.
    """

    launch: KeptLaunch
    events: list[Executed] = field(default_factory=list)
    regions: dict[Region, int] = field(default_factory=dict)
    thread_indices: dict[ThreadIndex, Value] = field(default_factory=dict)
    nbytes: int = 0
    is_cut: bool = False
    has_gaps: bool = False


class Logger(Observer):
    """Records which lanes ran what, and where they read and wrote, but no values."""

    wants_accesses = True

    def __init__(self, launch: KeptLaunch, memory: LastingMemory, room: int = MOST_BYTES) -> None:
        self.log = Log(launch)
        self._launch, self._memory, self._room = launch, memory, room
        self._replay = Replay(launch)
        self._lasting: dict[Region, NamedArray] = {}
        self._transfers: list[tuple[Region, Transfer]] = []
        self._choice: Value = None
        self._lanes: Value = None
        self._indices: dict[Instruction, ThreadIndex] = {}

    def record(self, blocks: Sequence[int], timeout: float = math.inf) -> Log:
        """The log's limits end an endless loop, unless it is in blocks that are not recorded."""
        if len(blocks) == self._launch.shape.blocks and self._launch.shape.threads <= MOST_IN_WHOLE:
            self._indices = self._launch.build.thread_indices
        self._replay.run(self._launch.build.image, self, blocks, timeout)
        return self.log

    def on_launch(self, session: Session, routines: Sequence[Routine]) -> None:
        self._session, arrays = session, self._memory.arrays[self._launch]
        by_place = {(array.address, array.nbytes): array for array in reversed(arrays)}
        for region in session.memory.regions.values():
            if (address := self._replay.address_of(region)) is not None:
                alike = (array for array in arrays if array.address == address)
                self._lasting[region] = by_place.get((address, region.size)) or next(alike)

    def on_batch(self, batch: Batch) -> None:
        self._cohort = Cohort(self._launch, batch.numbers)
        self._frames: dict[int, tuple[Frame, CallFrame]] = {}

    def on_batch_end(self, batch: Batch) -> None:
        for region in self._session.memory.regions.values():
            array = self._lasting.get(region) or self._cohort.arrays.get(self._cohort.bank(region))
            self.log.regions[region] = array.element.size if array else region.element_size

    def on_access(self, access: Access) -> None:
        region, site, cohort, lanes = access.region, access.site, self._cohort, access.lanes
        if region.space == "param" or region.is_table:
            return
        places = np.broadcast_to(access.offsets, len(lanes))
        if array := self._lasting.get(region):
            bank, places = array.bank, places + array.offset
        else:
            bank = cohort.bank(region)
            if region.space == "shared" and bank not in cohort.arrays:
                cohort.arrays[bank] = shared_array(self._launch, region, bank, site)
            if array := cohort.arrays.get(bank):
                array.note_access(site)
            if region.space in ("shared", "local"):
                owners = lanes // cohort.width if region.space == "shared" else lanes
                places = places + owners * region.stride
        transfer = Transfer(site.kind, bank, array, lanes, places, site.size, site.word)
        self._transfers.append((region, transfer))

    def on_shuffle(self, group: Group, sources: Value) -> None:
        # A lane past the end of a partial warp gives an undefined value, which is its own finding.
        self._choice = np.minimum(self._cohort.warps(group.lanes) + sources, self._cohort.size - 1)
        self.log.has_gaps |= group.guests is not None

    def on_attempt(self, group: Group, instruction: Instruction) -> None:
        self._transfers.clear()  # Any left are of an instruction that stopped all its lanes.

    def on_executed(self, group: Group, instruction: Instruction) -> None:
        event = Executed(self._frame(group.frame), instruction, group.lanes, choice=self._choice)
        if instruction.opcode == "selp" and isinstance(flag := instruction.operands[3], Name):
            event.choice = spread(group[flag.text] != flag.negated, group.count)
        if index := self._indices.get(instruction):
            unset = np.full(self._launch.shape.threads, -1)
            values, set_now = (
                self.log.thread_indices.setdefault(index, unset),
                group[index.register],
            )
            values[self._cohort.threads(group.lanes)] = set_now.view(f"i{set_now.itemsize}")
        self._add(group, event, self._transfers)
        self._transfers, self._choice = [], None

    def _add(self, group: Group, event: Executed, made: list[tuple[Region, Transfer]]) -> None:
        log = self.log
        log.events.append(event)
        log.nbytes += _EVENT_BYTES
        if event.lanes is not self._lanes:
            self._lanes, log.nbytes = event.lanes, log.nbytes + event.lanes.nbytes
        if event.choice is not None:
            log.nbytes += event.choice.nbytes
        if made:
            event.transfers = [transfer for _, transfer in made]
            log.nbytes += sum(_TRANSFER_BYTES + one.places.nbytes for one in event.transfers)
        if log.nbytes > self._room or len(log.events) > MOST_EVENTS:
            log.is_cut = True
            raise Abandoned

    def _frame(self, frame: Frame) -> CallFrame:
        if id(frame) not in self._frames:
            sites = (at for call in frame.call_sites for at in call.locations)
            site = next((at for at in sites if at.path in self._session.sources), None)
            homes = {
                variable.name: self._cohort.bank(region)
                for variable in frame.function.variables
                if variable.space == "local"
                if (region := self._session.memory.region_at(int(frame[variable.name])))
            }
            self._frames[id(frame)] = frame, CallFrame(self._cohort, frame.function, site, homes)
            self._name_local_arrays(frame.function, homes)
        return self._frames[id(frame)][1]

    def _name_local_arrays(self, function: Function, homes: dict[str, Bank]) -> None:
        for source in self._launch.build.functions.get(function.name, ()):
            for variable in source.variables:
                bank = homes.get(own_array_name(variable.name, variable.offset))
                if bank and isinstance(variable.type, Array):
                    layout = element_and_shape(variable.type)
                    self._cohort.arrays[bank] = NamedArray(variable.name, bank, 0, *layout)
