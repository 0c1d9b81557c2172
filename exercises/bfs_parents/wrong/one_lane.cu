// Fails: most_accesses_in_one_thread. Lane 0 takes all of a hub's edges.
constexpr int UNSEEN = -1;

__global__ void bfs_parents(const int* row_start, const int* cols, int* parent,
                            const int* frontier, int size, int* queue, int* count) {
    int warp = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
    int lane = threadIdx.x % 32;
    if (warp >= size || lane > 0) return;
    int v = frontier[warp];
    for (int e = row_start[v]; e < row_start[v + 1]; ++e) {
        int w = cols[e];
        if (parent[w] == UNSEEN && atomicCAS(&parent[w], UNSEEN, v) == UNSEEN) {
            queue[atomicAdd(count, 1)] = w;
        }
    }
}
