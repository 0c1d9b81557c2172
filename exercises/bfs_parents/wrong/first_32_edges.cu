// Fails: results. A vertex may have more edges than a warp has lanes.
constexpr int UNSEEN = -1;

__global__ void bfs_parents(const int* row_start, const int* cols, int* parent,
                            const int* frontier, int size, int* queue, int* count) {
    int warp = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
    int lane = threadIdx.x % 32;
    if (warp >= size) return;
    int v = frontier[warp];
    int e = row_start[v] + lane;
    if (e < row_start[v + 1]) {
        int w = cols[e];
        if (parent[w] == UNSEEN && atomicCAS(&parent[w], UNSEEN, v) == UNSEEN) {
            queue[atomicAdd(count, 1)] = w;
        }
    }
}
