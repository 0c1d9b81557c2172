// Each thread works out one pair of a query and a key, then a few columns of the three gradients.
constexpr int TILE = 16;
constexpr int MOST_WIDTH = 64;
constexpr int SLOTS = MOST_WIDTH / TILE;

// The extra column puts the rows of a tile in different banks.
using Rows = float[TILE][MOST_WIDTH + 1];

__device__ void load_rows(Rows& tile, const float* matrix, int first, int length, int width) {
    int row = first + threadIdx.y;
    for (int d = threadIdx.x; d < width; d += TILE) {
        tile[threadIdx.y][d] = row < length ? matrix[row * width + d] : 0.0f;
    }
}

__global__ void attention_backward(const float* q, const float* k, const float* v, const float* out,
                                   const float* log_sums, const float* grad_out, float* grad_q,
                                   float* grad_k, float* grad_v, int heads, int length, int width) {
    __shared__ Rows keys, values, queries, grads;
    __shared__ float p[TILE][TILE + 1], grad_s[TILE][TILE + 1];
    int head = blockIdx.y, base = head * length * width;
    int first_key = blockIdx.x * TILE;
    int tx = threadIdx.x, ty = threadIdx.y;
    float scale = 1.0f / sqrtf((float)width);
    float key_sum[SLOTS] = {}, value_sum[SLOTS] = {};

    load_rows(keys, k + base, first_key, length, width);
    load_rows(values, v + base, first_key, length, width);
    for (int first = first_key; first < length; first += TILE) {
        load_rows(queries, q + base, first, length, width);
        load_rows(grads, grad_out + base, first, length, width);
        __syncthreads();

        int i = first + ty;
        float delta = 0.0f;
        if (i < length) {
            for (int d = tx; d < width; d += TILE) {
                delta += grads[ty][d] * out[base + i * width + d];
            }
        }
        // Gaps below 16 stay within the half of the warp that shares query i.
        for (int gap = TILE / 2; gap > 0; gap /= 2) {
            delta += __shfl_xor_sync(0xffffffff, delta, gap);
        }

        float weight = 0.0f, grad_p = 0.0f;
        if (i < length && first_key + tx <= i) {
            float dot = 0.0f;
            for (int d = 0; d < width; ++d) {
                dot += queries[ty][d] * keys[tx][d];
                grad_p += grads[ty][d] * values[tx][d];
            }
            weight = expf(dot * scale - log_sums[head * length + i]);
        }
        p[ty][tx] = weight;
        grad_s[ty][tx] = weight * (grad_p - delta);
        __syncthreads();

#pragma unroll
        for (int slot = 0; slot < SLOTS; ++slot) {
            int d = slot * TILE + tx;
            if (d >= width) continue;
            float query_sum = 0.0f;
            for (int n = 0; n < TILE; ++n) {
                value_sum[slot] += p[n][ty] * grads[n][d];
                key_sum[slot] += grad_s[n][ty] * queries[n][d];
                query_sum += grad_s[ty][n] * keys[n][d];
            }
            if (i < length) atomicAdd(&grad_q[base + i * width + d], scale * query_sum);
        }
        __syncthreads();
    }

    int j = first_key + ty;
#pragma unroll
    for (int slot = 0; slot < SLOTS; ++slot) {
        int d = slot * TILE + tx;
        if (j < length && d < width) {
            grad_k[base + j * width + d] = scale * key_sum[slot];
            grad_v[base + j * width + d] = value_sum[slot];
        }
    }
}
