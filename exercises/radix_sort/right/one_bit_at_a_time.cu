// Each block sorts its tile by eight one-bit splits, each using a scan of the block.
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
    __shared__ int k[2][TILE], v[2][TILE], scan[THREADS], begin[DIGITS];
    int t = threadIdx.x, start = blockIdx.x * TILE, size = min(TILE, n - start);
    for (int i = t; i < TILE; i += THREADS) {
        k[0][i] = i < size ? keys[start + i] : -1;
        v[0][i] = i < size ? values[start + i] : 0;
    }
    __syncthreads();
    for (int b = 0; b < 8; ++b) {
        int from = b % 2, to = 1 - from, mine = 0;
        for (int j = 0; j < 4; ++j) mine += !(k[from][4 * t + j] >> (shift + b) & 1);
        scan[t] = mine;
        __syncthreads();
        for (int gap = 1; gap < THREADS; gap *= 2) {
            int left = t >= gap ? scan[t - gap] : 0;
            __syncthreads();
            scan[t] += left;
            __syncthreads();
        }
        int before = scan[t] - mine, zeros = scan[THREADS - 1];
        for (int j = 0; j < 4; ++j) {
            int i = 4 * t + j, key = k[from][i];
            int p = key >> (shift + b) & 1 ? zeros + i - before : before++;
            k[to][p] = key;
            v[to][p] = v[from][i];
        }
        __syncthreads();
    }
    for (int i = t; i < size; i += THREADS) {
        int d = k[0][i] >> shift & 255;
        if (i == 0 || (k[0][i - 1] >> shift & 255) != d) begin[d] = i;
    }
    __syncthreads();
    for (int i = t; i < size; i += THREADS) {
        int d = k[0][i] >> shift & 255;
        int p = starts[d * gridDim.x + blockIdx.x] + i - begin[d];
        new_keys[p] = k[0][i];
        new_values[p] = v[0][i];
    }
}
