// The host side of the square kernel as a whole program.
#include <cstdio>

int main() {
    const int n = 1024;
    float *x, *y, first = -1;
    cudaMalloc(&x, n * sizeof(float));
    cudaMalloc(&y, n * sizeof(float));
    cudaMemset(x, 0, n * sizeof(float));
    square<<<4, 256>>>(x, y, n);
    cudaMemcpy(&first, y, sizeof(float), cudaMemcpyDeviceToHost);
    printf("%f\n", first);
}
