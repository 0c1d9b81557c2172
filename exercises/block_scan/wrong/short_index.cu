// Fails: results. Its index wraps round at 65,536.
constexpr int THREADS = 256;
constexpr int WARPS = THREADS / 32;
constexpr unsigned ALL_LANES = 0xffffffff;

__device__ float warp_scan(float value) {
    int lane = threadIdx.x % 32;
    for (int offset = 1; offset < 32; offset *= 2) {
        float before = __shfl_up_sync(ALL_LANES, value, offset);
        if (lane >= offset) value += before;
    }
    return value;
}

__global__ void block_scan(const float* x, float* y, int n) {
    __shared__ float warp_totals[WARPS];
    unsigned short i = blockIdx.x * THREADS + threadIdx.x;
    int warp = threadIdx.x / 32;
    float sum = warp_scan(i < n ? x[i] : 0.0f);
    if (threadIdx.x % 32 == 31) warp_totals[warp] = sum;
    __syncthreads();
    for (int w = 0; w < warp; ++w) sum += warp_totals[w];
    if (i < n) y[i] = sum;
}
