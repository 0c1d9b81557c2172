// Sums 2^26 integers by a tree in shared memory, launching again on the blocks' sums.
#include <algorithm>
#include <chrono>
#include <iostream>
#include <numeric>
#include <vector>

const int N = 1 << 26;
const int THREADS = 256;

__global__ void reduce(const int* in, int* out, int n) {
    extern __shared__ int partial[];
    unsigned t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    partial[t] = i < n ? in[i] : 0;
    __syncthreads();
    for (unsigned stride = blockDim.x / 2; stride > 0; stride >>= 1) {
        if (t < stride) partial[t] += partial[t + stride];
        __syncthreads();  // Before the next level.
    }
    if (t == 0) out[blockIdx.x] = partial[0];
}

int main() {
    std::vector<int> values(N);
    for (int i = 0; i < N; i++) values[i] = i % 13;

    int *d_in, *d_out;
    cudaMalloc(&d_in, N * sizeof(int));
    cudaMalloc(&d_out, (N + THREADS - 1) / THREADS * sizeof(int));
    cudaMemcpy(d_in, values.data(), N * sizeof(int), cudaMemcpyHostToDevice);

    auto start = std::chrono::steady_clock::now();
    for (int n = N; n > 1;) {
        int blocks = (n + THREADS - 1) / THREADS;
        reduce<<<blocks, THREADS, THREADS * sizeof(int)>>>(d_in, d_out, n);
        std::swap(d_in, d_out);
        n = blocks;
    }
    cudaDeviceSynchronize();
    std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    std::cerr << taken.count() << " s\n";

    int sum = 0;
    cudaMemcpy(&sum, d_in, sizeof(int), cudaMemcpyDeviceToHost);
    std::cout << "off by " << sum - std::accumulate(values.begin(), values.end(), 0) << std::endl;
    cudaFree(d_in);
    cudaFree(d_out);
}

// Prints:
// off by 0
