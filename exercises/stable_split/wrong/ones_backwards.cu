// Fails: results. The ones fill the block from its end, which reverses them.
constexpr int THREADS = 256;
constexpr int WARPS = THREADS / 32;
constexpr unsigned ALL_LANES = 0xffffffff;

__global__ void stable_split(const int* keys, int* out, int n, int bit) {
    __shared__ int warp_zeros[WARPS];
    int t = threadIdx.x;
    int start = blockIdx.x * THREADS;
    bool has_key = start + t < n;
    int key = has_key ? keys[start + t] : 0;
    bool is_zero = has_key && (key >> bit & 1) == 0;
    unsigned votes = __ballot_sync(ALL_LANES, is_zero);
    if (t % 32 == 0) warp_zeros[t / 32] = __popc(votes);
    __syncthreads();
    int zeros_before = __popc(votes & ((1u << t % 32) - 1));
    int zeros = 0;
    for (int w = 0; w < WARPS; ++w) {
        if (w < t / 32) zeros_before += warp_zeros[w];
        zeros += warp_zeros[w];
    }
    int place = is_zero ? zeros_before : min(THREADS, n - start) - 1 - (t - zeros_before);
    if (has_key) out[start + place] = key;
}
