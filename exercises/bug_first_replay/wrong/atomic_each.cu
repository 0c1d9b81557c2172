// Fails: most_atomics_on_one_address. Every thread adds to the total by itself.
__global__ void count_clipped(const float* x, float limit, int* total, int* finished, int* history,
                              int* entries, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && fabsf(x[i]) > limit) atomicAdd(total, 1);
    __threadfence();
    __syncthreads();
    if (threadIdx.x != 0) return;

    bool is_last = atomicAdd(finished, 1) == gridDim.x - 1;
    if (is_last) {
        __threadfence();
        history[*entries] = *total;
        *entries += 1;
        *total = 0;
        *finished = 0;
    }
}
