// Times a thousand launches of saxpy, each between its own pair of events.
#include <stdio.h>

#include <vector>

#define N (1 << 20)
#define LAUNCHES 1000

__global__ void saxpy(int n, float a, const float* x, float* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}

int main() {
    std::vector<float> x(N), y(N);
    for (int i = 0; i < N; i++) x[i] = i % 16;
    float *d_x, *d_y;
    cudaMalloc(&d_x, N * sizeof(float));
    cudaMalloc(&d_y, N * sizeof(float));
    cudaMemcpy(d_x, x.data(), N * sizeof(float), cudaMemcpyHostToDevice);
    cudaMemset(d_y, 0, N * sizeof(float));

    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    float total = 0;
    for (int run = 1; run <= LAUNCHES; run++) {
        cudaEventRecord(start);
        saxpy<<<(N + 255) / 256, 256>>>(N, run, d_x, d_y);
        cudaEventRecord(stop);
        cudaEventSynchronize(stop);
        float ms = 0;
        cudaEventElapsedTime(&ms, start, stop);
        total += ms;
    }
    fprintf(stderr, "%.3f ms a launch\n", total / LAUNCHES);

    cudaMemcpy(y.data(), d_y, N * sizeof(float), cudaMemcpyDeviceToHost);
    int wrong = 0;
    for (int i = 0; i < N; i++) wrong += y[i] != x[i] * (LAUNCHES * (LAUNCHES + 1) / 2);
    printf("%d wrong\n", wrong);
    cudaFree(d_x);
    cudaFree(d_y);
}

// Prints:
// 0 wrong
