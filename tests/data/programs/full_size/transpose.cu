// The bandwidth of a transpose through shared memory, beside that of a copy by float4.
#include <cstdio>
#include <vector>

const int SIDE = 4096;
const int TILE = 32, ROWS = 8, REPEATS = 10;

__global__ void copy(const float* in, float* out) {
    int i = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
    *(float4*)(out + i) = *(const float4*)(in + i);
}

__global__ void transpose(const float* in, float* out) {
    __shared__ float tile[TILE][TILE + 1];
    int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
    for (int j = 0; j < TILE; j += ROWS) tile[threadIdx.y + j][threadIdx.x] = in[(y + j) * SIDE + x];
    __syncthreads();
    x = blockIdx.y * TILE + threadIdx.x, y = blockIdx.x * TILE + threadIdx.y;
    for (int j = 0; j < TILE; j += ROWS) out[(y + j) * SIDE + x] = tile[threadIdx.x][threadIdx.y + j];
}

template <class Launch>
void report(const char* name, Launch launch) {
    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    launch();
    cudaEventRecord(start);
    for (int run = 0; run < REPEATS; run++) launch();
    cudaEventRecord(stop);
    cudaEventSynchronize(stop);
    float ms = 0;
    cudaEventElapsedTime(&ms, start, stop);
    fprintf(stderr, "%s: %.2f GB/s\n", name, 8e-6 * SIDE * SIDE * REPEATS / ms);
}

int main() {
    std::vector<float> in(SIDE * SIDE), out(SIDE * SIDE);
    for (int i = 0; i < SIDE * SIDE; i++) in[i] = i;
    size_t bytes = in.size() * sizeof(float);
    float *d_in, *d_copy, *d_out;
    cudaMalloc(&d_in, bytes);
    cudaMalloc(&d_copy, bytes);
    cudaMalloc(&d_out, bytes);
    cudaMemcpy(d_in, in.data(), bytes, cudaMemcpyHostToDevice);

    report("copy", [&] { copy<<<SIDE * SIDE / 1024, 256>>>(d_in, d_copy); });
    dim3 grid(SIDE / TILE, SIDE / TILE), block(TILE, ROWS);
    report("transpose", [&] { transpose<<<grid, block>>>(d_copy, d_out); });

    cudaMemcpy(out.data(), d_out, bytes, cudaMemcpyDeviceToHost);
    int wrong = 0;
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) wrong += out[y * SIDE + x] != in[x * SIDE + y];
    printf("%d wrong\n", wrong);
}

// Prints:
// 0 wrong
