"""How long one warp would take with an SM to itself, and which instructions it waits for.

The assembler moves an instruction up as far as its operands allow, within a stretch of code that
has no jump or barrier, and no store that may alias. A branch around a few instructions is no jump.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from workbench.analysis.timing.layout import UNROLLED_AGAIN, Layout
from workbench.backends.interpreter.flow import BasicBlock
from workbench.ptx.isa import effects, memory_uses, results, sources
from workbench.ptx.program import Instruction

# From the last instruction before a jump to the first one after it.
_JUMP_CYCLES = 14


class Timed(NamedTuple):
    """The cycles for which an instruction keeps its warp's scheduler, and until its result."""

    issue: float
    latency: float


class _Step(NamedTuple):
    instruction: Instruction
    timed: Timed
    reads: list[str]
    writes: list[str]
    is_branch: bool
    is_barrier: bool
    # The space whose earlier stores it must follow, and the one that it stores to.
    follows: str | None
    stores: str | None


def _step(instruction: Instruction, timed: Timed) -> _Step:
    row, reads = effects(instruction), sources(instruction)
    if instruction.predicate:
        reads.append(instruction.predicate.text)
    follows = stores = None
    for use in memory_uses(instruction):
        if use.space not in ("param", "const") and "nc" not in instruction.modifiers:
            follows = f"[{use.space or 'global'}]"
            stores = stores if use.kind == "load" else follows
    writes = results(instruction)
    if instruction.form.startswith(("cp.async.c", "cp.async.wait")):
        is_wait = instruction.modifiers[1].startswith("wait")
        # A wait that leaves later groups in flight is taken to find its own already there.
        drains = is_wait and not any(getattr(one, "value", 0) for one in instruction.operands)
        reads += ["[copies]"] if drains else []
        writes, follows, stores = ["[copies]"] if follows else [], None, None
    is_barrier = row.sync in ("barrier", "fence") or row.control == "call"
    return _Step(instruction, timed, reads, writes, bool(row.control), is_barrier, follows, stores)


class _Chain(NamedTuple):
    """A time, and the waits that led to it: the last instruction's, and then the earlier ones."""

    time: float
    instruction: Instruction | None = None
    earlier: "_Chain | None" = None


class _Schedule:
    """Nothing may start before `_floor`. `_latest` is the last start. `_issued` counts slots."""

    def __init__(self) -> None:
        self._ready: dict[str | None, _Chain] = {}
        self._floor = self._latest = _Chain(0.0)
        self._issued = 0.0
        # Since the last drain, the step that keeps the scheduler longest.
        self._heaviest: _Step | None = None

    def add(self, step: _Step) -> None:
        start = self._floor
        for name in (*step.reads, step.follows):
            if (operand := self._ready.get(name)) and operand.time > start.time:
                start = operand
        self._issued += step.timed.issue
        if not self._heaviest or step.timed.issue > self._heaviest.timed.issue:
            self._heaviest = step
        if start.time > self._latest.time:
            self._latest = start
        if step.is_barrier:
            start = self.drain(step.instruction, step.timed.latency)
        elif step.is_branch:
            self._floor = start
        if step.stores:
            self._ready[step.stores] = start
        for name in step.writes:
            self._ready[name] = _Chain(start.time + step.timed.latency, step.instruction, start)

    def drain(self, instruction: Instruction | None, cycles: float) -> _Chain:
        """Waits for all instructions so far to start, and then for so many cycles more."""
        end = self._latest
        if self._heaviest and self._issued > end.time:
            end = _Chain(self._issued, self._heaviest.instruction, end)
        self._floor = self._latest = _Chain(end.time + cycles, instruction, end)
        self._issued, self._heaviest = self._floor.time, None
        return self._floor


def critical_path(
    path: Iterable[BasicBlock], timing: Callable[[Instruction], Timed], layout: Layout
) -> dict[Instruction, float]:
    """The cycles that each instruction adds."""
    steps: dict[BasicBlock, list[_Step]] = {}
    schedule, turns = _Schedule(), 0
    for block in path:
        if block not in steps:
            steps[block] = [_step(found, timing(found)) for found in block.instructions]
        for step in steps[block]:
            schedule.add(step)
        turns += block in layout.unrolled
        if block in layout.jumping or (block in layout.unrolled and not turns % UNROLLED_AGAIN):
            schedule.drain(block.instructions[-1] if block.instructions else None, _JUMP_CYCLES)
    cycles: dict[Instruction, float] = defaultdict(float)
    link = schedule.drain(None, 0)
    while link.earlier:
        if link.instruction:
            cycles[link.instruction] += link.time - link.earlier.time
        link = link.earlier
    return cycles
