// Counts 2^25 bytes, first into each block's own bins and then into the global ones.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#define SIZE (1 << 25)
#define BINS 256
#define EACH 16

__global__ void histogram(const unsigned char* data, int size, unsigned* bins) {
    __shared__ unsigned own[BINS];
    assert(blockDim.x == BINS);
    own[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < size; i += blockDim.x * gridDim.x)
        atomicAdd(&own[data[i]], 1);
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}

int main() {
    unsigned char* data = (unsigned char*)malloc(SIZE);
    unsigned expected[BINS] = {0}, bins[BINS], state = 1;
    for (int i = 0; i < SIZE; i++) {
        state = state * 1664525 + 1013904223;
        expected[data[i] = state >> 24]++;
    }

    unsigned char* d_data;
    unsigned* d_bins;
    cudaMalloc((void**)&d_data, SIZE);
    cudaMalloc((void**)&d_bins, sizeof bins);
    cudaMemcpy(d_data, data, SIZE, cudaMemcpyHostToDevice);
    cudaMemset(d_bins, 0, sizeof bins);
    histogram<<<SIZE / (BINS * EACH), BINS>>>(d_data, SIZE, d_bins);
    if (cudaMemcpy(bins, d_bins, sizeof bins, cudaMemcpyDeviceToHost) != cudaSuccess) return 0;

    int wrong = 0;
    for (int bin = 0; bin < BINS; bin++) wrong += bins[bin] != expected[bin];
    printf("%d wrong\n", wrong);
    cudaFree(d_data);
    cudaFree(d_bins);
    free(data);
}

// Prints:
// 0 wrong
