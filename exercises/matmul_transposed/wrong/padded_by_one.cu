// Fails: misaligned. A row of 65 floats does not keep a float4 aligned.
constexpr int TILE = 64, DEPTH = 8;

__device__ float element(const float* matrix, int row, int col, int rows, int cols) {
    return row < rows && col < cols ? matrix[row * cols + col] : 0.0f;
}

__global__ void matmul_transposed(const float* a, const float* w, float* c, int m, int n, int k) {
    // Both tiles are turned. Four floats of padding spread the stores, and keep the rows aligned.
    __shared__ __align__(16) float a_tile[DEPTH][TILE + 1], w_tile[DEPTH][TILE + 1];
    int top = blockIdx.y * TILE, left = blockIdx.x * TILE;
    int row = threadIdx.x / 16 * 4, col = threadIdx.x % 16 * 4;  // This thread's 4 by 4 patch.
    float sums[4][4] = {};
    for (int start = 0; start < k; start += DEPTH) {
        for (int e = threadIdx.x; e < TILE * DEPTH; e += 256) {
            int r = e / DEPTH, s = e % DEPTH;
            a_tile[s][r] = element(a, top + r, start + s, m, k);
            w_tile[s][r] = element(w, left + r, start + s, n, k);
        }
        __syncthreads();
#pragma unroll
        for (int s = 0; s < DEPTH; ++s) {
            float4 u = *reinterpret_cast<float4*>(&a_tile[s][row]);
            float4 v = *reinterpret_cast<float4*>(&w_tile[s][col]);
            float a_values[4] = {u.x, u.y, u.z, u.w}, w_values[4] = {v.x, v.y, v.z, v.w};
            for (int i = 0; i < 4; ++i) {
                for (int j = 0; j < 4; ++j) sums[i][j] += a_values[i] * w_values[j];
            }
        }
        __syncthreads();
    }
    for (int i = 0; i < 4; ++i) {
        for (int j = 0; j < 4; ++j) {
            int y = top + row + i, x = left + col + j;
            if (y < m && x < n) c[y * n + x] = sums[i][j];
        }
    }
}
