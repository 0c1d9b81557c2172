// Streams, events, printing and questions about the device.
#include <cooperative_groups.h>
#include <cstdio>
#include <stdexcept>
namespace cg = cooperative_groups;

#define CHECK(call) check((call), #call, __FILE__, __LINE__)
void check(cudaError_t status, const char* call, const char* file, int line) {
    if (status == cudaSuccess) return;
    fprintf(stderr, "%s:%d: %s: %s\n", file, line, call, cudaGetErrorString(status));
    exit(EXIT_FAILURE);
}

__device__ int place_in(cg::thread_block block) { return block.thread_rank(); }
__global__ void square(int* x) { x[place_in(cg::this_thread_block())] *= x[threadIdx.x]; }
__global__ void hello() { printf("hello from the GPU\n"); }

struct Stopwatch {
    cudaEvent_t start, stop;
    Stopwatch() { cudaEventCreate(&start), cudaEventCreate(&stop); }
    ~Stopwatch() { cudaEventDestroy(start), cudaEventDestroy(stop); }
    float milliseconds() {
        float elapsed;
        CHECK(cudaEventRecord(stop));
        CHECK(cudaEventSynchronize(stop));
        CHECK(cudaEventElapsedTime(&elapsed, start, stop));
        return elapsed;
    }
};

int main() {
    int devices, sms, blocks, least_grid, threads;
    cudaDeviceProp device;
    CHECK(cudaGetDeviceCount(&devices));
    CHECK(cudaSetDevice(0));
    CHECK(cudaGetDeviceProperties(&device, 0));
    CHECK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
    printf("%d %d %zu %d %d\n", device.warpSize, device.maxThreadsDim[2], device.sharedMemPerBlock,
           sms == device.multiProcessorCount, devices > 0 && device.totalGlobalMem && device.name[0]);
    CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, square, 256, 0));
    CHECK(cudaOccupancyMaxPotentialBlockSize(&least_grid, &threads, square));
    printf("%d %d\n", blocks * 256 == device.maxThreadsPerMultiProcessor, threads);

    int *host, *x;
    CHECK(cudaHostAlloc(&host, 64 * sizeof(int), cudaHostAllocDefault));
    CHECK(cudaMalloc(&x, 64 * sizeof(int)));
    for (int i = 0; i < 64; i++) host[i] = i;
    Stopwatch stopwatch;
    CHECK(cudaEventRecord(stopwatch.start));
    cudaStream_t streams[2];
    for (int k = 0; k < 2; k++) {
        CHECK(cudaStreamCreate(&streams[k]));
        CHECK(cudaMemcpyAsync(x + 32 * k, host + 32 * k, 128, cudaMemcpyHostToDevice, streams[k]));
        square<<<1, 32, 0, streams[k]>>>(x + 32 * k);
        CHECK(cudaMemcpyAsync(host + 32 * k, x + 32 * k, 128, cudaMemcpyDeviceToHost, streams[k]));
    }
    CHECK(cudaLaunchHostFunc(streams[1], [](void* text) { puts((char*)text); }, (void*)"callback"));
    for (cudaStream_t stream : streams) CHECK(cudaStreamSynchronize(stream));
    printf("%d %d %d\n", host[3], host[63], stopwatch.milliseconds() > 0);

    hello<<<1, 1>>>();
    printf("hello from the CPU\n");
    CHECK(cudaDeviceSynchronize());
}
// Prints:
// 32 64 49152 1 1
// 1 1024
// callback
// 9 3969 1
// hello from the CPU
// hello from the GPU
