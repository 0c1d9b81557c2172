"""Decodes a PTX function into basic blocks of steps. This happens once for each function."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import partial

from workbench.backends.interpreter.costs import with_local_memory
from workbench.backends.interpreter.decoding import Decoder, Step, Unsupported
from workbench.backends.interpreter.flow import BasicBlock, Call, Routine, arrange
from workbench.backends.interpreter.instructions import library
from workbench.backends.interpreter.instructions.table import decode
from workbench.backends.interpreter.row_bounds import row_checks
from workbench.backends.interpreter.state import Group
from workbench.backends.interpreter.undefined_reads import RegisterWatch
from workbench.backends.interpreter.values import DTYPES
from workbench.core.datatypes import Pointer
from workbench.core.errors import SimulatorLimit
from workbench.core.sources import SourceFile, excerpt, place
from workbench.ptx.dataflow import call_parts, jump_targets
from workbench.ptx.isa import CLUSTERS, effects, is_fence, memory_uses
from workbench.ptx.origins import Slot
from workbench.ptx.program import Function, Instruction, Name, Operand, Program
from workbench.ptx.signals import Purpose, find_purposes

_SLOT_ALIGNMENT = 16


def translate(
    function: Function,
    program: Program,
    sources: Mapping[str, SourceFile],
    slots: Mapping[Slot, Pointer] | None,
    is_stepped: bool = False,
) -> Routine:
    """`slots` is None unless the function is a kernel.

    With `is_stepped`, observers are told of every instruction, which is several times as slow.
    """
    purposes = find_purposes(function, slots or {})

    def attempt(unset: Collection[str]) -> Routine:
        watch = RegisterWatch(function, unset)
        translator = _Translator(function, program, slots is not None, watch, is_stepped)
        for position, instruction in enumerate(function.instructions):
            try:
                translator.add(position, instruction, purposes.get(position, Purpose()))
            except Unsupported as unsupported:
                raise _refusal(instruction, str(unsupported), sources) from None
        return translator.finish()

    routine = attempt(())
    read_before_set = routine.entry.live_in.intersection(function.registers)
    return attempt(read_before_set) if read_before_set else routine


def _refusal(
    instruction: Instruction, detail: str, sources: Mapping[str, SourceFile]
) -> SimulatorLimit:
    what = detail or f"the PTX instruction {instruction.form}"
    if re.match(r"%(n?cluster|is_explicit_cluster)", detail):
        what = f"{CLUSTERS} ({detail})"
    elif feature := effects(instruction).feature:
        what = f"{feature} ({instruction.form})"
    message = f"the simulator cannot run {what}. This kernel needs a GPU."
    return limit_at(instruction, message, sources)


def limit_at(
    instruction: Instruction, message: str, sources: Mapping[str, SourceFile]
) -> SimulatorLimit:
    for location in instruction.locations:
        if source := sources.get(location.path):
            shown = excerpt(location.line, source.line(location.line))
            return SimulatorLimit(f"{place(source.name, location.line)}: {message}\n{shown}")
    return SimulatorLimit(message)


class _Translator:
    def __init__(
        self,
        function: Function,
        program: Program,
        is_kernel: bool,
        watch: RegisterWatch,
        is_stepped: bool,
    ) -> None:
        self._is_stepped = is_stepped
        self._watch = watch
        self._function = function
        self._program = program
        self._is_kernel = is_kernel
        self._sizes = {variable.name: variable.size for variable in function.declared}
        self._symbols = {*self._sizes, *program.variables, *program.functions}
        self._labelled: dict[int, BasicBlock] = defaultdict(BasicBlock)
        # A -G build is full of labels that nothing jumps to, and of jumps to the next instruction.
        # Neither ends a block, since each block costs as much as several instructions.
        self._label_positions = {
            target
            for position, found in enumerate(function.instructions)
            for target in jump_targets(function, found)
            if not _is_idle_jump(function, position)
        }
        self._block = BasicBlock()
        self._routine = Routine(function, entry=self._block)
        self._routine.has_fence = any(map(is_fence, function.instructions))
        self._routine.has_block_scope = any(
            use.may_write_global
            for found in function.instructions
            if "cta" in found.modifiers and found.opcode != "mbarrier"
            for use in memory_uses(found)
        )
        if watch.flags:
            self._block.steps.append(watch.start)
            self._block.writes |= watch.flags
        self._read_anywhere = {
            getattr(operand, "text", "")
            for instruction in function.instructions
            for operand in (instruction.predicate, *instruction.operands[1:])
        }

    def add(self, position: int, instruction: Instruction, purpose: Purpose) -> None:
        decoder = Decoder(instruction, self._function, self._symbols, purpose)
        self._routine.acts_on_signals |= purpose.decides
        if position in self._label_positions:
            self._fall_into(self._labelled[position])
        if _is_idle_jump(self._function, position):
            self._record(decoder)
            return
        if instruction.predicate is None:
            self._add_unpredicated(decoder)
            return
        # A predicated instruction becomes a branch around it, so that no step needs a mask.
        after, predicated = BasicBlock(), BasicBlock()
        is_jump = effects(instruction).control == "branch"
        taken = self._target(instruction.operands[0]) if is_jump else predicated
        self._block.selector = decoder.reader(instruction.predicate, DTYPES["pred"])
        self._block.condition = instruction.predicate
        self._block.steps += self._watch.check(decoder, [instruction.predicate.text])
        self._block.successors = [after, taken]
        self._record(decoder, counted=is_jump)
        if not is_jump:
            self._block = predicated
            self._add_unpredicated(Decoder(instruction, self._function, self._symbols, purpose))
            self._block.successors = [after]
        self._block = after

    def finish(self) -> Routine:
        self._fall_into(self._labelled[len(self._function.instructions)])
        self._block.exits = self._is_kernel
        arrange(entry := self._routine.entry)
        if self._is_kernel:
            entry.cost = with_local_memory(entry.cost, self._function)
        return self._routine

    def _add_unpredicated(self, decoder: Decoder) -> None:
        instruction, block = decoder.instruction, self._block
        control, operands = effects(instruction).control, instruction.operands
        if control == "call":
            self._add_call(decoder)
            return
        if control == "branch":
            block.successors = [self._target(operands[0])]
        elif control == "indexed branch":
            block.selector = decoder.reader(operands[0], DTYPES["u32"])
            block.condition = operands[0]
            labels = self._function.branch_tables[_name(operands[1])]
            block.successors = [self._target(Name(label)) for label in labels]
        elif control in ("return", "exit"):
            block.exits = self._is_kernel or control == "exit"
        else:
            self._add_step(decoder, decode(decoder))
            return
        self._record(decoder)
        self._block = BasicBlock()

    def _add_step(self, decoder: Decoder, step: Step) -> None:
        if self._is_stepped:  # Ahead of any wait, which a thread may never get past.
            self._block.steps.append(partial(_tell_attempt, decoder.instruction))
        if decoder.rendezvous:
            self._fall_into(BasicBlock(rendezvous=decoder.rendezvous))
        checks = *self._watch.check(decoder), *row_checks(decoder)
        self._block.steps += [*checks, step, *self._watch.update(decoder)]
        # An atomicAdd whose result nobody reads cannot be waiting for anything.
        self._block.polls |= decoder.may_poll and bool(decoder.writes & self._read_anywhere)
        self._record(decoder)

    def _add_call(self, decoder: Decoder) -> None:
        results, callee, arguments = call_parts(decoder.operands)
        slots = tuple(map(_name, (*results, *arguments)))
        offset = 0
        for slot in slots:
            if slot not in self._sizes:
                raise Unsupported
            self._routine.slots[slot] = offset
            offset += self._sizes[slot] + -self._sizes[slot] % _SLOT_ALIGNMENT
        self._routine.slot_bytes = max(self._routine.slot_bytes, offset)
        if callee.text in library.FUNCTIONS:
            self._add_step(decoder, library.FUNCTIONS[callee.text](decoder, arguments))
            return
        if callee.text in self._program.functions:
            self._block.call = Call(callee.text, slots)
        elif callee.text in self._function.registers:
            self._block.call = Call(decoder.reader(callee, DTYPES["u64"]), slots)
        else:
            raise Unsupported(_external_feature(callee.text))
        self._block.polls = True  # The callee may poll.
        self._record(decoder)
        self._fall_into(BasicBlock())

    def _record(self, decoder: Decoder, counted: bool = True) -> None:
        block = self._block
        if counted:
            block.instructions.append(decoder.instruction)
            if self._is_stepped:
                block.steps.append(partial(_tell_executed, decoder.instruction))
        block.reads |= decoder.reads - block.writes
        block.writes |= decoder.writes

    def _fall_into(self, block: BasicBlock) -> None:
        self._block.successors = [block]
        self._block = block

    def _target(self, label: Operand) -> BasicBlock:
        return self._labelled[self._function.labels[_name(label)]]


def _tell_attempt(instruction: Instruction, group: Group) -> None:
    for observer in group.batch.observers:
        observer.on_attempt(group, instruction)


def _tell_executed(instruction: Instruction, group: Group) -> None:
    for observer in group.batch.observers:
        observer.on_executed(group, instruction)


def _is_idle_jump(function: Function, position: int) -> bool:
    jump = function.instructions[position]
    is_plain = jump.opcode == "bra" and jump.predicate is None
    return is_plain and jump_targets(function, jump) == [position + 1]


def _external_feature(function: str) -> str:
    if re.match(r"_*cuda(CDP2)?(Launch|GetParameterBuffer)", function):
        return "dynamic parallelism (a launch from a kernel)"
    return f"a call of {function}"


def _name(operand: Operand) -> str:
    if not isinstance(operand, Name):
        raise Unsupported
    return operand.text
