// A warp loads whole rows of the tile, and a thread's four outputs are one above another.
__constant__ float weights[7][7];

__device__ int nearest(int i, int size) { return i < 0 ? 0 : i >= size ? size - 1 : i; }

__global__ void big_tile(const float* x, float* y, int rows, int cols) {
    __shared__ float patch[38 * 40];
    int lane = threadIdx.x, warp = threadIdx.y;
    int row0 = 32 * blockIdx.y, col0 = 32 * blockIdx.x;
    for (int r = warp; r < 38; r += 8) {
        const float* line = x + (size_t)nearest(row0 + r - 3, rows) * cols;
        for (int c = lane; c < 38; c += 32) patch[40 * r + c] = line[nearest(col0 + c - 3, cols)];
    }
    __syncthreads();
    if (col0 + lane >= cols) return;
    for (int r = 4 * warp; r < 4 * warp + 4 && row0 + r < rows; ++r) {
        float total = 0.0f;
        for (int w = 0; w < 49; ++w) {
            total = fmaf(weights[w / 7][w % 7], patch[40 * (r + w / 7) + lane + w % 7], total);
        }
        y[(size_t)(row0 + r) * cols + col0 + lane] = total;
    }
}
