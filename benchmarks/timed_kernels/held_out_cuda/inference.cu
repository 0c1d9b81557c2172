// Causal attention scores, and a matrix of signed bytes times a vector of them.

// Queries and keys have 64 elements. The score is 0 where the key comes after the query.
constexpr int WIDTH = 64;
constexpr float SCALE = 0.125f;

__global__ void scores_thread(const float* queries, const float* keys, float* scores, int n) {
    int key = blockIdx.x * blockDim.x + threadIdx.x, query = blockIdx.y * blockDim.y + threadIdx.y;
    if (key >= n || query >= n) return;
    float sum = 0.0f;
    if (key <= query)
        for (int d = 0; d < WIDTH; d++) sum += queries[query * WIDTH + d] * keys[key * WIDTH + d];
    scores[query * n + key] = SCALE * sum;
}

// A warp takes one query and 32 keys, and works on one key at a time. n is a multiple of 32.
__global__ void scores_warp(const float* queries, const float* keys, float* scores, int n) {
    int lane = threadIdx.x, first = blockIdx.x * 32, query = blockIdx.y * blockDim.y + threadIdx.y;
    float low = queries[query * WIDTH + lane], high = queries[query * WIDTH + 32 + lane];
    float own = 0.0f;
    for (int key = first; key < first + 32 && key <= query; key++) {
        float sum = low * keys[key * WIDTH + lane] + high * keys[key * WIDTH + 32 + lane];
        for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(0xffffffff, sum, step);
        if (key == first + lane) own = sum;
    }
    scores[query * n + first + lane] = SCALE * own;
}

// A block of 32 by 8 threads takes 32 queries and 32 keys. n is a multiple of 32.
__global__ void scores_shared(const float* queries, const float* keys, float* scores, int n) {
    __shared__ float query_tile[32][WIDTH], key_tile[32][WIDTH + 1];
    int left = blockIdx.x * 32, top = blockIdx.y * 32;
    float sums[4] = {};
    if (left <= top) {
        for (int at = threadIdx.y * 32 + threadIdx.x; at < 32 * WIDTH; at += 256) {
            query_tile[at / WIDTH][at % WIDTH] = queries[top * WIDTH + at];
            key_tile[at / WIDTH][at % WIDTH] = keys[left * WIDTH + at];
        }
        __syncthreads();
        for (int d = 0; d < WIDTH; d++)
            for (int i = 0; i < 4; i++)
                sums[i] += query_tile[threadIdx.y * 4 + i][d] * key_tile[threadIdx.x][d];
    }
    for (int i = 0; i < 4; i++) {
        int query = top + threadIdx.y * 4 + i, key = left + threadIdx.x;
        scores[query * n + key] = key <= query ? SCALE * sums[i] : 0.0f;
    }
}

__device__ int add_products(signed char a, signed char b, int sum) { return sum + a * b; }

__device__ int add_products(int a, int b, int sum) { return __dp4a(a, b, sum); }

__device__ int add_products(int4 a, int4 b, int sum) {
    return __dp4a(a.w, b.w, __dp4a(a.z, b.z, __dp4a(a.y, b.y, __dp4a(a.x, b.x, sum))));
}

// A warp takes a row, and each thread loads a Pack of bytes at a time. n is a multiple of 16.
template <typename Pack>
__global__ void quantised_matvec(
    const signed char* weights, const signed char* x, const float* scales, float* y, int n) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    if (row >= n) return;
    const Pack* own = reinterpret_cast<const Pack*>(weights + row * n);
    const Pack* vector = reinterpret_cast<const Pack*>(x);
    int sum = 0, packs = n / sizeof(Pack);
    for (int at = lane; at < packs; at += 32) sum = add_products(own[at], vector[at], sum);
    for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(0xffffffff, sum, step);
    if (lane == 0) y[row] = scales[row] * sum;
}
