// Each warp finds its two maxima by shuffles, and every thread combines the eight warps' results.
constexpr int WARPS = 8;

__device__ float warp_max(float value) {
    for (int distance = 16; distance > 0; distance /= 2) {
        value = fmaxf(value, __shfl_xor_sync(0xffffffff, value, distance));
    }
    return value;
}

__device__ int encode(float value, float scale, int lowest, int highest) {
    int code = scale > 0.0f ? __float2int_rn(value / scale) : 0;
    return min(max(code, lowest), highest);
}

__global__ void adam_8bit(float* param, const float* grad, signed char* avg_codes,
                          unsigned char* root_codes, float* avg_scales, float* root_scales, int n,
                          float lr, float beta1, float beta2, float eps, int step) {
    __shared__ float avg_peaks[WARPS], root_peaks[WARPS];
    int b = blockIdx.x;
    int i = b * blockDim.x + threadIdx.x;

    float m = 0.0f, root = 0.0f;
    if (i < n) {
        float g = grad[i];
        float old_root = root_codes[i] * root_scales[b];
        m = beta1 * (avg_codes[i] * avg_scales[b]) + (1.0f - beta1) * g;
        float v = beta2 * (old_root * old_root) + (1.0f - beta2) * (g * g);
        root = sqrtf(v);
        float m_hat = m / (1.0f - powf(beta1, step));
        float v_hat = v / (1.0f - powf(beta2, step));
        param[i] -= lr * m_hat / (sqrtf(v_hat) + eps);
    }

    float avg_peak = warp_max(fabsf(m));
    float root_peak = warp_max(root);
    if (threadIdx.x % 32 == 0) {
        avg_peaks[threadIdx.x / 32] = avg_peak;
        root_peaks[threadIdx.x / 32] = root_peak;
    }
    // The barrier also keeps the old scales in place until every thread has read them.
    __syncthreads();
    for (int w = 0; w < WARPS; ++w) {
        avg_peak = fmaxf(avg_peak, avg_peaks[w]);
        root_peak = fmaxf(root_peak, root_peaks[w]);
    }

    float avg_scale = avg_peak / 127.0f;
    float root_scale = root_peak / 255.0f;
    if (threadIdx.x == 0) {
        avg_scales[b] = avg_scale;
        root_scales[b] = root_scale;
    }
    if (i < n) {
        avg_codes[i] = encode(m, avg_scale, -127, 127);
        root_codes[i] = encode(root, root_scale, 1, 255);
    }
}
