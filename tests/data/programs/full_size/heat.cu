// Lets heat spread over a plate by a five-point stencil, on the device and then on the host.
#include <math.h>
#include <stdio.h>

#include <utility>
#include <vector>

#define SIDE 1024
#define STEPS 300

__host__ __device__ float relaxed(const float* plate, int at) {
    return 0.25f * (plate[at - 1] + plate[at + 1] + plate[at - SIDE] + plate[at + SIDE]);
}

__global__ void step(const float* before, float* after) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x > 0 && x < SIDE - 1 && y > 0 && y < SIDE - 1) {
        after[y * SIDE + x] = relaxed(before, y * SIDE + x);
    }
}

int main() {
    std::vector<float> plate(SIDE * SIDE), result(SIDE * SIDE);
    for (int at = 0; at < SIDE * SIDE; at++) plate[at] = at < SIDE ? 100 : 20 + at % 9;
    size_t bytes = plate.size() * sizeof(float);

    float *d_before, *d_after;
    cudaMalloc(&d_before, bytes);
    cudaMalloc(&d_after, bytes);
    cudaMemcpy(d_before, plate.data(), bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(d_after, d_before, bytes, cudaMemcpyDeviceToDevice);
    dim3 block(32, 8), grid(SIDE / 32, SIDE / 8);
    for (int t = 0; t < STEPS; t++) {
        step<<<grid, block>>>(d_before, d_after);
        std::swap(d_before, d_after);
    }
    cudaMemcpy(result.data(), d_before, bytes, cudaMemcpyDeviceToHost);

    std::vector<float> next = plate;
    for (int t = 0; t < STEPS; t++) {
        for (int y = 1; y < SIDE - 1; y++)
            for (int x = 1; x < SIDE - 1; x++) next[y * SIDE + x] = relaxed(plate.data(), y * SIDE + x);
        plate.swap(next);
    }
    int wrong = 0;
    for (int at = 0; at < SIDE * SIDE; at++) wrong += !(fabsf(result[at] - plate[at]) < 1e-3f);
    printf("%d wrong\n", wrong);
    cudaFree(d_before);
    cudaFree(d_after);
}

// Prints:
// 0 wrong
