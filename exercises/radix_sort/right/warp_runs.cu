// Each warp has 128 neighbouring keys and counters of its own, so the block meets only twice.
__global__ void count_tile(const int* keys, int* counts, int n, int shift) {
    counts[threadIdx.x * gridDim.x + blockIdx.x] = 0;
    __syncthreads();
    for (int k = 0; k < 4; k++) {
        int i = 1024 * blockIdx.x + 256 * k + threadIdx.x;
        if (i < n) atomicAdd(counts + (keys[i] >> shift) % 256 * gridDim.x + blockIdx.x, 1);
    }
}

__global__ void scatter_tile(const int* keys, const int* values, int* new_keys, int* new_values,
                             const int* starts, int n, int shift) {
    __shared__ int seen[8][256];
    int warp = threadIdx.x >> 5, lane = threadIdx.x & 31;
    int first = 1024 * blockIdx.x + 128 * warp + lane;
    int digits[4], ranks[4];
    for (int d = lane; d < 256; d += 32) seen[warp][d] = 0;
    for (int k = 0; k < 4; k++) {
        bool exists = first + 32 * k < n;
        digits[k] = exists ? (keys[first + 32 * k] >> shift) % 256 : 0;
        unsigned peers = __ballot_sync(~0u, exists);
        for (int bit = 0; bit < 8; bit++) {
            unsigned ones = __ballot_sync(~0u, digits[k] >> bit & 1);
            peers &= digits[k] >> bit & 1 ? ones : ~ones;
        }
        __syncwarp();
        ranks[k] = seen[warp][digits[k]] + __popc(peers & ~(~0u << lane));
        __syncwarp();
        if (exists && peers >> lane == 1) seen[warp][digits[k]] = ranks[k] + 1;
    }
    __syncthreads();
    int place = starts[threadIdx.x * gridDim.x + blockIdx.x];
    for (int w = 0; w < 8; w++) {
        int after = place + seen[w][threadIdx.x];
        seen[w][threadIdx.x] = place;
        place = after;
    }
    __syncthreads();
    for (int k = 0; k < 4 && first + 32 * k < n; k++) {
        new_keys[seen[warp][digits[k]] + ranks[k]] = keys[first + 32 * k];
        new_values[seen[warp][digits[k]] + ranks[k]] = values[first + 32 * k];
    }
}
