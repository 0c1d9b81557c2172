constexpr int TILE = 16;

// c = a @ b, for a batch of m x k and k x n matrices.
__global__ void matmul(const float* a, const float* b, float* c, int m, int k, int n) {
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    a += blockIdx.z * m * k, b += blockIdx.z * k * n, c += blockIdx.z * m * n;
    int tx = threadIdx.x, ty = threadIdx.y;
    int row = blockIdx.y * TILE + ty, column = blockIdx.x * TILE + tx;
    float sum = 0;
    for (int start = 0; start < k; start += TILE) {
        left[ty][tx] = row < m && start + tx < k ? a[row * k + start + tx] : 0;
        right[ty][tx] = start + ty < k && column < n ? b[(start + ty) * n + column] : 0;
        __syncthreads();
        for (int j = 0; j < TILE; j++) sum += left[ty][j] * right[j][tx];
        __syncthreads();
    }
    if (row < m && column < n) c[row * n + column] = sum;
}

// With torch's default settings.
__global__ void adamw(float* p, const float* g, float* m, float* v, int n, int step) {
    const float rate = 1e-3f, beta1 = 0.9f, beta2 = 0.999f, epsilon = 1e-8f, decay = 1e-2f;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    m[i] = beta1 * m[i] + (1 - beta1) * g[i];
    v[i] = beta2 * v[i] + (1 - beta2) * g[i] * g[i];
    float mean = m[i] / (1 - powf(beta1, step)), square = v[i] / (1 - powf(beta2, step));
    p[i] -= rate * (mean / (sqrtf(square) + epsilon) + decay * p[i]);
}
