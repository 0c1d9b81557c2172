"""Bytes as Python values of a C type, and those as short text."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np

from workbench.backends.interpreter.memory import Region, window_of
from workbench.backends.interpreter.values import Value
from workbench.core.accesses import LOCAL_FRAME
from workbench.core.datatypes import Array, CType, Pointer, Scalar, Struct, element_and_shape

UNSET = "not set"
OPTIMISED_AWAY = "(optimised away)"
_MOST_SPELLED = 16


class Pointee(str):
    """What a pointer points to, as `&x[12]`."""

    __slots__ = ()


def numbers(scalar: Scalar, data: Value) -> Value:
    data = np.ascontiguousarray(data).reshape(-1)
    if scalar.dtype == "bfloat16":
        return (data.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    return data != 0 if scalar.dtype == "bool" else data.view(scalar.dtype)


def decode(
    ctype: CType, data: Value, is_set: Value, regions: Mapping[Region, int] = MappingProxyType({})
) -> Any:
    """Arrays are nested lists, structs are dicts, and what has not been set is None."""
    data, is_set = data[: ctype.size], is_set[: ctype.size]
    element, shape = element_and_shape(ctype)
    if isinstance(element, Scalar):
        values = numbers(element, data).astype(object)
        values[~is_set.reshape(-1, element.size).all(axis=1)] = None
        return values.reshape(shape).tolist()
    if isinstance(ctype, Array):
        starts = range(0, ctype.size, ctype.element.size or 1)
        return [decode(ctype.element, data[at:], is_set[at:], regions) for at in starts]
    if isinstance(ctype, Struct):
        return {
            member.name: decode(
                member.type, data[member.offset :], is_set[member.offset :], regions
            )
            for member in ctype.fields
        }
    if not (is_set.all() if isinstance(ctype, Pointer) else is_set.any()):
        return None
    if isinstance(ctype, Pointer):
        return _pointed_to(int(data.view(np.uint64)[0]), ctype, regions)
    return data.tobytes()


def _pointed_to(address: int, pointer: Pointer, regions: Mapping[Region, int]) -> Pointee:
    region = next((r for r in regions if window_of(r.start) == window_of(address)), None)
    if region is None or region.is_heap:
        return Pointee(hex(address) if address else "nullptr")
    if region.name == LOCAL_FRAME:
        return Pointee("a local variable")
    offset, size = address - region.start, regions[region] or pointer.target.size or 1
    if offset % size:
        return Pointee(f"(char*){region.name} + {offset}")
    is_whole = region.space != "global" and region.size == size and not offset
    return Pointee(f"&{region.name}" if is_whole else f"&{region.name}[{offset // size}]")


def spell(value: Any) -> str:
    if value is None:
        return UNSET
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.7g}"
    if isinstance(value, bytes):
        return value[:_MOST_SPELLED].hex(" ")
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name} = {spell(part)}" for name, part in value.items()) + "}"
    if isinstance(value, list):
        most = _MOST_SPELLED if not value or not isinstance(value[0], list | dict) else 4
        more = [f"... {len(value) - most} more"] if len(value) > most else []
        items = ["?" if item is None else spell(item) for item in value[:most]]
        return "{" + ", ".join([*items, *more]) + "}"
    return str(value)
