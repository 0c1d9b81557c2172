// Fails: results. The last few keys are left out.
constexpr int WIDTH = 32, STEP = 4;

__device__ float sum_lanes(float value) {
    for (int gap = 16; gap > 0; gap /= 2) value += __shfl_xor_sync(0xffffffff, value, gap);
    return value;
}

__global__ void decode_batch(const float* q, const float* k, const float* v, const int* lengths,
                             float* out, int capacity) {
    int own = blockIdx.x * WIDTH + threadIdx.x, length = lengths[blockIdx.x];
    float query = q[own] * rsqrtf(WIDTH), peak = -INFINITY, total = 0.0f, sum = 0.0f;
    for (int start = 0; start + STEP <= length; start += STEP) {
        float scores[STEP], values[STEP], new_peak = peak;
        for (int e = 0; e < STEP; ++e) {
            int at = (blockIdx.x * capacity + start + e) * WIDTH + threadIdx.x;
            scores[e] = sum_lanes(query * k[at]);
            values[e] = start + e < length ? v[at] : 0.0f;
            if (start + e >= length) scores[e] = -INFINITY;
            new_peak = fmaxf(new_peak, scores[e]);
        }
        float shrink = expf(peak - new_peak);
        peak = new_peak;
        total *= shrink;
        sum *= shrink;
        for (int e = 0; e < STEP; ++e) {
            float weight = expf(scores[e] - peak);
            total += weight;
            sum += weight * values[e];
        }
    }
    out[own] = sum / total;
}
