// Fails: results. atomicExch also replaces the parent of a vertex that was seen before.
constexpr int UNSEEN = -1;

__global__ void bfs_parents(const int* row_start, const int* cols, int* parent,
                            const int* frontier, int size, int* queue, int* count) {
    int warp = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
    int lane = threadIdx.x % 32;
    if (warp >= size) return;
    int v = frontier[warp];
    for (int e = row_start[v] + lane; e < row_start[v + 1]; e += 32) {
        int w = cols[e];
        if (atomicExch(&parent[w], v) == UNSEEN) {
            queue[atomicAdd(count, 1)] = w;
        }
    }
}
