// Fails: most_accesses_in_one_thread. Each thread goes through the tile for its own digit.
constexpr int THREADS = 256;
constexpr int TILE = 1024;
constexpr int DIGITS = 256;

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
    int place = starts[threadIdx.x * gridDim.x + blockIdx.x];
    for (int i = blockIdx.x * TILE; i < min((blockIdx.x + 1) * TILE, n); ++i) {
        if ((keys[i] >> shift & 255) == threadIdx.x) {
            new_keys[place] = keys[i];
            new_values[place++] = values[i];
        }
    }
}
