"""Keeps launches with their memory, so that they can be run again."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from workbench.backends.interpreter.image import SimulationJob
from workbench.core.buffers import Buffer, HostBytes, Packed, spans_of
from workbench.core.dialects import Language
from workbench.core.errors import UsageError
from workbench.debugger.launches import KeptLaunch
from workbench.debugger.shelf import Shelf
from workbench.ptx.code import DeviceCode

MOST_LAUNCHES = 256
MOST_KEPT_BYTES = 4 << 30
# No real memory is here.
_FIRST_VARIABLE, _VARIABLE_ROOM = 1 << 60, 1 << 40


@dataclass(frozen=True)
class ReachableMemory:
    """What a launch can read and write. `variables` are those of its `module`, by symbol."""

    buffers: Sequence[Buffer]
    host_bytes: Callable[[Buffer], HostBytes]
    module: Hashable
    variables: Mapping[str, bytes]


class Keeper:
    """It keeps the first launches that it is given, until it `is_full`."""

    def __init__(self, room: int = MOST_KEPT_BYTES) -> None:
        self.launches: list[KeptLaunch] = []
        self.is_full = False
        self._room, self._shelf = room, Shelf()
        self._addresses: dict[tuple[Hashable, str], int] = {}
        self._unused = count(_FIRST_VARIABLE, _VARIABLE_ROOM)

    @property
    def notes(self) -> list[str]:
        if not self.is_full:
            return []
        limits = f"{MOST_LAUNCHES} launches and {MOST_KEPT_BYTES >> 30} GiB of their tensors"
        if not self.launches:
            raise UsageError(f"The debugger keeps at most {limits}. Try a smaller input.")
        return [f"only the first {len(self.launches)} launches were kept: the limit is {limits}."]

    def admits(self, code: DeviceCode, buffers: Sequence[Buffer]) -> bool:
        nbytes = sum(map(len, spans_of(buffers))) + sum(one.type.size for one in code.variables)
        self.is_full |= len(self.launches) == MOST_LAUNCHES
        self.is_full |= self._shelf.size + nbytes > self._room
        return not self.is_full

    def start(
        self, code: DeviceCode, language: Language, job: SimulationJob, memory: ReachableMemory
    ) -> KeptLaunch:
        # Host code packs its next launch into the same bytes.
        packed = [Packed(bytearray(p.data), p.references, p.lists_all) for p in job.arguments]
        self.launches.append(
            KeptLaunch(
                code=code,
                language=language,
                job=replace(job, arguments=packed, host_bytes=Buffer.host_bytes),
                shelf=self._shelf,
                variables={symbol: self._span(memory, symbol) for symbol in memory.variables},
                before=self.store(memory),
            )
        )
        return self.launches[-1]

    def _span(self, memory: ReachableMemory, symbol: str) -> range:
        start = self._addresses.setdefault((memory.module, symbol), next(self._unused))
        return range(start, start + len(memory.variables[symbol]))

    def store(self, memory: ReachableMemory) -> dict[range, int]:
        """The shelf's offset for each span of addresses."""
        contents = {
            self._span(memory, symbol): np.frombuffer(data, np.uint8)
            for symbol, data in memory.variables.items()
        }
        for span in spans_of(memory.buffers):
            whole = replace(memory.buffers[0], address=span.start, nbytes=len(span))
            contents[span] = memory.host_bytes(whole)
        return {span: self._shelf.put(span.start, data) for span, data in contents.items()}
