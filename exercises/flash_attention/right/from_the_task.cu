// Each thread holds one query in registers, and rescales its sums once for each tile of keys.
constexpr int QUERIES = 64, KEYS = 32, MAX_WIDTH = 64;

__global__ void flash_attention(const float* q, const float* k, const float* v, float* out,
                                float* log_sums, int heads, int length, int width) {
    __shared__ float keys[KEYS][MAX_WIDTH], values[KEYS][MAX_WIDTH];
    __shared__ float scores[KEYS][QUERIES];
    int head = blockIdx.y * length;
    int i = blockIdx.x * QUERIES + threadIdx.x;
    bool active = i < length;
    float scale = 1.0f / sqrtf((float)width);

    // Loops of a fixed length let these arrays stay in registers.
    float query[MAX_WIDTH], sum[MAX_WIDTH];
#pragma unroll
    for (int d = 0; d < MAX_WIDTH; ++d) {
        query[d] = active && d < width ? q[(head + i) * width + d] : 0.0f;
        sum[d] = 0.0f;
    }

    float largest = -INFINITY, total = 0.0f;
    int end = min(length, (int)(blockIdx.x + 1) * QUERIES);
    for (int start = 0; start < end; start += KEYS) {
        int count = min(KEYS, end - start);
        for (int e = threadIdx.x; e < count * width; e += QUERIES) {
            keys[e / width][e % width] = k[(head + start) * width + e];
            values[e / width][e % width] = v[(head + start) * width + e];
        }
        __syncthreads();

        int seen = active ? min(count, i - start + 1) : 0;
        if (seen > 0) {
            float next = largest;
            for (int j = 0; j < seen; ++j) {
                float dot = 0.0f;
#pragma unroll
                for (int d = 0; d < MAX_WIDTH; ++d) {
                    if (d < width) dot += query[d] * keys[j][d];
                }
                float score = dot * scale;
                scores[j][threadIdx.x] = score;
                next = fmaxf(next, score);
            }
            float shrink = expf(largest - next);
            largest = next;
            total *= shrink;
#pragma unroll
            for (int d = 0; d < MAX_WIDTH; ++d) sum[d] *= shrink;
            for (int j = 0; j < seen; ++j) {
                float weight = expf(scores[j][threadIdx.x] - largest);
                total += weight;
#pragma unroll
                for (int d = 0; d < MAX_WIDTH; ++d) {
                    if (d < width) sum[d] += weight * values[j][d];
                }
            }
        }
        __syncthreads();
    }

    if (!active) return;
#pragma unroll
    for (int d = 0; d < MAX_WIDTH; ++d) {
        if (d < width) out[(head + i) * width + d] = sum[d] / total;
    }
    log_sums[head + i] = largest + logf(total);
}
