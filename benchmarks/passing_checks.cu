// Kernels for passing_checks.py, beside those of textbook.cu.

__global__ void swish(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i] / (1 + expf(-x[i]));
}

// One warp takes each row.
__global__ void softmax(const float* x, float* y, int cols) {
    const float* in = x + blockIdx.x * cols;
    float most = -INFINITY, sum = 0;
    for (int c = threadIdx.x; c < cols; c += 32) most = fmaxf(most, in[c]);
    for (int step = 16; step; step /= 2) most = fmaxf(most, __shfl_xor_sync(~0u, most, step));
    for (int c = threadIdx.x; c < cols; c += 32) sum += expf(in[c] - most);
    for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
    for (int c = threadIdx.x; c < cols; c += 32) y[blockIdx.x * cols + c] = expf(in[c] - most) / sum;
}

__global__ void keep_positive(const float* x, float* y, int* count, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && x[i] > 0) y[atomicAdd(count, 1)] = x[i];
}
