"""The calls of `cuda.bindings.driver` that the workbench makes, with the same arguments."""

import ctypes
import itertools
import struct
from functools import wraps

import numpy as np
from cuda.bindings import driver as bindings

from support.fake_gpu.errors import CudaError
from support.fake_gpu.memory import host_bytes
from support.fake_gpu.modules import Kernel, Module
from support.fake_gpu.textures import new_array, new_texture
from workbench.core.devices import DEFAULT_HEAP_BYTES, MAX_THREADS_PER_BLOCK, LaunchShape
from workbench.core.target import SIMULATED_CARD
from workbench.toolkit.discovery import find_toolkit

NAME = "Fake T4"
_DYNAMIC_SHARED = bindings.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
_MOST_THREADS = bindings.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK
_HEAP = bindings.CUlimit.CU_LIMIT_MALLOC_HEAP_SIZE
_LAUNCH_EX = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 4)


def call(method):
    """Returns a status and then the results, as the bindings do."""

    @wraps(method)
    def with_status(*arguments):
        try:
            result = method(*arguments)
        except CudaError as error:
            return (getattr(bindings.CUresult, f"CUDA_ERROR_{error.code}"),)
        results = () if result is None else result if isinstance(result, tuple) else (result,)
        return bindings.CUresult.CUDA_SUCCESS, *results

    return with_status


def call_in_context(method):
    @call
    @wraps(method)
    def checked(self, *arguments):
        if not self._device.thread.contexts:
            raise CudaError("INVALID_CONTEXT")
        self._device.raise_if_broken()
        return method(self, *arguments)

    return checked


class Driver:
    CUDA_ARRAY_DESCRIPTOR = bindings.CUDA_ARRAY_DESCRIPTOR
    CUDA_MEMCPY2D = bindings.CUDA_MEMCPY2D
    CUDA_RESOURCE_DESC = bindings.CUDA_RESOURCE_DESC
    CUDA_TEXTURE_DESC = bindings.CUDA_TEXTURE_DESC
    CUaddress_mode = bindings.CUaddress_mode
    CUarray_format = bindings.CUarray_format
    CUfilter_mode = bindings.CUfilter_mode
    CUmemorytype = bindings.CUmemorytype
    CUresourcetype = bindings.CUresourcetype
    CUdevice_attribute = bindings.CUdevice_attribute
    CUfunction_attribute = bindings.CUfunction_attribute
    CUlimit = bindings.CUlimit
    CUresult = bindings.CUresult
    CUstream_flags = bindings.CUstream_flags

    def __init__(self, device):
        self.ptx_of = {}
        self._device = device
        self._handles = itertools.count(1)
        self._modules = {}
        self._kernels = {}
        self._limits = {bindings.CUlimit.CU_LIMIT_STACK_SIZE: 1024, _HEAP: DEFAULT_HEAP_BYTES}
        self._launch_ex = _LAUNCH_EX(lambda *arguments: self.cuLaunchKernelEx(*arguments)[0])

    # The device and its context

    @call
    def cuInit(self, flags):
        pass

    @call
    def cuDriverGetVersion(self):
        major, minor = find_toolkit().version
        return 1000 * major + 10 * minor

    @call
    def cuDeviceGet(self, index):
        if index:
            raise CudaError("INVALID_DEVICE")
        return index

    @call
    def cuDeviceGetName(self, length, device):
        return NAME.encode().ljust(length, b"\0")

    @call
    def cuDeviceTotalMem(self, device):
        return SIMULATED_CARD.memory_bytes

    @call
    def cuDeviceGetAttribute(self, attribute, device):
        return SIMULATED_CARD.attributes.get(attribute.name.removeprefix("CU_DEVICE_ATTRIBUTE_"), 0)

    @call
    def cuDevicePrimaryCtxRetain(self, device):
        return next(self._handles)

    @call
    def cuCtxPushCurrent(self, context):
        self._device.thread.contexts += 1

    @call
    def cuCtxPopCurrent(self):
        self._device.thread.contexts -= 1

    @call_in_context
    def cuCtxSynchronize(self):
        self._device.synchronize()

    @call_in_context
    def cuCtxGetLimit(self, limit):
        return self._limits[limit]

    @call_in_context
    def cuCtxSetLimit(self, limit, value):
        self._limits[limit] = value

    # Streams

    @call_in_context
    def cuStreamCreate(self, flags):
        return self._device.new_stream().handle

    @call_in_context
    def cuStreamDestroy(self, stream):
        self._device.streams[stream].synchronize()

    @call
    def cuStreamIsCapturing(self, stream):
        return int(self._device.streams[stream].captured is not None)

    @call_in_context
    def cuStreamQuery(self, stream):
        if not self._device.streams[stream].query():
            raise CudaError("NOT_READY")

    @call_in_context
    def cuStreamSynchronize(self, stream):
        self._device.streams[stream].synchronize()

    # Memory. Pageable host memory is read before a call returns, and written before it too.

    def _store(self, address, data, stream):
        if len(data):
            destination = self._device.memory.device_bytes(address, len(data))
            self._device.streams[stream].enqueue(lambda: np.copyto(destination, data))

    def _load(self, destination, address, size, stream):
        self._device.streams[stream].synchronize()
        if size:
            host_bytes(destination, size)[:] = self._device.memory.device_bytes(address, size)

    @call_in_context
    def cuMemcpyHtoD(self, address, source, size):
        self._store(address, host_bytes(source, size).copy(), 0)

    @call_in_context
    def cuMemcpyHtoDAsync(self, address, source, size, stream):
        self._store(address, host_bytes(source, size).copy(), stream)

    @call_in_context
    def cuMemcpyDtoH(self, destination, address, size):
        self._load(destination, address, size, 0)

    @call_in_context
    def cuMemcpyDtoHAsync(self, destination, address, size, stream):
        self._load(destination, address, size, stream)

    @call_in_context
    def cuMemcpyDtoDAsync(self, address, source, size, stream):
        self._store(address, self._device.memory.device_bytes(source, size), stream)

    @call_in_context
    def cuMemsetD8Async(self, address, byte, count, stream):
        self._store(address, np.full(count, byte, np.uint8), stream)

    @call_in_context
    def cuMemsetD32Async(self, address, word, count, stream):
        self._store(address, np.full(count, word, np.uint32).view(np.uint8), stream)

    # Arrays and textures

    @call_in_context
    def cuArrayCreate(self, description):
        handle = next(self._handles)
        self._device.arrays[handle] = new_array(description)
        return bindings.CUarray(handle)

    @call_in_context
    def cuArrayDestroy(self, array):
        del self._device.arrays[int(array)]

    @call_in_context
    def cuMemcpy2DUnaligned(self, copy):
        grid, data = self._device.arrays[int(copy.dstArray)]
        assert copy.srcPitch == copy.WidthInBytes == grid.pitch
        self._load(data, int(copy.srcDevice), copy.Height * grid.pitch, 0)

    @call_in_context
    def cuTexObjectCreate(self, resource, sampling, view):
        textures = self._device.textures
        # As the driver does, it gives out the number of a destroyed object again.
        handle = next(number for number in itertools.count(1) if number not in textures)
        textures[handle] = new_texture(self._device, resource, sampling)
        return bindings.CUtexObject(handle)

    @call_in_context
    def cuTexObjectDestroy(self, handle):
        del self._device.textures[handle]

    # Modules and launches

    @call_in_context
    def cuModuleLoadData(self, cubin):
        if cubin not in self.ptx_of:
            raise CudaError("INVALID_IMAGE")
        handle = next(self._handles)
        self._modules[handle] = Module(self.ptx_of[cubin], self._device)
        return handle

    @call_in_context
    def cuModuleUnload(self, handle):
        module = self._modules.pop(handle)
        module.image = None
        self._kernels = {key: k for key, k in self._kernels.items() if k.module is not module}

    @call_in_context
    def cuModuleGetGlobal(self, module, name):
        return self._modules[module].variable(name.decode())

    @call_in_context
    def cuModuleGetFunction(self, module, name):
        handle = next(self._handles)
        self._kernels[handle] = Kernel(self._modules[module], name.decode())
        return handle

    @call_in_context
    def cuFuncGetAttribute(self, attribute, kernel):
        if attribute == _MOST_THREADS:
            return MAX_THREADS_PER_BLOCK
        assert attribute == _DYNAMIC_SHARED
        return self._kernels[kernel].dynamic_shared_limit

    @call_in_context
    def cuFuncSetAttribute(self, kernel, attribute, value):
        assert attribute == _DYNAMIC_SHARED
        if self._kernels[kernel].static_shared + value > SIMULATED_CARD.shared_per_block:
            raise CudaError("INVALID_VALUE")
        self._kernels[kernel].dynamic_shared_limit = value

    def _launch(self, kernel, sizes, stream, parameters, is_cooperative=False):
        if kernel not in self._kernels:
            raise CudaError("INVALID_HANDLE")
        shape = LaunchShape(tuple(sizes[:3]), tuple(sizes[3:6]), sizes[6], is_cooperative)
        self._kernels[kernel].launch(
            shape, parameters, self._device.streams[stream], self._limits[_HEAP]
        )

    @call_in_context
    def cuLaunchKernel(self, kernel, *arguments):
        *sizes, stream, parameters, _extra = arguments
        self._launch(kernel, sizes, stream, parameters)

    @call_in_context
    def cuLaunchCooperativeKernel(self, kernel, *arguments):
        *sizes, stream, parameters = arguments
        self._launch(kernel, sizes, stream, parameters, is_cooperative=True)

    @call_in_context
    def cuLaunchKernelEx(self, config, kernel, parameters, _extra):
        layout = struct.Struct("@7IPPI")  # CUlaunchConfig, as C lays it out.
        *sizes, stream, _, attributes = layout.unpack(ctypes.string_at(config, layout.size))
        assert attributes == 0
        self._launch(kernel, sizes, stream, parameters)

    @call
    def cuGetProcAddress(self, name, version, flags):
        assert name == b"cuLaunchKernelEx"
        return ctypes.cast(self._launch_ex, ctypes.c_void_p).value, 0
