// Fails: most_atomics_on_one_address. The block's queue is gone.
constexpr int UNSEEN = -1;

__global__ void expand_by_blocks(const int* row_start, const int* cols, int* level,
                                 const int* frontier, int size, int* queue, int* count, int depth) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= size) return;
    int v = frontier[i];
    for (int e = row_start[v]; e < row_start[v + 1]; ++e) {
        int w = cols[e];
        if (atomicCAS(&level[w], UNSEEN, depth + 1) == UNSEEN) queue[atomicAdd(count, 1)] = w;
    }
}
