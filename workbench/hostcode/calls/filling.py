"""cudaMemset and its kin."""

import time

import numpy as np

from workbench.core.causes import PitchedRows
from workbench.hostcode.calls.memcpy_operands import find_operand, span_of_rows
from workbench.hostcode.calls.table import call
from workbench.hostcode.causes.review import review_fill
from workbench.hostcode.device import storage
from workbench.hostcode.device.context import Context
from workbench.hostcode.device.costs import traffic_cost, transfer_cost
from workbench.hostcode.device.memory import MemoryKind
from workbench.hostcode.device.problems import ApiError, Code
from workbench.hostcode.device.submitting import submit, wait_for
from workbench.hostcode.device.work import Touch, Touched, Work, WorkKind


@call("cudaMemset", "cudaMemsetAsync")
def memset(context: Context, address: int, value: int, nbytes: int, stream: int) -> int:
    return memset_2d(context, address, nbytes, value, nbytes, 1, stream, 1)


@call("cudaMemset2D", "cudaMemset2DAsync")
def memset_2d(
    context: Context,
    address: int,
    pitch: int,
    value: int,
    width: int,
    height: int,
    stream: int,
    element_size: int,
) -> int:
    """Only a graph's node has elements of more than a byte."""
    if element_size not in (1, 2, 4):
        raise ApiError(Code.INVALID_VALUE, f"a fill's elements cannot have {element_size} bytes")

    def fill() -> Touched:
        if not (width and height):
            return ()
        span = span_of_rows(pitch, width, height)
        destination = find_operand(context, "the destination", address, span)
        if destination.allocation is None:
            message = "cudaMemset is given host memory"
            raise ApiError(Code.INVALID_VALUE, message, "For that, use memset.")
        if element_size == 1:
            review_fill(
                context, destination.allocation, address, PitchedRows(pitch, width, height), value
            )
        started = time.perf_counter()
        rows, nbytes = (1, span) if pitch == width else (height, width)
        for part in (destination.part(row * pitch, nbytes) for row in range(rows)):
            if element_size == 1:
                storage.fill(part, value % 256)
            else:
                words = np.full(nbytes // element_size, value).astype(f"<u{element_size}")
                storage.write(part, words.view(np.uint8))
        context.timeline.seconds += time.perf_counter() - started
        if context.timeline.schedule:
            card, filled = context.rated_card, width * height
            if destination.allocation.kind is MemoryKind.PINNED:
                context.timeline.cost = transfer_cost(card, filled, is_pageable=False)
            else:
                context.timeline.cost = traffic_cost(card, filled)
        context.memory.note_written(destination.allocation, nbytes)
        return destination.touched(Touch.WRITE, width, height, pitch)

    ran_in = submit(context, stream, Work(WorkKind.OTHER, context.function, context.frames, fill))
    # Even cudaMemset waits only if the host can see the memory.
    found = None if context.function.endswith("Async") else context.memory.find_live(address)
    return wait_for(context, ran_in if found and found.is_mapped else None)
