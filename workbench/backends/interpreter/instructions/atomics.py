"""Atomic operations. Lanes that update the same address do so in lane order, or its reverse."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from workbench.backends.interpreter.accesses import resolve
from workbench.backends.interpreter.decoding import Decoder, Definition, Step
from workbench.backends.interpreter.instructions.floats import Operation, extreme, for_type
from workbench.backends.interpreter.instructions.movement import memory_site
from workbench.backends.interpreter.instructions.rounding import flush_subnormal, with_canonical_nan
from workbench.backends.interpreter.state import Access, Group
from workbench.backends.interpreter.undefined_reads import checked_load, mark_set
from workbench.backends.interpreter.values import Dtype, Value, bits_of, pick, spread, unsigned
from workbench.ptx.atomics import is_among
from workbench.ptx.program import Name, items

_UPDATES: dict[str, Operation] = {
    "add": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "exch": lambda old, new: new,
    "cas": lambda old, expected, new: np.where(old == expected, new, old),
    "inc": lambda old, limit: np.where(old >= limit, 0, old + 1),
    "dec": lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1),
}
_FLOAT_UPDATES: dict[str, Operation] = {
    "add": np.add,
    "min": partial(extreme, least=True),
    "max": partial(extreme, least=False),
}
_LOOK_AHEAD = 512


class _FloatAdd:
    def __init__(self, dtype: Dtype, flushes: bool) -> None:
        self._flush: Operation = flush_subnormal if flushes else lambda value: value
        self._with_one_nan = with_canonical_nan(lambda value: value, dtype)

    def __call__(self, old: Value, addend: Value) -> Value:
        return self._with_one_nan(self._flush(self._flush(old) + self._flush(addend)))

    def history(self, first: Value, addends: Value) -> Value | None:
        """The running sums, or None if one is a subnormal that must be flushed."""
        terms = self._flush(np.concatenate(([first], addends)))
        sums = np.add.accumulate(terms, dtype=first.dtype)
        if not np.array_equal(self._flush(sums), sums, equal_nan=True):
            return None
        return np.concatenate(([first], self._with_one_nan(sums[1:])))


def _updates(decoder: Decoder) -> tuple[Operation, Operation]:
    """What happens to a word in shared memory, and to one in global memory."""
    update = decoder.required(_FLOAT_UPDATES if decoder.is_float else _UPDATES)
    if decoder.is_float:
        decoder.take("noftz")
        if update is np.add and (dtype := decoder.dtype).kind == "f":
            # The hardware flushes subnormals in global memory, but not in shared.
            return _FloatAdd(dtype, False), _FloatAdd(dtype, dtype == np.float32)
        update = for_type(decoder.types[-1], update)
    return update, update


def _atomic(decoder: Decoder) -> Step:
    """Each element of a vector is updated on its own."""
    returns, dtype = decoder.instruction.opcode == "atom", decoder.dtype
    _, *sources = map(items, decoder.operands[returns:])
    update, in_global = _updates(decoder)
    decoder.take("v8")
    site, read_base = memory_site(decoder)
    readers = [
        [decoder.reader(operand, dtype) for operand in element]
        for element in zip(*sources, strict=True)
    ]
    results = items(decoder.operands[0]) if returns else [Name("_")] * len(readers)
    writers = [decoder.writer(operand, dtype) for operand in results]
    decoder.may_poll, instruction = returns, decoder.instruction

    def step(group: Group) -> None:
        before = np.empty((len(readers), group.count), dtype)
        sites = group.batch.session.reordered
        turns = slice(None, None, -1 if sites and is_among(instruction, sites) else 1)
        for access in resolve(group, site, read_base(group)):
            selection, words = access.selection, access.words
            count = group.count if selection is None else len(selection)
            chosen = in_global if access.region.space == "global" else update
            for place, element in enumerate(readers):
                index = access.index + place if place else access.index
                if access.region.tracks_unset:
                    words[index] = checked_load(access, index)
                    mark_set(access, index)
                operands = [spread(pick(read(group), selection), count) for read in element]
                in_turn = [values[turns] for values in operands]
                seen = _apply(chosen, words, spread(index, count)[turns], in_turn)[turns]
                before[place, slice(None) if selection is None else selection] = seen
                if update is _UPDATES["cas"] and group.batch.access_observers:
                    _report_failed_swaps(access, seen != operands[0])
        for write, found in zip(writers, before, strict=True):
            write(group, found if group.count > 1 else found[0])

    return step


def _report_failed_swaps(swap: Access, failed: Value) -> None:
    if (among := np.flatnonzero(failed)).size:
        selection = among if swap.selection is None else swap.selection[among]
        access = Access(swap.site, swap.group, selection, swap.region, pick(swap.offsets, among))
        for observer in swap.group.batch.access_observers:
            observer.on_failed_swap(access)


def _apply(update: Operation, memory: Value, index: Value, operands: Sequence[Value]) -> Value:
    """Updates memory, and returns what each lane found there."""
    order = np.argsort(index, kind="stable")
    starts = np.flatnonzero(np.diff(index[order], prepend=-1))
    lengths = np.diff(starts, append=len(index))
    seen = np.empty(len(index), memory.dtype)
    # A Python loop is needed over either the addresses or the turns: take the shorter.
    if len(starts) < lengths.max():
        for lanes in np.split(order, starts[1:]):
            place = index[lanes[0]]
            history = _history(update, memory[place], [values[lanes] for values in operands])
            seen[lanes], memory[place] = history[:-1], history[-1]
    else:
        for turn in range(lengths.max()):
            lanes = order[starts[lengths > turn] + turn]
            seen[lanes] = memory[index[lanes]]
            memory[index[lanes]] = update(seen[lanes], *(values[lanes] for values in operands))
    return seen


def _history(update: Operation, first: Value, operands: Sequence[Value]) -> Value:
    """The values that one address goes through, from before the first lane to after the last."""
    if isinstance(update, np.ufunc):
        return update.accumulate(np.concatenate(([first], operands[0])), dtype=first.dtype)
    if isinstance(update, _FloatAdd) and (sums := update.history(first, operands[0])) is not None:
        return sums
    count = len(operands[0])
    if update is _UPDATES["exch"]:
        return np.concatenate(([first], operands[0]))
    if update is _UPDATES["inc"] and first <= (limit := operands[0].max()) == operands[0].min():
        return ((int(first) + np.arange(count + 1)) % (int(limit) + 1)).astype(first.dtype)
    history, word = np.full(count + 1, first), unsigned(bits_of(first.dtype))
    done = 0
    while done < count:
        # Skip ahead to the next lane that changes anything: most attempts at a lock do not.
        current = history[done]
        ahead = [values[done : done + _LOOK_AHEAD] for values in operands]
        results = update(current, *ahead)
        changes = np.flatnonzero(results.view(word) != current.view(word))
        taken = changes[0] + 1 if changes.size else len(results)
        history[done + 1 : done + taken + 1] = results[:taken]
        done += taken
    return history


DEFINITIONS: dict[str, Definition] = {"atom": _atomic, "red": _atomic}
