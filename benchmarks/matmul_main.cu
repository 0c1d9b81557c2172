// Prints how many seconds one product takes, by events.
#include <cstdio>

int main() {
    const int turns = 10;
    float *a, *c, milliseconds;
    cudaMalloc(&a, SIDE * SIDE * sizeof(float));
    cudaMalloc(&c, SIDE * SIDE * sizeof(float));
    cudaMemset(a, 0x3c, SIDE * SIDE * sizeof(float));
    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    for (int turn = -2; turn < turns; turn++) {
        if (turn == 0) cudaEventRecord(start);
        matmul<<<dim3(SIDE / 16, SIDE / 16), dim3(16, 16)>>>(a, a, c, SIDE);
    }
    cudaEventRecord(stop);
    cudaEventSynchronize(stop);
    cudaEventElapsedTime(&milliseconds, start, stop);
    printf("%g\n", milliseconds / 1000 / turns);
}
