constexpr int TILE = 64, DEPTH = 16;
using Tile = float[DEPTH][TILE + 4];  // a's is stored turned.

// Four floats of one row, from `col` on, which is a multiple of 4. Beyond the matrix they are 0.
__device__ float4 four_from(const float* matrix, int row, int col, int rows, int cols) {
    // Every row starts at a multiple of 16 bytes only if cols is a multiple of 4.
    if (cols % 4 == 0 && row < rows && col < cols) {
        return *reinterpret_cast<const float4*>(matrix + row * cols + col);
    }
    float values[4];
    for (int i = 0; i < 4; ++i) {
        values[i] = row < rows && col + i < cols ? matrix[row * cols + col + i] : 0.0f;
    }
    return {values[0], values[1], values[2], values[3]};
}

// Adds the product of two tiles to the 4 by 4 patch that starts at (row, col).
__device__ void multiply(float (&sums)[4][4], const Tile& a_tile, const Tile& b_tile, int row,
                         int col) {
#pragma unroll
    for (int s = 0; s < DEPTH; ++s) {
        float4 u = *reinterpret_cast<const float4*>(&a_tile[s][row]);
        float4 v = *reinterpret_cast<const float4*>(&b_tile[s][col]);
        float a_values[4] = {u.x, u.y, u.z, u.w}, b_values[4] = {v.x, v.y, v.z, v.w};
        for (int i = 0; i < 4; ++i) {
            for (int j = 0; j < 4; ++j) sums[i][j] += a_values[i] * b_values[j];
        }
    }
}

__global__ void matmul_edges(const float* a, const float* b, float* c, int m, int n, int k) {
    __shared__ __align__(16) Tile a_tile, b_tile;
    int top = blockIdx.y * TILE, left = blockIdx.x * TILE;
    int row = threadIdx.x / 16 * 4, col = threadIdx.x % 16 * 4;  // This thread's 4 by 4 patch.
    float sums[4][4] = {};
    int e = 4 * threadIdx.x;
    for (int start = 0; start < k; start += DEPTH) {
        float4 u = four_from(a, top + e / DEPTH, start + e % DEPTH, m, k);
        float4 v = four_from(b, start + e / TILE, left + e % TILE, k, n);
        a_tile[e % DEPTH + 0][e / DEPTH] = u.x;
        a_tile[e % DEPTH + 1][e / DEPTH] = u.y;
        a_tile[e % DEPTH + 2][e / DEPTH] = u.z;
        a_tile[e % DEPTH + 3][e / DEPTH] = u.w;
        *reinterpret_cast<float4*>(&b_tile[e / TILE][e % TILE]) = v;
        __syncthreads();
        multiply(sums, a_tile, b_tile, row, col);
        __syncthreads();
    }
    for (int i = 0; i < 4; ++i) {
        for (int j = 0; j < 4; ++j) {
            int y = top + row + i, x = left + col + j;
            if (y < m && x < n) c[y * n + x] = sums[i][j];
        }
    }
}
