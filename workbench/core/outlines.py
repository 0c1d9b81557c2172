"""What a function's source says of its accesses: their indices, and the tests and loops around.

Compiled code has lost the names and the nesting, and advice needs both. A front end reads an
outline only when there is a finding to word, and whether there is one never depends on it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

_OF_THREAD = re.compile(r"threadIdx|laneid|thread_rank|\.grid$")
_OF_BLOCK = re.compile(r"blockIdx|group_index|\.grid$")


@dataclass(eq=False)
class SourceVariable:
    """`values` are all that is ever assigned to it. One that `is_passed` is set out of sight."""

    name: str
    is_unsigned: bool = False
    is_passed: bool = False
    values: list["Phrase"] = field(default_factory=list)

    @property
    def phrase(self) -> "Phrase":
        return Phrase(self.name, (self,))

    @property
    def varies(self) -> bool:
        """Whether it may differ between threads, or between the turns of a loop."""
        return any(
            found.is_passed
            or len(found.values) > 1
            or any(value.loads for value in found.values)
            or _OF_THREAD.search(found.name)
            or _OF_BLOCK.search(found.name)
            for found in self.phrase.ancestors()
        )


@dataclass(frozen=True, eq=False)
class Phrase:
    """An expression. `variables` leaves out those in the indices of its `loads`."""

    text: str
    variables: tuple[SourceVariable, ...] = ()
    loads: tuple[tuple[str, "Phrase"], ...] = ()

    def behind(self, *, through_loads: bool = False) -> list["Phrase"]:
        """Itself, and every expression that it may get a value from."""
        found, seen = [self], set()
        for phrase in found:
            found += [index for _, index in phrase.loads if through_loads]
            for variable in phrase.variables:
                if variable not in seen:
                    seen.add(variable)
                    found += variable.values
        return found

    def ancestors(self, *, through_loads: bool = False) -> Iterator[SourceVariable]:
        return (v for found in self.behind(through_loads=through_loads) for v in found.variables)

    def reads(self, access: "WrittenAccess") -> bool:
        """Whether it depends on the very element that is accessed, as far as spelling tells."""
        if not access.index.text:
            return any(found.name == access.array for found in self.ancestors())
        loads = ((name, index.text) for phrase in self.behind() for name, index in phrase.loads)
        return (access.array, access.index.text) in loads

    @property
    def differs_in_block(self) -> bool:
        return any(_OF_THREAD.search(found.name) for found in self.ancestors(through_loads=True))

    @property
    def is_from_data(self) -> bool:
        """Whether it is read from memory, with no part that keeps it to a thread or a block."""
        names = [found.name for found in self.ancestors()]
        is_placed = any(_OF_THREAD.search(name) or _OF_BLOCK.search(name) for name in names)
        return self.is_loaded and not is_placed

    @property
    def subtracts_unsigned(self) -> bool:
        if not any(found.is_unsigned for found in self.variables) or "int" in self._words:
            return False
        own = (value for found in self.variables if found.is_unsigned for value in found.values)
        return any("-" in phrase.text for phrase in (self, *own))

    @property
    def is_remainder(self) -> bool:
        """Then it is small, however large the values that it is made from."""
        return not {"%", "&"}.isdisjoint(self._words)

    @property
    def is_clamped(self) -> bool:
        return self.is_remainder or not {"min", "clamp", "?"}.isdisjoint(self._words)

    @property
    def is_loaded(self) -> bool:
        return any(phrase.loads for phrase in self.behind())

    @property
    def is_plain(self) -> bool:
        """Whether it has no arithmetic."""
        return not self.loads and set("+-*/%<>&|^?,").isdisjoint(self._words)

    @property
    def _words(self) -> list[str]:
        return re.findall(r"\w+|->|\S", self.text)


@dataclass(frozen=True, eq=False)
class Condition:
    """That `lesser` is in this `relation` to `greater`. `operator` is as `text` has it.

    With "?", it is no comparison, and `lesser` is all of it. `either` is the text of the whole
    test, if this is only one of its ways to pass.
    """

    text: str
    line: int
    lesser: Phrase
    relation: Literal["<", "<=", "==", "!=", "?"]
    greater: Phrase
    operator: str = ""
    either: str = ""

    @property
    def sides(self) -> tuple[Phrase, Phrase]:
        return self.lesser, self.greater


@dataclass(eq=False)
class SourceLoop:
    """`conditions` decide whether it goes on, those of a `break` included.

    With `has_barrier`, its body has a block's barrier outside any inner loop.
    """

    line: int
    conditions: list[Condition] = field(default_factory=list)
    has_barrier: bool = False

    @property
    def diverges(self) -> bool:
        """Whether the threads of one block may take different numbers of turns."""
        return any(side.differs_in_block for found in self.conditions for side in found.sides)


@dataclass(frozen=True, eq=False)
class WrittenAccess:
    """`array[index]`, under `conditions` and inside `loops`, the outermost first.

    `lines` are its statement's. `index` includes what a moved pointer was moved by, and is empty
    for a lone variable. `value` is what a plain assignment stores.
    """

    array: str
    index: Phrase
    lines: range
    is_read: bool
    is_written: bool
    value: Phrase | None
    conditions: tuple[Condition, ...]
    loops: tuple[SourceLoop, ...]

    @property
    def own_test(self) -> Condition | None:
        """For `if (a[i] == old) a[i] = new`, that test. `new` must not be made from `a[i]`."""
        if self.value is None or self.value.reads(self):
            return None
        tests = (c for c in reversed(self.conditions) if any(s.reads(self) for s in c.sides))
        return next(tests, None)


@dataclass(eq=False)
class Outline:
    """`conditions` has all of the function's, each as it holds for the threads that do the work."""

    name: str
    is_kernel: bool
    accesses: list[WrittenAccess] = field(default_factory=list)
    conditions: list[Condition] = field(default_factory=list)
