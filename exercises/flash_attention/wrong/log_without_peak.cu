// Fails: results. The total was measured from the peak, which must be added back.
constexpr int QUERIES = 64, KEYS = 32, MAX_WIDTH = 64;

template <int PADDED>
__device__ void attend(const float* q, const float* k, const float* v, float* out, float* log_sums,
                       int length, int width, float* keys, float* values) {
    int i = blockIdx.x * QUERIES + threadIdx.x;
    float scale = 1.0f / sqrtf(width);
    float query[PADDED], sums[PADDED] = {}, peak = -INFINITY, total = 0.0f;
#pragma unroll
    for (int d = 0; d < PADDED; ++d) {
        query[d] = i < length && d < width ? q[i * width + d] * scale : 0.0f;
    }

    int end = min(length, (blockIdx.x + 1) * QUERIES);
    for (int start = 0; start < end; start += KEYS) {
        for (int cell = threadIdx.x; cell < KEYS * PADDED; cell += QUERIES) {
            int j = start + cell / PADDED, d = cell % PADDED;
            bool exists = j < length && d < width;
            keys[cell] = exists ? k[j * width + d] : 0.0f;
            values[cell] = exists ? v[j * width + d] : 0.0f;
        }
        __syncthreads();
        int count = min(KEYS, min(i + 1, length) - start);
#pragma unroll 1
        for (int j = 0; j < count; ++j) {
            float score = 0.0f;
#pragma unroll
            for (int d = 0; d < PADDED; ++d) score += query[d] * keys[j * PADDED + d];
            float new_peak = fmaxf(peak, score);
            float shrink = expf(peak - new_peak), weight = expf(score - new_peak);
            peak = new_peak;
            total = total * shrink + weight;
#pragma unroll
            for (int d = 0; d < PADDED; ++d) {
                sums[d] = sums[d] * shrink + weight * values[j * PADDED + d];
            }
        }
        __syncthreads();  // The next tile must wait until every thread has read this one.
    }

    if (i >= length) return;
    float share = 1.0f / total;
#pragma unroll
    for (int d = 0; d < PADDED; ++d) {
        if (d < width) out[i * width + d] = sums[d] * share;
    }
    log_sums[i] = logf(total);
}

__global__ void flash_attention(const float* q, const float* k, const float* v, float* out,
                                float* log_sums, int heads, int length, int width) {
    __shared__ __align__(16) float keys[KEYS * MAX_WIDTH], values[KEYS * MAX_WIDTH];
    size_t head = size_t(blockIdx.y) * length, first = head * width;
    q += first, k += first, v += first, out += first, log_sums += head;
    if (width <= 16) attend<16>(q, k, v, out, log_sums, length, width, keys, values);
    else attend<MAX_WIDTH>(q, k, v, out, log_sums, length, width, keys, values);
}
