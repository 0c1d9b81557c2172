"""Keeps a launch for the debugger: on request, or because it has a finding."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from workbench.backends.gpu.mirror import mirrored
from workbench.backends.interpreter.image import SimulationJob
from workbench.core.buffers import Buffer, HostBytes
from workbench.core.errors import UsageError
from workbench.core.findings import Finding, Opener
from workbench.core.target import Target
from workbench.debugger.keeper import Keeper, ReachableMemory
from workbench.debugger.launches import KeptLaunch
from workbench.debugger.session import Debugger
from workbench.runtime.arguments import Arguments
from workbench.runtime.entry import Entry

KEPT_FOR_A_FINDING = 256 << 20


@dataclass(frozen=True)
class Keeping:
    """With `is_mirrored`, the job has a host copy of the GPU's memory, and that is current."""

    keeper: Keeper
    entry: Entry
    target: Target
    job: SimulationJob
    arguments: Arguments
    is_mirrored: bool = False

    def start(self) -> KeptLaunch | None:
        """Keeps the memory as it is now, unless the keeper is full."""
        code = self.entry.code(self.target)
        if not self.keeper.admits(code, self.arguments.buffers):
            return None
        with self._memory() as memory:
            return self.keeper.start(code, self.entry.compiled.language, self.job, memory)

    def finish(self, kept: KeptLaunch) -> None:
        with self._memory() as memory:
            kept.after = self.keeper.store(memory)

    def late(self) -> KeptLaunch | None:
        """For a launch that has run, and cannot be undone."""
        if kept := self.start():
            kept.after, kept.is_late = kept.before, True
        return kept

    @contextmanager
    def _memory(self) -> Iterator[ReachableMemory]:
        buffers, device, compiled = (
            self.arguments.buffers,
            self.arguments.device,
            self.entry.compiled,
        )

        def through(host_bytes: Callable[[Buffer], HostBytes]) -> ReachableMemory:
            return ReachableMemory(buffers, host_bytes, compiled, compiled.variables.snapshot())

        if self.is_mirrored or not device.is_gpu:
            yield through(self.job.host_bytes)
        else:
            with mirrored(buffers, device.number) as host_bytes:
                yield through(host_bytes)


def _open(launch: KeptLaunch | None, finding: Finding) -> Debugger:
    if launch is None:
        raise UsageError(
            f"That launch of {finding.kernel} was not kept for the debugger. An ordinary call "
            f"keeps one that has an error and at most {KEPT_FOR_A_FINDING >> 20} MiB of "
            "tensors. Run it again with wb.debug(function, *arguments)."
        )
    return Debugger([launch]).at_finding(finding)


def with_debugger(findings: Sequence[Finding], launch: KeptLaunch | None) -> tuple[Finding, ...]:
    if launch:
        launch.findings = findings
    return tuple(replace(found, opener=Opener(partial(_open, launch))) for found in findings)
