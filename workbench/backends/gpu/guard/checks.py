"""Puts the checks into one function: before each access, backward jump, call, assert and trap.

A check that fails jumps to a stub after the function's end, off the fast path.
"""

import re
from collections.abc import Iterable, Sequence

from workbench.backends.gpu.guard.accesses import check_access
from workbench.backends.gpu.guard.body import Body, plain
from workbench.backends.gpu.guard.helpers import CHECK_CLOCK, FAULT, called, inlined
from workbench.backends.gpu.guard.plan import DepthCheck, LoopCheck
from workbench.backends.gpu.guard.records import MAX_DEPTH_OFFSET, STATE
from workbench.backends.gpu.guard.stretches import Stretch, stretches
from workbench.backends.gpu.guard.textures import check_fetch
from workbench.core import defects
from workbench.ptx.dataflow import call_parts, jump_targets, loop_statement
from workbench.ptx.isa import effects, memory_uses
from workbench.ptx.program import Instruction, names_in

# A loop first reads the clock after this many iterations, so short loops never pay for it.
_ITERATIONS_BEFORE_FIRST_CHECK = 24
_CLOCK_SAMPLING_MASK = 0x3F0
_REGISTERS = """
.reg .pred %wb_p;
.reg .b32 %wb_site, %wb_turns, %wb_depth, %wb_address32, %wb_start32, %wb_size32;
.reg .b64 %wb_value, %wb_limit, %wb_stride, %wb_frame, %wb_address64, %wb_start64, %wb_size64;"""
_DECLARATION = re.compile(r"\.(shared|local) [^;]*?([\w$]+)(?:\[\d*\])*;")
_DEBUG_LINE = re.compile(r"^\s*\.loc\b.*", re.MULTILINE)

_LOOSELY_ROUNDED = re.compile(r"(?!(ld|st|mov|setp|selp)\.|.*\.r[nzmp]i?\.).*\.b?f(16|32|64)")


class FunctionGuard:
    def __init__(self, body: Body) -> None:
        self._body = body
        # The text to put in place of each instruction that changes.
        self._replacements: dict[Instruction, str] = {}
        for position, instruction in enumerate(body.function.instructions):
            self._guard(position, instruction)
        for stretch in stretches(body, self._replacements):
            self._test_ahead(stretch)

    @property
    def heading(self) -> str:
        # These occupancy hints could leave the checks too few registers.
        heading = re.sub(r"\.(minnctapersm|maxnreg) \d+|^\.weak", "", self._body.function.heading)
        added = [".param .b64 wb_caller", ".param .b32 wb_caller_depth"]
        if self._body.is_kernel:
            slots = len(self._body.slots)
            added = [f".param .align 8 .b8 wb_sizes[{8 * slots}]"] if slots else []
        name = re.escape(self._body.function.name)
        found = re.search(rf"(?<![\w$.])({name})\s*(?:\(([^)]*)\))?(?![\w$])", heading)
        assert found is not None
        parameters = ", ".join(filter(str.strip, [found[2] or "", *added]))
        return f"{heading[: found.end(1)]}({parameters}){heading[found.end() :]}"

    def text(self, frame: Sequence[str]) -> str:
        start, end = self._body.function.span
        inside = self._rewritten(start, end - 1, sorted(self._replacements, key=lambda at: at.span))
        # Declarations move ahead of the frame's code. A callee's shared ones move to the module.
        declarations = []
        for found in _DECLARATION.finditer(inside):
            if found[2] in self._body.variables:  # Not one inside inline assembly's braces.
                if self._body.is_kernel or found[1] == "local":
                    declarations.append(found[0])
                inside = inside.replace(found[0], "", 1)
        opening = ["mov.u64 %wb_frame, 0;", "mov.u32 %wb_depth, 0;"]
        if not self._body.is_kernel:
            opening = [
                "ld.param.u64 %wb_frame, [wb_caller];",
                "ld.param.u32 %wb_depth, [wb_caller_depth];",
                "add.u32 %wb_depth, %wb_depth, 1;",
            ]
        opening.append(f"mov.u32 %wb_turns, {_ITERATIONS_BEFORE_FIRST_CHECK};")
        ending = ["exit;", *self._body.stubs]
        if self._body.stubs:
            plan = self._body.plan
            use = inlined if plan.has_loops else called
            record = use(FAULT, plan.architecture, "%wb_site", "%wb_value", "%wb_limit")
            ending += ["$wb_fault:", record, "exit;"]
        parts = [self.heading, "{", _REGISTERS, *declarations, *opening, *frame, inside]
        return "\n".join([*parts, *ending, "}"])

    def _rewritten(self, position: int, end: int, instructions: Iterable[Instruction]) -> str:
        """A range of the program's text, with these instructions of it replaced."""
        text, parts = self._body.program.text, []
        for instruction in instructions:
            parts += [text[position : instruction.span[0]], self._replacements[instruction]]
            position = instruction.span[1]
        return _DEBUG_LINE.sub("", "".join([*parts, text[position:end]]))

    def _test_ahead(self, stretch: Stretch) -> None:
        """Moves a stretch's checks into a copy of it, and puts one test in their place."""
        first, last = stretch.instructions[0], stretch.instructions[-1]
        checked = [found for found in stretch.instructions if found in self._replacements]
        # A thread that gets as far as the last check fails it.
        checks, _, jump = self._replacements[last].rpartition("@%wb_p ")
        self._replacements[last] = checks + jump.partition("\n")[0]
        copy = self._rewritten(first.span[0], last.span[1], checked)
        label = f"$wb_copy_{first.span[0]}"
        self._body.stubs.append(f"{label}: {{\n{copy}\n{'}' * stretch.depth}}}")
        for instruction in checked:
            del self._replacements[instruction]
        original = self._body.program.text[slice(*first.span)]
        self._replacements[first] = "\n".join([*stretch.test(), f"@%wb_p bra {label};", original])

    def _guard(self, position: int, instruction: Instruction) -> None:
        body, control = self._body, effects(instruction).control
        original = text = body.program.text[slice(*instruction.span)]
        body.plan.synchronises |= bool(effects(instruction).sync or effects(instruction).feature)
        if _LOOSELY_ROUNDED.match(instruction.form):
            body.plan.loosely_rounded.add(instruction.opcode)
        uses = memory_uses(instruction)
        before = [line for use in uses for line in check_access(body, instruction, use)]
        before += check_fetch(body, instruction)
        if backward := [at for at in jump_targets(body.function, instruction) if at <= position]:
            statement = loop_statement(body.function.instructions[min(backward)], instruction)
            before = self._check_clock(statement, position - min(backward), instruction)
        elif control == "trap":
            before, text = [body.stop(instruction, defects.Trap())], ""
        elif control == "call":
            before, text = self._guard_call(position, instruction, original)
        if before and (predicate := instruction.predicate):
            skip = f"$wb_skip_{position}"
            leave = f"@{'' if predicate.negated else '!'}{plain(predicate.text)} bra {skip};"
            before = [leave, *before, f"{skip}:"]
        if before or text != original:
            self._replacements[instruction] = "\n".join([*before, text])

    def _check_clock(
        self, instruction: Instruction, length: int, jump: Instruction | None = None
    ) -> list[str]:
        self._body.plan.has_loops = True
        check = LoopCheck((self._body.is_kernel, length), self._body.function, jump)
        site = self._body.site(instruction, check)
        return [
            "sub.u32 %wb_turns, %wb_turns, 1;",
            "setp.ne.u32 %wb_p, %wb_turns, 0;",
            f"@%wb_p bra $wb_turn_{site};",
            inlined(CHECK_CLOCK, self._body.plan.architecture, site, result="%wb_turns"),
            "setp.eq.u32 %wb_p, %wb_turns, 0;",
            "@%wb_p exit;",
            f"$wb_turn_{site}:",
        ]

    def _guard_call(self, position: int, call: Instruction, original: str) -> tuple[list[str], str]:
        """Returns the checks that go before a call, and the text that replaces it."""
        returned, callee, arguments = call_parts(call.operands)
        if callee.text == "__assertfail":
            stores = [self._store_to(name, position) for name in names_in(arguments)]
            self._replacements.update(dict.fromkeys(stores, ""))
            text = self._body.variables.get(str(self._body.origins.only(stores[0].operands[1])))
            condition = text.initial.rstrip(b"\0").decode(errors="replace") if text else "..."
            return [self._body.stop(call, defects.FailedAssert(condition))], ""
        if callee.text not in self._body.program.functions:
            return [], original
        self._body.plan.calls.setdefault(callee.text, []).append((self._body.function, call))
        before = []
        if callee.text in self._body.plan.recursive:
            before = [
                f"ld.global.u32 %wb_size32, [{STATE}+{MAX_DEPTH_OFFSET}];",
                "setp.ge.u32 %wb_p, %wb_depth, %wb_size32;",
                f"@%wb_p {self._body.stop(call, DepthCheck())}",
                # Each call restarts the iteration count, so the deadline is checked at random.
                "mov.u32 %wb_size32, %clock;",
                f"and.b32 %wb_size32, %wb_size32, {_CLOCK_SAMPLING_MASK};",
                "setp.eq.u32 %wb_p, %wb_size32, 0;",
                "selp.u32 %wb_turns, 1, %wb_turns, %wb_p;",
                *self._check_clock(call, 0),
            ]
        result = f"({', '.join(map(plain, names_in(returned)))}), " if returned else ""
        passed = ", ".join([*map(plain, names_in(arguments)), "wb_frame", "wb_depth"])
        predicate = original[: original.index("call")]
        return before, (
            "{ .param .b64 wb_frame; .param .b32 wb_depth;\n"
            "st.param.b64 [wb_frame], %wb_frame; st.param.b32 [wb_depth], %wb_depth;\n"
            f"{predicate}call {result}{callee.text}, ({passed}); }}"
        )

    def _store_to(self, parameter: str, call_position: int) -> Instruction:
        earlier = reversed(self._body.function.instructions[:call_position])
        return next(found for found in earlier if parameter in names_in(found.operands[:1]))
