// The CUDA runtime's functions. Each hands its arguments to the function that has its name in
// the table of hostcode/calls.
// One that is missing here fails to link, which sends the source to nvcc.
#include <execinfo.h>

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include <workbench_host.h>
#undef cudaMemcpy

using workbench::ask;

namespace workbench {

Request request_from_here(const char* name) {
    Request request{};
    strncpy(request.name, name, sizeof request.name - 1);
    if (!defers_frames()) backtrace(reinterpret_cast<void**>(request.frames), most_frames);
    return request;
}

// A stack, since working out a launch's arguments may make another launch.
static thread_local std::vector<Request> configured;

bool configure(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
    Request request = request_from_here("launch");
    // Frames that are found later start in the kernel's stub, and not at the launch's line.
    if (!request.frames[0]) request.frames[0] = uint64_t(__builtin_return_address(0));
    const int64_t shape[] = {grid.x,  grid.y,  grid.z,  block.x, block.y, block.z,
                             int64_t(shared_bytes), int64_t(stream)};
    memcpy(request.arguments, shape, sizeof shape);
    configured.push_back(request);
    return false;
}

cudaError_t launch_packed(const void* marker, const Argument* arguments, size_t count) {
    if (configured.empty()) {
        ask("unconfigured_launch", marker);
        abandon();
    }
    std::string bytes;
    for (const Argument* argument = arguments; argument < arguments + count; argument++) {
        bytes.append(reinterpret_cast<const char*>(&argument->size), sizeof argument->size);
        bytes.append((const char*)argument->value, argument->size);
    }
    Request request = configured.back();
    configured.pop_back();
    request.arguments[marker_at] = int64_t(marker);
    request.arguments[bytes_at] = int64_t(bytes.data());
    request.arguments[byte_count_at] = bytes.size();
    // This saves Python from asking for them.
    if (bytes.size() <= most_attached_bytes) bytes.copy(request.attached, bytes.size());
    const int64_t result = exchange(request);
    if (result < 0) abandon();
    return cudaError_t(result);
}

int source_line(const char* file, int line) { return ask("source_line", file, strlen(file), line); }

}  // namespace workbench

namespace {

constexpr size_t unknown_room = -1;

template <class... Arguments>
cudaError_t call(const char* name, Arguments... arguments) {
    const int64_t result = ask(name, arguments...);
    return result < 0 ? cudaErrorUnknown : cudaError_t(result);
}

const char* error_text(const char* which, cudaError_t error) {
    static std::mutex lock;
    static auto& texts = *new std::map<std::pair<std::string, int>, char[256]>;
    std::scoped_lock locked(lock);
    char* text = texts[{which, error}];
    ask(which, error, text, 256);
    return text;
}

}  // namespace

#define FORWARD(name, parameters, ...) \
    cudaError_t name parameters { return call(#name, ##__VA_ARGS__); }
#define IGNORE(name, parameters) \
    cudaError_t name parameters { return call("nothing"); }

// Memory.
FORWARD(cudaMalloc, (void** to, size_t bytes), to, bytes)
FORWARD(cudaMallocAsync, (void** to, size_t bytes, cudaStream_t stream), to, bytes, stream)
FORWARD(cudaMallocManaged, (void** to, size_t bytes, unsigned flags), to, bytes, flags)
FORWARD(cudaMallocHost, (void** to, size_t bytes), to, bytes)
cudaError_t cudaHostAlloc(void** to, size_t bytes, unsigned flags) {
    return call("cudaMallocHost", to, bytes, flags);
}
FORWARD(cudaMallocPitch, (void** to, size_t* pitch, size_t width, size_t height), to, pitch, width,
        height)
FORWARD(cudaFree, (void* memory), memory)
FORWARD(cudaFreeAsync, (void* memory, cudaStream_t stream), memory, stream)
FORWARD(cudaFreeHost, (void* memory), memory)
FORWARD(cudaHostGetDevicePointer, (void** to, void* memory, unsigned flags), to, memory, flags)
FORWARD(cudaMemGetInfo, (size_t * free, size_t* total), free, total)
FORWARD(cudaMemset, (void* memory, int value, size_t bytes), memory, value, bytes)
FORWARD(cudaMemsetAsync, (void* memory, int value, size_t bytes, cudaStream_t stream), memory,
        value, bytes, stream)
FORWARD(cudaMemset2D, (void* memory, size_t pitch, int value, size_t width, size_t height), memory,
        pitch, value, width, height, nullptr, 1)
FORWARD(cudaMemset2DAsync,
        (void* memory, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream),
        memory, pitch, value, width, height, stream, 1)
FORWARD(cudaMemcpy, (void* to, const void* from, size_t bytes, cudaMemcpyKind kind), to, from,
        bytes, kind, nullptr, unknown_room, unknown_room)
FORWARD(cudaMemcpyAsync,
        (void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream), to,
        from, bytes, kind, stream, unknown_room, unknown_room)
FORWARD(cudaMemcpy2D,
        (void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
         size_t height, cudaMemcpyKind kind),
        to, to_pitch, from, from_pitch, width, height, kind)
FORWARD(cudaMemcpyToSymbol,
        (const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind),
        symbol, from, bytes, offset, kind)
FORWARD(cudaMemcpyFromSymbol,
        (void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind), to,
        symbol, bytes, offset, kind)
FORWARD(cudaMemcpy2DAsync,
        (void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
         size_t height, cudaMemcpyKind kind, cudaStream_t stream),
        to, to_pitch, from, from_pitch, width, height, kind, stream)
FORWARD(cudaMemcpyToSymbolAsync,
        (const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind,
         cudaStream_t stream),
        symbol, from, bytes, offset, kind, stream)
FORWARD(cudaMemcpyFromSymbolAsync,
        (void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind,
         cudaStream_t stream),
        to, symbol, bytes, offset, kind, stream)
FORWARD(cudaGetSymbolSize, (size_t * to, const void* symbol), to, symbol)
FORWARD(cudaGetSymbolAddress, (void** to, const void* symbol), to, symbol)
FORWARD(cudaHostRegister, (void* memory, size_t bytes, unsigned), memory, bytes)
FORWARD(cudaHostUnregister, (void* memory), memory)
IGNORE(cudaStreamAttachMemAsync, (cudaStream_t, void*, size_t, unsigned))

cudaError_t workbench_copy(size_t room_at_to, size_t room_at_from, void* to, const void* from,
                           size_t bytes, cudaMemcpyKind kind) {
    return call("cudaMemcpy", to, from, bytes, kind, nullptr, room_at_to, room_at_from);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* memory) {
    if (!attributes) return call("null_argument");
    *attributes = {};
    const cudaError_t status = call(__func__, &attributes->type, memory);
    if (attributes->type == cudaMemoryTypeUnregistered) attributes->device = cudaInvalidDeviceId;
    else attributes->devicePointer = const_cast<void*>(memory);
    if (attributes->type != cudaMemoryTypeDevice) attributes->hostPointer = const_cast<void*>(memory);
    return status;
}

#if CUDART_VERSION >= 13000
FORWARD(cudaMemPrefetchAsync,
        (const void* memory, size_t bytes, cudaMemLocation to, unsigned flags, cudaStream_t stream),
        memory, bytes, to.type, to.id, flags, stream)
FORWARD(cudaMemAdvise,
        (const void* memory, size_t bytes, cudaMemoryAdvise advice, cudaMemLocation at), memory,
        bytes, advice, at.type, at.id)
#else
FORWARD(cudaMemPrefetchAsync, (const void* memory, size_t bytes, int device, cudaStream_t stream),
        memory, bytes, workbench::location_type(device), device, 0, stream)
FORWARD(cudaMemAdvise, (const void* memory, size_t bytes, cudaMemoryAdvise advice, int device),
        memory, bytes, advice, workbench::location_type(device), device)
#endif

// Streams and events.
FORWARD(cudaStreamCreateWithFlags, (cudaStream_t * to, unsigned flags), to, flags)
FORWARD(cudaStreamGetFlags, (cudaStream_t stream, unsigned* to), stream, to)
FORWARD(cudaStreamDestroy, (cudaStream_t stream), stream)
FORWARD(cudaStreamSynchronize, (cudaStream_t stream), stream)
FORWARD(cudaStreamQuery, (cudaStream_t stream), stream)
FORWARD(cudaStreamWaitEvent, (cudaStream_t stream, cudaEvent_t event, unsigned), stream, event)
FORWARD(cudaEventCreateWithFlags, (cudaEvent_t * to, unsigned flags), to, flags)
FORWARD(cudaEventDestroy, (cudaEvent_t event), event)
FORWARD(cudaEventRecord, (cudaEvent_t event, cudaStream_t stream), event, stream)
FORWARD(cudaEventSynchronize, (cudaEvent_t event), event)
FORWARD(cudaEventQuery, (cudaEvent_t event), event)
FORWARD(cudaEventElapsedTime, (float* to, cudaEvent_t start, cudaEvent_t end), to, start, end)

cudaError_t cudaEventCreate(cudaEvent_t* to) { return cudaEventCreateWithFlags(to, 0); }
cudaError_t cudaStreamCreate(cudaStream_t* to) { return cudaStreamCreateWithFlags(to, 0); }
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* to, unsigned flags, int) {
    return cudaStreamCreateWithFlags(to, flags);
}

// The stream's earlier work is done by now, so unless it is captured, this runs at once.
cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
    bool is_due = false;
    const cudaError_t status = call(__func__, stream, function, data, &is_due);
    if (is_due && status == cudaSuccess) function(data);
    return status;
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t function, void* data,
                                  unsigned) {
    function(stream, cudaStreamSynchronize(stream), data);
    return cudaSuccess;
}

#include "graphs.h"

// Errors.
FORWARD(cudaGetLastError, ())
FORWARD(cudaPeekAtLastError, ())
const char* cudaGetErrorString(cudaError_t error) { return error_text(__func__, error); }
const char* cudaGetErrorName(cudaError_t error) { return error_text(__func__, error); }

// The device and its kernels.
FORWARD(cudaDeviceSynchronize, ())
FORWARD(cudaDeviceReset, ())
FORWARD(cudaGetDeviceCount, (int* to), to)
FORWARD(cudaGetDevice, (int* to), to)
FORWARD(cudaSetDevice, (int device), device)
FORWARD(cudaDeviceGetAttribute, (int* to, cudaDeviceAttr attribute, int device), to, attribute,
        device)
FORWARD(cudaDriverGetVersion, (int* to), to)
FORWARD(cudaDeviceGetStreamPriorityRange, (int* least, int* greatest), least, greatest)
FORWARD(cudaFuncSetAttribute, (const void* kernel, cudaFuncAttribute attribute, int value), kernel,
        attribute, value)
FORWARD(cudaDeviceSetLimit, (cudaLimit limit, size_t value), limit, value)
FORWARD(cudaDeviceGetLimit, (size_t * to, cudaLimit limit), to, limit)
FORWARD(cudaDeviceCanAccessPeer, (int* to, int device, int peer), to, device, peer)
FORWARD(cudaDeviceEnablePeerAccess, (int, unsigned))
FORWARD(cudaDeviceDisablePeerAccess, (int))
FORWARD(cudaSetDeviceFlags, (unsigned flags), flags)
FORWARD(cudaGetDeviceFlags, (unsigned* to), to)
FORWARD(cudaDeviceSetCacheConfig, (cudaFuncCache config), config)
FORWARD(cudaDeviceGetCacheConfig, (cudaFuncCache * to), to)
FORWARD(cudaDeviceSetSharedMemConfig, (cudaSharedMemConfig config), config)
FORWARD(cudaFuncSetCacheConfig, (const void* kernel, cudaFuncCache config), kernel, config)

cudaError_t cudaChooseDevice(int* to, const PlainDeviceProp* wanted) {
    return wanted ? cudaGetDevice(to) : call("null_argument");
}

cudaError_t cudaDeviceGetSharedMemConfig(cudaSharedMemConfig* to) {
    if (!to) return call("null_argument");
    *to = cudaSharedMemBankSizeFourByte;
    return cudaSuccess;
}

static cudaError_t launch_by_address(const void* kernel, dim3 grid, dim3 block, void** values,
                                     size_t shared_bytes, cudaStream_t stream, bool is_cooperative) {
    std::vector<workbench::Argument> arguments;
    for (size_t size;; arguments.push_back({values[arguments.size()], size})) {
        if (auto status = call("parameter_size", kernel, arguments.size(), &size)) return status;
        if (!size) break;
        if (!values || !values[arguments.size()]) return call("null_argument");
    }
    workbench::configure(grid, block, shared_bytes, stream);
    workbench::configured.back().arguments[workbench::is_cooperative_at] = is_cooperative;
    return workbench::launch_packed(kernel, arguments.data(), arguments.size());
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** values,
                             size_t shared_bytes, cudaStream_t stream) {
    return launch_by_address(kernel, grid, block, values, shared_bytes, stream, false);
}

cudaError_t cudaLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** values,
                                        size_t shared_bytes, cudaStream_t stream) {
    return launch_by_address(kernel, grid, block, values, shared_bytes, stream, true);
}

cudaError_t cudaRuntimeGetVersion(int* to) {
    if (!to) return call("null_argument");
    *to = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* to, const void* kernel,
                                                                   int threads, size_t shared,
                                                                   unsigned flags) {
    return call("blocks_per_sm", to, kernel, threads, shared, flags);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* to, const void* kernel, int threads,
                                                          size_t shared) {
    return call("blocks_per_sm", to, kernel, threads, shared);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* to, const void* kernel) {
    if (!to) return call("null_argument");
    *to = {};
    if (auto status = call("preferred_carveout", &to->preferredShmemCarveout, kernel)) return status;
    return call(__func__, kernel, &to->numRegs, &to->maxThreadsPerBlock,
                &to->maxDynamicSharedSizeBytes, &to->binaryVersion, &to->ptxVersion,
                &to->sharedSizeBytes, &to->localSizeBytes);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* to, int device) {
    if (!to) return call("null_argument");
    *to = {};
    const cudaError_t status =
        call("name_and_memory", to->name, sizeof to->name, &to->totalGlobalMem, device);
    if (status != cudaSuccess) return status;
    const auto get = [device](auto& field, cudaDeviceAttr attribute) {
        int value = 0;
        cudaDeviceGetAttribute(&value, attribute, device);
        field = value;
    };
    for (int axis = 0; axis < 3; axis++) {
        get(to->maxThreadsDim[axis], cudaDeviceAttr(cudaDevAttrMaxBlockDimX + axis));
        get(to->maxGridSize[axis], cudaDeviceAttr(cudaDevAttrMaxGridDimX + axis));
        get(to->maxTexture3D[axis], cudaDeviceAttr(cudaDevAttrMaxTexture3DWidth + axis));
        get(to->maxTexture2DLayered[axis], cudaDeviceAttr(cudaDevAttrMaxTexture2DLayeredWidth + axis));
        get(to->maxSurface3D[axis], cudaDeviceAttr(cudaDevAttrMaxSurface3DWidth + axis));
    }
    get(to->maxTexture2D[0], cudaDevAttrMaxTexture2DWidth);
    get(to->maxTexture2D[1], cudaDevAttrMaxTexture2DHeight);
    get(to->maxTexture1D, cudaDevAttrMaxTexture1DWidth);
    get(to->major, cudaDevAttrComputeCapabilityMajor);
    get(to->minor, cudaDevAttrComputeCapabilityMinor);
    get(to->multiProcessorCount, cudaDevAttrMultiProcessorCount);
    get(to->warpSize, cudaDevAttrWarpSize);
    get(to->maxThreadsPerBlock, cudaDevAttrMaxThreadsPerBlock);
    get(to->maxThreadsPerMultiProcessor, cudaDevAttrMaxThreadsPerMultiProcessor);
    get(to->maxBlocksPerMultiProcessor, cudaDevAttrMaxBlocksPerMultiprocessor);
    get(to->regsPerBlock, cudaDevAttrMaxRegistersPerBlock);
    get(to->regsPerMultiprocessor, cudaDevAttrMaxRegistersPerMultiprocessor);
    get(to->sharedMemPerBlock, cudaDevAttrMaxSharedMemoryPerBlock);
    get(to->sharedMemPerBlockOptin, cudaDevAttrMaxSharedMemoryPerBlockOptin);
    get(to->sharedMemPerMultiprocessor, cudaDevAttrMaxSharedMemoryPerMultiprocessor);
    get(to->reservedSharedMemPerBlock, cudaDevAttrReservedSharedMemoryPerBlock);
    get(to->totalConstMem, cudaDevAttrTotalConstantMemory);
    get(to->l2CacheSize, cudaDevAttrL2CacheSize);
    get(to->memoryBusWidth, cudaDevAttrGlobalMemoryBusWidth);
    get(to->memPitch, cudaDevAttrMaxPitch);
    get(to->textureAlignment, cudaDevAttrTextureAlignment);
    get(to->texturePitchAlignment, cudaDevAttrTexturePitchAlignment);
    get(to->asyncEngineCount, cudaDevAttrAsyncEngineCount);
    get(to->concurrentKernels, cudaDevAttrConcurrentKernels);
    get(to->canMapHostMemory, cudaDevAttrCanMapHostMemory);
    get(to->unifiedAddressing, cudaDevAttrUnifiedAddressing);
    get(to->managedMemory, cudaDevAttrManagedMemory);
    get(to->concurrentManagedAccess, cudaDevAttrConcurrentManagedAccess);
    get(to->cooperativeLaunch, cudaDevAttrCooperativeLaunch);
    get(to->streamPrioritiesSupported, cudaDevAttrStreamPrioritiesSupported);
    get(to->globalL1CacheSupported, cudaDevAttrGlobalL1CacheSupported);
    get(to->localL1CacheSupported, cudaDevAttrLocalL1CacheSupported);
    get(to->integrated, cudaDevAttrIntegrated);
    get(to->ECCEnabled, cudaDevAttrEccEnabled);
    get(to->pciBusID, cudaDevAttrPciBusId);
    get(to->pciDeviceID, cudaDevAttrPciDeviceId);
    get(to->pciDomainID, cudaDevAttrPciDomainId);
    get(to->texturePitchAlignment, cudaDevAttrTexturePitchAlignment);
    get(to->surfaceAlignment, cudaDevAttrSurfaceAlignment);
    get(to->maxTexture1DMipmap, cudaDevAttrMaxTexture1DMipmappedWidth);
    get(to->maxTexture1DLayered[0], cudaDevAttrMaxTexture1DLayeredWidth);
    get(to->maxTexture1DLayered[1], cudaDevAttrMaxTexture1DLayeredLayers);
    get(to->maxTextureCubemap, cudaDevAttrMaxTextureCubemapWidth);
    get(to->maxSurface1D, cudaDevAttrMaxSurface1DWidth);
    get(to->maxSurface2D[0], cudaDevAttrMaxSurface2DWidth);
    get(to->maxSurface2D[1], cudaDevAttrMaxSurface2DHeight);
    get(to->persistingL2CacheMaxSize, cudaDevAttrMaxPersistingL2CacheSize);
    get(to->accessPolicyMaxWindowSize, cudaDevAttrMaxAccessPolicyWindowSize);
    get(to->computePreemptionSupported, cudaDevAttrComputePreemptionSupported);
    get(to->memoryPoolsSupported, cudaDevAttrMemoryPoolsSupported);
    get(to->hostRegisterSupported, cudaDevAttrHostRegisterSupported);
    get(to->hostRegisterReadOnlySupported, cudaDevAttrHostRegisterReadOnlySupported);
    get(to->canUseHostPointerForRegisteredMem, cudaDevAttrCanUseHostPointerForRegisteredMem);
    get(to->hostNativeAtomicSupported, cudaDevAttrHostNativeAtomicSupported);
    get(to->pageableMemoryAccess, cudaDevAttrPageableMemoryAccess);
    get(to->pageableMemoryAccessUsesHostPageTables, cudaDevAttrPageableMemoryAccessUsesHostPageTables);
    get(to->directManagedMemAccessFromHost, cudaDevAttrDirectManagedMemAccessFromHost);
    get(to->isMultiGpuBoard, cudaDevAttrIsMultiGpuBoard);
    get(to->multiGpuBoardGroupID, cudaDevAttrMultiGpuBoardGroupID);
    get(to->clusterLaunch, cudaDevAttrClusterLaunch);
    get(to->tccDriver, cudaDevAttrTccDriver);
    get(to->clockRate, cudaDevAttrClockRate);
    get(to->memoryClockRate, cudaDevAttrMemoryClockRate);
    get(to->deviceOverlap, cudaDevAttrGpuOverlap);
    get(to->kernelExecTimeoutEnabled, cudaDevAttrKernelExecTimeout);
    get(to->computeMode, cudaDevAttrComputeMode);
    return cudaSuccess;
}
