#include <stdio.h>

__global__ void add(const float* a, const float* b, float* sum, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) sum[i] = a[i] + b[i];
}

int main() {
    const int n = 1000;
    size_t bytes = n * sizeof(float);
    float* a = (float*)malloc(bytes);
    float* b = new float[n];
    float sum[n];
    for (int i = 0; i < n; i++) a[i] = i, b[i] = 2 * i;
    float *d_a, *d_b, *d_sum;
    cudaMalloc((void**)&d_a, bytes);
    cudaMalloc(&d_b, bytes);
    cudaMalloc(&d_sum, bytes);
    cudaMemcpy(d_a, a, bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(d_b, b, bytes, cudaMemcpyHostToDevice);
    add<<<(n + 255) / 256, 256>>>(d_a, d_b, d_sum, n);
    cudaMemcpy(sum, d_sum, bytes, cudaMemcpyDeviceToHost);
    printf("%g %g\n", sum[1], sum[n - 1]);
    cudaFree(d_a);
    cudaFree(d_b);
    cudaFree(d_sum);
    free(a);
    delete[] b;
}
// Prints:
// 3 2997
