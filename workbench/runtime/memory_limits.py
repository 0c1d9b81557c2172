"""Refuses arrays that no card could hold, before anything is allocated for them."""

from workbench.backends.targets import memory_bytes
from workbench.core.errors import CompileError, LaunchError
from workbench.core.signatures import Signature
from workbench.core.target import Target
from workbench.ptx.code import DeviceCode
from workbench.ptx.dataflow import reachable
from workbench.ptx.debug_info import DebugInfo
from workbench.ptx.dwarf import debug_sections
from workbench.ptx.mangling import stable_symbol, variable_name
from workbench.ptx.parser import parse
from workbench.ptx.program import Function
from workbench.toolkit.jobs import NvrtcFailure
from workbench.toolkit.resources import MAX_LOCAL_BYTES, declared_arrays

# Every card has this much, so the driver need not be asked.
_LEAST_CARD_BYTES = 1 << 30


def require_variables_fit(code: DeviceCode, target: Target) -> None:
    arrays = declared_arrays(code.ptx, "global")
    if (total := sum(arrays.values())) <= _LEAST_CARD_BYTES or total <= (
        limit := memory_bytes(target)
    ):
        return
    largest = max(arrays, key=arrays.__getitem__)
    others = f", and all the arrays {_size(total)}" if arrays[largest] <= limit else ""
    raise CompileError(
        f"The __device__ array `{variable_name(largest)}` takes {_size(arrays[largest])}{others}, "
        f"but this GPU ({target.card.name}) has {_size(limit)} of memory. Make it smaller."
    )


def require_frames_fit(code: DeviceCode, signature: Signature) -> None:
    functions, _ = code.reachable_from(signature.symbol)
    function = max(functions, key=_frame_bytes)
    if (size := _frame_bytes(function)) <= MAX_LOCAL_BYTES:
        return
    name = _largest_local(code, function)
    raise LaunchError(
        f"{signature.name}: a thread may have at most {_size(MAX_LOCAL_BYTES)} of local memory, "
        f"but {f'with the array `{name}`' if name else 'for its arrays'} each needs {_size(size)}. "
        "Every thread gets its own copy of an array that is declared in a kernel. Make it "
        "smaller, or pass in memory for the threads to work in."
    )


def _frame_bytes(function: Function) -> int:
    return sum(found.size for found in function.variables if found.space == "local")


def _largest_local(code: DeviceCode, function: Function) -> str:
    """Only the -G build has names, and there the array may be in a callee that is not inlined."""
    try:
        ptx = code.unoptimised_ptx()
    except (CompileError, NvrtcFailure):
        return ""
    program, info = parse(ptx, code.sources), DebugInfo(debug_sections(ptx))
    twins = {stable_symbol(name): found for name, found in program.functions.items()}
    twin = twins.get(stable_symbol(function.name))
    declared = [
        (ctype.size, label)
        for found in (reachable(program, twin)[0] if twin else ())
        for _, label, ctype in info.local_variables(stable_symbol(found.name))
    ]
    return max(declared, default=(0, ""))[1]


def _size(nbytes: int) -> str:
    """Exact, since a size that is just past a limit would round to the limit."""
    for unit, bits in (("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if nbytes % (1 << bits) == 0:
            return f"{nbytes >> bits:,} {unit}"
    return f"{nbytes:,} bytes"
