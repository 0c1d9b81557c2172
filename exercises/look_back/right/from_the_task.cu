// The first warp looks back over 32 tiles at a time, and stops at the nearest prefix.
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

// A whole warp calls this, and every lane gets the sum of the tiles before `tile`.
__device__ int sum_before(const long long* board, int tile) {
    int lane = threadIdx.x % 32;
    int sum = 0;
    for (int nearest = tile - 1; nearest >= 0; nearest -= 32) {
        Entry entry{PREFIX, 0};
        if (nearest - lane >= 0) entry = wait_for(board, nearest - lane);
        unsigned prefixes = __ballot_sync(0xffffffff, entry.status == PREFIX);
        // The nearest prefix already includes every tile beyond it.
        int part = (prefixes & ((1u << lane) - 1)) == 0 ? entry.value : 0;
        for (int gap = 16; gap > 0; gap /= 2) part += __shfl_xor_sync(0xffffffff, part, gap);
        sum += part;
        if (prefixes != 0) break;
    }
    return sum;
}

__global__ void look_back(const int* x, int* y, long long* board, int* tickets, int n) {
    __shared__ int ticket, offset;
    int t = threadIdx.x;
    if (t == 0) ticket = atomicAdd(tickets, 1);
    __syncthreads();
    int tile = ticket;
    int i = tile * THREADS + t;
    int total;
    int scanned = block_scan(i < n ? x[i] : 0, total);

    if (t < 32) {
        if (t == 0) post(board, tile, {TOTAL, total});
        // No lane may start waiting until the total is posted.
        __syncwarp();
        int before = sum_before(board, tile);
        if (t == 0) {
            post(board, tile, {PREFIX, before + total});
            offset = before;
        }
    }
    __syncthreads();
    if (i < n) y[i] = offset + scanned;
}
