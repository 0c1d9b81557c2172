"""Puts a copy into its stream, and waits for it where CUDA's rules say that the call does."""

from collections.abc import Callable

from workbench.hostcode.calls.memcpy_operands import Operand, require_direction
from workbench.hostcode.device.context import Context
from workbench.hostcode.device.costs import UnknownCost, WorkCost, traffic_cost, transfer_cost
from workbench.hostcode.device.memory import MemoryKind
from workbench.hostcode.device.problems import Code
from workbench.hostcode.device.submitting import submit, wait_for
from workbench.hostcode.device.timeline import DEFAULT_STREAMS
from workbench.hostcode.device.work import Touched, Work, WorkKind

_KINDS = {(True, False): WorkKind.TO_HOST, (False, True): WorkKind.TO_DEVICE}


def submit_copy(
    context: Context,
    stream: int,
    direction: int,
    operands: Callable[[], tuple[Operand, Operand]] | None,
    copy: Callable[[Operand, Operand], Touched],
) -> Code:
    """`operands` finds the destination and the source, or is None for a copy of nothing."""
    if operands is None:
        context.timeline.streams[stream]
        return Code.SUCCESS
    is_async, timeline = context.function.endswith("Async"), context.timeline
    if timeline.fault and not is_async:
        return timeline.wait(context.frames)
    destination, source = found = operands()
    require_direction(direction, source.side, destination.side)
    kind = _KINDS.get((_is_on_host(destination), _is_on_host(source)), WorkKind.OTHER)
    # A graph's launch finds them again, since they may have been freed by then.
    fresh = [found]

    def perform() -> Touched:
        touched = copy(*(ends := fresh.pop() if fresh else operands()))
        if timeline.schedule:
            timeline.cost = _cost(context, ends, touched[0].nbytes if touched else 0)
        return touched

    ran_in = submit(context, stream, Work(kind, context.function, context.frames, perform))
    fresh.clear()
    if not is_async:  # Within the device's own memory, even cudaMemcpy does not wait.
        return wait_for(context, None if destination.side == source.side == "Device" else ran_in)
    is_pageable = [_is_pageable(context, operand) for operand in found]
    if any(is_pageable) and ran_in and stream not in DEFAULT_STREAMS:
        _note_pageable(context)
    return wait_for(context, ran_in if is_pageable[0] else None)


def _cost(context: Context, ends: tuple[Operand, Operand], nbytes: int) -> WorkCost | UnknownCost:
    on_host = [operand for operand in ends if _is_on_host(operand)]
    if len(on_host) == 1:
        return transfer_cost(context.rated_card, nbytes, _is_pageable(context, on_host[0]))
    if on_host:
        return UnknownCost("it copies within the host's memory, and the model is of the card")
    return traffic_cost(context.rated_card, 2 * nbytes)


def _is_on_host(operand: Operand) -> bool:
    found = operand.allocation
    return operand.side == "Host" or bool(found and found.kind is MemoryKind.PINNED)


def _is_pageable(context: Context, operand: Operand) -> bool:
    return operand.side == "Host" and not context.memory.is_registered(operand.address)


def _note_pageable(context: Context) -> None:
    if not context.timeline.has_copied_pageable:
        context.timeline.has_copied_pageable = True
        context.problems.say_once(
            f"Note: {context.function}{context.lines.place(context.frames)} is given pageable host "
            "memory, as from malloc or an array. Such a copy can hold up the host, and so may "
            "overlap with nothing. Get the memory from cudaMallocHost."
        )
