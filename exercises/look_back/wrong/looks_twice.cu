// Fails: results. It has `if` for `while`, and a slow block may still have posted nothing.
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
    if (word >> 32 == NOTHING) word = board[tile];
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
    __shared__ int tile, before;
    if (threadIdx.x == 0) tile = atomicAdd(tickets, 1);
    __syncthreads();
    int i = tile * THREADS + threadIdx.x;
    int total;
    int sum = block_scan(i < n ? x[i] : 0, total);
    if (threadIdx.x == 0) {
        // Posting before waiting lets later tiles pass this one.
        post(board, tile, {TOTAL, total});
        int seen = 0;
        for (int earlier = tile - 1; earlier >= 0; --earlier) {
            Entry entry = wait_for(board, earlier);
            seen += entry.value;
            if (entry.status == PREFIX) break;
        }
        post(board, tile, {PREFIX, seen + total});
        before = seen;
    }
    __syncthreads();
    if (i < n) y[i] = before + sum;
}
