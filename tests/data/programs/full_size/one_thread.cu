// A first kernel: one thread goes through 2^24 elements of managed memory.
#include <iostream>

__global__ void scale(int n, float factor, const float* x, float* y) {
    for (int i = 0; i < n; i++) y[i] += factor * x[i];
}

int main() {
    const int N = 1 << 24;
    float *x, *y;
    cudaMallocManaged(&x, N * sizeof(float));
    cudaMallocManaged(&y, N * sizeof(float));
    for (int i = 0; i < N; i++) {
        x[i] = i % 100;
        y[i] = 1;
    }
    scale<<<1, 1>>>(N, 2, x, y);
    cudaDeviceSynchronize();
    int wrong = 0;
    for (int i = 0; i < N; i++) wrong += y[i] != 1 + 2 * x[i];
    std::cout << wrong << " wrong" << std::endl;
    cudaFree(x);
    cudaFree(y);
}

// Prints:
// 0 wrong
