// Fails: global_load_requests. Every product reads both of its factors from global memory.
__global__ void matmul_grad_a(const float* b, const float* grad_c, float* grad_a,
                              int m, int n, int k) {
    int col = blockIdx.x * 16 + threadIdx.x;
    int row = blockIdx.y * 16 + threadIdx.y;
    if (row >= m || col >= k) return;
    float sum = 0.0f;
    for (int j = 0; j < n; ++j) sum += grad_c[row * n + j] * b[col * n + j];
    grad_a[row * k + col] = sum;
}

__global__ void matmul_grad_b(const float* a, const float* grad_c, float* grad_b,
                              int m, int n, int k) {
    int col = blockIdx.x * 16 + threadIdx.x;
    int row = blockIdx.y * 16 + threadIdx.y;
    if (row >= k || col >= n) return;
    float sum = 0.0f;
    for (int i = 0; i < m; ++i) sum += a[i * k + row] * grad_c[i * n + col];
    grad_b[row * n + col] = sum;
}
