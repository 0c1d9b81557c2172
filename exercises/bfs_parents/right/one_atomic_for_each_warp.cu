// A warp counts its winners with a ballot, and takes all their places at once.
__global__ void bfs_parents(const int* row_start, const int* cols, int* parent,
                            const int* frontier, int size, int* queue, int* count) {
    int index = blockIdx.x * 8 + (threadIdx.x >> 5), lane = threadIdx.x & 31;
    if (index < size) {
        int from = frontier[index], end = row_start[from + 1];
        for (int base = row_start[from]; base < end; base += 32) {
            int to = base + lane < end ? cols[base + lane] : -1;
            bool won = to >= 0 && atomicCAS(parent + to, -1, from) < 0;
            unsigned winners = __ballot_sync(~0u, won);
            int first = 0;
            if (lane == 0 && winners) first = atomicAdd(count, __popc(winners));
            first = __shfl_sync(~0u, first, 0);
            if (won) queue[first + __popc(winners & ((1u << lane) - 1))] = to;
        }
    }
}
