// Each warp adds its own count. atomicInc wraps round to 0, and atomicExch reads and clears.
__global__ void count_clipped(const float* x, float limit, int* total, int* finished, int* history,
                              int* entries, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned votes = __ballot_sync(0xffffffff, i < n && (x[i] > limit || x[i] < -limit));
    if (threadIdx.x % 32 == 0) atomicAdd(total, __popc(votes));
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0 && atomicInc((unsigned*)finished, gridDim.x - 1) == gridDim.x - 1) {
        __threadfence();
        history[atomicAdd(entries, 1)] = atomicExch(total, 0);
    }
}
