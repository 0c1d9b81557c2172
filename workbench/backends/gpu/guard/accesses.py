"""Emits the bounds check of one access: a comparison if its origin is known, or else a search."""

from dataclasses import replace
from typing import NamedTuple

from workbench.backends.gpu.guard.body import SPACE_BITS, Body, extent_of, plain
from workbench.backends.gpu.guard.helpers import SEARCH, called
from workbench.backends.gpu.guard.plan import TILE_OFFSET_BITS, AccessCheck, WarpCheck
from workbench.core import defects
from workbench.core.accesses import is_allowed
from workbench.core.datatypes import Scalar
from workbench.ptx.isa import MemoryUse, effects
from workbench.ptx.matrices import TileMove
from workbench.ptx.origins import Slot, Vague
from workbench.ptx.program import Instruction, Literal, Name, Operand, PtxVariable


class _Shift(NamedTuple):
    """An offset of `constant + register * factor` bytes."""

    constant: int = 0
    register: str = ""
    factor: int = 0


class Bounds(NamedTuple):
    """`code` puts those of `target` in %wb_start and %wb_size, of so many `bits`.

    With `is_whole`, an aligned access that starts inside them also ends inside them.
    """

    target: Slot | PtxVariable
    bits: int
    code: tuple[str, ...]
    is_whole: bool = False


def check_access(body: Body, instruction: Instruction, use: MemoryUse) -> list[str]:
    """An access of unknown size is not checked."""
    origin = body.origins.only(use.base)
    if use.may_write_global and not isinstance(origin, Slot):
        written = [origin] if origin and origin in body.variables else body.program.variables
        body.plan.written_variables.update(written)
    code = _check(body, instruction, use, _Shift()) if use.size else []
    if use.tile or effects(instruction).sync != "matrix":
        return code
    # A warp must not go on to a matrix operation once some of its lanes have been stopped.
    skip, lanes = f"$wb_rows_{instruction.span[0]}", "%wb_size32"
    count = f"popc.b32 {lanes}, {lanes}; cvt.u64.u32 %wb_value, {lanes};"
    return [
        f"mov.u32 {lanes}, %laneid; setp.ge.u32 %wb_p, {lanes}, {use.lanes}; @%wb_p bra {skip};",
        *code,
        f"{skip}: setp.eq.u32 %wb_p, {lanes}, {lanes}; vote.sync.ballot.b32 {lanes}, %wb_p, -1;",
        f"setp.ne.u32 %wb_p, {lanes}, -1;",
        f"@%wb_p {body.stop(instruction, WarpCheck(), count)}",
    ]


def _search_for_ends(
    body: Body, instruction: Instruction, use: MemoryUse, tile: TileMove
) -> list[str]:
    """Of a tile that cannot be traced to an array, only the first and last elements are checked."""
    gaps, last = tile.lines - 1, _Shift(tile.line_bytes - use.word)
    if isinstance(use.stride, Literal):
        last = _Shift(last.constant + gaps * int(use.stride.value) * tile.fragment.bits // 8)
    elif isinstance(use.stride, Name) and tile.fragment.bits >= 8:
        last = _Shift(last.constant, use.stride.text, gaps * use.word)
    element = replace(use, tile=None, size=use.word)
    return [line for end in (_Shift(), last) for line in _check(body, instruction, element, end)]


def _check(body: Body, instruction: Instruction, use: MemoryUse, shift: _Shift) -> list[str]:
    base, origin = use.base, body.origins.only(use.base)
    variable = body.variables.get(origin) if isinstance(origin, str) else None
    is_direct = isinstance(base, Name) and base.text in body.variables
    if use.space == "param" and (is_direct or not variable or not body.is_kernel):
        return []
    if variable:
        if not is_allowed(use.kind, body.space_of(variable)):
            place = extent_of(variable).place(0, use.word, use.size)
            return [body.stop(instruction, defects.WrongSpace(use.kind, place))]
        offset = getattr(base, "offset", 0) + shift.constant
        is_inside = 0 <= offset <= variable.size - use.size and offset % use.size == 0
        if is_direct and is_inside and not (shift.register or use.tile):
            return []
    bits = _address_bits(body, use)
    code = _address(base, bits, shift)
    if bounds := bounds_of(body, use):
        if variable and is_direct and not use.space:
            code.append(f"cvta.{body.space_of(variable)}.u64 %wb_address64, %wb_address64;")
        return code + _compare_one(body, instruction, use, bounds)
    if use.tile:
        return _search_for_ends(body, instruction, use, use.tile)
    return code + _search(body, instruction, use, bits)


def bounds_of(body: Body, use: MemoryUse) -> Bounds | None:
    """None unless the address is traced to one argument or variable that it may be used on."""
    origin, bits = body.origins.only(use.base), _address_bits(body, use)
    if isinstance(origin, str) and (variable := body.variables.get(origin)):
        space = body.space_of(variable)
        if use.space not in ("", space) or not is_allowed(use.kind, space):
            return None
        code = body.bounds_of_variable(variable, bits, is_generic=not use.space)
        return Bounds(variable, bits, tuple(code))
    if isinstance(origin, Slot) and use.space in ("", "global") and bits == 64:
        parameter = body.function.parameters[origin.position].name
        code = [
            f"ld.param.u64 %wb_start64, [{parameter}+{origin.offset}];",
            f"ld.param.u64 %wb_size64, [wb_sizes+{8 * body.plan.slots.index(origin)}];",
        ]
        element = body.slots[origin].target
        is_whole = isinstance(element, Scalar) and use.size <= element.size
        return Bounds(origin, bits, tuple(code), is_whole)
    return None


def compare(bounds: Bounds, size: int, span: int = 0, is_added: bool = False) -> list[str]:
    """Sets %wb_p if an access at %wb_address, or `span` bytes after it, is out of bounds.

    With `is_added`, a %wb_p that is set stays so. %wb_start is left with the offset.
    """
    bits = bounds.bits
    address, start, limit = (f"%wb_{name}{bits}" for name in ("address", "start", "size"))
    code = [*bounds.code, f"sub.s{bits} {start}, {address}, {start};"]
    if margin := span + (0 if bounds.is_whole else size - 1):
        code += [f"sub.s{bits} {limit}, {limit}, {margin};", f"max.s{bits} {limit}, {limit}, 0;"]
    # As unsigned, a negative offset is too large as well.
    if is_added:
        return [*code, f"setp.ge.or.u{bits} %wb_p, {start}, {limit}, %wb_p;"]
    return [*code, f"setp.ge.u{bits} %wb_p, {start}, {limit};"]


def _address_bits(body: Body, use: MemoryUse) -> int:
    return body.function.registers.get(getattr(use.base, "text", ""), 64)


def _compare_one(body: Body, instruction: Instruction, use: MemoryUse, bounds: Bounds) -> list[str]:
    target, bits = bounds.target, bounds.bits
    check = AccessCheck(use, target if isinstance(target, Slot) else extent_of(target))
    if use.tile:
        return [*bounds.code, *_compare_tile(body, instruction, check, use.tile, bits)]
    code = compare(bounds, use.size)
    if use.size > 1:
        if bits == 64:
            code.append("cvt.u32.u64 %wb_address32, %wb_address64;")
        code += [
            f"and.b32 %wb_address32, %wb_address32, {use.size - 1};",
            "setp.ne.or.u32 %wb_p, %wb_address32, 0, %wb_p;",
        ]
    widen = "mov.u64" if bits == 64 else "cvt.s64.s32"
    details = f"{widen} %wb_value, %wb_start{bits}; {widen} %wb_limit, %wb_size{bits};"
    if bounds.is_whole and use.size > 1:  # `compare` has not taken this off.
        details += f" sub.s64 %wb_limit, %wb_limit, {use.size - 1};"
    _add_site_for_misalignment(body, instruction, check)
    return [*code, f"@%wb_p {body.stop(instruction, check, details)}"]


def _add_site_for_misalignment(body: Body, instruction: Instruction, check: AccessCheck) -> None:
    """Comes just before the access's own. A misaligned thread that is in bounds has another bug."""
    if check.use.size > 1:
        body.site(instruction, check)


def _compare_tile(
    body: Body, instruction: Instruction, check: AccessCheck, tile: TileMove, bits: int
) -> list[str]:
    """The record's value has the stride above the offset."""
    stride, element_bits = check.use.stride, tile.fragment.bits
    given = plain(stride.text) if isinstance(stride, Name) else getattr(stride, "value", 0)
    widened = [f"cvt.u64.u32 %wb_{name}64, %wb_{name}32;" for name in ("address", "start", "size")]
    record = f"mad.lo.s64 %wb_value, %wb_stride, {1 << TILE_OFFSET_BITS}, %wb_start64;"
    return [
        *(widened if bits == 32 else []),
        f"mov.b32 %wb_size32, {given}; cvt.s64.s32 %wb_stride, %wb_size32;",
        f"setp.lt.s32 %wb_p, %wb_size32, {tile.length};",
        *(["setp.ne.and.s32 %wb_p, %wb_size32, 0, %wb_p;"] if check.use.kind == "load" else []),
        "sub.s64 %wb_start64, %wb_address64, %wb_start64;",
        "setp.ge.or.u64 %wb_p, %wb_start64, %wb_size64, %wb_p;",
        f"mul.lo.s64 %wb_value, %wb_stride, {element_bits};",
        "shl.b64 %wb_address64, %wb_address64, 3; or.b64 %wb_address64, %wb_address64, %wb_value;",
        f"and.b64 %wb_address64, %wb_address64, {8 * tile.alignment - 1};",
        "setp.ne.or.u64 %wb_p, %wb_address64, 0, %wb_p;",
        "shr.s64 %wb_value, %wb_value, 3;",
        f"mad.lo.s64 %wb_value, %wb_value, {tile.lines - 1}, %wb_start64;",
        f"add.s64 %wb_value, %wb_value, {tile.line_bytes};",
        "setp.gt.or.s64 %wb_p, %wb_value, %wb_size64, %wb_p;",
        f"@%wb_p {body.stop(instruction, check, record)}",
    ]


def _search(body: Body, instruction: Instruction, use: MemoryUse, bits: int) -> list[str]:
    body.plan.searches = True
    if use.space in ("", "global") and body.origins.of(use.base) & {Vague.LOADED, Vague.NUMBER}:
        body.has_untraced_address = True
    code = ["cvt.u64.u32 %wb_address64, %wb_address32;"] if bits == 32 else []
    if use.space:
        code.append(f"cvta.{use.space}.u64 %wb_address64, %wb_address64;")
    check = AccessCheck(use, None)
    _add_site_for_misalignment(body, instruction, check)
    site = body.site(instruction, check)
    spaces = sum(
        bit
        for space, bit in SPACE_BITS.items()
        if use.space in ("", space) and is_allowed(use.kind, space)
    )
    arguments = site, "%wb_address64", use.size, spaces, "%wb_frame"
    search = called(SEARCH, body.plan.architecture, *arguments, result="%wb_site")
    return [*code, search, "setp.eq.u32 %wb_p, %wb_site, 0;", "@%wb_p exit;"]


def _address(base: Operand, bits: int, shift: _Shift) -> list[str]:
    address = f"%wb_address{bits}"
    assert isinstance(base, Name | Literal)
    source, offset = (plain(base.text), base.offset) if isinstance(base, Name) else (base.value, 0)
    code = [f"mov.u{bits} {address}, {source};"]
    if offset + shift.constant:
        code.append(f"add.s{bits} {address}, {address}, {offset + shift.constant};")
    if shift.register:
        form = "mad.wide.s32" if bits == 64 else "mad.lo.s32"
        code.append(f"{form} {address}, {plain(shift.register)}, {shift.factor}, {address};")
    return code
