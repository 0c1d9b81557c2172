"""Copies to and from `__constant__` and `__device__` variables."""

from workbench.core.signatures import VariableInfo
from workbench.hostcode.calls.memcpy_operands import SIZE_HINT, find_operand, require_direction
from workbench.hostcode.calls.table import call
from workbench.hostcode.device.channel import as_bytes
from workbench.hostcode.device.context import Context
from workbench.hostcode.device.memory import MemoryKind
from workbench.hostcode.device.problems import ApiError, Code


def _variable(context: Context, symbol: int, offset: int = 0, nbytes: int = 0) -> VariableInfo:
    variable, inside = context.variables.at(symbol)
    if variable is None or inside:
        raise ApiError(
            Code.INVALID_SYMBOL,
            "the symbol is not a __constant__ or __device__ variable",
            "Name the variable itself, with no `&` and no quotes: cudaMemcpyToSymbol(taps, ...).",
        )
    if min(offset, nbytes) < 0 or offset + nbytes > variable.type.size:
        raise ApiError(
            Code.INVALID_VALUE,
            f"this goes past the end: it is for {offset + nbytes:,} bytes, and {variable.name} has "
            f"only {variable.type.size:,}",
            SIZE_HINT,
        )
    return variable


@call("cudaMemcpyToSymbol")
def memcpy_to_symbol(
    context: Context, symbol: int, origin: int, nbytes: int, offset: int, kind: int
) -> int:
    variable = _variable(context, symbol, offset, nbytes)
    if not (status := context.timeline.wait()) and nbytes:
        source = find_operand(context, "the source", origin, nbytes)
        require_direction(kind, source.side, "Device")
        data = bytearray(context.variables.read(variable))
        data[offset : offset + nbytes] = source.read(0, nbytes).tobytes()
        context.variables.write(variable, bytes(data))
    return status


@call("cudaMemcpyFromSymbol")
def memcpy_from_symbol(
    context: Context, to: int, symbol: int, nbytes: int, offset: int, kind: int
) -> int:
    variable = _variable(context, symbol, offset, nbytes)
    if not (status := context.timeline.wait()) and nbytes:
        destination = find_operand(context, "the destination", to, nbytes)
        require_direction(kind, "Device", destination.side)
        destination.write(0, as_bytes(context.variables.read(variable)[offset:][:nbytes]))
        if destination.allocation:
            context.memory.note_written(destination.allocation, nbytes)
    return status


@call("cudaGetSymbolSize")
def get_symbol_size(context: Context, result: int, symbol: int) -> None:
    context.store(result, "Q", _variable(context, symbol).type.size)


@call("cudaGetSymbolAddress")
def get_symbol_address(context: Context, result: int, symbol: int) -> None:
    variable, variables = _variable(context, symbol), context.variables
    if variable not in variables.aliases:
        data = variables.read(variable)
        variables.aliases[variable] = context.memory.allocate(
            MemoryKind.SYMBOL, len(data), context.frames
        )
        variables.write(variable, data)
    context.store(result, "Q", variables.aliases[variable].address)
