"""Words for results that depend on the order of atomics, or of stores to flags."""

from collections.abc import Sequence
from typing import Protocol

from workbench.core.sources import SourceFile, excerpt, place
from workbench.core.wording import listing


class KernelLine(Protocol):
    @property
    def kernel(self) -> str: ...
    @property
    def source(self) -> SourceFile | None: ...
    @property
    def line(self) -> int | None: ...
    @property
    def only_rounds(self) -> bool: ...
    @property
    def hands_out(self) -> bool: ...
    @property
    def posts(self) -> bool: ...


def _are_posts(lines: Sequence[KernelLine]) -> bool:
    return all(line.posts for line in lines)


def the_atomic(lines: Sequence[KernelLine]) -> str:
    """Such as "the atomic in keep (line 3)"."""
    by_kernel: dict[str, list[str]] = {}
    for found in lines:
        places = by_kernel.setdefault(found.kernel, [])
        if found.source and found.line:
            places.append(place(found.source.name, found.line))
    named = (f"{name} ({listing(at)})" if at else name for name, at in by_kernel.items())
    noun = "store" if _are_posts(lines) else "atomic"
    return f"the {noun}{'s' if len(lines) > 1 else ''} in {listing(named)}"


def headline(lines: Sequence[KernelLine]) -> str:
    return f"The order of {'blocks' if _are_posts(lines) else 'atomics'} matters"


def excerpts(lines: Sequence[KernelLine]) -> list[str]:
    return [excerpt(at.line, at.source.line(at.line)) for at in lines if at.source and at.line]


def last_digits(lines: Sequence[KernelLine]) -> str:
    return (
        f"the last digits depend on the order in which threads reach {the_atomic(lines)}. A GPU "
        "adds in any order, and each order rounds differently, so they can change from run to run."
    )


def never_ended(lines: Sequence[KernelLine]) -> str:
    return (
        f"when threads reached {the_atomic(lines)} in another order, the launch ran far longer, "
        "and was stopped. Does it rely on one thread coming first? On a GPU they come in any order."
    )


def advice(lines: Sequence[KernelLine]) -> str:
    if _are_posts(lines):
        return (
            "A block that reads what another block stores must wait for it: read it again, in a "
            "loop, until it shows that the store has come. Or read it in a second launch."
        )
    if any(line.hands_out for line in lines):
        return (
            "An atomic counter gives its numbers to whichever threads come first. To keep elements "
            "in order, work out each one's place with a scan (a prefix sum)."
        )
    if all(line.only_rounds for line in lines):
        return (
            "Each order of adding floats rounds differently, and here by more than is allowed. "
            "Add in a wider type, or in a fixed order as a tree does."
        )
    return (
        "An atomic keeps an update from being lost, but does not decide which comes first. Break "
        "ties by index, or put a barrier or a second launch between steps that must be in order."
    )


def other_results(lines: Sequence[KernelLine]) -> str:
    if _are_posts(lines):
        return (
            f"the result changes when some blocks are slow to reach {the_atomic(lines)}, and on a "
            "GPU any block can be slow."
        )
    return (
        f"the result depends on the order in which threads reach {the_atomic(lines)}, and on a "
        "GPU they come in any order."
    )
