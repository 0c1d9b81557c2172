// The last warp reads 32 entries at a time, and every entry is written with an atomic.
__device__ void announce(long long* entry, unsigned long long status, int value) {
    atomicExch((unsigned long long*)entry, status << 32 | (unsigned)value);
}

__global__ void look_back(const int* x, int* y, long long* board, int* tickets, int n) {
    __shared__ int sums[256], ticket, offset;
    int t = threadIdx.x;
    if (t == 255) ticket = atomicAdd(tickets, 1);
    __syncthreads();
    int mine = ticket, i = 256 * mine + t;
    int sum = i < n ? x[i] : 0;
    for (int gap = 1; gap < 256; gap *= 2) {
        sums[t] = sum;
        __syncthreads();
        if (t >= gap) sum += sums[t - gap];
        __syncthreads();
    }
    if (t == 255) announce(board + mine, 1, sum);
    if (t >= 224) {
        int lane = t - 224, part = 0;
        unsigned stops = 0;
        for (int k = mine - 1 - lane; !stops; k -= 32) {
            long long word = k < 0 ? 2LL << 32 : 0;
            while (word == 0) word = ((volatile long long*)board)[k];
            stops = __ballot_sync(~0u, word >> 32 == 2);
            if ((stops & ((1u << lane) - 1)) == 0) part += (int)word;
        }
        for (int gap = 1; gap < 32; gap *= 2) part += __shfl_xor_sync(~0u, part, gap);
        if (t == 255) {
            offset = part;
            announce(board + mine, 2, part + sum);
        }
    }
    __syncthreads();
    if (i < n) y[i] = sum + offset;
}
