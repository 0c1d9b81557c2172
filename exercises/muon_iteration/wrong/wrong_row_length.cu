// Fails: results. The epilogue takes the rows of d to be k long.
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

// c = alpha a b + beta d. If B_IS_TURNED, b is stored as n by k. d may be null.
template <bool B_IS_TURNED>
__device__ void product(const float* a, const float* b, const float* d, float* c, int m, int n,
                        int k, float alpha, float beta) {
    __shared__ __align__(16) Tile a_tile, b_tile;
    int top = blockIdx.y * TILE, left = blockIdx.x * TILE;
    int row = threadIdx.x / 16 * 4, col = threadIdx.x % 16 * 4;  // This thread's 4 by 4 patch.
    float sums[4][4] = {};
    for (int start = 0; start < k; start += DEPTH) {
        for (int e = threadIdx.x; e < TILE * DEPTH; e += 256) {
            int r = e / DEPTH, s = e % DEPTH;
            a_tile[s][r] = element(a, top + r, start + s, m, k);
            if (B_IS_TURNED) {
                b_tile[s][r] = element(b, left + r, start + s, n, k);
            } else {
                b_tile[e / TILE][e % TILE] = element(b, start + e / TILE, left + e % TILE, k, n);
            }
        }
        __syncthreads();
        multiply(sums, a_tile, b_tile, row, col);
        __syncthreads();
    }
    for (int i = 0; i < 4; ++i) {
        for (int j = 0; j < 4; ++j) {
            int y = top + row + i, x = left + col + j;
            if (y >= m || x >= n) continue;
            c[y * n + x] = alpha * sums[i][j] + (d ? beta * d[y * k + x] : 0.0f);
        }
    }
}

__global__ void gram(const float* x, float* g, int rows, int cols) {
    product<true>(x, x, nullptr, g, rows, rows, cols, 1.0f, 0.0f);
}

__global__ void multiply_add(const float* a, const float* b, const float* d, float* c, int m, int n,
                             int k, float alpha, float beta) {
    product<false>(a, b, d, c, m, n, k, alpha, beta);
}
