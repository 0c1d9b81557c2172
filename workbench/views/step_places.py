"""Finds a thread's steps by their line, and the step that matches another thread's."""

from bisect import bisect_left
from collections import defaultdict
from typing import NamedTuple

from workbench.core.sources import SourceFile
from workbench.core.wording import count
from workbench.debugger.steps import LineStep
from workbench.debugger.threads import ThreadSteps


class SourceLine(NamedTuple):
    source: SourceFile
    number: int


def _line_of(step: LineStep) -> SourceLine:
    return SourceLine(step.source, step.line)


class StepIndex:
    """`turns` has, for each line, the numbers of the steps that ran it."""

    def __init__(self, steps: ThreadSteps) -> None:
        self.steps = steps
        turns = defaultdict(list)
        for number, step in enumerate(steps.steps):
            turns[_line_of(step)].append(number)
        self.turns: dict[SourceLine, list[int]] = dict(turns)

    def turns_like(self, number: int) -> list[int]:
        """All the steps on the same line as this one."""
        return self.turns[_line_of(self.steps[number])]

    def match(self, other: "StepIndex", number: int) -> tuple[int, str]:
        """The step that is nearest to the other thread's, and how it falls short, if it does."""
        if not other.steps or self.steps.launch.name != other.steps.launch.name:
            return 0, ""
        line = _line_of(other.steps[number])
        if (found := self._same_turn(other, number)) is not None:
            return found, ""
        if self.steps.is_cut:
            return len(self.steps) - 1, ""  # It may get there after its recording has stopped.
        if turns := self.turns.get(line):
            times = "once" if len(turns) == 1 else count(len(turns), "time")
            return turns[-1], f"This thread runs line {line.number} only {times}."
        # The last step that the two have in common is where they parted.
        earlier = (self._same_turn(other, k) for k in range(number - 1, -1, -1))
        parting = next((found for found in earlier if found is not None), 0)
        return parting, f"This thread never runs line {line.number}."

    def _same_turn(self, other: "StepIndex", number: int) -> int | None:
        step, ours, theirs = other.steps[number], self.steps, other.steps
        turns = self.turns.get(_line_of(step), [])
        if (ours.launch, ours.block) == (theirs.launch, theirs.block):
            # Threads that ran the line together match, even if one of them skipped earlier turns.
            for found in turns:
                if ours[found].time == step.time:
                    return found
        turn = bisect_left(other.turns_like(number), number)
        return turns[turn] if turn < len(turns) else None
