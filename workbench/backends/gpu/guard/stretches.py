"""Finds stretches of straight code whose accesses can all be tested at once, at its start.

A branch before each access would keep the assembler from overlapping loads, or widening them.
The one test fails exactly when one of the accesses would. Such a thread is sure to be stopped, so
it goes on in a copy of the stretch that has every check, and never comes back.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from workbench.backends.gpu.guard.accesses import Bounds, bounds_of, compare
from workbench.backends.gpu.guard.body import Body
from workbench.ptx.isa import TABLE, MemoryUse, definition_in, memory_uses
from workbench.ptx.lookahead import Lookahead
from workbench.ptx.program import Instruction, Name

_HARMLESS_DIRECTIVE = re.compile(r"\.loc\b.*|\.reg\b[^;]*;")
# The addresses of all groups are held in registers until they are used.
_MOST_GROUPS = 16
# Offsets in one group differ in no more bits than these, so that their span cannot wrap.
_SPAN_BITS = 28


class _Group(NamedTuple):
    """Accesses that are all allowed if the lowest and the highest of them are."""

    register: str
    bounds: Bounds
    size: int
    remainder: int
    region: int


class Stretch:
    """`instructions` run from access to access. The last is inside `depth` pairs of braces."""

    def __init__(self, body: Body) -> None:
        self._body = body
        self._lookahead = Lookahead(body.function, "%wb_ahead")
        self._groups: dict[_Group, list[int]] = {}
        self._since_access: list[Instruction] = []
        self.instructions: list[Instruction] = []
        self.uses: list[MemoryUse] = []
        self.depth = 0

    def pass_over(self, instruction: Instruction) -> None:
        self._lookahead.advance(instruction)
        self._since_access.append(instruction)

    def take(self, access: Instruction, depth: int) -> bool:
        """Returns False, and changes nothing, if the test cannot cover it."""
        uses = memory_uses(access)
        placed = [found for use in uses if (found := self._place(use))]
        groups = self._groups.keys() | {group for group, _ in placed}
        if not uses or len(placed) < len(uses) or len(groups) > _MOST_GROUPS:
            return False
        for group, offset in placed:
            self._groups.setdefault(group, []).append(offset)
        self.pass_over(access)
        self.instructions += self._since_access
        self.uses += uses
        self._since_access, self.depth = [], depth
        return True

    def test(self) -> list[str]:
        """Sets %wb_p if any access would fail."""
        code = ["{", *self._lookahead.code({group.register for group in self._groups})]
        sizes = sorted({group.size for group in self._groups} - {1})
        code += [f".reg .b32 %wb_low{size}; mov.b32 %wb_low{size}, 0;" for size in sizes]
        for number, (group, offsets) in enumerate(self._groups.items()):
            bits, low = group.bounds.bits, f"%wb_low{group.size}"
            code.append(f"add.s{bits} %wb_address{bits}, {group.register}, {min(offsets)};")
            span = max(offsets) - min(offsets)
            code += compare(group.bounds, group.size, span, is_added=number > 0)
            if group.size > 1:
                if bits == 64:
                    code.append("cvt.u32.u64 %wb_address32, %wb_address64;")
                code.append(f"or.b32 {low}, {low}, %wb_address32;")
        for size in sizes:
            low = f"%wb_low{size}"
            code += [
                f"and.b32 {low}, {low}, {size - 1};",
                f"setp.ne.or.u32 %wb_p, {low}, 0, %wb_p;",
            ]
        return [*code, "}"]

    def _place(self, use: MemoryUse) -> tuple[_Group, int] | None:
        value = self._lookahead.value(use.base) if isinstance(use.base, Name) else None
        if not (value and use.size and (bounds := bounds_of(self._body, use))):
            return None
        half = 1 << bounds.bits - 1
        offset = (value.constant + half) % (2 * half) - half
        region = offset + (1 << _SPAN_BITS - 1) >> _SPAN_BITS
        return _Group(value.register, bounds, use.size, offset % use.size, region), offset


def stretches(body: Body, guarded: Collection[Instruction]) -> list[Stretch]:
    """`guarded` are the instructions that the guard checks or changes, in order."""
    if not _is_worth_a_copy([use for found in guarded for use in memory_uses(found)]):
        return []
    return [found for found in _all_stretches(body, guarded) if _is_worth_a_copy(found.uses)]


def _is_worth_a_copy(uses: Sequence[MemoryUse]) -> bool:
    """Not for a load and then a store, which has to wait for it anyway."""
    return len(uses) > 2 or any(use.kind == "load" for use in uses[1:])


def _all_stretches(body: Body, guarded: Collection[Instruction]) -> Iterator[Stretch]:
    labelled = set(body.function.labels.values())
    current: Stretch | None = None
    depth, end = 0, body.function.span[0]
    for position, instruction in enumerate(body.function.instructions):
        between = _HARMLESS_DIRECTIVE.sub("", body.program.text[end : instruction.span[0]])
        depth, end = depth + between.count("{") - between.count("}"), instruction.span[1]
        is_copyable = _is_copyable(instruction)
        is_testable = is_copyable and instruction in guarded and not instruction.predicate
        if current and is_copyable and position not in labelled and "." not in between:
            if instruction not in guarded:
                current.pass_over(instruction)
                continue
            if is_testable and current.take(instruction, depth):
                continue
        if current:
            yield current
        current = Stretch(body) if is_testable and not depth else None
        if current and not current.take(instruction, depth):
            current = None
    if current:
        yield current


def _is_copyable(instruction: Instruction) -> bool:
    """Whether some lanes of a warp may run it at another place in the code than the rest."""
    row = definition_in(TABLE, instruction)
    is_about_lanes = instruction.opcode == "activemask"
    return row is not None and not (row.sync or row.control or row.feature or is_about_lanes)
