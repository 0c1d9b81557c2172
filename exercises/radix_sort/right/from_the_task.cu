// Each warp ranks 128 neighbouring keys by matching digits, and the warps' counts are then scanned.
constexpr int THREADS = 256;
constexpr int TILE = 1024;
constexpr int DIGITS = 256;
constexpr int WARPS = THREADS / 32;
constexpr int ITEMS = TILE / THREADS;

__global__ void count_tile(const int* keys, int* counts, int n, int shift) {
    __shared__ int bins[DIGITS];
    int t = threadIdx.x;
    bins[t] = 0;
    __syncthreads();
    int start = blockIdx.x * TILE;
    for (int i = start + t; i < min(start + TILE, n); i += THREADS) {
        atomicAdd(&bins[keys[i] >> shift & 255], 1);
    }
    __syncthreads();
    counts[t * gridDim.x + blockIdx.x] = bins[t];
}

__global__ void scatter_tile(const int* keys, const int* values, int* new_keys, int* new_values,
                             const int* starts, int n, int shift) {
    __shared__ int bins[WARPS][DIGITS];
    int t = threadIdx.x;
    int lane = t % 32;
    int warp = t / 32;
    for (int w = 0; w < WARPS; ++w) bins[w][t] = 0;
    __syncthreads();

    int first = blockIdx.x * TILE + warp * 32 * ITEMS + lane;
    int key[ITEMS], rank[ITEMS];
    for (int item = 0; item < ITEMS; ++item) {
        int i = first + 32 * item;
        bool has_key = i < n;
        key[item] = has_key ? keys[i] : 0;
        // Spare lanes take a digit that no key has, so they are never counted.
        int digit = has_key ? key[item] >> shift & 255 : DIGITS;
        unsigned peers = __match_any_sync(0xffffffff, digit);
        int earlier_peers = __popc(peers & ((1u << lane) - 1));
        int seen = has_key ? bins[warp][digit] : 0;
        rank[item] = seen + earlier_peers;
        // Every peer must read the count before the first of them raises it.
        __syncwarp();
        if (has_key && earlier_peers == 0) bins[warp][digit] = seen + __popc(peers);
        __syncwarp();
    }
    __syncthreads();

    int place = starts[t * gridDim.x + blockIdx.x];
    for (int w = 0; w < WARPS; ++w) {
        int count = bins[w][t];
        bins[w][t] = place;
        place += count;
    }
    __syncthreads();

    for (int item = 0; item < ITEMS; ++item) {
        int i = first + 32 * item;
        if (i >= n) break;
        int target = bins[warp][key[item] >> shift & 255] + rank[item];
        new_keys[target] = key[item];
        new_values[target] = values[i];
    }
}
