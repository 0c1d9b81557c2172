constexpr int TILE = 64, DEPTH = 8;

__device__ float element(const float* matrix, int row, int col, int rows, int cols) {
    return row < rows && col < cols ? matrix[row * cols + col] : 0.0f;
}

__global__ void matmul_transposed(const float* a, const float* w, float* c, int m, int n, int k) {
    // Declare the two tiles.
    int top = blockIdx.y * TILE, left = blockIdx.x * TILE;
    int row = threadIdx.x / 16 * 4, col = threadIdx.x % 16 * 4;  // This thread's 4 by 4 patch.
    float sums[4][4] = {};
    for (int start = 0; start < k; start += DEPTH) {
        // Fill the tiles, and add their product to sums.
    }
    for (int i = 0; i < 4; ++i) {
        for (int j = 0; j < 4; ++j) {
            int y = top + row + i, x = left + col + j;
            if (y < m && x < n) c[y * n + x] = sums[i][j];
        }
    }
}
