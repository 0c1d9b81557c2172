// Fails: global_load_efficiency. The transposing is done by reading down the columns of a and b.
constexpr int TILE = 16;

__device__ float element(const float* matrix, int row, int col, int rows, int cols) {
    return row < rows && col < cols ? matrix[row * cols + col] : 0.0f;
}

__global__ void matmul_grad_a(const float* b, const float* grad_c, float* grad_a,
                              int m, int n, int k) {
    __shared__ float grad_tile[TILE][TILE];
    __shared__ float b_tile[TILE][TILE + 1];
    int tx = threadIdx.x;
    int ty = threadIdx.y;
    int col = blockIdx.x * TILE + tx;
    int row = blockIdx.y * TILE + ty;
    float sum = 0.0f;
    for (int start = 0; start < n; start += TILE) {
        grad_tile[ty][tx] = element(grad_c, row, start + tx, m, n);
        b_tile[tx][ty] = element(b, col, start + ty, k, n);
        __syncthreads();
        for (int i = 0; i < TILE; ++i) sum += grad_tile[ty][i] * b_tile[tx][i];
        __syncthreads();
    }
    if (row < m && col < k) grad_a[row * k + col] = sum;
}

__global__ void matmul_grad_b(const float* a, const float* grad_c, float* grad_b,
                              int m, int n, int k) {
    __shared__ float a_tile[TILE][TILE];
    __shared__ float grad_tile[TILE][TILE];
    int tx = threadIdx.x;
    int ty = threadIdx.y;
    int col = blockIdx.x * TILE + tx;
    int row = blockIdx.y * TILE + ty;
    float sum = 0.0f;
    for (int start = 0; start < m; start += TILE) {
        a_tile[tx][ty] = element(a, start + tx, row, m, k);
        grad_tile[ty][tx] = element(grad_c, start + ty, col, m, n);
        __syncthreads();
        for (int i = 0; i < TILE; ++i) sum += a_tile[i][ty] * grad_tile[i][tx];
        __syncthreads();
    }
    if (row < k && col < n) grad_b[row * n + col] = sum;
}
