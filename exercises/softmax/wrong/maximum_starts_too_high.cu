// Fails: results. A whole row may be far below the starting -10,000.
constexpr int THREADS = 256;
constexpr int WARPS = THREADS / 32;
constexpr unsigned ALL_LANES = 0xffffffff;

__device__ float warp_max(float value) {
    for (int offset = 16; offset > 0; offset /= 2) {
        value = fmaxf(value, __shfl_xor_sync(ALL_LANES, value, offset));
    }
    return value;
}

__device__ float warp_sum(float value) {
    for (int offset = 16; offset > 0; offset /= 2) {
        value += __shfl_xor_sync(ALL_LANES, value, offset);
    }
    return value;
}

__device__ float block_max(float value) {
    __shared__ float warp_maxima[WARPS];
    int lane = threadIdx.x % 32;
    value = warp_max(value);
    if (lane == 0) warp_maxima[threadIdx.x / 32] = value;
    __syncthreads();
    return warp_max(lane < WARPS ? warp_maxima[lane] : -INFINITY);
}

__device__ float block_sum(float value) {
    __shared__ float warp_sums[WARPS];
    int lane = threadIdx.x % 32;
    value = warp_sum(value);
    if (lane == 0) warp_sums[threadIdx.x / 32] = value;
    __syncthreads();
    return warp_sum(lane < WARPS ? warp_sums[lane] : 0.0f);
}

__global__ void softmax(const float* x, float* y, int rows, int cols) {
    const float* in = x + blockIdx.x * cols;
    float* out = y + blockIdx.x * cols;

    float largest = -1e4f;
    for (int c = threadIdx.x; c < cols; c += THREADS) largest = fmaxf(largest, in[c]);
    largest = block_max(largest);

    float sum = 0.0f;
    for (int c = threadIdx.x; c < cols; c += THREADS) sum += expf(in[c] - largest);
    float scale = 1.0f / block_sum(sum);

    for (int c = threadIdx.x; c < cols; c += THREADS) out[c] = expf(in[c] - largest) * scale;
}
