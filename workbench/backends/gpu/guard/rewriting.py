"""Makes a module of one guarded kernel, with the functions and variables that it needs."""

import re
from collections.abc import Collection, Sequence

from workbench.backends.gpu.guard.body import Body, extent_of
from workbench.backends.gpu.guard.checks import FunctionGuard
from workbench.backends.gpu.guard.frames import frame_code
from workbench.backends.gpu.guard.helpers import FAULT, SEARCH, definition
from workbench.backends.gpu.guard.plan import GuardPlan, Unguardable
from workbench.backends.gpu.guard.records import RECORD_BYTES, RECORDS, STATE, STATE_BYTES
from workbench.core.datatypes import CType, Opaque, Pointer, Scalar, leaves
from workbench.core.signatures import Signature
from workbench.ptx.dataflow import call_parts, closure, reachable
from workbench.ptx.isa import effects
from workbench.ptx.mangling import is_compilers_own
from workbench.ptx.origins import pointer_slots
from workbench.ptx.program import Function, Program, PtxVariable, names_in

_PREAMBLE = re.compile(r"^\.(?:version|target|address_size)\b.*", re.MULTILINE)
_LINKAGE = re.compile(r"^\.(?:visible|weak)\s+")
_NARROW_SHARED = re.compile(r"\.shared \.align [1248] ")
_UNDERSTOOD_CALLS = ("vprintf", "__assertfail")


def guard_kernel(
    program: Program,
    name: str,
    signature: Signature,
    architecture: int,
    own_paths: Collection[str],
    always_searches: bool = False,
) -> GuardPlan:
    """Raises Unguardable if checks could stop a correct kernel.

    `always_searches` is for an argument that points into the middle of its memory, or whose memory
    ends inside an element.
    """
    functions, variable_names = reachable(program, program.functions[name])
    callees = {function.name: _callees(program, function) for function in functions}
    slots = {} if always_searches else pointer_slots(signature)
    recursive = {f for f in callees if f in closure(f, lambda at: callees.get(at, ()))}
    plan = GuardPlan(list(slots), architecture, recursive=recursive)
    # In the program's order, since one may be initialised with the address of another.
    variables = [found for found in program.variables.values() if found.name in variable_names]
    for found in variables:
        targets = (target.text for _, target in found.pointers)
        if found.space == "global" and not all(map(is_compilers_own, targets)):
            raise Unguardable(f"the variable {extent_of(found).name} holds a pointer")
    plan.module_variables = {
        found.name: extent_of(found)
        for found in variables
        if found.space != "shared" and not found.pointers and not is_compilers_own(found.name)
    }
    # The kernel lists these for a search, so they cannot stay inside the functions that use them.
    in_callees = (found for function in functions[1:] for found in function.variables)
    hoisted = [found for found in in_callees if found.space == "shared" and "#" not in found.name]
    bodies = [
        Body(program, function, plan, own_paths, slots if function.name == name else None)
        for function in functions
    ]
    guards = list(map(FunctionGuard, bodies))
    plan.takes_any_tensor = any(body.has_untraced_address for body in bodies) and (
        any(_may_hide_address(parameter.type) for parameter in signature.parameters)
        or any(extent.size >= 8 for extent in plan.module_variables.values())
    )
    frames = [frame_code(bodies[0], [*variables, *hoisted], _uses_reserved_memory(functions))]
    frames += [frame_code(body, [], False) for body in bodies[1:]]
    prints = any("vprintf" in found for found in callees.values())
    calls_fault = not plan.has_loops and any(body.stubs for body in bodies)
    parts = [
        *_PREAMBLE.findall(program.text),
        *([program.declarations["vprintf"]] if prints else []),
        *(_exported(program.declarations[found.name], found.space) for found in variables),
        *(f".shared .align {v.alignment} .b8 {v.name}[{v.size}];" for v in hoisted),
        f".visible .global .align 8 .b8 {STATE}[{STATE_BYTES}];",
        f".visible .global .align 8 .b8 {RECORDS}[{RECORD_BYTES * max(1, len(plan.sites))}];",
        *([definition(FAULT, architecture)] if calls_fault else []),
        *([definition(SEARCH, architecture)] if plan.searches else []),
        *(f"{guard.heading};" for guard in guards[1:]),
        *map(FunctionGuard.text, guards, frames),
    ]
    own = (found for function in functions for found in function.variables)
    plan.ptx = _with_known_alignment("\n".join(parts), [*variables, *own])
    return plan


def _with_known_alignment(ptx: str, variables: Sequence[PtxVariable]) -> str:
    """Says so if every shared array lies at a multiple of 16, whatever order the linker chooses.

    Only then can the assembler join four loads into one, as it does in the unguarded kernel.
    """
    if any(found.size % 16 for found in variables if found.space == "shared"):
        return ptx
    return _NARROW_SHARED.sub(".shared .align 16 ", ptx)


def _callees(program: Program, function: Function) -> set[str]:
    called = set()
    if any("__cudaCDP" in name for name in function.operand_names):
        raise Unguardable("it launches a kernel itself")
    for instruction in function.instructions:
        names = set(names_in(instruction.operands))
        if effects(instruction).control == "call":
            callee = call_parts(instruction.operands)[1].text
            called.add(callee)
            if callee in ("malloc", "free"):
                raise Unguardable("it uses the device heap, whose bounds are not known")
            if callee in function.registers:
                raise Unguardable("it calls through a function pointer")
            if callee not in program.functions and callee not in _UNDERSTOOD_CALLS:
                raise Unguardable(f"it calls {callee}")
        elif not names.isdisjoint(program.functions):
            raise Unguardable("it takes the address of a function")
        elif any("%envreg" in name for name in names):
            raise Unguardable("it synchronises its whole grid, which a stopped thread would hang")
        elif effects(instruction).makes_address:
            raise Unguardable(f"it gets addresses from the instruction {instruction.form}")
        for variable in filter(None, map(program.variables.get, names)):
            if any(target.text in program.functions for _, target in variable.pointers):
                raise Unguardable("it uses a table of functions")
    return called


def _may_hide_address(ctype: CType) -> bool:
    for leaf in leaves(ctype):
        if isinstance(leaf, Pointer) and _may_hide_address(leaf.target):
            return True
        is_wide_integer = isinstance(leaf, Scalar) and leaf.size == 8 and not leaf.is_float
        if is_wide_integer or isinstance(leaf, Opaque):
            return True
    return False


def _uses_reserved_memory(functions: Sequence[Function]) -> bool:
    """From compute capability 8.0, cooperative groups work in shared memory kept for the driver."""
    return any(name.startswith("%reserved_smem") for f in functions for name in f.operand_names)


def _exported(declaration: str, space: str) -> str:
    """The driver finds a linked module's variables only if they are visible."""
    return declaration if space == "shared" else f".visible {_LINKAGE.sub('', declaration)}"
