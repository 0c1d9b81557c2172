"""Parses the PTX that NVRTC emits, with the inline assembly of its headers."""

import re
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType

from workbench.core.sources import Location, SourceFile
from workbench.cpp.wrappers import wrapper_lines
from workbench.ptx.mangling import is_library_kernel
from workbench.ptx.operands import parse_operands, parse_variable, type_bits
from workbench.ptx.program import Function, Instruction, Name, Program, PtxVariable

_COMMENT = re.compile(r'("[^"\n]*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_FILE = re.compile(r'\.file\s+(\d+)\s+"([^"]*)"')
_TOP_LEVEL = re.compile(
    r"""\s*(?:
      \.(?:version|target|address_size|file)\b[^\n]*
    | \.section\s+\S+\s*\{[^}]*\}
    | (?:\.\w+\s+)*\.(?:entry|func)\s*(?:\.attribute\(\S*\)\s*)?(?:\((?P<results>[^)]*)\))?\s*
        (?P<name>[\w$]+)\s*(?:\((?P<parameters>[^)]*)\))?[^{;]*(?P<opening>[{;])
    | (?P<declaration>[^;]+);
    )""",
    re.VERBOSE,
)
_STATEMENT = re.compile(
    r"\s*(?:(?P<brace>[{}])|\.loc\b(?P<location>[^\n]*)|(?P<label>[\w$]+)\s*:(?!:)|(?P<text>[^;]*);)"
)
_INSTRUCTION = re.compile(r"(?:@(!?)\s*([%\w$]+)\s+)?([\w.:]+)\s*(.*)", re.DOTALL)
_POSITION = re.compile(r"(?:^|inlined_at)\s+(\d+)\s+(\d+)\s+(\d+)")


def parse(ptx: str, sources: Mapping[str, SourceFile] = MappingProxyType({})) -> Program:
    """`sources` are the learner's files by their paths, as opposed to the libraries'."""
    text = _COMMENT.sub(lambda found: found[1] or "", ptx)
    files = _Files(dict(_FILE.findall(text)), sources)
    program, position = Program(text), 0
    while found := _TOP_LEVEL.match(text, position):
        position = found.end()
        if found["opening"] == "{":
            parameters, results = _variables(found["parameters"]), _variables(found["results"])
            function = Function(found["name"], parameters, results, found[0][:-1].strip())
            position = _BodyParser(function, files).parse(text, position)
            function.span = (found.end(), position)
            program.functions[function.name] = function
        elif found["opening"]:
            program.declarations[found["name"]] = found[0].strip()
        elif variable := parse_variable(found["declaration"] or ""):
            program.variables[variable.name] = variable
            program.declarations[variable.name] = found[0].strip()
    return program


def function_text(ptx: str, symbol: str) -> str:
    """One kernel and the functions that it calls, without the directives meant for debuggers."""
    pattern = r"^(?:\.\w+ +)*\.(?:entry|func) +(?:\([^)]*\) *)?([\w$]+)\([^;{]*\n\{.*?\n\n\}\n"
    bodies = {found[1]: found[0] for found in re.finditer(pattern, ptx, re.MULTILINE | re.DOTALL)}
    wanted = [symbol]
    for name in wanted:
        mentioned = set(re.findall(r"[\w$]+", bodies.get(name, "")))
        wanted += [other for other in bodies if other in mentioned and other not in wanted]
    text = "\n".join(bodies.get(name, ptx) for name in wanted)
    return re.sub(r"\n{3,}", "\n\n", re.sub(r"(?m)^\s*\.loc\b.*\n", "", text))


def _variables(text: str | None) -> list[PtxVariable]:
    return [found for item in (text or "").split(",") if (found := parse_variable(item))]


class _Files:
    def __init__(self, paths: Mapping[str, str], sources: Mapping[str, SourceFile]) -> None:
        self._paths, self.sources = paths, sources
        self._wrappers = {path: wrapper_lines(source) for path, source in sources.items()}

    def location(self, position: tuple[str, ...]) -> Location:
        """A wrapper of inline PTX gets another path, and so counts as a library's function."""
        path, line = self._paths.get(position[0], ""), int(position[1])
        return Location(f"{path} (wrapper)" if line in self._wrappers.get(path, ()) else path, line)


class _BodyParser:
    def __init__(self, function: Function, files: _Files) -> None:
        self._last_own: tuple[Location, ...] = ()
        self._function = function
        self._files = files
        # Such a kernel calls the learner's code, and what follows that is not on its line.
        self._is_librarys = is_library_kernel(function.name) and ".entry" in function.heading
        self._scope: ChainMap[str, str] = ChainMap()
        self._scopes_opened = 0
        self._locations: tuple[Location, ...] = ()
        # The latest call stack of each position, and its stack under each of the learner's lines.
        self._chains: dict[tuple[str, ...], tuple[Location, ...]] = {}
        self._chains_under: dict[tuple[object, ...], tuple[Location, ...]] = {}
        self._last_label = ""
        self._statements: list[tuple[re.Match[str], ChainMap[str, str], tuple[Location, ...]]] = []

    def parse(self, text: str, position: int) -> int:
        """Fills in the function, and returns the position after its closing brace."""
        while found := _STATEMENT.match(text, position):
            position = found.end()
            if found["brace"] == "{":
                self._scope = self._scope.new_child()
                self._scopes_opened += 1
            elif found["brace"]:
                if len(self._scope.maps) == 1:
                    break
                self._scope = self._scope.parents
            elif found["location"]:
                self._locate(found["location"])
            elif found["label"]:
                self._last_label = self._declare(found["label"])
                self._function.labels[self._last_label] = len(self._statements)
            elif found["text"].startswith("."):
                self._directive(found["text"])
            elif found["text"]:
                self._statements.append((found, self._scope, self._locations))
        # Instructions are parsed last, since they can jump to labels that are declared later.
        self._function.instructions = [_instruction(*statement) for statement in self._statements]
        return position

    def _declare(self, name: str) -> str:
        if len(self._scope.maps) == 1:
            return name
        self._scope[name] = renamed = f"{name}#{self._scopes_opened}"
        return renamed

    def _locate(self, text: str) -> None:
        here, *inlined_at = _POSITION.findall(text)
        if here[1] == "0" and not inlined_at:
            self._locations = tuple(replace(at, is_approximate=True) for at in self._locations)
            return
        self._locations = () if here[1] == "0" else (self._files.location(here),)
        for caller in inlined_at:
            if caller in self._chains or caller[1] != "0":
                # A stack that was given once is not given again, so the line before must tell.
                chain = self._chains_under.get((caller, self._last_own), self._chains.get(caller))
                self._locations += chain or (self._files.location(caller),)
        # A -G build does not say where a library's function was inlined.
        own = tuple(at for at in self._locations if at.path in self._files.sources)
        self._locations += () if own or self._is_librarys else self._last_own
        self._last_own = own or self._last_own
        self._chains[here] = self._chains_under[here, own] = self._locations

    def _directive(self, text: str) -> None:
        if found := re.match(r"\.reg((?:\s*\.\w+)+)\s*(.*)", text, re.DOTALL):
            bits = type_bits(found[1])
            for stem, amount in re.findall(r"([%\w$]+)(?:<(\d+)>)?", found[2]):
                names = [f"{stem}{number}" for number in range(int(amount))] if amount else [stem]
                self._function.registers.update({self._declare(name): bits for name in names})
        elif text.startswith(".branchtargets"):
            self._function.branch_tables[self._last_label] = re.findall(r"[\w$]+", text)[1:]
        elif not text.startswith(".callprototype") and (variable := parse_variable(text)):
            self._function.variables.append(replace(variable, name=self._declare(variable.name)))


def _instruction(
    statement: re.Match[str], scope: ChainMap[str, str], locations: tuple[Location, ...]
) -> Instruction:
    text, span = statement["text"], (statement.start("text"), statement.end())
    found = _INSTRUCTION.match(text)
    negated, name, form, operands = found.groups() if found else ("", "", text, "")
    opcode, *modifiers = form.split(".")
    # Looking in a chain is slow, and only inner scopes rename anything.
    renamed: Mapping[str, str] = scope if len(scope.maps) > 1 else {}
    predicate = Name(renamed.get(name, name), bool(negated)) if name else None
    parsed = parse_operands(operands, renamed)
    return Instruction(opcode, tuple(modifiers), parsed, predicate, locations, span)
