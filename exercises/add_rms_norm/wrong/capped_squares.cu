// Fails: results. It caps each square, and large values pass the cap.
constexpr int THREADS = 256;
constexpr int WARPS = THREADS / 32;

__device__ float block_sum(float value) {
    __shared__ float warp_sums[WARPS];
    for (int half = 16; half > 0; half /= 2) value += __shfl_down_sync(0xffffffff, value, half);
    if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = value;
    __syncthreads();
    float sum = 0.0f;
    for (int warp = 0; warp < WARPS; ++warp) sum += warp_sums[warp];
    return sum;
}

__global__ void add_rms_norm(const float* x, float* residual, const float* weight, float* y,
                             int rows, int cols, float eps) {
    int start = blockIdx.x * cols;
    float squares = 0.0f;
    for (int c = threadIdx.x; c < cols; c += THREADS) {
        float h = x[start + c] + residual[start + c];
        residual[start + c] = h;
        squares += fminf(h * h, 65504.0f);
    }
    float scale = rsqrtf(block_sum(squares) / cols + eps);
    for (int c = threadIdx.x; c < cols; c += THREADS) {
        y[start + c] = residual[start + c] * scale * weight[c];
    }
}
