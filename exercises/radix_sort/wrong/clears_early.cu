// Fails: race. One stretch clears the table while the last still reads it.
constexpr int THREADS = 256;
constexpr int TILE = 1024;
constexpr int DIGITS = 256;
constexpr int WARPS = THREADS / 32;

__global__ void count_tile(const int* keys, int* counts, int n, int shift) {
    __shared__ int own[DIGITS];
    int t = threadIdx.x;
    int end = min((blockIdx.x + 1) * TILE, n);
    own[t] = 0;
    __syncthreads();
    for (int i = blockIdx.x * TILE + t; i < end; i += THREADS) {
        atomicAdd(&own[keys[i] >> shift & 255], 1);
    }
    __syncthreads();
    counts[t * gridDim.x + blockIdx.x] = own[t];
}

__global__ void scatter_tile(const int* keys, const int* values, int* new_keys, int* new_values,
                             const int* starts, int n, int shift) {
    __shared__ int table[WARPS][DIGITS];
    int t = threadIdx.x;
    int warp = t / 32;
    int next = starts[t * gridDim.x + blockIdx.x];
    int end = min((blockIdx.x + 1) * TILE, n);
    for (int start = blockIdx.x * TILE; start < end; start += THREADS) {
        for (int w = 0; w < WARPS; ++w) table[w][t] = 0;
        __syncthreads();
        int i = start + t;
        int digit = i < n ? keys[i] >> shift & 255 : -1;
        unsigned same = __match_any_sync(0xffffffff, digit);
        int rank = __popc(same & ((1u << t % 32) - 1));
        if (i < n && rank == 0) table[warp][digit] = __popc(same);
        __syncthreads();
        for (int w = 0; w < WARPS; ++w) {
            int count = table[w][t];
            table[w][t] = next;
            next += count;
        }
        __syncthreads();
        if (i < n) {
            int place = table[warp][digit] + rank;
            new_keys[place] = keys[i];
            new_values[place] = values[i];
        }
    }
}
