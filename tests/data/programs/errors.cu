// Makes mistakes on purpose, and prints the error that each gives.
#include <cstdio>

#define SHOW(...) ((void)(__VA_ARGS__), printf("%s\n", cudaGetErrorName(cudaGetLastError())))

__constant__ int table[4];
__global__ void nothing() {}
__global__ void __launch_bounds__(64) bounded() {}

int main() {
    int *x, *pinned, *huge, host[8] = {};
    float elapsed;
    cudaMalloc(&x, sizeof host);
    cudaMallocHost(&pinned, sizeof host);
    cudaEvent_t event;
    cudaEventCreate(&event);
    SHOW(nothing<<<1, 2048>>>());
    SHOW(nothing<<<0, 32>>>());
    SHOW(nothing<<<dim3(1, 70000), 32>>>());
    SHOW(bounded<<<1, 128>>>());
    SHOW(nothing<<<1, 1, 50000>>>());
    SHOW(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 50000));
    SHOW(nothing<<<1, 1, 50000>>>());
    SHOW(cudaMalloc(&huge, size_t(1) << 50));
    SHOW(cudaMemcpy(host, x, sizeof host, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(x, nullptr, sizeof host, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(x, host, sizeof host, cudaMemcpyKind(9)));
    SHOW(cudaMemcpy(x + 4, host, sizeof host, cudaMemcpyHostToDevice));
    SHOW(cudaMemset(host, 0, sizeof host));
    SHOW(cudaMemcpyToSymbol(table, host, sizeof host));
    SHOW(cudaMemcpyToSymbol(host, host, 4));
    SHOW(cudaFree(host));
    SHOW(cudaFreeHost(x));
    SHOW(cudaFree(x));
    SHOW(cudaFree(x));
    SHOW(cudaSetDevice(99));
    SHOW(cudaEventElapsedTime(&elapsed, event, event));
    cudaSetDevice(99);
    SHOW(cudaPeekAtLastError(), cudaDeviceSynchronize());
    SHOW(puts(cudaGetErrorString(cudaErrorMemoryAllocation)));
}
// Prints:
// cudaErrorInvalidConfiguration
// cudaErrorInvalidConfiguration
// cudaErrorInvalidConfiguration
// cudaErrorInvalidValue
// cudaErrorInvalidValue
// cudaSuccess
// cudaSuccess
// cudaErrorMemoryAllocation
// cudaErrorInvalidValue
// cudaErrorInvalidValue
// cudaErrorInvalidMemcpyDirection
// cudaErrorInvalidValue
// cudaErrorInvalidValue
// cudaErrorInvalidValue
// cudaErrorInvalidSymbol
// cudaErrorInvalidValue
// cudaErrorInvalidValue
// cudaSuccess
// cudaErrorInvalidValue
// cudaErrorInvalidDevice
// cudaErrorInvalidResourceHandle
// cudaErrorInvalidDevice
// out of memory
// cudaSuccess
