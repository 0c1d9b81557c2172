// Fails: results. The order of the places is left to chance.
__global__ void compact(const float* x, float* y, int* counts, int rows, int cols) {
    __shared__ int kept;
    const float* in = x + blockIdx.x * cols;
    float* out = y + blockIdx.x * cols;
    if (threadIdx.x == 0) kept = 0;
    for (int start = 0; start < cols; start += blockDim.x) {
        __syncthreads();
        int c = start + threadIdx.x;
        if (c < cols && in[c] > 0.0f) out[atomicAdd(&kept, 1)] = in[c];
    }
    __syncthreads();
    if (threadIdx.x == 0) counts[blockIdx.x] = kept;
}
