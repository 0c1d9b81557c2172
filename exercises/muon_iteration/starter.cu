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

__global__ void gram(const float* x, float* g, int rows, int cols) {
    // g = x @ x.T
}

__global__ void multiply_add(const float* a, const float* b, const float* d, float* c, int m, int n,
                             int k, float alpha, float beta) {
    // c = alpha * (a @ b) + beta * d
}
