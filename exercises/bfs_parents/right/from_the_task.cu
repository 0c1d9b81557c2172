// A warp claims 32 neighbours at a time, and reserves their places in the queue with one atomic.
constexpr int UNSEEN = -1;
constexpr unsigned ALL_LANES = 0xffffffff;

__global__ void bfs_parents(const int* row_start, const int* cols, int* parent,
                            const int* frontier, int size, int* queue, int* count) {
    int warp = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
    int lane = threadIdx.x % 32;
    if (warp >= size) return;

    int v = frontier[warp];
    int end = row_start[v + 1];
    // Every lane takes every turn, so that all of them reach the ballot.
    for (int base = row_start[v]; base < end; base += 32) {
        int w = 0;
        bool claimed = false;
        if (base + lane < end) {
            w = cols[base + lane];
            claimed = atomicCAS(&parent[w], UNSEEN, v) == UNSEEN;
        }
        unsigned winners = __ballot_sync(ALL_LANES, claimed);
        if (winners == 0) continue;

        int start = 0;
        if (lane == 0) start = atomicAdd(count, __popc(winners));
        start = __shfl_sync(ALL_LANES, start, 0);
        if (claimed) queue[start + __popc(winners & ((1u << lane) - 1))] = w;
    }
}
