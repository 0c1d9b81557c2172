// Fails: global_load_bytes. The row is read once for each of the 32 bits.
constexpr int THREADS = 256;

__device__ unsigned to_key(float x) {
    unsigned bits = __float_as_uint(x);
    return bits >> 31 ? ~bits : bits | 0x80000000;
}

__global__ void top_k(const float* x, float* y, int rows, int cols, int k) {
    const float* in = x + blockIdx.x * cols;
    float* out = y + blockIdx.x * cols;
    unsigned found = 0;
    for (int bit = 31; bit >= 0; --bit) {
        unsigned guess = found | 1u << bit;
        int above = 0;
        for (int start = 0; start < cols; start += THREADS) {
            int c = start + threadIdx.x;
            above += __syncthreads_count(c < cols && to_key(in[c]) >= guess);
        }
        if (above >= k) found = guess;
    }
    for (int c = threadIdx.x; c < cols; c += THREADS) {
        out[c] = to_key(in[c]) >= found ? in[c] : -INFINITY;
    }
}
