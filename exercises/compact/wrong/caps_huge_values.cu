// Fails: results. A huge value must be copied as it is.
constexpr int THREADS = 256;
constexpr int WARPS = THREADS / 32;
constexpr unsigned ALL_LANES = 0xffffffff;

__global__ void compact(const float* x, float* y, int* counts, int rows, int cols) {
    __shared__ int warp_counts[WARPS];
    const float* in = x + blockIdx.x * cols;
    float* out = y + blockIdx.x * cols;
    int lane = threadIdx.x % 32;
    int warp = threadIdx.x / 32;
    int kept = 0;
    for (int start = 0; start < cols; start += THREADS) {
        int c = start + threadIdx.x;
        float value = c < cols ? in[c] : 0.0f;
        bool keep = value > 0.0f;
        unsigned keepers = __ballot_sync(ALL_LANES, keep);
        if (lane == 0) warp_counts[warp] = __popc(keepers);
        __syncthreads();
        int place = kept + __popc(keepers & ((1u << lane) - 1));
        for (int w = 0; w < WARPS; ++w) {
            if (w < warp) place += warp_counts[w];
            kept += warp_counts[w];
        }
        if (keep) out[place] = fminf(value, 1e30f);
        __syncthreads();
    }
    if (threadIdx.x == 0) counts[blockIdx.x] = kept;
}
