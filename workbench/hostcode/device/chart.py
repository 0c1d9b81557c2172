"""The start of a program's schedule, kept for the picture of its streams."""

from dataclasses import dataclass, field
from typing import NamedTuple

from workbench.core.target import PublishedCard
from workbench.hostcode.device.channel import Frames
from workbench.hostcode.device.engines import EngineTask
from workbench.hostcode.device.ordering import Clash, Stream, StreamOperation
from workbench.hostcode.device.problems import Lines
from workbench.hostcode.device.work import WorkKind

MOST_CHARTED = 64


@dataclass(eq=False)
class Bar:
    """One operation, with times in seconds. Unless it `is_estimated`, it has only its launch's.

    `after` has the last to end of those that it comes after, if that is in another stream.
    """

    name: str
    kind: WorkKind
    stream: str
    line: int | None
    start: float
    end: float
    is_estimated: bool = True
    after: list["Bar"] = field(default_factory=list)


@dataclass(frozen=True)
class StreamChart:
    """The first of `total` operations. `host_waits` has a line for each time that one ends at."""

    card: PublishedCard
    bars: list[Bar]
    clashes: list[tuple[Bar, Bar]]
    host_waits: dict[float, int | None]
    total: int


class _Charted(NamedTuple):
    operation: StreamOperation
    task: EngineTask
    after: list[EngineTask]
    is_estimated: bool


class ChartRecorder:
    def __init__(self) -> None:
        self._total = 0
        self._charted: dict[tuple[Stream, int], _Charted] = {}
        self._waits: dict[float, Frames] = {}
        self._clashes: list[tuple[EngineTask, EngineTask]] = []

    @property
    def has_room(self) -> bool:
        return self._total < MOST_CHARTED

    def add(
        self,
        operation: StreamOperation,
        task: EngineTask,
        after: list[EngineTask],
        is_estimated: bool,
    ) -> None:
        if self.has_room:
            self._charted[operation[1:]] = _Charted(operation, task, after, is_estimated)
        self._total += 1

    def add_wait(self, until: float, frames: Frames) -> None:
        if self._total <= MOST_CHARTED:
            self._waits[until] = frames

    def add_clash(self, clash: Clash) -> None:
        first, second = (self._charted.get(use.operation[1:]) for use in clash[:2])
        if first and second:
            self._clashes.append((first.task, second.task))

    def drawn(self, card: PublishedCard, lines: Lines) -> StreamChart:
        """The schedule must have been finished."""
        bars: dict[EngineTask, Bar] = {}
        for (work, stream, _), task, after, is_estimated in self._charted.values():
            line = lines.diagnostic(work.frames).line
            bar = Bar(work.name, work.kind, stream.name, line, task.start, task.end, is_estimated)
            ready = max((earlier.end for earlier in after), default=0.0)
            last = (bars[earlier] for earlier in after if earlier.end == ready)
            bar.after = [earlier for earlier in last if earlier.stream != bar.stream]
            bars[task] = bar
        clashes = [(bars[first], bars[second]) for first, second in self._clashes]
        waits = {until: lines.diagnostic(frames).line for until, frames in self._waits.items()}
        return StreamChart(card, [*bars.values()], clashes, waits, self._total)
