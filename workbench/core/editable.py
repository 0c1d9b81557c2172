"""Which parts of a launch the learner can edit, so that advice suggests only those."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Flag, auto


class Editable(Flag):
    """`CALLER` is the code that makes the tensors and launches the kernel.

    Without `RACE_MARKS`, a comment that marks a race as intended has no effect.
    """

    KERNEL = auto()
    GRID = auto()
    BLOCK = auto()
    SHARED = auto()
    CALLER = auto()
    RACE_MARKS = auto()


_EVERYTHING = ~Editable(0)
_EDITABLE = ContextVar("workbench_editable", default=_EVERYTHING)


def may_edit(parts: Editable) -> bool:
    return parts in _EDITABLE.get()


@contextmanager
def editing_only(parts: Editable) -> Iterator[None]:
    """Restricts advice to `parts`. By default everything is editable."""
    token = _EDITABLE.set(parts)
    try:
        yield
    finally:
        _EDITABLE.reset(token)
