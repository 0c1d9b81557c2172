"""What one simulated launch shares between its batches: memory, tallies and printed text."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field

from workbench.backends.interpreter.aliases import Aliases
from workbench.backends.interpreter.heap import Heap
from workbench.backends.interpreter.journal import Journal
from workbench.backends.interpreter.memory import AccessSite, AddressSpace, Region
from workbench.backends.interpreter.values import Value
from workbench.core.devices import LaunchShape
from workbench.core.sources import SourceFile
from workbench.core.tallies import Tallies
from workbench.core.target import Card
from workbench.core.textures import TextureTable
from workbench.ptx.atomics import AtomicSites
from workbench.ptx.induction import LaunchValues

# The size of a GPU's printf buffer.
MAX_PRINTED = 1 << 20


class Abandoned(Exception):
    """The launch cannot finish. The reason has been reported."""


class LanesStopped(Exception):
    """Raised by an instruction, before it has any effect, for the lanes that met an error."""

    def __init__(self, mask: Value) -> None:
        self.mask = mask


@dataclass(frozen=True)
class Substitute:
    """The undefined reads with these keys get `byte` in place of the usual poison."""

    byte: int
    reads: Collection[Hashable]


@dataclass(eq=False)
class Session:
    """`undefined_reads` are kept apart, since they are bugs only if they change the result."""

    card: Card
    shape: LaunchShape
    memory: AddressSpace
    sources: Mapping[str, SourceFile]
    substitute: Substitute | None
    addresses: dict[str, int]
    values: LaunchValues
    aliases: Aliases
    recent_regions: dict[AccessSite, Region | None] = field(default_factory=dict)
    printed: list[str] = field(default_factory=list)
    printed_length: int = 0
    clock: int = 0
    tallies: Tallies = field(default_factory=Tallies)
    undefined_reads: Tallies = field(default_factory=Tallies)
    # Once a thread has faulted, the barriers and values that others miss are not reported.
    has_stopped_threads: bool = False
    # Set once it is known that threads which miss a barrier may have returned, as is allowed.
    returns_early: bool = False
    journal: Journal | None = None
    # Fewer than the launch has, in a sample.
    threads_to_run: int = 0
    # How many blocks the card holds at once, where that matters.
    resident_blocks: int | None = None
    # The address of the barrier that a grid group uses, in a cooperative launch.
    grid_workspace: int = 0
    # The atomics that run in the second order.
    reordered: AtomicSites = frozenset()
    heap: Heap | None = None
    textures: TextureTable = field(default_factory=lambda: TextureTable({}))
    # The address of each texture's first texel, by its handle.
    texture_starts: dict[int, int] = field(default_factory=dict)

    def printed_text(self) -> str:
        text = "".join(self.printed)
        if len(text) > MAX_PRINTED:
            return text[:MAX_PRINTED] + "\n[the rest is cut: one launch may print 1 MiB]\n"
        return text
