// Fails: results. It caps each square, and exploding gradients pass the cap.
constexpr int WARPS = 256 / 32;

__global__ void sum_squares(const float* grad, float* total, int n) {
    __shared__ float warp_sums[WARPS];
    float sum = 0.0f;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        sum += fminf(grad[i] * grad[i], 65504.0f);
    }
    for (int half = 16; half > 0; half /= 2) sum += __shfl_down_sync(0xffffffff, sum, half);
    if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int warp = 1; warp < WARPS; ++warp) sum += warp_sums[warp];
        atomicAdd(total, sum);
    }
}

__global__ void clip(float* grad, const float* total, int n, float max_norm) {
    float factor = max_norm / (sqrtf(*total) + 1e-6f);
    if (factor >= 1.0f) return;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        grad[i] *= factor;
    }
}
