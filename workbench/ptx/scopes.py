"""The learner's variables in a -G build: their scopes, and the instructions that assign them.

DWARF gives a variable a register for each range of instructions. The ranges follow the text and
not the flow of control, so an `else` branch inherits a register that only its `if` branch has set.
The start of a range is therefore read as an assignment, which holds for the threads that pass it.
"""

import re
import struct
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from workbench.core.datatypes import CType
from workbench.core.sources import SourceFile
from workbench.ptx.dataflow import jump_targets
from workbench.ptx.dwarf import (
    debug_sections,
    operations,
    tag_of,
    text_of,
    top_level_entries,
    type_of,
    value_of,
)
from workbench.ptx.isa import results
from workbench.ptx.program import Function, Literal, Program

_FILE = re.compile(r'\.file\s+(\d+)\s+"([^"]*)"')
_BLOCK_LABEL = re.compile(r"\$L__BB\w+")


@dataclass(eq=False, kw_only=True)
class DebugVariable:
    """It is a `constant`, lies `offset` bytes into the PTX variable `home`, or has `assignments`.

    Each of those is the position of an instruction, after which it has a register's value.
    `scope` is a range of positions too.
    """

    name: str
    type: CType
    line: int
    scope: range
    is_parameter: bool
    assignments: list[tuple[int, str]] = field(default_factory=list)
    # After these, its value is from an assignment that the compiler has dropped.
    drops: list[int] = field(default_factory=list)
    home: str = ""
    offset: int = 0
    constant: bytes | None = None


@dataclass(eq=False)
class SourceFunction:
    """A function of the learner's, or one place where it was inlined.

    `body` is the position of its first instruction after those that fetch its parameters.
    """

    name: str
    extent: range
    body: int
    variables: list[DebugVariable] = field(default_factory=list)


def source_functions(
    ptx: str, program: Program, sources: Mapping[str, SourceFile]
) -> dict[str, list[SourceFunction]]:
    """By the name of a PTX function, those in it that are from `sources`. Inner ones come later."""
    labels = [""]

    def address_of(label: str) -> int:
        labels.append(label)
        return len(labels) - 1

    sections = debug_sections(ptx, address_of)
    files = {int(number) for number, path in _FILE.findall(ptx) if path in sources}
    owners = {label: found for found in program.functions.values() for label in found.labels}
    found: dict[str, list[SourceFunction]] = {}
    for entry in top_level_entries(sections):
        function = owners.get(labels[value_of(entry, "low_pc") or 0])
        if function and value_of(_declared(entry), "decl_file") in files:
            reader = _ScopeReader(function, labels, sections.get("loc", b""), files)
            reader.read(entry, range(len(function.instructions)), None)
            found[function.name] = reader.functions
    return found


def _declared(entry: Any) -> Any:
    """The entry that has the name, type and line."""
    for link in ("DW_AT_abstract_origin", "DW_AT_specification"):
        if link in entry.attributes:
            entry = entry.get_DIE_from_attribute(link)
    return entry


class _ScopeReader:
    def __init__(
        self, function: Function, labels: list[str], lists: bytes, files: Collection[int]
    ) -> None:
        self.functions: list[SourceFunction] = []
        self._function, self._labels, self._lists, self._files = function, labels, lists, files
        self._writers: dict[str, list[int]] = {}
        for position, instruction in enumerate(function.instructions):
            for name in results(instruction):
                self._writers.setdefault(name, []).append(position)
        # The parser adds a suffix to the labels that are inside braces.
        self._positions = {label.partition("#")[0]: at for label, at in function.labels.items()}
        self._passed_after = dict(_positions_before_labels(function, self._positions))
        starts = (at for label, at in function.labels.items() if label.startswith("$L__tmp"))
        self._body_start = next(starts, 0)

    def read(self, entry: Any, scope: range, owner: SourceFunction | None) -> None:
        tag, declared = tag_of(entry), _declared(entry)
        if tag in ("variable", "formal_parameter"):
            if owner and text_of(declared, "name"):
                owner.variables.append(self._variable(entry, scope))
            return
        if "DW_AT_low_pc" in entry.attributes:
            scope = self._between(value_of(entry, "low_pc"), value_of(entry, "high_pc"))
        if tag in ("subprogram", "inlined_subroutine"):
            owner = None
            if value_of(declared, "decl_file") in self._files:
                body = self._body_start if tag == "subprogram" else scope.start
                self.functions.append(
                    owner := SourceFunction(text_of(declared, "name"), scope, body)
                )
        elif tag != "lexical_block":
            return
        for child in entry.iter_children():
            self.read(child, scope, owner)
        if owner and tag != "lexical_block":
            owner.variables.sort(key=lambda found: (not found.is_parameter, found.line))
            self._find_flags(owner)

    def _between(self, low: int, high: int) -> range:
        return range(*(self._positions[self._labels[at]] for at in (low, high)))

    def _variable(self, entry: Any, scope: range) -> DebugVariable:
        declared = _declared(entry)
        variable = DebugVariable(
            name=text_of(declared, "name"),
            type=type_of(declared),
            line=value_of(declared, "decl_line") or 0,
            scope=scope,
            is_parameter=tag_of(entry) == "formal_parameter",
        )
        location, constant = value_of(entry, "location"), value_of(entry, "const_value")
        if isinstance(constant, int):
            variable.constant = (constant % (1 << 64)).to_bytes(8, "little")
        elif constant:
            variable.constant = bytes(constant)
        elif isinstance(location, int):
            for low, high, expression in _location_list(self._lists, location):
                if register := _register(operations(entry, expression)):
                    span = self._between(low, high)
                    writers = [at for at in self._writers.get(register, ()) if at in span]
                    start = self._passed_after[self._labels[low]]
                    variable.assignments += [(at, register) for at in (start, *writers)]
        elif location:
            steps = operations(entry, location)
            if register := _register(steps):
                variable.assignments = [(at, register) for at in self._writers.get(register, ())]
            elif steps[0].op_name == "DW_OP_addr":
                variable.home = self._labels[steps[0].args[0]]
                variable.offset = sum(s.args[0] for s in steps if s.op_name == "DW_OP_plus_uconst")
        return variable

    def _find_flags(self, owner: SourceFunction) -> None:
        """A bool that is set from a comparison has no location, but its line widens it."""
        flags = [v for v in owner.variables if v.type.name == "bool" and not v.is_parameter]
        for line in {flag.line for flag in flags}:
            declared = [flag for flag in flags if flag.line == line]
            widenings = [
                (position, results(found)[0])
                for position in declared[0].scope
                if (found := self._function.instructions[position]).form == "selp.u16"
                if found.operands[1:3] == (Literal(1), Literal(0))
                if found.locations and found.locations[0].line == line
            ]
            if len(widenings) == len(declared):
                for flag, widening in zip(declared, widenings, strict=True):
                    flag.assignments.append(widening)


def _positions_before_labels(
    function: Function, labels: dict[str, int]
) -> Iterator[tuple[str, int]]:
    """For each label, the instruction that every thread which passes it runs next to it.

    That is the one before, unless threads can jump in between the two.
    """
    jumped_to = {at for found in function.instructions for at in jump_targets(function, found)}
    entered = 0
    for label, position in labels.items():
        if position in jumped_to and _BLOCK_LABEL.fullmatch(label):
            entered = position
        yield label, position if position == entered else position - 1


def _location_list(lists: bytes, offset: int) -> Iterator[tuple[int, int, list[int]]]:
    while any(bounds := struct.unpack_from("<QQ", lists, offset)):
        (length,) = struct.unpack_from("<H", lists, offset + 16)
        offset += 18 + length
        yield bounds[0], bounds[1], list(lists[offset - length : offset])


def _register(steps: list[Any]) -> str:
    """A register's number spells its name."""
    if [step.op_name for step in steps] != ["DW_OP_regx"]:
        return ""
    return str(steps[0].args[0].to_bytes(16).lstrip(b"\0").decode())
