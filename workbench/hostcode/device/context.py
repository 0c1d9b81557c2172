"""All the state behind the CUDA runtime, for one run of a program or for one extension."""

import struct
from dataclasses import dataclass, field
from typing import Protocol

from workbench.core.card_choice import rated_card
from workbench.core.devices import DEFAULT_SHARED_LIMIT, LaunchShape
from workbench.core.errors import CompileError
from workbench.core.findings import Finding
from workbench.core.target import Device, PublishedCard, Target
from workbench.hostcode.building.texts import Texts
from workbench.hostcode.device.binding import ArgumentBinding
from workbench.hostcode.device.bindings import Bindings
from workbench.hostcode.device.call_sites import CallSites
from workbench.hostcode.device.channel import Frames, Host, LocalAnswers, as_bytes
from workbench.hostcode.device.chart import MOST_CHARTED
from workbench.hostcode.device.kernels import Kernels
from workbench.hostcode.device.memory import DeviceMemory
from workbench.hostcode.device.problems import ApiError, Code, FatalError, Lines, Problems
from workbench.hostcode.device.textures import Textures
from workbench.hostcode.device.timeline import Timeline
from workbench.hostcode.device.variables import Variables
from workbench.hostcode.device.watching import Watches
from workbench.hostcode.device.work import Touched
from workbench.runtime.compiled_module import CompiledModule
from workbench.runtime.entry import Entry


class Runner(Protocol):
    checks_streams: bool

    def run(self, context: "Context", shape: LaunchShape, binding: ArgumentBinding) -> Touched:
        """The launch has passed every check that can be made beforehand."""

    def clock_note(self, context: "Context", spans_copies: bool) -> str:
        """A caveat about the time between two events on a GPU, or "" for none."""


@dataclass
class Context:
    """`function`, `frames` and `attached` are those of the request that is being served."""

    compiled: CompiledModule
    texts: Texts
    host: Host
    runner: Runner
    device: Device
    function: str = ""
    frames: Frames = ()
    attached: bytes = b""
    last_error: Code = Code.SUCCESS
    findings: list[Finding] = field(default_factory=list)
    # Each kernel's limit of dynamic shared memory, if cudaFuncSetAttribute has set one.
    opted_in: dict[Entry, int] = field(default_factory=dict)
    limits: dict[int, int] = field(default_factory=dict)
    # Settings that change nothing here, and that the program can read back.
    preferences: dict[str | Entry, int] = field(default_factory=dict)
    # What each of cuBLAS's handles and cuRAND's generators stands for.
    library_handles: dict[int, object] = field(default_factory=dict)
    # The configurations that have passed a launch's checks, since a loop repeats them.
    shapes: dict[tuple[object, ...], LaunchShape] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.lines = Lines(self.texts, self.host)
        self.call_sites = CallSites(self.texts.unit, self.lines)
        self.problems = Problems(self.lines)
        self.memory = DeviceMemory(self.host, self.lines, self.target)
        self.kernels = Kernels(self.compiled, self.host)
        self.variables = Variables(self.compiled, self.host)
        self.bindings = Bindings(self.memory, self.variables)
        self.textures = Textures(self.memory, self.lines)
        self.timeline = Timeline()
        self.watches = Watches(self.variables, self.texts.code)

    @property
    def target(self) -> Target:
        """Not kept, since a template's instance or a launch may move the module to a newer card."""
        return self.compiled.target(self.device)

    @property
    def rated_card(self) -> PublishedCard:
        """The card that estimates are for."""
        try:
            return rated_card(self.compiled.target(self.device, simulates=True).card)
        except CompileError:  # A chosen target may be unable to run what the GPU can.
            return rated_card(self.target.card)

    @property
    def has_errors(self) -> bool:
        """After an error, unwritten memory is only a consequence, and is not reported."""
        return bool(self.problems.errors) or any(f.severity == "error" for f in self.findings)

    @property
    def local_answers(self) -> LocalAnswers:
        timeline = self.timeline
        if self.last_error or timeline.fault:
            return LocalAnswers.NONE
        # The first waits must be seen, for their lines and even if no request follows them.
        is_early = not timeline.waits or timeline.operations <= MOST_CHARTED
        if timeline.printed or timeline.captures or is_early:
            return LocalAnswers.ERRORS
        return LocalAnswers.ERRORS_AND_WAITS

    def dynamic_shared_limit(self, entry: Entry) -> int:
        static = entry.resources(self.target).shared_bytes
        return self.opted_in.get(entry, DEFAULT_SHARED_LIMIT - static)

    def warn(self, message: str, hint: str = "") -> None:
        # What a library's own calls do, such as copying a struct's padding, is no mistake.
        if not self.lines.is_in_library(self.frames):
            self.problems.warn(self.frames, message, hint)

    def store(self, address: int, layout: str, value: float | bytes) -> None:
        """Stores a call's result where the program asked. `layout` is as for `struct`."""
        if not address:
            raise ApiError(
                Code.INVALID_VALUE,
                "the pointer for this call's result is null",
                "Pass your variable's address, with `&`, as in cudaMalloc(&d_x, bytes).",
            )
        data = as_bytes(struct.pack(f"<{layout}", value))
        place = self.memory.find_live(address)
        if place and not place.is_mapped:
            raise FatalError(
                f"this call is to store its result in {self.memory.describe(place)}, which host "
                "code cannot write",
                "Store it in a host variable, and bring that to the device with cudaMemcpy.",
            )
        self.host.write(address, data)
