// Fails: results. The cast rounds towards zero, which shrinks the averages at every step.
constexpr int WARPS = 8;
constexpr unsigned ALL_LANES = 0xffffffff;

__device__ float warp_max(float value) {
    for (int offset = 16; offset > 0; offset /= 2) {
        value = fmaxf(value, __shfl_xor_sync(ALL_LANES, value, offset));
    }
    return value;
}

__device__ float block_max(float value) {
    __shared__ float of_warps[WARPS];
    value = warp_max(value);
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = value;
    __syncthreads();
    value = of_warps[threadIdx.x % WARPS];
    __syncthreads();
    return warp_max(value);
}

__device__ int encode(float value, float scale) {
    return scale > 0.0f ? (int)(value / scale) : 0;
}

__global__ void adam_8bit(float* param, const float* grad, signed char* avg_codes,
                          unsigned char* root_codes, float* avg_scales, float* root_scales, int n,
                          float lr, float beta1, float beta2, float eps, int step) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float m = 0.0f;
    float root = 0.0f;
    if (i < n) {
        float g = grad[i];
        float old_root = root_codes[i] * root_scales[blockIdx.x];
        m = beta1 * (avg_codes[i] * avg_scales[blockIdx.x]) + (1.0f - beta1) * g;
        root = sqrtf(beta2 * old_root * old_root + (1.0f - beta2) * g * g);
        float m_hat = m / (1.0f - powf(beta1, step));
        param[i] -= lr * m_hat / (root / sqrtf(1.0f - powf(beta2, step)) + eps);
    }
    float avg_scale = block_max(fabsf(m)) / 127.0f;
    float root_scale = block_max(root) / 255.0f;
    if (threadIdx.x == 0) {
        avg_scales[blockIdx.x] = avg_scale;
        root_scales[blockIdx.x] = root_scale;
    }
    if (i < n) {
        avg_codes[i] = encode(m, avg_scale);
        root_codes[i] = max(1, encode(root, root_scale));
    }
}
