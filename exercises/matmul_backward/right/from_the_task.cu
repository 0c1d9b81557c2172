// Tiles are copied as they lie in memory, and the transposed one is read the other way round.
constexpr int TILE = 16;

// The extra column spreads the reads down a column of the tile over the banks.
using Tile = float[TILE][TILE + 1];

__device__ void load_tile(Tile& tile, const float* matrix, int rows, int cols, int top, int left) {
    int row = top + threadIdx.y, col = left + threadIdx.x;
    tile[threadIdx.y][threadIdx.x] = row < rows && col < cols ? matrix[row * cols + col] : 0.0f;
}

__global__ void matmul_grad_a(const float* b, const float* grad_c, float* grad_a,
                              int m, int n, int k) {
    __shared__ Tile grads, bs;
    int top = blockIdx.y * TILE, left = blockIdx.x * TILE;
    float sum = 0.0f;
    for (int start = 0; start < n; start += TILE) {
        load_tile(grads, grad_c, m, n, top, start);
        load_tile(bs, b, k, n, left, start);
        __syncthreads();
        for (int j = 0; j < TILE; ++j) sum += grads[threadIdx.y][j] * bs[threadIdx.x][j];
        __syncthreads();
    }
    int i = top + threadIdx.y, p = left + threadIdx.x;
    if (i < m && p < k) grad_a[i * k + p] = sum;
}

__global__ void matmul_grad_b(const float* a, const float* grad_c, float* grad_b,
                              int m, int n, int k) {
    __shared__ Tile as, grads;
    int top = blockIdx.y * TILE, left = blockIdx.x * TILE;
    float sum = 0.0f;
    for (int start = 0; start < m; start += TILE) {
        load_tile(as, a, m, k, start, top);
        load_tile(grads, grad_c, m, n, start, left);
        __syncthreads();
        for (int i = 0; i < TILE; ++i) sum += as[i][threadIdx.y] * grads[i][threadIdx.x];
        __syncthreads();
    }
    int p = top + threadIdx.y, j = left + threadIdx.x;
    if (p < k && j < n) grad_b[p * n + j] = sum;
}
