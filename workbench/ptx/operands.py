"""Parses the small parts of PTX: operands and variable declarations."""

import math
import re
import struct
from collections.abc import Mapping
from functools import lru_cache

from workbench.ptx.program import Address, Literal, Name, Operand, PtxVariable, Several

_ITEM = re.compile(r"\{[^}]*\}(?:\s*\|[^,]*)?|\[[^\]]*\]|\([^)]*\)(?!\s*\+)|[^,\s][^,]*")
_NAME = re.compile(r"(!?)\s*(?:generic\()?([%$A-Za-z_][\w$.]*)\)?(?:\s*(?:\+|(?=-))\s*(\S+))?")
_REGISTER = re.compile(r"%\w+")
_INTEGER = re.compile(r"\(?\s*(-?(?:0[xX][0-9a-fA-F]+|0[bB][01]+|\d+))U?\s*\)?")
_FLOAT_BITS = re.compile(r"0(?:[fF]([0-9a-fA-F]{8})|[dD]([0-9a-fA-F]{16}))")
_DECIMAL = re.compile(r"-?\d+\.?\d*([eE][+-]?\d+)?")
_VARIABLE = re.compile(
    r"\.(?P<space>global|const|shared|local|param)\b(?P<traits>.*?)\s(?P<name>[\w$%]+)\s*"
    r"(?P<extents>(?:\[\d*\])*)\s*(?:=(?P<initial>.*))?$",
    re.DOTALL,
)


@lru_cache(1024)
def type_bits(traits: str) -> int:
    """The width of the type named in a declaration."""
    found = re.search(r"\.(?:[bsuf]|bf)(\d+)(x2)?\b", traits)
    if not found:
        return 1 if ".pred" in traits else 64
    return int(found[1]) * (2 if found[2] else 1)


def parse_operands(text: str, renamed: Mapping[str, str]) -> tuple[Operand, ...]:
    return tuple(_operand(item.strip(), renamed) for item in _ITEM.findall(text))


def _operand(text: str, renamed: Mapping[str, str]) -> Operand:
    if _REGISTER.fullmatch(text):  # By far the commonest.
        return Name(renamed.get(text, text))
    if found := _FLOAT_BITS.fullmatch(text):
        digits = found[1] or found[2]
        return Literal(int(digits, 16), 4 * len(digits))
    if found := _INTEGER.fullmatch(text):
        return Literal(_integer(found[1]))
    if _DECIMAL.fullmatch(text):
        return Literal(float(text))
    if "|" in text:
        return Several(tuple(_operand(part.strip(), renamed) for part in text.split("|")))
    if text.startswith(("{", "(")):
        return Several(parse_operands(text[1:-1], renamed))
    if text.startswith("["):
        inner = parse_operands(text[1:-1], renamed)
        return Address(inner[0] if len(inner) == 1 else Several(inner))
    if (found := _NAME.fullmatch(text)) and _INTEGER.fullmatch(found[3] or "0"):
        return Name(renamed.get(found[2], found[2]), bool(found[1]), _integer(found[3] or "0"))
    return Name(text)  # No such name is declared, so the interpreter refuses the instruction.


def _integer(text: str) -> int:
    text = text.strip("()U")
    return int(text, 8) if re.fullmatch(r"-?0[0-7]+", text) else int(text, 0)


def parse_variable(text: str) -> PtxVariable | None:
    found = _VARIABLE.search(text.strip())
    if not found:
        return None
    traits = found["traits"]
    element = type_bits(traits) // 8
    vector = re.search(r"\.v(\d)", traits)
    extents = [int(extent or 0) for extent in re.findall(r"\[(\d*)\]", found["extents"])]
    alignment = re.search(r"\.align\s+(\d+)", traits)
    initial, pointers = _initial_value(found["initial"] or "", element, ".f" in traits)
    return PtxVariable(
        found["name"],
        found["space"],
        max(len(initial), element * math.prod(extents) * (int(vector[1]) if vector else 1)),
        int(alignment[1]) if alignment else element,
        initial,
        pointers,
    )


def _initial_value(
    text: str, element: int, is_float: bool
) -> tuple[bytes, tuple[tuple[int, Name], ...]]:
    data, pointers = bytearray(), []
    for item in filter(None, map(str.strip, re.sub(r"[{}]", "", text).split(","))):
        # In a byte array, an address is eight masked items, of which the first is 0xFF(name).
        if masked := re.fullmatch(r"0[xX]FF(0*)\((.*)\)", item):
            item = "0" if masked[1] else masked[2]
        value = _operand(item, {})
        if isinstance(value, Name):
            pointers.append((len(data), value))
        if not isinstance(value, Literal):
            data += bytes(element)
        elif is_float and not value.bits:
            data += struct.pack({2: "<e", 4: "<f", 8: "<d"}[element], value.value)
        else:
            data += (int(value.value) % (1 << 8 * element)).to_bytes(element, "little")
    return bytes(data), tuple(pointers)
