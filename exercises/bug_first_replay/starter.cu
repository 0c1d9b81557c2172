__global__ void count_clipped(const float* x, float limit, int* total, int* finished, int* history,
                              int* entries, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int clipped = __syncthreads_count(i < n && fabsf(x[i]) > limit);
    if (threadIdx.x != 0) return;

    atomicAdd(total, clipped);
    __threadfence();
    bool is_last = atomicAdd(finished, 1) == gridDim.x - 1;
    if (is_last) {
        __threadfence();
        history[*entries] = *total;
        *entries += 1;
    }
}
