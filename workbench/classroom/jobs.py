"""A self-contained grading job for a worker on any machine, and its result."""

from dataclasses import dataclass, field
from functools import cache
from importlib import metadata

from workbench.core.version import __version__
from workbench.toolkit.discovery import find_toolkit


@dataclass(frozen=True)
class Caps:
    """Limits on one answer: seconds of CPU time, and memory above an idle worker's.

    `deadline` is in seconds of the wall clock, for a host that has such a limit of its own.
    """

    seconds: float
    mebibytes: int
    deadline: float | None = None


@dataclass(frozen=True)
class GradingJob:
    """`files` are the exercise's public ones, by name. The result is kept under `key`."""

    exercise: str
    files: dict[str, str]
    source: str
    seed: int
    key: str = ""
    version: str = __version__


@dataclass(frozen=True, kw_only=True)
class Result:
    """A verdict as plain data. If `ungraded` gives a reason, there is no verdict.

    The student sees that reason, and only the instructor its `advice`. `steps` have a name, a state
    and a weight out of 100; `readings` a label, a value, a limit and whether it is met.
    """

    ungraded: str = ""
    advice: str = ""
    points: int = 0
    steps: list[tuple[str, str, int]] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    message: str = ""
    case: str = ""
    readings: list[tuple[str, str, str, bool]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    versions: str = ""

    @property
    def rank(self) -> float:
        """An ungraded answer might be worth anything, so only full marks outrank it."""
        return 99.5 if self.ungraded else self.points


def grader_fault(details: str) -> Result:
    return Result(ungraded="The grader failed on it.", advice=details)


@cache
def versions() -> str:
    nvrtc = ".".join(map(str, find_toolkit().version))
    libraries = ", ".join(f"{name} {metadata.version(name)}" for name in ("torch", "numpy"))
    return f"cuda-workbench {__version__}, NVRTC {nvrtc}, {libraries}"
