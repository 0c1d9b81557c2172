constexpr int UNSEEN = -1;
constexpr int ROOM = 512;

__global__ void expand_by_blocks(const int* row_start, const int* cols, int* level,
                                 const int* frontier, int size, int* queue, int* count, int depth) {
    __shared__ int found[ROOM];
    __shared__ int found_count, start;
    if (threadIdx.x == 0) found_count = 0;
    __syncthreads();

    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < size) {
        int v = frontier[i];
        for (int e = row_start[v]; e < row_start[v + 1]; ++e) {
            int w = cols[e];
            if (level[w] != UNSEEN || atomicCAS(&level[w], UNSEEN, depth + 1) != UNSEEN) continue;
            int place = atomicAdd(&found_count, 1);
            if (place < ROOM) found[place] = w;
            else queue[atomicAdd(count, 1)] = w;
        }
    }
    __syncthreads();

    // found_count also counted the vertices that went straight to the global queue.
    int held = min(found_count, ROOM);
    if (threadIdx.x == 0) start = atomicAdd(count, held);
    __syncthreads();
    for (int k = threadIdx.x; k < held; k += blockDim.x) queue[start + k] = found[k];
}
