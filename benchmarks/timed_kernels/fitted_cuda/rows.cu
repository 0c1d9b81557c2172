// Matrix-vector products and softmaxes, with a thread, a warp or a block of 256 for each row.

__device__ float warp_sum(float value) {
    for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(0xffffffff, value, step);
    return value;
}

__global__ void matvec_thread(const float* a, const float* x, float* y, int rows, int columns) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    float sum = 0.0f;
    for (int j = 0; j < columns; j++) sum += a[row * columns + j] * x[j];
    y[row] = sum;
}

__global__ void matvec_warp(const float* a, const float* x, float* y, int rows, int columns) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    if (row >= rows) return;
    float sum = 0.0f;
    for (int j = lane; j < columns; j += 32) sum += a[row * columns + j] * x[j];
    sum = warp_sum(sum);
    if (lane == 0) y[row] = sum;
}

__global__ void softmax_thread(const float* x, float* y, int rows, int columns) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    x += row * columns, y += row * columns;
    float most = -INFINITY, sum = 0.0f;
    for (int j = 0; j < columns; j++) most = fmaxf(most, x[j]);
    for (int j = 0; j < columns; j++) sum += expf(x[j] - most);
    for (int j = 0; j < columns; j++) y[j] = expf(x[j] - most) / sum;
}

__global__ void softmax_warp(const float* x, float* y, int rows, int columns) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    if (row >= rows) return;
    x += row * columns, y += row * columns;
    float most = -INFINITY, sum = 0.0f;
    for (int j = lane; j < columns; j += 32) most = fmaxf(most, x[j]);
    for (int step = 16; step > 0; step /= 2)
        most = fmaxf(most, __shfl_xor_sync(0xffffffff, most, step));
    for (int j = lane; j < columns; j += 32) sum += expf(x[j] - most);
    sum = warp_sum(sum);
    for (int j = lane; j < columns; j += 32) y[j] = expf(x[j] - most) / sum;
}

__global__ void softmax_block(const float* x, float* y, int rows, int columns) {
    __shared__ float maxima[256], sums[256];
    int t = threadIdx.x;
    x += blockIdx.x * columns, y += blockIdx.x * columns;
    float most = -INFINITY, sum = 0.0f;
    for (int j = t; j < columns; j += 256) most = fmaxf(most, x[j]);
    maxima[t] = most;
    __syncthreads();
    for (int step = 128; step > 0; step /= 2) {
        if (t < step) maxima[t] = fmaxf(maxima[t], maxima[t + step]);
        __syncthreads();
    }
    most = maxima[0];
    for (int j = t; j < columns; j += 256) sum += expf(x[j] - most);
    sums[t] = sum;
    __syncthreads();
    for (int step = 128; step > 0; step /= 2) {
        if (t < step) sums[t] += sums[t + step];
        __syncthreads();
    }
    for (int j = t; j < columns; j += 256) y[j] = expf(x[j] - most) / sums[0];
}
