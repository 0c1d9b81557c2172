constexpr int TILE = 64, DEPTH = 4;
using Tile = float[DEPTH][TILE + 4];  // a's is stored turned.

__device__ float element(const float* matrix, int row, int col, int rows, int cols) {
    return row < rows && col < cols ? matrix[row * cols + col] : 0.0f;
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

__global__ void matmul_buffered(const float* a, const float* b, float* c, int m, int n, int k) {
    __shared__ __align__(16) Tile a_tiles[2], b_tiles[2];
    int top = blockIdx.y * TILE, left = blockIdx.x * TILE;
    int row = threadIdx.x / 16 * 4, col = threadIdx.x % 16 * 4;  // This thread's 4 by 4 patch.
    float sums[4][4] = {};
    // The float of each tile that this thread carries.
    int a_row = threadIdx.x / DEPTH, a_col = threadIdx.x % DEPTH;
    int b_row = threadIdx.x / TILE, b_col = threadIdx.x % TILE;
    a_tiles[0][a_col][a_row] = element(a, top + a_row, a_col, m, k);
    b_tiles[0][b_row][b_col] = element(b, b_row, left + b_col, k, n);
    __syncthreads();
    for (int start = 0, now = 0; start < k; start += DEPTH, now = 1 - now) {
        float a_next = element(a, top + a_row, start + DEPTH + a_col, m, k);
        float b_next = element(b, start + DEPTH + b_row, left + b_col, k, n);
        multiply(sums, a_tiles[now], b_tiles[now], row, col);
        a_tiles[1 - now][a_col][a_row] = a_next;
        b_tiles[1 - now][b_row][b_col] = b_next;
        __syncthreads();
    }
    for (int i = 0; i < 4; ++i) {
        for (int j = 0; j < 4; ++j) {
            int y = top + row + i, x = left + col + j;
            if (y < m && x < n) c[y * n + x] = sums[i][j];
        }
    }
}
