// Fails: results. It caps each square, and large values pass the cap.
constexpr int THREADS = 256;
constexpr int WARPS = THREADS / 32;
constexpr unsigned ALL_LANES = 0xffffffff;

__device__ float warp_sum(float value) {
    for (int offset = 16; offset > 0; offset /= 2) {
        value += __shfl_xor_sync(ALL_LANES, value, offset);
    }
    return value;
}

__device__ float block_sum(float value) {
    __shared__ float warp_sums[WARPS];
    int lane = threadIdx.x % 32;
    value = warp_sum(value);
    if (lane == 0) warp_sums[threadIdx.x / 32] = value;
    __syncthreads();
    value = lane < WARPS ? warp_sums[lane] : 0.0f;
    __syncthreads();
    return warp_sum(value);
}

__global__ void layer_norm(const float* x, const float* weight, const float* bias, float* y,
                           int rows, int cols, float eps) {
    const float* in = x + blockIdx.x * cols;
    float* out = y + blockIdx.x * cols;

    float sum = 0.0f;
    for (int c = threadIdx.x; c < cols; c += THREADS) sum += in[c];
    float mean = block_sum(sum) / cols;

    float squares = 0.0f;
    for (int c = threadIdx.x; c < cols; c += THREADS) {
        float distance = in[c] - mean;
        squares += fminf(distance * distance, 65504.0f);
    }
    float scale = rsqrtf(block_sum(squares) / cols + eps);

    for (int c = threadIdx.x; c < cols; c += THREADS) {
        out[c] = (in[c] - mean) * scale * weight[c] + bias[c];
    }
}
