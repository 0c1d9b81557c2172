constexpr int THREADS = 256;
enum Status { NOTHING, TOTAL, PREFIX };
struct Entry { int status, value; };

// The status and the value travel as one 64-bit word, so they need no fence between them.
__device__ void post(volatile long long* board, int tile, Entry entry) {
    board[tile] = (long long)entry.status << 32 | (unsigned)entry.value;
}

// Waits until the tile has posted something.
__device__ Entry wait_for(const volatile long long* board, int tile) {
    long long word = board[tile];
    while (word >> 32 == NOTHING) word = board[tile];
    return {int(word >> 32), int(word)};
}

// Returns the sum up to and including this thread's value, and sets `total` to the block's sum.
__device__ int block_scan(int value, int& total) {
    __shared__ int warp_totals[THREADS / 32];
    int lane = threadIdx.x % 32;
    int warp = threadIdx.x / 32;
    for (int gap = 1; gap < 32; gap *= 2) {
        int left = __shfl_up_sync(0xffffffff, value, gap);
        if (lane >= gap) value += left;
    }
    if (lane == 31) warp_totals[warp] = value;
    __syncthreads();
    total = 0;
    for (int w = 0; w < THREADS / 32; ++w) {
        if (w < warp) value += warp_totals[w];
        total += warp_totals[w];
    }
    return value;
}

__global__ void look_back(const int* x, int* y, long long* board, int* tickets, int n) {
    // Draw a ticket, and scan that tile. Post its total, look back, and post its prefix.
    // Then add the sum of the earlier tiles to each result.
}
