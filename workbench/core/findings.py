"""What a launch did wrong, in the learner's terms."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from workbench.core.accesses import RacingAccess
from workbench.core.defects import Defect, Kind, Severity
from workbench.core.races import Race
from workbench.core.sources import SourceFile, excerpt

Index3 = tuple[int, int, int]


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One bug, however many threads meet it. `block` and `thread` name the first of them.

    `line`, `block` and `thread` are None where the GPU reports a fault without them.

    The fields after `thread` are internal. Logic goes by the `defect`, and never by the words.
    `excerpts` are the lines to show, `source` is the file that `line` is in, `summary` is the
    message without its advice, and `element` names the memory that it is about.
    """

    kind: Kind
    severity: Severity = "error"
    message: str
    kernel: str
    file: str = ""
    line: int | None = None
    block: Index3 | None = None
    thread: Index3 | None = None
    excerpts: tuple[tuple[int, str], ...] = ()
    source: SourceFile | None = field(default=None, compare=False, repr=False)
    defect: Defect | None = field(default=None, compare=False, repr=False)
    summary: str = field(default="", compare=False, repr=False)
    element: str = field(default="", compare=False, repr=False)
    opener: Callable[["Finding"], Any] | None = field(default=None, compare=False, repr=False)

    def debug(self) -> Any:
        """The debugger, at this thread and line."""
        if self.opener is None:
            raise ValueError("This finding has no launch to step. Use wb.debug(function, ...).")
        return self.opener(self)

    @property
    def accesses(self) -> tuple[RacingAccess, ...]:
        """Internal: a race's two accesses."""
        return (self.defect.first, self.defect.second) if isinstance(self.defect, Race) else ()

    def __str__(self) -> str:
        heading = f"{self.kind} {self.severity} in {self.kernel}, {self.message}"
        return "\n".join([heading, *(excerpt(*shown) for shown in self.excerpts)])


class Opener:
    """Opens the debugger at a finding."""

    def __init__(self, function: Callable[[Finding], Any]) -> None:
        self._function = function

    def __call__(self, finding: Finding) -> Any:
        return self._function(finding)

    def __reduce__(self) -> tuple[Any, ...]:
        """A finding can be pickled, or made into a dict, and then leaves its launch behind."""
        return type(None), ()


def one_for_each_bug(launches: Iterable[Sequence[Finding]]) -> list[Finding]:
    """A kernel that is launched again meets its bugs again, perhaps in other threads."""
    kept: list[Finding] = []
    for findings in launches:
        known = set(map(_identity, kept))
        kept += [found for found in findings if _identity(found) not in known]
    return kept


def _identity(finding: Finding) -> tuple[object, ...]:
    # With other data, another read may be the one that meets a race's write.
    race = finding.defect if isinstance(finding.defect, Race) else None
    where = (race and race.write_and_other[0].location) or (finding.file, finding.line)
    return finding.kind, finding.severity, finding.kernel, where
