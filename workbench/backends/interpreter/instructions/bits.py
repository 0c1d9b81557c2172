"""Logic, shifts and bit fields. NumPy, like PTX, shifts everything out past a type's width."""

import operator
from collections.abc import Callable

import numpy as np

from workbench.backends.interpreter.decoding import Decoder, Definition, Step, constant_of, plain
from workbench.backends.interpreter.values import DTYPES, Value, bits_of, choose, unsigned
from workbench.ptx.program import Literal

_U32, _U64 = DTYPES["u32"], DTYPES["u64"]
_NOT_FOUND = np.uint32(0xFFFFFFFF)


def _as_unsigned(value: Value) -> Value:
    return value.view(unsigned(bits_of(value.dtype)))


def _amount(amount: Value, like: Value) -> Value:
    return np.minimum(amount, np.uint32(64)).astype(like.dtype)


def _low_ones(length: Value, like: Value) -> Value:
    one = like.dtype.type(1)
    return (one << _amount(length, like)) - one


def _shift(function: Callable[[Value, Value], Value]) -> Definition:
    def shift(value: Value, amount: Value) -> Value:
        return function(value, _amount(amount, value))

    def define(decoder: Decoder) -> Step:
        dtype, last = decoder.dtype, decoder.operands[-1]
        if not isinstance(last, Literal):
            return decoder.compute(shift, dtype, dtype, _U32)
        # Nearly every address has one of these.
        amount = _amount(constant_of(last, _U32), dtype.type(0))
        return decoder.compute(lambda value, _: function(value, amount), dtype, dtype, _U32)

    return define


def _joined(low: Value, high: Value) -> Value:
    return high.astype(_U64) << 32 | low.astype(_U64)


def _funnel_shift(decoder: Decoder) -> Step:
    left = decoder.take("l", "r") == "l"
    clamp = decoder.take("clamp", "wrap") == "clamp"

    def shift(low: Value, high: Value, amount: Value) -> Value:
        amount = (np.minimum(amount, np.uint32(32)) if clamp else amount & 31).astype(_U64)
        both = _joined(low, high)
        return (both << amount >> 32 if left else both >> amount).astype(_U32)

    return decoder.same_type(shift)


def _bit_length(value: Value) -> Value:
    for step in (1, 2, 4, 8, 16, 32):
        value = value | value >> step
    return np.bitwise_count(value).astype(_U32)


def _counting(function: Callable[[Value], Value]) -> Definition:
    return lambda decoder: decoder.compute(function, _U32, decoder.dtype)


def _find_highest(decoder: Decoder) -> Step:
    as_shift = decoder.take("shiftamt")
    top = np.uint32(bits_of(decoder.dtype) - 1)

    def find(value: Value) -> Value:
        position = _bit_length(_as_unsigned(choose(value < 0, ~value, value))) - np.uint32(1)
        return choose(position == _NOT_FOUND, position, top - position) if as_shift else position

    return decoder.compute(find, _U32, decoder.dtype)


def _find_nth(mask: Value, base: Value, offset: Value) -> Value:
    """The place of the offset-th set bit, counting from `base` up or, if negative, down."""
    direction = np.sign(offset).view(_U32)
    wanted = np.maximum(abs(offset).view(_U32), np.uint32(1))
    place, seen, found = base, np.uint32(0), _NOT_FOUND
    for _ in range(32):
        bit = mask >> place & 1
        seen = seen + bit
        found = choose((bit == 1) & (seen == wanted), place, found)
        place = place + direction
    # The GPU gives 0 for the one offset that cannot be negated.
    return choose(abs(offset) < 0, np.uint32(0), found)


def _reverse(value: Value) -> Value:
    everything = (1 << bits_of(value.dtype)) - 1
    step = bits_of(value.dtype) // 2
    while step:
        low = value.dtype.type(everything // ((1 << step) + 1))
        value = (value & low) << step | value >> step & low
        step //= 2
    return value


def _extract(value: Value, position: Value, length: Value) -> Value:
    length = length & 0xFF
    shifted = _as_unsigned(value >> _amount(position & 0xFF, value))
    mask = _low_ones(length, shifted)
    if value.dtype.kind != "i":
        return shifted & mask
    negative = shifted & (mask ^ mask >> 1) != 0
    return choose(negative, shifted | ~mask, shifted & mask).view(value.dtype)


def _insert(field: Value, base: Value, position: Value, length: Value) -> Value:
    shift = _amount(position & 0xFF, base)
    mask = _low_ones(length & 0xFF, base) << shift
    return base & ~mask | field << shift & mask


def _bit_mask(decoder: Decoder) -> Step:
    kept = np.uint32(31 if decoder.take("clamp", "wrap") == "wrap" else 0xFFFFFFFF)

    def mask(position: Value, length: Value) -> Value:
        return _low_ones(length & kept, length) << _amount(position & kept, length)

    return decoder.same_type(mask)


def _extend(decoder: Decoder) -> Step:
    wraps = decoder.take("clamp", "wrap") == "wrap"

    def extend(value: Value, length: Value) -> Value:
        length = length & 31 if wraps else np.minimum(length, np.uint32(32))
        return _extract(value, np.uint32(0), length)

    return decoder.compute(extend, decoder.dtype, decoder.dtype, _U32)


def _permute(low: Value, high: Value, selector: Value) -> Value:
    both, result = _joined(low, high), np.uint32(0)
    for place in range(4):
        choice = selector >> 4 * place
        byte = (both >> ((choice & 7) * 8).astype(_U64) & 0xFF).astype(_U32)
        result = result | choose(choice & 8 != 0, (byte >> 7) * 0xFF, byte) << 8 * place
    return result


def _look_up(a: Value, b: Value, c: Value, table: Value) -> Value:
    result = np.uint32(0)
    for row in range(8):
        if int(table) >> row & 1:
            minterm = (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c)
            result = result | minterm
    return result


DEFINITIONS: dict[str, Definition] = {
    "and": plain(operator.and_),
    "or": plain(operator.or_),
    "xor": plain(operator.xor),
    "not": plain(operator.invert),
    "cnot": plain(lambda a: (a == 0).astype(a.dtype)),
    "lop3": plain(_look_up),
    "shl": _shift(operator.lshift),
    "shr": _shift(operator.rshift),
    "shf": _funnel_shift,
    "popc": _counting(lambda a: np.bitwise_count(a).astype(_U32)),
    "clz": _counting(lambda a: np.uint32(bits_of(a.dtype)) - _bit_length(a)),
    "bfind": _find_highest,
    "fns": lambda decoder: decoder.compute(_find_nth, _U32, _U32, _U32, DTYPES["s32"]),
    "brev": plain(_reverse),
    "bfe": lambda decoder: decoder.compute(_extract, *[decoder.dtype] * 2, _U32, _U32),
    "bfi": lambda decoder: decoder.compute(_insert, *[decoder.dtype] * 3, _U32, _U32),
    "bmsk": _bit_mask,
    "szext": _extend,
    "prmt": plain(_permute),
}
