"""Where an executed instruction took its values from, and where it put them."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from workbench.backends.interpreter.values import Lanes, Value
from workbench.debugger.recording import Executed, Transfer
from workbench.ptx.isa import effects, results, sources
from workbench.ptx.program import Address, Operand, items, names_in

_MOST_TURNS = 8


class Holding(NamedTuple):
    """Cells of a `store` that has `size` of them: a register's lanes, or a bank's bytes.

    `index` has a row for each lane of a flow. Memory comes with its `transfer`.
    """

    store: Hashable
    size: int
    cells: Value
    transfer: Transfer | None = None


class Flow(NamedTuple):
    """The `target` is computed from the `sources`, and the `steering` only chose which or where.

    With `adds`, what the target held before is kept. A flow that `is_coarse` may overstate.
    """

    lanes: Lanes
    target: Holding
    sources: Sequence[Holding]
    steering: Sequence[Holding] = ()
    adds: bool = False
    is_coarse: bool = False


def registers(event: Executed, names: Iterable[str], lanes: Lanes) -> list[Holding]:
    frame = event.frame
    known, size = frame.function.registers, frame.cohort.size
    return [Holding((frame, name), size, lanes[:, None]) for name in names if name in known]


def _operand(event: Executed, operand: Operand, lanes: Lanes) -> list[Holding]:
    return registers(event, names_in([operand]), lanes)


def _memory(transfer: Transfer, cells: Value) -> Holding:
    return Holding(transfer.bank, transfer.bank.size, cells, transfer)


def _addresses(event: Executed, lanes: Lanes) -> list[Holding]:
    operands = (found for found in event.instruction.operands if isinstance(found, Address))
    return registers(event, names_in(operands), lanes)


def flows_of(event: Executed) -> list[Flow]:
    instruction, lanes = event.instruction, event.lanes
    opcode, operands = instruction.opcode, instruction.operands
    if opcode in ("atom", "red"):
        return [flow for transfer in event.transfers for flow in _in_turns(event, transfer)]
    if opcode in ("ld", "ldu", "st"):
        return [flow for transfer in event.transfers for flow in _words(event, transfer)]
    if opcode == "shfl":
        value, lane = (
            _operand(event, operands[1], event.choice),
            _operand(event, operands[2], lanes),
        )
        return [
            Flow(lanes, to, value, lane) for to in registers(event, results(instruction)[:1], lanes)
        ]
    # A choice between two constants is how a condition becomes a number.
    if opcode == "selp" and event.choice is not None and any(names_in(operands[1:3])):
        return [
            Flow(side, to, _operand(event, chosen, side), _operand(event, operands[3], side))
            for chosen, side in (
                (operands[1], lanes[event.choice]),
                (operands[2], lanes[~event.choice]),
            )
            for to in _operand(event, operands[0], side)
        ]
    if opcode == "cp" and (copy := _copy(event)):
        return [copy]
    if opcode == "mbarrier":
        return [Flow(lanes, to, []) for to in registers(event, results(instruction), lanes)]
    if event.transfers or effects(instruction).sync:
        return _pooled(event)
    read = registers(event, sources(instruction), lanes)
    return [Flow(lanes, to, read) for to in registers(event, results(instruction), lanes)]


def _words(event: Executed, transfer: Transfer) -> Iterable[Flow]:
    operands, lanes = event.instruction.operands, transfer.lanes
    at = next(k for k, found in enumerate(operands) if isinstance(found, Address))
    loaded, stored = (
        [items(found) for found in side] for side in (operands[:at], operands[at + 1 :])
    )
    steering = _addresses(event, lanes)
    # A register is followed as a whole, though it may hold two halves or four bytes.
    is_coarse = transfer.array is not None and transfer.array.element.size < transfer.word
    for word in range(transfer.size // transfer.word):
        cells = transfer.places[:, None] + (word * transfer.word + np.arange(transfer.word))
        memory = _memory(transfer, cells)
        for to in registers(event, names_in(found[word] for found in loaded), lanes):
            yield Flow(lanes, to, [memory], steering, is_coarse=is_coarse)
        if transfer.kind != "load":
            read = registers(event, names_in(found[word] for found in stored), lanes)
            adds = transfer.kind == "atomic" and "exch" not in event.instruction.modifiers
            yield Flow(lanes, memory, read, steering, adds, is_coarse)


def _in_turns(event: Executed, transfer: Transfer) -> Iterable[Flow]:
    """Lanes that update one place do so in order. A crowd all see each other's updates."""
    order = np.argsort(transfer.places, kind="stable")
    places, turns = transfer.places[order], np.empty(len(order), int)
    turns[order] = np.arange(len(order)) - np.searchsorted(places, places)
    if turns.max() >= _MOST_TURNS:
        flows = list(_words(event, transfer))
        updates = [flow for flow in flows if flow.target.transfer]
        return [*updates, *(f._replace(is_coarse=True) for f in flows if not f.target.transfer)]
    parts = (turns == turn for turn in range(turns.max() + 1))
    return [
        flow
        for part in parts
        for flow in _words(
            event, replace(transfer, lanes=transfer.lanes[part], places=transfer.places[part])
        )
    ]


def _copy(event: Executed) -> Flow | None:
    """An asynchronous copy goes byte for byte, unless it pads some with zeros."""
    if [found.kind for found in event.transfers[:2]] != ["load", "store"]:
        return None
    source, target = event.transfers[:2]
    if source.size != target.size or not np.array_equal(source.lanes, target.lanes):
        return None
    lanes = target.lanes.repeat(target.size)
    read, written = (_memory(found, found.bytes.reshape(-1, 1)) for found in (source, target))
    return Flow(lanes, written, [read], _addresses(event, lanes))


def _pooled(event: Executed) -> list[Flow]:
    """All that a thread, warp or block puts in is taken to reach all that it gets out."""
    instruction, lanes, cohort = event.instruction, event.lanes, event.frame.cohort
    sync = effects(instruction).sync

    def pool(members: Lanes) -> Holding:
        leaders = cohort.warps(members) if sync else members
        leaders = members - members % cohort.width if sync == "barrier" else leaders
        return Holding((event.frame, "pool"), cohort.size, leaders[:, None])

    steering = _addresses(event, lanes)
    addressing = {holding.store for holding in steering}
    read = [r for r in registers(event, sources(instruction), lanes) if r.store not in addressing]
    inward = [Flow(lanes, pool(lanes), []), Flow(lanes, pool(lanes), read, steering, adds=True)]
    outward = [
        Flow(lanes, to, [pool(lanes)]) for to in registers(event, results(instruction), lanes)
    ]
    for found in event.transfers:
        memory = _memory(found, found.bytes)
        if found.kind == "load":
            inward.append(Flow(found.lanes, pool(found.lanes), [memory], adds=True))
        else:
            outward.append(
                Flow(found.lanes, memory, [pool(found.lanes)], adds=found.kind != "store")
            )
    is_coarse = sync == "matrix" or instruction.opcode == "cp"
    return [flow._replace(is_coarse=is_coarse) for flow in (*inward, *outward)] if outward else []
