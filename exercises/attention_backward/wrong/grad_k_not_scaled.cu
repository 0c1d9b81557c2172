// Fails: results. The scale of the scores is left out of grad_k.
constexpr int TILE = 16;
constexpr int MOST_WIDTH = 64;
constexpr int PARTS = MOST_WIDTH / TILE;
constexpr unsigned ALL_LANES = 0xffffffff;

using Rows = float[TILE][MOST_WIDTH + 1];

__device__ void load_rows(Rows& tile, const float* matrix, int first, int length, int width) {
    int row = first + threadIdx.y;
    for (int c = threadIdx.x; c < width; c += TILE) {
        tile[threadIdx.y][c] = row < length ? matrix[row * width + c] : 0.0f;
    }
}

__device__ float row_sum(float value) {
    for (int offset = TILE / 2; offset > 0; offset /= 2) {
        value += __shfl_xor_sync(ALL_LANES, value, offset);
    }
    return value;
}

__global__ void attention_backward(const float* q, const float* k, const float* v, const float* out,
                                   const float* log_sums, const float* grad_out, float* grad_q,
                                   float* grad_k, float* grad_v, int heads, int length, int width) {
    __shared__ Rows q_tile, k_tile, v_tile, grad_tile;
    __shared__ float p[TILE][TILE];
    __shared__ float grad_s[TILE][TILE];
    int tx = threadIdx.x;
    int ty = threadIdx.y;
    int head = blockIdx.y * length * width;
    int first_key = blockIdx.x * TILE;
    float scale = rsqrtf(width);
    float for_k[PARTS] = {};
    float for_v[PARTS] = {};

    load_rows(k_tile, k + head, first_key, length, width);
    load_rows(v_tile, v + head, first_key, length, width);
    for (int first_query = first_key; first_query < length; first_query += TILE) {
        int query = first_query + ty;
        load_rows(q_tile, q + head, first_query, length, width);
        load_rows(grad_tile, grad_out + head, first_query, length, width);
        __syncthreads();

        float delta = 0.0f;
        for (int c = tx; c < width && query < length; c += TILE) {
            delta += grad_tile[ty][c] * out[head + query * width + c];
        }
        delta = row_sum(delta);
        float dot = 0.0f;
        float grad_p = 0.0f;
        for (int c = 0; c < width; ++c) {
            dot += q_tile[ty][c] * k_tile[tx][c];
            grad_p += grad_tile[ty][c] * v_tile[tx][c];
        }
        bool is_seen = query < length && first_key + tx <= query;
        float weight = is_seen ? expf(dot * scale - log_sums[blockIdx.y * length + query]) : 0.0f;
        p[ty][tx] = weight;
        grad_s[ty][tx] = weight * (grad_p - delta);
        __syncthreads();

#pragma unroll
        for (int part = 0; part < PARTS; ++part) {
            int c = part * TILE + tx;
            if (c >= width) continue;
            float for_q = 0.0f;
            for (int i = 0; i < TILE; ++i) {
                for_q += grad_s[ty][i] * k_tile[i][c];
                for_k[part] += grad_s[i][ty] * q_tile[i][c];
                for_v[part] += p[i][ty] * grad_tile[i][c];
            }
            if (query < length) atomicAdd(&grad_q[head + query * width + c], for_q * scale);
        }
        __syncthreads();
    }

    int key = first_key + ty;
#pragma unroll
    for (int part = 0; part < PARTS; ++part) {
        int c = part * TILE + tx;
        if (key < length && c < width) {
            grad_k[head + key * width + c] = for_k[part];
            grad_v[head + key * width + c] = for_v[part];
        }
    }
}
