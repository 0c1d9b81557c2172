// An inclusive scan of 2^24 integers: within warps by shuffles, then over warps and over blocks.
#include <cstdio>
#include <numeric>
#include <vector>

const int N = 1 << 24;
const int THREADS = 512;

__device__ int warpScan(int value) {
    for (int distance = 1; distance < 32; distance *= 2) {
        int before = __shfl_up_sync(0xffffffff, value, distance);
        if (threadIdx.x % 32 >= distance) value += before;
    }
    return value;
}

__global__ void scanBlocks(int* data, int* totals, int n) {
    __shared__ int ofWarps[THREADS / 32];
    int t = threadIdx.x, i = blockIdx.x * THREADS + t;
    int value = warpScan(i < n ? data[i] : 0);
    if (t % 32 == 31) ofWarps[t / 32] = value;
    __syncthreads();
    if (t < 32) {
        int total = warpScan(t < THREADS / 32 ? ofWarps[t] : 0);
        if (t < THREADS / 32) ofWarps[t] = total;
    }
    __syncthreads();
    if (t >= 32) value += ofWarps[t / 32 - 1];
    if (i < n) data[i] = value;
    if (t == THREADS - 1) totals[blockIdx.x] = value;
}

__global__ void addTotals(int* data, const int* totals, int n) {
    int i = blockIdx.x * THREADS + threadIdx.x;
    if (blockIdx.x > 0 && i < n) data[i] += totals[blockIdx.x - 1];
}

void scan(int* data, int n) {
    int blocks = (n + THREADS - 1) / THREADS, *totals;
    cudaMalloc(&totals, blocks * sizeof(int));
    scanBlocks<<<blocks, THREADS>>>(data, totals, n);
    if (blocks > 1) {
        scan(totals, blocks);
        addTotals<<<blocks, THREADS>>>(data, totals, n);
    }
    cudaFree(totals);
}

int main() {
    std::vector<int> values(N), result(N);
    for (int i = 0; i < N; i++) values[i] = i % 10;
    int* d_values;
    cudaMalloc(&d_values, N * sizeof(int));
    cudaMemcpy(d_values, values.data(), N * sizeof(int), cudaMemcpyHostToDevice);
    scan(d_values, N);
    cudaMemcpy(result.data(), d_values, N * sizeof(int), cudaMemcpyDeviceToHost);
    std::partial_sum(values.begin(), values.end(), values.begin());
    puts(result == values ? "equal" : "different");
    cudaFree(d_values);
}

// Prints:
// equal
