// Prints the seconds that each of many small launches takes, with arguments that change.
#include <chrono>
#include <cstdio>
#include <utility>

__global__ void add(const float* x, float* y, float amount, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i] + amount;
}

int main() {
    const int n = 1024, launches = 10000;
    float *x, *y, last = 0;
    cudaMalloc(&x, n * sizeof(float));
    cudaMalloc(&y, n * sizeof(float));
    cudaMemset(x, 0, n * sizeof(float));
    add<<<4, 256>>>(x, y, 0, n);  // The first launch is also compiled and run unoptimised.
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < launches; i++) {
        add<<<4, 256>>>(x, y, i % 3, n);
        AFTER_EACH;
        std::swap(x, y);
    }
    cudaMemcpy(&last, x + n - 1, sizeof last, cudaMemcpyDeviceToHost);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    printf("%g\n", taken.count() / launches);
    return last != launches - 1;
}
