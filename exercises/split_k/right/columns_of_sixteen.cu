__global__ void split_k(const float* a, const float* b, float* c, int m, int n, int k) {
    // A thread has a column of 16 outputs, four rows apart. The blocks take turns along k.
    __shared__ float left[64][16], right[16][64];
    int tx = threadIdx.x % 64, ty = threadIdx.x / 64, x = blockIdx.x * 64 + tx;
    float totals[16] = {};
    for (int z = 16 * blockIdx.z; z < k; z += 16 * gridDim.z) {
        for (int p = 0; p < 4; ++p) {
            int r = p * 16 + threadIdx.x / 16, q = threadIdx.x % 16, y = blockIdx.y * 64 + r;
            left[r][q] = y < m && z + q < k ? a[y * k + z + q] : 0;
            right[4 * p + ty][tx] = z + 4 * p + ty < k && x < n ? b[(z + 4 * p + ty) * n + x] : 0;
        }
        __syncthreads();
        for (int q = 0; q < 16 && z + q < k; ++q) {
            for (int o = 0; o < 16; ++o) totals[o] += left[4 * o + ty][q] * right[q][tx];
        }
        __syncthreads();
    }
    for (int o = 0; o < 16; ++o) {
        int y = blockIdx.y * 64 + 4 * o + ty;
        if (y < m && x < n) atomicAdd(c + y * n + x, totals[o]);
    }
}
