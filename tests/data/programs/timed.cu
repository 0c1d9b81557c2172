// Times a matrix product with events. It adds to its result, so a repeated launch would show.
#include <cstdio>
#include <vector>

__device__ int launches;

__global__ void multiply_add(const float* a, const float* b, float* c, int n) {
    int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] += sum;
    if (row == 0 && column == 0) launches++;
}

int main() {
    std::vector<float> host(N * N, 1);
    float *a, *c, milliseconds;
    cudaMalloc(&a, N * N * sizeof(float));
    cudaMalloc(&c, N * N * sizeof(float));
    cudaMemcpy(a, host.data(), N * N * sizeof(float), cudaMemcpyHostToDevice);
    cudaMemset(c, 0, N * N * sizeof(float));
    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    for (int turn = 0; turn < 5; turn++) {
        if (turn == 1) cudaEventRecord(start);
        multiply_add<<<dim3(N / 16, N / 16), dim3(16, 16)>>>(a, a, c, N);
    }
    cudaEventRecord(stop);
    cudaEventSynchronize(stop);
    cudaEventElapsedTime(&milliseconds, start, stop);
    int count;
    cudaMemcpyFromSymbol(&count, launches, sizeof count);
    cudaMemcpy(host.data(), c, N * N * sizeof(float), cudaMemcpyDeviceToHost);
    printf("%g %d %g\n", host.back(), count, milliseconds / 4);
}
