// A thread marks its winners, reserves their places through the block, and then finds them again.
__global__ void expand_by_blocks(const int* row_start, const int* cols, int* level,
                                 const int* frontier, int size, int* queue, int* count, int depth) {
    __shared__ int total, base;
    if (threadIdx.x == 0) total = 0;
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x, mark = -2 - i, wins = 0;
    int begin = i < size ? row_start[frontier[i]] : 0;
    int end = i < size ? row_start[frontier[i] + 1] : 0;
    for (int e = begin; e < end; e++) wins += atomicCAS(level + cols[e], -1, mark) == -1;
    int offset = atomicAdd(&total, wins);
    __syncthreads();
    if (threadIdx.x == 0) base = atomicAdd(count, total);
    __syncthreads();
    for (int e = begin; e < end; e++) {
        if (atomicCAS(level + cols[e], mark, depth + 1) == mark) queue[base + offset++] = cols[e];
    }
}
