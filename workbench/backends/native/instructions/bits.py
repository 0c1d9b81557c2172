"""Logic, shifts and bit fields."""

import operator

from workbench.backends.interpreter.decoding import Unsupported
from workbench.backends.native.emitting import Definition, Emitter, Operation, bulky, plain
from workbench.backends.native.ir import S32, U32, Term
from workbench.ptx.program import Literal


def _left(value: Term, amount: Term) -> Term:
    """PTX, unlike LLVM, shifts everything out past a type's width."""
    return (amount < value.width).select(value << (amount & value.width - 1).to(value.dtype), 0)


def _right(value: Term, amount: Term) -> Term:
    shifted = value >> amount.min(value.width - 1).to(value.dtype)
    return shifted if value.dtype.kind == "i" else (amount < value.width).select(shifted, 0)


def _low_ones(length: Term, like: Term) -> Term:
    return _left(like.like(1), length) - 1


def _shift(shift: Operation) -> Definition:
    return lambda emitter: emitter.compute(shift, emitter.dtype, emitter.dtype, U32)


def _funnel_shift(emitter: Emitter) -> None:
    left = emitter.take("l", "r") == "l"
    clamp = emitter.take("clamp", "wrap") == "clamp"

    def shift(low: Term, high: Term, amount: Term) -> Term:
        wrapped = high.intrinsic("fshl" if left else "fshr", low, amount)
        return (amount < 32).select(wrapped, low if left else high) if clamp else wrapped

    emitter.same_type(shift)


def _counting(count: Operation) -> Definition:
    def define(emitter: Emitter) -> None:
        emitter.compute(emitter.outlined(lambda a: count(a).to(U32)), U32, emitter.dtype)

    return define


def _find_highest(emitter: Emitter) -> None:
    as_shift = emitter.take("shiftamt")

    def find(value: Term) -> Term:
        magnitude = (value < 0).select(~value, value)
        zeros = magnitude.leading_zeros().to(U32)
        return magnitude.ne(0).select(zeros if as_shift else -zeros + (value.width - 1), -1)

    emitter.compute(emitter.outlined(find), U32, emitter.dtype)


def _find_nth(mask: Term, base: Term, offset: Term) -> Term:
    """The place of the offset-th set bit, counting from `base` up or, if negative, down."""
    b, direction = mask.builder, offset.min(1).max(-1).view(U32)
    wanted = abs(offset).view(U32).max(1)
    place, seen, found = map(b.mutable, (base, base.like(0), base.like(-1)))
    with b.counting(lambda: b.number(32)):
        bit = _right(mask, place.get()) & 1
        seen.set(seen.get() + bit)
        found.set((bit.eq(1) & seen.get().eq(wanted)).select(place.get(), found.get()))
        place.set(place.get() + direction)
    return offset.ne(1 << 31).select(found.get(), 0)


def _extract(value: Term, position: Term, length: Term) -> Term:
    shifted = _right(value, position & 0xFF).bits
    mask = _low_ones(length & 0xFF, shifted)
    if value.dtype.kind != "i":
        return shifted & mask
    negative = (shifted & (mask ^ mask >> 1)).ne(0)
    return negative.select(shifted | ~mask, shifted & mask).view(value.dtype)


def _insert(field: Term, base: Term, position: Term, length: Term) -> Term:
    mask = _left(_low_ones(length & 0xFF, base), position & 0xFF)
    return base & ~mask | _left(field, position & 0xFF) & mask


def _bit_mask(emitter: Emitter) -> None:
    kept = 31 if emitter.take("clamp", "wrap") == "wrap" else -1
    emitter.same_type(lambda at, length: _left(_low_ones(length & kept, length), at & kept))


def _extend(emitter: Emitter) -> None:
    wraps = emitter.take("clamp", "wrap") == "wrap"

    def extend(value: Term, length: Term) -> Term:
        return _extract(value, length.like(0), length & 31 if wraps else length.min(32))

    emitter.compute(extend, emitter.dtype, emitter.dtype, U32)


def _permute(low: Term, high: Term, selector: Term) -> Term:
    result = low.like(0)
    for place in range(4):
        choice = selector >> 4 * place
        byte = (choice & 4).eq(0).select(low, high) >> (choice & 3) * 8 & 0xFF
        result = result | (choice & 8).ne(0).select((byte >> 7) * 0xFF, byte) << 8 * place
    return result


def _look_up(emitter: Emitter) -> None:
    if not isinstance(table := emitter.operands[-1], Literal):
        raise Unsupported

    def look_up(a: Term, b: Term, c: Term, _: Term) -> Term:
        result = a.like(0)
        for row in range(8):
            if int(table.value) >> row & 1:
                result |= (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c)
        return result

    emitter.same_type(look_up)


DEFINITIONS: dict[str, Definition] = {
    "and": plain(operator.and_),
    "or": plain(operator.or_),
    "xor": plain(operator.xor),
    "not": plain(operator.invert),
    "cnot": plain(lambda a: a.eq(0).to(a.dtype)),
    "lop3": _look_up,
    "shl": _shift(_left),
    "shr": _shift(_right),
    "shf": _funnel_shift,
    "popc": _counting(lambda a: a.intrinsic("ctpop")),
    "clz": _counting(Term.leading_zeros),
    "bfind": _find_highest,
    "fns": lambda emitter: emitter.compute(emitter.outlined(_find_nth), U32, U32, U32, S32),
    "brev": bulky(lambda a: a.intrinsic("bitreverse")),
    "bfe": lambda emitter: emitter.compute(_extract, *[emitter.dtype] * 2, U32, U32),
    "bfi": lambda emitter: emitter.compute(_insert, *[emitter.dtype] * 3, U32, U32),
    "bmsk": _bit_mask,
    "szext": _extend,
    "prmt": plain(_permute),
}
