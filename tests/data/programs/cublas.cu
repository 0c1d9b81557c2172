#include <cublas_v2.h>
#include <cstdio>

__global__ void fill(float* x) { x[threadIdx.x] = 2; }

int main() {
    float *x, dot;
    cudaMalloc(&x, 8 * sizeof(float));
    fill<<<1, 8>>>(x);
    cublasHandle_t handle;
    cublasCreate(&handle);
    cublasSdot(handle, 8, x, 1, x, 1, &dot);
    printf("%g\n", dot);
}
// Prints:
// 32
