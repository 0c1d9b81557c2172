// Both kernels share one tiled product, whose second input may be read transposed.
constexpr int TILE = 64, DEPTH = 8;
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

// Turns 64 rows of a matrix into a tile, with neighbouring threads reading along a row.
__device__ void fill_turned(Tile& tile, const float* matrix, int top, int start, int rows,
                            int cols) {
    int s = threadIdx.x % DEPTH;
    for (int r = threadIdx.x / DEPTH; r < TILE; r += 256 / DEPTH) {
        tile[s][r] = element(matrix, top + r, start + s, rows, cols);
    }
}

template <bool TRANSPOSED, typename Store>
__device__ void product(const float* a, const float* b, int m, int n, int k, Store store) {
    __shared__ __align__(16) Tile a_tile, b_tile;
    int top = blockIdx.y * TILE, left = blockIdx.x * TILE;
    int row = threadIdx.x / 16 * 4, col = threadIdx.x % 16 * 4;
    float sums[4][4] = {};
    for (int start = 0; start < k; start += DEPTH) {
        fill_turned(a_tile, a, top, start, m, k);
        if (TRANSPOSED) {
            fill_turned(b_tile, b, left, start, n, k);
        } else {
            int x = threadIdx.x % TILE;
            for (int s = threadIdx.x / TILE; s < DEPTH; s += 256 / TILE) {
                b_tile[s][x] = element(b, start + s, left + x, k, n);
            }
        }
        __syncthreads();
        multiply(sums, a_tile, b_tile, row, col);
        __syncthreads();
    }
    for (int i = 0; i < 4; ++i) {
        for (int j = 0; j < 4; ++j) {
            int y = top + row + i, x = left + col + j;
            if (y < m && x < n) store(y * n + x, sums[i][j]);
        }
    }
}

__global__ void gram(const float* x, float* g, int rows, int cols) {
    product<true>(x, x, rows, rows, cols, [=](int at, float sum) { g[at] = sum; });
}

__global__ void multiply_add(const float* a, const float* b, const float* d, float* c, int m, int n,
                             int k, float alpha, float beta) {
    product<false>(a, b, m, n, k, [=](int at, float sum) { c[at] = alpha * sum + beta * d[at]; });
}
