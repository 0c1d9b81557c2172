"""Reads the outline of the function around a line, from its statements' brackets and keywords."""

from collections import ChainMap, Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import NamedTuple

from workbench.core.outlines import (
    Condition,
    Outline,
    Phrase,
    SourceLoop,
    SourceVariable,
    WrittenAccess,
)
from workbench.core.sources import SourceFile
from workbench.cpp.declarations import Declaration, parameter_name, split
from workbench.cpp.operators import (
    ASSIGNMENTS,
    cut_at,
    is_unary,
    subscripts_at,
    with_whole_operators,
    without_brackets,
)
from workbench.cpp.preprocessor import balanced_code, macro_body
from workbench.cpp.tokens import (
    Token,
    after_group,
    before_group,
    inside,
    lex,
    names_in,
    spelled,
    text_at,
)
from workbench.cpp.variables import variables

_Tokens = Sequence[Token]
_EXITS = ("return", "continue", "break", "goto")
_UNSIGNED = {"unsigned", "size_t", "uint", "uint32_t", "uint64_t"}
_BUILT_IN = ("threadIdx", "blockIdx", "blockDim", "gridDim")
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_OR, _AND = ("||", "or"), ("&&", "and")


def outline_at(source: SourceFile, line: int) -> Outline | None:
    """None if the line is in no function that can be read. A function's lines share one."""
    return next((read() for lines, read in _functions(source) if line in lines), None)


@lru_cache(8)
def _functions(source: SourceFile) -> list[tuple[range, Callable[[], Outline | None]]]:
    lexed = lex(source.text)
    scopes, found = list(split(balanced_code(lexed))), []
    for scope in scopes:
        scopes += scope.members()
        if scope.is_function and scope.has_body:
            first, last = (source.position(scope.tokens[at].start)[0] for at in (0, -1))
            read = cache(partial(_outline, source, scope, lexed.directives))
            found.append((range(first, last + 1), read))
    # A line that two functions share could be either's.
    uses = Counter(line for lines, _ in found for line in {lines[0], lines[-1]})
    return [
        (range(lines[0] + (uses[lines[0]] > 1), lines.stop - (uses[lines[-1]] > 1)), read)
        for lines, read in found
    ]


def _outline(
    source: SourceFile, function: Declaration, macros: list[list[Token]]
) -> Outline | None:
    try:
        return _OutlineReader(source, function, macros).outline
    except RecursionError:
        return None


class _Surroundings(NamedTuple):
    conditions: tuple[Condition, ...] = ()
    loops: tuple[SourceLoop, ...] = ()

    def under(self, conditions: Sequence[Condition]) -> "_Surroundings":
        return self._replace(conditions=(*self.conditions, *conditions))


class _OutlineReader:
    def __init__(
        self, source: SourceFile, function: Declaration, macros: list[list[Token]]
    ) -> None:
        self._source = source
        self.outline = Outline(function.name, "__global__" in function.head)
        self._scope: ChainMap[str, SourceVariable] = ChainMap()
        self._declared: set[Token] = set()
        # What each variable that is given one value was given, as `bool inside = i < n`.
        self._spelled_out: dict[SourceVariable, _Tokens] = {}
        self._lines = range(0)
        for directive in macros:
            if (body := macro_body(directive)) and body[0] == directive[3]:
                self._variable(directive[2].text).values[:] = [self._phrase(body)]
        self._declare(function.parameters, is_passed=not self.outline.is_kernel)
        self._statement(with_whole_operators(function.body), 0, _Surroundings())

    def _declare(self, parameters: Sequence[_Tokens], is_passed: bool) -> None:
        for tokens in parameters:
            name, is_unsigned = parameter_name(tokens) or "", _is_unsigned([t.text for t in tokens])
            self._scope[name] = SourceVariable(name, is_unsigned, is_passed)

    def _statement(
        self, tokens: _Tokens, start: int, around: _Surroundings
    ) -> tuple[int, _Surroundings]:
        """Returns where the next statement starts, and what holds there."""
        word = text_at(tokens, start)
        if word == "{":
            self._scope, body, position = self._scope.new_child(), inside(tokens, start), 0
            while position < len(body):
                position, around = self._statement(body, position, around)
            self._scope = self._scope.parents
            return after_group(tokens, start), around
        if word == "do":
            return self._do(tokens, start, around), around
        if text_at(tokens, start + 1) in ("(", "constexpr"):
            opening = start + 1 + (tokens[start + 1].text == "constexpr")
            if word == "if" and text_at(tokens, opening) == "(":
                return self._if(tokens, opening, around)
            if word in ("for", "while"):
                return self._loop(tokens, opening, around), around
            if (word.isupper() or word == "switch") and tokens[opening].text == "(":
                # A macro may hide an early return, or a loop and its counter.
                head = tokens[start : (end := after_group(tokens, opening))]
                for name in names_in(inside(tokens, opening)) - self._scope.keys():
                    self._scope[name] = SourceVariable(name, is_passed=True)
                self._read(head, around)
                guarded = around.under(self._conditions(head, holds=True))
                if text_at(tokens, end) == ";":
                    return end + 1, guarded
                return self._statement(tokens, end, guarded)[0], around
        statement = cut_at(tokens[start:], (";",), most=1)[0]
        self._simple(statement, around)
        if around.loops and any(token.text.startswith("__syncthreads") for token in statement):
            around.loops[-1].has_barrier = True
        return start + len(statement) + 1, around

    def _if(
        self, tokens: _Tokens, opening: int, around: _Surroundings
    ) -> tuple[int, _Surroundings]:
        test, start = inside(tokens, opening), after_group(tokens, opening)
        self._read(test, around)
        passed, failed = (self._conditions(test, holds) for holds in (True, False))
        end, _ = self._statement(tokens, start, around.under(passed))
        way_out, after = _exit_of(tokens[start:end]), around
        self.outline.conditions += failed if way_out else passed
        if way_out:
            after = around.under(failed)
        if way_out in ("break", "return") and around.loops:
            around.loops[-1].conditions += failed
        if text_at(tokens, end) == "else":
            start = end + 1
            end, otherwise = self._statement(tokens, start, around.under(failed))
            if way_out or _exit_of(tokens[start:end]):
                after = otherwise if way_out else around.under(passed)
        return end, after

    def _loop(self, tokens: _Tokens, opening: int, around: _Surroundings) -> int:
        parts = cut_at(inside(tokens, opening), (";",))
        first, test, step = parts if len(parts) == 3 else ((), parts[0], ())
        self._scope = self._scope.new_child()
        self._simple(first, around)
        loop = SourceLoop(self._line(tokens[opening]), self._conditions(test, holds=True))
        self.outline.conditions += loop.conditions
        within = around._replace(loops=(*around.loops, loop))
        self._read(test, within)
        within = within.under(loop.conditions)
        end, _ = self._statement(tokens, after_group(tokens, opening), within)
        self._read(step, within)
        self._scope = self._scope.parents
        return end

    def _do(self, tokens: _Tokens, start: int, around: _Surroundings) -> int:
        loop = SourceLoop(self._line(tokens[start]))
        within = around._replace(loops=(*around.loops, loop))
        end, _ = self._statement(tokens, start + 1, within)
        if text_at(tokens, end + 1) != "(":
            return end
        self._read(test := inside(tokens, end + 1), within)
        loop.conditions += self._conditions(test, holds=True)
        return after_group(tokens, end + 1)

    def _simple(self, statement: _Tokens, around: _Surroundings) -> None:
        for found in variables([*statement, Token("symbol", ";", 0)]):
            name = found.name.text
            self._scope[name] = SourceVariable(name, _is_unsigned(found.specifiers))
            self._declared.add(found.name)
            if text_at(found.suffix, 0) in ("(", "{"):
                self._scope[name].values.append(self._phrase(found.suffix))
        self._read(statement, around)

    def _read(self, expression: _Tokens, around: _Surroundings) -> None:
        if expression:
            self._lines = range(self._line(expression[0]), self._line(expression[-1]) + 1)
            self._expression(expression, around)

    def _expression(self, tokens: _Tokens, around: _Surroundings) -> None:
        if len(parts := cut_at(tokens, (",",))) > 1:
            for part in parts:
                self._expression(part, around)
        elif len(parts := cut_at(tokens, (*ASSIGNMENTS, "?"), most=1)) > 1:
            left, right = parts
            if (operator := tokens[len(left)].text) == "?":
                self._choice(left, right, around)
            else:
                self._assignment(left, operator, right, around)
        elif len(parts := cut_at(tokens, _OR)) > 1:
            self._in_turn(parts, False, around)
        elif len(parts := cut_at(tokens, _AND)) > 1:
            self._in_turn(parts, True, around)
        else:
            self._operands(tokens, around)

    def _choice(self, test: _Tokens, branches: _Tokens, around: _Surroundings) -> None:
        test = test[1:] if text_at(test, 0) == "return" else test
        self._expression(test, around)
        self.outline.conditions += self._conditions(test, holds=True)
        for branch, holds in zip(cut_at(branches, (":",), most=1), (True, False), strict=False):
            self._expression(branch, around.under(self._conditions(test, holds)))

    def _in_turn(self, parts: list[_Tokens], holds: bool, around: _Surroundings) -> None:
        """Each part of an `&&` or an `||` is reached only if those before it have not decided."""
        for part in parts:
            self._expression(part, around)
            around = around.under(self._conditions(part, holds))

    def _assignment(
        self, target: _Tokens, operator: str, value: _Tokens, around: _Surroundings
    ) -> None:
        self._expression(value, around)
        is_declared, stored = not self._declared.isdisjoint(target), self._phrase(value)
        is_name = len(target) == 1 or is_declared
        if is_name and target and target[-1].kind == "name":
            variable = self._variable(target[-1].text)
            variable.values += [stored] * (1 if operator == "=" else 2)
            self._spelled_out[variable] = value
            if not is_declared:  # It may be a __shared__ one.
                self._add(variable.name, Phrase(""), around, operator, stored)
        else:
            self._operands(target, around, operator, stored)

    def _operands(
        self,
        tokens: _Tokens,
        around: _Surroundings,
        assignment: str = "",
        value: Phrase | None = None,
    ) -> None:
        """With an `assignment`, these are its target."""
        steps = [at for at, token in enumerate(tokens) if token.text in ("++", "--")]
        if steps and len(tokens) == 2:
            self._variable(tokens[1 - steps[0]].text).values.append(Phrase(""))
        assignment, at = assignment or ("+=" if steps else ""), 0
        while at < len(tokens):
            text = tokens[at].text
            if text == "[" and at:
                indices, end = subscripts_at(tokens, at)
                for index in indices:
                    self._expression(index, around)
                if tokens[at - 1] not in self._declared:
                    self._add(*self._subscripted(tokens, at), around, assignment, value)
                at = end
            elif text in ("(", "[", "{"):
                self._group(tokens, at, around)
                at = after_group(tokens, at)
            else:
                if _is_dereference(tokens, at):
                    name = tokens[at + 1].text
                    self._add(name, self._moved(Phrase("0"), name), around, assignment, value)
                at += 1

    def _group(self, tokens: _Tokens, opening: int, around: _Surroundings) -> None:
        within, lines = inside(tokens, opening), self._lines
        if tokens[opening].text == "{" and text_at(within, len(within) - 1) in (";", "}"):
            self._scope = self._scope.new_child()
            if text_at(tokens, opening - 1) == ")":  # A lambda.
                heading = inside(tokens, before_group(tokens, opening - 1) + 1)
                self._declare(cut_at(heading, (",",)), is_passed=True)
            self._statement(tokens, opening, around)
            self._scope, self._lines = self._scope.parents, lines
        else:
            self._expression(within, around)

    def _add(
        self,
        array: str,
        index: Phrase,
        around: _Surroundings,
        assignment: str,
        value: Phrase | None,
    ) -> None:
        is_read, is_written = assignment != "=", bool(assignment)
        access = WrittenAccess(
            array, index, self._lines, is_read, is_written, None if is_read else value, *around
        )
        self.outline.accesses.append(access)

    def _subscripted(self, tokens: _Tokens, opening: int) -> tuple[str, Phrase]:
        """The array and the index. What is in brackets, as after a cast, has no name."""
        index = self._phrase(tokens[opening + 1 : subscripts_at(tokens, opening)[1] - 1])
        if tokens[opening - 1].text != ")":
            return tokens[opening - 1].text, self._moved(index, tokens[opening - 1].text)
        base = self._phrase(tokens[before_group(tokens, opening - 1) + 1 : opening])
        return "", replace(index, variables=index.variables + base.variables)

    def _moved(self, index: Phrase, pointer: str) -> Phrase:
        if not (variable := self._variable(pointer)).values:
            return index
        return replace(index, variables=(*index.variables, variable))

    def _phrase(self, tokens: _Tokens) -> Phrase:
        named, loads, at = [], [], 0
        while at < len(tokens):
            token, end = tokens[at], at + 1
            if token.kind == "name" and text_at(tokens, at - 1) not in (".", "->"):
                while text_at(tokens, end) in (".", "->") and tokens[end + 1 :]:
                    end += 2
                name = spelled(tokens[at:end])
                if name.endswith(".shape"):  # CuPy's, which is no data.
                    end = subscripts_at(tokens, end)[1]
                    named.append(self._variable(spelled(tokens[at:end])))
                elif text_at(tokens, end) == "[" and not _is_address(tokens, at - 1):
                    loads.append(self._subscripted(tokens, end))
                    end = subscripts_at(tokens, end)[1]
                elif "atomic" in name and text_at(tokens, end) == "(":
                    loads.append((name, self._phrase(inside(tokens, end))))
                    end = after_group(tokens, end)
                elif _is_dereference(tokens, at - 1):
                    loads.append((name, Phrase("0")))
                else:
                    named.append(self._variable(name))
            at = end
        return Phrase(spelled(tokens), tuple(named), tuple(loads))

    def _variable(self, name: str) -> SourceVariable:
        if name not in self._scope:
            parts = name.split(".")
            found = SourceVariable(name, is_unsigned=any(part in _BUILT_IN for part in parts))
            if parts[1:] and parts[0] in self._scope:
                found.values.append(self._scope[parts[0]].phrase)
            self._scope.maps[-1][name] = found
        return self._scope[name]

    def _conditions(self, test: _Tokens, holds: bool) -> list[Condition]:
        """What is known where the test `holds`, or where it does not."""
        if not (test := without_brackets(test)):
            return []
        for joints, is_each_known in ((_OR, not holds), (_AND, holds)):
            if len(parts := cut_at(test, joints)) > 1:
                found = [one for part in parts for one in self._conditions(part, holds)]
                return found if is_each_known else [replace(c, either=spelled(test)) for c in found]
        if test[0].text in ("!", "not"):
            return self._conditions(test[1:], not holds)
        if len(test) == 1 and len((flag := self._variable(test[0].text)).values) == 1:
            value = self._spelled_out.get(flag, ())
            if any(token.text in _OPPOSITES for token in value):
                return self._conditions(value, holds)
        return [self._comparison(test, holds)]

    def _comparison(self, test: _Tokens, holds: bool) -> Condition:
        text, line = spelled(test), self._line(test[0])
        if len(sides := cut_at(test, tuple(_OPPOSITES))) != 2:
            return Condition(text, line, self._phrase(test), "?", Phrase(""))
        written, (left, right) = test[len(sides[0])].text, map(self._phrase, sides)
        operator = written if holds else _OPPOSITES[written]
        if operator in ("==", "!="):
            return Condition(text, line, left, "==" if operator == "==" else "!=", right, written)
        lesser, greater = (left, right) if "<" in operator else (right, left)
        return Condition(text, line, lesser, "<=" if "=" in operator else "<", greater, written)

    def _line(self, token: Token) -> int:
        return self._source.position(token.start)[0]


def _is_unsigned(specifiers: Sequence[str]) -> bool:
    return not _UNSIGNED.isdisjoint(specifiers) and {"*", "char", "short"}.isdisjoint(specifiers)


def _is_address(tokens: _Tokens, at: int) -> bool:
    return text_at(tokens, at) == "&" and is_unary(tokens, at)


def _is_dereference(tokens: _Tokens, at: int) -> bool:
    is_star = text_at(tokens, at) == "*" and is_unary(tokens, at)
    return is_star and text_at(tokens, at + 1).isidentifier() and text_at(tokens, at + 2) != "["


def _exit_of(statement: _Tokens) -> str:
    """The keyword by which a statement always leaves, if it does."""
    body = inside(statement, 0) if text_at(statement, 0) == "{" else statement
    starts = (text_at(part, 0) for part in cut_at(body, (";",)))
    return next((word for word in starts if word in _EXITS), "")
