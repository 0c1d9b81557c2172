// Times a naive and a tiled matrix product, and spot-checks each on the host.
#include <cstdio>
#include <vector>

#define TILE 16

__global__ void naive(const float* A, const float* B, float* C, int n) {
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < n && col < n) {
        float sum = 0;
        for (int k = 0; k < n; k++) sum += A[row * n + k] * B[k * n + col];
        C[row * n + col] = sum;
    }
}

__global__ void tiled(const float* A, const float* B, float* C, int n) {
    __shared__ float As[TILE][TILE], Bs[TILE][TILE];
    int tx = threadIdx.x, ty = threadIdx.y;
    int row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;
    float sum = 0;
    for (int phase = 0; phase < n / TILE; phase++) {
        As[ty][tx] = A[row * n + phase * TILE + tx];
        Bs[ty][tx] = B[(phase * TILE + ty) * n + col];
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += As[ty][k] * Bs[k][tx];
        __syncthreads();  // Before the tiles are overwritten.
    }
    C[row * n + col] = sum;
}

typedef void (*Kernel)(const float*, const float*, float*, int);

void run(const char* name, Kernel kernel, int n) {
    // Small whole numbers, whose sums are exact in any order.
    std::vector<float> A(n * n), B(n * n), C(n * n);
    for (int i = 0; i < n * n; i++) {
        A[i] = i % 7 - 3;
        B[i] = i % 11 - 5;
    }
    size_t bytes = A.size() * sizeof(float);
    float *d_A, *d_B, *d_C;
    cudaMalloc(&d_A, bytes);
    cudaMalloc(&d_B, bytes);
    cudaMalloc(&d_C, bytes);
    cudaMemcpy(d_A, A.data(), bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(d_B, B.data(), bytes, cudaMemcpyHostToDevice);

    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    dim3 block(TILE, TILE), grid(n / TILE, n / TILE);
    cudaEventRecord(start);
    kernel<<<grid, block>>>(d_A, d_B, d_C, n);
    cudaEventRecord(stop);
    cudaEventSynchronize(stop);
    float ms = 0;
    cudaEventElapsedTime(&ms, start, stop);
    fprintf(stderr, "%s, %d: %.1f GFLOPS\n", name, n, 2e-6 * n * n * n / ms);

    cudaMemcpy(C.data(), d_C, bytes, cudaMemcpyDeviceToHost);
    int wrong = 0;
    for (int at = 0; at < n * n; at += 997) {
        float sum = 0;
        for (int k = 0; k < n; k++) sum += A[at / n * n + k] * B[k * n + at % n];
        wrong += C[at] != sum;
    }
    printf("%s, %d: %d wrong\n", name, n, wrong);
    cudaFree(d_A);
    cudaFree(d_B);
    cudaFree(d_C);
}

int main() {
    for (int n : {1024, 2048}) {
        run("naive", naive, n);
        run("tiled", tiled, n);
    }
}

// Prints:
// naive, 1024: 0 wrong
// tiled, 1024: 0 wrong
// naive, 2048: 0 wrong
// tiled, 2048: 0 wrong
