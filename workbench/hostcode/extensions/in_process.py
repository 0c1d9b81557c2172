"""An extension's library in this process, and the requests that it makes."""

import ctypes
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from threading import get_ident
from typing import Any

from workbench.core.buffers import Buffer, HostBytes
from workbench.core.errors import CompileError, LaunchError, ProgramError
from workbench.core.target import CPU, Device
from workbench.hostcode.building.binaries import Binary
from workbench.hostcode.calls import serve
from workbench.hostcode.device import storage
from workbench.hostcode.device.channel import ABANDON, REQUEST, Host, as_bytes, unpack_request
from workbench.hostcode.device.context import Context
from workbench.hostcode.device.problems import Code, FailedLaunch, FatalError
from workbench.hostcode.extensions.direct import DirectLaunches, declare_functions

Function = Callable[..., Any]


@dataclass
class _ActiveCall:
    """`thread` is the one that is inside a wrapper of ours, if any."""

    context: Context
    direct: DirectLaunches
    thread: int | None = None
    error: BaseException | None = None


_CALL: ContextVar[_ActiveCall | None] = ContextVar("workbench_extension_call", default=None)


class Library(Host):
    """One library serves all extensions with the same host code, whatever their kernels.

    The newest serves the calls that come by way of torch's operators, or from another thread.
    """

    has_tensors = True

    def __init__(self, binary: Binary) -> None:
        self.binary = binary
        self._newest: tuple[Context, DirectLaunches] | None = None
        try:
            self._library = ctypes.CDLL(str(binary.path))
        except OSError as error:
            reason = str(error).removeprefix(f"{binary.path}: ")
            raise CompileError(f"The extension compiled, but cannot be loaded: {reason}") from None
        self._handler = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)(self._handle)
        self._library.workbench_connect.restype = ctypes.c_void_p
        self._library.workbench_find_tensor.restype = ctypes.c_bool
        declare_functions(self._library)
        self.base = self._library.workbench_connect(self._handler)

    def attach(self, context: Context) -> Callable[[Function], Function]:
        """Adds an extension. Gives the decorator for its functions."""
        direct = DirectLaunches(self._library, context)
        self._newest = context, direct
        return lambda function: partial(self._call, context, direct, function)

    def _call(
        self,
        context: Context,
        direct: DirectLaunches,
        function: Function,
        /,
        *arguments: Any,
        **named: Any,
    ) -> Any:
        """Raises a request's own error, in place of the exception that unwound the C++."""
        call, library = _ActiveCall(context, direct, get_ident()), self._library
        token = _CALL.set(call)
        library.workbench_begin_call()
        outer = library.workbench_use_direct(None)
        try:
            if handle := direct.handle:
                library.workbench_use_direct(handle)
            result = function(*arguments, **named)
        except Exception:
            if call.error is None:
                raise
        finally:
            call.thread = None
            library.workbench_use_direct(outer)
            _CALL.reset(token)
        if call.error:
            raise call.error from None
        return result

    def _handle(self, address: int) -> int:
        call = _CALL.get()
        if call and call.context.host is self:
            return self._answer(address, call)
        assert self._newest
        result = self._answer(address, call := _ActiveCall(*self._newest))
        if call.error:  # No wrapper of ours will raise it, so the C++ exception carries its text.
            self._library.workbench_explain(f"{type(call.error).__name__}: {call.error}".encode())
        return result

    def _answer(self, address: int, call: _ActiveCall) -> int:
        context = call.context
        try:
            self._library.workbench_use_direct(None)
            request = unpack_request(ctypes.string_at(address, REQUEST.size))
            if call.error and request.name == "launch":
                return ABANDON
            call.direct.before_request()
            result = serve(context, request._replace(host_seconds=time.perf_counter()))
            call.direct.after_request(request)
            if call.thread == get_ident() and not call.error:
                self._library.workbench_use_direct(call.direct.handle)
            return result
        except FatalError as fatal:
            if isinstance(fatal, FailedLaunch) and fatal.has_no_work:
                context.last_error = Code.SUCCESS
                return Code.SUCCESS
            found = context.lines.diagnostic(context.frames, "error", fatal.message, fatal.hint)
            kind = LaunchError if request.name == "launch" else ProgramError
            call.error, context.last_error = call.error or kind(str(found)), Code.SUCCESS
            # These are called in destructors, where a check that throws would end Python.
            if "Free" in request.name or "Destroy" in request.name:
                return Code.SUCCESS
        except BaseException as error:  # Ctrl-C too. ctypes would print it and go on.
            call.error = call.error or error
        return ABANDON

    def read(self, address: int, nbytes: int) -> HostBytes:
        return as_bytes(ctypes.string_at(address, nbytes))

    def read_into(self, address: int, data: HostBytes) -> None:
        ctypes.memmove(data.ctypes.data, address, len(data))

    def write(self, address: int, data: HostBytes) -> None:
        ctypes.memmove(address, data.ctypes.data, len(data))

    def allocate_mapped(self, nbytes: int) -> tuple[int, Buffer]:
        storage.fill(memory := storage.allocate(nbytes, CPU), 0)
        return memory.address, memory

    def tensor_at(self, address: int) -> Buffer | None:
        extent = (ctypes.c_int64 * 5)()  # The layout of Extent in workbench_lending.h.
        if not self._library.workbench_find_tensor(ctypes.c_uint64(address), extent):
            return None
        start, nbytes, offset, gpu, is_alive = extent
        if not is_alive:
            raise FatalError(
                "a pointer here is into a tensor that no longer exists",
                "A result such as x.contiguous() is freed at the end of its statement. Keep it in "
                "a variable, and take data_ptr from that.",
            )
        device = CPU if gpu < 0 else Device("cuda", gpu)
        return Buffer(start, nbytes, "uint8", device, offset, True, None)
