// The whole block scans in shared memory, from the right, so that a run's first thread has its sum.
__global__ void segmented_matvec(const int* rows, const int* cols, const float* values,
                                 const float* x, float* y, int entries) {
    int e = blockIdx.x * blockDim.x + threadIdx.x;
    __shared__ int owner[256];
    __shared__ float partial[256];
    int t = threadIdx.x, mine = e < entries ? rows[e] : -1;
    float total = mine < 0 ? 0 : x[cols[e]] * values[e];
    owner[t] = mine;
    for (int reach = 1; reach < 256; reach <<= 1) {
        partial[t] = total;
        __syncthreads();
        if (t + reach < 256 && owner[t + reach] == mine) total += partial[t + reach];
        __syncthreads();
    }
    if (mine >= 0 && (t == 0 || owner[t - 1] != mine)) atomicAdd(y + mine, total);
}
