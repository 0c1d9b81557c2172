"""The fast path: generated launchers, which put tensors and numbers straight into a reused buffer.

A launcher accepts only what the general route would, and raises no errors. Whatever it declines
takes the general route, which explains what is wrong.
"""

import ctypes
import struct
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from itertools import accumulate
from types import CodeType
from typing import Any, NamedTuple

from workbench.backends.gpu import driver
from workbench.backends.gpu.function import GpuFunction
from workbench.backends.gpu.guarded import GuardedFunction
from workbench.backends.gpu.kernel import LoadedKernel
from workbench.core.buffers import is_tensor
from workbench.core.datatypes import CType, Field, Pointer, Scalar, Struct
from workbench.core.devices import LaunchShape
from workbench.core.dialects import PYTHON, Language
from workbench.core.errors import KernelFault
from workbench.core.explanations.findings import findings_of
from workbench.core.explanations.scene import Scene
from workbench.core.interrupts import Interrupted
from workbench.core.signatures import Signature
from workbench.runtime.arguments import CallingConvention

# Takes a `packed_shape`, the block's threads, its shared bytes and the arguments. Returns False if
# it declines, and then nothing ran.
Launcher = Callable[[bytes, int, int, tuple[Any, ...]], bool]

_SLOT_BYTES = 8
# CUlaunchConfig: the packed shape, the stream, and no attributes.
_LAUNCH_CONFIG = "<28s4xQ16x"
_CONFIG_VERSION = 12000
_CODES = {
    **{f"int{8 * struct.calcsize(code)}": code for code in "bhiq"},
    **{f"uint{8 * struct.calcsize(code)}": code for code in "BHIQ"},
    **{"bool": "?", "float16": "e", "float32": "f", "float64": "d"},
}
# The function is written out for each signature, as dataclasses write an __init__: loops over the
# arguments would cost as much as the checks do. Only positions go into its text.
_TEMPLATE = """
def launch(shape, threads, shared, arguments):
    try:
        [{names}] = arguments
        if not ({conditions}):
            return False
        stream = current_stream(gpu)
        if stream and is_capturing(stream):
            function.image.keep_for_graph()
        buffer = free_buffer.pop()
        try:
            pack_into(buffer, 0, shape, stream, {values})
            return not launch_kernel()
        finally:
            free_buffer.append(buffer)
    except declined:
        return False
"""
# The wrong count, a sparse tensor, the buffer in use by another thread, a number out of range.
_DECLINED = (ValueError, RuntimeError, IndexError, struct.error, OverflowError)


def packed_shape(shape: LaunchShape) -> bytes:
    # More shared memory than fits here is refused by its size, before these bytes are used.
    return struct.pack("<7I", *shape.grid, *shape.block, shape.shared_bytes % 2**32)


class FastPath:
    """A kernel's launchers, for the GPU that it last ran on by the general route."""

    def __init__(
        self, signature: Signature, convention: CallingConvention, language: Language
    ) -> None:
        self._signature, self._convention, self._language = signature, convention, language
        self.raw: Launcher | None = None
        self._guarded: tuple[GuardedFunction, Launcher] | None = None
        self._launchers: dict[GpuFunction, Launcher | None] = {}

    def prepare(self, kernel: LoadedKernel, example: tuple[Any, ...], *, raw: bool) -> None:
        """`example` are arguments that the kernel has just been launched with."""
        is_plain = all(is_tensor(value) or isinstance(value, int | float) for value in example)
        if not (is_plain and kernel.is_self_contained):
            return
        if raw:
            self.raw = self._launcher(kernel.function, example, with_sizes=False)
        elif (guard := kernel.simple_guard) and not self._convention.array_layout:
            launcher = self._launcher(guard.function, example, with_sizes=True)
            self._guarded = (guard, launcher) if launcher else None

    def run_guarded(
        self, shape: LaunchShape, packed: bytes, values: tuple[Any, ...], timeout: float
    ) -> bool:
        """Returns False if it declines, and then nothing ran. Raises KernelFault."""
        if self._guarded is None:
            return False
        guard, launcher = self._guarded
        gpu = guard.function.image.gpu
        stream = driver.current_stream(gpu)
        if driver.is_capturing(stream):
            return False
        with guard.lock, driver.activated(gpu):
            guard.prepare(stream, timeout)
            if not launcher(packed, shape.threads_per_block, shape.shared_bytes, values):
                return False
            try:
                data = guard.finish(
                    stream, shape, lambda: self._scene(guard, shape, values).arguments
                )
            except Interrupted as interrupted:
                scene = self._scene(guard, shape, values)
                interrupted.findings = findings_of(interrupted.tallies, scene)
                raise
        if data:
            scene = self._scene(guard, shape, values)
            tallies = guard.tallies(data, shape, scene.arguments, timeout)
            raise KernelFault.from_findings(findings_of(tallies, scene))
        return True

    def _scene(self, guard: GuardedFunction, shape: LaunchShape, values: tuple[Any, ...]) -> Scene:
        arguments = self._convention.bind(self._signature, values).packed
        return Scene(self._signature.name, shape, arguments, guard.sources, self._language, PYTHON)

    def _launcher(
        self, function: GpuFunction, example: tuple[Any, ...], with_sizes: bool
    ) -> Launcher | None:
        if function not in self._launchers:
            launcher = checking_launcher(function, self._convention, example, with_sizes)
            self._launchers[function] = launcher
        return self._launchers[function]


class _Argument(NamedTuple):
    """Its `struct` format, and as Python source its value and the test that it must pass."""

    format: str
    value: str
    condition: str = ""


def checking_launcher(
    function: GpuFunction, convention: CallingConvention, example: tuple[Any, ...], with_sizes: bool
) -> Launcher | None:
    """Takes tensors of the `example`'s dtypes. None if a parameter is of no type that it can pass.

    `with_sizes` is for a guarded kernel, whose last argument is the size of each tensor.
    """
    import torch

    types = [parameter.type for parameter in function.signature.parameters]
    arguments = [found for k, t in enumerate(types) if (found := _checked(t, k, convention))]
    if len(arguments) < len(types):
        return None
    sizes = [f"a{k}.nbytes" for k, t in enumerate(types) if isinstance(t, Pointer)]
    if with_sizes and sizes:
        arguments.append(_Argument(f"{len(sizes)}Q", ", ".join(sizes)))
    limits = ["threads <= function.most_threads", "shared <= function.dynamic_shared_limit"]
    names = {
        "tensor_types": (torch.Tensor, torch.nn.Parameter),
        "array_layout": convention.array_layout,
        **{f"dtype{k}": getattr(value, "dtype", None) for k, value in enumerate(example)},
    }
    return _generated(function, arguments, limits, names)


def _checked(ctype: CType, k: int, convention: CallingConvention) -> _Argument | None:
    is_tensor_here = (
        f"type(a{k}) in tensor_types and a{k}.dtype is dtype{k} "
        f"and a{k}.get_device() == gpu and a{k}.is_contiguous()"
    )
    match ctype:
        case Scalar(dtype=dtype) if dtype in _CODES:
            whole = "is bool" if dtype == "bool" else "is int"
            test = "in (float, int)" if ctype.is_float else whole
            return _Argument(_CODES[dtype], f"a{k}", f"type(a{k}) {test}")
        case Pointer(target=Scalar()):
            return _Argument("Q", f"a{k}.data_ptr()", is_tensor_here)
        case Struct(fields=[Field(type=Pointer(target=Scalar())), _]) if convention.array_layout:
            value = f"a{k}.data_ptr(), array_layout(a{k}.shape, a{k}.itemsize)"
            condition = f"{is_tensor_here} and not a{k}.is_neg()"
            return _Argument(f"Q{ctype.size - _SLOT_BYTES}s", value, condition)
    return None


def trusting_launcher(function: GpuFunction) -> Launcher:
    """Checks nothing. A pointer is anything with a `data_ptr()`, and a struct is its bytes."""
    import torch

    # Asking the driver, through its bindings, takes longer.
    names = {"is_capturing": lambda _: torch.cuda.is_current_stream_capturing()}
    return _generated(function, _trusted_arguments(function), [], names)


def _trusted_arguments(function: GpuFunction) -> list[_Argument]:
    def argument(k: int, ctype: CType) -> _Argument:
        if isinstance(ctype, Pointer):
            return _Argument("Q", f"a{k}.data_ptr()")
        return _Argument(
            _CODES[ctype.dtype] if isinstance(ctype, Scalar) else f"{ctype.size}s", f"a{k}"
        )

    return [argument(k, found.type) for k, found in enumerate(function.signature.parameters)]


# A launch that lacks only its first pointers. Pop the function from the list, call it with their
# addresses, launch, and put it back. The launch gives 0 if it succeeds.
Prepacked = tuple[list[Callable[..., None]], Callable[[], int]]


def prepacked(function: GpuFunction, shape: bytes, stream: int, last: Sequence[Any]) -> Prepacked:
    """`last` are as for a trusting launcher. The caller keeps them and the function alive."""
    formats = [argument.format for argument in _trusted_arguments(function)]
    parts, missing = _launch_buffer(function, formats), len(formats) - len(last)
    values = (value.data_ptr() if hasattr(value, "data_ptr") else value for value in last)
    [buffer] = parts["free_buffer"]
    parts["pack_into"](buffer, 0, shape, stream, *[0] * missing, *values)
    fill = partial(struct.Struct(f"<{missing}Q").pack_into, buffer, struct.calcsize(_LAUNCH_CONFIG))
    return [fill], parts["launch_kernel"]


def _generated(
    function: GpuFunction, arguments: Sequence[_Argument], limits: list[str], names: dict[str, Any]
) -> Launcher:
    import torch

    from workbench.core import torch_private

    scope: dict[str, Any] = {
        "function": function,
        "gpu": function.image.gpu,
        "current_gpu": torch.cuda.current_device,
        "current_stream": torch_private.current_stream_handle,
        "is_capturing": driver.is_capturing,
        "declined": _DECLINED,
        **names,
        **_launch_buffer(function, [argument.format for argument in arguments]),
    }
    conditions = [*limits, *(argument.condition for argument in arguments if argument.condition)]
    if driver.gpu_count() > 1:
        conditions.insert(0, "current_gpu() == gpu")
    source = _TEMPLATE.format(
        names=", ".join(f"a{k}" for k in range(len(function.signature.parameters))),
        conditions=" and ".join(conditions) or "True",
        values=", ".join(argument.value for argument in arguments),
    )
    exec(_compiled(source), scope)
    return scope.pop("launch")  # Left in, it would be a cycle that keeps the module loaded.


@lru_cache(maxsize=256)
def _compiled(source: str) -> CodeType:
    """An edit seldom changes a kernel's parameters, and compiling takes half a millisecond."""
    return compile(source, "<launcher>", "exec")


def _launch_buffer(function: GpuFunction, codes: list[str]) -> dict[str, Any]:
    """A buffer for the launch's configuration and arguments, and the calls that use it."""
    slots = [f"{code}{-struct.calcsize(code) % _SLOT_BYTES}x" for code in codes]
    layout = struct.Struct(_LAUNCH_CONFIG + "".join(slots))
    buffer = bytearray(layout.size)
    config = ctypes.c_char.from_buffer(buffer)
    start = ctypes.addressof(config) + struct.calcsize(_LAUNCH_CONFIG)
    *addresses, _ = accumulate(map(struct.calcsize, slots), initial=start)
    pointers = (ctypes.c_void_p * len(slots))(*addresses)
    handle = ctypes.c_void_p(int(function.handle))
    return {
        # A thread takes the buffer out while the driver reads it, which is cheaper than a lock.
        "free_buffer": [buffer],
        "pack_into": layout.pack_into,
        "launch_kernel": partial(
            _launch_function(), ctypes.byref(config), handle, ctypes.byref(pointers), None
        ),
    }


@cache
def _launch_function() -> Any:
    """cuLaunchKernelEx through ctypes. cuda.bindings converts eleven arguments at every call."""
    address, _ = driver.call("cuGetProcAddress", b"cuLaunchKernelEx", _CONFIG_VERSION, 0)
    return ctypes.CFUNCTYPE(ctypes.c_int)(int(address))
