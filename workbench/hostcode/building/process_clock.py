"""How long a process has run, in a way that a busy machine does not change."""

import os
from contextlib import suppress
from pathlib import Path

_TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")
# In /proc/PID/stat, counted from the state. They include the times of children that have ended.
_CPU_TICKS = slice(11, 15)
_RUNNABLE = b"R"
# One look says little about a longer time, as when this process was itself held up.
_MOST_SECONDS_IN_A_SAMPLE = 0.2


class ProcessClock:
    """The CPU time of a session's leader and all that it started, plus the time they all slept.

    Time spent waiting for a core is in neither. Sleep is sampled, which any /proc allows.
    """

    def __init__(self, leader: int) -> None:
        self._leader = leader
        self._cpu_seconds = self._idle_seconds = 0.0

    @property
    def seconds(self) -> float:
        return self._cpu_seconds + self._idle_seconds

    def sample(self) -> bool:
        """Brings the CPU time up to date. Returns whether every thread is asleep or blocked."""
        ticks, is_idle = 0, True
        for process in self._members():
            with suppress(OSError):  # It has just ended.
                ticks += sum(map(int, _status(process)[_CPU_TICKS]))
                states = (_status(thread)[:1] for thread in (process / "task").iterdir())
                is_idle = is_idle and [_RUNNABLE] not in states
        self._cpu_seconds = max(self._cpu_seconds, ticks / _TICKS_PER_SECOND)
        return is_idle

    def add_idle(self, seconds: float) -> None:
        """For the time that an idle sample stands for."""
        self._idle_seconds += min(seconds, _MOST_SECONDS_IN_A_SAMPLE)

    def _members(self) -> list[Path]:
        """With no /proc there are none, and all time counts as sleep."""
        members = []
        with suppress(FileNotFoundError), os.scandir("/proc") as entries:
            for entry in entries:
                with suppress(OSError):
                    if entry.name.isdigit() and os.getsid(int(entry.name)) == self._leader:
                        members.append(Path(entry))
        return members


def _status(folder: Path) -> list[bytes]:
    return (folder / "stat").read_bytes().rpartition(b")")[2].split()
