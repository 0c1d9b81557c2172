// Fails: most_accesses_in_one_thread. With no total posted, each tile waits for the one before.
constexpr int THREADS = 256;
enum Status { NOTHING, TOTAL, PREFIX };
struct Entry { int status, value; };

__device__ void post(volatile long long* board, int tile, Entry entry) {
    board[tile] = (long long)entry.status << 32 | (unsigned)entry.value;
}

__device__ Entry wait_for(const volatile long long* board, int tile) {
    long long word = board[tile];
    while (word >> 32 == NOTHING) word = board[tile];
    return {int(word >> 32), int(word)};
}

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
