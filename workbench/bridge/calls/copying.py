"""Copies and fills, with the checks that CUDA leaves to a return value that few programs read."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from workbench.bridge.calls.table import call
from workbench.bridge.device import storage
from workbench.bridge.device.channel import as_bytes
from workbench.bridge.device.context import Context
from workbench.bridge.device.memory import Allocation, Kind
from workbench.bridge.device.problems import Code, Failure, Stop
from workbench.core.buffers import Buffer, HostBytes, unwritten_words
from workbench.core.mistakes import NULL_RANGE
from workbench.core.signatures import VariableInfo

# cudaMemcpyKind is an index of this, or one more for cudaMemcpyDefault.
_DIRECTIONS = [("Host", "Host"), ("Host", "Device"), ("Device", "Host"), ("Device", "Device")]
_UNKNOWN = -1
_CHUNK_BYTES = 4 << 20
_SIZE_HINT = "Sizes are in bytes, as in n * sizeof(float), in the allocation and here alike."


@dataclass(frozen=True)
class _End:
    """One end of a copy. With no `allocation`, it is the host's own memory."""

    address: int
    allocation: Allocation | None

    @property
    def side(self) -> str | None:
        """None where either will do. With no GPU, a tensor stands for one on either side."""
        if (own := self.allocation) is None:
            return "Host"
        if own.kind is Kind.TENSOR:
            return None if own.contents.gpu is None else "Device"
        return None if own.is_shared else "Device"

    def part(self, offset: int, nbytes: int) -> Buffer:
        assert self.allocation
        start = self.address - self.allocation.address + offset
        return storage.part(self.allocation.contents, start, nbytes)


def _end(context: Context, role: str, address: int, nbytes: int, room: int = _UNKNOWN) -> _End:
    """`role` is such as "the source". `room` is what the compiler knew of its size."""
    memory = context.memory
    if 0 <= address < NULL_RANGE:
        hint = "Was it set by cudaMalloc or malloc? A function that sets it needs its address."
        raise Failure(Code.INVALID_VALUE, f"{role} is a null pointer", hint)
    found = memory.find(address)
    if found and found.freed is not None:
        message = f"{role} is {memory.describe_freed(found)}"
        raise Failure(Code.INVALID_VALUE, message, "Free it only after its last use.")
    variable, _ = (None if found else context.kernels.variable_at(address)) or (None, 0)
    if variable and variable not in context.kernels.managed:
        raise Failure(
            Code.INVALID_VALUE,
            f"{role} is the device variable {variable.name}",
            "Reach that with cudaMemcpyToSymbol and cudaMemcpyFromSymbol.",
        )
    if found:
        room = max(0, found.address + found.nbytes - address) * (address >= found.address)
    elif room == _UNKNOWN:
        room = context.host.room(address) or _UNKNOWN
    if nbytes < 0 or nbytes > room != _UNKNOWN:
        what = memory.describe(found) if found else "an array of the host's"
        has = f"has only {room:,}" + " from there on" * bool(found and address != found.address)
        is_a_pointer = room == 8 and not found
        raise Failure(
            Code.INVALID_VALUE,
            f"this goes past the end: it is for {nbytes % (1 << 64):,} bytes, and {role}, {what}, "
            + (has if room != _UNKNOWN else "cannot have that many"),
            "Is there a `&` too many? That names the pointer." if is_a_pointer else _SIZE_HINT,
        )
    return _End(address, found)


def _require_direction(kind: int, source: str | None, destination: str | None) -> None:
    if not 0 <= kind <= len(_DIRECTIONS):
        raise Failure(Code.INVALID_MEMCPY_DIRECTION, f"{kind} is no direction for a copy")
    if kind == len(_DIRECTIONS):
        return
    said_from, said_to = _DIRECTIONS[kind]
    actual = source or said_from, destination or said_to
    if actual != (said_from, said_to):
        raise Failure(
            Code.INVALID_VALUE,
            f"the copy's direction is cudaMemcpy{said_from}To{said_to}, but its source is "
            f"{actual[0].lower()} memory and its destination is {actual[1].lower()} memory",
            "The order is (destination, source, bytes, direction). "
            f"These two pointers need cudaMemcpy{actual[0]}To{actual[1]}.",
        )


@contextmanager
def _on_the_clock(context: Context) -> Iterator[None]:
    started = time.perf_counter()
    yield
    context.timeline.seconds += time.perf_counter() - started
    context.timeline.copies += 1


def _read(context: Context, source: _End, offset: int, nbytes: int) -> HostBytes:
    if source.allocation:
        return storage.read(source.part(offset, nbytes))
    return context.host.read(source.address + offset, nbytes)


def _write(context: Context, destination: _End, offset: int, data: HostBytes) -> None:
    if destination.allocation:
        storage.write(destination.part(offset, len(data)), data)
    else:
        context.host.write(destination.address + offset, data)


def _copy(context: Context, destination: _End, source: _End, nbytes: int) -> None:
    may_be_unwritten = bool(source.allocation and source.allocation.contents.may_be_unwritten)
    if destination.allocation:
        destination.allocation.written(0 if may_be_unwritten else nbytes)
    if source.allocation and destination.side == "Device":
        storage.copy(destination.part(0, nbytes), source.part(0, nbytes))
        return
    unwritten, first = 0, 0
    for offset in range(0, nbytes, _CHUNK_BYTES):
        data = _read(context, source, offset, min(_CHUNK_BYTES, nbytes - offset))
        if may_be_unwritten and (words := unwritten_words(data)).any():
            first = first if unwritten else offset + 4 * int(words.argmax())
            unwritten += 4 * int(np.count_nonzero(words))
        _write(context, destination, offset, data)
    if unwritten and source.allocation and not context.has_gone_wrong:
        _report_unwritten(context, source.allocation, unwritten, first, nbytes)


def _report_unwritten(
    context: Context, source: Allocation, count: int, first: int, nbytes: int
) -> None:
    """Part of an array may rightly be unused, or be a struct's padding."""
    what = context.memory.describe(source)
    if count > nbytes - 4:
        hint = "Memory from cudaMalloc starts out holding garbage. Did a kernel write to it?"
        context.problems.add(
            context.frames, Stop(f"this copies {what}, which was never written", hint)
        )
    else:
        is_tail = first + count > nbytes - 4
        context.problems.warn(
            context.frames,
            f"of the {nbytes:,} bytes that this copies from {what}, "
            + (f"the last {count:,}" if is_tail else f"{count:,}, from byte {first:,} on,")
            + " were never written",
            "They hold garbage. "
            + ("Is the grid rounded down?" if is_tail else "Is an index wrong?"),
        )


def _ends(
    context: Context,
    to: int,
    origin: int,
    kind: int,
    sizes: tuple[int, int],
    rooms: tuple[int, int],
) -> tuple[_End, _End]:
    destination = _end(context, "the destination", to, sizes[0], rooms[0])
    source = _end(context, "the source", origin, sizes[1], rooms[1])
    _require_direction(kind, source.side, destination.side)
    return destination, source


@call("cudaMemcpy")
def memcpy(
    context: Context, to: int, origin: int, nbytes: int, kind: int, its_room: int, own_room: int
) -> int:
    if not (status := context.timeline.wait()) and nbytes:
        ends = _ends(context, to, origin, kind, (nbytes, nbytes), (its_room, own_room))
        with _on_the_clock(context):
            _copy(context, *ends, nbytes)
    return status


@call("cudaMemcpyAsync")
def memcpy_async(
    context: Context, to: int, origin: int, nbytes: int, kind: int, stream: int
) -> None:
    context.timeline.require_stream(stream)
    if nbytes:
        ends = _ends(context, to, origin, kind, (nbytes, nbytes), (_UNKNOWN, _UNKNOWN))
        if ends[0].allocation is None:  # A copy to memory that is not pinned waits.
            context.timeline.wait()
        with _on_the_clock(context):
            _copy(context, *ends, nbytes)


def _span(pitch: int, width: int, height: int) -> int:
    if width > pitch:
        message = f"a row of {width} bytes is wider than its pitch of {pitch}"
        raise Failure(Code.INVALID_PITCH_VALUE, message, "The width and the pitches are in bytes.")
    return pitch * (height - 1) + width


@call("cudaMemcpy2D")
def memcpy_2d(
    context: Context,
    to: int,
    to_pitch: int,
    origin: int,
    pitch: int,
    width: int,
    height: int,
    kind: int,
) -> int:
    if not (status := context.timeline.wait()) and width and height:
        spans = _span(to_pitch, width, height), _span(pitch, width, height)
        destination, source = _ends(context, to, origin, kind, spans, (_UNKNOWN, _UNKNOWN))
        with _on_the_clock(context):
            for row in range(height):
                one_to = _End(to + row * to_pitch, destination.allocation)
                _copy(context, one_to, _End(origin + row * pitch, source.allocation), width)
    return status


@call("cudaMemset")
def memset(context: Context, address: int, value: int, nbytes: int) -> None:
    if not nbytes:
        return
    destination = _end(context, "the destination", address, nbytes)
    if destination.allocation is None:
        raise Failure(
            Code.INVALID_VALUE, "cudaMemset is given host memory", "For that, use memset."
        )
    if not -128 <= value <= 255:
        context.problems.warn(
            context.frames,
            f"cudaMemset sets single bytes, so of {value} it keeps only {value % 256}",
        )
    started = time.perf_counter()
    storage.fill(destination.part(0, nbytes), value % 256)
    context.timeline.seconds += time.perf_counter() - started
    destination.allocation.written(nbytes)


@call("cudaMemsetAsync")
def memset_async(context: Context, address: int, value: int, nbytes: int, stream: int) -> None:
    context.timeline.require_stream(stream)
    memset(context, address, value, nbytes)


@call("cudaMemset2D")
def memset_2d(
    context: Context, address: int, pitch: int, value: int, width: int, height: int
) -> None:
    if width and height:
        _end(context, "the destination", address, _span(pitch, width, height))
    for row in range(height):
        memset(context, address + row * pitch, value, width)


def _variable(context: Context, symbol: int, offset: int = 0, nbytes: int = 0) -> VariableInfo:
    variable, inside = context.kernels.variable_at(symbol) or (None, 0)
    if variable is None or inside:
        raise Failure(
            Code.INVALID_SYMBOL,
            "the symbol is not a __constant__ or __device__ variable",
            "Name the variable itself, with no `&` and no quotes: cudaMemcpyToSymbol(taps, ...).",
        )
    if min(offset, nbytes) < 0 or offset + nbytes > variable.type.size:
        raise Failure(
            Code.INVALID_VALUE,
            f"this goes past the end: it is for {offset + nbytes:,} bytes, and {variable.name} has "
            f"only {variable.type.size:,}",
            _SIZE_HINT,
        )
    return variable


@call("cudaMemcpyToSymbol")
def memcpy_to_symbol(
    context: Context, symbol: int, origin: int, nbytes: int, offset: int, kind: int
) -> int:
    variable = _variable(context, symbol, offset, nbytes)
    if not (status := context.timeline.wait()) and nbytes:
        source = _end(context, "the source", origin, nbytes)
        _require_direction(kind, source.side, "Device")
        data = bytearray(context.kernels.read(variable))
        data[offset : offset + nbytes] = _read(context, source, 0, nbytes).tobytes()
        context.kernels.write(variable, bytes(data))
    return status


@call("cudaMemcpyFromSymbol")
def memcpy_from_symbol(
    context: Context, to: int, symbol: int, nbytes: int, offset: int, kind: int
) -> int:
    variable = _variable(context, symbol, offset, nbytes)
    if not (status := context.timeline.wait()) and nbytes:
        destination = _end(context, "the destination", to, nbytes)
        _require_direction(kind, "Device", destination.side)
        _write(context, destination, 0, as_bytes(context.kernels.read(variable)[offset:][:nbytes]))
        if destination.allocation:
            destination.allocation.written(nbytes)
    return status


@call("cudaGetSymbolSize")
def get_symbol_size(context: Context, result: int, symbol: int) -> None:
    context.give(result, "Q", _variable(context, symbol).type.size)
