// Bitonic sorts of each run of 512 elements, by a block. Only whole runs are handled.

// 256 threads, each with a pair of elements at every step.
__device__ void sort_in_place(float* run) {
    for (int length = 2; length <= 512; length *= 2)
        for (int gap = length / 2; gap > 0; gap /= 2) {
            __syncthreads();
            int low = 2 * threadIdx.x - (threadIdx.x & (gap - 1));
            float a = run[low], b = run[low + gap];
            if ((a > b) == ((low & length) == 0)) run[low] = b, run[low + gap] = a;
        }
    __syncthreads();
}

__global__ void bitonic_global(const float* x, float* y, int n) {
    int i = blockIdx.x * 512 + threadIdx.x;
    y[i] = x[i], y[i + 256] = x[i + 256];
    sort_in_place(y + blockIdx.x * 512);
}

__global__ void bitonic_shared(const float* x, float* y, int n) {
    __shared__ float run[512];
    int t = threadIdx.x, i = blockIdx.x * 512 + t;
    run[t] = x[i], run[t + 256] = x[i + 256];
    sort_in_place(run);
    y[i] = run[t], y[i + 256] = run[t + 256];
}

// 512 threads, each with one element. Only the steps between warps go through shared memory.
__global__ void bitonic_shuffles(const float* x, float* y, int n) {
    __shared__ float run[512];
    int t = threadIdx.x, i = blockIdx.x * 512 + t;
    float own = x[i];
    for (int length = 2; length <= 512; length *= 2)
        for (int gap = length / 2; gap > 0; gap /= 2) {
            float other;
            if (gap < 32) {
                other = __shfl_xor_sync(0xffffffff, own, gap);
            } else {
                run[t] = own;
                __syncthreads();
                other = run[t ^ gap];
                __syncthreads();
            }
            bool keeps_smaller = ((t & gap) == 0) == ((t & length) == 0);
            own = keeps_smaller ? fminf(own, other) : fmaxf(own, other);
        }
    y[i] = own;
}
