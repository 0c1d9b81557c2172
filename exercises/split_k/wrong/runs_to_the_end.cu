// Fails: results. Each block goes on into the later slices.
constexpr int TILE = 64, DEPTH = 8, SLICE = 64;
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

__global__ void split_k(const float* a, const float* b, float* c, int m, int n, int k) {
    __shared__ __align__(16) Tile a_tile, b_tile;
    int top = blockIdx.y * TILE, left = blockIdx.x * TILE;
    int row = threadIdx.x / 16 * 4, col = threadIdx.x % 16 * 4;  // This thread's 4 by 4 patch.
    float sums[4][4] = {};
    int first = blockIdx.z * SLICE, end = k;
    for (int start = first; start < end; start += DEPTH) {
        for (int e = threadIdx.x; e < TILE * DEPTH; e += 256) {
            a_tile[e % DEPTH][e / DEPTH] = element(a, top + e / DEPTH, start + e % DEPTH, m, k);
            b_tile[e / TILE][e % TILE] = element(b, start + e / TILE, left + e % TILE, k, n);
        }
        __syncthreads();
        multiply(sums, a_tile, b_tile, row, col);
        __syncthreads();
    }
    for (int i = 0; i < 4; ++i) {
        for (int j = 0; j < 4; ++j) {
            int y = top + row + i, x = left + col + j;
            if (y < m && x < n) atomicAdd(&c[y * n + x], sums[i][j]);
        }
    }
}
