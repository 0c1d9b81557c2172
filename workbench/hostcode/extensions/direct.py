"""An extension's raw launches: which may skip Python, and waiting for them. See host/direct.h."""

import ctypes
import weakref
from ctypes import c_bool, c_int64, c_size_t, c_uint64, c_void_p
from functools import cache
from typing import NamedTuple

from workbench.backends.gpu import driver
from workbench.backends.gpu.function import GpuFunction
from workbench.core.target import Device
from workbench.core.torch_private import current_stream_function
from workbench.hostcode.device.channel import ApiRequest
from workbench.hostcode.device.context import Context
from workbench.hostcode.device.parameters import ParameterLayout
from workbench.hostcode.device.runners import ExtensionRunner
from workbench.hostcode.device.work import Work, WorkKind
from workbench.runtime.entry import Entry
from workbench.runtime.launch_options import Mode
from workbench.runtime.overrides import OVERRIDES

_DRIVER_FUNCTIONS = (b"cuCtxGetCurrent", b"cuStreamIsCapturing", b"cuLaunchKernel")
_DRIVER_VERSION = 12000
# Positions among a launch's arguments. workbench_channel.h has the same numbers.
_STREAM_AT, _MARKER_AT = 7, 8
_WAITS = ("cudaDeviceSynchronize", "cudaStreamSynchronize", "cudaEventSynchronize")
_PROTOTYPES = {
    "workbench_new_direct": (c_void_p, [c_void_p]),
    "workbench_delete_direct": (None, [c_void_p]),
    "workbench_use_direct": (c_void_p, [c_void_p]),
    "workbench_has_launched": (c_bool, [c_void_p]),
    "workbench_allow_direct": (
        None,
        [c_void_p, c_int64, c_void_p, c_uint64, c_uint64, c_void_p, c_size_t],
    ),
}


class _DirectKernel(NamedTuple):
    """`pointers` are offsets in a launch's packed arguments."""

    entry: Entry
    function: GpuFunction
    pointers: list[int]


def declare_functions(library: ctypes.CDLL) -> None:
    for name, (result, parameters) in _PROTOTYPES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, parameters


class DirectLaunches:
    """A kernel is allowed once Python has launched it raw, up to the sizes that it has passed."""

    def __init__(self, library: ctypes.CDLL, context: Context) -> None:
        assert isinstance(context.runner, ExtensionRunner)
        self._library, self._context, self._launched = library, context, context.runner.launched
        self._handle: int | None = None
        # By marker. None is for a kernel that always needs Python.
        self._kernels: dict[int, _DirectKernel | None] = {}
        self._opted_in: dict[Entry, int] = {}
        # A guarded launch is waited for, so until there is a raw one there is nothing to wait for.
        self._has_launched_raw = False

    @property
    def handle(self) -> int | None:
        """For `workbench_use_direct`. None if Python must see the next launch, whatever it is."""
        context, status = self._context, self._context.compiled.status
        # The notebook learns from a cell's first launch, and warns of stale kernels at theirs.
        is_noted = status.was_launched and not status.stale
        is_plain = is_noted and not (context.last_error or context.timeline.captures)
        return self._handle if is_plain and _is_raw() else None

    def before_request(self) -> None:
        """Makes the direct launches so far count as pending, for the likes of cudaStreamQuery."""
        if self._handle and self._library.workbench_has_launched(self._handle):
            ordering = self._context.timeline.ordering
            ordering.add(ordering.default, Work(WorkKind.KERNEL, "", ()))

    def after_request(self, request: ApiRequest) -> None:
        """For one that has succeeded."""
        context = self._context
        if context.opted_in != self._opted_in:
            self._opted_in = dict(context.opted_in)
            for marker in list(self._kernels):
                self._allow(marker)
        if request.name in _WAITS and self._has_launched_raw:
            self._wait(is_for_device=request.name == "cudaDeviceSynchronize")
        elif request.name == "launch" and _is_raw():
            self._note_launch(request.arguments[_MARKER_AT], request.arguments[_STREAM_AT])

    def _note_launch(self, marker: int, stream: int) -> None:
        context = self._context
        entry = context.kernels.entry_at(marker)
        if (entry, context.device) not in self._launched:
            return
        self._has_launched_raw = True
        if not stream and self._connect():
            if marker not in self._kernels:
                self._kernels[marker] = _direct_kernel(context, entry)
            self._allow(marker)

    def _wait(self, *, is_for_device: bool) -> None:
        """Work goes to torch's current stream, which may have been another in an earlier call."""
        if not (device := self._context.device).is_gpu:
            return
        stream = driver.current_stream(device.number)
        if driver.is_capturing(stream):  # Waiting would spoil the capture.
            return
        with driver.activated(device.number):
            if is_for_device:
                driver.call("cuCtxSynchronize")
            else:
                driver.call("cuStreamSynchronize", stream)

    def _connect(self) -> bool:
        if not self._handle and (words := _driver(self._context.device)):
            self._handle = self._library.workbench_new_direct((c_uint64 * len(words))(*words))
            finalizer = weakref.finalize(self, self._library.workbench_delete_direct, self._handle)
            finalizer.atexit = False  # Another thread may still be in a call.
        return bool(self._handle)

    def _allow(self, marker: int) -> None:
        if kernel := self._kernels[marker]:
            entry, function, pointers = kernel
            self._library.workbench_allow_direct(
                self._handle,
                marker,
                int(function.handle),
                function.most_threads,
                min(function.dynamic_shared_limit, self._context.dynamic_shared_limit(entry)),
                (c_int64 * len(pointers))(*pointers),
                len(pointers),
            )


def _is_raw() -> bool:
    """Whether launches are raw, with nothing to collect them or to keep them for the debugger."""
    overrides = OVERRIDES.get()
    is_raw = overrides.raw if overrides.forced is None else overrides.forced is Mode.RAW
    return is_raw and overrides.recorder is None and overrides.keeper is None


def _direct_kernel(context: Context, entry: Entry) -> _DirectKernel | None:
    """None if a launch needs more than the driver's call: printing, or copying anything."""
    target, symbol = entry.target(context.device), entry.signature.symbol
    code, layout = entry.code(target), ParameterLayout(entry.signature)
    _, names = code.reachable_from(symbol)
    if (
        "vprintf" in code.kernel_ptx(symbol)
        or any(code.symbols[found.symbol] in names for found in code.variables)
        or any(slot.leads_to_pointers for slot in layout.pointers)
        or context.kernels.fetches(entry, target)
        or entry.uses_grid_group(target)
    ):
        return None
    return _DirectKernel(entry, entry.loaded(target).function, layout.pointer_offsets)


@cache
def _driver(device: Device) -> tuple[int, ...]:
    """The fields of `Driver` in direct.h. Empty with no GPU, or no way to ask for its stream."""
    if not (device.is_gpu and (stream := current_stream_function())):
        return ()
    found = [driver.call("cuGetProcAddress", n, _DRIVER_VERSION, 0)[0] for n in _DRIVER_FUNCTIONS]
    with driver.activated(device.number):
        return stream, *map(int, found), int(driver.call("cuCtxGetCurrent")), device.number
