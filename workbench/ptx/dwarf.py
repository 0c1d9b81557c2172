"""Reads the DWARF in a debug build's PTX: its entries, and the C types that they describe."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

from workbench.core.datatypes import (
    SCALAR_OF_DTYPE,
    SCALARS,
    VOID,
    Array,
    CType,
    Field,
    Opaque,
    Pointer,
    Struct,
)

_SECTION = re.compile(r"\.section\s+\.debug_(info|abbrev|loc)\s*\{(.*?)\}", re.DOTALL)
_DATA = re.compile(r"\.b(8|16|32|64)\s+(.*)")
_QUALIFIERS = ("typedef", "const_type", "volatile_type", "restrict_type")
_DTYPE_OF_ENCODING = {2: "bool", 4: "float", 5: "int", 6: "int", 7: "uint", 8: "uint"}


def debug_sections(ptx: str, address_of: Callable[[str], int] = lambda _: 0) -> dict[str, bytes]:
    """The sections' bytes. Only the assembler could resolve a label, so `address_of` does that."""
    sections = {}
    for name, body in _SECTION.findall(ptx):
        data = bytearray()
        for bits, values in _DATA.findall(body):
            for value in map(str.strip, values.partition("//")[0].split(",")):
                if value.lstrip("-").isdigit():
                    number = int(value)
                elif value.startswith("."):  # A place in another section.
                    number = int(value.partition("+")[2] or 0)
                else:
                    number = address_of(value)
                data += (number % (1 << int(bits))).to_bytes(int(bits) // 8, "little")
        sections[name] = bytes(data)
    return sections


@cache
def _expression_parser(structs: Any) -> Any:
    from elftools.dwarf.dwarf_expr import DWARFExprParser

    return DWARFExprParser(structs)


def expression(entry: Any, attribute: str) -> list[Any]:
    """The operations of an attribute, or none if it is not a DWARF expression."""
    data = value_of(entry, attribute)
    return operations(entry, data) if isinstance(data, list) else []


def operations(entry: Any, data: Sequence[int]) -> list[Any]:
    return list(_expression_parser(entry.cu.structs).parse_expr(data))


def top_level_entries(sections: dict[str, bytes]) -> Iterator[Any]:
    from inspect import signature

    from elftools.dwarf.dwarfinfo import DebugSectionDescriptor, DwarfConfig, DWARFInfo

    if "info" not in sections:
        return
    # The constructor wants every DWARF section by name, and each release knows more of them.
    arguments: dict[str, Any] = dict.fromkeys(signature(DWARFInfo).parameters)
    arguments["config"] = DwarfConfig(True, "x64", 8)
    for name, data in sections.items():
        descriptor = DebugSectionDescriptor(io.BytesIO(data), f".debug_{name}", 0, len(data), 0)
        arguments[f"debug_{name}_sec"] = descriptor
    waiting = [unit.get_top_DIE() for unit in DWARFInfo(**arguments).iter_CUs()]
    while waiting:
        for entry in waiting.pop().iter_children():
            if tag_of(entry) == "namespace":
                waiting.append(entry)
            elif tag_of(entry) in ("subprogram", "variable"):
                yield entry


def tag_of(entry: Any) -> str:
    return str(entry.tag).removeprefix("DW_TAG_")


def value_of(entry: Any, attribute: str) -> Any:
    found = entry.attributes.get(f"DW_AT_{attribute}")
    return found.value if found else None


def text_of(entry: Any, attribute: str) -> str:
    return (value_of(entry, attribute) or b"").decode(errors="replace")


def children(entry: Any, *tags: str) -> list[Any]:
    return [child for child in entry.iter_children() if tag_of(child) in tags]


def _unqualified(owner: Any) -> tuple[Any, bool]:
    """The entry for an owner's type, past typedefs, and whether that type is const."""
    const = False
    while "DW_AT_type" in owner.attributes:
        owner = owner.get_DIE_from_attribute("DW_AT_type")
        if tag_of(owner) not in _QUALIFIERS:
            return owner, const
        const |= tag_of(owner) == "const_type"
    return None, const


def type_of(owner: Any, enclosing: tuple[int, ...] = ()) -> CType:
    """`enclosing` holds the structs being read, since one may point to its own kind."""
    entry, _ = _unqualified(owner)
    if entry is None or tag_of(entry) == "unspecified_type":
        return VOID
    tag, name, size = tag_of(entry), text_of(entry, "name"), value_of(entry, "byte_size") or 1
    if name in SCALARS:
        return SCALARS[name]
    if tag == "base_type":
        dtype = f"{_DTYPE_OF_ENCODING.get(value_of(entry, 'encoding'))}{8 * size}"
        return SCALAR_OF_DTYPE.get(dtype) or Opaque(name, size)
    if tag == "enumeration_type":
        signed = all(
            value_of(child, "const_value") < 1 << 8 * size - 1 for child in entry.iter_children()
        )
        return SCALAR_OF_DTYPE[f"{'' if signed else 'u'}int{8 * size}"]
    if tag in ("pointer_type", "reference_type"):
        return Pointer(type_of(entry, enclosing), _unqualified(entry)[1])
    if tag == "array_type":
        ctype = type_of(entry, enclosing)
        for extent in reversed(children(entry, "subrange_type")):
            last = value_of(extent, "upper_bound")
            ctype = Array(ctype, value_of(extent, "count") or (0 if last is None else last + 1))
        return ctype
    if tag in ("structure_type", "class_type") and entry.offset not in enclosing:
        fields = _fields(entry, (*enclosing, entry.offset))
        if fields is not None and not value_of(entry, "declaration"):
            return Struct(name or "struct", size, fields)
    if tag == "union_type" and name.startswith("kernel_arg<"):
        # CUB passes an input in this union. Where it uses the other member, both are one pointer.
        members = (
            found for found in children(entry, "member") if text_of(found, "name") == "iterator"
        )
        return Struct(
            name, size, tuple(Field("iterator", 0, type_of(m, enclosing)) for m in members)
        )
    return Opaque(name or tag.removesuffix("_type"), size)


def _fields(entry: Any, enclosing: tuple[int, ...]) -> tuple[Field, ...] | None:
    """None for a struct with bit fields or a virtual base, which have no fixed byte offsets."""
    fields: list[Field] = []
    for member in children(entry, "member", "inheritance"):
        location = value_of(member, "data_member_location")
        if value_of(member, "bit_size"):
            return None
        if location is None:  # A static member.
            continue
        if steps := expression(member, "data_member_location"):
            if steps[0].op_name != "DW_OP_plus_uconst":
                return None
            location = steps[0].args[0]
        name, ctype = text_of(member, "name"), type_of(member, enclosing)
        if isinstance(ctype, Struct) and (not name or name.startswith("__b_")):  # A base class.
            fields += [Field(f.name, location + f.offset, f.type) for f in ctype.fields]
        else:
            fields.append(Field(name, location, ctype))
    return tuple(fields)
